//! One request at a time for a set of streams, made again without limit.

use super::permit::ConnectionPermit;
use super::query::{Mode, must_read_by_post, read_request};
use crate::boundary::StreamKind;
use crate::engine::context::Context;
use crate::engine::operation::OperationId;
use crate::engine::request::{FIRST_BYTE_TIMEOUT_MS, Outcome, REQUEST_TIMEOUT_MS, Refusal, RetryingRequest};
use crate::engine::stream::{Link, Stream, Subscription};
use crate::protocol::sse::Parser;

/// Streams that join within this time of each other share one reconnect.
const JOIN_WINDOW_MS: u64 = 50;
/// A connection that opened with no permit, and ends within this time, needs none.
const PERMIT_DELAY_MS: u64 = 200;
const POLL_INTERVAL_MS: u64 = 500;
/// The least time that a server gets to answer, however short its heartbeat.
const MIN_ANSWER_TIMEOUT_MS: u64 = 5_000;

#[derive(Debug, Default)]
pub struct SharedConnection {
    pub id: u32,
    pub members: usize,
    /// It carries only background readers of clips that another connection carries for the page.
    pub is_exclusive: bool,
    pub request: RetryingRequest,
    permit: ConnectionPermit,
    /// The request no longer matches the set of streams.
    pub is_outdated: bool,
    /// The wait that the server's `retry:` asked for.
    pub retry_ms: u64,
    /// An `EventSource` has failed, and only `fetch` can learn why.
    needs_probe: bool,
    /// The last request was replaced before it brought anything. This one is given the time to, or streams that keep
    /// joining would keep a slow connection from ever opening, and a buffering proxy from being noticed.
    follows_silent_request: bool,
    pub attempt: Attempt,
}

/// What is known of the latest request.
#[derive(Debug, Default)]
pub struct Attempt {
    pub mode: Mode,
    /// Made with the first bytes.
    pub parser: Option<Parser>,
    /// How many streams it was made for.
    pub cursors: usize,
    sent_at: u64,
    is_open: bool,
    pub has_advanced: bool,
}

pub fn members(connection: u32, streams: &mut [Stream]) -> impl Iterator<Item = &mut Stream> {
    streams.iter_mut().filter(move |stream| stream.subscription.is_some_and(|its| its.connection == connection))
}

/// Those that joined since `request` was sent are not what its answer is about.
fn asked_for(request: Option<OperationId>, streams: &mut [Stream]) -> impl Iterator<Item = &mut Stream> {
    streams.iter_mut().filter(move |stream| stream.subscription.is_some_and(|its| its.request == request))
}

impl SharedConnection {
    pub fn new(id: u32) -> Self {
        Self { id, ..Self::default() }
    }

    /// Reads `stream` from the answer to its start request.
    pub fn adopt(&mut self, request: RetryingRequest, stream: &mut Stream, cx: &Context) {
        stream.link = Link::Live;
        stream.subscription = Some(Subscription {
            connection: self.id,
            request: request.operation(),
            is_irreplaceable: !cx.server.supports_resume(),
            ..Subscription::default()
        });
        self.request = request;
        self.attempt =
            Attempt { mode: Mode::Start, cursors: 1, sent_at: cx.io.now, is_open: true, ..Attempt::default() };
    }

    pub fn add(&mut self, stream: &mut Stream) {
        stream.subscription = Some(Subscription { connection: self.id, ..Subscription::default() });
        self.members += 1;
        self.is_outdated = true;
    }

    /// Whether a Paperclip server owes this request its first bytes, which it sends at once.
    fn awaits_first_bytes(&self, cx: &Context) -> bool {
        cx.server.supports_resume() && self.attempt.mode != Mode::Poll && self.attempt.parser.is_none()
    }

    fn timeout(&self, cx: &Context) -> Option<u64> {
        if self.awaits_first_bytes(cx) {
            return Some(FIRST_BYTE_TIMEOUT_MS);
        }
        let silence_ms = cx.server.limits.and_then(|limits| limits.silence_ms);
        silence_ms.map(|ms| if self.attempt.is_open { ms } else { ms.max(MIN_ANSWER_TIMEOUT_MS) })
    }

    /// Deals with a request that has answered, dropped or gone silent.
    pub fn poll_outcome(&mut self, streams: &mut [Stream], cx: &mut Context) {
        self.permit.poll(&mut cx.io);
        let (request, timeout) = (self.request.operation(), self.timeout(cx));
        let Some(outcome) = cx.poll_request(&mut self.request, timeout) else { return };
        match outcome {
            Outcome::Streaming => {
                (self.attempt.is_open, self.needs_probe) = (true, false);
                // A bare server sends no `sync`. It has no channels either, and they have no cursor until theirs.
                let is_live =
                    |stream: &&mut Stream| !cx.server.supports_resume() && stream.fold.kind() != StreamKind::Channel;
                for stream in asked_for(request, streams).filter(is_live) {
                    (stream.link, stream.heard_at) = (Link::Live, cx.io.now);
                }
            }
            Outcome::Challenged => {}
            Outcome::Answered(response) => {
                self.request.reject_answer(&mut cx.io);
                self.halt_unresumable(request, response.status, streams, cx);
            }
            Outcome::Refused(refusal) if !refusal.is_transient() => {
                for stream in asked_for(request, streams) {
                    let unresumable = cx.server.dialect.resume_error(stream.is_unsynced(), refusal.status);
                    stream.halt(unresumable.as_ref().unwrap_or(&refusal.error), &mut cx.io);
                }
            }
            Outcome::Foreign(Refusal { status, .. }) => self.halt_unresumable(request, status, streams, cx),
            Outcome::Dropped
                if self.attempt.mode == Mode::Poll && asked_for(request, streams).all(|its| its.has_caught_up()) =>
            {
                self.request.reset_backoff();
                self.request.delay(&cx.io, if self.is_outdated { 0 } else { POLL_INTERVAL_MS });
                self.permit.release();
            }
            Outcome::TimedOut if self.awaits_first_bytes(cx) => {
                cx.server.note_stream_held_back(&cx.io);
                self.note_drop(streams, cx);
            }
            _ => self.note_drop(streams, cx),
        }
    }

