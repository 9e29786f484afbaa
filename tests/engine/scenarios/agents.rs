//! An agent called "me": its handlers, and the breaker, fallback and replay of what it sends to "ocr".

use super::*;
use crate::support::channel::{CHANNEL, event, obituary, report, snapshot};
use crate::support::wire::control;

const SEND: u32 = 10;

/// A page and a channel that takes and echoes whatever the agent posts.
struct Room {
    page: Page,
    connection: Request,
    head: u64,
    /// Since the test last looked.
    posted: Vec<Value>,
}

impl Room {
    fn new() -> Self {
        let mut page = Page::new();
        page.run(|tab| {
            tab.open(CHANNEL, Storage::Memory);
            tab.bind(1, address(CHANNEL, "me"), "scan");
        });
        let connection = page.connect("agent=chn_a:me");
        page.send(&connection, snapshot("e", 0, &[]));
        let mut room = Self { page, connection, head: 0, posted: Vec::new() };
        assert_eq!(room.said(), ["ready"]);
        assert_eq!(room.page.tab.settled[&1], json!({}));
        room
    }

    fn hear(&mut self, message: Value) -> u64 {
        self.head += 1;
        self.page.send(&self.connection, event(self.head, message));
        self.head
    }

    fn take_posts(&mut self) {
        while self.page.requests.iter().any(|request| request.line.ends_with("/messages")) {
            let mut message = self.page.answer("/messages", 200, &json!({"seq": self.head + 1}).to_string()).json();
            message["seq"] = self.hear(message.clone()).into();
            self.posted.push(message);
        }
    }

    /// Each post in short: its type or state, and the `seq` that it acknowledges or replays.
    fn said(&mut self) -> Vec<String> {
        self.take_posts();
        let short = |message: Value| {
            let name = message["payload"]["state"].as_str().or(message["type"].as_str()).unwrap();
            let about = message["payload"]["ack"].as_u64().or(message["replay_of"].as_u64());
            about.map_or(name.into(), |seq| format!("{name} {seq}"))
        };
        self.posted.drain(..).map(short).collect()
    }

    fn wait(&mut self, seconds: u64) -> Vec<String> {
        for _ in 0..seconds {
            self.take_posts();
            self.page.send(&self.connection, control("ping", "{}"));
            self.page.wait(1_000);
        }
        self.said()
    }

    fn send(&mut self, promise: u32) -> Vec<String> {
        self.page.run(|tab| tab.say(promise, address(CHANNEL, "me"), Some("ocr"), "scan", "{}"));
        self.said()
    }

    fn acknowledge(&mut self, state: &str, ack: u64) {
        let mut message = report("ocr", self.head, state);
        (message["payload"]["ack"], message["payload"]["error"]) = (ack.into(), "Blurred.".into());
        self.hear(message);
    }

    fn outcome(&self, promise: u32) -> Option<&Value> {
        self.page.tab.settled.get(&promise)
    }

    fn has_fallen_back(&self, promise: u32) -> bool {
        self.outcome(promise) == Some(&json!({"tripped": true}))
    }

    /// The numbers of the work that handlers were called for.
    fn deliveries(&self) -> Vec<u64> {
        let operations = self.page.operations(CHANNEL).into_iter();
        operations
            .filter(|operation| operation[0] == "deliver")
            .map(|operation| operation[2].as_u64().unwrap())
            .collect()
    }

    fn finish(&mut self, error: Option<&str>) -> Vec<String> {
        let work = *self.deliveries().last().unwrap();
        self.page.command(Command::Finish { agent: address(CHANNEL, "me"), work, error: error.map(String::from) });
        self.said()
    }

    fn reconnect(&mut self, events: String) {
        self.connection = self.page.connect("agent=chn_a:me");
        self.page.send(&self.connection, events);
    }
}

const NOTHING: [&str; 0] = [];
const TRIPPED: [&str; 1] = ["circuit_breaker_tripped"];

#[test]
fn a_send_waits_as_long_as_the_work_takes_and_settles_at_its_end() {
    let mut room = Room::new();
    assert_eq!([room.send(SEND), room.send(SEND + 1)], [["scan"], ["scan"]]);
    room.wait(2);
    [2, 3].into_iter().for_each(|seq| room.acknowledge("processing", seq));
    assert_eq!((room.wait(300), room.outcome(SEND)), (Vec::new(), None));
    room.acknowledge("failed", 3);
    room.acknowledge("done", 2);
    assert_eq!(room.outcome(SEND), Some(&json!({})));
    assert_eq!(room.outcome(SEND + 1).unwrap()["error"]["message"], "Blurred.");
}

#[test]
fn three_seconds_of_silence_trip_the_breaker_and_three_replays_follow() {
    let mut room = Room::new();
    room.send(SEND);
    assert_eq!((room.wait(2), room.outcome(SEND)), (Vec::new(), None));
    assert_eq!(room.wait(1), TRIPPED);
    assert!(room.has_fallen_back(SEND));
    for _ in 0..3 {
        assert_eq!(room.wait(29), NOTHING);
        assert_eq!(room.wait(1), ["scan 2"]);
    }
    assert_eq!(room.wait(600), NOTHING);
}

#[test]
fn a_tripped_target_gets_nothing_until_any_state_of_it_brings_all_that_waits() {
    let mut room = Room::new();
    room.send(SEND);
    assert_eq!(room.wait(3), TRIPPED);
    assert_eq!(room.send(SEND + 1), NOTHING);
    assert!(room.has_fallen_back(SEND + 1));
    room.hear(report("another", 1, "ready"));
    assert_eq!(room.said(), NOTHING);
    room.hear(report("ocr", 1, "ready"));
    assert_eq!(room.said(), ["scan 2", "scan"]);
    [room.head - 1, room.head].into_iter().for_each(|seq| room.acknowledge("done", seq));
    assert_eq!(room.wait(120), NOTHING);
}

