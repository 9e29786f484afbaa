//! Keeps the database usable on a full disk.
//!
//! SQLite commits to its write-ahead log, and copies that into the main file later. If the disk is full by then, the log
//! can never be emptied, and not even a delete can be written. So the main file grows before each commit, and a commit
//! that does not fit fails by itself. The file also holds a reserve, which is freed at that point for the frames that end
//! clips. Writing the reserve makes the write-ahead log as large, and it keeps that size.

use std::ffi::c_int;
use std::io;

use rusqlite::{Connection, ErrorCode, ffi, params};

use super::sql::Sql;
use crate::store::fault::{Result, StoreError, StoreFault};

const CHUNK_BYTES: c_int = 1 << 20;
const RESERVE_BYTES: i64 = 4 << 20;
/// A full store takes new data again once it has this much room besides the reserve.
const HEADROOM_BYTES: i64 = 1 << 20;
/// The file keeps this many free pages when it shrinks, and gives back at most as many in one step.
const SHRINK_STEP_PAGES: i64 = 512;

pub fn grow_in_chunks(connection: &Connection) -> Result<()> {
    let mut bytes = CHUNK_BYTES;
    // SAFETY: this operation takes a pointer to an int.
    unsafe { file_control(connection, ffi::SQLITE_FCNTL_CHUNK_SIZE, &mut bytes) }
}

/// Makes the main file large enough for the open transaction, and returns its pages. The file has room for
/// `known_pages` already.
pub fn allocate_for_commit(connection: &Connection, known_pages: i64) -> Result<i64> {
    let pages = page_count(connection)?;
    if pages > known_pages {
        allocate(connection, pages * pragma(connection, "page_size")?)?;
    }
    Ok(pages)
}

fn allocate(connection: &Connection, mut file_bytes: i64) -> Result<()> {
    // SAFETY: this operation takes a pointer to a 64-bit integer.
    unsafe { file_control(connection, ffi::SQLITE_FCNTL_SIZE_HINT, &mut file_bytes) }
}

/// # Safety
///
/// `T` must be the type that `operation` takes.
unsafe fn file_control<T>(connection: &Connection, operation: c_int, argument: &mut T) -> Result<()> {
    let argument = std::ptr::from_mut(argument).cast();
    // SAFETY: the connection is open, and SQLite keeps neither pointer.
    match unsafe { ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), operation, argument) } {
        ffi::SQLITE_OK => Ok(()),
        code => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None).into()),
    }
}

/// Empties the write-ahead log, so that its room is used again.
pub fn checkpoint(connection: &Connection) {
    if let Err(cause) = connection.value::<i64>("PRAGMA wal_checkpoint", []) {
        tracing::warn!(%cause, "cannot empty the write-ahead log");
    }
}

pub fn free_reserve(connection: &Connection) -> Result<()> {
    connection.run("DELETE FROM reserve", []).map(drop)
}

/// Fails unless there is room for the reserve and some more.
pub fn write_reserve(connection: &Connection) -> Result<()> {
    free_reserve(connection)?;
    allocate(connection, used_bytes(connection)? as i64 + RESERVE_BYTES + HEADROOM_BYTES)?;
    connection.run("INSERT INTO reserve VALUES (zeroblob(?))", params![RESERVE_BYTES]).map(drop)
}

/// Gives some free pages back to the disk at the next checkpoint, and returns how many. A file that was created in
/// format 1 cannot shrink.
pub fn shrink(connection: &Connection) -> Result<i64> {
    let free_pages = pragma(connection, "freelist_count")?;
    let spare_pages = (free_pages - SHRINK_STEP_PAGES).min(SHRINK_STEP_PAGES);
    if spare_pages > 0 {
        connection.pragma(None, "incremental_vacuum", spare_pages, |_| Ok(()))?;
    }
    Ok(free_pages - pragma(connection, "freelist_count")?)
}

/// The size of the database without its free pages.
pub fn used_bytes(connection: &Connection) -> Result<u64> {
    let used_pages = page_count(connection)? - pragma(connection, "freelist_count")?;
    Ok((used_pages * pragma(connection, "page_size")?) as u64)
}

pub fn page_count(connection: &Connection) -> Result<i64> {
    pragma(connection, "page_count")
}

fn pragma(connection: &Connection, name: &str) -> Result<i64> {
    Ok(connection.pragma_query_value(None, name, |row| row.get(0))?)
}

/// Turns SQLite's error into a [`StoreFault`] where it is one. Call it right after the failure.
pub fn classify(error: StoreError) -> StoreError {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    let has_no_room = matches!(io::Error::last_os_error().kind(), StorageFull | QuotaExceeded | FileTooLarge);
    match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::DiskFull) => StoreFault::Full.into(),
        Some(ErrorCode::SystemIoFailure) if has_no_room => StoreFault::Full.into(),
        Some(ErrorCode::DatabaseCorrupt) => StoreFault::damaged(error),
        _ => error,
    }
}
