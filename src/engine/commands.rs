//! What the app can ask of the engine.

use serde::Serialize;

use super::Engine;
use super::action::{Action, Change};
use super::cache::{Subject, keys};
use super::calls::RemovalKind;
use super::channel::Agent;
use super::clip::{Answer, Clip, JobState};
use super::error::ClientError;
use super::json::{RawJson, to_json};
use super::request_queue::QueuedRequest;
use super::stream::{Fold, Interest, Link, Stream};
use super::streams::Streams;
use crate::boundary::{AgentAddress, Call, Command, Event, PreparedStart, PromiseId, StreamKind};
use crate::protocol::VERSION;
use crate::protocol::code::ErrorCode;

#[derive(Serialize)]
struct Envelope<'a> {
    paperclip_id: &'a str,
    timestamp: u64,
    version: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<RawJson>,
    payload: Option<RawJson>,
}

impl Engine {
    pub fn handle_command(&mut self, command: Command) {
        let now = self.cx.io.now;
        match command {
            Command::ActivateCache => self.cx.cache.activate(),
            Command::Open { id, kind, is_cached } => self.open(&id, kind, is_cached),
            Command::Watch(id) => self.change_shown(&id, |stream| stream.watch(now)),
            Command::Unwatch(id) => self.change_shown(&id, |stream| stream.interest = Interest::Held),
            Command::Forget(id) => self.change_shown(&id, |stream| stream.interest = Interest::None),
            Command::Cancel(id) => self.change_shown(&id, Stream::cancel),
            Command::Retry(id) => {
                self.cx.check_user_if_refused();
                self.change_shown(&id, Stream::retry);
            }
            Command::Answer { id, question_id, value } => {
                self.cx.check_user_if_refused();
                let answer = Answer::new(question_id, RawJson::parse(&value));
                self.change_shown(&id, |stream| stream.answer(answer));
            }
            Command::SetKey { key, id } => self.set_key(key, id),
            Command::RestoreKey(key) => self.calls.restore_key(key, &mut self.cx),
            Command::Listen { agent, types } => {
                if let Some(agent) = find_agent(&mut self.streams, &agent) {
                    agent.listens = types;
                }
            }
            Command::Finish { agent, work, error } => {
                if let Some(agent) = find_agent(&mut self.streams, &agent) {
                    agent.finish(work, error.as_deref());
                }
            }
            Command::SetDisconnected(is_disconnected) => self.set_conditions(self.cx.io.page, is_disconnected),
            Command::CacheChanged(id) => self.note_change_elsewhere(id),
            Command::Removed(id) => self.note_removal_elsewhere(&id),
            Command::UserSeen(user) => self.note_user_elsewhere(&user),
            Command::Clear => self.clear(),
        }
    }

    pub fn handle_call(&mut self, promise: PromiseId, call: Call) {
        let Self { cx, streams, calls, .. } = self;
        match call {
            Call::ListClips(query) => calls.list(promise, query, &mut self.index, cx),
            Call::Pin(id) => calls.pin(promise, own_id(streams, &id), true, cx),
            Call::Unpin(id) => calls.pin(promise, own_id(streams, &id), false, cx),
            Call::Remove(_) if cx.identity.is_stranger() => cx.io.reject(promise, &ClientError::wrong_user()),
            Call::Remove(id) => self.remove(promise, &id, RemovalKind::Local),
            Call::Delete(id) => {
                let clip = streams.find(&id).and_then(|stream| stream.clip());
                let unsent_attempt = clip.and_then(Clip::unconfirmed_attempt);
                self.requests.push(promise, QueuedRequest::Delete { id, unsent_attempt }, cx);
            }
            Call::Publish { id, payload, trace } => self.publish(promise, &id, &payload, trace.as_deref()),
            Call::Bind { agent, signs } => self.bind(promise, agent, signs),
            Call::Say { agent, target, kind, payload } => match find_agent(streams, &agent) {
                Some(agent) => agent.say(
                    promise,
                    target.as_deref(),
                    &kind,
                    RawJson::parse(&payload).unwrap_or_default(),
                    &mut cx.io,
                ),
                None => {
                    let error = streams.find(&agent.channel).and_then(|stream| stream.error.clone());
                    cx.io.reject(promise, &error.unwrap_or_else(Agent::left_error));
                }
            },
            Call::Unbind(agent) => match find_agent(streams, &agent) {
                Some(agent) => agent.leave(promise, &mut cx.io),
                None => cx.io.settle(promise, None),
            },
        }
    }

