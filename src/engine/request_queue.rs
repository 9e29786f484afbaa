//! Small requests that a caller waits for, sent one after another so that they keep their order.

use std::collections::VecDeque;

use super::context::Context;
use super::error::ClientError;
use super::io::Io;
use super::request::{API, REQUEST_TIMEOUT_MS, RetryingRequest};
use crate::boundary::{Body, PromiseId};
use crate::protocol::code::ErrorCode;

/// With the backoff between them, these take about half a minute.
const MAX_TRIES: u32 = 8;

#[derive(Debug)]
pub enum QueuedRequest {
    Publish {
        envelope: String,
    },
    /// `unsent_attempt` is that of a start which may still be on its way, and would bring the clip back.
    Delete {
        id: String,
        unsent_attempt: Option<u64>,
    },
    /// Follows a `Delete`, since only a cancel holds against a start that arrives late.
    Cancel {
        id: String,
        attempt: u64,
    },
}

#[derive(Debug, Default)]
pub struct RequestQueue {
    queue: VecDeque<(PromiseId, QueuedRequest)>,
    request: RetryingRequest,
    /// How often `hello` had failed when the first in the queue began to wait for it.
    earlier_hello_failures: u32,
}

impl RequestQueue {
    pub fn push(&mut self, promise: PromiseId, request: QueuedRequest, cx: &mut Context) {
        if self.queue.is_empty() {
            cx.check_user_if_refused();
            if cx.identity.needs_check() {
                cx.server.hello.reset_backoff();
            }
            self.earlier_hello_failures = cx.server.hello.failures;
        }
        self.queue.push_back((promise, request));
    }

    /// Returns a clip that the server has deleted, and the promise that waits for its removal here.
    pub fn poll(&mut self, cx: &mut Context) -> Option<(PromiseId, String)> {
        let deleted = self.poll_answer(cx);
        if !self.queue.is_empty()
            && let Some(error) = self.reason_to_give_up(cx)
        {
            self.reject_all(&error, &mut cx.io);
        }
        if let Some((_, next)) = self.queue.front()
            && self.request.is_due(&mut cx.io)
            && cx.may_write()
        {
            let json = |json: String| Body::Json { json, signer: None };
            let request = match next {
                QueuedRequest::Publish { envelope } => {
                    cx.write_request("POST", "/api/agent/publish".into(), json(envelope.clone()))
                }
                QueuedRequest::Delete { id, .. } => cx.write_request("DELETE", format!("{API}/{id}"), Body::None),
                QueuedRequest::Cancel { id, attempt } => cx.attempt_request(id, "cancel", *attempt),
            };
            self.request.send(&mut cx.io, request);
        }
        deleted
    }

    fn poll_answer(&mut self, cx: &mut Context) -> Option<(PromiseId, String)> {
        let answer = cx.poll_answer(&mut self.request, REQUEST_TIMEOUT_MS)?;
        let (promise, request) = self.queue.pop_front()?;
        // What is to be deleted and cannot be found is as good as deleted.
        let is_delete = matches!(request, QueuedRequest::Delete { .. });
        let refusal = answer.err().filter(|refusal| !is_delete || refusal.error.code != ErrorCode::NotFound);
        match (request, refusal) {
            (_, Some(refusal)) => cx.io.reject(promise, &refusal.error),
            (QueuedRequest::Publish { .. }, None) => cx.io.settle(promise, None),
            (QueuedRequest::Delete { id, unsent_attempt: Some(attempt) }, None) => {
                self.queue.push_front((promise, QueuedRequest::Cancel { id, attempt }));
            }
            (QueuedRequest::Delete { id, .. } | QueuedRequest::Cancel { id, .. }, None) => return Some((promise, id)),
        }
        None
    }

    fn reason_to_give_up(&self, cx: &Context) -> Option<ClientError> {
        let hello = &cx.server.hello;
        if self.request.is_under_way() {
            None
        } else if cx.identity.is_known_stranger() {
            Some(ClientError::wrong_user())
        } else if self.request.failures >= MAX_TRIES {
            self.request.last_failure().cloned()
        } else if cx.identity.needs_check() && hello.failures >= self.earlier_hello_failures + MAX_TRIES {
            hello.last_failure().cloned()
        } else {
            None
        }
    }

    pub fn reject_all(&mut self, error: &ClientError, io: &mut Io) {
        for (promise, _) in std::mem::take(self).queue {
            io.reject(promise, error);
        }
    }
}
