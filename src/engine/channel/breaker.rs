//! The circuit breaker: what becomes of each directed message, from `send` to the `done` or `failed` that ends it.

use super::message::{OutgoingMessage, Report, State};
use crate::boundary::PromiseId;
use crate::engine::error::ClientError;
use crate::engine::io::Io;
use crate::protocol::code::ErrorCode;

const ACKNOWLEDGEMENT_TIMEOUT_MS: u64 = 3_000;
const REPLAY_MS: u64 = 30_000;
/// Bounds the replays by the clock, and those of a message that its target keeps dying on.
const MAX_REPLAYS: u32 = 3;
const MAX_DELIVERIES: usize = 10_000;

#[derive(Debug, Default)]
pub struct Breaker {
    deliveries: Vec<Delivery>,
    /// The targets that nothing new is sent to.
    tripped: Vec<String>,
    pub effects: Vec<Effect>,
}

#[derive(Debug)]
pub enum Effect {
    Tripped(String),
    /// The target has died on this message too often, so it is not sent again.
    Abandoned {
        target: String,
        kind: String,
        seq: Option<u64>,
    },
    FallBack(PromiseId),
    Ended(PromiseId, Option<ClientError>),
}

#[derive(Debug)]
struct Delivery {
    promise: PromiseId,
    target: String,
    message: OutgoingMessage,
    /// The `seq` of each copy in the log.
    copies: Vec<u64>,
    stage: Stage,
    timed_replays: u32,
    deaths: u32,
    /// The target became `ready` after the last copy was posted, so it may never have seen it.
    target_is_new: bool,
    /// The caller has had its answer.
    settled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// A `probe` is a replay by the clock, which goes out even while the breaker is tripped.
    Due {
        probe: bool,
    },
    Queued {
        probe: bool,
    },
    Posting,
    Unacknowledged {
        until: u64,
    },
    /// The target has it, but is busy with an earlier message.
    Received,
    AtWork,
    Waiting {
        until: u64,
    },
}

impl Delivery {
    fn is_with_target(&self) -> bool {
        matches!(self.stage, Stage::Received | Stage::AtWork)
    }

    fn wait(&mut self, now: u64, effects: &mut Vec<Effect>) {
        self.stage = Stage::Waiting { until: now + REPLAY_MS };
        if !std::mem::replace(&mut self.settled, true) {
            effects.push(Effect::FallBack(self.promise));
        }
    }
}

impl Breaker {
    pub fn send(&mut self, promise: PromiseId, target: &str, message: OutgoingMessage) {
        if self.deliveries.len() >= MAX_DELIVERIES {
            let error =
                ClientError::new(ErrorCode::RateLimited, "10,000 messages of this agent are still undelivered.");
            return self.effects.push(Effect::Ended(promise, Some(error)));
        }
        let (target, copies, stage) = (target.into(), Vec::new(), Stage::Due { probe: false });
        let delivery = Delivery {
            promise,
            target,
            message,
            copies,
            stage,
            timed_replays: 0,
            deaths: 0,
            target_is_new: false,
            settled: false,
        };
        self.deliveries.push(delivery);
    }

    /// The deliveries to put in the agent's queue.
    pub fn take_due(&mut self) -> Vec<PromiseId> {
        let mut due = Vec::new();
        for delivery in &mut self.deliveries {
            if let Stage::Due { probe } = delivery.stage {
                delivery.stage = Stage::Queued { probe };
                due.push(delivery.promise);
            }
        }
        due
    }

    /// The message to post, now that its turn has come, unless it has ended or must wait.
    pub fn admit(&mut self, promise: PromiseId, now: u64) -> Option<OutgoingMessage> {
        let delivery = self.deliveries.iter_mut().find(|delivery| delivery.promise == promise)?;
        let Stage::Queued { probe } = delivery.stage else { return None };
        if !probe && self.tripped.contains(&delivery.target) {
            delivery.wait(now, &mut self.effects);
            return None;
        }
        (delivery.stage, delivery.target_is_new) = (Stage::Posting, false);
        let mut message = delivery.message.clone();
        message.replay_of = delivery.copies.first().copied();
        Some(message)
    }

    pub fn note_posted(&mut self, promise: PromiseId, seq: u64, now: u64) {
        let Some(delivery) = self.deliveries.iter_mut().find(|delivery| delivery.promise == promise) else { return };
        if seq > 0 && !delivery.copies.contains(&seq) {
            delivery.copies.push(seq);
        }
        if delivery.stage == Stage::Posting {
            delivery.stage = Stage::Unacknowledged { until: now + ACKNOWLEDGEMENT_TIMEOUT_MS };
        }
    }

    pub fn end(&mut self, promise: PromiseId, error: Option<ClientError>) {
        if let Some(place) = self.deliveries.iter().position(|delivery| delivery.promise == promise)
            && !self.deliveries.remove(place).settled
        {
            self.effects.push(Effect::Ended(promise, error));
        }
    }

