//! Hands a store's changes to the readers on this node, without ever waiting for one.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, broadcast};

use super::log::Page;
use super::pace::SharedPace;

/// A reader further behind than this many changes goes back to the store.
const BACKLOG: usize = 16;
/// The pages that wait for readers, all together. Past this, readers go back to the store too.
const BACKLOG_BYTES: usize = 64 << 20;

/// An appended page, with its share of `BACKLOG_BYTES`.
type Change = Option<(Arc<Page>, Arc<OwnedSemaphorePermit>)>;

/// What the watchers of one log share.
struct WatchedLog {
    changes: broadcast::Sender<Change>,
    /// Only the changes that may end a history, so that a job does not wake at each of its own appends.
    endings: broadcast::Sender<Change>,
    pace: SharedPace,
}

impl WatchedLog {
    fn new() -> Self {
        let (changes, endings) = (broadcast::Sender::new(BACKLOG), broadcast::Sender::new(1));
        Self { changes, endings, pace: SharedPace::default() }
    }

    fn send(&self, change: Change) {
        if change.as_ref().is_none_or(|(page, _)| page.log.end.is_some()) {
            let _ = self.endings.send(None);
        }
        let _ = self.changes.send(change);
    }
}

struct Entry {
    log: Arc<WatchedLog>,
    watches: usize,
}

#[derive(Clone)]
pub struct Watchers {
    entries: Arc<Mutex<HashMap<String, Entry>>>,
    backlog: Arc<Semaphore>,
}

impl Default for Watchers {
    fn default() -> Self {
        Self { entries: Arc::default(), backlog: Arc::new(Semaphore::new(BACKLOG_BYTES)) }
    }
}

impl Watchers {
    pub fn watch(&self, id: &str) -> Watch {
        let mut entries = self.entries.lock();
        let entry = entries.entry(id.into()).or_insert_with(|| Entry { log: WatchedLog::new().into(), watches: 0 });
        entry.watches += 1;
        Watch { changes: entry.log.changes.subscribe(), log: entry.log.clone(), id: id.into(), watchers: self.clone() }
    }

    pub fn is_watched(&self, id: &str) -> bool {
        self.entries.lock().contains_key(id)
    }

    /// Says that no other node watches this log, or that one may. Only in the first case does a clip's job know all of
    /// its readers, and so store its text no more often than they want it.
    pub fn set_all_readers_local(&self, id: &str, are_local: bool) {
        if let Some(entry) = self.entries.lock().get(id) {
            entry.log.pace.set_all_readers_local(are_local);
        }
    }

    /// With the appended page, readers that are up to date need no read. `None` makes them all read.
    pub fn announce(&self, id: &str, page: Option<Page>) {
        let log = self.entries.lock().get(id).map(|entry| entry.log.clone());
        if let Some(log) = log {
            log.send(page.and_then(|page| self.count(page)));
        }
    }

    fn count(&self, page: Page) -> Change {
        let bytes: usize = page.messages.iter().map(Bytes::len).sum();
        let permit = self.backlog.clone().try_acquire_many_owned(bytes.try_into().ok()?).ok()?;
        Some((Arc::new(page), Arc::new(permit)))
    }

    /// Makes every reader read again, after changes may have been missed.
    pub fn announce_all(&self) {
        for entry in self.entries.lock().values() {
            entry.log.send(None);
        }
    }
}

pub struct Watch {
    changes: broadcast::Receiver<Change>,
    log: Arc<WatchedLog>,
    id: String,
    watchers: Watchers,
}

impl Watch {
    /// Waits for a change: what was appended, or `None` if only a read can tell. Cancel-safe.
    pub async fn changed(&mut self) -> Option<Arc<Page>> {
        self.changes.recv().await.ok()?.map(|(page, _)| page)
    }

    /// From now on, passes over appends that leave the log open. Changes so far are dropped, so read the log next.
    pub(crate) fn only_endings(mut self) -> Self {
        self.changes = self.log.endings.subscribe();
        self
    }

    pub(crate) fn pace(&self) -> &SharedPace {
        &self.log.pace
    }

    /// Drops the changes so far, before a read that will cover them.
    pub fn skip(&mut self) {
        self.changes = self.changes.resubscribe();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut entries = self.watchers.entries.lock();
        match entries.get_mut(&self.id) {
            Some(entry) if entry.watches > 1 => entry.watches -= 1,
            _ => drop(entries.remove(&self.id)),
        }
    }
}
