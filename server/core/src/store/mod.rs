//! Where logs live. Everything that two nodes must agree on goes through [`Store`]; the rules of the protocol do not.

mod fault;
mod interface;
mod job;
mod lease;
mod list;
mod log;
mod pace;
mod sqlite;
mod standing;
mod watchers;

pub use fault::{Result, StoreError, StoreFault};
pub use interface::{LOG_OVERHEAD_BYTES, StorageStatus, Store, UploadPart};
pub use job::{History, JobChange, JobRecord};
pub use lease::{Lease, Notice};
pub use list::{ListQuery, ListedClip, list_watch_id};
pub use log::{Append, Appended, End, Header, Log, NewLog, Page, Snapshot, StateRule, new_epoch};
pub(crate) use pace::{MAX_PACED_BYTES, SharedPace};
pub use sqlite::SqliteStore;
pub use standing::Standing;
pub use watchers::{Watch, Watchers};

/// How many calls of one task go side by side, to share the store's syncs and round trips.
pub(crate) const CONCURRENT_CALLS: usize = 64;
