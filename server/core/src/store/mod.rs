//! Where logs live. Everything that two nodes must agree on goes through [`Store`]; the rules of the protocol do not.

mod lease;
mod sqlite;
mod watchers;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub use lease::Lease;
pub use sqlite::SqliteStore;
pub use watchers::{Watch, Watchers};

pub type StoreError = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T> = std::result::Result<T, StoreError>;
pub type Snapshot = (Log, Vec<(u64, Bytes)>);

/// Each method is atomic, and nothing is returned or announced before it is stored.
///
/// A message is one line of JSON without its `seq`, which the store never looks into.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Begins a history under a fresh epoch, if the log's present epoch is `new.replaces`. Otherwise `None`.
    async fn create(&self, id: &str, new: NewLog) -> Result<Option<Log>>;

    async fn append(&self, id: &str, append: Append) -> Result<Appended>;

    /// The log with its messages from `after + 1` on, or from `log.first` if that is later. A page stops at about
    /// `max_bytes`, but holds at least one message if there is one. With `max_bytes` 0 it holds none.
    async fn read(&self, id: &str, after: u64, max_bytes: usize) -> Result<Option<Page>>;

    /// The log with each agent's latest state and its `seq`, trimmed or not, in the order of `seq`.
    async fn snapshot(&self, id: &str) -> Result<Option<Snapshot>>;

    /// Announces each later create, append and delete of this id, by any node. The log need not exist.
    async fn watch(&self, id: &str) -> Result<Watch>;

    async fn delete(&self, id: &str) -> Result<()>;

    /// Deletes the logs with `header.expires` that were last written more than `age` ago. Open clips stay.
    async fn expire(&self, age: Duration) -> Result<()>;

    /// Makes the lease last for `ttl` from now.
    async fn hold(&self, lease: &Lease, ttl: Duration) -> Result<()>;

    /// The leases that have run out. Each is listed, to every node, until it is held again or forgotten.
    async fn lapsed(&self) -> Result<Vec<Lease>>;

    /// Drops a lapsed lease. One that has been held again stays.
    async fn forget(&self, lease: &Lease) -> Result<()>;

    /// The log without messages.
    async fn log(&self, id: &str) -> Result<Option<Log>> {
        Ok(self.read(id, 0, 0).await?.map(|page| page.log))
    }

    /// The log, begun empty with this header if there is none.
    async fn log_or_create(&self, id: &str, header: &Header) -> Result<Log> {
        loop {
            if let Some(log) = self.log(id).await? {
                return Ok(log);
            }
            self.create(id, NewLog { header: header.clone(), ..NewLog::default() }).await?;
        }
    }
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Completed,
    Failed,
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
    /// At least one; exactly one with `key` or `state`.
    pub messages: Vec<Bytes>,
    pub end: Option<End>,
    /// While a message with this key is in the log, nothing is added and the answer is that message's `seq`.
    pub key: Option<String>,
    /// Makes the message an agent's entry in the snapshot.
    pub state: Option<(String, StateRule)>,
    /// Trims the log, keys included, to this many of its newest messages.
    pub keep: Option<u64>,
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
    /// The log is missing, has ended or has another epoch, or a `Succeed` rule did not hold.
    Refused,
}

/// A token for a new history.
pub fn new_epoch() -> Arc<str> {
    uuid::Uuid::new_v4().simple().to_string()[..10].into()
}
