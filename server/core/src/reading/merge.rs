//! Joins a run of stored text frames into one, so that a backlog costs about its payload.

use base64_simd::STANDARD as BASE64;
use bytes::Bytes;
use paperclip_protocol::frame::append_base64;

use crate::frames::{self, TextFrame};
use crate::wire::{Chunk, FrameBody, FrameContent};

/// One frame for the run at the start of `messages`, and how many it stands for. `None` unless that is two or more.
pub fn merge_run(messages: &[Bytes], max_bytes: usize) -> Option<(Bytes, usize)> {
    if messages.len() < 2 {
        return None;
    }
    // A frame that is nearly full gains nothing, and is not worth parsing.
    let small = messages.iter().take_while(|message| message.len() <= max_bytes.max(1024));
    let mut texts = small.map_while(|message| TextFrame::parse(message));
    let first = texts.next()?;
    let mut bytes = BASE64.decode_to_vec(first.chunk).ok()?;
    let (mut span, mut timestamp) = (1, first.timestamp);
    for next in texts {
        if next.kind != first.kind || bytes.len() + BASE64.estimated_decoded_length(next.chunk.len()) > max_bytes {
            break;
        }
        append_base64(next.chunk.as_bytes(), &mut bytes)?;
        (span, timestamp) = (span + 1, next.timestamp);
    }
    (span > 1).then(|| {
        let (chunk_id, kind, chunk) = (first.chunk_id, first.kind, BASE64.encode_to_string(bytes));
        let body = FrameBody::Streaming(Chunk { chunk_id, chunk, kind, span: Some(span as u64), ..Chunk::default() });
        (frames::encode(&FrameContent { timestamp, ..frames::content(body) }), span)
    })
}
