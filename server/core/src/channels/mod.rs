//! Agents' messages, and those that the server writes about them.

mod message;
mod registry;

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use paperclip_protocol::SERVER_NAME;
use serde_json::{Value, json};

use self::message::Message;
use self::registry::Registry;
use crate::auth::{Caller, not_granted};
use crate::clock::now_ms;
use crate::config::Config;
use crate::error::Error;
use crate::store::{Append, Appended, CONCURRENT_CALLS, Header, StateRule, Store, StoreError};
use crate::validation::WireSchema;
use crate::wire::{AgentState, ChannelMessage, StateReport};
use crate::{digest, frames, json};

pub struct Channels {
    config: Arc<Config>,
    store: Arc<dyn Store>,
    registry: Option<Registry>,
}

impl Channels {
    /// Fails if a file of the schemas folder is faulty.
    pub fn new(config: Arc<Config>, store: Arc<dyn Store>) -> Result<Self, String> {
        let registry = config.schemas.as_deref().map(Registry::load).transpose()?;
        Ok(Self { config, store, registry })
    }

    /// Stores an agent's message and returns its `seq`.
    pub async fn send(
        &self,
        caller: &Caller,
        channel: &str,
        body: Vec<u8>,
        signature: Option<&[u8]>,
    ) -> Result<u64, Error> {
        static SCHEMA: LazyLock<WireSchema> = LazyLock::new(WireSchema::of::<ChannelMessage>);
        let json = json::clean(body.clone(), self.config.json_depth)?;
        let message: Message<'_> = SCHEMA.read(&json, "")?;
        if message.channel != channel {
            return Err(Error::invalid("/channel", "`channel` differs from the channel in the URL."));
        }
        if !caller.may_write(channel) {
            return Err(not_granted("write", channel));
        }
        if message.from == SERVER_NAME {
            return Err(Error::invalid("/from", format!("`{SERVER_NAME}` is the server's own name.")));
        }
        if let Some(Err((kind, error))) = self.registry.as_ref().map(|agents| agents.check(&message, &body, signature))
        {
            let payload = json!({
                "agentId": message.from,
                "type": message.kind,
                "message": error.0.message,
                "details": error.0.details.clone().unwrap_or_else(|| json!([]).into()),
            });
            let key = Some(format!("{kind} {}", digest::of_bytes(&body)));
            self.append(channel, Append { key, ..from_server(channel, kind, payload) }).await?;
            return Err(error);
        }
        let key = Some(format!("{} {} {}", message.from, message.sequence_id, message.timestamp));
        let state = (message.kind == "state").then(|| state_rule(&message)).transpose()?;
        let messages = vec![frames::posted(&json, "channel").into()];
        // Only the stored copy waits for the store.
        drop((body, json));
        self.append(channel, Append { messages, key, state, ..Append::default() }).await
    }

    async fn append(&self, channel: &str, append: Append) -> Result<u64, Error> {
        loop {
            let epoch = self.store.log_or_create(channel, &Header::default()).await?.epoch;
            let append = Append { epoch, keep: Some(self.config.channel_messages), ..append.clone() };
            if let Appended::At(seq) = self.store.append(channel, append).await? {
                return Ok(seq);
            }
        }
    }

    /// Reports absent agents as failed, but not one that has left or has just spoken. Of several nodes, one succeeds.
    pub async fn report_dead(&self, channel: &str, agents: &HashSet<String>) -> Result<(), StoreError> {
        let Some((log, states)) = self.store.snapshot(channel).await? else { return Ok(()) };
        let epoch = &log.epoch;
        let report = |(seq, message): (u64, Bytes)| async move {
            let Some(agent) = bound_agent(&message).filter(|agent| agents.contains(agent)) else { return Ok(()) };
            let payload =
                json!({ "agentId": agent, "state": "failed", "error": format!("{agent} lost its connection") });
            let append = Append {
                epoch: epoch.clone(),
                state: Some((agent.clone(), StateRule::Succeed(seq))),
                keep: Some(self.config.channel_messages),
                ..from_server(channel, "state", payload)
            };
            if self.store.append(channel, append).await? != Appended::Refused {
                tracing::info!(channel, agent, "agent lost");
            }
            Ok(())
        };
        stream::iter(states).map(Ok).try_for_each_concurrent(CONCURRENT_CALLS, report).await
    }
}

/// The sender of a stored `state` message, unless it says that it has left.
fn bound_agent(state: &[u8]) -> Option<String> {
    let message: Message<'_> = serde_json::from_slice(state).ok()?;
    let report: StateReport = serde_json::from_str(message.payload()).ok()?;
    (report.left != Some(true)).then_some(message.from)
}

fn state_rule(message: &Message<'_>) -> Result<(String, StateRule), Error> {
    static SCHEMA: LazyLock<WireSchema> = LazyLock::new(WireSchema::of::<StateReport>);
    let report: StateReport = SCHEMA.read(message.payload(), "/payload")?;
    if report.agent_id != message.from {
        return Err(Error::invalid("/payload/agentId", format!("{} may report only its own state.", message.from)));
    }
    let rule = if report.state == AgentState::Ready { StateRule::Reset } else { StateRule::Advance };
    Ok((report.agent_id, rule(message.sequence_id)))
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
