//! One stream of any kind: its cursor, its fold, and who wants it.

mod caching;
mod fold;
mod receiving;
mod requests;
mod sequencer;
mod view;
mod waits;

use std::rc::Rc;

pub use self::caching::Caching;
pub use self::fold::Fold;
pub use self::receiving::Hole;
use self::sequencer::Sequencer;
pub use self::waits::StreamNumber;
use self::waits::Waits;
use super::clip::{Clip, RequestFetch, RetryWatch};
use super::error::ClientError;
use super::io::Io;
use super::operation::OperationId;
use super::records::Records;
use crate::boundary::{Field, StreamKind};

/// Who a stream's content is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// TypeScript holds a copy, and something there is subscribed to it.
    Watched,
    /// TypeScript holds a copy, which may be watched again.
    Held,
    /// The stream stays only for its requests, and for the cache.
    None,
}

/// A stream's place on a connection.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subscription {
    pub connection: u32,
    /// The request that asked for this stream.
    pub request: Option<OperationId>,
    /// The newest `seq` that the server had, once that request has brought a `sync`.
    pub head: Option<u64>,
    /// The request said that nobody is looking at this clip.
    pub is_passive: bool,
    /// The request may be a bare server's answer to the start: closing it may lose the job.
    pub is_irreplaceable: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Link {
    #[default]
    Connecting,
    Live,
    /// With what is in the way, once that has lasted.
    Reconnecting(Option<ClientError>),
}

#[derive(Debug)]
pub struct Stream {
    pub number: StreamNumber,
    pub id: Rc<str>,
    pub fold: Fold,
    pub sequencer: Sequencer,
    pub interest: Interest,
    pub subscription: Option<Subscription>,
    pub link: Link,
    pub heard_at: u64,
    /// Why the reading has stopped, when no frame says so.
    pub error: Option<ClientError>,
    pub caching: Caching,
    pub waits: Waits,
    /// The server keeps a failed clip's stream open for its retry, and the page is in sight.
    may_wait_for_retry: bool,
    /// Messages up to here were in the log before this page looked.
    backlog: Option<u64>,
    /// The content since the last flush.
    records: Records,
    /// The cursor has moved since the last flush.
    has_moved: bool,
    was_reset: bool,
    was_restored: bool,
    /// The page goes on showing the last history until this one has caught up.
    is_replacing: bool,
    /// The fields as TypeScript has them.
    shown_fields: Vec<Field>,
}

impl Stream {
    pub fn new(number: StreamNumber, id: &str, kind: StreamKind, interest: Interest, now: u64) -> Self {
        Self {
            number,
            id: id.into(),
            fold: Fold::new(kind),
            sequencer: Sequencer::default(),
            interest,
            subscription: None,
            link: Link::default(),
            heard_at: now,
            error: None,
            caching: Caching::default(),
            waits: Waits::default(),
            may_wait_for_retry: false,
            backlog: None,
            records: Records::default(),
            has_moved: false,
            was_reset: false,
            was_restored: false,
            is_replacing: false,
            shown_fields: Vec::new(),
        }
    }

    pub fn clip(&self) -> Option<&Clip> {
        if let Fold::Clip(clip) = &self.fold { Some(clip) } else { None }
    }

    pub fn clip_mut(&mut self) -> Option<&mut Clip> {
        if let Fold::Clip(clip) = &mut self.fold { Some(clip) } else { None }
    }

    /// The id by which the server knows the stream.
    pub fn remote_id(&self) -> &Rc<str> {
        self.clip().and_then(|clip| clip.job.remote_id.as_ref()).unwrap_or(&self.id)
    }

    /// Whether TypeScript holds a copy.
    pub fn is_shown(&self) -> bool {
        self.interest != Interest::None
    }

    /// Whether reading it must not count as watching it.
    pub fn is_passive(&self) -> bool {
        self.clip().is_some() && self.interest != Interest::Watched
    }

    /// Whether messages have come with no `sync`, as only a bare server sends them.
    pub fn is_unsynced(&self) -> bool {
        self.sequencer.seq > 0 && self.sequencer.epoch.is_empty()
    }

    pub fn is_pending(&self) -> bool {
        self.clip().is_some_and(|clip| clip.job.is_pending())
    }

    /// Whether more messages are to come. Only a clip ends.
    fn is_running(&self) -> bool {
        self.error.is_none() && self.clip().is_none_or(Clip::is_running)
    }

    fn has_agents(&self) -> bool {
        matches!(&self.fold, Fold::Channel(channel) if !channel.agents.is_empty())
    }

