//! What TypeScript asks of the engine. It has checked that every id is valid.

use serde::{Deserialize, Serialize};
#[cfg(test)]
use ts_rs::TS;

/// TypeScript's number for a promise, which an `Event::Settled` ends.
pub type PromiseId = u32;

#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// The client belongs to one user for good.
    pub has_scope: bool,
    /// The cache may hold something of this client's, also before the client has used it.
    pub has_cache: bool,
    /// The client runs in a page, where an open connection keeps no process alive.
    pub is_page: bool,
    pub uses_event_source: bool,
    pub max_event_bytes: u64,
    pub max_cache_bytes: u64,
    pub max_cache_age_ms: u64,
    /// For the jitter of backoffs, and for the ids of deliveries.
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub enum StreamKind {
    Clip,
    Session,
    Channel,
    List,
}

/// A command that has no answer.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Command {
    /// Begins to use the cache: its outbox goes out, and its unfinished clips are read to their end.
    ActivateCache,
    /// TypeScript has an empty copy of this stream from now on, until `forget`.
    Open {
        id: String,
        kind: StreamKind,
        is_cached: bool,
    },
    /// Something is subscribed to the copy.
    Watch(String),
    Unwatch(String),
    Forget(String),
    Cancel(String),
    Retry(String),
    /// `value` is a JSON text.
    Answer {
        id: String,
        question_id: String,
        value: String,
    },
    /// Remembers which clip a `key` shows.
    SetKey {
        key: String,
        id: Option<String>,
    },
    /// Finds the clip that a `key` showed before the page loaded. Answered by `keyRestored`.
    RestoreKey(String),
    /// Says which types of message an agent has handlers for.
    Listen {
        agent: AgentAddress,
        types: Vec<String>,
    },
    /// The handlers that a `deliver` operation called have ended.
    Finish {
        agent: AgentAddress,
        work: u64,
        error: Option<String>,
    },
    SetDisconnected(bool),
    /// Another tab has written this stream's entry in the cache. With no id it may be any.
    CacheChanged(Option<String>),
    /// Another tab has removed this clip.
    Removed(String),
    /// Another tab of this server belongs to this user.
    UserSeen(String),
    /// A logout: forgets every stream, and leaves the cache alone.
    Clear,
}

/// A command whose promise the engine settles.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Call {
    ListClips(ClipQuery),
    Pin(String),
    Unpin(String),
    Remove(String),
    /// Removes a clip on the server, and then here.
    Delete(String),
    /// `payload` and `trace` are JSON texts.
    Publish {
        id: String,
        payload: String,
        trace: Option<String>,
    },
    Bind {
        agent: AgentAddress,
        signs: bool,
    },
    /// `payload` is a JSON text. With no `target` the message goes to everyone.
    Say {
        agent: AgentAddress,
        target: Option<String>,
        kind: String,
        payload: String,
    },
    Unbind(AgentAddress),
}

/// Which of the cached clips to list.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(TS))]
pub struct ClipQuery {
    pub limit: u32,
    pub tag: Option<String>,
    /// The clips of a server's list. Only these are listed then, with the starts that have yet to reach the server.
    pub ids: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(TS))]
pub struct AgentAddress {
    pub channel: String,
    pub id: String,
}

/// What the engine needs to know of a start request. The request itself and its files stay outside wasm memory.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub struct PreparedStart {
    pub id: String,
    pub is_cached: bool,
    pub auto_retry: bool,
    pub tags: Vec<String>,
    pub summary_bytes: u64,
    pub request_bytes: u64,
    /// The id and size of each file that is too large to go inline.
    pub files: Vec<(String, u64)>,
}
