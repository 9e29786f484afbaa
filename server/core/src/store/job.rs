//! What a store keeps of a clip's job beside its log: a state that changes, and named entries such as the request.
//! The store looks into neither. Both go when the log goes, and the entries count as its owner's bytes.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::lease::Lease;
use super::log::{End, Header, Log};
use super::standing::Standing;

/// A job's state, and its log at the same moment.
#[derive(Clone, Debug, PartialEq)]
pub struct JobRecord {
    pub log: Log,
    /// 1 at first, and one higher after each change.
    pub version: u64,
    pub state: Bytes,
}

/// One step of a job. All of it happens, or none.
#[derive(Clone, Debug, Default)]
pub struct JobChange {
    /// The change is refused unless this is the log's epoch. `None` stands for no log.
    pub epoch: Option<Arc<str>>,
    /// The change is refused unless this is the record's version. [`History::Begin`] does not look at it.
    pub version: u64,
    pub history: History,
    /// They follow what `history` leaves of the log.
    pub messages: Vec<Bytes>,
    pub end: Option<End>,
    pub state: Bytes,
    pub standing: Standing,
    /// With [`History::Begin`], the tags by which the clip is listed.
    pub tags: Vec<String>,
    /// Each replaces the entry of its name.
    pub entries: Vec<(String, Bytes)>,
    pub hold: Vec<(Lease, Duration)>,
    pub release: Vec<Lease>,
    /// Announces the change without a page, so that those who watch the log read again.
    pub wakes_watchers: bool,
}

/// What becomes of the log's present messages. Each case but `Continue` gives the log a new epoch.
#[derive(Clone, Debug, Default)]
pub enum History {
    /// They stay. The log must not have ended.
    #[default]
    Continue,
    /// They go, with the record and its entries.
    Begin(Header),
    /// Those after `keep` go. The log must not have ended.
    Rewind { keep: u64 },
    /// Those after `keep` go, and the log is open again with another header and first message.
    Retry { keep: u64, header: Header, handshake: Bytes },
}

impl JobChange {
    /// Whether a full store refuses it. A job must still be able to move between nodes, and to end with its error.
    pub fn needs_room(&self) -> bool {
        let begins = matches!(self.history, History::Begin(_) | History::Retry { .. });
        let adds = !self.messages.is_empty() || !self.entries.is_empty();
        begins || (adds && self.end != Some(End::Failed))
    }
}
