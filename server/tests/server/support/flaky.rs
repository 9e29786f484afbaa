use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use bytes::Bytes;
use paperclip_server::async_trait;
use paperclip_server::store::{
    Append, Appended, JobChange, JobRecord, Lease, ListQuery, ListedClip, Log, NewLog, Page, Result, Snapshot, Store,
    Watch,
};

/// A real store whose appends and changes to jobs can be made to fail, as they do when its connection breaks.
pub struct FlakyStore {
    inner: Arc<dyn Store>,
    /// Appends fail, and store nothing.
    pub is_away: AtomicBool,
    /// The next append is stored, and fails all the same.
    pub loses_an_answer: AtomicBool,
    pub failures: AtomicUsize,
}

impl FlakyStore {
    pub fn new(inner: Arc<dyn Store>) -> Self {
        Self { inner, is_away: false.into(), loses_an_answer: false.into(), failures: 0.into() }
    }

    fn fail<T>(&self) -> Result<T> {
        self.failures.fetch_add(1, SeqCst);
        Err("the connection to 10.0.0.7 broke".into())
    }
}

#[async_trait]
impl Store for FlakyStore {
    async fn append(&self, id: &str, append: Append) -> Result<Appended> {
        if self.is_away.load(SeqCst) {
            return self.fail();
        }
        let appended = self.inner.append(id, append).await;
        if self.loses_an_answer.swap(false, SeqCst) { self.fail() } else { appended }
    }

    async fn change_job(&self, id: &str, change: JobChange) -> Result<Option<Log>> {
        if self.is_away.load(SeqCst) {
            return self.fail();
        }
        let changed = self.inner.change_job(id, change).await;
        if self.loses_an_answer.swap(false, SeqCst) { self.fail() } else { changed }
    }

    async fn job(&self, id: &str) -> Result<Option<JobRecord>> {
        self.inner.job(id).await
    }

    async fn job_entries(&self, id: &str, names: &[String]) -> Result<Vec<Option<Bytes>>> {
        self.inner.job_entries(id, names).await
    }

    async fn leases(&self) -> Result<Vec<Lease>> {
        self.inner.leases().await
    }

    async fn take(&self, lease: &Lease, ttl: Duration) -> Result<bool> {
        self.inner.take(lease, ttl).await
    }

    async fn release(&self, lease: &Lease) -> Result<()> {
        self.inner.release(lease).await
    }

    async fn create(&self, id: &str, new: NewLog) -> Result<Option<Log>> {
        self.inner.create(id, new).await
    }

    async fn read(&self, id: &str, after: u64, max_bytes: usize) -> Result<Option<Page>> {
        self.inner.read(id, after, max_bytes).await
    }

    async fn snapshot(&self, id: &str) -> Result<Option<Snapshot>> {
        self.inner.snapshot(id).await
    }

    async fn watch(&self, id: &str) -> Result<Watch> {
        self.inner.watch(id).await
    }

    async fn delete(&self, id: &str) -> Result<()> {
        self.inner.delete(id).await
    }

    async fn list(&self, query: &ListQuery) -> Result<Vec<ListedClip>> {
        self.inner.list(query).await
    }

    async fn owned_logs(&self, owner: &str, limit: usize) -> Result<Vec<String>> {
        self.inner.owned_logs(owner, limit).await
    }

    async fn expire(&self, age: Duration) -> Result<()> {
        self.inner.expire(age).await
    }

    async fn hold(&self, lease: &Lease, ttl: Duration) -> Result<()> {
        self.inner.hold(lease, ttl).await
    }

    async fn lapsed(&self) -> Result<Vec<Lease>> {
        self.inner.lapsed().await
    }

    async fn forget(&self, lease: &Lease) -> Result<()> {
        self.inner.forget(lease).await
    }
}
