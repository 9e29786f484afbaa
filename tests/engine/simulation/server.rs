//! The server as the protocol describes it. It keeps every history that it ever had, to judge the tabs by.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::output::{self, Chunk};
use crate::support::shown::{Content, Delta};
use crate::support::{pick, wire};

pub const SESSION: &str = "pc-a";
/// Where there are logins, every tab has this user's scope, and every log is theirs.
pub const OWNER: &str = "alice";
pub const STRANGER: &str = "bob";
/// The message of every error frame, which tells it from an error of the client's own.
pub const FROM_THE_LOG: &str = "From the log.";

#[derive(Clone)]
enum Entry {
    Chunk(Chunk),
    /// The frame that closes this question. The job waits before it.
    Answered(String),
    /// The members of any other message.
    Other(String),
}

pub struct History {
    epoch: String,
    attempt: u64,
    /// Those past `head` are yet to be produced.
    entries: Vec<Entry>,
    head: usize,
    /// "completed" or an error code; empty for a session.
    pub ending: &'static str,
    pub content: Content,
}

#[derive(Default)]
pub struct Log {
    pub histories: Vec<History>,
    pub runs: usize,
    pub has_had_cancel: bool,
    pub parts: BTreeSet<u64>,
    /// The server keeps the request, and the job has checkpoints.
    pub is_durable: bool,
    /// The winning answer to each question.
    pub answers: BTreeMap<String, Value>,
}

#[derive(Debug)]
pub struct Cursor {
    pub id: String,
    pub seq: usize,
    pub epoch: String,
    pub is_synced: bool,
    pub is_done: bool,
    /// `retries=true`.
    pub awaits_retry: bool,
    pub user: Option<&'static str>,
    /// What a reader of the list was last sent.
    pub rows: Vec<Value>,
}

#[derive(Default)]
pub struct Server {
    pub logs: BTreeMap<String, Log>,
    /// The paths of the deletes and the bodies of the envelopes that it has taken.
    pub done: BTreeSet<String>,
    /// Each of the owner's lists that it has sent.
    pub lists: Vec<Vec<Value>>,
}

impl History {
    pub fn is_whole(&self) -> bool {
        self.head == self.entries.len()
    }

    /// Whether the error table lets a client start the job again by itself.
    pub fn invites_retry(&self) -> bool {
        matches!(self.ending, "CLIP_TIMEOUT" | "CLIP_INTERRUPTED") && chunks(&self.entries).is_empty()
    }

    /// Ends the log at its head.
    fn end_now(&mut self, ending: &'static str) {
        self.entries.truncate(self.head);
        self.plan_end(ending);
        self.head += 1;
    }