    pub fn wants_reading(&self) -> bool {
        if self.error.is_some() || self.caching.is_restoring() {
            return false;
        }
        let is_wanted = self.interest == Interest::Watched || self.caching.is_background_reader();
        match self.clip() {
            None => is_wanted || self.has_agents(),
            Some(clip) if clip.is_running() => {
                let is_irreplaceable = self.subscription.is_some_and(|subscription| subscription.is_irreplaceable);
                let is_cached = self.caching.is_writing() && (self.sequencer.seq > 0 || clip.job.request.is_some());
                is_wanted || is_cached || is_irreplaceable && self.is_shown()
            }
            Some(clip) => {
                let is_due = match clip.retry_watch {
                    RetryWatch::Once => true,
                    RetryWatch::WhileVisible => self.may_wait_for_retry && self.interest == Interest::Watched,
                    RetryWatch::Stopped => false,
                };
                is_wanted && is_due && clip.awaits_retry()
            }
        }
    }

    pub fn is_disposable(&self) -> bool {
        !self.is_shown()
            && !self.wants_reading()
            && !self.is_pending()
            && !self.has_agents()
            && self.caching.is_idle()
            && self.clip().is_none_or(|clip| clip.persistence.is_idle())
    }

    /// TypeScript has made an empty copy, and wants all of the stream in it.
    pub fn show_afresh(&mut self) {
        if self.sequencer.seq > 0 {
            self.rewind();
            self.subscription = None;
        }
        (self.interest, self.shown_fields) = (Interest::Held, Vec::new());
        (self.was_reset, self.is_replacing) = (false, false);
        if let Some(clip) = self.clip_mut() {
            clip.request_fetch = RequestFetch::default();
        }
    }

    pub fn watch(&mut self, now: u64) {
        if self.interest != Interest::Watched {
            self.wake(now);
            self.interest = Interest::Watched;
        }
    }

    /// Prepares for a reader after a time without one.
    pub fn wake(&mut self, now: u64) {
        if self.wants_reading() {
            return;
        }
        self.link = Link::Connecting;
        self.check_for_retry();
        if self.clip().is_none() {
            self.error = None;
        }
        if self.sequencer.seq == 0 {
            self.heard_at = now;
        }
        // A channel's messages are events: those sent while nobody listened are not played late.
        if self.fold.kind() == StreamKind::Channel {
            self.sequencer.rewind();
        }
    }

    /// Someone elsewhere may have retried the clip while this page was not looking.
    pub fn check_for_retry(&mut self) {
        let can_ask = !self.sequencer.epoch.is_empty();
        if let Some(clip) = self.clip_mut() {
            let is_due = can_ask && clip.awaits_retry();
            clip.retry_watch = if is_due { RetryWatch::Once } else { RetryWatch::WhileVisible };
        }
    }

    pub fn end_retry_check(&mut self) {
        if let Some(clip) = self.clip_mut().filter(|clip| clip.retry_watch == RetryWatch::Once) {
            clip.retry_watch = RetryWatch::WhileVisible;
        }
    }

    /// Drops this history, to read another from its start.
    pub fn rewind(&mut self) {
        self.fold.rewind();
        self.sequencer.rewind();
        self.caching.rewind();
        self.end_retry_check();
        (self.records, self.has_moved) = (Records::default(), false);
        (self.was_reset, self.is_replacing) = (true, false);
    }

    /// Another history takes this one's place. Where the server has checkpoints, most of it may be the same.
    fn replace_history(&mut self) {
        let may_repeat_content = self.is_replacing || self.clip().is_some_and(|clip| clip.log.has_stored_request);
        self.rewind();
        self.is_replacing = may_repeat_content;
    }

    /// Empties the page's copy. The cache keeps its own, unless a start is about to replace that.
    pub fn hide_content(&mut self) {
        if self.sequencer.seq == 0 && !self.is_replacing {
            return;
        }
        if self.clip().is_some_and(|clip| clip.job.start().is_none()) {
            self.caching.stop_writing();
        }
        self.rewind();
    }

    /// Stops the reading. What was received stays.
    pub fn halt(&mut self, error: &ClientError, io: &mut Io) {
        self.subscription = None;
        match &mut self.fold {
            // The clip keeps the error that it ended with.
            Fold::Clip(clip) if !clip.is_running() => return clip.retry_watch = RetryWatch::Stopped,
            Fold::Channel(channel) => channel.agents.iter_mut().for_each(|agent| agent.stop(error, io)),
            _ => {}
        }
        self.error = Some(error.clone());
    }
}
