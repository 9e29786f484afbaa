//! Getting a start to the server exactly once, and only as its own user's.

use std::rc::Rc;

use super::cancel::Cancel;
use super::upload::{PartRequests, SLOWEST_BYTES_PER_MS, Upload};
use crate::boundary::{Accept, Body, HttpRequest};
use crate::engine::context::Context;
use crate::engine::error::ClientError;
use crate::engine::identity::Check;
use crate::engine::json::Json;
use crate::engine::request::{API, FIRST_BYTE_TIMEOUT_MS, Outcome, REQUEST_TIMEOUT_MS, Refusal, RetryingRequest};
use crate::engine::under_way::Queue;
use crate::protocol::code::ErrorCode;

/// What this client keeps of a start request that it can send.
#[derive(Debug, Default)]
pub struct OwnRequest {
    pub attempt: u64,
    pub bytes: u64,
    pub auto_retry: bool,
    /// The automatic retries since the user last asked.
    pub retries: u32,
    pub upload: Upload,
    /// Only the server has the request, so it is asked to run that again.
    pub is_on_server: bool,
}

#[derive(Debug, Default)]
pub struct Start {
    pub request: RetryingRequest,
    pub parts: PartRequests,
    /// The cancel of the attempt before, which has to arrive first.
    pub earlier_cancel: Option<Cancel>,
    /// An earlier try may have started the job.
    pub may_have_arrived: bool,
    /// It was asked for just now and has not had to wait, so it is the work of whoever is signed in now.
    pub is_new: bool,
    accepts_stream: bool,
    /// An answer that would be the server's own if the server turned out to be bare.
    foreign_refusal: Option<ClientError>,
}

pub enum StartOutcome {
    /// The answer is the clip's stream.
    Streaming(RetryingRequest),
    /// With the id that the server gave the clip.
    Accepted(Option<String>),
    /// Another tab or device has begun a later history.
    Overtaken,
    Refused(Refusal),
    /// It was made while someone other than the client's owner is signed in.
    WrongUser,
}

/// What a start needs to know of its clip.
#[derive(Clone, Copy)]
pub struct StartTarget<'a> {
    pub id: &'a Rc<str>,
    /// Someone is looking, so the answer may be the stream.
    pub is_watched: bool,
    /// The cache has the request, or is not waited for.
    pub is_stored: bool,
}

impl Start {
    pub fn new(is_new: bool, may_have_arrived: bool, earlier_cancel: Option<Cancel>) -> Self {
        Self { is_new, may_have_arrived, earlier_cancel, ..Self::default() }
    }

    /// The requests that stand between this start and the server.
    pub fn requests(&self) -> impl Iterator<Item = &RetryingRequest> {
        self.earlier_cancel.iter().map(|cancel| &cancel.request).chain(self.parts.iter()).chain([&self.request])
    }

    pub fn poll(&mut self, own: &mut OwnRequest, target: StartTarget, cx: &mut Context) -> Option<StartOutcome> {
        if let Some(outcome) = self.poll_answer(own, cx) {
            return Some(outcome);
        }
        if self.request.is_under_way() {
            return None;
        }
        let has_hello_failed = cx.server.hello.failures > 0 && !cx.server.hello.is_under_way();
        if cx.identity.is_stranger() {
            if self.is_new && (cx.identity.check != Check::Due || has_hello_failed || cx.io.is_offline()) {
                return Some(StartOutcome::WrongUser);
            }
        } else if cx.io.is_offline() || cx.identity.needs_check() && has_hello_failed {
            self.is_new = false;
        }
        let refusal = self.send_when_ready(own, target, cx).err();
        self.is_new &= own.upload.done == 0 && !self.parts.has_passed_user_check();
        refusal.map(StartOutcome::Refused)
    }

