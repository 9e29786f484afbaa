//! A stream's state as TypeScript shows it. Only the fields that have changed are handed over, so the rest keep their
//! identity.

use super::{Link, Stream};
use crate::boundary::{ClipStatus, Connection, Event, Field, ShownQuestion, StreamDiagnostics, StreamKind};
use crate::engine::action::Action;
use crate::engine::clip::{Clip, Question};
use crate::engine::context::Context;
use crate::engine::error::ClientError;
use crate::engine::io::Io;
use crate::engine::json::RawJson;
use crate::engine::records::Batch;

const STALE_MS: u64 = 30_000;

impl Stream {
    /// Hands new content to the cache and to TypeScript.
    pub fn flush(&mut self, cx: &mut Context) {
        self.noting_waits(cx, Self::hand_over_content);
    }

    fn hand_over_content(&mut self, cx: &mut Context) {
        let records = Some(self.records.take()).filter(|bytes| !bytes.is_empty()).map(Batch::new);
        self.store_job(cx);
        self.store_content(records.as_ref(), cx);
        let was_reset = std::mem::take(&mut self.was_reset);
        if !self.is_shown() {
            return;
        }
        let was_replacing = self.is_replacing;
        self.is_replacing &= self.is_running() && !self.sequencer.has_reached_head().unwrap_or(false);
        if was_reset {
            cx.io.emit(Event::Reset { id: self.id.clone(), stays_shown: self.is_replacing });
        } else if was_replacing && !self.is_replacing {
            cx.io.emit(Event::CaughtUp { id: self.id.clone() });
        }
        if let Some(records) = records {
            cx.io.act(Action::Content { id: self.id.clone(), records });
        }
    }

    /// Tells TypeScript which fields have changed.
    pub fn show_fields(&mut self, cx: &mut Context) {
        let is_restored = std::mem::take(&mut self.was_restored);
        if !self.is_shown() {
            return;
        }
        let mut shown = std::mem::take(&mut self.shown_fields);
        let changed = self.changed_fields(&mut shown, cx);
        self.shown_fields = shown;
        if !changed.is_empty() {
            cx.io.emit(Event::Changed { id: self.id.clone(), fields: changed, is_restored });
        }
    }

    /// The fields that differ from `shown`, which is brought up to date.
    fn changed_fields(&self, shown: &mut Vec<Field>, cx: &mut Context) -> Vec<Field> {
        let error = match self.clip() {
            Some(clip) => clip.job.status(&clip.log, self.error.as_ref()).1,
            None => self.error.as_ref(),
        };
        let common = [
            Field::Connection(self.connection(cx)),
            Field::ConnectionError(self.obstacle(cx).as_ref().map(ClientError::to_text)),
            Field::Error(error.map(ClientError::to_text)),
            Field::Stale(self.is_stale(&mut cx.io)),
            Field::Restoring(self.caching.is_restoring()),
        ];
        let of_clip = self.clip().map(|clip| self.clip_fields(clip, &cx.io));
        let mut changed = Vec::new();
        for (place, field) in common.iter().chain(of_clip.iter().flatten()).enumerate() {
            match shown.get_mut(place) {
                Some(earlier) if earlier == field || self.is_replacing && !is_of_connection(field) => continue,
                Some(earlier) => *earlier = field.clone(),
                None => shown.push(field.clone()),
            }
            changed.push(field.clone());
        }
        changed
    }

    fn clip_fields(&self, clip: &Clip, io: &Io) -> [Field; 13] {
        let Clip { log, job, .. } = clip;
        let (status, _) = job.status(log, self.error.as_ref());
        let has_stopped = matches!(status, ClipStatus::Completed | ClipStatus::Cancelled | ClipStatus::Error);
        [
            Field::ClipId(self.remote_id().clone()),
            Field::Status(status),
            Field::Pending(job.is_pending()),
            Field::Ended(has_stopped && job.retry_at().is_none()),
            Field::Progress(log.percent()),
            Field::Message(log.message.clone()),
            Field::Meta(log.meta.as_ref().map(RawJson::to_text)),
            Field::Result(log.result.as_ref().map(RawJson::to_text)),
            Field::CanRetry(job.can_retry(log, self.error.as_ref())),
            Field::RetryAt(job.retry_at().map(|time| io.to_wall_clock(time) as f64)),
            Field::Upload(job.upload_progress()),
            Field::Question(self.open_question().map(|Question { id, data }| ShownQuestion {
                id: id.clone(),
                data: data.as_ref().map(RawJson::to_text),
            })),
            Field::AnswerError(clip.answer_error().map(ClientError::to_text)),
        ]
    }

    /// A question that is met while catching up may have been answered long ago.
    fn open_question(&self) -> Option<&Question> {
        let is_up_to_date = self.sequencer.has_reached_head().unwrap_or(true);
        self.clip()?.log.question.as_ref().filter(|_| is_up_to_date && self.is_running())
    }

    fn is_stale(&self, io: &mut Io) -> bool {
        let stale_at = self.heard_at + STALE_MS;
        // No timer runs for a stream that nobody reads: it would keep a Node process alive.
        self.is_running() && if self.wants_reading() { io.reached(stale_at) } else { io.now >= stale_at }
    }

    fn connection(&self, cx: &Context) -> Connection {
        let start = self.clip().and_then(|clip| clip.job.start());
        let is_retrying = match start {
            Some(start) => cx.identity.is_stranger() || start.requests().any(|request| cx.is_retrying(request)),
            None if !self.is_running() || !self.wants_reading() => return Connection::Idle,
            None if self.link == Link::Live && !cx.io.is_paused() => return Connection::Live,
            None => matches!(self.link, Link::Reconnecting(_)),
        };
        match is_retrying {
            _ if cx.io.is_offline() => Connection::Offline,
            true => Connection::Reconnecting,
            false => Connection::Connecting,
        }
    }

    /// What has kept this stream's start, cancel, answer or reading from the server for a while.
    pub fn obstacle(&self, cx: &Context) -> Option<ClientError> {
        match (self.clip().and_then(|clip| clip.job.blocking_request()), &self.link) {
            (Some(request), _) => cx.write_obstacle(request),
            // A call for a list would otherwise wait, without a word, until its user is back.
            (None, _) if self.fold.kind() == StreamKind::List && cx.identity.is_known_stranger() => {
                Some(ClientError::wrong_user())
            }
            (None, Link::Reconnecting(cause)) if self.is_running() && self.wants_reading() => cause.clone(),
            _ => None,
        }
    }

    pub fn diagnostics(&self, cx: &Context) -> StreamDiagnostics {
        let counts = self.sequencer.counts;
        StreamDiagnostics {
            id: self.id.clone(),
            kind: self.fold.kind(),
            seq: self.sequencer.seq as f64,
            epoch: self.sequencer.epoch.clone(),
            frames: counts.frames as f64,
            last_frame_at: cx.io.to_wall_clock(counts.last_frame_at) as f64,
            gaps: counts.gaps,
            duplicates: counts.duplicates,
            clock_skews: counts.clock_skews,
            reconnects: counts.reconnects,
            connection: self.connection(cx),
        }
    }
}

/// Whether the field is about the way to the server, and not about one history.
fn is_of_connection(field: &Field) -> bool {
    matches!(field, Field::Connection(_) | Field::ConnectionError(_) | Field::Stale(_))
}
