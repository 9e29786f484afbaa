//! OpenAI's chat completions, as the many compatible servers really speak them.

use paperclip_core::upstream::answer::Part;
use paperclip_core::upstream::failure::Failure;
use paperclip_core::upstream::fragment::{Fragment, Joiner};
use paperclip_core::{Error, ErrorCode};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use url::Url;

use crate::events::Dialect;
use crate::malformed::malformed;
use crate::prompt::{Content, Prompt};
use crate::tool_calls::{CallFragment, ToolCalls};

const OPTIONS: [&str; 14] = [
    "max_tokens",
    "max_completion_tokens",
    "temperature",
    "top_p",
    "top_k",
    "stop",
    "seed",
    "presence_penalty",
    "frequency_penalty",
    "reasoning_effort",
    "response_format",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
];

const OPENCLAW_PORT: u16 = 18789;
const OPENCLAW_MAX_BYTES: u64 = 20_000_000;
const OPENCLAW_MAX_IMAGES: usize = 8;

pub fn request(prompt: &Prompt, endpoint: &Url) -> Result<Value, Error> {
    if prompt.request.model.starts_with("openclaw") || endpoint.port() == Some(OPENCLAW_PORT) {
        check_for_openclaw(prompt)?;
    }
    let mut body = prompt.settings(&OPTIONS);
    body["messages"] = prompt.messages(block).into();
    body["stream_options"] = json!({ "include_usage": true });
    Ok(body)
}

fn block(content: &Content) -> Value {
    match content {
        Content::Text(text) => json!({ "type": "text", "text": text }),
        Content::Image { mime_type, base64 } => {
            json!({ "type": "image_url", "image_url": { "url": format!("data:{mime_type};base64,{base64}") } })
        }
        Content::Pdf { name, base64 } => {
            let data = format!("data:application/pdf;base64,{base64}");
            json!({ "type": "file", "file": { "filename": name, "file_data": data } })
        }
    }
}

fn check_for_openclaw(prompt: &Prompt) -> Result<(), Error> {
    prompt.refuse_pdfs("OpenClaw")?;
    if prompt.files.iter().filter(|file| matches!(file, Content::Image { .. })).count() > OPENCLAW_MAX_IMAGES {
        let message = format!("OpenClaw takes at most {OPENCLAW_MAX_IMAGES} images in one request");
        return Err(Error::new(ErrorCode::TooLarge, message).suggest("Send fewer images."));
    }
    prompt.refuse_over(OPENCLAW_MAX_BYTES, "OpenClaw")
}

/// Changes a request that was refused over its wording, and says whether to send it again.
pub fn amend(body: &mut Value, failure: &Failure) -> bool {
    let (Some(400 | 422), Some(body)) = (failure.status, body.as_object_mut()) else { return false };
    if failure.message.contains("max_completion_tokens")
        && let Some(limit) = body.remove("max_tokens")
    {
        body.entry("max_completion_tokens").or_insert(limit);
        return true;
    }
    failure.message.contains("stream_options") && body.remove("stream_options").is_some()
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    /// All that some relays send.
    delta: Option<Fragment>,
    usage: Option<Map<String, Value>>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    /// From a server that ignored `stream`.
    message: Option<Delta<'a>>,
    finish_reason: Option<String>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    content: Option<Fragment>,
    refusal: Option<Fragment>,
    reasoning_content: Option<Fragment>,
    reasoning: Option<Fragment>,
    #[serde(borrow)]
    tool_calls: Option<Vec<ToolCall<'a>>>,
}

#[derive(Deserialize)]
struct ToolCall<'a> {
    index: Option<u64>,
    id: Option<String>,
    #[serde(borrow)]
    function: Option<Function<'a>>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    name: Option<String>,
    /// A piece of JSON text, or from some servers the object itself.
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

#[derive(Default)]
pub struct Reply {
    text: Joiner,
    reasoning: Joiner,
    calls: ToolCalls,
    refused: bool,
    finish_reason: Option<String>,
    usage: Option<Map<String, Value>>,
}

impl Dialect for Reply {
    fn event(&mut self, data: &[u8], parts: &mut Vec<Part>) -> Result<(), Error> {
        if data == b"[DONE]" {
            self.done(parts);
            return Ok(());
        }
        let event: Event<'_> = serde_json::from_slice(data).map_err(malformed)?;
        let mut error = event.error.map(RawValue::get);
        parts.extend(event.delta.map(|text| Part::Text(self.text.join(text))));
        self.usage = event.usage.or(self.usage.take());
        if let Some(choice) = event.choices.into_iter().flatten().next() {
            if let Some(delta) = choice.delta.or(choice.message) {
                self.delta(delta, parts)?;
            }
            let failed = choice.finish_reason.as_deref() == Some("error");
            error = error.or(choice.error.map(RawValue::get)).or(failed.then_some(""));
            self.finish_reason = choice.finish_reason.filter(|reason| !reason.is_empty()).or(self.finish_reason.take());
        }
        parts.extend(error.map(|error| Failure::inside_stream(error.as_bytes())));
        Ok(())
    }

    fn end(&mut self, parts: &mut Vec<Part>) {
        if self.is_whole() {
            self.done(parts);
        }
    }

    fn is_whole(&self) -> bool {
        self.finish_reason.is_some()
    }
}

impl Reply {
    fn delta(&mut self, delta: Delta<'_>, parts: &mut Vec<Part>) -> Result<(), Error> {
        let filled = |fragment: Option<Fragment>| fragment.filter(|fragment| !fragment.0.is_empty());
        // Where both come they are the same words.
        let reasoning = filled(delta.reasoning_content).or(filled(delta.reasoning));
        parts.extend(reasoning.map(|text| Part::Reasoning(self.reasoning.join(text))));
        let refusal = filled(delta.refusal);
        self.refused |= refusal.is_some();
        parts.extend(filled(delta.content).into_iter().chain(refusal).map(|text| Part::Text(self.text.join(text))));
        for ToolCall { index, id, function } in delta.tool_calls.into_iter().flatten() {
            let Function { name, arguments } = function.unwrap_or_default();
            let raw = arguments.map_or("", RawValue::get);
            let arguments = serde_json::from_str(raw).unwrap_or_else(|_| Fragment(raw.into()));
            self.calls.add(CallFragment { index, id, name, arguments })?;
        }
        Ok(())
    }

    fn done(&mut self, parts: &mut Vec<Part>) {
        self.calls.flush(parts);
        // The two counts get the same names in both dialects.
        if let Some(usage) = &mut self.usage {
            for (theirs, ours) in [("prompt_tokens", "input_tokens"), ("completion_tokens", "output_tokens")] {
                usage.extend(usage.get(theirs).cloned().map(|count| (ours.into(), count)));
            }
        }
        let finish_reason = if self.refused { Some("refusal") } else { self.finish_reason.as_deref() };
        parts.push(Part::Done(Some(json!({ "finish_reason": finish_reason, "usage": self.usage }))));
    }
}
