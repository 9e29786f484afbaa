//! Reads the events of a message.

use std::collections::BTreeMap;

use paperclip_core::upstream::{Failure, Fragment, JsonRef, Report, State};

use super::transcript::Transcript;
use crate::answer::{Answer, item, mixed_answers};
use crate::events::Dialect;
use crate::tool_calls::ToolCall;
use crate::usage::small_value;

const MAX_BLOCKS: usize = 10_000;

enum Block {
    /// Text, thinking or a result, which is written as it comes.
    Written,
    /// A kind that is not known here. Its deltas become items, as its start did.
    Unknown,
    /// A call for the app to make, at this place among the answer's calls.
    ToolCall(usize),
    /// A call that Anthropic makes itself, which is written once its input is whole.
    ServerToolCall(Box<ToolCall>),
    Stopped,
}

pub struct Reply<'a> {
    transcript: &'a mut Transcript,
    blocks: BTreeMap<u64, Block>,
    /// What the open calls to Anthropic's own tools hold.
    server_call_bytes: usize,
}

impl Dialect for Reply<'_> {
    fn read_event(&mut self, event: JsonRef<'_>, answer: &mut Answer) -> Result<(), Failure> {
        let [kind, index, message, block, delta, usage, error] =
            event.fields(["type", "index", "message", "content_block", "delta", "usage", "error"]);
        let index = index.read().unwrap_or(0);
        match kind.text().as_deref() {
            // Some gateways send the start twice, which does no harm before the first block.
            Some("message_start") if !self.blocks.is_empty() => Err(mixed_answers()),
            Some("message_start") => self.read_message(message, answer),
            Some("content_block_start" | "content_block_delta") if answer.finish_reason.is_some() => {
                Err(mixed_answers())
            }
            Some("content_block_start") => self.start_block(index, block, answer),
            Some("content_block_delta") => self.read_delta(index, delta, answer),
            Some("content_block_stop") => self.stop_block(index, answer),
            Some("message_delta") => {
                answer.usage.update(usage);
                self.read_stop(delta, answer);
                Ok(())
            }
            Some("message_stop") => self.stop_message(answer),
            // This is the whole answer of a server that ignored `stream`.
            Some("message") if self.blocks.is_empty() => {
                self.read_message(event, answer)?;
                self.stop_message(answer)
            }
            Some("error") => Err(Report::new(event).into()),
            None if !error.is_blank() => Err(Report::new(event).into()),
            _ => Ok(()),
        }
    }

    fn buffered_bytes(&self) -> usize {
        self.transcript.bytes() + self.server_call_bytes
    }
}

impl<'a> Reply<'a> {
    pub fn new(transcript: &'a mut Transcript) -> Self {
        transcript.begin_response();
        Self { transcript, blocks: BTreeMap::new(), server_call_bytes: 0 }
    }

    /// A message may have whole blocks from its start, as when Claude's own code calls a tool.
    fn read_message(&mut self, message: JsonRef<'_>, answer: &mut Answer) -> Result<(), Failure> {
        let [content, usage] = message.fields(["content", "usage"]);
        answer.usage.update(usage);
        content.try_for_each(|block| {
            let index = self.blocks.len() as u64;
            self.start_block(index, block, answer)?;
            self.stop_block(index, answer)
        })?;
        self.read_stop(message, answer);
        Ok(())
    }

    fn read_stop(&mut self, message: JsonRef<'_>, answer: &mut Answer) {
        let [reason, details, container] = message.fields(["stop_reason", "stop_details", "container"]);
        answer.set_finish_reason(reason);
        answer.stop_details = small_value(details).or(answer.stop_details.take());
        if let Some(id) = container.get("id").text() {
            self.transcript.container = Some(id.into());
        }
    }

    fn stop_message(&mut self, answer: &mut Answer) -> Result<(), Failure> {
        let indexes: Vec<u64> = self.blocks.keys().copied().collect();
        indexes.into_iter().try_for_each(|index| self.stop_block(index, answer))?;
        answer.state = State::Done;
        Ok(())
    }

