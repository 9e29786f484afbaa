//! A stream's dealings with the cache: coming back from it, and keeping it up to date.

use super::{Fold, Interest, Stream};
use crate::boundary::StreamKind;
use crate::engine::action::{Action, Change, Query, Stored, Written};
use crate::engine::cache::{CACHE_TIMEOUT_MS, Head, Subject, Urgency, Writer, keys};
use crate::engine::clip::{JobPersistence, JobRecord, LogStatus};
use crate::engine::context::Context;
use crate::engine::operation::{Operation, take_reply};
use crate::engine::records::Batch;
use crate::protocol::code::ErrorCode;

#[derive(Debug, Default)]
pub struct Caching {
    /// `None` for a stream that lives in memory alone.
    writer: Option<Writer>,
    load: Option<Operation<Option<Stored>>>,
    /// The network waits for the load until then.
    load_deadline: Option<u64>,
    /// Set for a stream that is read for the cache alone. No command is meant for it.
    background: Option<Background>,
    /// This page started the clip.
    pub is_new: bool,
    /// As of the last write.
    milestone: Option<(LogStatus, u64)>,
    has_released_request: bool,
    has_noted_loss: bool,
    has_reported_gap: bool,
}

#[derive(Clone, Copy, Debug)]
struct Background {
    /// Otherwise a clip that is not in the cache has been removed or evicted, and stays so.
    may_create: bool,
}

impl Caching {
    pub fn for_new_clip() -> Self {
        Self { writer: Some(Writer::default()), is_new: true, ..Self::default() }
    }

    pub fn for_background(may_create: bool) -> Self {
        Self { background: Some(Background { may_create }), ..Self::default() }
    }

    pub fn is_on(&self) -> bool {
        self.writer.is_some()
    }

    pub fn is_writing(&self) -> bool {
        self.writer.as_ref().is_some_and(|writer| writer.stopped.is_none())
    }

    /// Why the writer has stopped, if it has.
    pub fn stop_reason(&self) -> Option<Written> {
        self.writer.as_ref()?.stopped
    }

    pub fn is_background(&self) -> bool {
        self.background.is_some()
    }

    pub fn is_background_reader(&self) -> bool {
        self.is_background() && self.is_writing()
    }

    pub fn is_restoring(&self) -> bool {
        self.load_deadline.is_some()
    }

    pub fn is_idle(&self) -> bool {
        !self.is_restoring() && self.writer.as_ref().is_none_or(Writer::is_idle)
    }

    /// Someone else writes the stream from now on, or it has been evicted.
    pub fn stop_writing(&mut self) {
        if let Some(writer) = &mut self.writer {
            writer.stop(Written::Conflict);
        }
        (self.load, self.load_deadline) = (None, None);
    }

    pub fn rewind(&mut self) {
        (self.has_released_request, self.has_reported_gap) = (false, false);
        if let Some(writer) = &mut self.writer {
            writer.rewind();
        }
    }
}

impl Stream {
    pub fn load(&mut self, cx: &mut Context) {
        self.noting_waits(cx, Self::begin_load);
    }

    fn begin_load(&mut self, cx: &mut Context) {
        let (prefix, segments) = (keys::of(keys::INDEX, &self.id), keys::of(keys::SEGMENTS, &self.id));
        self.caching.writer.get_or_insert_default();
        self.caching.load = Some(cx.read_cache(Query { prefix, segments: Some(segments), tab_key: None }));
        self.caching.load_deadline = Some(cx.io.now + CACHE_TIMEOUT_MS);
    }

    /// The stream goes on in memory alone.
    pub fn leave_cache(&mut self) {
        self.caching = Caching { background: self.caching.background, ..Caching::default() };
        if let Some(clip) = self.clip_mut() {
            clip.persistence = JobPersistence::default();
        }
    }

    pub(super) fn poll_restore(&mut self, cx: &mut Context) {
        // Nobody waits for a background reader, so it takes as long as the cache does.
        if !self.caching.is_background() {
            self.caching.load_deadline.take_if(|until| cx.io.reached(*until));
        }
        let Some(stored) = take_reply(&mut self.caching.load) else { return };
        self.caching.load_deadline = None;
        let is_wanted = |background: Background| {
            stored.as_ref().is_some_and(|stored| background.may_create || !stored.entries.is_empty())
        };
        if self.caching.background.is_some_and(|background| !is_wanted(background)) {
            return self.leave_cache();
        }
        if let Some(stored) = stored {
            self.was_restored = self.sequencer.seq == 0;
            self.restore_content(&stored, cx);
            self.restore_job(&stored, cx);
            self.check_for_retry();
        }
    }

    fn restore_job(&mut self, stored: &Stored, cx: &Context) {
        let Fold::Clip(clip) = &mut self.fold else { return };
        let Some(job) = JobRecord::read(|name| stored.get(&keys::entry(&self.id, name)), &cx.io) else { return };
        if self.caching.is_background() {
            clip.job.remote_id = job.remote_id;
        } else if clip.job.is_blank() {
            (clip.persistence, clip.job) = (JobPersistence::for_restored(&job), job);
            if clip.log.attempt > 0 {
                clip.job.note_attempt(clip.log.attempt);
            }
        }
    }

