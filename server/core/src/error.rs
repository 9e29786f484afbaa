//! The one error type: a refusal when a route returns it, an `error` frame when a handler does.

use std::fmt;

use axum::Json;
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};

use crate::ErrorCode;
use crate::store::StoreError;
use crate::wire::{ErrorBody, ErrorDetail, Refusal};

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
        let error = Self::new(ErrorCode::ValidationFailed, messages.join(". "));
        Self(ErrorBody { details: Some(serde_json::json!(details).into()), ..error.0 })
    }

    /// `what` passed the limit called `name`.
    pub fn too_large(what: &str, name: &str, limit: impl fmt::Display) -> Self {
        Self::new(ErrorCode::TooLarge, format!("{what} is past the server's limit: {name} is {limit}"))
    }

    pub fn suggest(mut self, suggestion: impl Into<String>) -> Self {
        self.0.suggestion = Some(suggestion.into());
        self
    }

    pub fn retry_after(mut self, ms: u64) -> Self {
        self.0.retry_after = Some(ms);
        self
    }

    /// The cause goes to the log, since it may name a path or a host.
    pub(crate) fn storage(cause: impl fmt::Display) -> Self {
        tracing::error!(%cause, "storage failed");
        Self::new(ErrorCode::Interrupted, "The server's storage is not available").retry_after(1000)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.0.code.as_str(), self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<StoreError> for Error {
    fn from(cause: StoreError) -> Self {
        Self::storage(cause)
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            ErrorCode::ValidationFailed => StatusCode::BAD_REQUEST,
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
