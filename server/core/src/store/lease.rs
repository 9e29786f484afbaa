use serde::{Deserialize, Serialize};

/// A claim that something is still there. Its holder renews it, and any node acts when it lapses. Stores use its JSON
/// as the key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Lease {
    /// A node is running or queueing this attempt.
    Job { clip: String, attempt: u32 },
    /// Someone is reading an attempt that is cancelled when unwatched.
    Reader { clip: String, attempt: u32 },
    /// A bound agent is connected.
    Agent { channel: String, agent: String },
}
