//! The thread that owns the database. It runs whatever calls wait as one transaction, so a thousand jobs share each sync
//! to disk.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::backup::RunningBackup;
use super::database::Database;
use super::space;
use crate::store::fault::{Result, StoreError, StoreFault};
use crate::store::watchers::Watchers;

/// A transaction takes no more calls after this long, which bounds the delay that it adds.
const BATCH_TIME: Duration = Duration::from_millis(10);
/// A sync costs as much as a hundred appends. With many clips streaming, commits are spaced to share each among more.
const SPACING_PER_CLIP: Duration = Duration::from_micros(10);
const MAX_SPACING: Duration = Duration::from_millis(10);
const CHORE_INTERVAL: Duration = Duration::from_millis(100);
const FAILED_CHORE_INTERVAL: Duration = Duration::from_secs(5);
const ROOM_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// After the disk was full, the file gives back this many freed pages, so that uploads have room too. Shrinking is slow,
/// and so is not done otherwise.
const SHRINK_PAGES: i64 = 65_536;

/// Work for the database. It runs again if its transaction fails through another call.
pub trait Call: Send {
    /// An error means that the transaction must be rolled back.
    fn run(&mut self, database: &mut Database) -> Result<()>;

    fn answer(self: Box<Self>, failure: Option<StoreError>);
}

struct TypedCall<T, F> {
    work: F,
    outcome: Option<Result<T>>,
    sender: oneshot::Sender<Result<T>>,
}

pub fn call<T: Send + 'static>(
    work: impl FnMut(&mut Database) -> Result<T> + Send + 'static,
) -> (Box<dyn Call>, oneshot::Receiver<Result<T>>) {
    let (sender, receiver) = oneshot::channel();
    (Box::new(TypedCall { work, outcome: None, sender }), receiver)
}

impl<T: Send, F: FnMut(&mut Database) -> Result<T> + Send> Call for TypedCall<T, F> {
    fn run(&mut self, database: &mut Database) -> Result<()> {
        match (self.work)(database) {
            // The database raises a fault of its own only before it has changed anything.
            Err(cause) if StoreFault::of(&cause).is_none() => return Err(cause),
            outcome => self.outcome = Some(outcome),
        }
        Ok(())
    }

    fn answer(self: Box<Self>, failure: Option<StoreError>) {
        if let Some(outcome) = failure.map(Err).or(self.outcome) {
            let _ = self.sender.send(outcome);
        }
    }
}

/// Housekeeping, which joins a batch now and then.
struct Chore {
    work: fn(&mut Database) -> Result<()>,
    due: Instant,
    outcome: Option<oneshot::Receiver<Result<()>>>,
}

impl Chore {
    fn call_if_due(&mut self, now: Instant) -> Option<Box<dyn Call>> {
        if let Some(Ok(Err(cause))) = self.outcome.take().map(|mut outcome| outcome.try_recv()) {
            tracing::error!(%cause, "cannot tidy the store");
            self.due = now + FAILED_CHORE_INTERVAL;
        }
        if now < self.due {
            return None;
        }
        let (call, outcome) = call(self.work);
        (self.due, self.outcome) = (now + CHORE_INTERVAL, Some(outcome));
        Some(call)
    }
}

pub struct StoreThread {
    database: Database,
    watchers: Watchers,
    room_checked: Instant,
    pages_to_give_back: i64,
}

impl StoreThread {
    pub fn new(database: Database, watchers: Watchers) -> Self {
        let mut thread = Self { database, watchers, room_checked: Instant::now(), pages_to_give_back: 0 };
        thread.check_room();
        thread
    }

