//! A channel's messages, as they are read and as they are written.

use std::rc::Rc;

use serde::Serialize;

use crate::engine::json::{Json, RawJson};
use crate::protocol::SERVER_NAME;

pub struct Message<'a> {
    pub json: &'a str,
    pub kind: String,
    pub from: String,
    pub to: String,
    pub seq: u64,
    pub sequence_id: u64,
    pub timestamp: u64,
    pub replay_of: u64,
    pub delivery_id: Option<Rc<str>>,
    pub report: Option<Report<'a>>,
}

/// The payload of a `state` message.
pub struct Report<'a> {
    pub agent: String,
    pub state: State,
    pub error: Json<'a>,
    pub ack: Acknowledged,
    /// The agent has the acknowledged message, but is still busy with an earlier one.
    pub is_waiting: bool,
    pub has_left: bool,
    /// The server says that the agent is dead.
    pub by_server: bool,
}

/// The directed message that a report answers. A `seq` can mean another message in a new history, and an id cannot.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Acknowledged {
    /// 0 for none.
    pub seq: u64,
    pub delivery_id: Option<Rc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ready,
    Processing,
    Done,
    Failed,
}

impl<'a> Message<'a> {
    pub fn read(json: &'a str) -> Option<Self> {
        let keys = ["type", "from", "to", "seq", "sequence_id", "timestamp", "replay_of", "delivery_id", "payload"];
        let [kind, from, to, seq, sequence_id, timestamp, replay_of, delivery_id, payload] =
            Json::object(json.as_bytes(), keys)?;
        let (kind, from) = (kind.string(), from.string());
        Some(Self {
            json,
            report: if kind == "state" { Report::read(payload, &from) } else { None },
            kind,
            from,
            to: to.string(),
            seq: seq.count(),
            sequence_id: sequence_id.count(),
            timestamp: timestamp.count(),
            replay_of: replay_of.count(),
            delivery_id: delivery_id.text().map(Rc::from),
        })
    }
}

impl<'a> Report<'a> {
    fn read(payload: Json<'a>, from: &str) -> Option<Self> {
        let [agent, state, error, ack, ack_id, waiting, left] =
            payload.fields(["agentId", "state", "error", "ack", "ack_id", "waiting", "left"]);
        let (agent, by_server) = (agent.string(), from == SERVER_NAME);
        let state = match &*state.text()? {
            "ready" => State::Ready,
            "processing" => State::Processing,
            "done" => State::Done,
            "failed" => State::Failed,
            _ => return None,
        };
        let ack = Acknowledged { seq: ack.count(), delivery_id: ack_id.text().map(Rc::from) };
        let (is_waiting, has_left) = (waiting.is_true(), left.is_true());
        (by_server || agent == from).then_some(Self { agent, state, error, ack, is_waiting, has_left, by_server })
    }
}

/// A message on its way out. The agent fills in the last four fields when its turn comes.
#[derive(Clone, Debug, Default, Serialize)]
pub struct OutgoingMessage {
    #[serde(rename = "type")]
    pub kind: String,
    pub payload: RawJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery_id: Option<Rc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay_of: Option<u64>,
    pub channel: String,
    pub from: String,
    pub sequence_id: u64,
    pub timestamp: u64,
}

#[derive(Serialize)]
pub struct OutgoingReport<'a> {
    #[serde(rename = "agentId")]
    pub agent: &'a str,
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ack: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ack_id: Option<Rc<str>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub waiting: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub left: bool,
}

impl OutgoingMessage {
    pub fn new(kind: &str, payload: RawJson) -> Self {
        Self { kind: kind.into(), payload, ..Self::default() }
    }
}

impl<'a> OutgoingReport<'a> {
    pub fn new(agent: &'a str, state: State, ack: Acknowledged) -> Self {
        let (ack_id, ack) = (ack.delivery_id, (ack.seq > 0).then_some(ack.seq));
        Self { agent, state, error: None, ack, ack_id, waiting: false, left: false }
    }

    pub fn into_message(self) -> OutgoingMessage {
        OutgoingMessage::new("state", RawJson::of(&self))
    }
}
