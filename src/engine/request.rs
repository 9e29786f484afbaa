//! One request and its repeats: the policy for backoff, `Retry-After`, 401 and silence that every request shares.

use super::action::{HttpReply, Response, ResponseBody};
use super::dialect::{Dialect, is_web_page};
use super::error::ClientError;
use super::io::Io;
use super::json::Json;
use super::operation::{Operation, OperationId};
use crate::boundary::{HttpRequest, SendFailure};
use crate::protocol::code::ErrorCode;

/// The beginning of every path but those of sessions.
pub const API: &str = "/api/v1/clip";

/// How long a small request may go unanswered.
pub const REQUEST_TIMEOUT_MS: u64 = 15_000;

/// A server begins its stream at once. One that brings nothing for this long is being held back by a proxy.
pub const FIRST_BYTE_TIMEOUT_MS: u64 = 3_000;

const FIRST_BACKOFF_MS: u64 = 250;
const MAX_BACKOFF_MS: u64 = 30_000;

/// After this many failures in a row, which take about two seconds, the user is told what is in the way.
const LASTING_FAILURES: u32 = 4;
const LASTING_WAIT_MS: u64 = 5_000;

#[derive(Debug, Default)]
pub struct RetryingRequest {
    /// Set while the request is under way.
    operation: Option<Operation<HttpReply>>,
    pub heard_at: u64,
    pub failures: u32,
    last_failure: Option<ClientError>,
    /// The end of a wait that a wake may skip.
    backoff_until: u64,
    wakes_at_last_try: u32,
    /// The end of a wait that the server asked for.
    not_before: u64,
    has_asked_for_fresh_headers: bool,
}

#[derive(Debug)]
pub enum Outcome {
    /// The server's own 2xx answer.
    Answered(Response),
    /// A stream is open, and the request still under way.
    Streaming,
    /// The server's own refusal, or a request that cannot be sent.
    Refused(Refusal),
    /// A first 401. The request is due again at once, with fresh headers.
    Challenged,
    /// Something else has answered. After this outcome and the following ones, the request is due after a backoff.
    Foreign(Refusal),
    /// The stream has closed.
    Dropped,
    TimedOut,
    Unanswered,
}

#[derive(Debug)]
pub struct Refusal {
    /// 0 if the request could not be sent.
    pub status: u16,
    pub error: ClientError,
    /// Why it could not.
    pub failure: Option<SendFailure>,
}

impl Refusal {
    fn of(response: &Response) -> Self {
        let [error] = Json::object(response.text().as_bytes(), ["error"]).unwrap_or([Json::NULL]);
        let code = match response.status {
            400 | 422 => ErrorCode::ValidationFailed,
            401 | 403 => ErrorCode::Unauthorized,
            404 | 410 => ErrorCode::NotFound,
            409 => ErrorCode::Conflict,
            413 => ErrorCode::TooLarge,
            429 => ErrorCode::RateLimited,
            _ => ErrorCode::Failed,
        };
        let message = format!("The server answered with status {}.", response.status);
        let error = ClientError::read(error, code, &message, response.retry_after);
        Self { status: response.status, error, failure: None }
    }

    fn unsendable(failure: SendFailure) -> Self {
        let (code, message, suggestion) = match &failure {
            SendFailure::Invalid { message, suggestion } => (ErrorCode::ValidationFailed, &**message, &**suggestion),
            SendFailure::FileLost => {
                (ErrorCode::Failed, "The browser no longer has the attached file.", "Pick the file again.")
            }
            _ => (ErrorCode::Failed, "The request is no longer stored.", "Start the job again."),
        };
        Self { status: 0, error: ClientError::with_suggestion(code, message, suggestion), failure: Some(failure) }
    }

    pub fn is_body_lost(&self) -> bool {
        matches!(self.failure, Some(SendFailure::RequestLost | SendFailure::FileLost))
    }

    /// Whether the same request may succeed once the user has signed in again.
    pub fn needs_login(&self) -> bool {
        self.status == 401
    }

    /// Whether the same request may well succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self.status, 408 | 429 | 500..) || self.error.code == ErrorCode::WrongUser
    }
}

impl From<ClientError> for Refusal {
    fn from(error: ClientError) -> Self {
        Self { status: 0, error, failure: None }
    }
}

impl Response {
    /// Empty for a stream.
    pub fn text(&self) -> &str {
        if let ResponseBody::Text(text) = &self.body { text } else { "" }
    }
}

impl RetryingRequest {
    pub fn operation(&self) -> Option<OperationId> {
        self.operation.as_ref().map(|operation| operation.id)
    }

    pub fn is_under_way(&self) -> bool {
        self.operation.is_some()
    }

    pub fn is_due(&self, io: &mut Io) -> bool {
        !self.is_under_way()
            && !io.is_paused()
            && io.reached(self.not_before)
            && (self.wakes_at_last_try != io.wakes || io.reached(self.backoff_until))
    }

