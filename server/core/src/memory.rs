//! One budget for the memory that callers and backends can make the server use.
//!
//! A request that does not fit is refused at once. A job that does not fit waits, since it may have been paid for.
//!
//! | What | Counts as |
//! |---|---|
//! | A request's body | its declared length; a start's until its job ends or a worker claims it |
//! | Parsing and storing a start | three more times its size, with two large ones taken in at a time |
//! | A worker's write; the checkpoints for its claim | four times and twice their size |
//! | Loading a stored request; what a reader has not yet taken | twice its size |
//! | An open stream; a part on its way | 32 KiB and 2 KiB for each cursor; 192 KiB |
//! | An open list | 256 bytes for each row of its `limit` |
//! | A request to a model | four times its size, until the answer begins |
//! | A request to a worker | its size and three times its inline files, until the answer begins |
//! | An answer with over 256 KiB in one line, event or unfinished item | 8 MiB, or 64 MiB once that passes 2 MiB |
//! | The analyzer | six times its input, up to five eighths of the budget; 24 times below 4 MiB, up to 24 MiB |

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tokio::sync::{Mutex, Notify};

use crate::config::USER_SHARES;
use crate::error::Error;
use crate::per_user::PerUser;

const SMALL_BYTES: usize = 1 << 20;

/// A handle on the budget. Reserve memory before you allocate it, and keep the [`Reservation`] until it is freed.
#[derive(Clone)]
pub struct Memory {
    budget: Arc<Budget>,
    /// The share of the user on whose behalf this handle reserves.
    user: Option<Arc<Account>>,
}

struct Budget {
    total: Account,
    users: PerUser<Account>,
    /// The bytes that jobs have waited for and still hold.
    granted: AtomicUsize,
    released: Notify,
}

struct Account {
    limit: usize,
    used: AtomicUsize,
    /// The first of those that wait holds this, so that they are served in order.
    turn: Mutex<()>,
}

/// Bytes of the budget, which are given back when this is dropped.
pub struct Reservation {
    budget: Arc<Budget>,
    user: Option<Arc<Account>>,
    bytes: usize,
    is_granted: bool,
}

impl Memory {
    pub fn new(limit: usize) -> Self {
        let total = Account::new(limit);
        let budget = Budget { total, users: PerUser::new(), granted: AtomicUsize::new(0), released: Notify::new() };
        Self { budget: Arc::new(budget), user: None }
    }

    pub(crate) fn used(&self) -> usize {
        self.budget.total.used.load(SeqCst)
    }

    pub(crate) fn for_user(&self, user: Option<&str>) -> Self {
        let Budget { total, users, .. } = &*self.budget;
        let user = user.map(|user| users.get_or_create(user, || Account::new(total.limit / USER_SHARES)));
        Self { budget: self.budget.clone(), user }
    }

    /// The most that [`Self::reserve`] grants at once.
    pub fn largest_reservation(&self) -> usize {
        self.budget.total.limit / 8 * 5
    }

    /// Waits until `bytes` are free. Two jobs that each wait while they hold a reservation can wait for ever, so reserve
    /// all that a step needs at once.
    pub async fn reserve(&self, bytes: usize) -> Result<Reservation, Error> {
        let Budget { total, granted, released, .. } = &*self.budget;
        if bytes > self.largest_reservation() {
            return Err(Error::too_large("The memory that the job needs", "memory_bytes", total.limit));
        }
        if total.is_small(bytes) {
            return Ok(self.charge(bytes));
        }
        // Each user has one place in the line, so nobody waits behind all of another's jobs.
        let _users_turn = match &self.user {
            Some(user) => Some(user.turn.lock().await),
            None => None,
        };
        let _turn = total.turn.lock().await;
        // One job always goes on, or the requests of the jobs queued behind it could block it for ever.
        while granted.load(SeqCst) > 0 && total.used.load(SeqCst) + bytes > total.ceiling(bytes) {
            released.notified().await;
        }
        granted.fetch_add(bytes, SeqCst);
        let mut reservation = self.charge(bytes);
        reservation.is_granted = true;
        Ok(reservation)
    }

    /// Counts bytes that are in memory already. It never waits or refuses.
    pub fn charge(&self, bytes: usize) -> Reservation {
        self.budget.total.used.fetch_add(bytes, SeqCst);
        Reservation { budget: self.budget.clone(), user: None, bytes, is_granted: false }
    }

    /// Reserves for a request, within its user's share, or refuses it at once.
    pub(crate) fn try_reserve(&self, bytes: usize) -> Result<Reservation, Error> {
        let mut reservation = self.charge(0);
        reservation.user = self.user.clone();
        reservation.try_grow_to(bytes)?;
        Ok(reservation)
    }
}

impl Account {
    fn new(limit: usize) -> Self {
        Self { limit, used: AtomicUsize::new(0), turn: Mutex::new(()) }
    }

    fn is_small(&self, bytes: usize) -> bool {
        bytes <= SMALL_BYTES.min(self.limit / 64)
    }

    /// The last eighth is kept for small reservations, so that large ones cannot stop everything else.
    fn ceiling(&self, bytes: usize) -> usize {
        if self.is_small(bytes) { self.limit } else { self.limit / 8 * 7 }
    }

    fn try_grow(&self, held: usize, wanted: usize) -> bool {
        let grow = |used: usize| {
            let others = used - held;
            // A nearly idle server takes any legal request, or sending it again could never succeed.
            (others + wanted <= self.ceiling(wanted) || others <= self.limit / 8).then_some(others + wanted)
        };
        self.used.fetch_update(SeqCst, SeqCst, grow).is_ok()
    }
}

impl Reservation {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Makes this hold at least `bytes`, or leaves it as it is and refuses.
    pub(crate) fn try_grow_to(&mut self, bytes: usize) -> Result<(), Error> {
        if bytes <= self.bytes {
            return Ok(());
        }
        if self.user.as_ref().is_some_and(|user| !user.try_grow(self.bytes, bytes)) {
            return Err(Error::busy("You have too much under way at once", "your share of memory_bytes"));
        }
        if !self.budget.total.try_grow(self.bytes, bytes) {
            self.release_from_user(bytes - self.bytes);
            return Err(Error::busy("The server is busy", "memory_bytes"));
        }
        self.bytes = bytes;
        Ok(())
    }

    fn release_from_user(&self, bytes: usize) {
        if let Some(user) = &self.user {
            user.used.fetch_sub(bytes, SeqCst);
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release_from_user(self.bytes);
        if self.is_granted {
            self.budget.granted.fetch_sub(self.bytes, SeqCst);
        }
        self.budget.total.used.fetch_sub(self.bytes, SeqCst);
        self.budget.released.notify_one();
    }
}