    pub fn end_all(&mut self, error: &ClientError) {
        while let Some(delivery) = self.deliveries.first() {
            self.end(delivery.promise, Some(error.clone()));
        }
    }

    pub fn take_report(&mut self, report: &Report, seq: u64, now: u64) {
        if report.by_server || report.has_left {
            return self.note_death(&report.agent, now);
        }
        self.take_acknowledgement(report);
        self.tripped.retain(|target| *target != report.agent);
        // An agent that is `ready` in the middle of work was restarted before the server missed it.
        if report.state == State::Ready {
            self.count_death(&report.agent);
        }
        for delivery in self.deliveries.iter_mut().filter(|delivery| delivery.target == report.agent) {
            delivery.target_is_new |=
                report.state == State::Ready && delivery.copies.last().is_some_and(|&copy| copy < seq);
            let was_dropped = delivery.is_with_target() && report.state == State::Ready;
            if was_dropped || matches!(delivery.stage, Stage::Waiting { .. }) {
                delivery.stage = Stage::Due { probe: false };
            }
        }
    }

    fn take_acknowledgement(&mut self, report: &Report) {
        let is_meant = |delivery: &&mut Delivery| {
            let is_named = match report.ack.delivery_id {
                Some(_) => report.ack.delivery_id == delivery.message.delivery_id,
                None => delivery.copies.contains(&report.ack.seq),
            };
            is_named && delivery.target == report.agent
        };
        let Some(delivery) = self.deliveries.iter_mut().find(is_meant) else { return };
        let promise = delivery.promise;
        match report.state {
            State::Ready => {}
            State::Processing if report.is_waiting => delivery.stage = Stage::Received,
            State::Processing => delivery.stage = Stage::AtWork,
            State::Done => self.end(promise, None),
            State::Failed => {
                let error =
                    ClientError::read(report.error, ErrorCode::Failed, &format!("{} failed.", report.agent), None);
                self.end(promise, Some(error));
            }
        }
    }

    fn note_death(&mut self, target: &str, now: u64) {
        if self.deliveries.iter().any(|delivery| delivery.target == target && delivery.is_with_target()) {
            trip(&mut self.tripped, target, &mut self.effects);
        }
        self.count_death(target);
        for delivery in &mut self.deliveries {
            if delivery.target == target && delivery.is_with_target() {
                delivery.wait(now, &mut self.effects);
            }
        }
    }

    /// A death counts against the message in hand alone. Those that waited behind it were never begun.
    fn count_death(&mut self, target: &str) {
        let is_in_hand = |delivery: &&mut Delivery| delivery.target == target && delivery.stage == Stage::AtWork;
        let Some(delivery) = self.deliveries.iter_mut().find(is_in_hand) else { return };
        delivery.deaths += 1;
        if delivery.deaths > MAX_REPLAYS {
            let (promise, kind, seq) =
                (delivery.promise, delivery.message.kind.clone(), delivery.copies.first().copied());
            let message = format!("{target} died {} times while it handled this {kind}.", delivery.deaths);
            self.effects.push(Effect::Abandoned { target: target.into(), kind, seq });
            self.end(promise, Some(ClientError::new(ErrorCode::Failed, &message)));
        }
    }

    pub fn replay_all(&mut self, new_history: bool) {
        for delivery in &mut self.deliveries {
            if delivery.is_with_target() || matches!(delivery.stage, Stage::Unacknowledged { .. }) {
                delivery.stage = Stage::Due { probe: false };
            }
            if new_history {
                delivery.copies.clear();
            }
        }
    }

    /// A target is not blamed for a silence during which the channel was not being read.
    pub fn poll(&mut self, is_live: bool, io: &mut Io) {
        for delivery in &mut self.deliveries {
            match delivery.stage {
                Stage::Unacknowledged { .. } if !is_live => {
                    delivery.stage = Stage::Unacknowledged { until: io.now + ACKNOWLEDGEMENT_TIMEOUT_MS };
                }
                Stage::Unacknowledged { until } if delivery.target_is_new && io.reached(until) => {
                    delivery.stage = Stage::Due { probe: false };
                }
                Stage::Unacknowledged { until } if io.reached(until) => {
                    trip(&mut self.tripped, &delivery.target, &mut self.effects);
                    // Replays are 30 s apart from start to start.
                    let since = if delivery.timed_replays > 0 { until - ACKNOWLEDGEMENT_TIMEOUT_MS } else { io.now };
                    delivery.wait(since, &mut self.effects);
                }
                _ => {}
            }
            if let Stage::Waiting { until } = delivery.stage
                && delivery.timed_replays < MAX_REPLAYS
                && io.reached(until)
            {
                delivery.timed_replays += 1;
                delivery.stage = Stage::Due { probe: true };
            }
        }
    }
}

fn trip(tripped: &mut Vec<String>, target: &str, effects: &mut Vec<Effect>) {
    if !tripped.iter().any(|known| known == target) {
        tripped.push(target.into());
        effects.push(Effect::Tripped(target.into()));
    }
}