    pub fn serve(mut self, inbox: &Receiver<Box<dyn Call>>) {
        let mut chores =
            [Database::cut_journal, Database::purge].map(|work| Chore { work, due: Instant::now(), outcome: None });
        loop {
            self.database.backup = self.database.backup.take().and_then(RunningBackup::step);
            let idle_time = if self.database.backup.is_some() { Duration::ZERO } else { CHORE_INTERVAL };
            let first = match inbox.recv_timeout(idle_time) {
                Ok(call) => Some(call),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return space::checkpoint(&self.database.connection),
            };
            let began = Instant::now();
            let batch = chores.iter_mut().filter_map(|chore| chore.call_if_due(began)).chain(first).collect();
            let mut more = std::iter::from_fn(|| (began.elapsed() < BATCH_TIME).then(|| inbox.try_recv().ok())?);
            self.run_batch(batch, &mut more);
            self.look_after_space();
            let spacing = (SPACING_PER_CLIP * self.database.streaming_clips() as u32).min(MAX_SPACING);
            std::thread::sleep(spacing.saturating_sub(began.elapsed()));
        }
    }

    /// A batch that fails is run again in halves, so that in the end only the call at fault fails.
    fn run_batch(&mut self, mut batch: Vec<Box<dyn Call>>, more: &mut dyn Iterator<Item = Box<dyn Call>>) {
        let mut outcome = self.commit(&mut batch, more);
        if is_full(&outcome) {
            // It may be only the write-ahead log that has no room.
            space::checkpoint(&self.database.connection);
            outcome = self.commit(&mut batch, &mut std::iter::empty());
        }
        if outcome.is_err() && batch.len() > 1 {
            let second_half = batch.split_off(batch.len() / 2);
            self.run_batch(batch, &mut std::iter::empty());
            return self.run_batch(second_half, &mut std::iter::empty());
        }
        if is_full(&outcome) && !self.database.is_full {
            self.free_reserve();
            outcome = self.commit(&mut batch, &mut std::iter::empty());
        }
        self.database.changes.drain(..).for_each(|(id, page)| self.watchers.announce(&id, page));
        self.database.changed_lists.drain().for_each(|id| self.watchers.announce(&id, None));
        let mut failure = outcome.err();
        batch.into_iter().for_each(|call| call.answer(failure.take()));
    }

    /// Runs the batch as one transaction, and adds to it from `more`.
    fn commit(&mut self, batch: &mut Vec<Box<dyn Call>>, more: &mut dyn Iterator<Item = Box<dyn Call>>) -> Result<()> {
        self.database.transaction(|database| {
            batch.iter_mut().try_for_each(|call| call.run(database))?;
            for mut call in more {
                let outcome = call.run(database);
                batch.push(call);
                outcome?;
            }
            Ok(())
        })
    }

    fn look_after_space(&mut self) {
        if self.database.is_full {
            if self.room_checked.elapsed() >= ROOM_CHECK_INTERVAL {
                self.check_room();
            }
        } else if self.pages_to_give_back > 0 {
            match self.database.transaction(|database| space::shrink(&database.connection)) {
                Ok(0) => {}
                Ok(pages) => {
                    self.pages_to_give_back -= pages;
                    space::checkpoint(&self.database.connection);
                }
                Err(cause) => {
                    tracing::warn!(%cause, "cannot shrink the database");
                    self.pages_to_give_back = 0;
                }
            }
        }
    }

    /// The store is full for as long as it cannot hold its reserve.
    fn check_room(&mut self) {
        self.room_checked = Instant::now();
        space::checkpoint(&self.database.connection);
        let outcome = self.database.transaction(|database| space::write_reserve(&database.connection));
        if is_full(&outcome) {
            return self.free_reserve();
        }
        if let Err(cause) = outcome {
            tracing::error!(%cause, "cannot write the store's reserve");
        }
        if std::mem::take(&mut self.database.is_full) {
            tracing::info!("the store has room again");
        }
    }

    fn free_reserve(&mut self) {
        if !std::mem::replace(&mut self.database.is_full, true) {
            tracing::error!("the disk is full: nothing new is stored until clips are erased or expire, or it has room");
        }
        (self.room_checked, self.pages_to_give_back) = (Instant::now(), SHRINK_PAGES);
        if let Err(cause) = self.database.transaction(|database| space::free_reserve(&database.connection)) {
            tracing::error!(%cause, "cannot free the store's reserve");
        }
    }
}

fn is_full(outcome: &Result<()>) -> bool {
    outcome.as_ref().is_err_and(|cause| StoreFault::of(cause) == Some(&StoreFault::Full))
}
