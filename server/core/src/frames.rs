//! Messages as a log stores them: compact JSON without `seq`, and for frames without `clip_id`.

use bytes::Bytes;
use paperclip_protocol::VERSION;
use serde::Serialize;
use serde_json::json;

use crate::clock::now_ms;
use crate::error::Error;
use crate::json::{children, push_member, split_member};
use crate::wire::{ChunkKind, FrameBody, FrameContent, RawJson};

/// A reader of many streams tells from these which one a message is of, and where in it.
const POSITION_FIELDS: [&str; 5] = ["clip_id", "paperclip_id", "channel", "seq", "span"];

/// A stored frame of plain text or reasoning.
#[derive(Debug, PartialEq)]
pub struct TextFrame<'a> {
    pub chunk_id: u64,
    /// Base64.
    pub chunk: &'a str,
    pub kind: Option<ChunkKind>,
    pub timestamp: u64,
}

impl<'a> TextFrame<'a> {
    /// Takes only the exact form that [`encode`] gives such a frame, because every token passes through here for each of
    /// its readers.
    pub fn parse(message: &'a [u8]) -> Option<Self> {
        let rest = str::from_utf8(message.strip_prefix(br#"{"type":"streaming","chunk_id":"#)?).ok()?;
        let (chunk_id, rest) = rest.split_once(',')?;
        let (chunk, rest) = rest.strip_prefix(r#""chunk":""#)?.split_once('"')?;
        let (kind, rest) = match rest.strip_prefix(r#","kind":"reasoning""#) {
            Some(rest) => (Some(ChunkKind::Reasoning), rest),
            None => (None, rest),
        };
        let timestamp = rest.strip_prefix(r#","timestamp":"#)?.strip_suffix('}')?;
        Some(Self { chunk_id: chunk_id.parse().ok()?, chunk, kind, timestamp: timestamp.parse().ok()? })
    }
}

pub fn is_text(message: &[u8]) -> bool {
    TextFrame::parse(message).is_some()
}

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

/// The frame without what the clip's owner has put in it: an answer's `value`, or a handshake's `meta`.
pub fn without_owner_input(frame: &Bytes, keeps_meta: bool) -> Bytes {
    let input = match frame {
        _ if !keeps_meta && frame.starts_with(br#"{"type":"handshake""#) => r#""meta":"#,
        _ if frame.starts_with(br#"{"type":"answered""#) => r#""value":"#,
        _ => return frame.clone(),
    };
    let text = String::from_utf8_lossy(frame);
    let members: Vec<_> = children(&text).filter(|member| !member.starts_with(input)).collect();
    format!("{{{}}}", members.join(",")).into()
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Chunk;

    fn streaming(fields: Chunk) -> FrameContent {
        let chunk = Chunk { chunk_id: 7, chunk: "SGk=".into(), ..fields };
        FrameContent { timestamp: 9, ..content(FrameBody::Streaming(chunk)) }
    }

    #[test]
    fn text_and_reasoning_are_read_back_as_they_were_encoded() {
        for kind in [None, Some(ChunkKind::Reasoning)] {
            let stored = encode(&streaming(Chunk { kind, ..Chunk::default() }));
            assert_eq!(TextFrame::parse(&stored), Some(TextFrame { chunk_id: 7, chunk: "SGk=", kind, timestamp: 9 }));
        }
    }

    #[test]
    fn a_frame_that_says_anything_else_is_not_text() {
        for other in [
            content(FrameBody::Processing),
            streaming(Chunk { kind: Some(ChunkKind::Json), ..Chunk::default() }),
            streaming(Chunk { more: true, ..Chunk::default() }),
            FrameContent { progress: Some(5.into()), ..streaming(Chunk::default()) },
        ] {
            assert!(!is_text(&encode(&other)), "{other:?}");
        }
    }
}
