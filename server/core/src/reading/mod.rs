//! One response that carries any number of streams.

mod cursor;
mod events;
mod follower;
mod list;
mod list_rows;
mod loader;
mod merge;

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;

use async_stream::stream;
use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::stream::select_all;
use futures_util::{Stream, StreamExt, TryStreamExt};
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};
use tokio_util::sync::CancellationToken;

pub use self::cursor::{Cursor, ReadOptions, ReadRequest};
use self::events::Style;
use self::follower::{Connection, Follower, has_ended};
use self::list::ListFollower;
use self::loader::Loader;
use crate::auth::Caller;
use crate::clock::now_ms;
use crate::config::Config;
use crate::error::Error;
use crate::jobs::Records;
use crate::leases::Leases;
use crate::memory::Memory;
use crate::store::{Lease, Store};
use crate::wire::PingEvent;

/// What an open connection holds with nothing to send, and what each of its cursors and agents adds.
const CONNECTION_BYTES: usize = 32 << 10;
const CURSOR_BYTES: usize = 2 << 10;
/// What a list remembers of each row that it has sent.
const LIST_ROW_BYTES: usize = 256;
/// How much a stream reads at once. Many streams on one connection read less each.
const PAGE_BYTES: usize = 256 << 10;
const CONNECTION_PAGE_BYTES: usize = 1 << 20;

pub struct Readers {
    config: Arc<Config>,
    store: Arc<dyn Store>,
    loader: Loader,
    leases: Leases,
    closing: CancellationToken,
    /// Each open response holds a clone.
    open: Arc<()>,
}

impl Readers {
    pub fn new(config: Arc<Config>, store: Arc<dyn Store>, leases: Leases, closing: CancellationToken) -> Self {
        Self { config, loader: Loader::new(store.clone()), store, leases, closing, open: Arc::default() }
    }

    pub fn count(&self) -> usize {
        Arc::strong_count(&self.open) - 1
    }

    fn records(&self) -> Records {
        Records::new(&self.config, self.store.clone())
    }

    /// Whether the reader has all of a finished clip. If the store cannot say, the stream will tell why.
    pub async fn is_at_end(&self, caller: &Caller, cursor: &Cursor, options: ReadOptions) -> bool {
        if cursor.seq == 0 {
            return false;
        }
        let Ok(Some(log)) = self.store.log(&cursor.id).await else { return false };
        has_ended(&log, options)
            && caller.may_read_clip(&cursor.id, &log)
            && log.head == cursor.seq
            && cursor.may_be_in(&log.epoch)
    }

    /// The body of the response. The connection pulls it, so nothing is queued for a reader that has paused.
    pub async fn open(
        &self,
        caller: Caller,
        memory: Memory,
        ReadRequest { cursors, agents, options }: ReadRequest,
    ) -> Result<impl Stream<Item = Bytes> + use<>, Error> {
        let rows: usize = cursors.iter().flat_map(|cursor| &cursor.list).map(|list| list.limit).sum();
        let bytes = CONNECTION_BYTES + CURSOR_BYTES * (cursors.len() + agents.len()) + LIST_ROW_BYTES * rows;
        let reservation = memory.try_reserve(bytes)?;
        let heartbeat = self.config.heartbeat();
        let agents = agents.into_iter().filter(|(channel, _)| caller.may_write(channel));
        let leases = agents.map(|(channel, agent)| Lease::Agent { channel, agent });
        let presence = join_all(leases.map(|lease| self.leases.hold_when_possible(lease, 2 * heartbeat))).await;

        let token_expiry = sleep(caller.time_left());
        let merge_bytes = options.merge.then_some(self.config.frame_bytes);
        let connection = Arc::new(Connection {
            store: self.store.clone(),
            loader: self.loader.clone(),
            leases: self.leases.clone(),
            style: Style { ids: cursors.len() == 1, named: options.named, merge_bytes },
            page_bytes: PAGE_BYTES.min(CONNECTION_PAGE_BYTES.div_ceil(cursors.len())),
            memory,
            caller,
            options,
            heartbeat,
            closing: self.closing.child_token(),
        });
        let ids: Vec<_> = cursors.iter().map(|cursor| cursor.id.clone()).collect();
        let followers = cursors.into_iter().enumerate().map(|(index, cursor)| {
            let batches = match cursor.list.clone() {
                Some(list) => ListFollower::new(connection.clone(), self.records(), cursor, list).follow().boxed(),
                None => Follower::new(connection.clone(), cursor).follow().boxed(),
            };
            batches.map_ok(move |batch| (index, batch))
        });
        let mut batches = interleave(followers.collect());

        let held = (presence, reservation, self.open.clone());
        Ok(stream! {
            let _held = held;
            let mut sent = vec![None; ids.len()];
            let mut pings = interval_at(Instant::now() + heartbeat, heartbeat);
            pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
            let mut token_expiry = pin!(token_expiry);
            loop {
                yield tokio::select! {
                    biased;
                    () = &mut token_expiry => break,
                    _ = pings.tick() => ping(&ids, &sent),
                    batch = batches.next() => {
                        // After a storage error the client sees a drop, and resumes.
                        let Some(Ok((index, batch))) = batch else { break };
                        sent[index] = batch.seq;
                        Bytes::from_owner(batch)
                    }
                };
            }
        })
    }
}

/// `select_all` allocates for each item and then has its task polled once more. The usual single stream is spared that.
fn interleave<S: Stream + Unpin>(streams: Vec<S>) -> impl Stream<Item = S::Item> + Unpin {
    match <[S; 1]>::try_from(streams) {
        Ok([only]) => only.left_stream(),
        Err(streams) => select_all(streams).right_stream(),
    }
}

fn ping(ids: &[String], sent: &[Option<u64>]) -> Bytes {
    let heads = ids.iter().zip(sent).filter_map(|(id, seq)| Some((id.clone(), (*seq)?)));
    events::control("ping", &PingEvent { time: now_ms(), heads: BTreeMap::from_iter(heads) }).into()
}
