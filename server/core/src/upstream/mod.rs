//! Hands a job to a backend over HTTP, and follows the answer. The model dialects build on this too.

mod answer;
mod endpoint;
mod failure;
mod fragment;
mod json;
mod report;
mod ui_chunks;
mod worker;

pub use answer::{Decoder, Part, State, follow};
pub use endpoint::{Endpoint, KeyHeader};
pub use failure::{Failure, TELL_THE_APP};
pub use fragment::{Fragment, Joiner};
pub use json::{JsonRef, ObjectWriter, encoded_len};
pub use report::{Report, read_refusal};
pub use ui_chunks::{UiChunks, app_error};
pub use worker::Worker;
pub(crate) use worker::{Command, Lines, explain_error, is_blank};
