//! Maps the ways in which an upstream fails onto the protocol's codes.

use std::time::{Duration, SystemTime};

use reqwest::Response;
use reqwest::header::{HeaderMap, RETRY_AFTER, SERVER};
use serde_json::Value;
use tokio::time::timeout;

use super::answer::Part;
use crate::json::from_json_lossy;
use crate::{Error, ErrorCode};

pub const MAX_MESSAGE_BYTES: usize = 2000;
const MAX_BODY_BYTES: usize = 64 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

const NO_CREDIT: [&str; 4] = ["insufficient_quota", "billing_error", "credit balance", "spend limit"];
const NO_ROOM: [&str; 7] = [
    "context_length",
    "context length",
    "context size",
    "context window",
    "prompt is too long",
    "out of memory",
    "more system memory",
];

/// What the `type` or `code` of an error inside a stream would have been as a status.
const STATUS_OF_TYPE: [(&str, u16); 10] = [
    ("authentication", 401),
    ("invalid_api_key", 401),
    ("permission", 403),
    ("not_found", 404),
    ("request_too_large", 413),
    ("rate_limit", 429),
    ("timeout", 504),
    ("overloaded", 529),
    ("unavailable", 503),
    ("api_error", 503),
];

/// An upstream's own account of what went wrong.
#[derive(Debug, Default)]
pub struct Failure {
    pub status: Option<u16>,
    pub message: String,
    /// Its `code` and `type`, in lower case.
    labels: String,
    /// A worker may answer in our own terms.
    code: Option<ErrorCode>,
    suggestion: Option<String>,
    retry_after: Option<u64>,
    from_llama_cpp: bool,
}

impl Failure {
    pub async fn read(mut response: Response) -> Self {
        let mut body = Vec::new();
        let _ = timeout(BODY_TIMEOUT, async {
            while let (true, Ok(Some(bytes))) = (body.len() < MAX_BODY_BYTES, response.chunk().await) {
                body.extend_from_slice(&bytes);
            }
        })
        .await;
        // A body that is not JSON is some proxy's page, which may name hosts that users should not see.
        let failure = from_json_lossy(&body).map(|body| Self::parse(&body)).unwrap_or_default();
        Self {
            status: Some(response.status().as_u16()),
            retry_after: retry_after(response.headers()).or(failure.retry_after),
            from_llama_cpp: is_llama_cpp(response.headers()),
            ..failure
        }
    }

    /// An error that came after a 200.
    pub fn inside_stream(data: &[u8]) -> Part {
        let body = from_json_lossy(data).unwrap_or_else(|_| String::from_utf8_lossy(data).into());
        Part::Failed(Self::parse(&body).classify(false))
    }

    /// A worker's `error` line. Its "permission denied" or "not found" is about the job, not about our key or URL.
    pub fn of_worker(error: &Value) -> Part {
        let mut failure = Self::parse(error);
        failure.status.take_if(|status| (401..=405).contains(status));
        Part::Failed(failure.classify(false))
    }

    fn parse(body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let labels = [&error["code"], &error["type"]].map(|label| label.as_str().unwrap_or_default());
        let lower = labels.join(" ").to_lowercase();
        let number = error["code"].as_u64().and_then(|code| code.try_into().ok()).or(labels[0].parse().ok());
        let of_type = STATUS_OF_TYPE.iter().find(|(name, _)| lower.contains(name)).map(|row| row.1);
        let messages = [error, &error["message"], &error["detail"], &error["detail"][0]["msg"]];
        Self {
            status: number.filter(|status| (400..600).contains(status)).or(of_type),
            message: messages.into_iter().find_map(Value::as_str).unwrap_or_default().into(),
            labels: lower,
            code: ErrorCode::parse(labels[0]).filter(|&code| code != ErrorCode::Protocol),
            suggestion: error["suggestion"].as_str().map(Into::into),
            retry_after: error["retry_after"].as_f64().map(|ms| ms as u64),
            from_llama_cpp: false,
        }
    }

    /// A 500 is worth a retry at a large provider. From llama.cpp it is the caller's mistake.
    pub fn into_model_error(self) -> Error {
        let retry_500 = !self.from_llama_cpp;
        self.classify(retry_500)
    }

    /// A worker's 500 is a bug, which a retry would meet again.
    pub fn into_worker_error(self) -> Error {
        self.classify(false)
    }

    fn classify(self, retry_500: bool) -> Error {
        use ErrorCode::*;
        let said = format!("{} {}", self.labels, self.message.to_lowercase());
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        let (code, suggestion) = match (self.code, self.status.unwrap_or(0)) {
            (Some(code), _) => (code, None),
            // Not CLIP_UNAUTHORIZED: the user's own login is good. The upstream's words may quote part of the key.
            (_, 401 | 403) => {
                return Error::new(Failed, "The upstream refused the server's key")
                    .suggest("Check PAPERCLIP_UPSTREAM_KEY on the server, and that it may use this model.");
            }
            (_, status) if status == 402 || says(&NO_CREDIT) => (Failed, Some("Add credit to the upstream's account.")),
            (_, 429) => (RateLimited, None),
            _ if says(&NO_ROOM) => (OutOfMemory, None),
            (_, 413) => (TooLarge, Some("Send fewer or smaller attachments.")),
            (_, 408 | 504) => (Timeout, None),
            (_, 300..=399 | 404 | 405) => (Failed, Some("Check the model's name, and the server's --upstream URL.")),
            _ if says(&["not supported", "unsupported"]) => {
                (Failed, Some("Choose a model that supports this, or leave out that attachment or option."))
            }
            (_, 500) if !retry_500 => (Failed, None),
            (_, 500..) => (UpstreamUnavailable, None),
            _ => (Failed, None),
        };
        let message = match self.status {
            _ if !self.message.is_empty() => self.message,
            Some(status) => format!("The upstream answered with status {status}"),
            None => "The upstream reported an error".into(),
        };
        let mut error = Error::new(code, message);
        error.0.suggestion = self.suggestion.or(suggestion.map(Into::into)).or(error.0.suggestion);
        error.0.retry_after = self.retry_after.filter(|_| self.code.is_some() || code.retry_delay(0).is_some());
        error
    }
}

pub fn is_llama_cpp(headers: &HeaderMap) -> bool {
    headers.get(SERVER).is_some_and(|server| server.as_bytes().starts_with(b"llama.cpp"))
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

pub fn silent(limit: Duration) -> Error {
    Error::new(ErrorCode::Timeout, format!("The upstream sent nothing for {limit:?}"))
}

pub fn unreachable(cause: reqwest::Error) -> Error {
    // A URL can hold a password.
    tracing::warn!(cause = ?cause.without_url(), "the upstream cannot be reached");
    Error::new(ErrorCode::UpstreamUnavailable, "The upstream cannot be reached")
}
