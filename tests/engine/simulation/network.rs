//! Requests and streams on their way between the tabs and the server.

use paperclip::boundary::{Accept, Body, HttpRequest as Request, SendFailure};
use paperclip::engine::action::{HttpReply, Response, ResponseBody};
use serde_json::{Value, json};

use super::list::LIST;
use super::server::{Cursor, STRANGER};
use super::weather::Trouble::*;
use super::world::{Address, Event, Read, World};
use crate::support::page::response;
use crate::support::sse::{Said, parse};
use crate::support::tab::Reply;
use crate::support::{pick, wire};

const HEARTBEAT_MS: u64 = 2_000;
/// More requests than this from one tab in a second are a storm.
const MAX_REQUESTS_A_SECOND: usize = 60;

pub struct Connection {
    cursors: Vec<Cursor>,
    is_live: bool,
    /// When the last bytes arrive. Later ones cannot overtake them.
    free_at: u64,
    /// A message that is to come again, or late.
    held: Option<String>,
    /// What a buffering proxy has yet to pass on.
    buffered: Option<Vec<u8>>,
    /// It holds back the headers too.
    owes_head: bool,
}

enum Answer {
    Text(u16, String),
    Stream(Vec<Cursor>),
    /// From something in the server's place.
    Foreign(u16, ResponseBody),
}

impl Connection {
    pub fn carries(&self, id: &str) -> bool {
        self.cursors.iter().any(|cursor| cursor.id == id || cursor.id == LIST)
    }
}

fn cursor(text: &str, path: &str, user: Option<&'static str>) -> Cursor {
    let mut parts = text.split(':');
    let (id, seq) = (parts.next().unwrap().into(), parts.next().map_or(0, |seq| seq.parse().unwrap()));
    let (epoch, awaits_retry) = (parts.next().unwrap_or_default().into(), path.contains("retries=true"));
    Cursor { id, seq, epoch, is_synced: false, is_done: false, awaits_retry, user, rows: Vec::new() }
}

impl World {
    fn arrival_time(&mut self) -> u64 {
        self.now + if self.weather.brings(Delay) { self.rng.u64(100..2_000) } else { self.rng.u64(5..30) }
    }

    pub fn send(&mut self, address: Address, request: Request) {
        let (now, window) = (self.now, self.window(address.window));
        assert!(!window.conditions.frozen, "a frozen tab sent {request:?}");
        window.open.insert(address.operation);
        window.sent_at.retain(|&time| time + 1_000 > now);
        window.sent_at.push_back(now);
        assert!(window.sent_at.len() <= MAX_REQUESTS_A_SECOND, "a storm of requests");
        if let Body::Start { id, .. } | Body::Part { id, .. } = &request.body
            && !window.tab.requests.contains(&**id)
            && !self.store.has_request(id)
        {
            let has_completed = self.server.log(id).histories.iter().any(|history| history.ending == "completed");
            let was_disowned = self.wishes[&**id].was_disowned;
            assert!(
                has_completed || was_disowned || self.weather.has_harmed_the_cache(),
                "the request of {id} was thrown away"
            );
            self.excuses.insert("CLIP_FAILED");
            return self.plan(now + 1, Event::Reply(address, Reply::Http(HttpReply::Failed(SendFailure::RequestLost))));
        }
        let time = self.arrival_time();
        if self.window(address.window).conditions.offline {
            self.plan(now + 1, Event::Reply(address, failure(&request)));
        } else if self.weather.brings(LostRequest) {
            self.lose(address, &request);
        } else {
            self.plan(time, Event::Arrival(address, request));
        }
    }

    /// The tab sees a network error, a gateway's error, or nothing ever.
    fn lose(&mut self, address: Address, request: &Request) {
        let time = self.arrival_time();
        match self.rng.u8(..4) {
            0 => {}
            1 => self.answer(address, request, Answer::Foreign(502, ResponseBody::Text("Bad gateway".into()))),
            _ => self.plan(time, Event::Reply(address, failure(request))),
        }
    }

    fn refusal(&mut self, status: u16, code: &'static str) -> Answer {
        self.excuses.insert(code);
        Answer::Text(
            status,
            json!({"error": {"code": code, "retry_after": (status == 429).then_some(700)}}).to_string(),
        )
    }

