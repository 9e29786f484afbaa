//! The embedded store. Every operation is a call to the one thread that owns the database.

mod backup;
mod database;
mod jobs;
mod leases;
mod lists;
mod open;
mod space;
mod sql;
mod tails;
mod thread;
mod usage;

use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use tokio::sync::oneshot;

use self::backup::{Backup, RunningBackup};
use self::database::Database;
use self::thread::{Call, StoreThread};
use super::fault::Result;
use super::interface::{StorageStatus, Store, UploadPart};
use super::job::{JobChange, JobRecord};
use super::lease::Lease;
use super::list::{ListQuery, ListedClip};
use super::log::{Append, Appended, Log, NewLog, Page, Snapshot};
use super::watchers::{Watch, Watchers};
use crate::clock::now_ms;

const CLOSED: &str = "the store has closed";
const FILE: &str = "paperclip.sqlite";
/// Expiry goes in steps of this many rows, so that other calls get their turn.
const EXPIRY_STEP: u64 = 100;

pub struct SqliteStore {
    calls: mpsc::Sender<Box<dyn Call>>,
    watchers: Watchers,
    opened: Instant,
}

impl SqliteStore {
    /// Opens or creates the store in `directory`, which one process can use at a time.
    pub fn open(directory: &Path) -> Result<Self> {
        std::fs::create_dir_all(directory)?;
        let database = Database::new(open::open(&directory.join(FILE))?)?;
        let (calls, inbox) = mpsc::channel();
        let watchers = Watchers::default();
        let thread = StoreThread::new(database, watchers.clone());
        std::thread::Builder::new().name("store".into()).spawn(move || thread.serve(&inbox))?;
        Ok(Self { calls, watchers, opened: Instant::now() })
    }

    /// Copies the database into the folder `target`, as it is when the copy ends. The store goes on working meanwhile.
    pub async fn back_up(&self, target: &Path) -> Result<()> {
        let path = target.join(FILE);
        let (outcome, copied) = oneshot::channel();
        let mut request = Some((path.clone(), outcome));
        let begin = move |database: &mut Database| {
            // A call is run again after a failed transaction, and an error of this one must not fail its batch.
            let Some((path, outcome)) = request.take() else { return Ok(()) };
            let begun = match database.backup {
                Some(_) => Err("another backup is under way".into()),
                // SAFETY: `Database` owns both, and drops the backup first.
                None => unsafe { Backup::begin(&database.connection, &path) },
            };
            match begun {
                Ok(backup) => database.backup = Some(RunningBackup { backup, outcome }),
                Err(cause) => _ = outcome.send(Err(cause)),
            }
            Ok(())
        };
        self.call(begin).await?;
        copied.await.map_err(|_| CLOSED)??;
        tokio::task::spawn_blocking(move || backup::seal(&path)).await?
    }

    /// The same for a store that no server has open. It blocks, and leaves the store in the format that it has.
    pub fn back_up_stopped(directory: &Path, target: &Path) -> Result<()> {
        let (source, path) = (directory.join(FILE), target.join(FILE));
        if !source.try_exists()? {
            return Err(format!("it has no {FILE}").into());
        }
        let source = open::lock(&source)?;
        // SAFETY: the backup is dropped just below, while the source is still open.
        let mut backup = unsafe { Backup::begin(&source, &path)? };
        while !backup.step()? {}
        drop(backup);
        backup::seal(&path)
    }

    async fn call<T: Send + 'static>(
        &self,
        work: impl FnMut(&mut Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (call, answer) = thread::call(work);
        self.calls.send(call).map_err(|_| CLOSED)?;
        answer.await.map_err(|_| CLOSED)?
    }
}

fn ms_since(instant: Instant) -> u64 {
    instant.elapsed().as_millis() as u64
}

#[async_trait]
impl Store for SqliteStore {
    async fn create(&self, id: &str, new: NewLog) -> Result<Option<Log>> {
        let id = id.to_owned();
        self.call(move |database| database.create(&id, &new, &[])).await
    }

    async fn append(&self, id: &str, append: Append) -> Result<Appended> {
        let id = id.to_owned();
        self.call(move |database| database.append(&id, &append)).await
    }

    async fn read(&self, id: &str, after: u64, max_bytes: usize) -> Result<Option<Page>> {
        let id = id.to_owned();
        self.call(move |database| database.read(&id, after, max_bytes)).await
    }

    async fn snapshot(&self, id: &str) -> Result<Option<Snapshot>> {
        let id = id.to_owned();
        self.call(move |database| database.snapshot(&id)).await
    }

