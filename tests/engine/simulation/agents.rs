//! One agent sends work to another, while connections drop, posts are lost, the receiver is killed and the log is lost.

use std::collections::BTreeSet;

use crate::support::tab::{Storage, address};
use fastrand::Rng;
use paperclip::boundary::{Body, Command};
use paperclip::engine::action::HttpReply;
use serde_json::{Value, json};

use crate::support::channel::{CHANNEL, event, obituary, snapshot};
use crate::support::page::{Page, Request};
use crate::support::shown::Delta;
use crate::support::wire::{control, sync};
use crate::support::{for_seeds, pick};

const TICK_MS: u64 = 250;
const AWAY_TICKS: u32 = 16;
const FIRST_SEND: u32 = 100;

#[derive(Default)]
struct Log {
    epoch: u32,
    messages: Vec<Value>,
}

struct Process {
    id: &'static str,
    page: Page,
    /// With the epoch and the `seq` that it has been sent.
    connection: Option<(Request, u32, usize)>,
    away_ticks: u32,
    /// The operations that have been looked at.
    seen: usize,
    /// The work that handlers are busy with, and the send that each is for.
    running: Vec<(u64, u64)>,
    handled: BTreeSet<u64>,
}

impl Log {
    /// A resend gets the first one's `seq`.
    fn append(&mut self, message: Value) -> usize {
        let earlier = self.messages.iter().position(|earlier| *earlier == message && message["sequence_id"] != 0);
        if earlier.is_none() {
            self.messages.push(message);
        }
        earlier.map_or(self.messages.len(), |place| place + 1)
    }

    fn snapshot(&self) -> String {
        let latest = |id| self.messages.iter().rfind(|message| message["payload"]["agentId"] == id).cloned();
        let states: Vec<_> = ["sender", "receiver"].into_iter().filter_map(latest).collect();
        snapshot(&self.epoch.to_string(), self.messages.len() as u64, &states)
    }
}

impl Process {
    fn launch(id: &'static str, now: u64) -> Self {
        let mut page = Page { now, ..Page::new() };
        page.run(|tab| {
            tab.open(CHANNEL, Storage::Memory);
            tab.bind(1, address(CHANNEL, id), "scan");
        });
        Self { id, page, connection: None, away_ticks: 0, seen: 0, running: Vec::new(), handled: BTreeSet::new() }
    }

    /// `loss` is the chance, in percent, that a request, an answer or a connection is lost.
    fn tick(&mut self, log: &mut Log, rng: &mut Rng, loss: u8) {
        self.page.wait(TICK_MS);
        for request in std::mem::take(&mut self.page.requests) {
            if rng.u8(..100) < loss {
                self.page.reply(&request, self.page.response(0, None));
            } else if let Body::Json { json, .. } = &request.body {
                let answer = json!({"seq": log.append(serde_json::from_str(json).unwrap())}).to_string();
                self.page
                    .reply(&request, self.page.response(if rng.u8(..100) < loss { 502 } else { 200 }, Some(&answer)));
            } else {
                self.connect(request, log);
            }
        }
        let is_cut = |(request, ..): &mut (Request, u32, usize)| {
            self.page.aborted.contains(&request.operation) || rng.u8(..100) < loss / 4
        };
        if let Some((request, ..)) = self.connection.take_if(is_cut) {
            self.page.reply(&request, HttpReply::Closed);
        }
        let Some((request, epoch, seq)) = &mut self.connection else { return self.be_away(log) };
        self.away_ticks = 0;
        let mut events = control("ping", "{}");
        if std::mem::replace(epoch, log.epoch) != log.epoch {
            events += &log.snapshot();
        } else {
            events.extend(log.messages.iter().zip(1..).skip(*seq).map(|(message, seq)| event(seq, message.clone())));
        }
        *seq = log.messages.len();
        self.page.send(request, events);
    }