    /// What a login page, a router or a firewall says.
    fn foreign_answer(&mut self, address: Address, request: &Request) -> Answer {
        const STATUSES: [u16; 18] =
            [200, 200, 202, 204, 302, 400, 401, 403, 404, 405, 409, 413, 429, 500, 503, 511, 520, 530];
        const BODIES: [&str; 5] = ["<html>Sign in</html>", "", "{}", "Not Found", r#"{"error":{"code":"DENIED"}}"#];
        let status = pick(&mut self.rng, &STATUSES);
        // Until the server has answered once, a 404 from `hello` is how a bare server is known.
        let knows_server = self.windows.get(&address.window).is_some_and(|window| window.knows_server);
        match status {
            404 if request.path.ends_with("/hello") && !knows_server => self.foreign_answer(address, request),
            200 if knows_server && self.rng.bool() => Answer::Foreign(200, ResponseBody::UntypedStream),
            _ => Answer::Foreign(status, ResponseBody::Text(pick(&mut self.rng, &BODIES).into())),
        }
    }

    /// A request takes effect even if its tab has given up on it.
    pub fn serve(&mut self, address: Address, request: Request) {
        let is_intercepted = self.weather.brings(Gateway);
        let answer = if is_intercepted && self.rng.bool() { None } else { Some(self.authorize(&request)) };
        match answer.filter(|_| !is_intercepted) {
            _ if self.weather.brings(LostAnswer) => self.lose(address, &request),
            Some(answer) => self.answer(address, &request, answer),
            None => {
                let answer = self.foreign_answer(address, &request);
                self.answer(address, &request, answer);
            }
        }
    }

    fn authorize(&mut self, request: &Request) -> Answer {
        if self.weather.brings(Refusal) {
            for (id, wish) in &mut self.wishes {
                wish.was_refused |= match &request.body {
                    Body::Start { id: refused, .. } | Body::Part { id: refused, .. } => **refused == **id,
                    // An upload needs the limits in `hello`.
                    _ => request.path.ends_with("/hello") && wish.parts > 0,
                };
            }
            let (status, code) = pick(&mut self.rng, &[(401, "CLIP_UNAUTHORIZED"), (429, "CLIP_RATE_LIMITED")]);
            return self.refusal(status, code);
        }
        if request.user.as_deref().is_some_and(|user| Some(user) != self.user) {
            return Answer::Text(409, json!({"error": {"code": "CLIP_WRONG_USER"}}).to_string());
        }
        assert!(request.method == "GET" || self.user != Some(STRANGER), "{request:?} ran as another user");
        self.route(request)
    }

    fn route(&mut self, Request { method, path, body, accept, .. }: &Request) -> Answer {
        match body {
            Body::Start { id, attempt, .. } => {
                let parts = self.server.log(id).parts.len() as u64;
                assert_eq!(parts, self.wishes[&**id].parts, "{id} was started without all its parts");
                match self.start_attempt(id, *attempt) {
                    Answer::Text(202, _) if *accept != Accept::Json => {
                        Answer::Stream(vec![cursor(id, path, self.user)])
                    }
                    answer => answer,
                }
            }
            Body::Part { id, start, .. } => {
                self.server.log(id).parts.insert(*start);
                Answer::Text(204, String::new())
            }
            Body::Json { json, .. } if path.ends_with("/publish") => {
                self.server.done.insert(serde_json::from_str::<Value>(json).unwrap()["payload"].to_string());
                Answer::Text(200, json!({"seq": 1}).to_string())
            }
            Body::None if *method == "DELETE" => {
                self.server.done.insert(path.rsplit('/').next().unwrap().into());
                Answer::Text(204, String::new())
            }
            Body::Json { json, .. } => {
                let mut parts = path.rsplit('/');
                let (action, id) = (parts.next().unwrap(), parts.next().unwrap());
                self.act_on_clip(id, action, &serde_json::from_str(json).unwrap())
            }
            _ if path.ends_with("/request") => match self.user {
                Some(STRANGER) => Answer::Text(404, json!({"error": {"code": "CLIP_NOT_FOUND"}}).to_string()),
                _ => Answer::Text(200, json!({"model": "m"}).to_string()),
            },
            _ if path.ends_with("/hello") => {
                Answer::Text(200, wire::hello_for(self.user, HEARTBEAT_MS, self.max_streams))
            }
            _ => {
                let pairs = path.split(['?', '&']).filter_map(|pair| pair.split_once('='));
                let cursors = pairs.filter(|(name, _)| matches!(*name, "cursor" | "pc_id"));
                let cursors: Vec<_> = cursors.map(|(_, text)| cursor(text, path, self.user)).collect();
                assert!((1..=self.max_streams).contains(&cursors.len()), "{path}");
                match &cursors[..] {
                    [only] if self.server.is_at_end(only) => Answer::Text(204, String::new()),
                    _ => Answer::Stream(cursors),
                }
            }
        }
    }

    fn start_attempt(&mut self, id: &str, attempt: u64) -> Answer {
        let (fails, asks) = (self.weather.brings(FailedJob), self.weather.brings(Question));
        if !self.server.log(id).start(attempt, &mut self.rng, fails, asks) {
            return conflict();
        }
        self.check_runs(id);
        self.note_change(id);
        Answer::Text(202, json!({"clip_id": id}).to_string())
    }

    fn act_on_clip(&mut self, id: &str, action: &str, body: &Value) -> Answer {
        let log = self.server.log(id);
        match action {
            "retry" => {
                assert!(log.is_durable && log.runs > 0, "the server has no request of {id}");
                return self.start_attempt(id, body["attempt"].as_u64().unwrap());
            }
            "answer" => {
                let question = body["question_id"].as_str().unwrap();
                let is_meant = body["value"][0] == question || self.weather.has_brought(&[DamagedEntry]);
                assert!(is_meant, "{body} answers another question than the user saw");
                if !log.answer(question, &body["value"]) {
                    return conflict();
                }
            }
            _ => {
                assert!(self.wishes[id].was_cancelled, "nobody asked to cancel {id}");
                log.cancel(body["attempt"].as_u64());
            }
        }
        self.note_change(id);
        Answer::Text(204, String::new())
    }

    fn answer(&mut self, address: Address, request: &Request, answer: Answer) {
        let free_at = self.arrival_time();
        match answer {
            _ if !self.is_open(address) => {}
            Answer::Text(..) | Answer::Foreign(..) if request.accept == Accept::EventSource => {
                self.plan(free_at, Event::Reply(address, Reply::Http(HttpReply::Closed)));
            }
            Answer::Text(status, text) => {
                self.plan(free_at, Event::Reply(address, Reply::Http(response(status, Some(&text), true))));
            }
            Answer::Foreign(status, body) => {
                let response = Response { status, retry_after: None, is_marked: false, body };
                self.plan(free_at, Event::Reply(address, Reply::Http(HttpReply::Response(response))));
            }
            Answer::Stream(cursors) => {
                let is_live = !request.path.contains("live=false");
                let (buffered, owes_head) = (self.is_buffering.then(Vec::new), self.is_buffering && self.rng.bool());
                let connection = Connection { cursors, is_live, free_at, held: None, buffered, owes_head };
                self.connections.insert(address, connection);
                if request.accept == Accept::EventSource {
                    self.event_sources.insert(address);
                }
                if !owes_head {
                    self.send_head(address, free_at);
                }
                self.plan(self.now + HEARTBEAT_MS, Event::Heartbeat(address));
                self.pump(address);
            }
        }
    }

    /// An `EventSource` cannot see headers.
    fn send_head(&mut self, address: Address, time: u64) {
        let head = response(200, None, !self.event_sources.contains(&address));
        self.plan(time, Event::Reply(address, Reply::Http(head)));
    }

    /// Sends what the server has for a connection, through a proxy that mangles events.
    pub fn pump(&mut self, address: Address) {
        let Some(mut connection) = self.connections.remove(&address) else { return };
        let mut events = Vec::new();
        for cursor in connection.cursors.iter_mut().filter(|cursor| !cursor.is_done) {
            // Frames name no epoch, so no client can tell that a `sync` in the middle of a connection was lost or
            // passed by a frame. Nor can one that knows no epoch yet tell a server with no `sync` from a bare one.
            let may_be_lost = !cursor.is_synced && !cursor.epoch.is_empty();
            if cursor.id != LIST
                && let Some(control) = self.server.control(cursor)
            {
                events.extend(connection.held.take());
                if cursor.is_done {
                    self.excuses.insert("CLIP_NOT_FOUND");
                }
                if !(may_be_lost && self.weather.brings(DroppedEvent)) {
                    events.push(control);
                }
            }
            while let Some(event) = self.next_event(cursor) {
                if self.weather.brings(GarbledEvent) {
                    events.push(format!("{}\n\n", &event[..self.rng.usize(..event.len() - 3)]));
                } else if self.weather.brings(RepeatedEvent) {
                    events.push(event.clone());
                    events.extend(connection.held.replace(event));
                } else if self.weather.brings(ReorderedEvents) {
                    events.extend(connection.held.replace(event));
                } else if !self.weather.brings(DroppedEvent) {
                    events.push(event);
                    events.extend(connection.held.take_if(|_| self.rng.bool()));
                }
            }
        }
        let is_last = !connection.is_live || connection.cursors.iter().all(|cursor| cursor.is_done);
        self.transmit(address, connection, events, is_last);
    }

    fn next_event(&mut self, cursor: &mut Cursor) -> Option<String> {
        if cursor.id == LIST { self.server.list_event(cursor) } else { self.server.message(cursor, &mut self.rng) }
    }

    pub fn beat(&mut self, address: Address) {
        let Some(connection) = self.connections.remove(&address) else { return };
        let heads: Vec<_> =
            connection.cursors.iter().map(|cursor| format!(r#""{}":{}"#, cursor.id, cursor.seq)).collect();
        let ping = wire::control("ping", format_args!(r#"{{"time":{},"heads":{{{}}}}}"#, self.now, heads.join(",")));
        self.plan(self.now + HEARTBEAT_MS, Event::Heartbeat(address));
        self.transmit(address, connection, vec![ping], false);
    }

    /// A connection that is not put back is closed, or stalled for ever.
    fn transmit(&mut self, address: Address, mut connection: Connection, events: Vec<String>, is_last: bool) {
        let (mut bytes, mut is_cut, mut is_stalled) = (Vec::new(), false, false);
        let is_offline = self.window(address.window).conditions.offline;
        // The browser parses for an `EventSource`, so its reads are whole events.
        let splits = !self.event_sources.contains(&address);
        for event in events {
            is_cut = self.weather.brings(Cut) || is_offline && self.rng.bool();
            is_stalled = !is_cut && (is_offline || self.weather.brings(Stall));
            if is_cut || is_stalled {
                bytes.extend(&event.as_bytes()[..self.rng.usize(..event.len())]);
                break;
            }
            bytes.extend(event.as_bytes());
        }
        if let Some(buffered) = &mut connection.buffered {
            buffered.append(&mut bytes);
            if is_last && !is_stalled && !is_cut {
                bytes = std::mem::take(buffered);
                connection.free_at = connection.free_at.max(self.now);
                if connection.owes_head {
                    self.send_head(address, connection.free_at);
                }
            }
        }
        while !bytes.is_empty() {
            let end = if splits && self.rng.u8(..3) == 0 { self.rng.usize(1..=bytes.len()) } else { bytes.len() };
            let rest = bytes.split_off(end);
            connection.free_at = connection.free_at.max(self.arrival_time());
            self.plan(connection.free_at, Event::Read(address, Read(std::mem::replace(&mut bytes, rest))));
        }
        if is_cut || is_last && !is_stalled {
            self.plan(connection.free_at.max(self.now), Event::Reply(address, Reply::Http(HttpReply::Closed)));
        } else if !is_stalled {
            self.connections.insert(address, connection);
        }
    }

    pub fn deliver(&mut self, address: Address, bytes: &[u8]) {
        let is_event_source = self.event_sources.contains(&address);
        self.run(address.window, |tab| {
            if !is_event_source {
                tab.engine.handle_bytes(address.operation, bytes);
                return;
            }
            for said in parse([bytes]) {
                let Said::Event { name, data } = said else { continue };
                let event = format!("event: {name}\ndata: {}\n\n", data.replace('\n', "\ndata: "));
                tab.engine.handle_bytes(address.operation, event.as_bytes());
            }
        });
    }
}

fn conflict() -> Answer {
    Answer::Text(409, json!({"error": {"code": "CLIP_CONFLICT"}}).to_string())
}

fn failure(request: &Request) -> Reply {
    Reply::Http(if request.accept == Accept::EventSource { HttpReply::Closed } else { response(0, None, false) })
}
