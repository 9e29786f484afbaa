//! The embedded store. One thread owns the database and runs whatever calls wait as one transaction, so a thousand jobs
//! share each sync to disk.

mod database;
mod tails;

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use tokio::sync::oneshot;

use super::{Append, Appended, Lease, Log, NewLog, Page, Result, Snapshot, Store, Watch, Watchers};
use database::Database;

/// A transaction takes no more calls after this long, which bounds the delay that it adds.
const BATCH_TIME: Duration = Duration::from_millis(10);
/// A sync costs as much as a hundred appends. With many clips streaming, commits are spaced to share each among more.
const SPACING_PER_CLIP: Duration = Duration::from_micros(10);
const MAX_SPACING: Duration = Duration::from_millis(10);
const TIDY_INTERVAL: Duration = Duration::from_millis(100);

/// Answers a call once its transaction has committed.
type Reply = Box<dyn FnOnce() + Send>;
type Call = Box<dyn FnOnce(&mut Database) -> Result<Reply> + Send>;

pub struct SqliteStore {
    calls: mpsc::Sender<Call>,
    watchers: Watchers,
}

impl SqliteStore {
    /// Opens or creates the store in `directory`, which one process can use at a time.
    pub fn open(directory: &Path) -> Result<Self> {
        std::fs::create_dir_all(directory)?;
        let database = Database::open(&directory.join("paperclip.sqlite"))?;
        let (calls, inbox) = mpsc::channel();
        let watchers = Watchers::default();
        let announcer = watchers.clone();
        std::thread::Builder::new().name("store".into()).spawn(move || serve(database, &inbox, &announcer))?;
        Ok(Self { calls, watchers })
    }

    async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = oneshot::channel();
        let call: Call = Box::new(move |database| {
            let value = work(database)?;
            Ok(Box::new(move || drop(sender.send(value))))
        });
        self.calls.send(call).map_err(|_| "the store has closed")?;
        Ok(answer.await.map_err(|_| "the transaction failed")?)
    }
}

fn serve(mut database: Database, inbox: &mpsc::Receiver<Call>, watchers: &Watchers) {
    let mut tidied = Instant::now();
    loop {
        let first = match inbox.recv_timeout(TIDY_INTERVAL) {
            Ok(call) => Some(call),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let began = Instant::now();
        let outcome = database.transaction(|database| {
            if began - tidied >= TIDY_INTERVAL {
                tidied = began;
                database.tidy()?;
            }
            let more = std::iter::from_fn(|| (began.elapsed() < BATCH_TIME).then(|| inbox.try_recv().ok())?);
            first.into_iter().chain(more).map(|call| call(database)).collect::<Result<Vec<_>>>()
        });
        match outcome {
            Ok(replies) => {
                database.changes.drain(..).for_each(|(id, page)| watchers.announce(&id, page));
                replies.into_iter().for_each(|reply| reply());
            }
            Err(cause) => tracing::error!(%cause, "a transaction failed"),
        }
        let spacing = (SPACING_PER_CLIP * database.streaming_clips() as u32).min(MAX_SPACING);
        std::thread::sleep(spacing.saturating_sub(began.elapsed()));
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn create(&self, id: &str, new: NewLog) -> Result<Option<Log>> {
        let id = id.to_owned();
        self.call(move |database| database.create(id, new)).await
    }

    async fn append(&self, id: &str, append: Append) -> Result<Appended> {
        let id = id.to_owned();
        self.call(move |database| database.append(id, append)).await
    }

    async fn read(&self, id: &str, after: u64, max_bytes: usize) -> Result<Option<Page>> {
        let id = id.to_owned();
        self.call(move |database| database.read(&id, after, max_bytes)).await
    }

    async fn snapshot(&self, id: &str) -> Result<Option<Snapshot>> {
        let id = id.to_owned();
        self.call(move |database| database.snapshot(&id)).await
    }

    async fn watch(&self, id: &str) -> Result<Watch> {
        Ok(self.watchers.watch(id))
    }

    async fn delete(&self, id: &str) -> Result<()> {
        let id = id.to_owned();
        self.call(move |database| database.delete(id)).await
    }

    async fn expire(&self, age: Duration) -> Result<()> {
        while self.call(move |database| database.expire_some(age)).await? {}
        Ok(())
    }

    async fn hold(&self, lease: &Lease, ttl: Duration) -> Result<()> {
        let lease = serde_json::to_string(lease)?;
        self.call(move |database| database.hold(&lease, ttl)).await
    }

    async fn lapsed(&self) -> Result<Vec<Lease>> {
        self.call(|database| database.lapsed()).await
    }

    async fn forget(&self, lease: &Lease) -> Result<()> {
        let lease = serde_json::to_string(lease)?;
        self.call(move |database| database.forget(&lease)).await
    }
}