#[test]
fn a_target_that_dies_at_work_trips_the_breaker_and_gets_the_message_again() {
    let mut room = Room::new();
    room.send(SEND);
    room.acknowledge("processing", 2);
    room.hear(obituary("ocr"));
    assert_eq!(room.said(), TRIPPED);
    assert!(room.has_fallen_back(SEND));
    room.hear(report("ocr", 1, "ready"));
    assert_eq!(room.said(), ["scan 2"]);
}

#[test]
fn a_target_that_restarts_before_it_is_missed_gets_the_message_again() {
    let mut room = Room::new();
    room.send(SEND);
    room.acknowledge("processing", 2);
    room.hear(report("ocr", 1, "ready"));
    assert_eq!((room.said(), room.outcome(SEND)), (vec!["scan 2".into()], None));
}

#[test]
fn a_late_acknowledgement_ends_the_replays() {
    let mut room = Room::new();
    room.send(SEND);
    assert_eq!(room.wait(10), TRIPPED);
    room.acknowledge("processing", 2);
    room.acknowledge("done", 2);
    assert_eq!(room.wait(120), NOTHING);
}

#[test]
fn a_target_is_not_blamed_while_the_sender_cannot_hear() {
    let mut room = Room::new();
    room.send(SEND);
    room.page.reply(&room.connection, HttpReply::Closed);
    room.page.wait(20_000);
    room.reconnect(sync(CHANNEL, "e", 3, 3));
    room.acknowledge("done", 2);
    assert_eq!((room.said(), room.outcome(SEND)), (Vec::new(), Some(&json!({}))));
}

#[test]
fn an_acknowledgement_may_come_before_the_answer_to_the_post() {
    let mut room = Room::new();
    room.page.run(|tab| tab.say(SEND, address(CHANNEL, "me"), Some("ocr"), "scan", "{}"));
    let post = room.page.request("/messages");
    let seq = room.hear(post.json());
    room.acknowledge("done", seq);
    assert_eq!(room.outcome(SEND), Some(&json!({})));
}

#[test]
fn a_receiver_acknowledges_every_copy_but_handles_the_message_once() {
    let mut room = Room::new();
    let replay = json!({"type": "scan", "from": "ocr", "to": "me", "replay_of": 2});
    room.hear(json!({"type": "scan", "from": "ocr", "to": "me"}));
    assert_eq!(room.said(), ["processing 2"]);
    room.hear(replay.clone());
    assert_eq!(room.said(), ["processing 4"]);
    assert_eq!(room.finish(Some("Blurred.")), ["failed 2", "failed 4"]);
    room.hear(replay);
    assert_eq!(room.said(), ["processing 8", "failed 8"]);
    assert_eq!(room.deliveries().len(), 1);
}

#[test]
fn only_messages_for_an_agent_make_it_report() {
    let mut room = Room::new();
    room.page.command(Command::Listen { agent: address(CHANNEL, "me"), types: vec!["scan".into(), "state".into()] });
    room.page.run(|tab| tab.say(SEND, address(CHANNEL, "me"), None, "scan", "{}"));
    assert_eq!(room.said(), ["scan"]);
    room.hear(json!({"type": "scan", "from": "ocr", "to": "another"}));
    room.hear(json!({"type": "other", "from": "ocr"}));
    room.hear(report("ocr", 1, "ready"));
    assert_eq!((room.said(), room.deliveries().len()), (Vec::new(), 1));
    room.hear(json!({"type": "scan", "from": "ocr"}));
    assert_eq!([room.said(), room.finish(None)], [["processing"], ["done"]]);
    let unhandled = room.hear(json!({"type": "other", "from": "ocr", "to": "me"}));
    assert_eq!(room.said(), [format!("failed {unhandled}")]);
}

#[test]
fn messages_keep_their_order_and_a_resend_is_the_same_bytes() {
    let mut room = Room::new();
    for (promise, kind) in [(SEND, "first"), (SEND + 1, "second"), (SEND + 2, "third")] {
        room.page.run(|tab| tab.say(promise, address(CHANNEL, "me"), None, kind, "{}"));
    }
    let lost = room.page.answer("/messages", 0, "");
    assert_eq!(room.page.refuse("/messages", 400, "VALIDATION_FAILED").body, lost.body);
    assert_eq!(room.said(), ["second", "third"]);
    assert_eq!(room.outcome(SEND).unwrap()["error"]["code"], "VALIDATION_FAILED");
}

#[test]
fn an_agent_that_was_reported_dead_reports_again() {
    let mut room = Room::new();
    room.hear(obituary("me"));
    assert_eq!(room.said(), ["ready"]);
}

#[test]
fn a_lost_log_brings_a_new_ready_and_the_unfinished_sends_again() {
    let mut room = Room::new();
    room.send(SEND);
    room.page.reply(&room.connection, HttpReply::Closed);
    room.head = 0;
    room.reconnect(snapshot("f", 0, &[]));
    assert_eq!(room.said(), ["ready", "scan"]);
}

#[test]
fn leaving_says_so_ends_what_waits_and_closes_the_connection() {
    let mut room = Room::new();
    room.send(SEND);
    room.page.run(|tab| tab.call(2, Call::Unbind(address(CHANNEL, "me"))));
    assert_eq!(room.page.answer("/messages", 200, "{}").json()["payload"]["left"], true);
    assert_eq!(room.outcome(SEND).unwrap()["error"]["code"], "CLIP_CANCELLED");
    assert!(room.outcome(2).is_some() && room.page.has_closed(&room.connection));
    room.page.expect_rest();
}
