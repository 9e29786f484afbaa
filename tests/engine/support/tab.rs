//! An engine with the TypeScript around it: `src/browser/driver.rs` and `js/core` without the I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use paperclip::boundary::{
    AgentAddress, Call, ClipQuery, ClipRow, Command, Config, Event, Field, Outcome, PreparedStart, PromiseId,
    StreamKind,
};
use paperclip::engine::action::{Action, HttpReply, Stored, Written};
use paperclip::engine::{Engine, OperationId};
use serde_json::{Value, json};

use super::shown::Shown;

/// Unix ms at which simulated time begins.
pub const START_TIME: u64 = 1_800_000_000_000;

pub const CONFIG: Config = Config {
    has_scope: false,
    has_cache: false,
    is_page: false,
    uses_event_source: false,
    max_event_bytes: 16 << 20,
    max_cache_bytes: 500_000_000,
    max_cache_age_ms: u64::MAX,
    seed: 1,
};

pub const ALL_CLIPS: ClipQuery = ClipQuery { limit: u32::MAX, tag: None, ids: None };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Memory,
    Cached,
}

/// The answer to any operation.
#[derive(Debug)]
pub enum Reply {
    Http(HttpReply),
    Permit(Option<u8>),
    Stored(Option<Stored>),
    Written(Written),
}

pub struct Tab {
    pub engine: Engine,
    pub shown: BTreeMap<String, Shown>,
    /// The streams that the last input changed.
    pub updated: Vec<Rc<str>>,
    /// Each is `{}`, `{"error": …}` or `{"tripped": true}`.
    pub settled: BTreeMap<PromiseId, Value>,
    /// The answer to the last `Call::ListClips`.
    pub listed: Vec<ClipRow>,
    /// The clips whose start request is in memory.
    pub requests: BTreeSet<String>,
    /// The events that are about no stream's state, until the test takes them.
    pub events: Vec<Event>,
    /// `sessionStorage`.
    pub tab_values: BTreeMap<String, String>,
    /// When the engine has asked to be polled.
    pub wake_at: Option<u64>,
    /// Those of the cache read that is being answered.
    pub segments: Vec<Vec<u8>>,
    /// Only half of the tabs do, since the check itself polls the idle streams.
    pub checks_idle_streams: bool,
}

pub fn address(channel: &str, id: &str) -> AgentAddress {
    AgentAddress { channel: channel.into(), id: id.into() }
}

impl Tab {
    pub fn new(config: Config) -> Self {
        let (shown, updated, settled, listed, requests, events, tab_values, segments) = Default::default();
        let engine = Engine::new(config);
        let (wake_at, checks_idle_streams) = (None, config.seed.is_multiple_of(2));
        Self {
            engine,
            shown,
            updated,
            settled,
            listed,
            requests,
            events,
            tab_values,
            wake_at,
            segments,
            checks_idle_streams,
        }
    }

    pub fn open(&mut self, id: &str, storage: Storage) {
        let kind = match id {
            _ if id.starts_with("chn_") => StreamKind::Channel,
            _ if id.starts_with("pc-") => StreamKind::Session,
            _ if id.starts_with("list.") => StreamKind::List,
            _ => StreamKind::Clip,
        };
        self.shown.insert(id.into(), Shown::default());
        self.command(Command::Open { id: id.into(), kind, is_cached: storage == Storage::Cached });
    }

    pub fn start(&mut self, start: PreparedStart) {
        self.shown.insert(start.id.clone(), Shown::default());
        self.requests.insert(start.id.clone());
        self.engine.start(start);
    }

    pub fn command(&mut self, command: Command) {
        self.engine.handle_command(command);
    }

    pub fn call(&mut self, promise: PromiseId, call: Call) {
        self.engine.handle_call(promise, call);
    }

    /// Binds an agent that has a handler for messages of the type `listens`.
    pub fn bind(&mut self, promise: PromiseId, agent: AgentAddress, listens: &str) {
        self.call(promise, Call::Bind { agent: agent.clone(), signs: false });
        self.command(Command::Listen { agent, types: vec![listens.into()] });
    }

