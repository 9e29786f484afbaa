//! From chunks to text, JSON items and files. Only what is unfinished stays here; the rest goes out as records.

use serde::{Deserialize, Serialize};

use crate::engine::json::{Json, to_json};
use crate::engine::records::{Records, Tag};
use crate::protocol::frame::{Chunk, ChunkKind, Frame, may_be_object};

/// A JSON item is held whole until it can be checked, and wasm memory never shrinks.
const MAX_JSON_ITEM_BYTES: usize = 256 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reassembly {
    /// The first bytes of a character that straddles chunks: of text, and of reasoning.
    carries: [Vec<u8>; 2],
    /// The last chunk said that its file would go on.
    in_file: bool,
    /// The last chunk said that its JSON item would go on.
    #[serde(skip)]
    in_json: bool,
    #[serde(skip)]
    json: Vec<u8>,
}

impl Reassembly {
    pub fn is_inside_item(&self) -> bool {
        self.in_file || self.in_json
    }

    pub fn is_inside_json(&self) -> bool {
        self.in_json
    }

    fn open_kind(&self) -> Option<ChunkKind> {
        self.in_file.then_some(ChunkKind::File).or(self.in_json.then_some(ChunkKind::Json))
    }

    /// With `guess`, a chunk of no stated kind may be a whole JSON item. `None` leaves everything as it was.
    pub fn take(&mut self, frame: &Frame, chunk: &Chunk, guess: bool, out: &mut Records) -> Option<()> {
        let tag = match (frame.kind, self.open_kind()) {
            (None, None) if guess && frame.span() == 1 && self.take_guessed(chunk, out).is_some() => {
                return Some(());
            }
            (None | Some(ChunkKind::Text), None) => Tag::Text,
            (Some(ChunkKind::Reasoning), None) => Tag::Reasoning,
            _ => return self.take_item(frame, chunk, out),
        };
        let carry = &mut self.carries[usize::from(tag == Tag::Reasoning)];
        out.write(tag as u8, |bytes| {
            let start = bytes.len();
            if !carry.is_empty() {
                bytes.extend_from_slice(carry);
            }
            chunk.append_to(bytes)?;
            carry.clear();
            if bytes.last().is_some_and(|last| !last.is_ascii()) {
                let whole = bytes.len() - unfinished_character(&bytes[start..]);
                carry.extend_from_slice(&bytes[whole..]);
                bytes.truncate(whole);
            }
            Some(())
        })
    }

    fn take_item(&mut self, frame: &Frame, chunk: &Chunk, out: &mut Records) -> Option<()> {
        let kind = frame.kind.or(self.open_kind())?;
        if self.open_kind().is_some_and(|open| open != kind) || frame.span() > 1 {
            return None;
        }
        match kind {
            ChunkKind::Json => self.take_json(chunk, frame.more, out)?,
            ChunkKind::File if self.in_file => out.write(Tag::File as u8, |bytes| chunk.append_to(bytes))?,
            ChunkKind::File => {
                let mut bytes = Vec::new();
                chunk.append_to(&mut bytes)?;
                let [name, mime_type] = frame.fields(["name", "mime_type"]);
                let mime_type = mime_type.text().unwrap_or("application/octet-stream".into());
                out.operation("file", &[&to_json(&name.text().unwrap_or("file".into())), &to_json(&mime_type)]);
                out.push(Tag::File as u8, &bytes);
            }
            _ => return Some(()),
        }
        if kind == ChunkKind::File && !frame.more {
            out.operation("fileEnd", &[]);
        }
        self.in_file = frame.more && kind == ChunkKind::File;
        self.in_json = frame.more && kind == ChunkKind::Json;
        Some(())
    }

    fn take_guessed(&mut self, chunk: &Chunk, out: &mut Records) -> Option<()> {
        let is_item = chunk.append_to(&mut self.json).is_some() && may_be_object(&self.json);
        let taken = if is_item { write_item(&self.json, out) } else { None };
        self.json.clear();
        taken
    }

    fn take_json(&mut self, chunk: &Chunk, more: bool, out: &mut Records) -> Option<()> {
        let before = self.json.len();
        let taken = chunk
            .append_to(&mut self.json)
            .filter(|()| self.json.len() <= MAX_JSON_ITEM_BYTES)
            .and_then(|()| if more { Some(()) } else { write_item(&self.json, out) });
        if taken.is_none() {
            self.json.truncate(before);
        } else if !more {
            self.json = Vec::new();
        }
        taken
    }

    /// At the clip's end half a character shows as U+FFFD, and half an item is dropped.
    pub fn finish(&mut self, out: &mut Records) {
        out.push(Tag::Text as u8, &self.carries[0]);
        out.push(Tag::Reasoning as u8, &self.carries[1]);
        *self = Self::default();
    }
}

fn write_item(item: &[u8], out: &mut Records) -> Option<()> {
    let [kind, data, config, id, append] = Json::object(item, ["type", "data", "config", "id", "append"])?;
    let data = if data.is_null() { config } else { data };
    if !kind.is_string() || data.is_null() && !has_null_data(item) {
        return None;
    }
    let name = if append.is_true() && data.is_array() { "append" } else { "item" };
    out.operation(name, &[kind.raw(), data.raw(), id.raw()]);
    Some(())
}

fn has_null_data(item: &[u8]) -> bool {
    let mut found = false;
    Json::members(item, &mut |key, _| found |= key == "data" || key == "config");
    found
}

/// How many bytes at the end of `text` begin a character without finishing it.
fn unfinished_character(text: &[u8]) -> usize {
    let lead = (1..4).zip(text.iter().rev()).find(|(_, byte)| byte.leading_ones() != 1);
    lead.filter(|(present, byte)| byte.leading_ones() > *present).map_or(0, |(present, _)| present as usize)
}
