//! A burst of tokens is a run of events that differ only in their counters and their chunk. Comparing each with the one
//! before costs a fraction of parsing it, and gives the frame that a server's `merge` would have sent.

use super::scanner::{members, string, unsigned};
use super::{Chunk, ChunkKind, Frame, Stage, Value, append_base64};
use crate::sse::{Item, Parser};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Blank {
    /// The digits that begin an `id:` line.
    Id,
    Seq,
    ChunkId,
    Timestamp,
    Progress,
    Chunk,
}

/// An event's bytes with its changing values cut out.
struct Pattern<'a> {
    /// Each blank, after the bytes that lead up to it.
    pieces: Vec<(&'a [u8], Blank)>,
    tail: &'a [u8],
}

/// The values of the last event that fitted.
#[derive(Clone, Copy)]
struct Counters {
    seq: u64,
    chunk_id: u64,
    timestamp: u64,
    progress: Option<f64>,
}

/// Merges the text frames at the start of `input` that go on from `event`, the whole event just before it. Returns the
/// merged frame, whose chunk is in `text`, and the length of the events that it stands for.
pub fn merge<'a>(event: &'a [u8], input: &[u8], text: &'a mut Vec<u8>) -> Option<(Frame<'a>, usize)> {
    let (pattern, first) = Pattern::of(event)?;
    let Frame { seq, chunk_id, timestamp, .. } = first;
    let (mut last, mut rest) = (Counters { seq, chunk_id, timestamp, progress: None }, input);
    text.clear();
    while let Some(next) = pattern.fit(rest, last, text) {
        (last, rest) = next;
    }
    let merged = Frame {
        seq: seq + 1,
        span: last.seq - seq,
        chunk_id: if chunk_id > 0 { chunk_id + 1 } else { 0 },
        timestamp: last.timestamp,
        progress: last.progress,
        chunk: Some(Chunk::Decoded(text)),
        ..first
    };
    (last.seq > seq).then_some((merged, input.len() - rest.len()))
}

impl<'a> Pattern<'a> {
    fn of(event: &'a [u8]) -> Option<(Self, Frame<'a>)> {
        let place_of = |part: &[u8]| event.element_offset(part.first()?).map(|start| start..start + part.len());
        let (mut blanks, mut frame) = (Vec::new(), None);
        let parsed = Parser::default().feed(event, &mut |item| match item {
            Item::Field { name: b"id", value } => {
                blanks.extend(place_of(&value[..digits(value)]).map(|place| (place, Blank::Id)));
            }
            Item::Event { name: b"", data } => frame = place_of(data),
            _ => {}
        });
        let data = &event[frame.filter(|_| parsed.is_ok() && event.ends_with(b"\n"))?];
        // Blanks must stay in the order of their places.
        let place = event.element_offset(data.first()?)?;
        blanks.retain(|(id, _)| id.start < place);
        let mut frame = Frame { raw: data, ..Frame::default() };
        let mut is_regular = true;
        members(data, &mut |key, value, json| {
            let (blank, json) = match (key, &value) {
                (b"seq", Value::Count(_)) => (Blank::Seq, json),
                (b"chunk_id", Value::Count(1..)) => (Blank::ChunkId, json),
                (b"timestamp", Value::Count(1..)) => (Blank::Timestamp, json),
                (b"progress", Value::Count(_) | Value::Number(_)) => (Blank::Progress, json),
                (b"chunk", Value::Text(_)) => (Blank::Chunk, &json[1..]),
                (b"seq" | b"chunk_id" | b"timestamp" | b"progress" | b"chunk", _) => return is_regular = false,
                _ => return frame.set(key, value),
            };
            is_regular &= blanks.iter().all(|(_, known)| *known != blank);
            blanks.extend(place_of(json).map(|place| (place, blank)));
            frame.set(key, value);
        })?;
        let is_text =
            matches!(frame.kind, None | Some(ChunkKind::Text | ChunkKind::Reasoning)) && frame.chunk.is_some();
        if !(is_regular
            && is_text
            && frame.stage() == Stage::Streaming
            && frame.seq > 0
            && frame.span() == 1
            && !frame.more)
        {
            return None;
        }
        let mut end = 0;
        let pieces = blanks
            .into_iter()
            .map(|(place, blank)| (&event[std::mem::replace(&mut end, place.end)..place.start], blank));
        Some((Self { pieces: pieces.collect(), tail: &event[end..] }, frame))
    }

    /// Takes the event at the start of `input`, if it is the next after `last`.
    #[inline(always)]
    fn fit<'i>(&self, mut input: &'i [u8], mut last: Counters, text: &mut Vec<u8>) -> Option<(Counters, &'i [u8])> {
        let mut base64: &[u8] = &[];
        for &(lead, blank) in &self.pieces {
            input = after(input, lead)?;
            if blank == Blank::Id {
                input = &input[digits(input)..];
            } else if blank == Blank::Chunk {
                (base64, input) = string(input)?;
            } else {
                let value;
                (value, input) = unsigned(input)?;
                match (blank, value) {
                    (Blank::Seq, Value::Count(seq)) if seq == last.seq + 1 => last.seq = seq,
                    (Blank::ChunkId, Value::Count(id)) if id == last.chunk_id + 1 => last.chunk_id = id,
                    (Blank::Timestamp, Value::Count(time)) if time >= last.timestamp => last.timestamp = time,
                    (Blank::Progress, value) => last.progress = Some(value.number()?.max(last.progress.unwrap_or(0.0))),
                    _ => return None,
                }
            }
        }
        input = after(input, self.tail)?;
        let start = text.len();
        append_base64(base64, text)?;
        if super::may_be_object(&text[start..]) {
            text.truncate(start);
            return None;
        }
        Some((last, input))
    }
}

#[inline(always)]
fn digits(input: &[u8]) -> usize {
    input.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// `strip_prefix`, eight bytes at a time: in wasm the library's comparison takes them one by one.
#[inline(always)]
fn after<'i>(input: &'i [u8], prefix: &[u8]) -> Option<&'i [u8]> {
    let (head, rest) = input.split_at_checked(prefix.len())?;
    let word = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes);
    let difference = match head.last_chunk().zip(prefix.last_chunk()) {
        Some((a, b)) => {
            let words = head.as_chunks().0.iter().zip(prefix.as_chunks().0);
            words.fold(word(a) ^ word(b), |difference, (a, b)| difference | (word(a) ^ word(b)))
        }
        None => head.iter().zip(prefix).fold(0, |difference, (a, b)| difference | u64::from(a ^ b)),
    };
    (difference == 0).then_some(rest)
}
