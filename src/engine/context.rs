//! What every part of the engine may use, and the rules for requests that involve more than one of those.

use serde::Serialize;

use super::action::{Query, Response, Stored};
use super::cache::Cache;
use super::dialect::Dialect;
use super::error::ClientError;
use super::identity::{Check, Identity};
use super::io::Io;
use super::json::to_json;
use super::operation::{Operation, OperationId};
use super::request::{API, Outcome, Refusal, RetryingRequest};
use super::server::{Caller, Server};
use super::under_way::UnderWay;
use crate::boundary::{Accept, Body, Config, HttpRequest};
use crate::protocol::code::ErrorCode;

#[derive(Debug)]
pub struct Context {
    pub config: Config,
    pub io: Io,
    pub server: Server,
    pub identity: Identity,
    pub cache: Cache,
    pub under_way: UnderWay,
    /// The page may not get another turn, so nothing waits to be written.
    pub is_leaving: bool,
}

/// What a clip may wait for that is not its own. When any of it changes, all clips are polled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedState {
    dialect: Dialect,
    hello: Option<OperationId>,
    hello_failures: u32,
    /// A start that is alone does not wait for `hello`.
    may_overtake_hello: bool,
    check: Check,
    has_owner: bool,
    needs_check: bool,
    is_stranger: bool,
    is_awaiting_record: bool,
    is_unsettled: bool,
    allows_caching: bool,
    is_cache_closed: bool,
}

#[derive(Serialize)]
struct AttemptRequest {
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<u64>,
}

impl Context {
    pub fn new(config: Config) -> Self {
        Self {
            config,
            io: Io::new(config.seed),
            server: Server::default(),
            identity: Identity::new(config.has_scope),
            cache: Cache::default(),
            under_way: UnderWay::default(),
            is_leaving: false,
        }
    }

    pub fn shared_state(&self) -> SharedState {
        let Self { server, identity, .. } = self;
        SharedState {
            dialect: server.dialect,
            hello: server.hello.operation(),
            hello_failures: server.hello.failures,
            may_overtake_hello: server.hello.is_under_way() && self.under_way.is_empty(),
            check: identity.check,
            has_owner: identity.owner().is_some(),
            needs_check: identity.needs_check(),
            is_stranger: identity.is_stranger(),
            is_awaiting_record: identity.is_awaiting_record(),
            is_unsettled: identity.is_unsettled(),
            allows_caching: identity.allows_caching(),
            is_cache_closed: self.cache.is_closed(),
        }
    }

    pub fn poll_hello(&mut self) {
        match self.server.poll(&mut self.io) {
            Some(Caller::Known(user)) => {
                self.identity.note_caller(user);
                // While someone else is signed in, `hello` is asked again and again, and ever more rarely.
                if self.identity.is_stranger() {
                    self.server.hello.fail(ClientError::wrong_user(), &mut self.io);
                } else {
                    self.server.hello.reset_backoff();
                }
            }
            Some(Caller::Refused) => self.identity.check = Check::Refused,
            None => {}
        }
    }

    /// Asks the server now who the caller is.
    pub fn check_user(&mut self) {
        self.identity.check = Check::Due;
        self.server.hello.reset_backoff();
        self.server.repeat_hello(&mut self.io);
    }

    /// The user asks for something new, and may have signed in since the server last refused them.
    pub fn check_user_if_refused(&mut self) {
        if self.identity.is_stranger() || self.identity.check == Check::Refused {
            self.check_user();
        }
    }

    /// Whether a write may go out. If the server has yet to confirm the user, this asks it.
    pub fn may_write(&mut self) -> bool {
        let needs_check = self.identity.needs_check() && self.server.dialect != Dialect::Bare;
        if needs_check || self.identity.is_stranger() {
            self.server.repeat_hello(&mut self.io);
        }
        // With no owner to protect, a server whose `hello` cannot be read must still be usable.
        let waits_for_hello = needs_check && (self.identity.owner().is_some() || self.server.hello.failures == 0);
        !waits_for_hello && !self.identity.is_stranger() && !self.identity.is_unsettled()
    }

