//! Follows one log from a cursor.

use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use futures_util::Stream;
use serde_json::Value;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

use super::events::{self, Style};
use super::{Cursor, Kind};
use crate::auth::Caller;
use crate::server::Node;
use crate::store::{Lease, Log, Page, Watch};
use crate::upkeep::Holder;
use crate::wire::{GoneEvent, SyncEvent};
use crate::{Error, channels, clips};

/// The epoch of a session or channel that has no log yet. A reader that has seen it is owed every message from 1.
const NO_LOG: &str = "0";
const PAGE_BYTES: usize = 256 << 10;

/// Events to send, and the stream's last `seq` after them. A stream that is gone has none.
pub struct Part {
    pub events: Vec<u8>,
    pub seq: Option<u64>,
}

pub struct Follower {
    node: Arc<Node>,
    caller: Caller,
    cursor: Cursor,
    kind: Kind,
    style: Style,
    /// Whether this connection has had a `sync` for the stream.
    synced: bool,
    /// The head that the last `sync` stated.
    synced_head: u64,
    /// The newest `seq` known to be stored.
    head: u64,
    /// Nothing comes after `head`.
    ended: bool,
    watching: Option<Holder>,
}

impl Follower {
    pub fn new(node: Arc<Node>, caller: Caller, cursor: Cursor, style: Style) -> Self {
        let kind = Kind::of(&cursor.id);
        Self { node, caller, cursor, kind, style, synced: false, synced_head: 0, head: 0, ended: false, watching: None }
    }

    pub fn follow(mut self, live: bool) -> impl Stream<Item = Result<Part, Error>> {
        try_stream! {
            let mut watch = if live { Some(self.node.store.watch(&self.cursor.id).await?) } else { None };
            // A read now and then makes up for an announcement that a store has lost.
            let heartbeat = self.node.config.heartbeat();
            let mut checks = interval_at(Instant::now() + heartbeat, heartbeat);
            checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            let mut announced: Option<Arc<Page>> = None;
            loop {
                let part = match announced.take() {
                    Some(page) => self.advance(&page),
                    None => {
                        watch.iter_mut().for_each(Watch::skip);
                        self.read().await?
                    }
                };
                if !part.events.is_empty() {
                    yield part;
                }
                match &mut watch {
                    None if self.cursor.seq >= self.synced_head => break,
                    _ if self.cursor.seq < self.head => {}
                    Some(watch) if !self.ended => announced = self.wait(watch, &mut checks).await,
                    _ => break,
                }
            }
        }
    }

    /// The page that continues the cursor, or `None` when it takes a read to go on.
    async fn wait(&self, watch: &mut Watch, checks: &mut Interval) -> Option<Arc<Page>> {
        loop {
            let page = tokio::select! {
                biased;
                page = watch.changed() => page?,
                _ = checks.tick() => return None,
            };
            if !self.cursor.may_be_in(&page.log.epoch) {
                // Someone else's session must stay as quiet as a missing one, and cost as little.
                if self.may_read(&page.log) {
                    return None;
                }
            } else if page.log.head > self.cursor.seq {
                return (page.from == self.cursor.seq + 1).then_some(page);
            }
        }
    }

    fn may_read(&self, log: &Log) -> bool {
        match self.kind {
            Kind::Clip => self.caller.owns(log),
            Kind::Session => self.caller.owns(log) || self.caller.may_read(&self.cursor.id),
            Kind::Channel => self.caller.may_read(&self.cursor.id),
        }
    }

    async fn read(&mut self) -> Result<Part, Error> {
        if self.kind == Kind::Channel && !self.caller.may_read(&self.cursor.id) {
            return Ok(self.gone(channels::not_granted("read", &self.cursor.id)));
        }
        let joins_channel = self.kind == Kind::Channel && self.cursor.seq == 0 && self.cursor.epoch.is_none();
        let max_bytes = if joins_channel { 0 } else { PAGE_BYTES };
        let page = self.node.store.read(&self.cursor.id, self.cursor.seq, max_bytes).await?;
        let Some(page) = page.filter(|page| self.may_read(&page.log)) else { return Ok(self.missing()) };
        let Page { log, from, .. } = &page;
        let saw_no_log = self.cursor.seq == 0 && self.cursor.may_be_in(NO_LOG);
        let continues = (saw_no_log || self.cursor.may_be_in(&log.epoch))
            && *from == self.cursor.seq + 1
            && self.cursor.seq <= log.head;
        if self.kind == Kind::Channel && (joins_channel || !continues) {
            return self.snapshot().await;
        }
        if !continues {
            self.watch_clip(log).await?;
            return Ok(self.sync(&log.epoch, 0, log.head, None));
        }
        if self.synced && self.cursor.may_be_in(&log.epoch) {
            return Ok(self.advance(&page));
        }
        self.watch_clip(log).await?;
        let mut part = self.sync(&log.epoch, self.cursor.seq, log.head, None);
        let next = self.advance(&page);
        part.events.extend(next.events);
        Ok(Part { seq: next.seq, ..part })
    }

    /// Keeps a clip with `cancel_if_unwatched_ms` alive.
    async fn watch_clip(&mut self, log: &Log) -> Result<(), Error> {
        if let Some(ms) = log.header.cancel_if_unwatched_ms.filter(|_| log.end.is_none()) {
            let lease = Lease::Reader { clip: self.cursor.id.clone(), attempt: log.header.attempt };
            self.watching = Some(Holder::new(&self.node, lease, Duration::from_millis(ms)).await?);
        }
        Ok(())
    }

    async fn snapshot(&mut self) -> Result<Part, Error> {
        let Some((log, states)) = self.node.store.snapshot(&self.cursor.id).await? else { return Ok(self.missing()) };
        let states = states.iter().map(|(seq, message)| events::numbered(*seq, message)).collect::<Result<_, _>>()?;
        Ok(self.sync(&log.epoch, log.head, log.head, Some(states)))
    }

    fn missing(&mut self) -> Part {
        match self.kind {
            Kind::Clip => self.gone(clips::not_found()),
            _ if self.synced && self.cursor.may_be_in(NO_LOG) => Part { events: Vec::new(), seq: Some(0) },
            kind => self.sync(&NO_LOG.into(), 0, 0, (kind == Kind::Channel).then(Vec::new)),
        }
    }

    fn gone(&mut self, error: Error) -> Part {
        (self.head, self.ended) = (0, true);
        Part {
            events: events::control("gone", &GoneEvent { stream: self.cursor.id.clone(), error: error.0 }),
            seq: None,
        }
    }

    /// Puts the cursor at `seq` of this history, and tells the reader.
    fn sync(&mut self, epoch: &Arc<str>, seq: u64, head: u64, snapshot: Option<Vec<Value>>) -> Part {
        (self.cursor.seq, self.cursor.epoch) = (seq, Some(epoch.clone()));
        (self.synced, self.synced_head, self.head, self.ended) = (true, head, head, false);
        let (stream, user) = (self.cursor.id.clone(), self.caller.user());
        let sync = SyncEvent { stream, epoch: epoch.to_string(), from: seq + 1, head, user, snapshot };
        Part { events: events::sync(&sync, self.style), seq: Some(seq) }
    }

    fn advance(&mut self, page: &Page) -> Part {
        self.cursor.seq += page.messages.len() as u64;
        (self.head, self.ended) = (page.log.head, page.log.end.is_some());
        let clip_id = (self.kind == Kind::Clip).then_some(self.cursor.id.as_str());
        Part { events: events::messages(page, clip_id, self.style), seq: Some(self.cursor.seq) }
    }
}
