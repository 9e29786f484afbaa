//! One tab whose server is played by the test. Locks, the cache and `hello` answer by themselves.

use std::collections::{BTreeSet, VecDeque};

use paperclip::boundary::{Accept, Body, Command, Config, HttpRequest, SendFailure};
use paperclip::engine::OperationId;
use paperclip::engine::action::{Action, HttpReply, Response, ResponseBody, Stored, Written};

use super::shown::Shown;
use super::store::Store;
use super::tab::{CONFIG, Reply, START_TIME, Storage, Tab};
use super::wire;

#[derive(Clone, Debug)]
pub struct Request {
    pub operation: OperationId,
    /// The method and the path.
    pub line: String,
    pub body: Body,
    pub accept: Accept,
    pub user: Option<String>,
    pub at: u64,
}

pub struct Page {
    pub tab: Tab,
    pub config: Config,
    pub now: u64,
    pub store: Store,
    /// The status and body that `hello` is answered with. With none it is left to the test.
    pub hello: Option<(u16, String)>,
    pub has_free_permit: bool,
    pub cache_hangs: bool,
    pub write_failure: Option<Written>,
    pub quota: Option<usize>,
    /// Sent, and not yet taken by the test.
    pub requests: Vec<Request>,
    pub aborted: BTreeSet<OperationId>,
}

impl Page {
    pub fn new() -> Self {
        Self::with(CONFIG)
    }

    pub fn with(config: Config) -> Self {
        Self {
            tab: Tab::new(config),
            config,
            now: START_TIME,
            store: Store::default(),
            hello: Some((200, wire::hello(10_000, 64))),
            has_free_permit: true,
            cache_hangs: false,
            write_failure: None,
            quota: None,
            requests: Vec::new(),
            aborted: BTreeSet::new(),
        }
    }

    /// Gives one input, and answers all that answers by itself.
    pub fn run(&mut self, input: impl FnOnce(&mut Tab)) {
        let mut actions = VecDeque::from(self.tab.run(self.now, input));
        for _ in 0..100_000 {
            let Some(action) = actions.pop_front() else { return };
            if let Some((operation, reply)) = self.carry_out(action) {
                actions.extend(self.tab.run(self.now, |tab| tab.reply(operation, reply)));
            }
        }
        panic!("the engine never stops acting");
    }

    fn carry_out(&mut self, action: Action) -> Option<(OperationId, Reply)> {
        match action {
            Action::Send { operation, request: HttpRequest { method, path, body, accept, user } } => {
                if let Some((status, text)) = self.hello.as_ref().filter(|_| path.ends_with("/hello")) {
                    return Some((operation, Reply::Http(self.response(*status, Some(text)))));
                }
                let line = format!("{method} {path}");
                self.requests.push(Request { operation, line, body, accept, user, at: self.now });
                None
            }
            Action::Abort(operation) => {
                self.aborted.insert(operation);
                None
            }
            Action::Lock { operation, among } => {
                Some((operation, Reply::Permit(self.has_free_permit.then_some(among - 1))))
            }
            Action::Read { operation, query } if !self.cache_hangs => {
                let stored;
                (stored, self.tab.segments) = self.store.read(&query);
                let tab_value = query.tab_key.and_then(|key| self.tab.tab_values.get(&key).cloned());
                Some((operation, Reply::Stored(Some(Stored { tab_value, ..stored }))))
            }
            Action::Write { operation, transaction } if !self.cache_hangs => {
                let written = self.write_failure.unwrap_or_else(|| self.store.write(transaction, self.quota));
                Some((operation, Reply::Written(written)))
            }
            _ => None,
        }
    }

    /// The server's answer, or with the status 0 none. With no `text` it is the head of a stream.
    pub fn response(&self, status: u16, text: Option<&str>) -> HttpReply {
        let is_bare = matches!(self.hello, Some((status, _)) if status != 200);
        let is_own = status < 300 || text.is_some_and(|text| text.starts_with(r#"{"error""#));
        response(status, text, is_own && !is_bare)
    }

    /// Lets time pass. The engine is polled only when it has asked to be, so a missing timer shows.
    pub fn wait(&mut self, ms: u64) {
        let end = self.now + ms;
        while let Some(time) = self.tab.wake_at.filter(|&time| time <= end) {
            self.now = time;
            self.run(|_| {});
            assert_ne!(self.tab.wake_at, Some(time), "the engine asks to be polled at once, again");
        }
        self.now = end;
    }

    /// The next request whose line holds `part`, waiting for it if need be. Aborted ones are passed over.
    #[track_caller]
    pub fn request(&mut self, part: &str) -> Request {
        let end = self.now + 600_000;
        loop {
            let is_meant =
                |request: &Request| request.line.contains(part) && !self.aborted.contains(&request.operation);
            if let Some(place) = self.requests.iter().position(is_meant) {
                return self.requests.remove(place);
            }
            match self.tab.wake_at.filter(|&time| time < end) {
                Some(time) => self.wait(time.saturating_sub(self.now)),
                None => panic!("no request for {part} among {:?}", self.requests),
            }
        }
    }

    pub fn reply(&mut self, request: &Request, reply: HttpReply) {
        self.run(|tab| tab.engine.handle_http(request.operation, reply));
    }

    /// Answers the next request for `part` with a stream.
    #[track_caller]
    pub fn connect(&mut self, part: &str) -> Request {
        let request = self.request(part);
        self.reply(&request, self.response(200, None));
        request
    }

    pub fn send(&mut self, connection: &Request, bytes: impl AsRef<[u8]>) {
        self.run(|tab| tab.engine.handle_bytes(connection.operation, bytes.as_ref()));
    }

    pub fn command(&mut self, command: Command) {
        self.run(|tab| tab.command(command));
    }

    pub fn watch(&mut self, id: &str, storage: Storage) {
        self.run(|tab| tab.open(id, storage));
        self.command(Command::Watch(id.into()));
    }

    pub fn reload(&mut self) {
        let tab = Tab { tab_values: std::mem::take(&mut self.tab.tab_values), ..Tab::new(self.config) };
        (self.tab, self.requests, self.aborted) = (tab, Vec::new(), BTreeSet::new());
    }

    pub fn shown(&self, id: &str) -> &Shown {
        &self.tab.shown[id]
    }
}

pub fn response(status: u16, text: Option<&str>, is_marked: bool) -> HttpReply {
    if status == 0 {
        return HttpReply::Failed(SendFailure::Network("Failed to fetch".into()));
    }
    let body = text.map_or(ResponseBody::EventStream, |text| ResponseBody::Text(text.into()));
    HttpReply::Response(Response { status, retry_after: None, is_marked, body })
}
