//! Clips. Every step is conditional on the epoch that was read, and is tried again when another request or node got
//! there first.

mod attempt;
mod queue;
mod request;
mod start;
mod stop;
mod writer;

pub use attempt::Runner;
pub use start::Starter;
pub use stop::Stopper;
