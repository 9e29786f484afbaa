//! OpenAI's chat completions, as the many compatible servers really speak them.

mod content;
mod identity;
mod reply;
mod request;

pub use reply::Reply;
pub use request::{amend, request};
