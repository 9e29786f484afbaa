//! The clock, the tabs, and what is due to happen to them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;
use paperclip::boundary::{self, CacheStatus, Command, Config, HttpRequest};
use paperclip::engine::action::{Action, HttpReply, Response, ResponseBody};
use paperclip::engine::cache::keys;
use paperclip::engine::{Conditions, OperationId};

use super::network::Connection;
use super::server::{OWNER, Server};
use super::user::{Deed, Wish};
use super::weather::{Trouble, Weather};
use crate::support::pick;
use crate::support::store::Store;
use crate::support::tab::{CONFIG, Reply, START_TIME, Storage, Tab};

/// Whose request this is. A reloaded tab is a new window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub window: usize,
    pub operation: OperationId,
}

#[derive(Debug)]
pub enum Event {
    Arrival(Address, HttpRequest),
    Reply(Address, Reply),
    Read(Address, Read),
    Heartbeat(Address),
    Transaction(Address, Action),
    Production(String),
    Deed(Deed),
    FromOtherTab(usize, Command),
}

pub struct Read(pub Vec<u8>);

impl std::fmt::Debug for Read {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.0.escape_ascii())
    }
}

pub struct Window {
    pub tab: Tab,
    pub storage: Storage,
    pub conditions: Conditions,
    pub watched: BTreeSet<String>,
    /// Its requests and locks that have not ended.
    pub open: BTreeSet<OperationId>,
    pub cache_hangs: bool,
    pub is_page: bool,
    /// It has had an answer that was the server's own.
    pub knows_server: bool,
    /// What it watched when another user signed in.
    pub interrupted: BTreeSet<String>,
    /// When its last requests were sent.
    pub sent_at: VecDeque<u64>,
}

pub struct World {
    pub rng: Rng,
    pub weather: Weather,
    pub now: u64,
    pub steps: u64,
    is_traced: bool,
    pub agenda: BTreeMap<(u64, u64), Event>,
    planned: u64,
    pub windows: BTreeMap<usize, Window>,
    opened_windows: usize,
    pub server: Server,
    pub max_streams: usize,
    /// Whose cookie the browser has. `None` if the server has no logins.
    pub user: Option<&'static str>,
    /// A proxy holds back each stream until it ends.
    pub is_buffering: bool,
    pub quota: Option<usize>,
    pub connections: BTreeMap<Address, Connection>,
    pub event_sources: BTreeSet<Address>,
    pub permits: [Option<Address>; 3],
    pub store: Store,
    /// When the last transaction ends. Those of all tabs run in order.
    pub store_free_at: u64,
    pub wishes: BTreeMap<String, Wish>,
    /// The closed windows that had no cache, and took their outbox with them.
    pub forgetful: BTreeSet<usize>,
    /// What the server has to have done before each promise may resolve.
    pub promises: BTreeMap<u32, String>,
    /// The error codes that a tab has been given a reason to show.
    pub excuses: BTreeSet<&'static str>,
}

