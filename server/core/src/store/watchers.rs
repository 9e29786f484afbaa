//! Hands a store's changes to the readers on this node, without ever waiting for one.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, broadcast};

use super::log::Page;

/// A reader further behind than this many changes goes back to the store.
const BACKLOG: usize = 16;
/// The pages that wait for readers, all together. Past this, readers go back to the store too.
const BACKLOG_BYTES: usize = 64 << 20;

/// An appended page, with its share of `BACKLOG_BYTES`.
type Change = Option<(Arc<Page>, Arc<OwnedSemaphorePermit>)>;

struct Senders {
    all: broadcast::Sender<Change>,
    /// Only the changes that may end a history, for watchers that should not wake at every append.
    endings: broadcast::Sender<Change>,
}

impl Senders {
    fn send(&self, change: Change) {
        if change.as_ref().is_none_or(|(page, _)| page.log.end.is_some()) {
            let _ = self.endings.send(None);
        }
        let _ = self.all.send(change);
    }
}

#[derive(Clone)]
pub struct Watchers {
    senders: Arc<Mutex<HashMap<String, Arc<Senders>>>>,
    backlog: Arc<Semaphore>,
}

impl Default for Watchers {
    fn default() -> Self {
        Self { senders: Arc::default(), backlog: Arc::new(Semaphore::new(BACKLOG_BYTES)) }
    }
}

impl Watchers {
    pub fn watch(&self, id: &str) -> Watch {
        let new = || Arc::new(Senders { all: broadcast::Sender::new(BACKLOG), endings: broadcast::Sender::new(1) });
        let changes = self.senders.lock().entry(id.into()).or_insert_with(new).all.subscribe();
        Watch { changes: Some(changes), id: id.into(), watchers: self.clone() }
    }

    pub fn is_watched(&self, id: &str) -> bool {
        self.senders.lock().contains_key(id)
    }

    /// With the appended page, readers that are up to date need no read. `None` makes them all read.
    pub fn announce(&self, id: &str, page: Option<Page>) {
        let senders = self.senders.lock().get(id).cloned();
        if let Some(senders) = senders {
            senders.send(page.and_then(|page| self.count(page)));
        }
    }

    fn count(&self, page: Page) -> Change {
        let bytes: usize = page.messages.iter().map(Bytes::len).sum();
        let permit = self.backlog.clone().try_acquire_many_owned(bytes.try_into().ok()?).ok()?;
        Some((Arc::new(page), Arc::new(permit)))
    }

    /// Makes every reader read again, after changes may have been missed.
    pub fn announce_all(&self) {
        for senders in self.senders.lock().values() {
            senders.send(None);
        }
    }
}

pub struct Watch {
    changes: Option<broadcast::Receiver<Change>>,
    id: String,
    watchers: Watchers,
}

impl Watch {
    /// Waits for a change: what was appended, or `None` if only a read can tell. Cancel-safe.
    pub async fn changed(&mut self) -> Option<Arc<Page>> {
        self.changes.as_mut()?.recv().await.ok()?.map(|(page, _)| page)
    }

    /// From now on, passes over appends that leave the log open. Changes so far are dropped, so read the log next.
    pub(crate) fn only_endings(&mut self) {
        self.changes = self.watchers.senders.lock().get(&self.id).map(|senders| senders.endings.subscribe());
    }

    /// Drops the changes so far, before a read that will cover them.
    pub fn skip(&mut self) {
        self.changes = self.changes.as_ref().map(broadcast::Receiver::resubscribe);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut senders = self.watchers.senders.lock();
        // Under the lock, so that exactly one of two departing readers sees that it was the last.
        self.changes = None;
        if senders.get(&self.id).is_some_and(|log| log.all.receiver_count() + log.endings.receiver_count() == 0) {
            senders.remove(&self.id);
        }
    }
}
