//! What an owner does with a clip. Every step is conditional on the epoch that was read, and is tried again when another request or node got
//! there first.

mod questions;
mod request;
mod start;
mod stop;

pub use questions::Questions;
pub use start::Starter;
pub use stop::Stopper;