    fn start_block(&mut self, index: u64, block: JsonRef<'_>, answer: &mut Answer) -> Result<(), Failure> {
        if self.blocks.contains_key(&index) {
            return Err(mixed_answers());
        }
        self.transcript.start_block(index, block);
        let [kind, id, name, input, citations] = block.fields(["type", "id", "name", "input", "citations"]);
        // The input is whole if no deltas follow. Otherwise it is `{}`.
        let input = if input.is_blank() { JsonRef::NULL } else { input };
        let call = || ToolCall { is_provisional: true, ..ToolCall::new(None, id, name, input) };
        let state = match kind.text().as_deref() {
            Some("text" | "thinking") => {
                write_text(block, answer)?;
                citations.try_for_each(|citation| answer.item(item::CITATION, &citation))?;
                Block::Written
            }
            // It is encrypted, and of use only to the provider.
            Some("redacted_thinking") => Block::Written,
            Some("tool_use") => Block::ToolCall(answer.tool_calls.push(call())?),
            Some(kind) if kind.ends_with("_tool_use") => {
                let call = call();
                self.server_call_bytes += call.bytes();
                Block::ServerToolCall(Box::new(call))
            }
            Some(kind) if kind.ends_with("_tool_result") => {
                answer.item(item::SERVER_TOOL_RESULT, &block)?;
                Block::Written
            }
            _ => {
                answer.item(item::MODEL_PART, &block)?;
                Block::Unknown
            }
        };
        self.insert(index, state)
    }

    fn read_delta(&mut self, index: u64, delta: JsonRef<'_>, answer: &mut Answer) -> Result<(), Failure> {
        self.transcript.add_delta(index, delta);
        let [kind, json, citation] = delta.fields(["type", "partial_json", "citation"]);
        let kind = kind.text();
        let is_text = matches!(kind.as_deref(), Some("text_delta" | "thinking_delta") | None) && json.is_null();
        // Some servers send text without starting its block.
        if is_text && !self.blocks.contains_key(&index) {
            self.insert(index, Block::Written)?;
        }
        match (self.blocks.get_mut(&index), json.read::<Fragment>()) {
            (Some(Block::Unknown), _) => answer.item(item::MODEL_PART, &delta),
            (Some(Block::ToolCall(position)), Some(json)) => {
                answer.tool_calls.append(*position, json);
                Ok(())
            }
            (Some(Block::ServerToolCall(call)), Some(json)) => {
                self.server_call_bytes += json.0.len();
                call.append(json);
                Ok(())
            }
            (Some(Block::Written), None) if is_text => write_text(delta, answer),
            (_, None) if kind.as_deref() == Some("citations_delta") => answer.item(item::CITATION, &citation),
            // A signature, or a kind of delta that is not known here.
            (_, None) if !is_text => Ok(()),
            _ => Err(mixed_answers()),
        }
    }

    fn stop_block(&mut self, index: u64, answer: &mut Answer) -> Result<(), Failure> {
        let Some(block) = self.blocks.get_mut(&index) else { return Ok(()) };
        let Block::ServerToolCall(call) = std::mem::replace(block, Block::Stopped) else { return Ok(()) };
        self.server_call_bytes = self.server_call_bytes.saturating_sub(call.bytes());
        answer.item(item::SERVER_TOOL_CALL, &call.finish(true))
    }

    fn insert(&mut self, index: u64, block: Block) -> Result<(), Failure> {
        if self.blocks.len() == MAX_BLOCKS {
            return Err(Failure::Malformed(format!("It has over {MAX_BLOCKS} blocks.")));
        }
        self.blocks.insert(index, block);
        Ok(())
    }
}

/// Writes the text or the thinking of a block or a delta.
fn write_text(json: JsonRef<'_>, answer: &mut Answer) -> Result<(), Failure> {
    let [text, thinking] = json.fields(["text", "thinking"]);
    if [text, thinking].iter().any(|field| !field.is_blank() && !field.is_string()) {
        return Err(Failure::Malformed("A piece of its text is not a string.".into()));
    }
    answer.reasoning(thinking.read().unwrap_or_default())?;
    answer.text(text.read().unwrap_or_default())
}