    pub fn send(&mut self, io: &mut Io, request: HttpRequest) {
        self.operation = Some(io.send(request));
        (self.heard_at, self.backoff_until, self.wakes_at_last_try) = (io.now, 0, io.wakes);
    }

    pub fn abort(&mut self) {
        self.operation = None;
    }

    pub fn last_failure(&self) -> Option<&ClientError> {
        self.last_failure.as_ref()
    }

    /// What is in the way, once the request has failed several times in a row or has been told to wait long.
    pub fn lasting_failure(&self) -> Option<&ClientError> {
        let is_long_wait = |failure: &ClientError| failure.retry_after.is_some_and(|ms| ms >= LASTING_WAIT_MS);
        self.last_failure().filter(|failure| self.failures >= LASTING_FAILURES || is_long_wait(failure))
    }

    /// What has become of the request, if anything. It is given up after `timeout` ms of silence.
    pub fn poll(&mut self, io: &mut Io, dialect: &mut Dialect, timeout: Option<u64>) -> Option<Outcome> {
        let (outcome, failure) = match self.operation.as_ref()?.take_reply() {
            Some(HttpReply::Response(response)) => return Some(self.take_response(response, io, dialect)),
            Some(HttpReply::Closed) => (Outcome::Dropped, unreachable_error("the connection closed")),
            Some(HttpReply::Failed(SendFailure::Network(cause))) => (Outcome::Unanswered, unreachable_error(&cause)),
            Some(HttpReply::Failed(failure)) => {
                let refusal = Refusal::unsendable(failure);
                let error = refusal.error.clone();
                (Outcome::Refused(refusal), error)
            }
            None if io.is_paused() => (Outcome::Unanswered, unreachable_error("the client is disconnected")),
            None if timeout.is_some_and(|ms| io.reached(self.heard_at.saturating_add(ms))) => {
                (Outcome::TimedOut, unreachable_error("no answer came in time"))
            }
            None => return None,
        };
        self.fail(failure, io);
        Some(outcome)
    }

    fn take_response(&mut self, response: Response, io: &mut Io, dialect: &mut Dialect) -> Outcome {
        self.heard_at = io.now;
        if response.is_marked {
            *dialect = Dialect::Marked;
        }
        let is_own = dialect.is_own_answer(&response);
        if is_own && (200..300).contains(&response.status) {
            self.has_asked_for_fresh_headers = false;
            if !matches!(response.body, ResponseBody::Text(_)) {
                return Outcome::Streaming;
            }
            self.abort();
            return Outcome::Answered(response);
        }
        if response.status == 401 && !self.has_asked_for_fresh_headers && is_own {
            self.has_asked_for_fresh_headers = true;
            self.abort();
            return Outcome::Challenged;
        }
        self.has_asked_for_fresh_headers = false;
        let refusal = Refusal::of(&response);
        self.fail(if is_own { refusal.error.clone() } else { foreign_error(response.status, response.text()) }, io);
        self.hold(io, refusal.error.retry_after.unwrap_or(0));
        if is_own { Outcome::Refused(refusal) } else { Outcome::Foreign(refusal) }
    }

    /// Ends this try, and backs off.
    pub fn fail(&mut self, failure: ClientError, io: &mut Io) {
        let delay = (FIRST_BACKOFF_MS << self.failures.min(10)).min(MAX_BACKOFF_MS);
        self.abort();
        self.failures += 1;
        self.last_failure = Some(failure);
        self.backoff_until = io.now + io.jitter(delay);
    }

    /// Ends this try, whose 200 answer has turned out not to be the server's.
    pub fn reject_answer(&mut self, io: &mut Io) {
        self.fail(foreign_error(200, ""), io);
    }

    pub fn reset_backoff(&mut self) {
        (self.failures, self.last_failure, self.backoff_until) = (0, None, 0);
    }

    /// Waits `ms`, or until the next wake.
    pub fn delay(&mut self, io: &Io, ms: u64) {
        self.backoff_until = io.now + ms;
    }

    /// Waits `ms` whatever happens.
    pub fn hold(&mut self, io: &Io, ms: u64) {
        self.not_before = self.not_before.max(io.now.saturating_add(ms));
    }
}

fn unreachable_error(cause: &str) -> ClientError {
    ClientError::with_suggestion(
        ErrorCode::Interrupted,
        &format!("The server could not be reached: {}.", cause.trim_end_matches('.')),
        "Check the connection. If that works, the server may be down, or may not allow this page's origin.",
    )
}

fn foreign_error(status: u16, text: &str) -> ClientError {
    let message = if is_web_page(text) {
        format!("A web page came in place of the server's answer (status {status}).")
    } else {
        format!("Something other than the server answered with status {status}.")
    };
    let suggestion = "Wait a moment. If it lasts, reload the page: the network or the site may want you to sign in.";
    ClientError::with_suggestion(ErrorCode::Interrupted, &message, suggestion)
}
