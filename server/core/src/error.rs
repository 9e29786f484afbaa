//! The one error type: a refusal when a route returns it, an `error` frame when a handler does.

use std::fmt;

use axum::Json;
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
pub use paperclip_protocol::code::ErrorCode;

use crate::store::{StoreError, StoreFault};
use crate::wire::{ErrorBody, ErrorDetail, Refusal};

/// The reasons why a good token is refused.
pub const READ_ONLY: &str = "READ_ONLY";
pub const NOT_GRANTED: &str = "NOT_GRANTED";

const BUSY_RETRY_MS: u64 = 2000;
const STORAGE_RETRY_MS: u64 = 1000;
const STORAGE_FULL_RETRY_MS: u64 = 10_000;

/// Users read its message and suggestion, so keep keys and internal addresses out of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(pub ErrorBody);

impl Error {
    /// An error with the code's usual suggestion.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        let suggestion = Some(code.suggestion().into());
        Self(ErrorBody { code, message: message.into(), suggestion, retry_after: None, reason: None, details: None })
    }

    /// One bad field. `path` is a JSON Pointer.
    pub fn invalid(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self::invalid_fields(vec![ErrorDetail { path: path.into(), message: message.into() }])
    }

    pub fn invalid_fields(details: Vec<ErrorDetail>) -> Self {
        let messages: Vec<_> = details.iter().map(|detail| detail.message.as_str()).collect();
        let error = Self::new(ErrorCode::ValidationFailed, messages.join(" "));
        Self(ErrorBody { details: Some(serde_json::json!(details).into()), ..error.0 })
    }

    /// `what` passed the limit called `name`.
    pub fn too_large(what: &str, name: &str, limit: impl fmt::Display) -> Self {
        Self::new(ErrorCode::TooLarge, format!("{what} is past this server's limit ({name} is {limit})."))
    }

    /// The limit called `name` is reached for now. `what` says so in a user's words.
    pub(crate) fn busy(what: &str, name: &str) -> Self {
        Self::new(ErrorCode::RateLimited, format!("{what} ({name} is reached).")).retry_after(BUSY_RETRY_MS)
    }

    /// The token is good but does not allow this, so a new login would not help.
    pub(crate) fn forbidden(reason: &str, message: &str) -> Self {
        Self::new(ErrorCode::Unauthorized, message).with_reason(reason)
    }

    pub(crate) fn crashed() -> Self {
        Self::new(ErrorCode::Failed, "The server could not carry out the request.")
    }

    pub(crate) fn clip_not_found() -> Self {
        Self::new(ErrorCode::NotFound, "This job is unknown, has expired or belongs to someone else.")
    }

    /// Names the cause more closely than the code does, for a program to act on.
    pub fn with_reason(mut self, reason: impl Into<String>) -> Self {
        self.0.reason = Some(reason.into());
        self
    }

    pub fn suggest(mut self, suggestion: impl Into<String>) -> Self {
        self.0.suggestion = Some(suggestion.into());
        self
    }

    pub fn retry_after(mut self, ms: u64) -> Self {
        self.0.retry_after = Some(ms);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.0.code.as_str(), self.0.message)
    }
}

impl std::error::Error for Error {}

/// The cause goes only to the log, since it may name a path or a host.
impl From<StoreError> for Error {
    fn from(cause: StoreError) -> Self {
        match StoreFault::of(&cause) {
            Some(StoreFault::Full) => {
                tracing::error!("the storage is full: give it more room, erase clips or lower --retention-ms");
                Self::new(ErrorCode::Interrupted, "The server's storage is full.")
                    .with_reason("STORAGE_FULL")
                    .suggest("Try again later.")
                    .retry_after(STORAGE_FULL_RETRY_MS)
            }
            Some(StoreFault::Damaged(what)) => {
                tracing::error!(cause = what, "a log is damaged: erase it, or restore the store from a backup");
                Self::new(ErrorCode::Failed, "What the server had stored here is damaged and cannot be read.")
                    .with_reason("STORAGE_DAMAGED")
                    .suggest("Start a new job.")
            }
            None => {
                tracing::error!(%cause, "storage failed");
                Self::new(ErrorCode::Interrupted, "The server's storage is not available.")
                    .retry_after(STORAGE_RETRY_MS)
            }
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            ErrorCode::ValidationFailed => StatusCode::BAD_REQUEST,
            ErrorCode::Unauthorized if matches!(self.0.reason.as_deref(), Some(READ_ONLY | NOT_GRANTED)) => {
                StatusCode::FORBIDDEN
            }
            ErrorCode::Unauthorized => StatusCode::UNAUTHORIZED,
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::Conflict | ErrorCode::Cancelled | ErrorCode::WrongUser => StatusCode::CONFLICT,
            ErrorCode::TooLarge | ErrorCode::OutOfMemory => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorCode::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            ErrorCode::Timeout => StatusCode::GATEWAY_TIMEOUT,
            ErrorCode::UpstreamUnavailable | ErrorCode::Interrupted => StatusCode::SERVICE_UNAVAILABLE,
            ErrorCode::Failed | ErrorCode::Protocol => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let retry_after = self.0.retry_after.map(|ms| [(RETRY_AFTER, ms.div_ceil(1000).to_string())]);
        (status, retry_after, Json(Refusal { error: self.0 })).into_response()
    }
}
