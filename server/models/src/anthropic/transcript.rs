//! Keeps the blocks of Claude's turn, since a paused turn goes on only if they are sent back as they were.

use std::collections::BTreeMap;

use paperclip_core::upstream::{Fragment, JsonRef, ObjectWriter};
use paperclip_core::wire::{RawJson, StartRequest};

use crate::prompt::options;

/// A longer turn is not kept, and ends with an error if it is paused.
const MAX_BYTES: usize = 8 << 20;
/// What a block or a citation takes in memory beside its text.
const OVERHEAD_BYTES: usize = 128;

/// The field of a delta, and the field of its block that it adds to.
const STREAMED_FIELDS: [(&str, &str); 4] =
    [("text", "text"), ("thinking", "thinking"), ("signature", "signature"), ("partial_json", "input")];

pub struct Transcript {
    /// The id of the sandbox in which Claude runs code.
    pub container: Option<String>,
    is_kept: bool,
    /// By the number of the response, and the block's index in it.
    blocks: BTreeMap<(usize, u64), Block>,
    response: usize,
    bytes: usize,
}

struct Block {
    start: RawJson,
    /// In the order of `STREAMED_FIELDS`.
    streamed: [Vec<u8>; 4],
    citations: Vec<RawJson>,
}

impl Transcript {
    /// Only a turn with tools is ever paused.
    pub fn for_request(request: &StartRequest) -> Self {
        let is_kept = !options(request).get("tools").is_blank();
        Self { container: None, is_kept, blocks: BTreeMap::new(), response: 0, bytes: 0 }
    }

    pub fn can_continue(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn begin_response(&mut self) {
        self.response += 1;
    }

    pub fn start_block(&mut self, index: u64, block: JsonRef<'_>) {
        if self.has_room_for(block.as_json().len() + OVERHEAD_BYTES) {
            let block = Block { start: block.to_raw(), streamed: Default::default(), citations: Vec::new() };
            self.blocks.insert((self.response, index), block);
        }
    }

    pub fn add_delta(&mut self, index: u64, delta: JsonRef<'_>) {
        if !self.is_kept {
            return;
        }
        let fields = delta.fields(STREAMED_FIELDS.map(|(name, _)| name));
        let fragments = fields.map(|field| field.read::<Fragment>().unwrap_or_default().0);
        let citation = Some(delta.get("citation")).filter(|citation| citation.is_object());
        let citation_bytes = citation.map_or(0, |citation| citation.as_json().len() + OVERHEAD_BYTES);
        if self.has_room_for(fragments.iter().map(Vec::len).sum::<usize>() + citation_bytes)
            && let Some(block) = self.blocks.get_mut(&(self.response, index))
        {
            block.streamed.iter_mut().zip(fragments).for_each(|(streamed, fragment)| streamed.extend(fragment));
            block.citations.extend(citation.map(JsonRef::to_raw));
        }
    }

    /// The content of the assistant's message so far.
    pub fn blocks(&self) -> Vec<RawJson> {
        self.blocks.values().map(Block::assemble).collect()
    }

    fn has_room_for(&mut self, bytes: usize) -> bool {
        self.is_kept &= self.bytes + bytes <= MAX_BYTES;
        if self.is_kept {
            self.bytes += bytes;
        } else {
            (self.blocks, self.bytes) = (BTreeMap::new(), 0);
        }
        self.is_kept
    }
}

impl Block {
    fn assemble(&self) -> RawJson {
        let start = JsonRef::from(&self.start);
        let mut block = ObjectWriter::default();
        let mut written = Vec::new();
        for ((_, name), streamed) in STREAMED_FIELDS.into_iter().zip(&self.streamed) {
            let text = Fragment(streamed.clone()).into_string();
            match JsonRef::parse(text.as_bytes()) {
                Ok(input) if name == "input" => block.add(name, &input),
                _ if name == "input" || text.is_empty() => continue,
                _ => block.add(name, &(start.get(name).text().unwrap_or_default() + text.as_str())),
            }
            written.push(name);
        }
        if !self.citations.is_empty() {
            block.add("citations", &self.citations);
            written.push("citations");
        }
        start.for_each_member(|name, value| {
            if !written.contains(&name) {
                block.add(name, &value);
            }
        });
        block.finish()
    }
}
