//! A model's answer as it arrives, in neither dialect.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use paperclip_core::upstream::{Failure, Fragment, Joiner, JsonRef, ObjectWriter, Part, State};
use paperclip_core::wire::RawJson;
use serde::Serialize;
use serde_json::Value;

use crate::tool_calls::ToolCalls;
use crate::usage::Usage;

/// A part takes far more memory than the two bytes that it may take in an event.
const MAX_WAITING_PARTS: usize = 100_000;

/// Claude's output did not match its schema, and its tool calls must not be run.
pub const SCHEMA_FAILED: &str = "schema_enforcement_failed";

/// The finish reasons of an answer that ended where the model chose to end it.
const WHOLE: [&str; 8] =
    ["stop", "eos", "eos_token", "tool_calls", "function_call", "end_turn", "stop_sequence", "tool_use"];

/// The types of the items that are made of a model's output.
pub mod item {
    pub const AUDIO: &str = "audio";
    pub const CITATION: &str = "citation";
    pub const IMAGE: &str = "image";
    pub const INVALID_TOOL_CALL: &str = "invalid_tool_call";
    /// Output of a kind that has no type of its own here.
    pub const MODEL_PART: &str = "model_part";
    pub const SEARCH_RESULT: &str = "search_result";
    pub const SERVER_TOOL_CALL: &str = "server_tool_call";
    pub const SERVER_TOOL_RESULT: &str = "server_tool_result";
    pub const TOOL_CALL: &str = "tool_call";
    pub const VIDEO: &str = "video";
}

#[derive(Default)]
pub struct Answer {
    /// Output that waits to be written.
    pub parts: Vec<Part>,
    pub state: State,
    pub tool_calls: ToolCalls,
    pub finish_reason: Option<String>,
    /// Claude's account of a refusal.
    pub stop_details: Option<Value>,
    /// The text is the model's own words of refusal.
    pub is_refusal: bool,
    pub usage: Usage,
    /// The fewest tokens that the input can have.
    pub least_input_tokens: u64,
    pub is_from_ollama: bool,
    /// Whether there is more than reasoning and sources, not counting the tool calls.
    has_content: bool,
    text: Joiner,
    reasoning: Joiner,
    files: usize,
    /// The hashes of items that a server may repeat.
    seen: HashSet<u64>,
    hasher: RandomState,
}

impl Answer {
    /// An answer that is continued comes in several responses.
    pub fn begin_response(&mut self) {
        (self.state, self.finish_reason) = (State::Streaming, None);
        self.usage.begin_response();
    }

    pub fn is_empty(&self) -> bool {
        !self.has_content && self.tool_calls.is_empty()
    }

    /// Whether the finish reason is one of those that end a whole answer.
    pub fn ended_naturally(&self) -> bool {
        self.finish_reason.as_deref().is_some_and(|reason| WHOLE.iter().any(|whole| whole.eq_ignore_ascii_case(reason)))
    }

    pub fn buffered_bytes(&self) -> usize {
        self.tool_calls.bytes() + self.seen.capacity() * size_of::<u64>()
    }

    /// A gateway's closing `stop` does not hide the reason that came before it.
    pub fn set_finish_reason(&mut self, reason: JsonRef<'_>) {
        if let Some(reason) = reason.text().filter(|reason| !reason.is_empty())
            && (self.finish_reason.is_none() || self.ended_naturally())
        {
            self.finish_reason = Some(reason[..reason.floor_char_boundary(100)].into());
        }
    }

    pub fn text(&mut self, fragment: Fragment) -> Result<(), Failure> {
        let text = self.text.join(fragment);
        self.has_content |= !text.trim().is_empty();
        if text.is_empty() { Ok(()) } else { self.push(Part::Text(text)) }
    }

    pub fn reasoning(&mut self, fragment: Fragment) -> Result<(), Failure> {
        let text = self.reasoning.join(fragment);
        if text.is_empty() { Ok(()) } else { self.push(Part::Reasoning(text)) }
    }

    pub fn item(&mut self, kind: &str, data: &impl Serialize) -> Result<(), Failure> {
        self.has_content |= matches!(kind, item::AUDIO | item::IMAGE | item::VIDEO | item::MODEL_PART);
        self.push(Part::Item(new_item(kind, data).finish()))
    }

    /// An item that takes the place of an earlier one of its type with this `id`.
    pub fn item_with_id(&mut self, kind: &str, id: u64, data: &impl Serialize) -> Result<(), Failure> {
        self.push(Part::Item(new_item(kind, data).with("id", &id.to_string()).finish()))
    }

    /// Whether this is the first time that the value is met at this place. Some servers repeat it in every event.
    pub fn is_new(&mut self, place: (&str, usize), value: JsonRef<'_>) -> bool {
        self.seen.insert(self.hasher.hash_one((place, value.as_json())))
    }

    /// An image in a `data:` URL becomes a file, and any other an item.
    pub fn image(&mut self, url: &str) -> Result<(), Failure> {
        let inline = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
        let decoded = inline.and_then(|(mime_type, data)| {
            Some((mime_type, base64_simd::forgiving_decode_to_vec(data.as_bytes()).ok()?))
        });
        let Some((mime_type, bytes)) = decoded else {
            return self.item(item::IMAGE, &ObjectWriter::default().with("url", url).finish());
        };
        (self.has_content, self.files) = (true, self.files + 1);
        let subtype = mime_type.strip_prefix("image/").unwrap_or("bin");
        let extension: String = subtype.chars().take_while(char::is_ascii_alphanumeric).take(8).collect();
        let name = format!("image-{}.{extension}", self.files);
        self.push(Part::FileStart { name, mime_type: mime_type.into(), size: Some(bytes.len() as u64) })?;
        self.push(Part::FileBytes { bytes, more: false })
    }

    /// The calls for the app to make. They wait for the end, since only the finish reason says whether they may be run.
    pub fn take_tool_calls(&mut self) -> impl Iterator<Item = RawJson> + use<> {
        let is_invalid = self.finish_reason.as_deref() == Some(SCHEMA_FAILED);
        let kind = if is_invalid { item::INVALID_TOOL_CALL } else { item::TOOL_CALL };
        let is_whole = self.ended_naturally() || (self.finish_reason.is_none() && self.state == State::Done);
        std::mem::take(&mut self.tool_calls).finish(is_whole).map(move |data| new_item(kind, &data).finish())
    }

    fn push(&mut self, part: Part) -> Result<(), Failure> {
        if self.parts.len() == MAX_WAITING_PARTS {
            return Err(Failure::Malformed(format!("One of its events has over {MAX_WAITING_PARTS} parts.")));
        }
        self.parts.push(part);
        Ok(())
    }
}

fn new_item(kind: &str, data: &impl Serialize) -> ObjectWriter {
    ObjectWriter::default().with("type", kind).with("data", data)
}

/// The events cannot all belong to one answer, as when a gateway starts over with another provider.
pub fn mixed_answers() -> Failure {
    Failure::Malformed("Its parts do not belong to one answer.".into())
}
