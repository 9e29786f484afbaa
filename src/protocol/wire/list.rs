//! A user's list of clips.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Question, RawJson, StartRequest};

/// One clip of a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListRow {
    pub clip_id: String,
    pub status: ListStatus,
    /// In whole percents.
    pub progress: u8,
    /// Unix ms.
    pub created_at: u64,
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub meta: Option<RawJson>,
    /// The stored request, unless it is over 16 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<StartRequest>")]
    pub request: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Question>")]
    pub question: Option<RawJson>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ListStatus {
    Queued,
    Processing,
    Streaming,
    Completed,
    Error,
    Cancelled,
}

/// A row, or the place that it had in the list before if it has not changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ListEntry {
    Unchanged(usize),
    Row(ListRow),
}
