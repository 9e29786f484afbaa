//! Logs, and the changes that a store makes to them.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::standing::Standing;

/// A log, with each agent's latest state and its `seq`.
pub type Snapshot = (Log, Vec<(u64, Bytes)>);

/// What is fixed for one history. Stores keep it as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub owner: Option<String>,
    /// False for channels.
    pub expires: bool,
    /// 0 for what is not a clip.
    pub attempt: u32,
    /// A digest of the start request. A clip that was cancelled before its start has none.
    pub fingerprint: Option<String>,
    /// The uploads to erase with the clip.
    pub files: Vec<String>,
    pub cancel_if_unwatched_ms: Option<u64>,
}

impl Header {
    /// A clip that was cancelled before its start is no job of its owner's, and neither is a session.
    pub fn is_listed(&self) -> bool {
        self.fingerprint.is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Completed,
    Failed,
}

impl End {
    pub(crate) fn of(is_completed: bool) -> Self {
        if is_completed { Self::Completed } else { Self::Failed }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Log {
    pub header: Arc<Header>,
    /// Letters and digits. A store that may have lost messages changes it.
    pub epoch: Arc<str>,
    /// The oldest `seq` kept: 1 until the log is trimmed.
    pub first: u64,
    /// The newest `seq`: 0 while the log is empty.
    pub head: u64,
    pub end: Option<End>,
}

impl Log {
    pub fn is_running_clip(&self) -> bool {
        self.header.attempt > 0 && self.end.is_none()
    }
}

/// A run of messages, and the log as it was when they were read or appended.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    pub log: Log,
    /// The `seq` of the first message.
    pub from: u64,
    pub messages: Vec<Bytes>,
}

#[derive(Clone, Debug, Default)]
pub struct NewLog {
    /// The epoch of the history to discard, or `None` if there must be no log yet.
    pub replaces: Option<Arc<str>>,
    pub header: Header,
    pub messages: Vec<Bytes>,
    pub end: Option<End>,
}

#[derive(Clone, Debug, Default)]
pub struct Append {
    /// The history to add to.
    pub epoch: Arc<str>,
    /// Refuses the append unless this is the log's head, which makes it safe to send again.
    pub after: Option<u64>,
    /// At least one; exactly one with `key` or `state`.
    pub messages: Vec<Bytes>,
    pub end: Option<End>,
    /// While a message with this key is in the log, nothing is added and the answer is that message's `seq`.
    pub key: Option<String>,
    /// Makes the message an agent's entry in the snapshot.
    pub state: Option<(String, StateRule)>,
    /// Trims the log, keys included, to this many of its newest messages.
    pub keep: Option<u64>,
    /// Set if the messages change it.
    pub standing: Option<Standing>,
}

impl Append {
    /// The frame that ends a clip.
    pub fn last(epoch: Arc<str>, frame: Bytes, end: End) -> Self {
        Self { epoch, messages: vec![frame], end: Some(end), ..Self::default() }
    }

    pub(crate) fn fits(&self, log: &Log) -> bool {
        log.epoch == self.epoch && log.end.is_none() && self.after.is_none_or(|head| head == log.head)
    }

    /// Whether a full store takes it all the same. Otherwise a clip could not end with its error.
    pub fn may_use_reserve(&self) -> bool {
        self.end == Some(End::Failed)
    }
}

/// When a message replaces an agent's entry in the snapshot. Each entry has a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateRule {
    /// Always, with this rank.
    Reset(u64),
    /// With this rank, unless the entry's is higher. The message is appended either way.
    Advance(u64),
    /// Keeping the rank, if the entry is the message with this `seq`. Otherwise the append is refused.
    Succeed(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appended {
    /// The `seq` of the last message.
    At(u64),
    /// The log is missing, has ended or has another epoch, or `after` or a `Succeed` rule did not hold.
    Refused,
}

/// A token for a new history.
pub fn new_epoch() -> Arc<str> {
    uuid::Uuid::new_v4().simple().to_string()[..10].into()
}
