//! One budget for the memory that callers and backends can make the server use.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::error::Error;

/// A handle on the budget. Reserve memory before you allocate it, and keep the [`Reservation`] until it is freed.
#[derive(Clone)]
pub struct Memory(Arc<Budget>);

struct Budget {
    limit: usize,
    used: Mutex<usize>,
    /// Held by the first of those that wait, so that they are served in order.
    turn: tokio::sync::Mutex<()>,
    released: Notify,
}

/// Bytes of the budget, given back when this is dropped.
pub struct Reservation {
    memory: Memory,
    bytes: usize,
}

impl Memory {
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Budget { limit, used: Mutex::new(0), turn: Default::default(), released: Notify::new() }))
    }

    /// The most that [`Self::reserve`] grants at once.
    pub fn largest_reservation(&self) -> usize {
        self.0.limit / 8 * 5
    }

    /// Waits until `bytes` are free. Two jobs that each wait while they hold a reservation can wait for ever, so reserve
    /// all that a step needs at once.
    pub async fn reserve(&self, bytes: usize) -> Result<Reservation, Error> {
        if bytes > self.largest_reservation() {
            return Err(Error::too_large("The memory that the job needs", "memory_bytes", self.0.limit));
        }
        let _turn = self.0.turn.lock().await;
        while *self.0.used.lock() + bytes > self.0.limit {
            self.0.released.notified().await;
        }
        Ok(self.charge(bytes))
    }

    /// Counts bytes that are in memory already. It never waits or refuses.
    pub fn charge(&self, bytes: usize) -> Reservation {
        *self.0.used.lock() += bytes;
        Reservation { memory: self.clone(), bytes }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        *self.memory.0.used.lock() -= self.bytes;
        self.memory.0.released.notify_one();
    }
}