    fn connect(&mut self, request: Request, log: &Log) {
        let cursor = request.line.split('&').find_map(|pair| pair.strip_prefix("cursor=chn_a:")).unwrap();
        let seq = cursor.strip_suffix(&format!(":{}", log.epoch)).map(|seq| seq.parse::<usize>().unwrap());
        let resume = |seq| sync(CHANNEL, &log.epoch.to_string(), seq + 1, log.messages.len());
        self.page.reply(&request, self.page.response(200, None));
        self.page.send(&request, seq.map_or(log.snapshot(), resume));
        self.connection = Some((request, log.epoch, seq.unwrap_or(log.messages.len())));
    }

    fn be_away(&mut self, log: &mut Log) {
        self.away_ticks += 1;
        if self.away_ticks == AWAY_TICKS {
            log.append(obituary(self.id));
        }
    }

    /// Starts and ends handlers. Returns the send whose handler has ended, if any.
    fn work(&mut self, rng: &mut Rng) -> Option<u64> {
        let deltas = &self.page.shown(CHANNEL).content.0;
        for delta in &deltas[std::mem::replace(&mut self.seen, deltas.len())..] {
            if let Delta::Operation(operation) = delta
                && operation[0] == "deliver"
            {
                let send = operation[3]["payload"].as_u64().unwrap();
                assert!(self.handled.insert(send), "one process handled send {send} twice");
                self.running.push((operation[2].as_u64().unwrap(), send));
            }
        }
        let (work, send) = self.running.pop_if(|_| rng.u8(..4) == 0)?;
        self.page.command(Command::Finish { agent: address(CHANNEL, self.id), work, error: None });
        Some(send)
    }
}

#[test]
fn every_send_is_settled_and_handled_at_least_once() {
    for_seeds(0..1_000, |rng| {
        let mut log = Log { epoch: 1, ..Log::default() };
        let [mut sender, mut receiver] = ["sender", "receiver"].map(|id| Process::launch(id, Page::new().now));
        let (loss, loses_log, mut kills) = (pick(rng, &[0, 10, 40, 70]), rng.u8(..4) == 0, rng.u8(..=3));
        let (mut sends, mut done, mut dead_ticks, mut quiet_ticks) = (FIRST_SEND..FIRST_SEND, BTreeSet::new(), 0, 0);
        for tick in 0.. {
            let is_stormy = tick < 80;
            match rng.u8(..40) {
                0..4 if is_stormy => {
                    let send = sends.end;
                    sender.page.run(|tab| {
                        tab.say(send, address(CHANNEL, "sender"), Some("receiver"), "scan", &send.to_string())
                    });
                    sends.end += 1;
                }
                4 if is_stormy && dead_ticks == 0 && kills > 0 => {
                    (kills, dead_ticks) = (kills - 1, pick(rng, &[1, 8, 30]))
                }
                5 if is_stormy && loses_log => log = Log { epoch: log.epoch + 1, ..Log::default() },
                _ => {}
            }
            let (loss, length) = (if is_stormy { loss } else { 0 }, log.messages.len());
            sender.tick(&mut log, rng, loss);
            if dead_ticks == 0 {
                receiver.tick(&mut log, rng, loss);
                done.extend(receiver.work(rng));
            } else {
                receiver.be_away(&mut log);
                dead_ticks -= 1;
                if dead_ticks == 0 {
                    receiver = Process::launch("receiver", sender.page.now);
                }
            }
            // For longer than any backoff, and than the time between replays.
            quiet_ticks = if is_stormy || log.messages.len() > length { 0 } else { quiet_ticks + 1 };
            if quiet_ticks * TICK_MS > 35_000 {
                break;
            }
            assert!(tick < 2_000, "the agents never stop talking");
        }
        for send in sends {
            assert!(sender.page.tab.settled.contains_key(&send), "send {send} was never settled");
            assert!(done.contains(&send.into()), "send {send} was never handled");
        }
    });
}
