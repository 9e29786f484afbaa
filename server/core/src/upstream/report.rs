//! A backend's own account of what went wrong, from an error status or from inside its answer.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use paperclip_protocol::code::ErrorCode;
use reqwest::Response;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;
use tokio::time::timeout;

use super::json::JsonRef;
use crate::json::from_json_lossy;

const MAX_BODY_BYTES: usize = 256 << 10;
const MAX_DETAILS_BYTES: usize = 64 << 10;
/// For each piece of text that is kept.
const MAX_TEXT_BYTES: usize = 2000;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// How servers say that the input does not fit the model.
const INPUT_TOO_LONG: [&str; 12] = [
    "context_length",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "input is too long",
    "maximum prompt length",
    "input token count",
    "token_limit_exceeded",
    "out of memory",
    "more system memory",
];

/// The status that an error inside a stream would have had, by a part of its `type` or `code`.
const STATUS_OF_LABEL: [(&str, u16); 15] = [
    ("authentication", 401),
    ("invalid_api_key", 401),
    ("payment_required", 402),
    ("permission", 403),
    ("not_found", 404),
    ("too_large", 413),
    ("rate_limit", 429),
    ("resource_exhausted", 429),
    ("timeout", 504),
    ("overloaded", 529),
    ("capacity", 503),
    ("unavailable", 503),
    ("api_error", 500),
    ("server", 500),
    ("internal", 500),
];

#[derive(Debug, Default)]
pub struct Report {
    /// The answer's own status, if it was not a success.
    pub http_status: Option<u16>,
    /// The status that the error's `code` or `type` stands for.
    implied_status: Option<u16>,
    pub message: String,
    /// Its `code`, unless that is a number.
    pub code: Option<String>,
    /// All its codes and types, in lower case.
    labels: String,
    pub reason: Option<String>,
    pub suggestion: Option<String>,
    pub details: Option<Value>,
    /// In ms.
    pub retry_after: Option<u64>,
    /// The start of the text as it came, for the log.
    pub raw: String,
}

impl Report {
    /// Reads an answer whose status is not a success.
    pub async fn from_response(response: Response) -> Self {
        let (status, asked_wait) = (response.status().as_u16(), retry_after(response.headers()));
        let body = read_refusal(response).await;
        let body = body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&body);
        // A body that is not JSON is some proxy's page, which may name hosts that users should not see.
        let report = JsonRef::parse(body).map_or_else(|_| Self { raw: start_of(body), ..Self::default() }, Self::new);
        Self { http_status: Some(status), retry_after: asked_wait.or(report.retry_after), ..report }
    }

    /// Reads the data of an `error` event, which is JSON or plain words.
    pub fn from_event(data: &[u8]) -> Self {
        let plain_words = |_| Self { message: start_of(data), raw: start_of(data), ..Self::default() };
        JsonRef::parse(data).map_or_else(plain_words, Self::new)
    }

    /// `body` is an error object or a string, or has one as its `error`. FastAPI calls that `detail`, and Gemini wraps
    /// it all in an array.
    pub fn new(body: JsonRef<'_>) -> Self {
        let outer = body.first().or(body);
        let error = outer.fields(["error", "detail"]).into_iter().find(|inner| inner.is_object()).unwrap_or(outer);
        let [code, kind, status, details, metadata] = error.fields(["code", "type", "status", "details", "metadata"]);
        let [reason, suggestion, retry_after] = error.fields(["reason", "suggestion", "retry_after"]);
        // The last two are Anthropic's and OpenRouter's.
        let labels = [code, kind, status, details.get("error_code"), metadata.get("error_type")];
        let labels = labels.into_iter().filter_map(short_text).collect::<Vec<_>>().join(" ").to_lowercase();
        let numeric_code: Option<u16> = code.read().or_else(|| code.text()?.parse().ok());
        let labelled_status = STATUS_OF_LABEL.iter().find(|(name, _)| labels.contains(name)).map(|row| row.1);
        Self {
            http_status: None,
            implied_status: numeric_code.filter(|status| (400..600).contains(status)).or(labelled_status),
            message: message_of(error).unwrap_or_default(),
            code: short_text(code).filter(|_| numeric_code.is_none()),
            labels,
            reason: short_text(reason),
            suggestion: short_text(suggestion),
            details: read_details(details),
            retry_after: retry_after.read::<f64>().map(|ms| ms as u64),
            raw: start_of(body.as_json().as_bytes()),
        }
    }

    pub fn status(&self) -> Option<u16> {
        self.http_status.or(self.implied_status)
    }

    /// Whether a code or type holds one of these lower-case names.
    pub fn is_labelled(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.labels.contains(name))
    }

    /// Whether the message, a code or a type holds one of these lower-case phrases.
    pub fn says(&self, phrases: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        self.is_labelled(phrases) || phrases.iter().any(|phrase| message.contains(phrase))
    }

    /// The protocol's code for what the status and the words say.
    pub fn infer_code(&self) -> ErrorCode {
        match Self::code_for_status(self.status()) {
            code if code == ErrorCode::RateLimited || !self.says(&INPUT_TOO_LONG) => code,
            _ => ErrorCode::OutOfMemory,
        }
    }

    /// A 500 is not retried here, since from a single server it is a bug or the caller's mistake.
    pub fn code_for_status(status: Option<u16>) -> ErrorCode {
        match status {
            Some(413) => ErrorCode::TooLarge,
            Some(429) => ErrorCode::RateLimited,
            Some(408 | 504) => ErrorCode::Timeout,
            // Groq answers 498 when it has no spare capacity.
            Some(498 | 501..) => ErrorCode::UpstreamUnavailable,
            _ => ErrorCode::Failed,
        }
    }
}

/// The body of an answer whose status is not a success. The status says enough if the body is cut or never comes.
pub async fn read_refusal(mut response: Response) -> Vec<u8> {
    let mut body = Vec::new();
    let _ = timeout(BODY_TIMEOUT, async {
        while let (true, Ok(Some(bytes))) = (body.len() < MAX_BODY_BYTES, response.chunk().await) {
            body.extend_from_slice(&bytes);
        }
    })
    .await;
    body
}

/// FastAPI writes `detail`, as a string or as a list, and Mistral puts such a list inside `message`.
fn message_of(error: JsonRef<'_>) -> Option<String> {
    let [message, detail, inner] = error.fields(["message", "detail", "error"]);
    let listed = detail.or(message.get("detail")).first().get("msg");
    [error, message, inner, detail, listed].into_iter().find_map(short_text)
}

fn read_details(details: JsonRef<'_>) -> Option<Value> {
    let json = details.as_json().as_bytes();
    let value = (json.len() <= MAX_DETAILS_BYTES).then(|| from_json_lossy(json).ok()).flatten();
    if value.is_none() {
        tracing::warn!(limit = MAX_DETAILS_BYTES, "an error's `details` are too large or too deep, and are left out");
    }
    value.flatten()
}

fn short_text(json: JsonRef<'_>) -> Option<String> {
    let text: Cow<'_, str> = json.text().filter(|text| !text.is_empty())?;
    Some(text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into())
}

fn start_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_TEXT_BYTES)]).into()
}

fn retry_after(headers: &HeaderMap) -> Option<u64> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str| header(name)?.parse::<f64>().ok().filter(|number| number.is_finite());
    let ms = number("retry-after-ms").or(number(RETRY_AFTER.as_str()).map(|seconds| seconds * 1000.0));
    ms.map(|ms| ms.ceil() as u64).or_else(|| {
        let date = httpdate::parse_http_date(header(RETRY_AFTER.as_str())?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default().as_millis() as u64)
    })
}
