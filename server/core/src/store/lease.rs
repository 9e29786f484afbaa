use serde::{Deserialize, Serialize};

/// A claim that something is still there. Its holder renews it, and any node acts when it lapses. Stores use its JSON
/// as the key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Lease {
    /// A node of version 0.1.0 is running or queueing this attempt, whose request is not stored.
    Job { clip: String, attempt: u32 },
    /// A node looks after this job. When the lease lapses, another takes the job over.
    Supervisor { clip: String, supervisor: String, accepted_at: u64 },
    /// A job waits for its user or for a worker's queue, until this Unix ms. Nobody renews it.
    Deadline { clip: String, until: u64 },
    /// A notice has not been taken yet. It is sent each time that the lease lapses.
    Notice(Notice),
    /// Someone is reading an attempt that is cancelled when unwatched.
    Reader { clip: String, attempt: u32 },
    /// A bound agent is connected.
    Agent { channel: String, agent: String },
}

/// How an attempt has ended. It outlives the clip, which may be erased or retried before the notice is taken.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Notice {
    pub id: String,
    pub clip: String,
    pub attempt: u32,
    pub model: String,
    pub user: Option<String>,
    pub fingerprint: Option<String>,
    /// Unix ms.
    pub ended_at: u64,
    /// As JSON. A job that has completed has none.
    pub error: Option<String>,
}
