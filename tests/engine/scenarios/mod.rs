//! The client's side of the protocol, rule by rule, with the test playing the server.

mod agents;
mod bare;
mod cache;
mod channels;
mod durable;
mod frames;
mod gateways;
mod jobs;
mod lists;
mod many_clips;
mod reconnecting;
mod sessions;
mod uploads;
mod users;

use paperclip::boundary::{Accept, Body, Call, ClipQuery, Command, Config, Event, PreparedStart, SendFailure};
use paperclip::engine::Conditions;
use paperclip::engine::action::{HttpReply, Response, ResponseBody};
use serde_json::{Value, json};

use crate::support::page::{Page, Request, response};
use crate::support::shown::{Delta, with_whole_numbers};
use crate::support::tab::{ALL_CLIPS, CONFIG, Storage, address};
use crate::support::wire::{HANDSHAKE, chunk, frame, sync};

const CLIP: &str = "clp_a";
const MINUTE: u64 = 60_000;
const OFFLINE: Conditions = Conditions { offline: true, hidden: false, frozen: false, has_service_worker: false };

/// The frame of `CLIP` that brings its chunk number `seq - 1`.
fn text(seq: usize, text: &str) -> String {
    frame(CLIP, seq, &chunk(seq - 1, text))
}

fn failure(id: &str, seq: usize, error: Value) -> String {
    frame(id, seq, &format!(r#""type":"error","error":{error}"#))
}

fn opening(id: &str, epoch: &str) -> String {
    sync(id, epoch, 1, 1) + &frame(id, 1, HANDSHAKE)
}

/// A page that watches `CLIP` and shows "a", at `seq` 2 of epoch "e".
fn reading(storage: Storage) -> (Page, Request) {
    let mut page = Page::new();
    page.watch(CLIP, storage);
    let connection = page.connect("/stream");
    page.send(&connection, opening(CLIP, "e") + &text(2, "a"));
    (page, connection)
}

impl Request {
    fn attempt(&self) -> u64 {
        let Body::Start { attempt, .. } = self.body else { panic!("{self:?} is no start") };
        attempt
    }

    fn json(&self) -> Value {
        let Body::Json { json, .. } = &self.body else { panic!("{self:?} has no JSON") };
        serde_json::from_str(json).unwrap()
    }
}

impl Page {
    fn start(&mut self, id: &str, files: &[(&str, u64)]) {
        let files = files.iter().map(|&(id, size)| (id.into(), size)).collect();
        let start = PreparedStart { id: id.into(), is_cached: true, auto_retry: true, files, ..Default::default() };
        self.run(|tab| tab.start(start));
    }

    /// Answers the next request for `part`.
    #[track_caller]
    fn answer(&mut self, part: &str, status: u16, body: &str) -> Request {
        let request = self.request(part);
        self.reply(&request, self.response(status, Some(body)));
        request
    }

    #[track_caller]
    fn refuse(&mut self, part: &str, status: u16, code: &str) -> Request {
        self.answer(part, status, &json!({"error": {"code": code, "message": "No."}}).to_string())
    }

    /// Answers the next request for `part` with a `Retry-After` header.
    #[track_caller]
    fn put_off(&mut self, part: &str, status: u16, ms: u64) -> Request {
        let request = self.request(part);
        let body = ResponseBody::Text(String::new());
        self.reply(&request, HttpReply::Response(Response { status, retry_after: Some(ms), is_marked: true, body }));
        request
    }

    /// Something other than the server answers the next request for `part`.
    #[track_caller]
    fn intercept(&mut self, part: &str, status: u16, body: &str) -> Request {
        let request = self.request(part);
        self.reply(&request, response(status, Some(body), false));
        request
    }

    /// The next request for `part` cannot be put together.
    #[track_caller]
    fn fail_to_send(&mut self, part: &str, failure: SendFailure) {
        let request = self.request(part);
        self.reply(&request, HttpReply::Failed(failure));
    }

    fn set(&mut self, conditions: Conditions) {
        self.run(|tab| tab.engine.handle_conditions(conditions));
    }

    fn field(&self, name: &str) -> &Value {
        self.shown(CLIP).get(name)
    }

    fn text(&self) -> String {
        let texts = self.shown(CLIP).content.0.iter();
        texts.filter_map(|delta| if let Delta::Text(text) = delta { Some(&**text) } else { None }).collect()
    }

    fn operations(&self, id: &str) -> Vec<&Value> {
        let deltas = self.shown(id).content.0.iter();
        deltas
            .filter_map(|delta| if let Delta::Operation(operation) = delta { Some(operation) } else { None })
            .collect()
    }

    fn diagnostics(&self) -> Value {
        with_whole_numbers(json!(self.tab.engine.diagnostics(0.0).streams.first()))
    }

    fn has_closed(&self, request: &Request) -> bool {
        self.aborted.contains(&request.operation)
    }

    #[track_caller]
    fn expect_no_request_for(&mut self, ms: u64) {
        self.wait(ms);
        let open: Vec<_> = self.requests.iter().filter(|request| !self.has_closed(request)).collect();
        assert!(open.is_empty(), "{open:#?}");
    }

    /// Nothing more is sent, and no timer runs.
    #[track_caller]
    fn expect_rest(&mut self) {
        self.wait(10 * MINUTE);
        assert!(self.requests.is_empty(), "{:#?}", self.requests);
        assert_eq!(self.tab.wake_at, None);
    }
}
