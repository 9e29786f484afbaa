//! An error on its way to the user: always with a code, a message and a suggestion.

use serde::Serialize;

use super::json::{Json, RawJson};
use crate::boundary::JsonText;
use crate::protocol::code::ErrorCode;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct ClientError {
    /// `Failed` for a code that this version does not know. `json` keeps the server's word.
    #[serde(skip)]
    pub code: ErrorCode,
    #[serde(skip)]
    pub retry_after: Option<u64>,
    json: RawJson,
}

#[derive(Serialize)]
struct ErrorBody<'a> {
    code: &'a str,
    message: &'a str,
    suggestion: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<RawJson>,
}

impl ClientError {
    /// An error with the code's usual suggestion.
    pub fn new(code: ErrorCode, message: &str) -> Self {
        Self::with_suggestion(code, message, code.suggestion())
    }

    pub fn with_suggestion(code: ErrorCode, message: &str, suggestion: &str) -> Self {
        let body =
            ErrorBody { code: code.as_str(), message, suggestion, retry_after: None, reason: None, details: None };
        Self { code, retry_after: None, json: RawJson::of(&body) }
    }

    pub fn wrong_user() -> Self {
        Self::new(ErrorCode::WrongUser, "Someone else is signed in now.")
    }

    /// A server's `error` value, with the other arguments for whatever it leaves out.
    pub fn read(error: Json, code: ErrorCode, message: &str, retry_after: Option<u64>) -> Self {
        let [name, said, suggestion, wait, reason, details] =
            error.fields(["code", "message", "suggestion", "retry_after", "reason", "details"]);
        let name = name.text().unwrap_or(code.as_str().into());
        let code = ErrorCode::parse(&name).unwrap_or(ErrorCode::Failed);
        let retry_after = wait.number().map(|_| wait.count()).or(retry_after);
        let json = RawJson::of(&ErrorBody {
            code: &name,
            message: said.text().or(error.text()).as_deref().unwrap_or(message),
            suggestion: suggestion.text().as_deref().unwrap_or(code.suggestion()),
            retry_after,
            reason: reason.text().as_deref(),
            details: RawJson::keep(details),
        });
        Self { code, retry_after, json }
    }

    /// The `error` of a frame.
    pub fn of(error: Json) -> Self {
        Self::read(error, ErrorCode::Failed, "The job failed.", None)
    }

    pub fn to_text(&self) -> JsonText {
        self.json.to_text()
    }

    /// The wait before an automatic retry, if the error table allows another.
    pub fn retry_delay(&self, retries: u32) -> Option<u64> {
        self.code.retry_delay(retries).map(|delay| self.retry_after.unwrap_or(delay))
    }
}

impl<'de> serde::Deserialize<'de> for ClientError {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = RawJson::deserialize(deserializer)?;
        Ok(Self::of(json.as_json()))
    }
}
