//! The engine's one clock, its queue of actions, and the requests and locks that are under way.

use super::action::{Action, HttpReply, Response, ResponseBody};
use super::error::ClientError;
use super::operation::{Operation, OperationId, ReplySender};
use super::stream::StreamNumber;
use crate::boundary::{Event, HttpRequest, Outcome, PromiseId};

/// What the page knows of its circumstances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conditions {
    pub offline: bool,
    pub hidden: bool,
    /// Frozen, or in the back/forward cache.
    pub frozen: bool,
    pub has_service_worker: bool,
}

#[derive(Debug, Default)]
pub struct Io {
    /// Unix ms, but it never steps back.
    pub now: u64,
    /// How far the wall clock has stepped back in all.
    clock_lag: u64,
    pub actions: Vec<Action>,
    pub deadline: Option<u64>,
    pub page: Conditions,
    /// The app has told the client to stay off the network.
    pub is_disconnected: bool,
    /// Counts the moments at which waiting out a backoff became pointless.
    pub wakes: u32,
    /// Something has happened that a part which was already polled may be waiting for.
    pub needs_another_poll: bool,
    /// The stream that new operations belong to.
    pub polled_stream: Option<StreamNumber>,
    /// The streams that have had a reply since they were last polled.
    pub answered_streams: Vec<StreamNumber>,
    requests: Vec<ReplySender<HttpReply>>,
    locks: Vec<ReplySender<Option<u8>>>,
    last_operation: OperationId,
    random: u64,
}

pub fn earliest(first: Option<u64>, second: Option<u64>) -> Option<u64> {
    first.into_iter().chain(second).min()
}

impl Io {
    pub fn new(seed: u64) -> Self {
        Self { random: seed | 1, ..Self::default() }
    }

    pub fn set_time(&mut self, wall_clock: u64) {
        self.clock_lag += self.now.saturating_sub(wall_clock + self.clock_lag);
        self.now = wall_clock + self.clock_lag;
    }

    pub fn to_wall_clock(&self, time: u64) -> u64 {
        time.saturating_sub(self.clock_lag)
    }

    pub fn wall_clock(&self) -> u64 {
        self.to_wall_clock(self.now)
    }

    /// Whether `time` has come. If not, the engine is woken then: asking is all that a timer takes.
    pub fn reached(&mut self, time: u64) -> bool {
        if time > self.now {
            self.deadline = earliest(self.deadline, Some(time));
        }
        time <= self.now
    }

    /// Whether no request may be under way.
    pub fn is_paused(&self) -> bool {
        self.page.frozen || self.is_disconnected
    }

    pub fn is_offline(&self) -> bool {
        self.page.offline || self.is_paused()
    }

    /// Numbers a new operation. Its owner is polled again, so that it can set its timeout.
    pub fn next_operation(&mut self) -> OperationId {
        self.needs_another_poll = true;
        self.last_operation += 1;
        self.last_operation
    }

    pub fn begin_operation<Reply>(&mut self) -> (Operation<Reply>, ReplySender<Reply>) {
        Operation::new(self.next_operation(), self.polled_stream)
    }

    /// Gives a reply to its operation's owner, and has that polled.
    pub fn reply<Reply>(&mut self, sender: &ReplySender<Reply>, reply: Reply) {
        sender.send(reply);
        self.answered_streams.extend(sender.stream);
        self.needs_another_poll = true;
    }

    pub fn send(&mut self, request: HttpRequest) -> Operation<HttpReply> {
        self.abort_dropped();
        let (operation, sender) = self.begin_operation();
        self.requests.push(sender);
        self.act(Action::Send { operation: operation.id, request });
        operation
    }

    pub fn lock(&mut self, among: u8) -> Operation<Option<u8>> {
        self.abort_dropped();
        let (operation, sender) = self.begin_operation();
        self.locks.push(sender);
        self.act(Action::Lock { operation: operation.id, among });
        operation
    }

    pub fn deliver_http(&mut self, operation: OperationId, reply: HttpReply) {
        let Some(place) = self.requests.iter().position(|sender| sender.id == operation) else { return };
        let goes_on = matches!(
            reply,
            HttpReply::Response(Response { body: ResponseBody::EventStream | ResponseBody::UntypedStream, .. })
        );
        let sender = self.requests.remove(place);
        self.reply(&sender, reply);
        if goes_on {
            self.requests.push(sender);
        }
    }

    pub fn deliver_permit(&mut self, operation: OperationId, permit: Option<u8>) {
        if let Some(sender) = self.locks.iter().find(|sender| sender.id == operation) {
            sender.send(permit);
        }
        self.needs_another_poll = true;
    }

    /// Lets a request run to its end, although its owner is about to be dropped.
    pub fn detach(&mut self, operation: OperationId) {
        self.requests.retain(|sender| sender.id != operation);
    }

    /// Closes the requests and frees the locks that their owners have dropped.
    pub fn abort_dropped(&mut self) {
        let before = self.actions.len();
        let requests = self.requests.extract_if(.., |sender| sender.is_dropped()).map(|sender| sender.id);
        let locks = self.locks.extract_if(.., |sender| sender.is_dropped()).map(|sender| sender.id);
        self.actions.extend(requests.chain(locks).map(Action::Abort));
        self.needs_another_poll |= self.actions.len() > before;
    }

    pub fn act(&mut self, action: Action) {
        self.actions.push(action);
    }

    pub fn emit(&mut self, event: Event) {
        self.act(Action::Emit(event));
    }

    pub fn resolve(&mut self, promise: PromiseId, outcome: Outcome) {
        self.emit(Event::Settled { promise, outcome });
    }

    pub fn reject(&mut self, promise: PromiseId, error: &ClientError) {
        self.resolve(promise, Outcome::Failed { error: error.to_text() });
    }

    /// Rejects with `error`, and resolves if there is none.
    pub fn settle(&mut self, promise: PromiseId, error: Option<&ClientError>) {
        match error {
            Some(error) => self.reject(promise, error),
            None => self.resolve(promise, Outcome::Done),
        }
    }

    /// 31 bits from a linear congruential generator, with Knuth's multiplier.
    pub fn random(&mut self) -> u64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.random >> 33
    }

    /// Somewhere in the upper half of `delay`, so that clients which dropped together do not return together.
    pub fn jitter(&mut self, delay: u64) -> u64 {
        delay - self.random() % (delay / 2 + 1)
    }
}
