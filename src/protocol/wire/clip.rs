//! A clip's requests and frames.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Number, Value};

use super::{ErrorBody, ID, RawJson};

/// The body of `POST /api/v1/clip/start`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StartRequest {
    /// Without one the server makes one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = ID))]
    pub clip_id: Option<String>,
    #[schemars(length(min = 1, max = 256))]
    pub model: String,
    /// It may be left out where there is `input`.
    #[serde(default, deserialize_with = "empty_if_null")]
    #[schemars(with = "Option<Vec<Message>>")]
    pub messages: Vec<Message>,
    /// Any JSON, for a worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub input: Option<RawJson>,
    /// The app's own labels for the clip.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 16), inner(length(min = 1, max = 256)))]
    pub tags: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1000))]
    pub file_attachments: Option<Vec<Attachment>>,
    /// The app's own data about the clip. The handshake repeats it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub meta: Option<RawJson>,
    /// Settings for the model, such as `max_tokens`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub options: Option<RawJson>,
    /// 1 by default, and one higher for each retry.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub attempt: Option<u32>,
    /// Cancels the job once it has had no reader for this long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel_if_unwatched_ms: Option<u64>,
}

fn empty_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Message>, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

/// A file: either `data`, or the `file_id`, `parts` and `size` of an upload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    #[schemars(length(max = 1024))]
    pub name: String,
    pub mime_type: String,
    /// Base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = ID))]
    pub file_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
}

/// The optional body of a cancel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CancelRequest {
    /// The attempt to stop. A later one goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub attempt: Option<u32>,
}

/// The body of `POST /api/v1/clip/{clip_id}/retry`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RetryRequest {
    #[schemars(range(min = 1, max = 1_000_000))]
    pub attempt: u32,
}

/// The body of `POST /api/v1/clip/{clip_id}/answer`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AnswerRequest {
    #[schemars(length(min = 1, max = 256))]
    pub question_id: String,
    /// Any JSON, `null` too.
    #[schemars(with = "Value")]
    pub value: RawJson,
}

/// What a job asks its user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub id: String,
    pub data: Value,
}

/// One message of a clip.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Frame {
    pub clip_id: String,
    pub seq: u64,
    #[serde(flatten)]
    pub content: FrameContent,
}

/// A frame without its place in a log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FrameContent {
    #[serde(flatten)]
    pub body: FrameBody,
    /// Unix ms.
    pub timestamp: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 100))]
    pub progress: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_chunks: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum FrameBody {
    Handshake {
        version: String,
        attempt: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        meta: Option<Value>,
        /// The server keeps the clip's request.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        stored: bool,
    },
    Queued,
    Processing,
    Progress,
    Streaming(Chunk),
    Question {
        question: Question,
    },
    Answered {
        question_id: String,
        /// Absent if the question timed out.
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<Value>,
    },
    Completed {
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Value>,
    },
    Error {
        error: ErrorBody,
    },
}

/// A piece of a clip's output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Chunk {
    pub chunk_id: u64,
    /// Base64.
    pub chunk: String,
    /// Absent for text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ChunkKind>,
    /// The JSON item or file goes on in the next chunk.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub more: bool,
    /// How many stored frames this one stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChunkKind {
    Text,
    Reasoning,
    Json,
    File,
}
