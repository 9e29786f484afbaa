//! What the server says about itself and about a connection.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

use super::{ChannelMessage, ErrorBody, ListEntry};

/// The answer to `GET /api/v1/clip/hello`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hello {
    pub version: String,
    /// Unix ms.
    pub time: u64,
    pub heartbeat_ms: u64,
    pub max_streams: usize,
    pub limits: Limits,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
}

/// What the server accepts and keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    pub frame_bytes: usize,
    pub request_bytes: usize,
    pub part_bytes: usize,
    pub attachment_bytes: u64,
    pub envelope_bytes: usize,
    pub message_bytes: usize,
    pub json_depth: usize,
    pub output_bytes: u64,
    pub job_ms: u64,
    pub channel_messages: u64,
    pub retention_ms: u64,
    /// The most rows in a list. A server that leaves it out has no lists.
    pub list_rows: usize,
}

/// The `sync` event, which comes before a stream's messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SyncEvent {
    pub stream: String,
    /// "0" while a session or channel has no log.
    pub epoch: String,
    /// The next `seq` sent.
    pub from: u64,
    /// The newest `seq` stored.
    pub head: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// Each agent's latest `state` message.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<ChannelMessage>>")]
    pub snapshot: Option<Vec<Value>>,
    /// A list as it is now, newest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Vec<ListEntry>>,
}

/// The `ping` event, sent every heartbeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PingEvent {
    /// Unix ms.
    pub time: u64,
    /// The last `seq` of each stream that this connection has sent.
    pub heads: BTreeMap<String, u64>,
}

/// The `gone` event: the clip is unknown, expired or not the caller's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoneEvent {
    pub stream: String,
    pub error: ErrorBody,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
}
