//! Getting the answer to a question to the server. It is repeated until the server takes it or refuses it.

use serde::{Deserialize, Serialize};

use crate::boundary::Body;
use crate::engine::context::Context;
use crate::engine::error::ClientError;
use crate::engine::json::{RawJson, to_json};
use crate::engine::request::{API, REQUEST_TIMEOUT_MS, RetryingRequest};

/// As JSON it is both the request's body and the outbox's entry.
#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    pub question_id: String,
    value: Option<RawJson>,
    #[serde(skip)]
    pub request: RetryingRequest,
}

impl Answer {
    pub fn new(question_id: String, value: Option<RawJson>) -> Self {
        Self { question_id, value, request: RetryingRequest::default() }
    }

    /// The error is a refusal that no repeat would change.
    pub fn poll(&mut self, id: &str, cx: &mut Context) -> Option<Result<(), ClientError>> {
        match cx.poll_answer(&mut self.request, REQUEST_TIMEOUT_MS) {
            Some(Ok(_)) => return Some(Ok(())),
            // A login may well expire while an answer waits offline, so the answer waits for the next one.
            Some(Err(refusal)) if refusal.needs_login() => {}
            Some(Err(refusal)) => return Some(Err(refusal.error)),
            None => {}
        }
        if self.request.is_due(&mut cx.io) && cx.may_write() {
            let body = Body::Json { json: to_json(self), signer: None };
            let request = cx.write_request("POST", format!("{API}/{id}/answer"), body);
            self.request.send(&mut cx.io, request);
        }
        None
    }
}
