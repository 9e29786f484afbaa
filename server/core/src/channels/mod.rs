//! Agents' messages, and those that the server writes about them.

mod registry;

use std::collections::HashSet;
use std::sync::LazyLock;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use paperclip_protocol::SERVER_NAME;
use serde_json::{Value, json};

use crate::auth::Caller;
use crate::clock::now_ms;
use crate::reading::numbered;
use crate::server::Node;
use crate::store::{Append, Appended, Header, StateRule};
use crate::upkeep::AT_ONCE;
use crate::validation::{Shape, parse_json};
use crate::wire::{AgentState, ChannelMessage, StateReport};
use crate::{Error, ErrorCode, digest, frames};
pub use registry::Registry;

/// It depends on the token alone, so it does not tell whether the channel exists.
pub fn not_granted(claim: &str, channel: &str) -> Error {
    Error::new(ErrorCode::NotFound, format!("The token's `{claim}` does not cover {channel}"))
        .suggest(format!("Add the channel to the token's `{claim}`."))
}

/// Stores an agent's message and returns its `seq`.
pub async fn send(
    node: &Node,
    caller: &Caller,
    channel: &str,
    body: &[u8],
    signature: Option<&[u8]>,
) -> Result<u64, Error> {
    static SHAPE: LazyLock<Shape<ChannelMessage>> = LazyLock::new(Shape::new);
    let mut value = parse_json(body, node.config.json_depth)?;
    let message = SHAPE.read(value.clone(), "")?;
    if message.channel != channel {
        return Err(Error::invalid("/channel", "`channel` differs from the channel in the URL"));
    }
    if !caller.may_write(channel) {
        return Err(not_granted("write", channel));
    }
    if message.from == SERVER_NAME {
        return Err(Error::invalid("/from", format!("`{SERVER_NAME}` is the server's own name")));
    }
    if let Some(Err((kind, error))) = node.registry.as_ref().map(|registry| registry.check(&message, body, signature)) {
        let payload = json!({
            "agentId": message.from,
            "type": message.kind,
            "message": error.0.message,
            "details": error.0.details.clone().unwrap_or(json!([]).into()),
        });
        let key = Some(format!("{kind} {}", digest::of_bytes(body)));
        store(node, channel, Append { key, ..from_server(channel, kind, payload) }).await?;
        return Err(error);
    }
    let key = Some(format!("{} {} {}", message.from, message.sequence_id, message.timestamp));
    let state = if message.kind == "state" { Some(state_rule(message)?) } else { None };
    let messages = vec![frames::posted(&mut value, "channel")];
    store(node, channel, Append { messages, key, state, ..Append::default() }).await
}

fn state_rule(message: ChannelMessage) -> Result<(String, StateRule), Error> {
    static SHAPE: LazyLock<Shape<StateReport>> = LazyLock::new(Shape::new);
    let report = SHAPE.read(message.payload.unwrap_or_default(), "/payload")?;
    if report.agent_id != message.from {
        return Err(Error::invalid("/payload/agentId", format!("{} may report only its own state", message.from)));
    }
    let rule = if report.state == AgentState::Ready { StateRule::Reset } else { StateRule::Advance };
    Ok((message.from, rule(message.sequence_id)))
}

async fn store(node: &Node, channel: &str, append: Append) -> Result<u64, Error> {
    loop {
        let epoch = node.store.log_or_create(channel, &Header::default()).await?.epoch;
        let append = Append { epoch, keep: Some(node.config.channel_messages), ..append.clone() };
        if let Appended::At(seq) = node.store.append(channel, append).await? {
            return Ok(seq);
        }
    }
}

fn from_server(channel: &str, kind: &str, payload: Value) -> Append {
    let message = json!({
        "channel": channel,
        "type": kind,
        "from": SERVER_NAME,
        "sequence_id": 0,
        "timestamp": now_ms(),
        "payload": payload,
    });
    Append { messages: vec![frames::encode(&message)], ..Append::default() }
}

/// Reports absent agents as failed, but not one that has left or has just spoken. Of several nodes, one succeeds.
pub async fn report_dead(node: &Node, channel: &str, agents: &HashSet<String>) -> Result<(), Error> {
    let Some((log, states)) = node.store.snapshot(channel).await? else { return Ok(()) };
    let epoch = &log.epoch;
    let report = |(seq, message): (u64, Bytes)| async move {
        let message = numbered(seq, &message)?;
        let agent = message["from"].as_str().unwrap_or_default();
        if !agents.contains(agent) || message["payload"]["left"] == true {
            return Ok(());
        }
        let payload = json!({ "agentId": agent, "state": "failed", "error": format!("{agent} lost its connection") });
        let append = Append {
            epoch: epoch.clone(),
            state: Some((agent.into(), StateRule::Succeed(seq))),
            keep: Some(node.config.channel_messages),
            ..from_server(channel, "state", payload)
        };
        if node.store.append(channel, append).await? != Appended::Refused {
            tracing::info!(channel, agent, "agent lost");
        }
        Ok(())
    };
    stream::iter(states).map(Ok).try_for_each_concurrent(AT_ONCE, report).await
}
