//! Claude's Messages API.

mod reply;
mod request;
mod transcript;

pub use reply::Reply;
pub use request::{VERSION, amend, request};
pub use transcript::Transcript;
