//! The request for a chat completion.

use paperclip_core::upstream::Report;
use paperclip_core::{Error, ErrorCode};
use serde_json::{Value, json};
use url::Url;

use crate::prompt::{File, Prompt, tagged};
use crate::request::{Request, text_block};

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

pub fn request<'a>(prompt: Prompt<'a>, endpoint: &Url) -> Result<Request<'a>, Error> {
    if prompt.request.model.starts_with("openclaw") || endpoint.port() == Some(OPENCLAW_PORT) {
        check_for_openclaw(&prompt)?;
    }
    let mut request = Request::new(prompt, &OPTIONS, block);
    request.set("stream_options", json!({ "include_usage": true }));
    Ok(request)
}

fn block(file: File) -> Value {
    match file {
        File::Text { name, text } => text_block(tagged(&name, &text)),
        File::Image { mime_type, base64 } => {
            json!({ "type": "image_url", "image_url": { "url": format!("data:{mime_type};base64,{base64}") } })
        }
        File::Pdf { name, base64 } => {
            let data = format!("data:application/pdf;base64,{base64}");
            json!({ "type": "file", "file": { "filename": name, "file_data": data } })
        }
    }
}

fn check_for_openclaw(prompt: &Prompt<'_>) -> Result<(), Error> {
    prompt.refuse_documents("OpenClaw")?;
    if prompt.files.iter().filter(|file| matches!(file, File::Image { .. })).count() > OPENCLAW_MAX_IMAGES {
        let message = format!("OpenClaw takes at most {OPENCLAW_MAX_IMAGES} images in one request.");
        return Err(Error::new(ErrorCode::TooLarge, message).suggest("Send fewer images."));
    }
    prompt.refuse_over(OPENCLAW_MAX_BYTES, "OpenClaw")
}

/// Changes a request that was refused over its wording, and says whether to send it again.
pub fn amend(request: &mut Request<'_>, report: &Report) -> bool {
    if !matches!(report.http_status, Some(400 | 422)) {
        return false;
    }
    if report.message.contains("max_completion_tokens")
        && let Some(limit) = request.settings.remove("max_tokens")
    {
        request.settings.entry("max_completion_tokens").or_insert(limit);
        return true;
    }
    // Mistral names the field beside its message.
    report.raw.contains("stream_options") && request.settings.remove("stream_options").is_some()
}