    /// Opens and watches the clip, as the commands do, and starts its job.
    pub fn start(&mut self, start: PreparedStart) {
        let cx = &mut self.cx;
        cx.check_user_if_refused();
        if start.is_cached {
            cx.cache.note_start(&mut cx.io);
            self.index.reload_if_failed(cx);
        }
        // A new job suggests a new login, so what the server refused to show is asked for again.
        for stream in self.streams.active.iter_mut().filter(|stream| stream.clip().is_none()) {
            if stream.error.as_ref().is_some_and(|error| error.code == ErrorCode::Unauthorized) {
                stream.wake(cx.io.now);
            }
        }
        let place = self.show(&start.id, StreamKind::Clip);
        self.streams.active[place].start(start, &mut self.cx);
    }

    fn open(&mut self, id: &str, kind: StreamKind, is_cached: bool) {
        let place = self.show(id, kind);
        let (stream, cx) = (&mut self.streams.active[place], &mut self.cx);
        if cx.identity.is_stranger() {
            cx.check_user();
            if !stream.is_pending() {
                stream.halt(&ClientError::wrong_user(), &mut cx.io);
            }
        } else if is_cached && cx.may_use_cache() {
            stream.load(cx);
        } else {
            stream.leave_cache();
        }
    }

    /// Makes the stream `id` one that TypeScript has an empty copy of, and returns its place among the active.
    fn show(&mut self, id: &str, kind: StreamKind) -> usize {
        // What was read in the background is written first, so that the page's own reader goes on from there.
        let is_leaving = std::mem::replace(&mut self.cx.is_leaving, true);
        for stream in self.streams.with_id_mut(id).filter(|stream| !stream.is_shown()) {
            stream.flush(&mut self.cx);
            if stream.caching.is_background() {
                stream.caching.stop_writing();
            }
        }
        self.cx.is_leaving = is_leaving;
        let is_meant = |stream: &Stream| *stream.id == *id && !stream.caching.is_background();
        let place = self.streams.active.iter().position(is_meant).unwrap_or(self.streams.active.len());
        if place == self.streams.active.len() {
            self.streams.add(id, kind, Interest::Held, self.cx.io.now);
        }
        self.streams.active[place].show_afresh();
        place
    }

    fn change_shown(&mut self, id: &str, change: impl FnOnce(&mut Stream)) {
        if let Some(stream) = self.streams.find(id).filter(|stream| stream.is_shown()) {
            change(stream);
            self.background.look_again(id);
            self.needs_eviction = true;
        }
    }

    fn set_key(&mut self, key: String, id: Option<String>) {
        self.streams.activate_if(|stream| stream.clip().is_some_and(|clip| clip.persistence.new_keys.contains(&key)));
        for clip in self.streams.active.iter_mut().filter_map(Stream::clip_mut) {
            clip.persistence.new_keys.retain(|pending| *pending != key);
        }
        let stream = id.as_deref().and_then(|id| self.streams.find(id));
        if let Some(clip) = stream.filter(|stream| stream.caching.is_on()).and_then(Stream::clip_mut) {
            // A start that turns out to be another user's must leave no trace, so its key is stored with it.
            clip.persistence.new_keys.push(key);
        } else if self.cx.may_use_cache() {
            self.cx.cache.write(vec![Change::Erase(keys::of_key(&key))].into(), None, &mut self.cx.io);
            self.cx.io.act(Action::SetTabValue { key, value: String::new() });
        }
    }

