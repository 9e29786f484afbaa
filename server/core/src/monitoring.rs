//! What a server tells whoever monitors it.

use std::time::Duration;

use crate::error::ErrorCode;

/// Hears of a few events in each job, on the node where they happen. It must not block.
pub trait JobObserver: Send + Sync {
    /// `model` is the caller's own text, and is empty for a clip that version 0.1.0 stored.
    fn observe(&self, model: &str, event: JobEvent);
}

#[derive(Clone, Copy, Debug)]
pub enum JobEvent {
    Accepted,
    /// The first output or report of progress, with the time since the attempt was accepted.
    FirstOutput(Duration),
    Ended(Option<ErrorCode>),
}

/// What one node is doing now.
#[derive(Clone, Copy, Debug)]
pub struct NodeLoad {
    pub running_jobs: usize,
    /// They wait for their turn, or for a backend that is down.
    pub queued_jobs: usize,
    /// Open streaming responses.
    pub readers: usize,
    /// How much of `memory_bytes` is reserved.
    pub memory_bytes: usize,
}
