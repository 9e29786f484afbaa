//! What the user has asked of a clip, and how far that has got: the outbox.

use std::rc::Rc;

use super::answer::Answer;
use super::cancel::Cancel;
use super::log::{ClipLog, LogStatus};
use super::start::{OwnRequest, Start, StartOutcome, StartTarget};
use super::upload::Upload;
use crate::boundary::{ClipStatus, PreparedStart, SendFailure, UploadProgress};
use crate::engine::context::Context;
use crate::engine::error::ClientError;
use crate::engine::io::Io;
use crate::engine::request::{Refusal, RetryingRequest};
use crate::protocol::code::ErrorCode;
use crate::protocol::is_valid_id;

#[derive(Debug, Default)]
pub enum JobState {
    /// The server has the start, from this client or from another. The log tells the rest.
    #[default]
    Accepted,
    Starting(Box<Start>),
    Refused(ClientError),
    /// An automatic retry is due, after `refusal` or else after the log's error.
    RetryDue {
        at: u64,
        attempt: u64,
        refusal: Option<ClientError>,
    },
    Cancelling(Cancel),
    /// `attempt` is 0 until the log shows which one the cancel met.
    Cancelled {
        attempt: u64,
    },
}

#[derive(Debug, Default)]
pub struct Job {
    pub state: JobState,
    /// `None` if the clip was started elsewhere and never retried here, or if its request is lost.
    pub request: Option<OwnRequest>,
    /// The answer that the server has yet to confirm.
    pub answer: Option<Answer>,
    /// The id of a question, and why the server did not take the answer to it.
    pub refused_answer: Option<(String, ClientError)>,
    pub created_at: u64,
    pub summary_bytes: u64,
    pub tags: Vec<String>,
    /// The id that a bare server chose in place of ours.
    pub remote_id: Option<Rc<str>>,
}

/// What has come of the job that its stream has to act on.
pub enum JobEvent {
    /// A history begins. The request, if any, is its stream.
    Started(Option<RetryingRequest>),
    /// The clip goes on without this client's start. The error, if any, says why that could not be sent.
    Overtaken(Option<ClientError>),
    /// The start was another user's, so nothing of it may stay.
    Disowned,
    CancelRefused(ClientError),
    /// The server has stored the answer to the question with this id.
    Answered(String),
}

impl Job {
    pub fn new(start: PreparedStart, io: &Io) -> Self {
        let PreparedStart { auto_retry, summary_bytes, request_bytes: bytes, files, tags, .. } = start;
        let upload = Upload::new(files);
        Self {
            state: JobState::Starting(Box::new(Start::new(true, false, None))),
            request: Some(OwnRequest { attempt: 1, bytes, auto_retry, upload, ..OwnRequest::default() }),
            created_at: io.wall_clock(),
            summary_bytes,
            tags,
            ..Self::default()
        }
    }

    /// 0 if the request is not here.
    pub fn attempt(&self) -> u64 {
        self.request.as_ref().map_or(0, |request| request.attempt)
    }

    pub fn start(&self) -> Option<&Start> {
        if let JobState::Starting(start) = &self.state { Some(start) } else { None }
    }

    pub fn unconfirmed_cancel(&self) -> Option<&Cancel> {
        match &self.state {
            JobState::Starting(start) => start.earlier_cancel.as_ref(),
            JobState::Cancelling(cancel) => Some(cancel),
            _ => None,
        }
    }

    pub fn retry_at(&self) -> Option<u64> {
        if let JobState::RetryDue { at, .. } = self.state { Some(at) } else { None }
    }

    pub fn is_accepted(&self) -> bool {
        matches!(self.state, JobState::Accepted)
    }

    pub fn is_cancelled(&self) -> bool {
        matches!(self.state, JobState::Cancelling(_) | JobState::Cancelled { .. })
    }

