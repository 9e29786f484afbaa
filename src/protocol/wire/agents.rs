//! The messages of sessions and channels.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use super::ID;

const TYPE: &str = "^[A-Za-z0-9_.:-]{1,128}$";

/// One message of a session, and the body of `POST /api/agent/publish`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Envelope {
    #[schemars(regex(pattern = "^pc-[A-Za-z0-9_-]{1,93}$"))]
    pub paperclip_id: String,
    /// Added by the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    /// Unix ms.
    pub timestamp: Number,
    #[schemars(regex(pattern = r"^1\.[0-9]+(\.[0-9]+)?$"))]
    pub version: String,
    /// Who may read the session, in the first envelope of a publisher that may name one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Vec<TraceStep>>,
    pub payload: Payload,
}

/// What one service did towards an envelope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TraceStep {
    pub service: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
}

/// What an envelope says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Payload {
    #[serde(rename = "type")]
    #[schemars(regex(pattern = TYPE))]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// One message of a channel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChannelMessage {
    #[schemars(regex(pattern = "^chn_[A-Za-z0-9_-]{1,92}$"))]
    pub channel: String,
    /// Added by the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    #[serde(rename = "type")]
    #[schemars(regex(pattern = TYPE))]
    pub kind: String,
    #[schemars(regex(pattern = ID))]
    pub from: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = ID))]
    pub to: Option<String>,
    /// The sender's own count.
    #[schemars(range(max = 9_007_199_254_740_991_u64))]
    pub sequence_id: u64,
    /// Unix ms.
    pub timestamp: Number,
    /// The `seq` of the message that this one repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay_of: Option<u64>,
    /// The sender's name for a directed message. Its replays have the same one, in any history of the log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<Value>,
}

/// The payload of a `state` message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StateReport {
    #[serde(rename = "agentId")]
    pub agent_id: String,
    pub state: AgentState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The `seq` of the directed message that this report answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ack: Option<u64>,
    /// That message's `delivery_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ack_id: Option<String>,
    /// The agent has that message, but is still busy with an earlier one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<bool>,
    /// The agent has unbound, so its absence is no failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AgentState {
    Ready,
    Processing,
    Done,
    Failed,
}

/// The answer to a posted envelope or channel message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Published {
    pub seq: u64,
}