    fn plan_end(&mut self, ending: &'static str) {
        let error = format!(r#""type":"error","error":{{"code":"{ending}","message":"{FROM_THE_LOG}"}}"#);
        self.entries.push(Entry::Other(if ending == "completed" { wire::COMPLETED.into() } else { error }));
        (self.ending, self.content) = (ending, output::content(&chunks(&self.entries)));
    }

    fn plan_job(&mut self, rng: &mut Rng, fails: bool) {
        let stage = format!(r#""type":"processing","progress":{}"#, rng.u8(..100));
        let (items, longest) = (rng.usize(1..6), pick(rng, &[2, 6, 40]));
        self.entries.push(Entry::Other(stage));
        self.entries.extend(output::random(rng, items, longest).into_iter().map(Entry::Chunk));
        if fails {
            let length = rng.usize(1..=self.entries.len());
            self.entries.truncate(pick(rng, &[2, length]));
        }
        self.plan_end(if fails {
            pick(rng, &["CLIP_TIMEOUT", "CLIP_INTERRUPTED", "CLIP_FAILED"])
        } else {
            "completed"
        });
    }

    fn plan_question(&mut self, id: String, rng: &mut Rng) {
        let is_answer = |entry: &Entry| matches!(entry, Entry::Answered(_));
        let earliest = self.entries.iter().rposition(is_answer).map_or(1, |place| place + 1);
        let place = rng.usize(earliest..self.entries.len());
        let question = format!(r#""type":"question","question":{{"id":"{id}","data":null}}"#);
        self.entries.splice(place..place, [Entry::Other(question), Entry::Answered(id)]);
    }

    /// The id of the question that the job waits at.
    pub fn open_question(&self) -> Option<&str> {
        if let Entry::Answered(id) = self.entries.get(self.head)? { Some(id) } else { None }
    }

    fn plan_envelopes(&mut self, rng: &mut Rng) {
        for _ in 0..rng.u8(1..8) {
            let (seq, payload) = (self.entries.len() + 1, json!({"type": "step", "data": rng.u32(..)}));
            self.entries.push(Entry::Other(format!(r#""payload":{payload}"#)));
            let envelope = json!({"paperclip_id": SESSION, "seq": seq, "payload": payload});
            self.content.push(Delta::Operation(json!(["envelope", "result", envelope])));
        }
    }
}

fn chunks(entries: &[Entry]) -> Vec<&Chunk> {
    entries.iter().filter_map(|entry| if let Entry::Chunk(chunk) = entry { Some(chunk) } else { None }).collect()
}

impl Log {
    fn begin(&mut self, attempt: u64, entries: Vec<Entry>) -> &mut History {
        let (epoch, head) = (format!("e{}", self.histories.len()), entries.len());
        self.histories.push_mut(History { epoch, attempt, entries, head, ending: "", content: Content::default() })
    }

    fn begin_attempt(&mut self, attempt: u64) -> &mut History {
        let stored = self.is_durable && self.runs > 0;
        let handshake = format!(r#""type":"handshake","version":"1.2","attempt":{attempt},"stored":{stored}"#);
        self.begin(attempt, vec![Entry::Other(handshake)])
    }

    /// False for a conflict.
    pub fn start(&mut self, attempt: u64, rng: &mut Rng, fails: bool, asks: bool) -> bool {
        match self.histories.last() {
            Some(history) if attempt <= history.attempt => true,
            Some(history) if !history.is_whole() || history.ending == "completed" => false,
            _ => {
                self.runs += 1;
                let questions = if asks && self.is_durable { rng.u8(1..=2) } else { 0 };
                let history = self.begin_attempt(attempt);
                history.plan_job(rng, fails);
                (0..questions).for_each(|number| history.plan_question(format!("q{attempt}-{number}"), rng));
                true
            }
        }
    }

    pub fn cancel(&mut self, attempt: Option<u64>) {
        self.has_had_cancel = true;
        let attempt = attempt.or(self.histories.last().map(|history| history.attempt)).unwrap_or(1);
        if let Some(history) = self.histories.last_mut() {
            if attempt >= history.attempt && !history.is_whole() {
                history.end_now("CLIP_CANCELLED");
            }
            if attempt <= history.attempt || history.ending == "completed" {
                return;
            }
        }
        self.begin_attempt(attempt).end_now("CLIP_CANCELLED");
    }

    /// Adds a few messages.
    pub fn produce(&mut self, rng: &mut Rng) {
        if let Some(history) = self.histories.last_mut() {
            for _ in 0..rng.usize(1..5) {
                history.head += usize::from(!history.is_whole() && history.open_question().is_none());
            }
        }
    }

    /// False for a conflict.
    pub fn answer(&mut self, question: &str, value: &Value) -> bool {
        if let Some(history) = self.histories.last_mut().filter(|history| history.open_question() == Some(question)) {
            history.head += 1;
            self.answers.insert(question.into(), value.clone());
        }
        self.answers.get(question) == Some(value)
    }

    /// The worker dies, and the job goes on from a checkpoint. What came after that is taken back.
    pub fn take_back(&mut self, rng: &mut Rng) {
        let Some(old) = self.histories.last().filter(|_| self.is_durable && self.is_running()) else { return };
        let last_answer = old.entries[..old.head].iter().rposition(|entry| matches!(entry, Entry::Answered(_)));
        let checkpoint = rng.usize(last_answer.map_or(1, |place| place + 1)..=old.head);
        let (entries, ending, content) = (old.entries.clone(), old.ending, old.content.clone());
        let history = self.begin(old.attempt, entries);
        (history.head, history.ending, history.content) = (checkpoint, ending, content);
    }

    pub fn is_running(&self) -> bool {
        self.histories.last().is_some_and(|history| !history.is_whole() && history.open_question().is_none())
    }

    pub fn open_session(&mut self, rng: &mut Rng) {
        self.begin(0, Vec::new()).plan_envelopes(rng);
    }

    /// The store loses messages that it had sent, and other ones take their numbers.
    pub fn lose_tail(&mut self, rng: &mut Rng) {
        let Some(old) = self.histories.last().filter(|history| history.head > 1) else { return };
        let (attempt, kept) = (old.attempt, rng.usize(1..old.head));
        let entries = old.entries[..kept].to_vec();
        if old.ending.is_empty() {
            let content = Content(old.content.0[..kept].to_vec());
            let history = self.begin(attempt, entries);
            history.content = content;
            history.plan_envelopes(rng);
        } else if rng.bool() {
            self.begin(attempt, entries).end_now("CLIP_INTERRUPTED");
        } else {
            self.begin_attempt(attempt).plan_job(rng, false);
        }
    }
}

impl Server {
    pub fn log(&mut self, id: &str) -> &mut Log {
        self.logs.entry(id.into()).or_default()
    }

    pub fn current(&self, id: &str) -> Option<&History> {
        self.logs.get(id)?.histories.last()
    }

    fn readable(&self, cursor: &Cursor) -> Option<&History> {
        self.current(&cursor.id).filter(|_| cursor.user != Some(STRANGER))
    }

    pub fn is_at_end(&self, cursor: &Cursor) -> bool {
        self.current(&cursor.id).is_some_and(|history| {
            let is_final = history.ending == "completed" || !history.ending.is_empty() && !cursor.awaits_retry;
            let has_ended = history.is_whole() && is_final && cursor.user != Some(STRANGER);
            has_ended && cursor.seq == history.head && (cursor.epoch.is_empty() || cursor.epoch == history.epoch)
        })
    }

    /// The `sync` or `gone` that the reader is owed before any more messages.
    pub fn control(&self, cursor: &mut Cursor) -> Option<String> {
        let (epoch, head) = match self.readable(cursor) {
            Some(history) => (&*history.epoch, history.head),
            None if cursor.id == SESSION => ("0", 0),
            None => {
                cursor.is_done = true;
                let gone = json!({"stream": cursor.id, "error": {"code": "CLIP_NOT_FOUND"}, "user": cursor.user});
                return Some(wire::control("gone", gone));
            }
        };
        if cursor.is_synced && cursor.epoch == epoch {
            return None;
        }
        if cursor.seq > head || !cursor.epoch.is_empty() && cursor.epoch != epoch {
            cursor.seq = 0;
        }
        (cursor.epoch, cursor.is_synced) = (epoch.into(), true);
        let sync =
            json!({"stream": cursor.id, "epoch": epoch, "from": cursor.seq + 1, "head": head, "user": cursor.user});
        Some(wire::control("sync", sync))
    }

    /// The next event after the cursor, which may be several messages merged.
    pub fn message(&self, cursor: &mut Cursor, rng: &mut Rng) -> Option<String> {
        let history = self.readable(cursor)?;
        cursor.is_done = cursor.seq == history.head && self.is_at_end(cursor);
        let merges = |entry: &Entry, next: &Entry| match (entry, next) {
            (Entry::Chunk(chunk), Entry::Chunk(next)) => chunk.merges_with(next) && rng.bool(),
            _ => false,
        };
        let run = history.entries[cursor.seq..history.head].chunk_by(merges).next()?;
        let seq = cursor.seq + 1;
        cursor.seq += run.len();
        Some(match run {
            [Entry::Answered(id)] => {
                wire::frame(&cursor.id, seq, &format!(r#""type":"answered","question_id":"{id}""#))
            }
            [Entry::Other(members)] => wire::frame(&cursor.id, seq, members),
            _ => wire::frame(&cursor.id, seq, &output::members(&chunks(run))),
        })
    }
}