    /// Whether the server has yet to hear something.
    pub fn is_pending(&self) -> bool {
        self.answer.is_some()
            || matches!(self.state, JobState::Starting(_) | JobState::RetryDue { .. } | JobState::Cancelling(_))
    }

    /// Whether the user has asked for nothing here, so that a stored job may take this one's place.
    pub fn is_blank(&self) -> bool {
        self.request.is_none() && self.answer.is_none() && self.is_accepted()
    }

    /// The request that the job waits for most, if it waits for the server.
    pub fn blocking_request(&self) -> Option<&RetryingRequest> {
        match &self.state {
            JobState::Starting(start) => start.requests().max_by_key(|request| request.failures),
            JobState::Cancelling(cancel) => Some(&cancel.request),
            _ => self.answer.as_ref().map(|answer| &answer.request),
        }
    }

    pub fn upload_progress(&self) -> Option<UploadProgress> {
        self.request.as_ref()?.upload.progress(&self.start()?.parts)
    }

    /// The status that the user sees, and its error: the log's, as overlaid by what the user has asked since.
    /// `read_error` is why the reading has stopped, if it has.
    pub fn status<'a>(
        &'a self,
        log: &'a ClipLog,
        read_error: Option<&'a ClientError>,
    ) -> (ClipStatus, Option<&'a ClientError>) {
        let error = match &self.state {
            _ if log.status == LogStatus::Completed => return (ClipStatus::Completed, None),
            JobState::Cancelling(_) | JobState::Cancelled { .. } => return (ClipStatus::Cancelled, None),
            JobState::Starting(_) => return (ClipStatus::Starting, None),
            JobState::Refused(error) | JobState::RetryDue { refusal: Some(error), .. } => Some(error),
            JobState::Accepted | JobState::RetryDue { .. } => read_error.or(log.error.as_ref()),
        };
        let status = match (error, log.status) {
            (Some(error), _) if error.code == ErrorCode::Cancelled => return (ClipStatus::Cancelled, None),
            (Some(_), _) | (None, LogStatus::Error) => ClipStatus::Error,
            (None, LogStatus::Idle) if self.request.is_some() => ClipStatus::Starting,
            (None, LogStatus::Idle) => ClipStatus::Idle,
            (None, LogStatus::Queued) => ClipStatus::Queued,
            (None, LogStatus::Processing) => ClipStatus::Processing,
            (None, LogStatus::Streaming) => ClipStatus::Streaming,
            (None, LogStatus::Completed) => ClipStatus::Completed,
        };
        (status, error)
    }

    /// Returns whether there was anything to cancel.
    pub fn cancel(&mut self, log: &ClipLog) -> bool {
        let attempt = match &self.state {
            JobState::Accepted if !log.has_ended() => self.attempt().max(log.attempt),
            // This covers an earlier attempt's cancel that is still unanswered.
            JobState::Starting(_) => self.attempt().max(log.attempt),
            JobState::RetryDue { attempt, .. } => *attempt,
            _ => return false,
        };
        // An answer that arrived first would set the job going again.
        (self.state, self.answer) = (JobState::Cancelling(Cancel::new(attempt)), None);
        true
    }

    /// The first answer to a question is the one that counts, here as on the server.
    pub fn answer(&mut self, answer: Answer) {
        if self.is_accepted() && self.answer.as_ref().is_none_or(|first| first.question_id != answer.question_id) {
            (self.answer, self.refused_answer) = (Some(answer), None);
        }
    }

    /// Whether the request came from this client, as opposed to being known only to the server.
    pub fn has_own_request(&self) -> bool {
        self.request.as_ref().is_some_and(|request| !request.is_on_server)
    }

    /// Whether the job has to run again for a result, as opposed to being read again.
    fn needs_start(&self, log: &ClipLog, read_error: Option<&ClientError>) -> bool {
        let is_lost = |error: &ClientError| matches!(error.code, ErrorCode::NotFound | ErrorCode::Interrupted);
        !self.is_accepted() || log.has_ended() || read_error.is_some_and(is_lost)
    }

    pub fn can_retry(&self, log: &ClipLog, read_error: Option<&ClientError>) -> bool {
        let (status, error) = self.status(log, read_error);
        let is_on_server = log.has_stored_request && error.is_none_or(|error| error.code != ErrorCode::NotFound);
        matches!(status, ClipStatus::Error | ClipStatus::Cancelled)
            && (self.has_own_request() || is_on_server || !self.needs_start(log, read_error))
    }

    /// The user's own retry, which `can_retry` has allowed.
    pub fn retry(&mut self, log: &ClipLog, read_error: Option<&ClientError>) {
        if !self.needs_start(log, read_error) {
            return;
        }
        let after = |attempt: u64| attempt.max(self.attempt()).max(log.attempt).saturating_add(1);
        let (attempt, error) = match &self.state {
            JobState::Refused(error) => (self.attempt(), Some(error)),
            JobState::RetryDue { attempt, refusal, .. } => (*attempt, refusal.as_ref()),
            JobState::Cancelling(Cancel { attempt, .. }) | JobState::Cancelled { attempt } => (after(*attempt), None),
            JobState::Accepted | JobState::Starting(_) => (after(0), read_error),
        };
        let has_lost_parts =
            error.is_some_and(|error| matches!(error.code, ErrorCode::NotFound | ErrorCode::ValidationFailed));
        let request = self.request.get_or_insert_with(|| OwnRequest { is_on_server: true, ..OwnRequest::default() });
        request.retries = 0;
        if has_lost_parts {
            request.upload.done = 0;
        }
        self.begin_attempt(attempt);
    }

    fn begin_attempt(&mut self, attempt: u64) {
        let earlier = std::mem::take(&mut self.state);
        let Some(request) = &mut self.request else { return };
        let earlier_cancel = if let JobState::Cancelling(cancel) = earlier { Some(cancel) } else { None };
        request.attempt = attempt;
        self.state = JobState::Starting(Box::new(Start::new(false, false, earlier_cancel)));
    }

    /// When the automatic retry after `error` is due, if the error table has one.
    fn retry_time(&self, error: &ClientError, io: &Io) -> Option<u64> {
        let request = self.request.as_ref().filter(|request| request.auto_retry)?;
        Some(io.now + error.retry_delay(request.retries)?)
    }

    /// The log has failed while this page was reading it. Once there is output a retry would throw it away and pay
    /// twice, so the user decides.
    pub fn note_failure(&mut self, log: &ClipLog, io: &Io) {
        if let Some(at) = log.error.as_ref().filter(|_| !log.has_output()).and_then(|error| self.retry_time(error, io))
        {
            let attempt = self.attempt().max(log.attempt).saturating_add(1);
            self.state = JobState::RetryDue { at, attempt, refusal: None };
        }
    }

    /// Lets the log have its say again, if it is of a later attempt than the one that failed or was cancelled here.
    pub fn note_attempt(&mut self, attempt: u64) {
        let is_superseded = match self.state {
            JobState::Refused(_) => attempt >= self.attempt().max(1),
            JobState::RetryDue { attempt: planned, .. } => attempt >= planned,
            JobState::Cancelled { attempt: 0 } => {
                self.state = JobState::Cancelled { attempt };
                false
            }
            JobState::Cancelled { attempt: cancelled } => attempt > cancelled,
            _ => false,
        };
        if is_superseded {
            self.state = JobState::Accepted;
        }
    }

    /// An answer that was taken for the clip's stream has closed with no frame, so it may not have been the server's.
    pub fn resume_start(&mut self) {
        if self.is_accepted() && self.request.is_some() {
            self.state = JobState::Starting(Box::new(Start::new(false, true, None)));
        }
    }

    /// The client has passed to another user, so this start may never be sent.
    pub fn disown(&mut self) {
        (self.state, self.request, self.answer) = (JobState::Refused(ClientError::wrong_user()), None, None);
    }

    pub fn adopt_id(&mut self, ours: &str, theirs: Option<&str>) {
        self.remote_id = theirs.filter(|&theirs| theirs != ours && is_valid_id(theirs)).map(Rc::from);
    }

    /// `is_unsynced` is as for `Dialect::lacks_cancel`.
    pub fn poll(&mut self, target: StartTarget, is_unsynced: bool, cx: &mut Context) -> Option<JobEvent> {
        if let Some(event) = self.poll_question_answer(target.id, cx) {
            cx.io.needs_another_poll = true;
            return Some(event);
        }
        let remote_id = self.remote_id.as_ref().unwrap_or(target.id);
        match &mut self.state {
            &mut JobState::RetryDue { at, attempt, .. } if cx.io.reached(at) => {
                self.request.iter_mut().for_each(|request| request.retries += 1);
                self.begin_attempt(attempt);
                cx.io.needs_another_poll = true;
                None
            }
            JobState::Cancelling(cancel) => match cancel.poll(remote_id, is_unsynced, cx)? {
                Ok(()) => {
                    self.state = JobState::Cancelled { attempt: cancel.attempt };
                    None
                }
                Err(error) => {
                    self.state = JobState::Accepted;
                    Some(JobEvent::CancelRefused(error))
                }
            },
            JobState::Starting(start) => {
                start.earlier_cancel.take_if(|cancel| cancel.poll(remote_id, is_unsynced, cx).is_some());
                let outcome = start.poll(self.request.as_mut()?, target, cx)?;
                let is_new = start.is_new;
                self.state = JobState::Accepted;
                self.finish_start(outcome, is_new, target.id, &cx.io)
            }
            _ => None,
        }
    }

    fn poll_question_answer(&mut self, id: &str, cx: &mut Context) -> Option<JobEvent> {
        let outcome = self.answer.as_mut()?.poll(id, cx)?;
        let question_id = self.answer.take()?.question_id;
        match outcome {
            Ok(()) => return Some(JobEvent::Answered(question_id)),
            Err(error) => self.refused_answer = Some((question_id, error)),
        }
        None
    }

    fn finish_start(&mut self, outcome: StartOutcome, is_new: bool, id: &str, io: &Io) -> Option<JobEvent> {
        match outcome {
            StartOutcome::Streaming(request) => Some(JobEvent::Started(Some(request))),
            StartOutcome::Accepted(remote_id) => {
                self.adopt_id(id, remote_id.as_deref());
                Some(JobEvent::Started(None))
            }
            StartOutcome::Overtaken => Some(JobEvent::Overtaken(None)),
            StartOutcome::WrongUser => {
                self.disown();
                Some(JobEvent::Disowned)
            }
            StartOutcome::Refused(refusal) if refusal.is_body_lost() => self.go_on_without_request(refusal, is_new),
            StartOutcome::Refused(Refusal { error, status, .. }) => {
                // Only the server's own refusal shows that no job has begun.
                self.state = match self.retry_time(&error, io).filter(|_| status > 0) {
                    Some(at) => JobState::RetryDue { at, attempt: self.attempt(), refusal: Some(error) },
                    None => JobState::Refused(error),
                };
                None
            }
        }
    }

    /// No start can be sent from here any more, but another tab may have sent it.
    fn go_on_without_request(&mut self, refusal: Refusal, is_new: bool) -> Option<JobEvent> {
        // The tab that completes a clip erases its request, so a first start may just be late.
        let is_late = refusal.failure == Some(SendFailure::RequestLost) && self.attempt() == 1;
        self.request = None;
        if is_new && !is_late {
            self.state = JobState::Refused(refusal.error);
            return None;
        }
        Some(JobEvent::Overtaken((!is_late).then_some(refusal.error)))
    }
}
