//! An agent that is bound to a channel here: what it says, in order, and what it is asked to handle.

use std::collections::VecDeque;

use serde::Serialize;

use super::breaker::{Breaker, Effect};
use super::inbox::{Inbox, Receipt};
use super::message::{Acknowledged, Message, OutgoingMessage, OutgoingReport, State};
use crate::boundary::{AgentAddress, Body, Outcome, PromiseId};
use crate::engine::context::Context;
use crate::engine::error::ClientError;
use crate::engine::io::Io;
use crate::engine::json::{Json, RawJson, to_json};
use crate::engine::records::Records;
use crate::engine::request::{API, REQUEST_TIMEOUT_MS, RetryingRequest};
use crate::protocol::PROTOCOL_MESSAGES;
use crate::protocol::code::ErrorCode;

#[derive(Debug)]
pub struct Agent {
    pub address: AgentAddress,
    signs: bool,
    /// The message types that it has handlers for.
    pub listens: Vec<String>,
    presence: Presence,
    last_sequence_id: u64,
    /// Acknowledgements pass the queue, so that a busy agent does not look dead.
    acknowledgements: VecDeque<Queued>,
    queue: VecDeque<Queued>,
    posting: Option<Posting>,
    request: RetryingRequest,
    inbox: Inbox,
    breaker: Breaker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Presence {
    Bound,
    /// It takes no new messages, and lets its handlers end.
    Finishing(PromiseId),
    /// Its last message is in the queue.
    Leaving,
    Left,
}

#[derive(Debug)]
struct Queued {
    /// `None` for a directed message, which the breaker holds.
    message: Option<OutgoingMessage>,
    purpose: Purpose,
}

#[derive(Clone, Copy, Debug)]
enum Purpose {
    Announce,
    Emit(PromiseId),
    Send(PromiseId),
    Leave(PromiseId),
}

/// The message under way. A resend is the same bytes, so the server stores it once.
#[derive(Debug)]
struct Posting {
    json: String,
    timestamp: u64,
    purpose: Purpose,
}

/// The payload of `circuit_breaker_tripped`.
#[derive(Serialize)]
struct Tripped {
    target: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    abandoned: Option<Abandoned>,
}

#[derive(Serialize)]
struct Abandoned {
    #[serde(rename = "type")]
    kind: String,
    seq: Option<u64>,
}

impl Agent {
    /// `bound` settles once the agent has announced itself.
    pub fn new(address: AgentAddress, signs: bool, bound: PromiseId) -> Self {
        // It goes first of all, since `ready` is what tells others that the count of its messages begins again.
        let ready = OutgoingReport::new(&address.id, State::Ready, Acknowledged::default()).into_message();
        Self {
            address,
            signs,
            listens: Vec::new(),
            presence: Presence::Bound,
            last_sequence_id: 0,
            acknowledgements: VecDeque::from([Queued { message: Some(ready), purpose: Purpose::Emit(bound) }]),
            queue: VecDeque::new(),
            posting: None,
            request: RetryingRequest::default(),
            inbox: Inbox::default(),
            breaker: Breaker::default(),
        }
    }

    pub fn left_error() -> ClientError {
        ClientError::with_suggestion(ErrorCode::Cancelled, "The agent has left the channel.", "Bind it again.")
    }

    pub fn has_left(&self) -> bool {
        self.presence == Presence::Left
    }

    /// With no `target` the message goes to everyone.
    pub fn say(&mut self, promise: PromiseId, target: Option<&str>, kind: &str, payload: RawJson, io: &mut Io) {
        let mut message = OutgoingMessage::new(kind, payload);
        match target {
            Some(target) if target == self.address.id => {
                let message = "An agent never receives its own messages. Send to another agent.";
                io.reject(promise, &ClientError::new(ErrorCode::ValidationFailed, message));
            }
            Some(target) => {
                message.to = Some(target.into());
                message.delivery_id = Some(format!("{}-{}", io.wall_clock(), io.random()).into());
                self.breaker.send(promise, target, message);
                self.queue_sends();
            }
            None => self.enqueue(message, Purpose::Emit(promise)),
        }
    }

    pub fn leave(&mut self, promise: PromiseId, io: &mut Io) {
        match self.presence {
            Presence::Bound => self.presence = Presence::Finishing(promise),
            _ => io.settle(promise, None),
        }
    }

