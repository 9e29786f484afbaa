//! Finishes what the cache shows as unfinished: it sends what an earlier page or another tab has left in the outbox,
//! and reads to their end the clips that nobody is looking at.

use std::rc::Rc;

use super::row::Need;
use super::rows::Index;
use crate::boundary::StreamKind;
use crate::engine::action::Written;
use crate::engine::context::Context;
use crate::engine::stream::{Caching, Interest, Stream};
use crate::engine::streams::Streams;

/// A tab that has changed a clip this recently is most likely still at work on it.
const READING_HANDOVER_MS: u64 = 5_000;
const SENDING_HANDOVER_MS: u64 = 15_000;
const FIRST_BACKOFF_MS: u64 = 500;
const MAX_BACKOFF_MS: u64 = 60_000;
/// After this many tries a clip is left until the page next wakes. Giving way to another tab is no failure.
const MAX_FAILURES: u32 = 5;

#[derive(Debug, Default)]
pub struct BackgroundWork {
    /// In the order of their ids.
    tasks: Vec<Task>,
    /// No task has an earlier `look_at`.
    look_at: Option<u64>,
}

#[derive(Debug, Default)]
struct Task {
    id: Rc<str>,
    /// Set while a stream of this tab has seen more than the cache took, which the clip's row may not show.
    gap: Option<Written>,
    changed_elsewhere_at: Option<u64>,
    not_before: u64,
    /// When to look whether it can begin. It waits for a reason, since there may be thousands of tasks.
    look_at: Option<u64>,
    tries: u32,
    failures: u32,
}

impl BackgroundWork {
    fn place(&self, id: &str) -> Result<usize, usize> {
        self.tasks.binary_search_by(|task| (*task.id).cmp(id))
    }

    fn task(&mut self, id: &Rc<str>) -> &mut Task {
        let place = self.place(id).unwrap_or_else(|place| {
            self.tasks.insert(place, Task { id: id.clone(), ..Task::default() });
            place
        });
        self.look_again(id);
        &mut self.tasks[place]
    }

    /// Something has changed that the task of `id` may be waiting for.
    pub fn look_again(&mut self, id: &str) {
        if let Ok(place) = self.place(id) {
            (self.tasks[place].look_at, self.look_at) = (Some(0), Some(0));
        }
    }

    pub fn note_row(&mut self, id: &Rc<str>, index: &Index) {
        self.look_again(id);
        if index.get(id).is_some_and(|row| row.need.is_some()) {
            self.task(id);
        }
    }

    pub fn note_gap(&mut self, id: &Rc<str>, reason: Written) {
        let task = self.task(id);
        (task.gap, task.not_before, task.failures) = (Some(reason), 0, 0);
    }

    pub fn note_change_elsewhere(&mut self, id: &Rc<str>, now: u64) {
        self.task(id).changed_elsewhere_at = Some(now);
    }

    /// Someone waits for this clip.
    pub fn hurry(&mut self, id: &Rc<str>) {
        let task = self.task(id);
        (task.changed_elsewhere_at, task.not_before, task.failures) = (None, 0, 0);
    }

    pub fn reset_backoff(&mut self) {
        self.tasks.iter_mut().for_each(|task| (task.not_before, task.failures, task.look_at) = (0, 0, Some(0)));
        self.look_at = Some(0);
    }

    pub fn forget(&mut self, id: &str) {
        if let Ok(place) = self.place(id) {
            self.tasks.remove(place);
        }
    }

    pub fn has_given_up(&self, id: &str) -> bool {
        !self.place(id).is_ok_and(|place| self.tasks[place].failures < MAX_FAILURES)
    }

    /// `stream` has been disposed of.
    pub fn note_end(&mut self, stream: &Stream, now: u64) {
        self.look_again(&stream.id);
        let Some(task) = self.place(&stream.id).ok().map(|place| &mut self.tasks[place]).filter(|task| task.tries > 0)
        else {
            return;
        };
        task.not_before = now + (FIRST_BACKOFF_MS << task.tries.min(10)).min(MAX_BACKOFF_MS);
        if stream.caching.stop_reason() != Some(Written::Conflict) {
            task.failures += 1;
        }
        let is_whole = stream.caching.is_writing() && stream.clip().is_some_and(|clip| clip.log.has_ended());
        // A reader with no cache has found nothing to go on from, or could not look.
        if stream.caching.is_background() && (is_whole || !stream.caching.is_on() || task.failures >= MAX_FAILURES) {
            task.gap = None;
        }
    }

    pub fn poll(&mut self, index: &Index, streams: &mut Streams, cx: &mut Context) {
        if cx.may_use_cache() && self.look_at.is_some_and(|time| cx.io.reached(time)) {
            self.tasks.retain_mut(|task| task.poll(index, streams, cx));
            self.look_at = self.tasks.iter().filter_map(|task| task.look_at).min();
        }
    }
}

impl Task {
    /// Returns whether there may still be work to do.
    fn poll(&mut self, index: &Index, streams: &mut Streams, cx: &mut Context) -> bool {
        // A read of all rows tells only of those that exist, so the look is put off until it has ended.
        let awaits_rows = self.gap.is_none() && index.is_loading();
        if awaits_rows || self.look_at.take_if(|time| cx.io.reached(*time)).is_none() {
            return true;
        }
        let need = match self.gap {
            Some(_) => Some(Need::Reading),
            None if index.is_outdated(&self.id) => return true,
            None => index.get(&self.id).filter(|row| !row.is_being_evicted).and_then(|row| row.need),
        };
        let Some(need) = need else { return false };
        if self.failures < MAX_FAILURES && !is_in_hand(&self.id, need, streams) {
            let due_at = self.due_at(need);
            if cx.io.reached(due_at) {
                self.begin(need, streams, cx);
            } else {
                self.look_at = Some(due_at);
            }
        }
        true
    }

    fn due_at(&self, need: Need) -> u64 {
        let handover_ms = if need == Need::Sending { SENDING_HANDOVER_MS } else { READING_HANDOVER_MS };
        self.changed_elsewhere_at.map_or(0, |time| time + handover_ms).max(self.not_before)
    }

    fn begin(&mut self, need: Need, streams: &mut Streams, cx: &mut Context) {
        self.tries += 1;
        let stream = streams.add(&self.id, StreamKind::Clip, Interest::None, cx.io.now);
        if need == Need::Reading {
            stream.caching = Caching::for_background(self.gap.is_some_and(|reason| reason != Written::Conflict));
        }
        stream.load(cx);
    }
}

/// Whether a stream of this tab is doing the work already, or is about to say what is left of it.
fn is_in_hand(id: &Rc<str>, need: Need, streams: &Streams) -> bool {
    streams.with_id(id).any(|stream| {
        let is_watched_to_its_end =
            stream.caching.is_on() && stream.interest == Interest::Watched && stream.expects_messages();
        let is_reading = stream.expects_messages() && stream.error.is_none();
        let is_writing = stream.caching.is_writing() && (is_reading || !stream.caching.is_idle());
        need == Need::Sending
            || stream.caching.is_background()
            || stream.is_pending()
            || is_writing
            || is_watched_to_its_end
    })
}
