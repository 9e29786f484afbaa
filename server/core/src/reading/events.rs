//! Server-sent events as bytes. Stored messages are copied, not parsed: their place in the log is spliced in front.

use std::borrow::Cow;
use std::io::Write;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::merge::merge_run;
use crate::frames::encode;
use crate::json::push_member;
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
    named_event(name, &encode(data))
}

fn named_event(name: &str, data: &[u8]) -> Vec<u8> {
    [b"event: ", name.as_bytes(), b"\ndata: ", data, b"\n\n"].concat()
}

/// A `sync` has an id too, so that an `EventSource` which drops straight after one resumes in the right history.
pub fn sync(sync: &SyncEvent, states: Option<&[(u64, Bytes)]>, style: Style) -> Vec<u8> {
    let mut data = encode(sync).into();
    if let Some(states) = states {
        push_member(&mut data, "snapshot", &snapshot(states));
    }
    let mut event = named_event("sync", &data);
    if style.ids {
        event.pop();
        let _ = write!(event, "id: {}:{}\n\n", sync.from - 1, sync.epoch);
    }
    event
}

pub fn messages(page: &Page, clip_id: Option<&str>, style: Style) -> Vec<u8> {
    let overhead = 80 + clip_id.map_or(0, str::len);
    let mut events = Vec::with_capacity(page.messages.iter().map(|message| message.len() + overhead).sum());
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

/// A JSON array of the states, each with its `seq`.
fn snapshot(states: &[(u64, Bytes)]) -> Vec<u8> {
    let mut array = vec![b'['];
    for (index, (seq, message)) in states.iter().enumerate() {
        let _ = write!(array, "{}{{\"seq\":{seq},", if index == 0 { "" } else { "," });
        array.extend_from_slice(&message[1..]);
    }
    array.push(b']');
    array
}

fn payload_type(envelope: &[u8]) -> Cow<'_, str> {
    #[derive(Deserialize)]
    struct Envelope<'a> {
        #[serde(borrow)]
        payload: Payload<'a>,
    }
    #[derive(Deserialize)]
    struct Payload<'a> {
        #[serde(borrow)]
        r#type: Cow<'a, str>,
    }
    serde_json::from_slice::<Envelope<'_>>(envelope).map_or("message".into(), |envelope| envelope.payload.r#type)
}
