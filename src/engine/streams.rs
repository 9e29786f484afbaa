//! All of the engine's streams. A poll looks only at the active ones, so its cost does not grow with the clips that have
//! finished or wait in line. An idle clip becomes active when a command names it, or when what it waits for happens.

use std::rc::Rc;

use super::context::{Context, SharedState};
use super::stream::{Interest, Stream, StreamNumber};
use super::under_way::Queue;
use crate::boundary::StreamKind;

#[derive(Debug, Default)]
pub struct Streams {
    /// Both are in the order of the streams' numbers.
    pub active: Vec<Stream>,
    idle: Vec<(StreamNumber, Box<Stream>)>,
    /// Those of the idle streams, sorted.
    triggers: Vec<(Trigger, StreamNumber)>,
    /// As the idle streams have last seen it.
    shared_state: Option<SharedState>,
    last_number: StreamNumber,
}

/// What makes an idle stream active, apart from a reply and a change of the shared state.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Trigger {
    Time(u64),
    Place(Queue),
    Id(Rc<str>),
}

fn triggers_of(stream: &Stream) -> [Option<Trigger>; 3] {
    [
        stream.waits.until.map(Trigger::Time),
        stream.waits.queue.map(Trigger::Place),
        Some(Trigger::Id(stream.id.clone())),
    ]
}

impl Streams {
    pub fn add(&mut self, id: &str, kind: StreamKind, interest: Interest, now: u64) -> &mut Stream {
        self.last_number += 1;
        self.active.push_mut(Stream::new(self.last_number, id, kind, interest, now))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Stream> {
        self.active.iter().chain(self.idle.iter().map(|(_, stream)| &**stream))
    }

    /// There are two while a clip is read both for the page and in the background.
    pub fn with_id<'a>(&'a self, id: &'a Rc<str>) -> impl Iterator<Item = &'a Stream> + Clone {
        let idle = self.waiting_for(Trigger::Id(id.clone())).iter().filter_map(|(_, number)| self.idle_place(*number));
        self.active.iter().filter(move |stream| stream.id == *id).chain(idle.map(|place| &*self.idle[place].1))
    }

    /// The same, which makes them active.
    pub fn with_id_mut(&mut self, id: &str) -> impl Iterator<Item = &mut Stream> {
        let id = Rc::from(id);
        while self.activate_first(Trigger::Id(Rc::clone(&id))) {}
        self.active.iter_mut().filter(move |stream| stream.id == id)
    }

    /// The stream that commands for `id` are meant for.
    pub fn find(&mut self, id: &str) -> Option<&mut Stream> {
        self.with_id_mut(id).find(|stream| !stream.caching.is_background())
    }

    /// Makes all streams active.
    pub fn all_mut(&mut self) -> &mut Vec<Stream> {
        self.triggers.clear();
        for (_, stream) in std::mem::take(&mut self.idle) {
            self.insert_active(*stream);
        }
        &mut self.active
    }

    pub fn activate_if(&mut self, is_meant: impl Fn(&Stream) -> bool) {
        while let Some((number, _)) = self.idle.iter().find(|(_, stream)| is_meant(stream)) {
            self.activate(*number);
        }
    }

    /// Activates the streams for which something has happened.
    pub fn activate_due(&mut self, cx: &mut Context) {
        let shared_state = Some(cx.shared_state());
        if std::mem::replace(&mut self.shared_state, shared_state) != shared_state {
            self.all_mut();
        }
        for number in std::mem::take(&mut cx.io.answered_streams) {
            self.activate(number);
        }
        while let Some(&(Trigger::Time(time), number)) = self.triggers.first()
            && cx.io.reached(time)
        {
            self.activate(number);
        }
        for queue in [Queue::Starts, Queue::Parts] {
            // The first in line may leave the place to the next, so that takes another poll.
            cx.io.needs_another_poll |= cx.under_way.has_room(queue) && self.activate_first(Trigger::Place(queue));
        }
    }

    /// Sets aside the streams that the last poll has left with nothing to do.
    pub fn set_idle_aside(&mut self) {
        for stream in self.active.extract_if(.., |stream| stream.is_idle()) {
            for entry in triggers_of(&stream).into_iter().flatten().map(|trigger| (trigger, stream.number)) {
                self.triggers.insert(self.triggers.partition_point(|other| *other < entry), entry);
            }
            let place = self.idle.partition_point(|(number, _)| *number < stream.number);
            self.idle.insert(place, (stream.number, Box::new(stream)));
        }
    }

    fn waiting_for(&self, trigger: Trigger) -> &[(Trigger, StreamNumber)] {
        let from_there = &self.triggers[self.triggers.partition_point(|(other, _)| *other < trigger)..];
        &from_there[..from_there.partition_point(|(other, _)| *other == trigger)]
    }

    fn idle_place(&self, number: StreamNumber) -> Option<usize> {
        self.idle.binary_search_by_key(&number, |(number, _)| *number).ok()
    }

    /// Returns whether any stream was waiting for `trigger`.
    fn activate_first(&mut self, trigger: Trigger) -> bool {
        let Some(&(_, number)) = self.waiting_for(trigger).first() else { return false };
        self.activate(number);
        true
    }

    fn activate(&mut self, number: StreamNumber) {
        let Some(place) = self.idle_place(number) else { return };
        let (_, stream) = self.idle.remove(place);
        for entry in triggers_of(&stream).into_iter().flatten().map(|trigger| (trigger, number)) {
            self.triggers.remove(self.triggers.partition_point(|other| *other < entry));
        }
        self.insert_active(*stream);
    }

    fn insert_active(&mut self, stream: Stream) {
        self.active.insert(self.active.partition_point(|other| other.number < stream.number), stream);
    }
}
