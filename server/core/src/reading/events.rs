//! Server-sent events as bytes. Stored messages are copied, not parsed: their place in the log is spliced in front.

use std::io::Write;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::merge::merge_run;
use crate::Error;
use crate::frames::encode;
use crate::store::Page;
use crate::wire::SyncEvent;

#[derive(Clone, Copy)]
pub struct Style {
    /// Writes `id:` lines, which only a connection with one cursor can resume from.
    pub ids: bool,
    pub named: bool,
    /// Joins neighbouring text frames up to this payload.
    pub merge_bytes: Option<usize>,
}

pub fn control(name: &str, data: &impl Serialize) -> Vec<u8> {
    [b"event: ", name.as_bytes(), b"\ndata: ", &encode(data), b"\n\n"].concat()
}

/// A `sync` has an id too, so that an `EventSource` which drops straight after one resumes in the right history.
pub fn sync(sync: &SyncEvent, style: Style) -> Vec<u8> {
    let mut event = control("sync", sync);
    if style.ids {
        event.pop();
        let _ = write!(event, "id: {}:{}\n\n", sync.from - 1, sync.epoch);
    }
    event
}

pub fn messages(page: &Page, clip_id: Option<&str>, style: Style) -> Vec<u8> {
    let overhead = 80 + clip_id.map_or(0, str::len);
    let mut events = Vec::with_capacity(page.messages.first().map_or(0, |message| message.len() + overhead));
    let (mut seq, mut rest) = (page.from, &page.messages[..]);
    let mut digits = itoa::Buffer::new();
    while let Some(first) = rest.first() {
        let merged = style.merge_bytes.filter(|_| clip_id.is_some()).and_then(|limit| merge_run(rest, limit));
        let (message, span) = merged.as_ref().map_or((first, 1), |(message, span)| (message, *span));
        let mut put = |pieces: &[&[u8]]| pieces.iter().for_each(|piece| events.extend_from_slice(piece));
        if style.named {
            put(&[b"event: ", payload_type(message).as_bytes(), b"\n"]);
        }
        if style.ids {
            put(&[b"id: ", digits.format(seq + span as u64 - 1).as_bytes(), b":", page.log.epoch.as_bytes(), b"\n"]);
        }
        put(&[b"data: {"]);
        if let Some(clip_id) = clip_id {
            put(&[b"\"clip_id\":\"", clip_id.as_bytes(), b"\","]);
        }
        put(&[b"\"seq\":", digits.format(seq).as_bytes(), b",", &message[1..], b"\n\n"]);
        (seq, rest) = (seq + span as u64, &rest[span..]);
    }
    events
}

/// A stored message as a reader gets it.
pub fn numbered(seq: u64, message: &[u8]) -> Result<Value, Error> {
    let mut message: Value = serde_json::from_slice(message).map_err(Error::storage)?;
    message["seq"] = seq.into();
    Ok(message)
}

fn payload_type(envelope: &[u8]) -> &str {
    #[derive(Deserialize)]
    struct Envelope<'a> {
        #[serde(borrow)]
        payload: Payload<'a>,
    }
    #[derive(Deserialize)]
    struct Payload<'a> {
        r#type: &'a str,
    }
    serde_json::from_slice::<Envelope<'_>>(envelope).map_or("message", |envelope| envelope.payload.r#type)
}
