//! The request for a message.

use paperclip_core::upstream::Report;
use paperclip_core::wire::Role;
use serde_json::{Value, json};

use super::transcript::Transcript;
use crate::prompt::{File, Prompt, options, tagged};
use crate::request::{Content, Request, Setting, Turn, text_block};

/// Version 2026-10-21 refuses `temperature`, `top_p` and `top_k`.
pub const VERSION: &str = "2023-06-01";

/// The API has no default for `max_tokens`. Current models think by default, within that allowance, and all take the
/// first of these. The others are for models and servers that refuse it.
const DEFAULT_MAX_TOKENS: [u64; 4] = [64_000, 32_000, 8192, 4096];

/// What is left for the answer beside a thinking budget, at the least.
const MIN_ANSWER_TOKENS: u64 = 4096;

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

/// Which attachments Claude may cite.
#[derive(Clone, Copy, PartialEq)]
enum Citations {
    Off,
    Pdfs,
    /// Text files too, which are then sent as documents.
    All,
}

impl Citations {
    fn of(prompt: &Prompt<'_>) -> Self {
        let [citations, output_config] = options(prompt.request).fields(["citations", "output_config"]);
        match citations.get("enabled").or(citations).read() {
            Some(true) => Self::All,
            // The API refuses citations together with structured output.
            None if output_config.get("format").is_null() => Self::Pdfs,
            _ => Self::Off,
        }
    }
}

/// `transcript` has the turn so far, if it was paused.
pub fn request<'a>(mut prompt: Prompt<'a>, transcript: &Transcript) -> Request<'a> {
    let citations = Citations::of(&prompt);
    if citations == Citations::All {
        let text_file = |file: &File| if let File::Text { name, .. } = file { Some(name.clone()) } else { None };
        prompt.document = prompt.document.take().or(prompt.files.iter().find_map(text_file));
    }
    let start = prompt.request;
    let mut request = Request::new(prompt, &OPTIONS, |file| block(file, citations));
    if !request.settings.contains_key("max_tokens") {
        request.set("max_tokens", default_max_tokens(&request)[0]);
    }
    let system = start.messages.iter().filter(|turn| turn.role == Role::System).map(|turn| turn.content.as_str());
    let system: Vec<_> = system.collect();
    if !system.is_empty() {
        request.set("system", system.join("\n\n"));
        request.messages.retain(|turn| turn.role != Role::System);
    }
    if transcript.can_continue() {
        request.messages.push(Turn { role: Role::Assistant, content: Content::Blocks(transcript.blocks()) });
        if let Some(container) = &transcript.container {
            request.set("container", container.as_str());
        }
    }
    request
}

fn block(file: File, citations: Citations) -> Value {
    let source = |kind: &str, mime_type: &str, data| json!({ "type": kind, "media_type": mime_type, "data": data });
    let (name, source) = match file {
        File::Image { mime_type, base64 } => {
            return json!({ "type": "image", "source": source("base64", mime_type, base64) });
        }
        File::Text { name, text } if citations != Citations::All => return text_block(tagged(&name, &text)),
        File::Text { name, text } => (name, source("text", "text/plain", text)),
        File::Pdf { name, base64 } => (name, source("base64", "application/pdf", base64)),
    };
    let mut document = json!({ "type": "document", "title": name });
    document["source"] = source;
    if citations != Citations::Off {
        document["citations"] = json!({ "enabled": true });
    }
    document
}

/// The values to try in turn.
fn default_max_tokens(request: &Request<'_>) -> [u64; 4] {
    let budget = options(request.prompt.request).get("thinking").get("budget_tokens").read::<u64>().unwrap_or(0);
    DEFAULT_MAX_TOKENS.map(|tokens| tokens.max(budget.saturating_add(MIN_ANSWER_TOKENS)))
}

/// Lowers our own default for `max_tokens` if the request was refused over it, and says whether to send it again.
pub fn amend(request: &mut Request<'_>, report: &Report) -> bool {
    let is_about_the_limit = matches!(report.http_status, Some(400 | 402 | 422 | 500))
        && report.says(&["max_tokens", "max_completion_tokens", "output tokens", "in the completion", "in the output"]);
    let Some(Setting::Ours(sent)) = request.settings.get("max_tokens").filter(|_| is_about_the_limit) else {
        return false;
    };
    let lower = default_max_tokens(request).into_iter().find(|&tokens| Some(tokens) < sent.as_u64());
    lower.map(|tokens| request.set("max_tokens", tokens)).is_some()
}
