//! Gives a model server's error its code, and words that are fit for the user.

use paperclip_core::upstream::{Report, TELL_THE_APP};
use paperclip_core::{Error, ErrorCode};
use url::Url;

use crate::quote::with_quote;

pub const FILTERED: &str = "The model's content filter blocked the request or its answer.";
pub const REPHRASE: &str = "Change the request and try again.";

/// A retry cannot help with these, although most come as a 429. Some rate limits mention billing in their message, so
/// that word counts only in a code.
const QUOTA_LABELS: [&str; 5] = ["insufficient_quota", "billing", "spend_limit", "usage_limit", "credit_balance"];
const QUOTA_PHRASES: [&str; 5] =
    ["credit balance", "spend limit", "spending limit", "api usage limits", "insufficient balance"];

const MODERATION_PHRASES: [&str; 7] = [
    "content_filter",
    "content_policy",
    "content policy",
    "content management policy",
    "moderation",
    "was flagged",
    "content exists risk",
];

/// Anthropic and Gemini refuse a key or an account with a 400 too.
const ACCOUNT_LABELS: [&str; 4] = ["organization_on_hold", "cmek_", "claude_code_", "inference_geo_required"];
const KEY_PHRASES: [&str; 3] = ["api key not valid", "api key expired", "incorrect api key"];

pub fn explain(report: &Report, endpoint: &Url, is_llama_cpp: bool) -> Error {
    let status = report.status().unwrap_or(0);
    let quoting = |code, message: &str| Error::new(code, with_quote(message, &report.message, endpoint));
    if status == 402 || report.is_labelled(&QUOTA_LABELS) || report.says(&QUOTA_PHRASES) {
        let error = Error::new(ErrorCode::Failed, "This app has used up its quota or spend limit for the model.");
        return with_reason(error.suggest(TELL_THE_APP), "quota_exceeded");
    }
    if status < 500 && status != 429 && report.says(&MODERATION_PHRASES) {
        return with_reason(quoting(ErrorCode::Failed, FILTERED).suggest(REPHRASE), "content_filter");
    }
    // This is not CLIP_UNAUTHORIZED, since the user's own login is good.
    if matches!(status, 401 | 403)
        || (status == 400 && (report.is_labelled(&ACCOUNT_LABELS) || report.says(&KEY_PHRASES)))
    {
        let message = "The model's provider did not accept this app's key for this request.";
        return Error::new(ErrorCode::Failed, message).suggest(TELL_THE_APP);
    }
    let is_unsupported = report.says(&["not supported", "unsupported"]);
    let code = match report.infer_code() {
        // OpenAI says so with a 429 when one request is larger than a whole minute's allowance.
        ErrorCode::RateLimited if report.says(&["request too large"]) => ErrorCode::TooLarge,
        // A 500 passes at a large provider. From llama.cpp it is the caller's mistake.
        ErrorCode::Failed if status == 500 && !is_llama_cpp && !is_unsupported => ErrorCode::UpstreamUnavailable,
        code => code,
    };
    let mut error = match (code, status) {
        (ErrorCode::RateLimited, _) => quoting(code, "The model is getting too many requests."),
        (ErrorCode::OutOfMemory, _) => quoting(code, "The input is too long for the model."),
        (ErrorCode::TooLarge, _) => {
            quoting(code, "The request is too large for the model.").suggest("Send less text, or smaller attachments.")
        }
        (ErrorCode::Timeout, _) => quoting(code, "The model took too long to answer."),
        (ErrorCode::UpstreamUnavailable, _) => quoting(code, "The model is not available right now."),
        (_, 300..=399 | 404 | 405) => quoting(code, "The model was not found.").suggest(TELL_THE_APP),
        _ if is_unsupported => quoting(code, "The model cannot take this request.")
            .suggest("Choose a model that supports this, or leave out that attachment or option."),
        (_, 400..=499) => quoting(code, "The model did not accept the request."),
        _ => quoting(code, "The model reported an error."),
    };
    if let Some(status) = report.http_status.filter(|_| report.message.is_empty()) {
        error.0.message += &format!(" Its server answered with status {status}.");
    }
    error.0.retry_after = report.retry_after.filter(|_| code.retry_delay(0).is_some());
    error
}

fn with_reason(mut error: Error, reason: &str) -> Error {
    error.0.reason = Some(reason.into());
    error
}