    pub fn receive(&mut self, message: &Message, out: &mut Records, io: &Io) {
        if message.from == self.address.id {
            // The log can show a message, and its acknowledgement, before the request that sent it is answered.
            if let Some(Posting { timestamp, purpose: Purpose::Send(promise), .. }) = self.posting
                && (timestamp, self.last_sequence_id) == (message.timestamp, message.sequence_id)
            {
                self.breaker.note_posted(promise, message.seq, io.now);
            }
            return;
        }
        match &message.report {
            Some(report) if report.agent == self.address.id => self.announce_presence(),
            Some(report) => self.breaker.take_report(report, message.seq, io.now),
            None => {}
        }
        if message.to.is_empty() || message.to == self.address.id {
            self.dispatch(message, out);
        }
    }

    /// Has the handlers called for a message that is meant for this agent, and acknowledges it.
    fn dispatch(&mut self, message: &Message, out: &mut Records) {
        let is_directed = !message.to.is_empty();
        let is_handled = self.presence == Presence::Bound && self.listens.contains(&message.kind);
        let ack = match is_directed {
            true => Acknowledged { seq: message.seq, delivery_id: message.delivery_id.clone() },
            false => Acknowledged::default(),
        };
        if PROTOCOL_MESSAGES.contains(&&*message.kind) {
            if is_handled {
                self.deliver(0, message, out);
            }
        } else if is_handled {
            let receipt = self.inbox.receive(message, ack.seq);
            if let Receipt::New(work) = receipt {
                self.deliver(work, message, out);
            }
            let is_current = |work| self.inbox.current().is_some_and(|(current, _)| current == work);
            let waiting = !matches!(receipt, Receipt::New(work) | Receipt::Running(work) if is_current(work));
            let report = OutgoingReport::new(&self.address.id, State::Processing, ack.clone());
            let report = OutgoingReport { waiting: waiting && is_directed, ..report }.into_message();
            let queue = if is_directed { &mut self.acknowledgements } else { &mut self.queue };
            queue.push_back(Queued { message: Some(report), purpose: Purpose::Announce });
            if let Receipt::Handled(error) = receipt {
                self.announce_end(ack, error.as_deref());
            }
        } else if is_directed {
            self.announce_end(ack, Some(&format!("{} has no handler for {}.", self.address.id, message.kind)));
        }
    }

    fn deliver(&self, work: u64, message: &Message, out: &mut Records) {
        out.operation("deliver", &[&to_json(&self.address.id), &work.to_string(), message.json]);
    }

    /// The handlers of `work` have ended.
    pub fn finish(&mut self, work: u64, error: Option<&str>) {
        for ack in self.inbox.finish(work, error) {
            self.announce_end(ack, error);
        }
        if let Some((_, ack)) = self.inbox.current() {
            self.announce(State::Processing, ack);
        }
    }

    /// Messages were missed, acknowledgements perhaps among them. In a `new_history` no old `seq` means anything.
    pub fn recover(&mut self, new_history: bool) {
        self.announce_presence();
        self.breaker.replay_all(new_history);
        if new_history {
            self.inbox.forget_numbers();
        }
    }

    fn announce_presence(&mut self) {
        self.announce(State::Ready, Acknowledged::default());
    }

    fn announce(&mut self, state: State, ack: Acknowledged) {
        self.enqueue(OutgoingReport::new(&self.address.id, state, ack).into_message(), Purpose::Announce);
    }

    fn announce_end(&mut self, ack: Acknowledged, error: Option<&str>) {
        let state = if error.is_some() { State::Failed } else { State::Done };
        let report = OutgoingReport { error, ..OutgoingReport::new(&self.address.id, state, ack) };
        self.enqueue(report.into_message(), Purpose::Announce);
    }

    fn enqueue(&mut self, message: OutgoingMessage, purpose: Purpose) {
        self.queue.push_back(Queued { message: Some(message), purpose });
    }

    fn queue_sends(&mut self) {
        for promise in self.breaker.take_due() {
            self.queue.push_back(Queued { message: None, purpose: Purpose::Send(promise) });
        }
    }

