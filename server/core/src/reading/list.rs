//! Follows the caller's newest clips. A list has no log: each change is a `sync` with its rows as they are then.

use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use futures_util::Stream;
use tokio::time::{Instant, sleep_until, timeout};

use super::cursor::Cursor;
use super::events;
use super::follower::{Batch, Connection};
use super::list_rows::{KnownRows, Loaded, load_list};
use crate::auth::read_only;
use crate::error::{Error, ErrorCode};
use crate::ids::ListId;
use crate::jobs::Records;
use crate::store::{ListQuery, Watch, list_watch_id};
use crate::wire::SyncEvent;

/// Changes that follow each other within this time share one read and one event.
const PACE: Duration = Duration::from_millis(200);
/// After this many lists in a row were outdated before their rows were read, the connection closes and its reader backs off.
const MAX_TRIES: u32 = 20;

pub struct ListFollower {
    connection: Arc<Connection>,
    records: Records,
    id: String,
    query: ListQuery,
    /// How many events this connection has had.
    head: u64,
    known: Arc<KnownRows>,
}

impl ListFollower {
    pub fn new(connection: Arc<Connection>, records: Records, cursor: Cursor, ListId { limit, tag }: ListId) -> Self {
        let query = ListQuery { owner: connection.caller.user().map(Into::into), tag, limit };
        let known = Arc::new(KnownRows::at(cursor.epoch.as_deref().unwrap_or_default()));
        Self { connection, records, id: cursor.id, query, head: 0, known }
    }

    pub fn follow(mut self) -> impl Stream<Item = Result<Batch, Error>> {
        try_stream! {
            let connection = self.connection.clone();
            if connection.caller.is_guest() {
                yield connection.gone(&self.id, read_only());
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
        let Connection { loader, memory, caller, style, .. } = &*self.connection;
        for _ in 0..MAX_TRIES {
            let load = || load_list(self.records.clone(), self.query.clone(), self.known.clone());
            let (loaded, reservation) = loader.within_budget(memory, load).await?;
            let (entries, known) = match loaded {
                Loaded::Rows { entries, known } => (entries, known),
                Loaded::Outdated => continue,
                Loaded::TooLarge(error) => return Ok(Some(self.connection.gone(&self.id, error))),
            };
            if known.epoch == self.known.epoch && self.head > 0 {
                return Ok(None);
            }
            (self.head, self.known) = (self.head + 1, Arc::new(known));
            let (stream, epoch, head) = (self.id.clone(), self.known.epoch.clone(), self.head);
            let user = caller.user().map(Into::into);
            let sync = SyncEvent { stream, epoch, from: head + 1, head, user, snapshot: None, rows: Some(entries) };
            let events = events::sync(&sync, None, *style);
            return Ok(Some(Batch { events, seq: Some(head), _memory: Some(reservation) }));
        }
        Err(Error::new(ErrorCode::Interrupted, "The list keeps changing while it is read."))
    }
}