    /// What keeps `request`, a write, from the server, if the user should know.
    pub fn write_obstacle(&self, request: &RetryingRequest) -> Option<ClientError> {
        if self.identity.is_stranger() {
            return Some(ClientError::wrong_user());
        }
        let hello = self.server.hello.lasting_failure().filter(|_| self.may_wait_for_hello(request));
        request.lasting_failure().or(hello).cloned()
    }

    /// Whether `request` is held up by failures, its own or those of the `hello` that it waits for.
    pub fn is_retrying(&self, request: &RetryingRequest) -> bool {
        request.failures > 0 || self.server.hello.failures > 0 && self.may_wait_for_hello(request)
    }

    fn may_wait_for_hello(&self, request: &RetryingRequest) -> bool {
        !request.is_under_way() && self.server.dialect != Dialect::Bare
    }

    /// A request that changes something on the server, in the owner's name.
    pub fn write_request(&self, method: &'static str, path: String, body: Body) -> HttpRequest {
        HttpRequest { method, path, accept: Accept::Json, user: self.identity.owner().map(String::from), body }
    }

    /// `action` is `cancel` or `retry`. An `attempt` of 0 cancels whichever is running.
    pub fn attempt_request(&self, id: &str, action: &str, attempt: u64) -> HttpRequest {
        let json = to_json(&AttemptRequest { attempt: (attempt > 0).then_some(attempt) });
        self.write_request("POST", format!("{API}/{id}/{action}"), Body::Json { json, signer: None })
    }

    pub fn poll_request(&mut self, request: &mut RetryingRequest, timeout: Option<u64>) -> Option<Outcome> {
        let outcome = request.poll(&mut self.io, &mut self.server.dialect, timeout)?;
        // `under_way` still counts this request, and others may be waiting for its place.
        self.io.needs_another_poll = true;
        match &outcome {
            Outcome::Refused(refusal) if refusal.error.code == ErrorCode::WrongUser => self.check_user(),
            // Only `hello` tells whether this server marks its answers, or whether it is bare after all.
            Outcome::Foreign(refusal) if refusal.status == 204 || self.server.dialect == Dialect::Bare => {
                self.server.repeat_hello(&mut self.io);
            }
            _ => {}
        }
        Some(outcome)
    }

    /// `poll_request` for a small request that is repeated until the server answers it or refuses it for good.
    pub fn poll_answer(&mut self, request: &mut RetryingRequest, timeout: u64) -> Option<Result<Response, Refusal>> {
        let answer = match self.poll_request(request, Some(timeout))? {
            Outcome::Answered(response) => Ok(response),
            Outcome::Refused(refusal) if !refusal.is_transient() => Err(refusal),
            Outcome::Streaming => {
                request.reject_answer(&mut self.io);
                return None;
            }
            _ => return None,
        };
        // A request that waits for the next login has to go on backing off.
        if !answer.as_ref().is_err_and(Refusal::needs_login) {
            request.reset_backoff();
        }
        Some(answer)
    }

    /// The parameters of every request that may be answered with a stream. This is where a trickle of tokens is paced:
    /// the server joins those of 50 ms, so the page wakes, renders and paints twenty times a second, which is as smooth
    /// as text needs to be.
    pub fn stream_options(&self) -> &'static str {
        if self.config.is_page { "retries=true&pace_ms=50&merge=true" } else { "merge=true" }
    }

    /// Whether the cache may be read and written now.
    pub fn may_use_cache(&self) -> bool {
        !self.cache.is_closed() && !self.identity.is_stranger()
    }

    pub fn read_cache(&mut self, query: Query) -> Operation<Option<Stored>> {
        self.identity.await_record(&self.io);
        self.cache.read(query, &mut self.io)
    }
}
