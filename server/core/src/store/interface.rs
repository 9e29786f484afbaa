//! The trait that every store implements.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use super::fault::Result;
use super::job::{JobChange, JobRecord};
use super::lease::Lease;
use super::list::{ListQuery, ListedClip};
use super::log::{Append, Appended, Header, Log, NewLog, Page, Snapshot};
use super::watchers::Watch;

/// What a log counts for its owner besides its messages.
pub const LOG_OVERHEAD_BYTES: u64 = 512;

/// One part of an upload, as it counts for its owner. Its bytes are kept elsewhere.
#[derive(Clone, Debug)]
pub struct UploadPart {
    pub owner: String,
    pub file_id: String,
    pub number: u32,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct StorageStatus {
    /// The room that the store takes, or 0 if it cannot tell.
    pub bytes: u64,
    pub is_full: bool,
}

/// Each method is atomic, and nothing is returned or announced before it is stored.
///
/// A message is one line of JSON without its `seq`, which the store never looks into.
///
/// A store with no room answers `create`, `append` and `count_upload` with `StoreFault::Full`. It still does all else,
/// and takes an append that [may use its reserve](Append::may_use_reserve) and a change that
/// [needs no room](JobChange::needs_room).
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Begins a history under a fresh epoch, if the log's present epoch is `new.replaces`. Otherwise `None`.
    async fn create(&self, id: &str, new: NewLog) -> Result<Option<Log>>;

    async fn append(&self, id: &str, append: Append) -> Result<Appended>;

    /// The log with its messages from `after + 1` on, or from `log.first` if that is later. A page stops at about
    /// `max_bytes`, but holds at least one message if there is one. With `max_bytes` 0 it holds none.
    async fn read(&self, id: &str, after: u64, max_bytes: usize) -> Result<Option<Page>>;

    /// The log with each agent's latest state and its `seq`, trimmed or not, in the order of `seq`.
    async fn snapshot(&self, id: &str) -> Result<Option<Snapshot>>;

    /// `None` if there is no log, or if it was made by `create`.
    async fn job(&self, id: &str) -> Result<Option<JobRecord>>;

    /// The job's entries of these names, in the same order.
    async fn job_entries(&self, id: &str, names: &[String]) -> Result<Vec<Option<Bytes>>>;

    /// Returns the log after the change, or `None` if the change is refused.
    async fn change_job(&self, id: &str, change: JobChange) -> Result<Option<Log>>;

    /// Announces each later create, append and delete of this id, by any node. The log need not exist.
    async fn watch(&self, id: &str) -> Result<Watch>;

    async fn delete(&self, id: &str) -> Result<()>;

    /// Returns once nothing is left of the deleted logs, for a store that removes their messages in the background.
    async fn purge(&self) -> Result<()> {
        Ok(())
    }

    /// The newest of the logs that [are listed](Header::is_listed), in a time that does not grow with the others. Each
    /// change to the answer is announced under [`list_watch_id`](super::list_watch_id).
    async fn list(&self, query: &ListQuery) -> Result<Vec<ListedClip>>;

    /// The ids of up to `limit` of the owner's logs, of any kind.
    async fn owned_logs(&self, owner: &str, limit: usize) -> Result<Vec<String>>;

    /// Deletes the logs with `header.expires` that were last written more than `age` ago. Open clips stay.
    /// Uploads of that age stop counting.
    async fn expire(&self, age: Duration) -> Result<()>;

    /// Makes the lease last for `ttl` from now.
    async fn hold(&self, lease: &Lease, ttl: Duration) -> Result<()>;

    /// The leases that have run out. Each is listed, to every node, until it is held again or forgotten.
    async fn lapsed(&self) -> Result<Vec<Lease>>;

    /// Every lease, lapsed or not.
    async fn leases(&self) -> Result<Vec<Lease>>;

    /// Drops a lapsed lease. One that has been held again stays.
    async fn forget(&self, lease: &Lease) -> Result<()>;

    /// Holds the lease if it has lapsed, and says whether it had. Of the nodes that try, one succeeds.
    async fn take(&self, lease: &Lease, ttl: Duration) -> Result<bool>;

    /// Drops a lease, lapsed or not.
    async fn release(&self, lease: &Lease) -> Result<()>;

    /// The size of the owner's logs and counted uploads. It may lag a few kilobytes behind each running clip. A store
    /// that keeps this default, and the next three, has no limit on a user's bytes.
    async fn stored_bytes(&self, _owner: &str) -> Result<u64> {
        Ok(0)
    }

    /// Raises what this part counts for to `part.bytes`. Returns false, and changes nothing, if that would take its owner
    /// past `limit`.
    async fn count_upload(&self, _part: UploadPart, _limit: u64) -> Result<bool> {
        Ok(true)
    }

    /// Stops counting all parts of an upload.
    async fn forget_upload(&self, _owner: &str, _file_id: &str) -> Result<()> {
        Ok(())
    }

    /// Stops counting all of the owner's uploads.
    async fn forget_uploads_of(&self, _owner: &str) -> Result<()> {
        Ok(())
    }

    /// Fails if the store cannot be reached. Probes call it, so it must be cheap.
    async fn status(&self) -> Result<StorageStatus> {
        self.log("status probe").await.map(|_| StorageStatus::default())
    }

    /// The log without messages.
    async fn log(&self, id: &str) -> Result<Option<Log>> {
        Ok(self.read(id, 0, 0).await?.map(|page| page.log))
    }

    /// The log, begun empty with this header if there is none.
    async fn log_or_create(&self, id: &str, header: &Header) -> Result<Log> {
        loop {
            if let Some(log) = self.log(id).await? {
                return Ok(log);
            }
            self.create(id, NewLog { header: header.clone(), ..NewLog::default() }).await?;
        }
    }
}