    /// The request got no stream. That ends those of a bare server, and the others are asked for again.
    fn halt_unresumable(
        &mut self,
        request: Option<OperationId>,
        status: u16,
        streams: &mut [Stream],
        cx: &mut Context,
    ) {
        for stream in asked_for(request, streams) {
            if let Some(error) = cx.server.dialect.resume_error(stream.is_unsynced(), status) {
                stream.halt(&error, &mut cx.io);
            } else if status == 204 {
                stream.end_retry_check();
            }
        }
        self.note_drop(streams, cx);
    }

    /// The request has failed before its streams ended, and is backing off.
    pub fn note_drop(&mut self, streams: &mut [Stream], cx: &mut Context) {
        if self.attempt.has_advanced {
            self.request.reset_backoff();
        }
        if self.attempt.mode == Mode::Poll && self.attempt.parser.is_none() {
            cx.server.stop_polling();
        }
        self.request.hold(&cx.io, self.retry_ms);
        self.needs_probe |= self.attempt.mode == Mode::EventSource && !self.attempt.is_open;
        self.follows_silent_request = false;
        self.permit.release();
        let cause = self.request.lasting_failure().filter(|_| self.attempt.parser.is_none());
        for stream in members(self.id, streams) {
            stream.link = Link::Reconnecting(cause.cloned());
            stream.sequencer.counts.reconnects += 1;
            if !stream.caching.is_background() {
                stream.end_retry_check();
            }
            let was_start = stream.subscription.as_mut().is_some_and(|its| std::mem::take(&mut its.is_irreplaceable));
            if was_start
                && stream.sequencer.seq == 0
                && let Some(clip) = stream.clip_mut()
            {
                clip.job.resume_start();
            }
        }
    }

    /// Sends the next request when it is due, and ends one that is outdated.
    pub fn poll_request(&mut self, is_first: bool, streams: &mut [Stream], cx: &mut Context) {
        if self.request.is_under_way() {
            // Without `hello` a dead connection is never noticed. A bare server's may never be readable, so that waits.
            if cx.server.supports_resume() || cx.io.reached(self.request.heard_at + REQUEST_TIMEOUT_MS) {
                cx.server.request_hello(&mut cx.io);
            }
            if !self.must_be_replaced(cx) {
                return;
            }
            self.follows_silent_request = self.awaits_first_bytes(cx);
            self.request.abort();
        }
        if !self.request.is_due(&mut cx.io) {
            return;
        }
        cx.server.request_hello(&mut cx.io);
        if let Some(mode) = self.choose_mode(is_first, streams, cx) {
            self.open(mode, streams, cx);
        }
    }

    fn must_be_replaced(&mut self, cx: &mut Context) -> bool {
        // Only a Paperclip server can be polled, or is sure to go on from a cursor.
        if !cx.server.supports_resume() || self.attempt.mode == Mode::Poll {
            return false;
        }
        if self.follows_silent_request && self.awaits_first_bytes(cx) {
            return false;
        }
        let needs_permit = cx.io.reached(self.attempt.sent_at + PERMIT_DELAY_MS);
        let is_wrong = self.is_outdated
            || self.attempt.mode == Mode::Envelopes
            || needs_permit && self.permit.claim(&mut cx.io) == Some(false);
        is_wrong && cx.io.reached(self.attempt.sent_at + JOIN_WINDOW_MS)
    }

    /// `None` while that depends on an answer that is on its way.
    fn choose_mode(&mut self, is_first: bool, streams: &mut [Stream], cx: &mut Context) -> Option<Mode> {
        let is_session = members(self.id, streams)
            .any(|stream| stream.fold.kind() == StreamKind::Session && stream.sequencer.epoch.is_empty());
        let needs_envelopes = is_session && !cx.server.supports_resume();
        // The first connection does not wait for `hello`, since most pages need no second one to share it with.
        let awaits_hello = cx.server.hello.is_under_way() && cx.server.limits.is_none();
        if awaits_hello && (!is_first || needs_envelopes || cx.io.page.has_service_worker) {
            return None;
        }
        let must_poll = cx.server.supports_resume()
            && (self.needs_probe || cx.server.needs_polling(&cx.io) || !self.permit.claim(&mut cx.io)?);
        Some(if needs_envelopes {
            Mode::Envelopes
        } else if must_poll {
            Mode::Poll
        } else if cx.config.uses_event_source && !self.needs_probe && !must_read_by_post(cx) {
            Mode::EventSource
        } else {
            Mode::Live
        })
    }

    fn open(&mut self, mode: Mode, streams: &mut [Stream], cx: &mut Context) {
        let request = read_request(mode, members(self.id, streams).map(|stream| &*stream), cx);
        self.request.send(&mut cx.io, request);
        for stream in members(self.id, streams) {
            stream.subscription = Some(Subscription {
                connection: self.id,
                request: self.request.operation(),
                is_passive: stream.is_passive(),
                ..Subscription::default()
            });
        }
        self.attempt = Attempt { mode, cursors: self.members, sent_at: cx.io.now, ..Attempt::default() };
        self.is_outdated = false;
    }
}
