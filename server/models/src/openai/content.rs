//! The output in a choice's `delta` or `message`.

use paperclip_core::upstream::{Failure, Fragment, JsonRef, ObjectWriter};
use paperclip_core::wire::RawJson;

use crate::answer::{Answer, item};
use crate::tool_calls::ToolCall;

/// A field that is absent or blank is `null`.
#[derive(Clone, Copy, Default)]
pub struct Delta<'a> {
    content: JsonRef<'a>,
    refusal: JsonRef<'a>,
    reasoning: JsonRef<'a>,
    /// OpenRouter's.
    reasoning_details: JsonRef<'a>,
    tool_calls: JsonRef<'a>,
    /// The one tool call of older servers.
    function_call: JsonRef<'a>,
    /// Groq's own tools.
    executed_tools: JsonRef<'a>,
    images: JsonRef<'a>,
    audio: JsonRef<'a>,
    annotations: JsonRef<'a>,
    /// Azure's sources.
    context: JsonRef<'a>,
    /// Perplexity's.
    reasoning_steps: JsonRef<'a>,
}

impl<'a> Delta<'a> {
    pub fn new(json: JsonRef<'a>) -> Self {
        let mut delta = Self::default();
        json.for_each_member(|name, value| match name {
            _ if value.is_blank() => {}
            "content" => delta.content = value,
            "refusal" if value.is_string() => delta.refusal = value,
            // Where both come they are the same words.
            "reasoning" | "reasoning_content" if value.is_string() || value.is_array() => delta.reasoning = value,
            "reasoning_details" => delta.reasoning_details = value,
            "tool_calls" => delta.tool_calls = value,
            "function_call" => delta.function_call = value,
            "executed_tools" => delta.executed_tools = value,
            "images" => delta.images = value,
            "audio" => delta.audio = value,
            "annotations" => delta.annotations = value,
            "context" => delta.context = value,
            "reasoning_steps" => delta.reasoning_steps = value,
            _ => {}
        });
        delta
    }

    pub fn has_text(&self) -> bool {
        [self.content, self.refusal, self.reasoning].iter().any(|field| !field.is_null())
    }

    pub fn has_output(&self) -> bool {
        let others = [self.reasoning_details, self.tool_calls, self.function_call, self.executed_tools];
        self.has_text() || others.iter().chain(&[self.images, self.audio]).any(|field| !field.is_null())
    }

    pub fn read_output(&self, answer: &mut Answer) -> Result<(), Failure> {
        read_content(self.reasoning, Channel::Reasoning, answer)?;
        self.reasoning_details.try_for_each(|detail| self.read_reasoning_detail(detail, answer))?;
        read_content(self.content, Channel::Text, answer)?;
        read_refusal(self.refusal, answer)?;
        self.images.try_for_each(|image| read_part(image, Channel::Text, answer))?;
        if self.audio.is_object() {
            answer.item(item::AUDIO, &self.audio)?;
        }
        // Groq sends each tool once when it starts, and again with its output.
        self.executed_tools.try_for_each(|tool| match tool.get("index").read() {
            Some(index) => answer.item_with_id(item::SERVER_TOOL_CALL, index, &tool),
            None => answer.item(item::SERVER_TOOL_CALL, &tool),
        })?;
        for_each_of(self.tool_calls, |call| answer.tool_calls.add_fragment(tool_call(call)))?;
        let [name, arguments] = self.function_call.fields(["name", "arguments"]);
        answer.tool_calls.add_fragment(ToolCall::new(None, JsonRef::NULL, name, arguments))
    }

    /// A server may send these in the deltas and again in the whole message.
    pub fn read_sources(&self, answer: &mut Answer) -> Result<(), Failure> {
        for (kind, list) in [
            (item::CITATION, self.annotations),
            (item::CITATION, self.context.get("citations")),
            (item::SERVER_TOOL_CALL, self.reasoning_steps),
        ] {
            list.try_for_each(|entry| {
                let is_new = entry.is_object() && answer.is_new((kind, 0), entry);
                if is_new { answer.item(kind, &flattened(entry)) } else { Ok(()) }
            })?;
        }
        Ok(())
    }

