//! Reads from the store for a connection, within the memory budget.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::Semaphore;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::memory::{Memory, Reservation};
use crate::store::{Page, Snapshot, Store, StoreError, StoreFault};

/// A read's size is known only once it is in memory, so only so many are under way on a node.
const CONCURRENT_READS: usize = 32;
const MEMORY_RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// About what a message gains as an event: its id, its `seq` and the framing.
const EVENT_OVERHEAD_BYTES: usize = 100;

#[derive(Clone)]
pub struct Loader {
    store: Arc<dyn Store>,
    reads: Arc<Semaphore>,
}

/// The memory for these messages and for the events that are made of them.
pub fn memory_for<'a>(messages: impl Iterator<Item = &'a Bytes>) -> usize {
    messages.map(|message| 2 * message.len() + EVENT_OVERHEAD_BYTES).sum()
}

impl Loader {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, reads: Arc::new(Semaphore::new(CONCURRENT_READS)) }
    }

    pub async fn page(
        &self,
        memory: &Memory,
        id: &str,
        after: u64,
        max_bytes: usize,
    ) -> Result<(Option<Page>, Reservation), StoreError> {
        let read = || {
            let (store, id) = (self.store.clone(), id.to_owned());
            async move {
                let mut page = store.read(&id, after, max_bytes).await?;
                if let Some(page) = page.as_mut().filter(|page| max_bytes > 0 && page.from <= page.log.head) {
                    // What comes before the damage is still served.
                    page.messages.truncate(page.messages.iter().take_while(|message| is_object(message)).count());
                    if page.messages.is_empty() {
                        return Err(StoreFault::damaged(format!("message {} of {id} cannot be read", page.from)));
                    }
                }
                let bytes = memory_for(page.iter().flat_map(|page| &page.messages));
                Ok((page, bytes))
            }
        };
        self.within_budget(memory, read).await
    }

    pub async fn snapshot(&self, memory: &Memory, id: &str) -> Result<(Option<Snapshot>, Reservation), StoreError> {
        let read = || {
            let (store, id) = (self.store.clone(), id.to_owned());
            async move {
                let snapshot = store.snapshot(&id).await?;
                let states = || snapshot.iter().flat_map(|(_, states)| states).map(|(_, message)| message);
                if !states().all(is_object) {
                    return Err(StoreFault::damaged(format!("a state of {id} cannot be read")));
                }
                let bytes = memory_for(states());
                Ok((snapshot, bytes))
            }
        };
        self.within_budget(memory, read).await
    }

    /// `read` gives a value and its size. One that does not fit is dropped, and read again when there is room.
    pub async fn within_budget<T: Send + 'static, F>(
        &self,
        memory: &Memory,
        read: impl Fn() -> F,
    ) -> Result<(T, Reservation), StoreError>
    where
        F: Future<Output = Result<(T, usize), StoreError>> + Send + 'static,
    {
        let mut needed = 0;
        loop {
            let Ok(mut reservation) = memory.try_reserve(needed) else {
                sleep(MEMORY_RETRY_INTERVAL).await;
                continue;
            };
            let (reads, reading) = (self.reads.clone(), read());
            // A task of its own, because a connection whose reader has paused is not polled.
            let task = AbortOnDropHandle::new(tokio::spawn(async move {
                let _turn = reads.acquire().await?;
                let (value, bytes) = reading.await?;
                Ok::<_, StoreError>((reservation.try_grow_to(bytes).ok().map(|()| (value, reservation)), bytes))
            }));
            match task.await?? {
                (Some(loaded), _) => return Ok(loaded),
                (None, bytes) => needed = bytes,
            }
        }
    }
}

fn is_object(message: &Bytes) -> bool {
    message.starts_with(b"{\"") && message.ends_with(b"}")
}
