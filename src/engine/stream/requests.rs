//! What a stream sends: a clip's start, cancel, retry and answer, and the messages of a channel's agents.

use super::{Caching, Fold, Interest, Link, Stream, Waits};
use crate::boundary::{Event, PreparedStart};
use crate::engine::action::Action;
use crate::engine::cache::{Subject, keys};
use crate::engine::clip::{Answer, Job, JobEvent, JobPersistence, RetryWatch, StartTarget};
use crate::engine::context::Context;
use crate::engine::dialect::Dialect;
use crate::engine::json::Json;
use crate::engine::list::{EDITED_EPOCH, List};
use crate::engine::request::RetryingRequest;

impl Stream {
    pub fn start(&mut self, start: PreparedStart, cx: &mut Context) {
        let Fold::Clip(clip) = &mut self.fold else { return };
        (self.caching, clip.persistence) = Default::default();
        if start.is_cached {
            (self.caching, clip.persistence) = (Caching::for_new_clip(), JobPersistence::for_new_request(&cx.io));
        }
        (clip.job, self.error, self.interest) = (Job::new(start, &cx.io), None, Interest::Watched);
    }

    pub fn cancel(&mut self) {
        if self.clip_mut().is_some_and(|clip| clip.job.cancel(&clip.log)) {
            self.error = None;
        }
    }

    pub fn retry(&mut self) {
        if let Fold::Clip(clip) = &mut self.fold
            && clip.job.can_retry(&clip.log, self.error.as_ref())
        {
            clip.job.retry(&clip.log, self.error.take().as_ref());
            (clip.retry_watch, self.link) = (RetryWatch::WhileVisible, Link::Connecting);
        }
    }

    pub fn answer(&mut self, answer: Answer) {
        if let Some(clip) = self.clip_mut() {
            clip.job.answer(answer);
        }
    }

    /// Moves the job or the agents on. Returns a start's request if its answer is this clip's stream.
    pub fn poll_requests(&mut self, cx: &mut Context) -> Option<RetryingRequest> {
        // Each poll of a stream begins here, and asks anew for all that the stream waits for.
        self.waits = Waits::default();
        self.noting_waits(cx, Self::poll_job_or_agents)
    }

    fn poll_job_or_agents(&mut self, cx: &mut Context) -> Option<RetryingRequest> {
        self.poll_restore(cx);
        self.fetch_request(cx);
        self.store_job(cx);
        let (is_unsynced, is_watched) = (self.is_unsynced(), self.interest == Interest::Watched);
        let clip = match &mut self.fold {
            Fold::Clip(clip) => clip,
            Fold::Session(_) => return None,
            Fold::List(_) => {
                self.await_list_support(cx);
                self.drop_deleted_rows();
                return None;
            }
            Fold::Channel(channel) => {
                channel.agents.iter_mut().for_each(|agent| agent.poll(self.link == Link::Live, cx));
                channel.agents.retain(|agent| !agent.has_left());
                return None;
            }
        };
        let is_in_sight = cx.config.is_page && is_watched && !cx.io.page.hidden;
        if is_in_sight && clip.awaits_retry() && !is_unsynced {
            cx.server.request_hello(&mut cx.io);
        }
        self.may_wait_for_retry = is_in_sight && cx.server.dialect == Dialect::Marked;
        let is_stored = clip.job.start().is_none() || clip.persistence.allows_sending(cx);
        let event = clip.job.poll(StartTarget { id: &self.id, is_watched, is_stored }, is_unsynced, cx)?;
        self.take_job_event(event, cx)
    }

    /// Until `hello` has answered, a list is as far from the server as `hello` is.
    fn await_list_support(&mut self, cx: &mut Context) {
        if !self.wants_reading() || cx.server.has_lists() {
            return;
        }
        match List::check_server(cx) {
            Err(error) => self.halt(&error, &mut cx.io),
            Ok(()) if cx.server.hello.failures > 0 => {
                self.link = Link::Reconnecting(cx.server.hello.lasting_failure().cloned());
            }
            Ok(()) => {}
        }
    }

    /// While a list is live, the server says which rows have gone.
    fn drop_deleted_rows(&mut self) {
        let is_live = self.wants_reading() && self.link == Link::Live;
        let Fold::List(list) = &mut self.fold else { return };
        if !is_live && list.drop_deleted(&mut self.records).is_some() {
            (self.sequencer.epoch, self.subscription, self.has_moved) = (EDITED_EPOCH.into(), None, true);
        }
    }

    /// Gets the request of a clip that was started elsewhere, for the page and for the cache.
    fn fetch_request(&mut self, cx: &mut Context) {
        let Fold::Clip(clip) = &mut self.fold else { return };
        let is_missing = clip.log.has_stored_request && !clip.job.has_own_request() && clip.job.summary_bytes == 0;
        let is_wanted = is_missing && self.interest == Interest::Watched && !cx.identity.is_stranger();
        let Some(request) = clip.request_fetch.poll(&self.id, is_wanted, cx) else { return };
        let [tags] = request.as_json().fields(["tags"]);
        clip.job.tags = tags.elements().into_iter().map(Json::string).collect();
        let request = request.to_text();
        if self.caching.is_on() {
            clip.job.summary_bytes = request.0.len() as u64;
            clip.persistence.new_summary = Some(request.0.to_string());
        }
        if self.is_shown() {
            cx.io.emit(Event::RequestFetched { id: self.id.clone(), request });
        }
    }

    fn take_job_event(&mut self, event: JobEvent, cx: &mut Context) -> Option<RetryingRequest> {
        match event {
            JobEvent::Started(request) => {
                if self.sequencer.seq > 0 {
                    self.replace_history();
                }
                (self.subscription, self.link) = (None, Link::Connecting);
                (self.backlog, self.heard_at) = (Some(0), cx.io.now);
                return request;
            }
            JobEvent::Overtaken(error) => {
                self.error = error;
                self.check_for_retry();
            }
            JobEvent::CancelRefused(error) => self.error = Some(error),
            JobEvent::Answered(question_id) => self.clip_mut()?.log.close_question(&question_id),
            JobEvent::Disowned => {
                if self.clip().is_some_and(|clip| clip.persistence.has_stored()) {
                    cx.cache.write(keys::erase(&self.id).into(), Subject::listed(&self.id), &mut cx.io);
                    cx.io.emit(Event::Removed { id: self.id.clone() });
                }
                self.leave_cache();
                cx.io.act(Action::Release(self.id.clone()));
            }
        }
        None
    }
}