    /// Encrypted reasoning is of use only to the provider.
    fn read_reasoning_detail(&self, detail: JsonRef<'_>, answer: &mut Answer) -> Result<(), Failure> {
        let [kind, text, summary] = detail.fields(["type", "text", "summary"]);
        match kind.text().as_deref() {
            Some("reasoning.server_tool_call") => answer.item(item::SERVER_TOOL_CALL, &detail),
            // The `reasoning` field has the same words.
            _ if !self.reasoning.is_null() => Ok(()),
            _ => answer.reasoning(text.or(summary).read().unwrap_or_default()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Channel {
    Text,
    Reasoning,
}

impl Channel {
    fn write(self, fragment: Fragment, answer: &mut Answer) -> Result<(), Failure> {
        if self == Self::Text { answer.text(fragment) } else { answer.reasoning(fragment) }
    }
}

/// Content is a string, or a list of parts as Mistral sends it.
fn read_content(content: JsonRef<'_>, channel: Channel, answer: &mut Answer) -> Result<(), Failure> {
    for_each_of(content, |part| read_part(part, channel, answer))
}

fn read_part(part: JsonRef<'_>, channel: Channel, answer: &mut Answer) -> Result<(), Failure> {
    if part.is_string() || part.is_blank() {
        return channel.write(part.read().unwrap_or_default(), answer);
    }
    let [kind, text, thinking, refusal, image] = part.fields(["type", "text", "thinking", "refusal", "image_url"]);
    let image_url = image.get("url").or(image).text();
    match (kind.text().as_deref(), image_url) {
        (Some("text" | "output_text") | None, _) if text.is_string() => {
            channel.write(text.read().unwrap_or_default(), answer)
        }
        // Reasoning is read one level deep, so that no nesting can exhaust the stack.
        (Some("thinking" | "reasoning"), _) if channel == Channel::Text => {
            read_content(thinking.or(text), Channel::Reasoning, answer)
        }
        (Some("refusal"), _) => read_refusal(refusal, answer),
        (Some("reference" | "tool_reference"), _) => answer.item(item::CITATION, &part),
        (_, Some(url)) => answer.image(&url),
        _ if part.is_object() => answer.item(item::MODEL_PART, &part),
        _ => Err(Failure::Malformed("Its `content` is neither text nor a list of parts.".into())),
    }
}

fn read_refusal(refusal: JsonRef<'_>, answer: &mut Answer) -> Result<(), Failure> {
    let Some(text) = refusal.read() else { return Ok(()) };
    answer.is_refusal = true;
    answer.text(text)
}

fn tool_call(call: JsonRef<'_>) -> ToolCall {
    let [index, id, function, custom] = call.fields(["index", "id", "function", "custom"]);
    let is_custom = custom.is_object();
    let [name, arguments] =
        if is_custom { custom.fields(["name", "input"]) } else { function.fields(["name", "arguments"]) };
    ToolCall { is_custom, ..ToolCall::new(index.read(), id, name, arguments) }
}

/// Visits the elements of a list, or a value that stands alone where a list is expected.
fn for_each_of<'a>(
    json: JsonRef<'a>,
    mut visit: impl FnMut(JsonRef<'a>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    if json.is_array() { json.try_for_each(visit) } else { visit(json) }
}

/// An annotation keeps its fields in a member that is named after its type. This lifts them, so that a source's `url`
/// is in the same place whoever sent it.
fn flattened(entry: JsonRef<'_>) -> RawJson {
    let kind = entry.get("type").text().unwrap_or_default();
    let mut data = ObjectWriter::default();
    entry.for_each_member(|name, value| {
        if name == kind && value.is_object() {
            value.for_each_member(|name, value| data.add(name, &value));
        } else {
            data.add(name, &value);
        }
    });
    data.finish()
}
