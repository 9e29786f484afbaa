//! The messages that an agent has been given, so that a replay is acknowledged but handled once.

use std::collections::VecDeque;
use std::rc::Rc;

use super::message::{Acknowledged, Message};

/// As many as a channel keeps.
const REMEMBERED: usize = 10_000;

#[derive(Debug, Default)]
pub struct Inbox {
    /// Handlers run one at a time, so only the first of these has begun.
    running: Vec<Work>,
    handled: VecDeque<Work>,
    last_number: u64,
}

#[derive(Debug)]
struct Work {
    number: u64,
    from: String,
    /// The `seq` of the first copy.
    original: u64,
    delivery_id: Option<Rc<str>>,
    /// The `seq` of each copy to acknowledge at the end; 0 for a message to everyone.
    copies: Vec<u64>,
    error: Option<String>,
}

pub enum Receipt {
    New(u64),
    Running(u64),
    /// With the error, if it failed.
    Handled(Option<String>),
}

impl Work {
    fn is_repeated_by(&self, message: &Message) -> bool {
        let is_same = match &message.delivery_id {
            Some(_) => self.delivery_id == message.delivery_id,
            None => self.original == message.replay_of,
        };
        is_same && self.from == message.from
    }

    fn acknowledged(&self, seq: u64) -> Acknowledged {
        Acknowledged { seq, delivery_id: self.delivery_id.clone() }
    }
}

impl Inbox {
    /// The work that has begun, and the message that it is for.
    pub fn current(&self) -> Option<(u64, Acknowledged)> {
        let work = self.running.first()?;
        Some((work.number, work.acknowledged(*work.copies.last()?)))
    }

    /// `seq` is 0 for a message to everyone.
    pub fn receive(&mut self, message: &Message, seq: u64) -> Receipt {
        if message.replay_of > 0 || message.delivery_id.is_some() {
            if let Some(work) = self.running.iter_mut().find(|work| work.is_repeated_by(message)) {
                work.copies.push(seq);
                return Receipt::Running(work.number);
            }
            if let Some(work) = self.handled.iter().find(|work| work.is_repeated_by(message)) {
                return Receipt::Handled(work.error.clone());
            }
        }
        self.last_number += 1;
        self.running.push(Work {
            number: self.last_number,
            from: message.from.clone(),
            original: if message.replay_of > 0 { message.replay_of } else { message.seq },
            delivery_id: message.delivery_id.clone(),
            copies: vec![seq],
            error: None,
        });
        Receipt::New(self.last_number)
    }

    /// Returns what to acknowledge.
    pub fn finish(&mut self, number: u64, error: Option<&str>) -> Vec<Acknowledged> {
        let Some(place) = self.running.iter().position(|work| work.number == number) else { return Vec::new() };
        let mut work = self.running.remove(place);
        let acknowledged = std::mem::take(&mut work.copies).into_iter().map(|seq| work.acknowledged(seq)).collect();
        work.error = error.map(String::from);
        if self.handled.len() == REMEMBERED {
            self.handled.pop_front();
        }
        self.handled.push_back(work);
        acknowledged
    }

    /// In a new history no old `seq` means anything.
    pub fn forget_numbers(&mut self) {
        self.handled.iter_mut().for_each(|work| work.original = 0);
        for work in &mut self.running {
            (work.original, work.copies) = (0, vec![0]);
        }
    }
}