    fn note_change_elsewhere(&mut self, id: Option<String>) {
        if !self.cx.cache.is_open() || !self.cx.may_use_cache() {
            return;
        }
        match id {
            Some(id) => {
                let id = id.into();
                self.background.note_change_elsewhere(&id, self.cx.io.now);
                self.cx.cache.changed.push(id);
            }
            None => self.index.reload(&mut self.cx),
        }
    }

    /// The server has stopped and erased the clip. A cancel that came after that would bring it back, as cancelled.
    pub(super) fn remove_deleted(&mut self, promise: PromiseId, id: &str) {
        if let Some(clip) = self.streams.find(id).and_then(Stream::clip_mut) {
            clip.job.state = JobState::Accepted;
        }
        for stream in &mut self.streams.active {
            if let Fold::List(list) = &mut stream.fold {
                list.note_deletion(id);
            }
        }
        self.remove(promise, id, RemovalKind::Deleted);
    }

    /// Forgets a clip here. A cancel that has yet to go out still does.
    fn remove(&mut self, promise: PromiseId, id: &str, kind: RemovalKind) {
        let id = own_id(&self.streams, id).to_owned();
        let is_new = self.streams.find(&id).is_some_and(|stream| stream.caching.is_new);
        self.let_go(&id);
        self.calls.remove(promise, &id, kind, is_new, &mut self.cx);
    }

    fn note_removal_elsewhere(&mut self, id: &str) {
        // This tab may have written the clip again since the other erased it.
        if self.streams.with_id_mut(id).any(|stream| stream.caching.is_on()) && self.cx.may_use_cache() {
            let subject = Subject::listed(&id.into());
            self.cx.cache.write(keys::erase(id).into(), subject, &mut self.cx.io);
        }
        self.let_go(id);
    }

    fn let_go(&mut self, id: &str) {
        self.background.forget(id);
        self.cx.io.emit(Event::Dropped { id: id.into(), is_removed: true });
        self.cx.io.act(Action::Release(id.into()));
        for stream in self.streams.with_id_mut(id) {
            stream.interest = Interest::None;
            stream.leave_cache();
            stream.halt(&Agent::left_error(), &mut self.cx.io);
        }
        let owes_cancel = |clip: &Clip| clip.job.is_cancelled() && clip.job.is_pending();
        self.streams.active.retain(|stream| *stream.id != *id || stream.clip().is_some_and(owes_cancel));
    }

    fn publish(&mut self, promise: PromiseId, id: &str, payload: &str, trace: Option<&str>) {
        // Two calls in one ms would make the same envelope, which the server stores once.
        self.last_published_at = self.cx.io.wall_clock().max(self.last_published_at + 1);
        let envelope = to_json(&Envelope {
            paperclip_id: id,
            timestamp: self.last_published_at,
            version: VERSION,
            trace: trace.and_then(RawJson::parse),
            payload: RawJson::parse(payload),
        });
        self.requests.push(promise, QueuedRequest::Publish { envelope }, &mut self.cx);
    }

    /// Binds an agent to an opened channel.
    fn bind(&mut self, promise: PromiseId, address: AgentAddress, signs: bool) {
        let Some(stream) = self.streams.find(&address.channel) else {
            return self.cx.io.reject(promise, &Agent::left_error());
        };
        stream.wake(self.cx.io.now);
        if let Fold::Channel(channel) = &mut stream.fold {
            channel.agents.push(Agent::new(address, signs, promise));
            // The server learns of an agent from the request for its stream.
            (stream.subscription, stream.link) = (None, Link::Connecting);
        }
    }
}

/// The id under which the clip is kept here, which a bare server's own id for it is not.
fn own_id<'a>(streams: &'a Streams, id: &'a str) -> &'a str {
    streams.iter().find(|stream| **stream.remote_id() == *id).map_or(id, |stream| &stream.id)
}

fn find_agent<'a>(streams: &'a mut Streams, address: &AgentAddress) -> Option<&'a mut Agent> {
    let Fold::Channel(channel) = &mut streams.find(&address.channel)?.fold else { return None };
    channel.agents.iter_mut().rfind(|agent| agent.address == *address)
}