    /// Nothing is said until the channel `is_live`, or the answer to it could be missed.
    pub fn poll(&mut self, is_live: bool, cx: &mut Context) {
        if let Some(answer) = cx.poll_answer(&mut self.request, REQUEST_TIMEOUT_MS)
            && let Some(Posting { purpose, .. }) = self.posting.take()
        {
            let seq = |text: &str| Json::object(text.as_bytes(), ["seq"]).map_or(0, |[seq]| seq.count());
            self.finish_posting(purpose, answer.map(|ok| seq(ok.text())).map_err(|refusal| refusal.error), &mut cx.io);
        }
        self.breaker.poll(is_live, &mut cx.io);
        self.queue_sends();
        if let Presence::Finishing(promise) = self.presence
            && self.inbox.current().is_none()
        {
            let done = OutgoingReport::new(&self.address.id, State::Done, Acknowledged::default());
            self.enqueue(OutgoingReport { left: true, ..done }.into_message(), Purpose::Leave(promise));
            self.presence = Presence::Leaving;
        }
        // An agent that cannot say goodbye still leaves. The server then reports it as failed.
        let is_leaving = self.presence == Presence::Leaving;
        if is_leaving && (cx.write_obstacle(&self.request).is_some() || cx.io.is_paused()) {
            return self.stop(&Self::left_error(), &mut cx.io);
        }
        loop {
            self.carry_out_effects(&mut cx.io);
            if self.posting.is_some() || !(is_live || is_leaving) {
                break;
            }
            let Some(next) = self.acknowledgements.pop_front().or_else(|| self.queue.pop_front()) else { break };
            self.posting = self.prepare(next, &cx.io);
        }
        if let Some(Posting { json, .. }) = &self.posting
            && self.request.is_due(&mut cx.io)
            && cx.may_write()
        {
            let body = Body::Json { json: json.clone(), signer: self.signs.then(|| self.address.clone()) };
            let request = cx.write_request("POST", format!("{API}/channels/{}/messages", self.address.channel), body);
            self.request.send(&mut cx.io, request);
        }
    }

    /// `None` for a directed message that has ended or must wait.
    fn prepare(&mut self, Queued { message, purpose }: Queued, io: &Io) -> Option<Posting> {
        let message = match purpose {
            Purpose::Send(promise) => self.breaker.admit(promise, io.now)?,
            _ => message?,
        };
        self.last_sequence_id += 1;
        let message = OutgoingMessage {
            channel: self.address.channel.clone(),
            from: self.address.id.clone(),
            sequence_id: self.last_sequence_id,
            timestamp: io.wall_clock(),
            ..message
        };
        Some(Posting { json: to_json(&message), timestamp: message.timestamp, purpose })
    }

    /// `answer` is the `seq` that the server gave the message.
    fn finish_posting(&mut self, purpose: Purpose, answer: Result<u64, ClientError>, io: &mut Io) {
        match (purpose, answer) {
            (Purpose::Announce, _) => {}
            (Purpose::Emit(promise), answer) => io.settle(promise, answer.err().as_ref()),
            (Purpose::Send(promise), Ok(seq)) => self.breaker.note_posted(promise, seq, io.now),
            (Purpose::Send(promise), Err(error)) => self.breaker.end(promise, Some(error)),
            (Purpose::Leave(promise), _) => {
                self.stop(&Self::left_error(), io);
                io.settle(promise, None);
            }
        }
    }

    fn carry_out_effects(&mut self, io: &mut Io) {
        for effect in std::mem::take(&mut self.breaker.effects) {
            match effect {
                Effect::Tripped(target) => self.announce_trip(Tripped { target, abandoned: None }),
                Effect::Abandoned { target, kind, seq } => {
                    self.announce_trip(Tripped { target, abandoned: Some(Abandoned { kind, seq }) });
                }
                Effect::FallBack(promise) => io.resolve(promise, Outcome::Tripped),
                Effect::Ended(promise, error) => io.settle(promise, error.as_ref()),
            }
        }
    }

    fn announce_trip(&mut self, payload: Tripped) {
        self.enqueue(OutgoingMessage::new("circuit_breaker_tripped", RawJson::of(&payload)), Purpose::Announce);
    }

    /// Ends the agent, and with `error` whatever its callers still wait for.
    pub fn stop(&mut self, error: &ClientError, io: &mut Io) {
        if let Presence::Finishing(promise) = std::mem::replace(&mut self.presence, Presence::Left) {
            io.settle(promise, None);
        }
        self.request.abort();
        let posting = self.posting.take().map(|posting| posting.purpose);
        let waiting = self.acknowledgements.drain(..).chain(self.queue.drain(..)).map(|queued| queued.purpose);
        for purpose in waiting.chain(posting) {
            match purpose {
                Purpose::Emit(promise) => io.reject(promise, error),
                Purpose::Leave(promise) => io.settle(promise, None),
                _ => {}
            }
        }
        self.breaker.end_all(error);
        self.carry_out_effects(io);
    }
}
