//! Claude's Messages API.

use paperclip_core::Error;
use paperclip_core::upstream::answer::Part;
use paperclip_core::upstream::failure::Failure;
use paperclip_core::upstream::fragment::{Fragment, Joiner};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::events::Dialect;
use crate::malformed::malformed;
use crate::prompt::{Content, Prompt};
use crate::tool_calls::{CallFragment, ToolCalls};

/// Version 2026-10-21 refuses `temperature`, `top_p` and `top_k`.
pub const VERSION: &str = "2023-06-01";

/// The API has no default.
const MAX_TOKENS: u64 = 4096;

const OPTIONS: [&str; 9] = [
    "max_tokens",
    "temperature",
    "top_p",
    "top_k",
    "stop_sequences",
    "thinking",
    "output_config",
    "tools",
    "tool_choice",
];

pub fn request(prompt: &Prompt) -> Value {
    let mut body = prompt.settings(&OPTIONS);
    if body["max_tokens"].is_null() {
        // Thinking is paid for out of the same allowance.
        body["max_tokens"] = MAX_TOKENS.saturating_add(body["thinking"]["budget_tokens"].as_u64().unwrap_or(0)).into();
    }
    let (system, turns): (Vec<_>, _) = prompt.messages(block).into_iter().partition(|turn| turn["role"] == "system");
    if !system.is_empty() {
        let texts: Vec<_> = system.iter().filter_map(|turn| turn["content"].as_str()).collect();
        body["system"] = texts.join("\n\n").into();
    }
    body["messages"] = turns.into();
    body
}

fn block(content: &Content) -> Value {
    let source = |mime_type: &str, data: &str| json!({ "type": "base64", "media_type": mime_type, "data": data });
    match content {
        Content::Text(text) => json!({ "type": "text", "text": text }),
        Content::Image { mime_type, base64 } => json!({ "type": "image", "source": source(mime_type, base64) }),
        Content::Pdf { name, base64 } => {
            json!({ "type": "document", "title": name, "source": source("application/pdf", base64) })
        }
    }
}

/// Read first and alone, since an event of a new type may have any shape.
#[derive(Deserialize)]
struct Typed {
    r#type: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    index: Option<u64>,
    message: Option<Message>,
    #[serde(alias = "content_block")]
    delta: Option<Block>,
    usage: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
struct Message {
    usage: Option<Map<String, Value>>,
}

/// The start of a content block, or a change to one or to the message.
#[derive(Default, Deserialize)]
struct Block {
    r#type: Option<String>,
    text: Option<Fragment>,
    thinking: Option<Fragment>,
    id: Option<String>,
    name: Option<String>,
    partial_json: Option<Fragment>,
    citation: Option<Value>,
    stop_reason: Option<String>,
}

#[derive(Default)]
pub struct Reply {
    text: Joiner,
    reasoning: Joiner,
    calls: ToolCalls,
    /// The open block that is a call for the caller to make. Anthropic's own tools stream their input too.
    call_index: Option<Option<u64>>,
    stop_reason: Option<String>,
    usage: Map<String, Value>,
}

impl Dialect for Reply {
    fn event(&mut self, data: &[u8], parts: &mut Vec<Part>) -> Result<(), Error> {
        let typed: Typed = serde_json::from_slice(data).map_err(malformed)?;
        match typed.r#type.as_deref() {
            Some("message_start" | "message_delta" | "content_block_start" | "content_block_delta") => {
                self.change(serde_json::from_slice(data).map_err(malformed)?, parts)?;
            }
            Some("content_block_stop") => {
                self.call_index = None;
                self.calls.flush(parts);
            }
            Some("message_stop") => {
                self.calls.flush(parts);
                parts.push(Part::Done(Some(json!({ "finish_reason": self.stop_reason, "usage": self.usage }))));
            }
            Some("error") | None => parts.push(Failure::inside_stream(data)),
            Some(_) => {}
        }
        Ok(())
    }
}

impl Reply {
    fn change(&mut self, event: Event, parts: &mut Vec<Part>) -> Result<(), Error> {
        // Counts are running totals, and a null stands for no change.
        let usage = event.usage.or(event.message.and_then(|message| message.usage));
        self.usage.extend(usage.into_iter().flatten().filter(|(_, count)| !count.is_null()));
        let block = event.delta.unwrap_or_default();
        self.stop_reason = block.stop_reason.or(self.stop_reason.take());
        parts.extend(block.thinking.map(|text| Part::Reasoning(self.reasoning.join(text))));
        parts.extend(block.text.map(|text| Part::Text(self.text.join(text))));
        parts.extend(block.citation.map(|citation| Part::Item(json!({ "type": "citation", "data": citation }))));
        if block.r#type.as_deref() == Some("tool_use") {
            self.call_index = Some(event.index);
        }
        if self.call_index == Some(event.index) {
            let arguments = block.partial_json.unwrap_or_default();
            self.calls.add(CallFragment { index: event.index, id: block.id, name: block.name, arguments })?;
        }
        Ok(())
    }
}
