//! Hands a job to a backend over HTTP, and follows the answer. The model dialects build on this too.

pub mod answer;
mod endpoint;
pub mod failure;
pub mod fragment;
mod worker;

pub use endpoint::{Endpoint, KeyHeader};
pub use worker::Worker;
