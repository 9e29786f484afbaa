//! Follows the caller's newest clips. A list has no log: each change is a `sync` with its rows as they are then.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use futures_util::Stream;
use tokio::time::{Instant, sleep_until, timeout};

use super::cursor::Cursor;
use super::events;
use super::follower::{Batch, Connection};
use super::list_rows::{Loaded, load_entries};
use crate::auth::read_only;
use crate::error::{Error, ErrorCode};
use crate::ids::ListId;
use crate::jobs::Records;
use crate::store::{ListQuery, ListedClip, Watch, list_watch_id};
use crate::wire::SyncEvent;
use crate::{digest, frames};

/// Changes that follow each other within this time share one read and one event.
const PACE: Duration = Duration::from_millis(200);
/// After this many lists in a row were outdated before their rows were read, the connection closes and its reader backs off.
const MAX_TRIES: u32 = 20;

pub struct ListFollower {
    connection: Arc<Connection>,
    records: Records,
    /// Its `seq` counts this connection's events, and its epoch is a digest of the rows that the reader has.
    cursor: Cursor,
    query: ListQuery,
    /// The place of each of those rows, by its version.
    places: HashMap<String, usize>,
}

impl ListFollower {
    pub fn new(connection: Arc<Connection>, records: Records, cursor: Cursor, ListId { limit, tag }: ListId) -> Self {
        let query = ListQuery { owner: connection.caller.user().map(Into::into), tag, limit };
        Self { connection, records, cursor: Cursor { seq: 0, ..cursor }, query, places: HashMap::new() }
    }

    pub fn follow(mut self) -> impl Stream<Item = Result<Batch, Error>> {
        try_stream! {
            let connection = self.connection.clone();
            if connection.caller.is_guest() {
                yield connection.gone(&self.cursor.id, read_only());
                return;
            }
            let watch_id = list_watch_id(self.query.owner.as_deref());
            let mut watch = if connection.options.live { Some(connection.store.watch(&watch_id).await?) } else { None };
            loop {
                watch.iter_mut().for_each(Watch::skip);
                let next_read_at = Instant::now() + PACE;
                if let Some(batch) = self.read().await? {
                    let is_gone = batch.seq.is_none();
                    yield batch;
                    if is_gone {
                        break;
                    }
                }
                let Some(watch) = &mut watch else { break };
                // A read now and then makes up for an announcement that a store has lost.
                let change = timeout(connection.heartbeat, watch.changed());
                let Some(_) = connection.closing.run_until_cancelled(change).await else { break };
                sleep_until(next_read_at).await;
            }
        }
    }

    /// `None` if this connection has sent the list as it is.
    async fn read(&mut self) -> Result<Option<Batch>, Error> {
        let Connection { store, loader, memory, caller, style, .. } = &*self.connection;
        for _ in 0..MAX_TRIES {
            let clips = store.list(&self.query).await?;
            let versions: Vec<_> = clips.iter().map(version).collect();
            let epoch = &digest::of_bytes(versions.concat().as_bytes())[..16];
            let is_known = self.cursor.epoch.as_deref() == Some(epoch);
            if is_known && self.cursor.seq > 0 {
                return Ok(None);
            }
            let place = |index| if is_known { Some(index) } else { self.places.get(&versions[index]).copied() };
            let wanted: Arc<[_]> = clips.into_iter().enumerate().map(|(index, clip)| (clip, place(index))).collect();
            let (loaded, reservation) =
                loader.within_budget(memory, || load_entries(self.records.clone(), wanted.clone())).await?;
            let rows = match loaded {
                Loaded::Entries(entries) => Some(entries),
                Loaded::Outdated => continue,
                Loaded::TooLarge(error) => return Ok(Some(self.connection.gone(&self.cursor.id, error))),
            };
            (self.cursor.seq, self.cursor.epoch) = (self.cursor.seq + 1, Some(epoch.into()));
            self.places = versions.into_iter().zip(0..).collect();
            let (stream, head, user) = (self.cursor.id.clone(), self.cursor.seq, caller.user().map(Into::into));
            let sync = SyncEvent { stream, epoch: epoch.into(), from: head + 1, head, user, snapshot: None, rows };
            let events = events::sync(&sync, None, *style);
            return Ok(Some(Batch { events, seq: Some(head), _memory: Some(reservation) }));
        }
        Err(Error::new(ErrorCode::Interrupted, "The list keeps changing while it is read."))
    }
}

/// It changes whenever the clip's row does.
fn version(ListedClip { id, epoch, end, standing, .. }: &ListedClip) -> String {
    String::from_utf8_lossy(&frames::encode(&(id, &**epoch, end.is_some(), standing))).into()
}