impl World {
    pub fn new(mut rng: Rng, is_traced: bool) -> Self {
        let (mut weather, mut store) = (Weather::new(rng.fork()), Store::default());
        if weather.may_bring(Trouble::OtherUser) {
            store.0.insert(keys::USER.into(), format!(r#"{{"user":"{OWNER}"}}"#).into());
        }
        Self {
            user: (weather.may_bring(Trouble::OtherUser) || rng.bool()).then_some(OWNER),
            is_buffering: weather.brings(Trouble::BufferingProxy),
            quota: weather.brings(Trouble::SmallQuota).then(|| rng.usize(300..3_000)),
            weather,
            max_streams: pick(&mut rng, &[64, 64, 2]),
            rng,
            now: START_TIME,
            steps: 0,
            is_traced,
            agenda: BTreeMap::new(),
            planned: 0,
            windows: BTreeMap::new(),
            opened_windows: 0,
            server: Server::default(),
            connections: BTreeMap::new(),
            event_sources: BTreeSet::new(),
            permits: [None; 3],
            store,
            store_free_at: 0,
            wishes: BTreeMap::new(),
            forgetful: BTreeSet::new(),
            promises: BTreeMap::new(),
            excuses: BTreeSet::new(),
        }
    }

    pub fn trace(&self, step: std::fmt::Arguments) {
        if self.is_traced {
            println!("{:>6} {step}", self.now - START_TIME);
        }
    }

    pub fn plan(&mut self, time: u64, event: Event) {
        self.planned += 1;
        self.agenda.insert((time, self.planned), event);
    }

    pub fn window(&mut self, number: usize) -> &mut Window {
        self.windows.get_mut(&number).unwrap()
    }

    pub fn open_window(&mut self, storage: Storage, conditions: Conditions) -> usize {
        let (has_scope, is_page) = (storage == Storage::Cached, self.rng.u8(..4) > 0);
        let (uses_event_source, seed) = (self.rng.u8(..6) == 0, self.rng.u64(..));
        let tab = Tab::new(Config { has_scope, has_cache: has_scope, is_page, uses_event_source, seed, ..CONFIG });
        let (watched, open, sent_at, knows_server, interrupted) = Default::default();
        let (number, cache_hangs) = (self.opened_windows, self.weather.brings(Trouble::HungCache));
        self.opened_windows += 1;
        self.trace(format_args!("{number} opens: {storage:?}, {conditions:?}, cache hangs: {cache_hangs}"));
        let window = Window {
            tab,
            storage,
            conditions,
            watched,
            open,
            cache_hangs,
            is_page,
            knows_server,
            interrupted,
            sent_at,
        };
        self.windows.insert(number, window);
        self.run(number, |tab| {
            tab.engine.handle_conditions(conditions);
            if storage == Storage::Cached {
                tab.command(Command::ActivateCache);
            }
        });
        number
    }

    pub fn close_window(&mut self, number: usize) -> Window {
        self.trace(format_args!("{number} closes"));
        for operation in self.window(number).open.clone() {
            self.abort(Address { window: number, operation });
        }
        self.windows.remove(&number).unwrap()
    }

    /// Gives a tab one input, checks what it then shows, and carries out its actions.
    pub fn run(&mut self, number: usize, input: impl FnOnce(&mut Tab)) {
        let Some(window) = self.windows.get_mut(&number) else { return };
        let held_requests = window.tab.requests.clone();
        let actions = window.tab.run(self.now, input);
        // A start that is dropped as another user's may be one that nobody is looking at.
        if window.tab.engine.cache_status() == CacheStatus::Off && self.weather.has_brought(&[Trouble::OtherUser]) {
            for id in held_requests.difference(&window.tab.requests) {
                self.wishes.get_mut(id).unwrap().was_disowned = true;
            }
        }
        for id in std::mem::take(&mut window.tab.updated) {
            let shown = &self.windows[&number].tab.shown[&*id];
            self.trace(format_args!("  {number} shows {id}: {shown}"));
            self.check_shown(&id, shown);
        }
        self.steps += 1;
        assert!(self.steps < 50_000, "the engines spin");
        for action in actions {
            self.trace(format_args!("  {number} does {action:?}"));
            let address = |operation| Address { window: number, operation };
            match action {
                Action::Send { operation, request } => self.send(address(operation), request),
                Action::Lock { operation, among } => self.lock(address(operation), among),
                Action::Abort(operation) => self.abort(address(operation)),
                Action::Read { operation, .. } | Action::Write { operation, .. } => {
                    self.transact(address(operation), action)
                }
                _ => unreachable!("the tab takes {action:?}"),
            }
        }
        self.check_promises(number);
        for event in std::mem::take(&mut self.window(number).tab.events) {
            self.take_event(number, event);
        }
    }

    /// Does what `js/core/runtime.ts` does with an event.
    fn take_event(&mut self, number: usize, event: boundary::Event) {
        self.trace(format_args!("  {number} says {event:?}"));
        match event {
            boundary::Event::CacheWritten { id } => {
                self.tell_others(number, || Command::CacheChanged(Some(id.to_string())))
            }
            boundary::Event::UserKnown { user } => self.tell_others(number, || Command::UserSeen(user.clone())),
            boundary::Event::Removed { id } => self.tell_others(number, || Command::Removed(id.to_string())),
            boundary::Event::Dropped { id, is_removed } => {
                let window = self.window(number);
                window.interrupted.extend(window.watched.take(&*id).filter(|_| !is_removed));
            }
            boundary::Event::UserChanged { user, is_owner } => {
                assert!(self.weather.has_brought(&[Trouble::OtherUser]), "{user} has come from nowhere");
                assert_eq!(is_owner, user == OWNER);
                self.tell_others(number, || Command::UserSeen(user.clone()));
                if is_owner {
                    std::mem::take(&mut self.window(number).interrupted).iter().for_each(|id| self.watch(number, id));
                }
            }
            _ => {}
        }
    }

    fn tell_others(&mut self, sender: usize, command: impl Fn() -> Command) {
        let others =
            self.windows.iter().filter(|(number, window)| **number != sender && window.storage == Storage::Cached);
        for number in others.map(|(&number, _)| number).collect::<Vec<_>>() {
            self.plan(self.now + 1, Event::FromOtherTab(number, command()));
        }
    }

    pub fn is_open(&self, address: Address) -> bool {
        self.windows.get(&address.window).is_some_and(|window| window.open.contains(&address.operation))
    }

    fn abort(&mut self, address: Address) {
        self.window(address.window).open.remove(&address.operation);
        self.connections.remove(&address);
        self.permits.iter_mut().for_each(|permit| _ = permit.take_if(|holder| *holder == address));
    }

    fn lock(&mut self, address: Address, among: u8) {
        self.window(address.window).open.insert(address.operation);
        if self.weather.brings(Trouble::HungLock) {
            return;
        }
        let free = (0..among).rfind(|&permit| self.permits[usize::from(permit)].is_none());
        let permit = free.filter(|_| !self.weather.brings(Trouble::DeniedPermit));
        if let Some(permit) = permit {
            self.permits[usize::from(permit)] = Some(address);
        }
        self.plan(self.now + 1, Event::Reply(address, Reply::Permit(permit)));
    }

    pub fn wait(&mut self, ms: u64) {
        let end = self.now + ms;
        loop {
            let timers = self.windows.iter().filter_map(|(&number, window)| Some((window.tab.wake_at?, number)));
            let next_event = self.agenda.first_key_value().map_or(u64::MAX, |((time, _), _)| *time);
            if let Some((time, number)) = timers.min().filter(|(time, _)| *time <= end.min(next_event)) {
                self.now = time;
                self.run(number, |_| {});
                assert_ne!(self.window(number).tab.wake_at, Some(time), "the engine asks to be polled at once, again");
            } else if next_event <= end {
                let (_, event) = self.agenda.pop_first().unwrap();
                self.now = next_event;
                self.happen(event);
            } else {
                return self.now = end;
            }
        }
    }

    fn happen(&mut self, event: Event) {
        if matches!(event, Event::Reply(address, _) | Event::Read(address, _) if !self.is_open(address)) {
            return;
        }
        if !matches!(event, Event::Production(_) | Event::Heartbeat(_) | Event::Transaction(..)) {
            self.trace(format_args!("{event:?}"));
        }
        match event {
            Event::Arrival(address, request) => self.serve(address, request),
            Event::Reply(address, reply) => {
                let goes_on = match &reply {
                    Reply::Http(HttpReply::Response(Response { body, is_marked, .. })) => {
                        self.window(address.window).knows_server |= is_marked;
                        !matches!(body, ResponseBody::Text(_))
                    }
                    reply => matches!(reply, Reply::Permit(Some(_))),
                };
                if !goes_on {
                    self.abort(address);
                }
                self.run(address.window, |tab| tab.reply(address.operation, reply));
            }
            Event::Read(address, Read(bytes)) => self.deliver(address, &bytes),
            Event::Heartbeat(address) => self.beat(address),
            Event::Transaction(address, action) => self.commit(address, action),
            Event::Production(id) => {
                self.server.log(&id).produce(&mut self.rng);
                self.note_change(&id);
            }
            Event::Deed(deed) => self.perform(deed),
            Event::FromOtherTab(number, command) => self.run(number, |tab| tab.command(command)),
        }
    }

    /// Tells the readers of a log that has changed, and keeps its producer going.
    pub fn note_change(&mut self, id: &str) {
        let readers = self.connections.iter().filter(|(_, connection)| connection.carries(id));
        for address in readers.map(|(address, _)| *address).collect::<Vec<_>>() {
            self.pump(address);
        }
        let is_planned = self.agenda.values().any(|event| matches!(event, Event::Production(other) if other == id));
        if self.server.log(id).is_running() && !is_planned {
            let pause = pick(&mut self.rng, &[5, 40, 300, 1_000]);
            self.plan(self.now + pause, Event::Production(id.into()));
        }
    }
}
