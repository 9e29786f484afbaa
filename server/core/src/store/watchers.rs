//! Hands a store's changes to the readers on this node, without ever waiting for one.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::broadcast;

use super::log::Page;

/// A reader further behind than this many changes goes back to the store.
const BACKLOG: usize = 16;

type Change = Option<Arc<Page>>;

#[derive(Clone, Default)]
pub struct Watchers(Arc<Mutex<HashMap<String, broadcast::Sender<Change>>>>);

impl Watchers {
    pub fn watch(&self, id: &str) -> Watch {
        let changes = self.0.lock().entry(id.into()).or_insert_with(|| broadcast::Sender::new(BACKLOG)).subscribe();
        Watch { changes: Some(changes), id: id.into(), watchers: self.clone() }
    }

    pub fn is_watched(&self, id: &str) -> bool {
        self.0.lock().contains_key(id)
    }

    /// With the appended page, readers that are up to date need no read. `None` makes them all read.
    pub fn announce(&self, id: &str, page: Option<Page>) {
        let sender = self.0.lock().get(id).cloned();
        if let Some(sender) = sender {
            let _ = sender.send(page.map(Arc::new));
        }
    }

    /// Makes every reader read again, after changes may have been missed.
    pub fn announce_all(&self) {
        for sender in self.0.lock().values() {
            let _ = sender.send(None);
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
        self.changes.as_mut()?.recv().await.ok().flatten()
    }

    /// Drops the changes so far, before a read that will cover them.
    pub fn skip(&mut self) {
        self.changes = self.changes.as_ref().map(broadcast::Receiver::resubscribe);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut senders = self.watchers.0.lock();
        // Under the lock, so that exactly one of two departing readers sees that it was the last.
        self.changes = None;
        if senders.get(&self.id).is_some_and(|sender| sender.receiver_count() == 0) {
            senders.remove(&self.id);
        }
    }
}
