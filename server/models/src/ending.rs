//! Decides whether an answer that has ended is a result or an error.

use paperclip_core::{Error, ErrorCode};
use serde_json::{Value, json};
use url::Url;

use crate::answer::{Answer, SCHEMA_FAILED};
use crate::errors::{FILTERED, REPHRASE};
use crate::quote::with_quote;

/// Claude stopped in the middle of a turn, and expects to be asked again.
pub const PAUSED: &str = "pause_turn";

/// No model's context is smaller, so a lower count is a placeholder and no sign of a cut.
const SMALLEST_CONTEXT: u64 = 1000;

/// Why a model stopped before the end of its answer.
#[derive(Clone, Copy)]
enum Stop {
    TokenLimit,
    ContextFull,
    Refused,
    Filtered,
    Paused,
    SchemaFailed,
    BadToolCall,
    Overloaded,
    TimedOut,
    Aborted,
}

impl Stop {
    /// Gemini's reasons are in capitals, and may have more words after a colon.
    fn from_reason(reason: &str) -> Option<Self> {
        let reason = reason.to_lowercase();
        Some(match reason.rsplit([':', ' ']).next().unwrap_or_default() {
            "length" | "max_tokens" => Self::TokenLimit,
            "model_length" | "model_context_window_exceeded" => Self::ContextFull,
            "refusal" => Self::Refused,
            _ if reason.starts_with("content_filter") => Self::Filtered,
            "safety" | "recitation" | "blocklist" | "prohibited_content" | "spii" | "image_safety" => Self::Filtered,
            PAUSED => Self::Paused,
            SCHEMA_FAILED => Self::SchemaFailed,
            "malformed_function_call" | "unexpected_tool_call" | "too_many_tool_calls" => Self::BadToolCall,
            "insufficient_system_resource" => Self::Overloaded,
            "server_timeout" => Self::TimedOut,
            "abort" | "aborted" => Self::Aborted,
            _ => return None,
        })
    }

    /// Whether what came before it is still of use as an answer.
    fn leaves_an_answer(self) -> bool {
        matches!(self, Self::TokenLimit | Self::ContextFull | Self::Refused | Self::Filtered)
    }

    fn error(self) -> Error {
        let failed = |message, suggestion| Error::new(ErrorCode::Failed, message).suggest(suggestion);
        match self {
            Self::TokenLimit => {
                failed("The model reached its length limit before it gave an answer.", "Ask for less at a time.")
            }
            Self::ContextFull => Error::new(ErrorCode::OutOfMemory, "The input left the model no room for an answer."),
            Self::Refused => failed("The model refused to answer.", REPHRASE),
            Self::Filtered => failed(FILTERED, REPHRASE),
            Self::Paused => failed("The model paused its work before it had finished.", "Ask for less at a time."),
            Self::SchemaFailed => failed("The model's answer does not match the required format.", "Try again."),
            Self::BadToolCall => failed("The model made a tool call that is not valid.", "Try again."),
            Self::Overloaded => {
                Error::new(ErrorCode::UpstreamUnavailable, "The model is overloaded, and stopped early.")
            }
            Self::TimedOut => Error::new(ErrorCode::Timeout, "The model ran out of time before it had finished."),
            Self::Aborted => Error::new(ErrorCode::Interrupted, "The model was stopped before it had finished."),
        }
    }
}

/// The clip's `result`. An error has it as its `details`, since the answer has been paid for.
pub fn result(answer: &Answer, endpoint: &Url) -> Result<Value, Error> {
    let finish_reason = if answer.is_refusal { Some("refusal") } else { answer.finish_reason.as_deref() };
    let mut result = json!({ "finish_reason": finish_reason, "usage": answer.usage.total() });
    if let Some(details) = &answer.stop_details {
        result["stop_details"] = details.clone();
    }
    let (mut error, reason) = match answer.finish_reason.as_deref().and_then(Stop::from_reason) {
        _ if was_input_cut(answer) => {
            tracing::warn!(usage = %result["usage"], "the model server cut the input: raise its context length");
            let message = "The input is too long for the model, which read only a part of it.";
            (Error::new(ErrorCode::OutOfMemory, message), Some("input_truncated"))
        }
        Some(stop) if answer.is_empty() || !stop.leaves_an_answer() => (stop.error(), finish_reason),
        Some(_) => {
            result["incomplete"] = true.into();
            return Ok(result);
        }
        None if answer.is_empty() && !answer.ended_naturally() => {
            (Error::new(ErrorCode::Failed, "The model gave no answer.").suggest("Try again."), finish_reason)
        }
        None => return Ok(result),
    };
    let explanation = result["stop_details"]["explanation"].as_str().unwrap_or_default();
    error.0.message = with_quote(&error.0.message, explanation, endpoint);
    error.0.reason = reason.map(Into::into);
    error.0.details = Some(result.into());
    Err(error)
}

/// Ollama and some gateways drop input that does not fit, and only the count of tokens shows it.
fn was_input_cut(answer: &Answer) -> bool {
    let Some(tokens) = answer.usage.input_tokens() else { return false };
    let with_cached = tokens.saturating_add(answer.usage.cached_tokens());
    let is_too_few = (SMALLEST_CONTEXT..answer.least_input_tokens).contains(&with_cached);
    // Ollama cuts to its context, which is a power of two, or to half of that and the few tokens that it keeps in
    // front.
    let is_context_size = tokens >= 2047 && (tokens - 2..=tokens.saturating_add(1)).any(u64::is_power_of_two);
    is_too_few || (answer.is_from_ollama && is_context_size)
}
