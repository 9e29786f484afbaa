//! Getting a cancel to the server. It is repeated until the server itself confirms it.

use crate::engine::context::Context;
use crate::engine::error::ClientError;
use crate::engine::request::{Outcome, REQUEST_TIMEOUT_MS, RetryingRequest};

#[derive(Debug)]
pub struct Cancel {
    /// 0 for whichever is running.
    pub attempt: u64,
    pub request: RetryingRequest,
}

impl Cancel {
    pub fn new(attempt: u64) -> Self {
        Self { attempt, request: RetryingRequest::default() }
    }

    /// `is_unsynced` is as for `Dialect::lacks_cancel`. The error is a refusal that no repeat would change.
    pub fn poll(&mut self, id: &str, is_unsynced: bool, cx: &mut Context) -> Option<Result<(), ClientError>> {
        let outcome = cx.poll_request(&mut self.request, Some(REQUEST_TIMEOUT_MS));
        let lacks_endpoint = cx.server.dialect.lacks_cancel(is_unsynced, self.request.failures) && !cx.io.is_offline();
        match outcome {
            Some(Outcome::Answered(_)) => return Some(Ok(())),
            Some(Outcome::Streaming) => self.request.reject_answer(&mut cx.io),
            Some(_) if lacks_endpoint => return Some(Ok(())),
            // The job must not run on because a login has expired, so the cancel waits for the next one.
            Some(Outcome::Refused(refusal)) if !refusal.is_transient() && !refusal.needs_login() => {
                return Some(Err(refusal.error));
            }
            _ => {}
        }
        // A cancel names its user like any write, but it does not wait for `hello`: it may be a page's last act.
        let may_send = if cx.identity.is_stranger() { cx.may_write() } else { !cx.identity.is_awaiting_record() };
        if may_send && self.request.is_due(&mut cx.io) {
            let request = cx.attempt_request(id, "cancel", self.attempt);
            self.request.send(&mut cx.io, request);
        }
        None
    }
}
