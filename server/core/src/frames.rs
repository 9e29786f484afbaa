//! Messages as a log stores them: compact JSON without `seq`, and for frames without `clip_id`.

use bytes::Bytes;
use paperclip_protocol::VERSION;
use serde::Serialize;
use serde_json::json;

use crate::clock::now_ms;
use crate::error::Error;
use crate::json::{children, push_member, split_member};
use crate::wire::{FrameBody, FrameContent, RawJson};

/// A reader of many streams tells from these which one a message is of, and where in it.
const POSITION_FIELDS: [&str; 5] = ["clip_id", "paperclip_id", "channel", "seq", "span"];

pub fn content(body: FrameBody) -> FrameContent {
    FrameContent { body, timestamp: now_ms(), progress: None, message: None, expected_chunks: None }
}

pub fn encode(message: &impl Serialize) -> Bytes {
    serde_json::to_vec(message).expect("wire types have string keys").into()
}

pub fn frame(body: FrameBody) -> Bytes {
    encode(&content(body))
}

/// `stored` says that the server keeps the clip's request.
pub fn handshake(attempt: u32, meta: Option<&RawJson>, stored: bool) -> Bytes {
    let body = FrameBody::Handshake { version: VERSION.into(), attempt, meta: None, stored };
    with_raw_field(frame(body), "meta", meta)
}

pub fn question(id: &str, data: &RawJson) -> Bytes {
    let question = with_raw_field(encode(&json!({ "id": id })), "data", Some(data));
    let mut frame = encode(&json!({ "type": "question", "timestamp": now_ms() })).into();
    push_member(&mut frame, "question", &question);
    frame.into()
}

pub fn answered(question_id: &str, value: Option<&RawJson>) -> Bytes {
    with_raw_field(frame(FrameBody::Answered { question_id: question_id.into(), value: None }), "value", value)
}

pub fn completed(result: Option<&RawJson>) -> Bytes {
    let content = FrameContent { progress: Some(100.into()), ..content(FrameBody::Completed { result: None }) };
    with_raw_field(encode(&content), "result", result)
}

pub fn error(error: Error) -> Bytes {
    frame(FrameBody::Error { error: error.0 })
}

pub fn with_raw_field(frame: Bytes, name: &str, value: Option<&RawJson>) -> Bytes {
    let Some(value) = value else { return frame };
    let mut frame = frame.into();
    push_member(&mut frame, name, value.as_str().as_bytes());
    frame.into()
}

/// A posted message as it is stored. Of the fields that place it only `id_field` stays, or a sender could write into
/// its readers' other streams.
pub fn posted(message: &str, id_field: &str) -> String {
    let mut stored = String::with_capacity(message.len());
    for member in children(message) {
        let (name, _) = split_member(member);
        if name == id_field || !POSITION_FIELDS.contains(&&*name) {
            stored.push(if stored.is_empty() { '{' } else { ',' });
            stored.push_str(member);
        }
    }
    stored + "}"
}