    async fn job(&self, id: &str) -> Result<Option<JobRecord>> {
        let id = id.to_owned();
        self.call(move |database| jobs::read(database, &id)).await
    }

    async fn job_entries(&self, id: &str, names: &[String]) -> Result<Vec<Option<Bytes>>> {
        let (id, names) = (id.to_owned(), names.to_vec());
        self.call(move |database| jobs::read_entries(database, &id, &names)).await
    }

    async fn change_job(&self, id: &str, change: JobChange) -> Result<Option<Log>> {
        let (id, opened) = (id.to_owned(), self.opened);
        self.call(move |database| jobs::change(database, &id, &change, ms_since(opened))).await
    }

    async fn watch(&self, id: &str) -> Result<Watch> {
        let watch = self.watchers.watch(id);
        self.watchers.set_all_readers_local(id, true);
        Ok(watch)
    }

    async fn delete(&self, id: &str) -> Result<()> {
        let id = id.to_owned();
        self.call(move |database| database.delete(&id)).await
    }

    async fn purge(&self) -> Result<()> {
        while self.call(Database::purge_now).await? {}
        Ok(())
    }

    async fn list(&self, query: &ListQuery) -> Result<Vec<ListedClip>> {
        let query = query.clone();
        self.call(move |database| lists::read(&database.connection, &query)).await
    }

    async fn owned_logs(&self, owner: &str, limit: usize) -> Result<Vec<String>> {
        let owner = owner.to_owned();
        self.call(move |database| lists::owned_logs(&database.connection, &owner, limit)).await
    }

    async fn expire(&self, age: Duration) -> Result<()> {
        let before = now_ms().saturating_sub(age.as_millis() as u64);
        while self.call(move |database| database.expire_logs(before, EXPIRY_STEP)).await? > 0 {}
        while self.call(move |database| usage::expire_uploads(&database.connection, before, EXPIRY_STEP)).await? > 0 {}
        Ok(())
    }

    async fn hold(&self, lease: &Lease, ttl: Duration) -> Result<()> {
        let (lease, opened, ttl) = (lease.clone(), self.opened, ttl.as_millis() as u64);
        self.call(move |database| leases::hold(&database.connection, &lease, ms_since(opened) + ttl)).await
    }

    async fn lapsed(&self) -> Result<Vec<Lease>> {
        let opened = self.opened;
        self.call(move |database| leases::lapsed(&database.connection, ms_since(opened))).await
    }

    async fn leases(&self) -> Result<Vec<Lease>> {
        self.call(|database| leases::lapsed(&database.connection, i64::MAX as u64)).await
    }

    async fn forget(&self, lease: &Lease) -> Result<()> {
        let (lease, opened) = (lease.clone(), self.opened);
        self.call(move |database| leases::forget(&database.connection, &lease, ms_since(opened))).await
    }

    async fn take(&self, lease: &Lease, ttl: Duration) -> Result<bool> {
        let (lease, opened, ttl) = (lease.clone(), self.opened, ttl.as_millis() as u64);
        self.call(move |database| leases::take(&database.connection, &lease, ms_since(opened), ms_since(opened) + ttl))
            .await
    }

    async fn release(&self, lease: &Lease) -> Result<()> {
        let lease = lease.clone();
        self.call(move |database| leases::release(&database.connection, &lease)).await
    }

    async fn status(&self) -> Result<StorageStatus> {
        self.call(|database| {
            Ok(StorageStatus { bytes: space::used_bytes(&database.connection)?, is_full: database.is_full })
        })
        .await
    }

    async fn stored_bytes(&self, owner: &str) -> Result<u64> {
        let owner = owner.to_owned();
        self.call(move |database| usage::of(&database.connection, &owner)).await
    }

    async fn count_upload(&self, part: UploadPart, limit: u64) -> Result<bool> {
        self.call(move |database| {
            database.need_room()?;
            usage::count_upload(&database.connection, &part, limit)
        })
        .await
    }

    async fn forget_upload(&self, owner: &str, file_id: &str) -> Result<()> {
        let (owner, file_id) = (owner.to_owned(), file_id.to_owned());
        self.call(move |database| usage::forget_upload(&database.connection, &owner, &file_id)).await
    }

    async fn forget_uploads_of(&self, owner: &str) -> Result<()> {
        let owner = owner.to_owned();
        self.call(move |database| usage::forget_uploads_of(&database.connection, &owner)).await
    }
}