    pub fn say(&mut self, promise: PromiseId, agent: AgentAddress, target: Option<&str>, kind: &str, payload: &str) {
        let (target, kind, payload) = (target.map(String::from), kind.into(), payload.into());
        self.call(promise, Call::Say { agent, target, kind, payload });
    }

    pub fn reply(&mut self, operation: OperationId, reply: Reply) {
        match reply {
            Reply::Http(reply) => self.engine.handle_http(operation, reply),
            Reply::Permit(permit) => self.engine.handle_permit(operation, permit),
            Reply::Stored(stored) => self.engine.handle_read(operation, stored),
            Reply::Written(written) => self.engine.handle_written(operation, written),
        }
    }

    /// Gives one input, and returns the actions that need a network, a lock or the cache.
    pub fn run(&mut self, now: u64, input: impl FnOnce(&mut Self)) -> Vec<Action> {
        self.engine.set_time(now);
        self.updated.clear();
        input(self);
        let mut actions = self.engine.poll();
        if self.checks_idle_streams {
            actions.extend(self.check_idle_streams());
        }
        self.wake_at = self.engine.deadline().map(|delay| now.saturating_add(delay));
        let actions = actions.into_iter().filter_map(|action| self.take(action)).collect();
        self.segments.clear();
        self.updated.retain(|id| self.shown.contains_key(&**id));
        actions
    }

    /// Polling the idle streams must change nothing, except that a clip which nobody reads may have turned stale.
    fn check_idle_streams(&mut self) -> Vec<Action> {
        let (deadline, missed) = (self.engine.deadline(), self.engine.poll_every_stream());
        let is_stale = |action: &Action| matches!(action, Action::Emit(Event::Changed { fields, .. }) if *fields == [Field::Stale(true)]);
        assert!(missed.iter().all(is_stale), "an idle stream had something to do: {missed:?}");
        let is_in_time = |due| deadline.is_some_and(|deadline| deadline <= due);
        assert!(self.engine.deadline().is_none_or(is_in_time), "an idle stream had an earlier deadline");
        missed
    }

    /// Returns the action if it is not for TypeScript.
    fn take(&mut self, action: Action) -> Option<Action> {
        match action {
            Action::Content { id, records } => self.copy_of(&id).read(&records),
            Action::Restore(id) => {
                std::mem::take(&mut self.segments).iter().for_each(|segment| self.copy_of(&id).read(segment));
            }
            Action::Emit(Event::Reset { id, stays_shown }) => self.copy_of(&id).reset(stays_shown),
            Action::Emit(Event::CaughtUp { id }) => self.copy_of(&id).show_next_content(),
            Action::Emit(Event::Changed { id, fields, .. }) => self.copy_of(&id).change(&fields),
            Action::Emit(Event::Settled { promise, outcome }) => self.settle(promise, outcome),
            Action::Emit(event) => {
                if let Event::Dropped { id, .. } = &event {
                    self.shown.remove(&**id);
                }
                self.events.push(event);
            }
            Action::Release(id) => drop(self.requests.remove(&*id)),
            Action::SetTabValue { key, value } => drop(self.tab_values.insert(key, value)),
            Action::CloseDatabase | Action::RequestPersistence => {}
            _ => return Some(action),
        }
        None
    }

    fn copy_of(&mut self, id: &Rc<str>) -> &mut Shown {
        self.updated.push(id.clone());
        self.shown.get_mut(&**id).expect("only opened streams are shown")
    }

    fn settle(&mut self, promise: PromiseId, outcome: Outcome) {
        let outcome = match outcome {
            Outcome::Done => json!({}),
            Outcome::Failed { error } => json!({"error": serde_json::from_str::<Value>(&error.0).unwrap()}),
            Outcome::Tripped => json!({"tripped": true}),
            Outcome::Clips { rows } => return self.listed = rows,
        };
        assert_eq!(self.settled.insert(promise, outcome), None, "promise {promise} was settled twice");
    }
}
