//! One response that carries any number of streams.

mod events;
mod follower;
mod merge;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;

use async_stream::stream;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::future::try_join_all;
use futures_util::stream::select_all;
use futures_util::{StreamExt, TryStreamExt};
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};

use crate::Error;
use crate::auth::Caller;
use crate::clock::now_ms;
use crate::server::Node;
use crate::store::Lease;
use crate::upkeep::Holder;
use crate::wire::PingEvent;
use events::Style;
pub use events::numbered;
use follower::Follower;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Clip,
    Session,
    Channel,
}

impl Kind {
    pub fn of(id: &str) -> Self {
        match id {
            _ if id.starts_with("chn_") => Self::Channel,
            _ if id.starts_with("pc-") => Self::Session,
            _ => Self::Clip,
        }
    }
}

/// The last message that a reader has.
pub struct Cursor {
    pub id: String,
    seq: u64,
    epoch: Option<Arc<str>>,
}

impl Cursor {
    pub fn start(id: String) -> Self {
        Self { id, seq: 0, epoch: None }
    }

    /// `position` is `<seq>[:<epoch>]`.
    pub fn parse(id: &str, position: &str) -> Option<Self> {
        let (seq, epoch) = position.split_once(':').unwrap_or((position, ""));
        let epoch = (!epoch.is_empty()).then(|| epoch.into());
        Some(Self { id: id.into(), seq: seq.parse::<u64>().ok()?.min(1 << 53), epoch })
    }

    fn may_be_in(&self, epoch: &str) -> bool {
        self.epoch.as_deref().is_none_or(|own| own == epoch)
    }
}

pub struct Reading {
    pub cursors: Vec<Cursor>,
    /// (channel, agent)
    pub agents: Vec<(String, String)>,
    pub live: bool,
    pub merge: bool,
    /// Names each event after its envelope's `payload.type`.
    pub named: bool,
}

impl Reading {
    pub fn live(cursor: Cursor) -> Self {
        Self { cursors: vec![cursor], agents: Vec::new(), live: true, merge: false, named: false }
    }
}

/// Whether the reader has all of a finished clip.
pub async fn is_at_end(node: &Node, caller: &Caller, cursor: &Cursor) -> Result<bool, Error> {
    if cursor.seq == 0 {
        return Ok(false);
    }
    let log = node.store.log(&cursor.id).await?.filter(|log| log.end.is_some() && caller.owns(log));
    Ok(log.is_some_and(|log| log.head == cursor.seq && cursor.may_be_in(&log.epoch)))
}

pub async fn respond(node: Arc<Node>, caller: Caller, reading: Reading) -> Result<Response, Error> {
    let heartbeat = node.config.heartbeat();
    let agents = reading.agents.into_iter().filter(|(channel, _)| caller.may_write(channel));
    let presence = agents.map(|(channel, agent)| Holder::new(&node, Lease::Agent { channel, agent }, 2 * heartbeat));
    let presence = try_join_all(presence).await?;

    let merge_bytes = reading.merge.then_some(node.config.frame_bytes);
    let style = Style { ids: reading.cursors.len() == 1, named: reading.named, merge_bytes };
    let ids: Vec<_> = reading.cursors.iter().map(|cursor| cursor.id.clone()).collect();
    let mut parts = select_all(reading.cursors.into_iter().enumerate().map(|(index, cursor)| {
        let follower = Follower::new(node.clone(), caller.clone(), cursor, style);
        follower.follow(reading.live).map_ok(move |part| (index, part)).boxed()
    }));

    // The connection pulls, so nothing is read or queued for a reader that has paused.
    let body = stream! {
        let _presence = presence;
        let mut sent = vec![None; ids.len()];
        let mut pings = interval_at(Instant::now() + heartbeat, heartbeat);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut expiry, mut closing) = (pin!(sleep(caller.time_left())), pin!(node.closing.child_token().cancelled_owned()));
        loop {
            let events = tokio::select! {
                biased;
                () = &mut expiry => break,
                _ = pings.tick() => {
                    let heads = ids.iter().zip(&sent).filter_map(|(id, seq)| Some((id.clone(), (*seq)?)));
                    events::control("ping", &PingEvent { time: now_ms(), heads: BTreeMap::from_iter(heads) })
                }
                part = parts.next() => {
                    // After a storage error the client sees a drop, and resumes.
                    let Some(Ok((index, part))) = part else { break };
                    sent[index] = part.seq;
                    part.events
                }
                () = &mut closing => break,
            };
            yield Ok::<_, Infallible>(events);
        }
    };
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache, no-transform"),
        ("x-accel-buffering", "no"),
    ];
    Ok((headers, Body::from_stream(body)).into_response())
}
