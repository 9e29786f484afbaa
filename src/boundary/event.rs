//! What the engine tells TypeScript.

use std::rc::Rc;

use serde::Serialize;
#[cfg(test)]
use ts_rs::TS;

use super::command::{PromiseId, StreamKind};
use super::json::JsonText;

#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(TS))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    /// The stream begins again, so its content so far is void. With `stays_shown` that stays on screen, until
    /// `caughtUp` or a reset without it.
    Reset {
        id: Rc<str>,
        stays_shown: bool,
    },
    CaughtUp {
        id: Rc<str>,
    },
    /// What a clip that was started elsewhere was asked to do.
    RequestFetched {
        id: Rc<str>,
        #[cfg_attr(test, ts(type = "JsonText<unknown>"))]
        request: JsonText,
    },
    /// With `is_restored`, the changes come from the cache.
    Changed {
        id: Rc<str>,
        fields: Vec<Field>,
        is_restored: bool,
    },
    /// The engine has let go of the stream, and so must TypeScript.
    Dropped {
        id: Rc<str>,
        is_removed: bool,
    },
    Settled {
        promise: PromiseId,
        outcome: Outcome,
    },
    /// A slow cache answers twice: first with no clip, so that the page need not wait.
    KeyRestored {
        key: String,
        id: Option<String>,
    },
    CacheStatusChanged {
        status: CacheStatus,
    },
    /// This tab has written the stream's entry in the cache, which the other tabs should hear of.
    CacheWritten {
        id: Rc<str>,
    },
    /// This tab has removed the clip, which the other tabs should hear of.
    Removed {
        id: Rc<str>,
    },
    /// The list of cached clips may have changed.
    ClipsChanged,
    /// The engine has learned whom this client belongs to, which the other tabs should hear of.
    UserKnown {
        user: String,
    },
    /// The server knows the caller as another user than before. With `is_owner` the client may be used again.
    UserChanged {
        user: String,
        is_owner: bool,
    },
}

/// One field of a stream's state. Sessions, channels and lists have only the first five.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub enum Field {
    Connection(Connection),
    ConnectionError(#[cfg_attr(test, ts(type = "JsonText<ErrorBody> | null"))] Option<JsonText>),
    Error(#[cfg_attr(test, ts(type = "JsonText<ErrorBody> | null"))] Option<JsonText>),
    Stale(bool),
    Restoring(bool),
    ClipId(Rc<str>),
    Status(ClipStatus),
    Pending(bool),
    Ended(bool),
    Progress(f64),
    Message(Option<Rc<str>>),
    Meta(#[cfg_attr(test, ts(type = "JsonText<unknown> | null"))] Option<JsonText>),
    Result(#[cfg_attr(test, ts(type = "JsonText<unknown> | null"))] Option<JsonText>),
    CanRetry(bool),
    RetryAt(Option<f64>),
    Upload(Option<UploadProgress>),
    Question(Option<ShownQuestion>),
    AnswerError(#[cfg_attr(test, ts(type = "JsonText<ErrorBody> | null"))] Option<JsonText>),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(TS))]
pub struct ShownQuestion {
    pub id: String,
    #[cfg_attr(test, ts(type = "JsonText<unknown> | null"))]
    pub data: Option<JsonText>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub enum Connection {
    Idle,
    Connecting,
    Live,
    Reconnecting,
    Offline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub enum ClipStatus {
    Idle,
    Starting,
    Queued,
    Processing,
    Streaming,
    Completed,
    Error,
    Cancelled,
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(TS))]
pub struct UploadProgress {
    pub sent: f64,
    pub total: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub enum CacheStatus {
    #[default]
    Off,
    Ready,
    Unavailable,
    Full,
    Damaged,
}

/// How a `Call` has ended.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(TS))]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Outcome {
    Done,
    Failed {
        #[cfg_attr(test, ts(type = "JsonText<ErrorBody>"))]
        error: JsonText,
    },
    /// The target of a message did not answer, so the sender's fallback runs.
    Tripped,
    Clips {
        rows: Vec<ClipRow>,
    },
}

/// A cached clip, as it is listed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub struct ClipRow {
    pub clip_id: Rc<str>,
    pub status: ClipStatus,
    pub progress: f64,
    #[cfg_attr(test, ts(type = "JsonText<unknown> | null"))]
    pub meta: Option<JsonText>,
    /// Unix ms.
    pub created_at: f64,
    /// Bytes in the cache.
    pub size: f64,
    pub pinned: bool,
    pub tags: Vec<String>,
    /// The cache has the request, and it is small enough to be listed.
    pub lists_request: bool,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub struct Diagnostics {
    pub streams: Vec<StreamDiagnostics>,
    pub cache: CacheDiagnostics,
    pub wasm_bytes: f64,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(TS))]
pub struct CacheDiagnostics {
    pub status: CacheStatus,
    pub bytes: f64,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub struct StreamDiagnostics {
    pub id: Rc<str>,
    pub kind: StreamKind,
    pub seq: f64,
    pub epoch: String,
    pub frames: f64,
    /// Unix ms.
    pub last_frame_at: f64,
    pub gaps: u32,
    pub duplicates: u32,
    pub clock_skews: u32,
    pub reconnects: u32,
    pub connection: Connection,
}
