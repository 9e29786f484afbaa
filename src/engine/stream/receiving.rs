//! What a stream does with the events that a connection brings it.

use super::sequencer::Admission;
use super::{Fold, Link, Stream};
use crate::engine::clip::{Clip, JobState};
use crate::engine::error::ClientError;
use crate::engine::io::Io;
use crate::engine::json::Json;
use crate::protocol::code::ErrorCode;
use crate::protocol::frame::{Frame, Stage};

/// Something is missing after the cursor, so the stream has to be read again from there.
pub struct Hole;

impl Stream {
    /// Without its `sync`, what a connection says of this stream could be of any history.
    #[inline(always)]
    fn awaits_sync(&self) -> bool {
        !self.sequencer.epoch.is_empty() && self.subscription.is_some_and(|subscription| subscription.head.is_none())
    }

    fn is_cancelled(&self) -> bool {
        self.clip().is_some_and(|clip| clip.job.is_cancelled())
    }

    /// Whether a missing or malformed message would matter.
    pub fn expects_messages(&self) -> bool {
        self.clip().is_none_or(Clip::is_running)
    }

    /// Whether the cursor has moved.
    pub fn take_frame(&mut self, frame: &Frame, io: &Io) -> Result<bool, Hole> {
        if self.subscription.is_none() {
            return Ok(false);
        }
        if !self.expects_messages() {
            self.take_frame_after_cancel(frame);
            return Ok(false);
        }
        if self.awaits_sync() {
            return Err(Hole);
        }
        let span = frame.span();
        match self.sequencer.admit(frame.seq, span) {
            Admission::Next => self.fold.apply(frame, &mut self.records, io).ok_or(Hole)?,
            Admission::Duplicate => return Ok(false),
            Admission::Hole => return Err(Hole),
        }
        self.sequencer.advance(span, frame.timestamp, io.now);
        self.has_moved = true;
        if let Fold::Clip(clip) = &mut self.fold
            && clip.log.error.is_some()
            && self.sequencer.seq > self.backlog.unwrap_or(0)
        {
            clip.job.note_failure(&clip.log, io);
        }
        Ok(true)
    }

    /// A cancelled clip keeps what it showed, unless someone has retried it or the cancel came too late to stop it.
    fn take_frame_after_cancel(&mut self, frame: &Frame) {
        let Some(clip) = self.clip_mut().filter(|clip| matches!(clip.job.state, JobState::Cancelled { .. })) else {
            return;
        };
        match frame.stage() {
            Stage::Handshake => clip.job.note_attempt(frame.fields(["attempt"])[0].count()),
            Stage::Completed => clip.job.state = JobState::Accepted,
            _ => return,
        }
        if clip.job.is_accepted() {
            // Frames were passed over, so the clip is read again from its cursor.
            (self.subscription, self.link) = (None, Link::Connecting);
            self.check_for_retry();
        } else {
            self.end_retry_check();
        }
    }

    /// An envelope from the endpoint for a plain `EventSource`, where only its content tells a repeat.
    pub fn take_unnumbered(&mut self, frame: &Frame, io: &Io) -> bool {
        let Fold::Session(session) = &mut self.fold else { return false };
        let is_new = !frame.fields(["payload"])[0].is_null() && session.is_new(frame.raw);
        if is_new {
            self.fold.apply(frame, &mut self.records, io);
            self.sequencer.advance(1, frame.timestamp, io.now);
            self.has_moved = true;
        }
        is_new
    }

    pub fn take_sync(&mut self, epoch: &str, from: u64, head: u64, snapshot: Json) -> Result<(), Hole> {
        let Some(subscription) = &mut self.subscription else { return Ok(()) };
        let is_same_history = epoch == self.sequencer.epoch;
        if is_same_history && subscription.head.is_some() {
            return Ok(());
        }
        (subscription.head, subscription.is_irreplaceable, self.link) = (Some(head), false, Link::Live);
        self.backlog.get_or_insert(head);
        if is_same_history {
            self.end_retry_check();
        }
        // The handshake that follows tells whether another history is of a later attempt.
        if self.is_cancelled() {
            return Ok(());
        }
        let is_replaced = self.sequencer.seq > 0 && (!is_same_history || self.sequencer.seq > head);
        if let Fold::Channel(channel) = &mut self.fold
            && snapshot.is_array()
        {
            let has_gap = is_replaced || from > self.sequencer.seq + 1;
            let has_missed = has_gap && !self.sequencer.epoch.is_empty();
            channel.states.take_snapshot(snapshot, has_missed, &mut self.records);
            if has_missed {
                channel.agents.iter_mut().for_each(|agent| agent.recover(is_replaced));
            }
            (self.sequencer.seq, self.has_moved) = (from.saturating_sub(1), true);
        } else if is_replaced {
            if let Some(clip) = self.clip_mut().filter(|clip| clip.awaits_retry()) {
                clip.job.state = JobState::Accepted;
            }
            self.replace_history();
        }
        epoch.clone_into(&mut self.sequencer.epoch);
        self.sequencer.head = Some(head);
        if from > self.sequencer.seq + 1 { Err(Hole) } else { Ok(()) }
    }

    /// A list's `sync`. Its `head` counts those of one request, each of which builds on the one before.
    pub fn take_rows(&mut self, epoch: &str, head: u64, entries: Json) -> Result<(), Hole> {
        let (Some(subscription), Fold::List(list)) = (&mut self.subscription, &mut self.fold) else { return Ok(()) };
        let taken = subscription.head.unwrap_or(0);
        if (1..=taken).contains(&head) {
            return Ok(());
        }
        if head != taken + 1 {
            return Err(Hole);
        }
        if epoch != self.sequencer.epoch {
            if list.take_entries(entries, &mut self.records).is_none() {
                // Without an epoch, the next request gets every row.
                (self.sequencer.seq, self.sequencer.epoch) = Default::default();
                return Err(Hole);
            }
            self.has_moved = true;
        }
        self.sequencer.move_to(head, epoch);
        (subscription.head, self.link) = (Some(head), Link::Live);
        Ok(())
    }

    /// Whether a `ping` that says that `head` has been sent shows a message or a `sync` to be missing.
    pub fn is_behind(&self, head: u64) -> bool {
        let is_missing = if self.expects_messages() { head > self.sequencer.seq } else { head != self.sequencer.seq };
        self.awaits_sync() || is_missing && !self.is_cancelled()
    }

    /// Whether the request has brought all that the server had when it was sent.
    pub fn has_caught_up(&self) -> bool {
        let head = self.subscription.and_then(|subscription| subscription.head);
        head.is_some_and(|head| self.sequencer.seq >= head || self.is_cancelled())
    }

    pub fn note_hole(&mut self, io: &mut Io) {
        if !self.sequencer.note_hole() {
            let (seq, id) = (self.sequencer.seq + 1, &self.id);
            let message = format!("Message {seq} of {id} was missing or malformed three times running.");
            self.halt(&ClientError::new(ErrorCode::Protocol, &message), io);
        }
    }
}
