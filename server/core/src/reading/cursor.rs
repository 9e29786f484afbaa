//! What a reader asks for.

use std::sync::Arc;
use std::time::Duration;

use crate::ids::ListId;

/// The last message that a reader has.
pub struct Cursor {
    pub id: String,
    pub seq: u64,
    pub epoch: Option<Arc<str>>,
    /// Reading the clip does not count as watching it.
    pub passive: bool,
    /// Set if the stream is a list, and not a log.
    pub list: Option<ListId>,
}

impl Cursor {
    pub fn start(id: String) -> Self {
        Self { id, seq: 0, epoch: None, passive: false, list: None }
    }

    /// Moves to `<seq>[:<epoch>]`. Returns `None` if the position is malformed.
    pub fn move_to(&mut self, position: &str) -> Option<()> {
        let (seq, epoch) = position.split_once(':').unwrap_or((position, ""));
        self.seq = seq.parse::<u64>().ok()?.min(1 << 53);
        self.epoch = (!epoch.is_empty()).then(|| epoch.into());
        Some(())
    }

    pub fn may_be_in(&self, epoch: &str) -> bool {
        self.epoch.as_deref().is_none_or(|own| own == epoch)
    }
}

/// What holds for all the streams of a connection.
#[derive(Clone, Copy, Default)]
pub struct ReadOptions {
    /// Goes on past what is stored.
    pub live: bool,
    /// Joins neighbouring text frames.
    pub merge: bool,
    /// Names each event after its envelope's `payload.type`.
    pub named: bool,
    /// Stays with a failed clip, to follow its next attempt.
    pub retries: bool,
    /// The least time between two writes of a clip's text.
    pub pace: Duration,
}

pub struct ReadRequest {
    pub cursors: Vec<Cursor>,
    /// Each bound agent, as its channel and its id.
    pub agents: Vec<(String, String)>,
    pub options: ReadOptions,
}