    fn restore_content(&mut self, stored: &Stored, cx: &mut Context) {
        // A load that comes late is of use only if the network has brought nothing yet.
        let has_answer =
            self.subscription.is_some_and(|subscription| subscription.head.is_some() || subscription.is_irreplaceable);
        let Some(writer) = self.caching.writer.as_mut().filter(|_| self.sequencer.seq == 0 && !has_answer) else {
            return;
        };
        let text = stored.get(&keys::entry(&self.id, keys::HEAD));
        let head = writer.resume(text, stored.segments);
        let Some(text) = text else { return };
        let Some(head) = head.filter(|_| self.fold.load(text, &mut self.records).is_some()) else {
            writer.rewind();
            return cx.cache.note_damage();
        };
        if !head.epoch.is_empty() {
            cx.server.dialect.note_paperclip();
        }
        // A channel shows its last known states, but reads on from a fresh snapshot.
        if self.fold.kind() != StreamKind::Channel {
            (self.sequencer.seq, self.sequencer.epoch) = (head.seq, head.epoch);
        }
        (self.subscription, self.heard_at) = (None, head.heard_at.min(cx.io.now));
        if self.is_shown() {
            cx.io.act(Action::Restore(self.id.clone()));
            cx.cache.write(vec![keys::touch(&self.id, cx.io.wall_clock())].into(), None, &mut cx.io);
        }
    }

    pub(super) fn store_job(&mut self, cx: &mut Context) {
        let (Fold::Clip(clip), Some(writer)) = (&mut self.fold, &self.caching.writer) else { return };
        // A link that leads nowhere leaves no trace.
        let is_worth_storing = writer.has_stored() || !clip.job.is_blank() || clip.persistence.has_stored();
        if is_worth_storing && !self.caching.is_background() && !self.caching.is_restoring() {
            clip.persistence.poll(&self.id, &clip.job, cx);
        }
        let is_lost = self.error.as_ref().is_some_and(|error| {
            matches!(error.code, ErrorCode::NotFound | ErrorCode::Interrupted | ErrorCode::Failed)
        });
        let is_new_loss = is_lost && !std::mem::replace(&mut self.caching.has_noted_loss, true);
        self.caching.has_noted_loss &= is_lost;
        if is_new_loss && (is_worth_storing || self.caching.is_background()) && cx.may_use_cache() {
            let mark = Change::Text(keys::entry(&self.id, keys::LOST), String::new());
            cx.cache.write(vec![mark].into(), Subject::listed(&self.id), &mut cx.io);
        }
    }

    pub(super) fn store_content(&mut self, records: Option<&Batch>, cx: &mut Context) {
        let has_moved = std::mem::take(&mut self.has_moved);
        let is_completed = self.clip().is_some_and(|clip| clip.log.status == LogStatus::Completed);
        if is_completed && !self.caching.is_background() && !self.caching.has_released_request {
            self.caching.has_released_request = true;
            cx.io.act(Action::Release(self.id.clone()));
        }
        let (urgency, is_watched) = (self.write_urgency(cx), self.interest == Interest::Watched);
        let milestone = self.clip().map(|clip| clip.log.milestone());
        let seq = self.clip().map_or(self.sequencer.seq, |clip| clip.log.stored_seq(self.sequencer.seq));
        let Some(writer) = &mut self.caching.writer else { return };
        if has_moved {
            writer.append(records.filter(|_| !self.fold.is_whole_in_head()), cx.io.now);
        }
        if writer.poll_answers() && is_completed {
            cx.cache.note_room();
        }
        if !writer.is_due(urgency, &mut cx.io) {
            return;
        }
        let is_first = !writer.has_stored();
        let (epoch, heard_at) = (self.sequencer.epoch.clone(), cx.io.to_wall_clock(self.heard_at));
        let mut write =
            writer.transaction(&self.id, Head { seq, epoch, heard_at, ..Head::default() }, &self.fold, &cx.io);
        if self.fold.kind() == StreamKind::List {
            // Each tab writes all of its list, so the latest may win, unless a logout has erased the cache since.
            write.expected = vec![(keys::USER.into(), cx.identity.stored_record())];
        }
        if is_completed {
            write.changes.push(Change::Erase(keys::of(keys::REQUEST, &self.id)));
        }
        // A clip that fills in the background is not being read, so it does not push newer ones out.
        if is_watched || is_first {
            write.changes.push(keys::touch(&self.id, cx.io.wall_clock()));
        }
        let is_milestone = std::mem::replace(&mut self.caching.milestone, milestone) != milestone;
        writer.write(&self.id, write, is_milestone, &mut cx.cache, &mut cx.io);
    }

    fn write_urgency(&self, cx: &Context) -> Urgency {
        if !cx.may_use_cache() || !cx.identity.allows_caching() {
            Urgency::Forbidden
        } else if !self.is_running() || !self.wants_reading() || cx.is_leaving {
            Urgency::Now
        } else if self.interest == Interest::Watched {
            Urgency::Shown
        } else {
            Urgency::Background
        }
    }

    /// Tells once that this clip's writer had to stop, so that its cached copy is short, and why.
    pub fn take_cache_gap(&mut self) -> Option<Written> {
        let reason = self.caching.stop_reason()?;
        let has_ended = self.clip()?.log.has_ended();
        let is_due = !self.caching.is_background() && (has_ended || self.interest != Interest::Watched);
        (is_due && !std::mem::replace(&mut self.caching.has_reported_gap, true)).then_some(reason)
    }

    /// Whether the cache has all that the server has of this stream so far.
    pub fn is_cached_up_to_date(&self) -> bool {
        self.caching.is_writing() && self.caching.is_idle() && self.has_caught_up()
    }
}