    fn poll_answer(&mut self, own: &OwnRequest, cx: &mut Context) -> Option<StartOutcome> {
        let awaits_stream = self.accepts_stream && cx.server.supports_resume();
        let timeout = if awaits_stream { FIRST_BYTE_TIMEOUT_MS } else { REQUEST_TIMEOUT_MS };
        let timeout = cx.server.dialect.answers_start_at_once().then_some(timeout + own.bytes / SLOWEST_BYTES_PER_MS);
        match cx.poll_request(&mut self.request, timeout)? {
            Outcome::Streaming => {
                self.request.reset_backoff();
                return Some(StartOutcome::Streaming(std::mem::take(&mut self.request)));
            }
            Outcome::Answered(response) => {
                let [id] = Json::object(response.text().as_bytes(), ["clip_id"]).unwrap_or([Json::NULL]);
                return Some(StartOutcome::Accepted(id.text().map(String::from)));
            }
            Outcome::Challenged => self.may_have_arrived &= cx.server.supports_resume(),
            Outcome::Refused(refusal) if refusal.error.code == ErrorCode::WrongUser => {}
            Outcome::Refused(refusal) if refusal.status == 409 && own.attempt > 1 => {
                return Some(StartOutcome::Overtaken);
            }
            Outcome::Refused(refusal) => return Some(StartOutcome::Refused(refusal)),
            Outcome::Foreign(refusal) => {
                // Where there is no such endpoint, no job has begun.
                self.may_have_arrived &= !matches!(refusal.status, 404 | 405) || cx.server.supports_resume();
                (self.is_new, self.foreign_refusal) = (false, (refusal.status >= 400).then_some(refusal.error));
            }
            Outcome::TimedOut if awaits_stream => {
                self.is_new = false;
                cx.server.note_stream_held_back(&cx.io);
            }
            Outcome::TimedOut | Outcome::Unanswered | Outcome::Dropped => self.is_new = false,
        }
        None
    }

    fn send_when_ready(&mut self, own: &mut OwnRequest, target: StartTarget, cx: &mut Context) -> Result<(), Refusal> {
        cx.server.request_hello(&mut cx.io);
        if !cx.may_write() || self.earlier_cancel.is_some() || !target.is_stored {
            return Ok(());
        }
        match cx.server.dialect.may_repeat_start() {
            None if self.may_have_arrived || own.upload.has_files() => return Ok(()),
            Some(false) if self.may_have_arrived => {
                let lost = ClientError::new(ErrorCode::Interrupted, "The answer to the start request was lost.");
                return Err(self.foreign_refusal.take().unwrap_or(lost).into());
            }
            Some(true) if !own.upload.poll(target.id, &mut self.parts, cx)? => return Ok(()),
            _ => {}
        }
        let is_alone = cx.under_way.is_empty();
        let must_know_dialect = cx.server.hello.is_under_way() && (!is_alone || cx.config.uses_event_source);
        let is_crowded = cx.server.supports_resume() && cx.under_way.must_wait(Queue::Starts);
        if must_know_dialect || is_crowded || !self.request.is_due(&mut cx.io) {
            return Ok(());
        }
        if own.is_on_server {
            self.accepts_stream = false;
            let request = cx.attempt_request(target.id, "retry", own.attempt);
            self.request.send(&mut cx.io, request);
            return Ok(());
        }
        let can_stream = !cx.config.uses_event_source && !cx.server.needs_polling(&cx.io);
        self.accepts_stream = !cx.server.supports_resume() || is_alone && target.is_watched && can_stream;
        let body = Body::Start { id: target.id.clone(), attempt: own.attempt, part_bytes: own.upload.part_bytes };
        let request = HttpRequest {
            accept: if self.accepts_stream { Accept::Stream } else { Accept::Json },
            ..cx.write_request("POST", format!("{API}/start?{}", cx.stream_options()), body)
        };
        self.request.send(&mut cx.io, request);
        self.may_have_arrived |= !cx.io.page.offline;
        self.foreign_refusal = None;
        cx.under_way.starts += 1;
        Ok(())
    }
}
