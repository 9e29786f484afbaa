//! Messages as a log stores them: compact JSON without `seq`, and for frames without `clip_id`.

use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;

use crate::Error;
use crate::clock::now_ms;
use crate::wire::{FrameBody, FrameContent};

pub fn content(body: FrameBody) -> FrameContent {
    FrameContent { body, timestamp: now_ms(), progress: None, message: None, expected_chunks: None }
}

pub fn encode(message: &impl Serialize) -> Bytes {
    serde_json::to_vec(message).expect("wire types have string keys").into()
}

pub fn frame(body: FrameBody) -> Bytes {
    encode(&content(body))
}

pub fn error_frame(error: Error) -> Bytes {
    frame(FrameBody::Error { error: error.0 })
}

/// A reader of many streams tells from these which one a message is of, and where in it.
const PLACING_FIELDS: [&str; 5] = ["clip_id", "paperclip_id", "channel", "seq", "span"];

/// A posted message as it is stored. Of the fields that place it only `id_field` stays, or a sender could write into
/// its readers' other streams.
pub fn posted(message: &mut Value, id_field: &str) -> Bytes {
    if let Value::Object(fields) = message {
        fields.retain(|name, _| name == id_field || !PLACING_FIELDS.contains(&name.as_str()));
    }
    encode(message)
}
