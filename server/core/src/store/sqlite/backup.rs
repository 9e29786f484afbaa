//! Copies the database while it is in use.
//!
//! The server's connection locks every other out, so the store's own thread makes the copy, a few pages between its
//! transactions. SQLite adds to the copy whatever that connection changes meanwhile.

use std::ffi::c_int;
use std::fs::File;
use std::path::Path;
use std::ptr::NonNull;

use rusqlite::{Connection, ffi};
use tokio::sync::oneshot;

use super::sql::Sql;
use crate::store::fault::Result;

/// A megabyte, which delays the next transaction by a few milliseconds.
const STEP_PAGES: c_int = 256;
/// The `application_id` of a copy that no server has opened yet: "PCbk".
const COPY_ID: i32 = 0x5043_626b;

/// rusqlite's own type borrows the source, which the store must go on changing.
pub struct Backup {
    handle: NonNull<ffi::sqlite3_backup>,
    _copy: Connection,
}

// SAFETY: only the thread that owns the source's connection uses the handle, and SQLite ties neither to a thread.
unsafe impl Send for Backup {}

impl Backup {
    /// # Safety
    ///
    /// The backup must be dropped before `source`, and stay on one thread with it.
    pub unsafe fn begin(source: &Connection, path: &Path) -> Result<Self> {
        let copy = Connection::open(path)?;
        // Otherwise the last step would hold up the store until the whole copy is on disk. `seal` syncs it.
        copy.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
        let main = c"main".as_ptr();
        // SAFETY: both connections are open, and outlive the handle.
        let handle = unsafe { ffi::sqlite3_backup_init(copy.handle(), main, source.handle(), main) };
        Ok(Self { handle: NonNull::new(handle).ok_or("SQLite cannot begin the copy")?, _copy: copy })
    }

    /// Returns whether the copy is whole. Call it between transactions.
    pub fn step(&mut self) -> Result<bool> {
        // SAFETY: the handle lives until the drop.
        match unsafe { ffi::sqlite3_backup_step(self.handle.as_ptr(), STEP_PAGES) } {
            ffi::SQLITE_OK => Ok(false),
            ffi::SQLITE_DONE => Ok(true),
            code => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None).into()),
        }
    }
}

impl Drop for Backup {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handle after this.
        unsafe { ffi::sqlite3_backup_finish(self.handle.as_ptr()) };
    }
}

/// A backup that the store's thread is making, and who waits for it.
pub struct RunningBackup {
    pub backup: Backup,
    pub outcome: oneshot::Sender<Result<()>>,
}

impl RunningBackup {
    /// `None` once it has ended.
    pub fn step(mut self) -> Option<Self> {
        let outcome = match self.backup.step() {
            Ok(false) => return Some(self),
            ended => ended.map(drop),
        };
        drop(self.backup);
        let _ = self.outcome.send(outcome);
        None
    }
}

/// Marks a finished copy as one, and syncs it.
pub fn seal(path: &Path) -> Result<()> {
    let copy = Connection::open(path)?;
    copy.pragma_update(None, "application_id", COPY_ID)?;
    copy.close().map_err(|(_, cause)| cause)?;
    Ok(File::options().write(true).open(path)?.sync_all()?)
}

/// Readers may hold more of an open log than a copy does, and the log will now grow with other messages under the same
/// numbers. A new epoch makes them replace what they have.
pub fn renew_epochs_if_restored(connection: &Connection) -> Result<()> {
    if connection.value::<i32>("PRAGMA application_id", [])? == Some(COPY_ID) {
        let logs = connection.run("UPDATE logs SET epoch = lower(hex(randomblob(5))) WHERE completed IS NULL", [])?;
        connection.pragma_update(None, "application_id", 0)?;
        tracing::info!(open_logs = logs, "starting from a backup");
    }
    Ok(())
}
