//! Opens the database file, and brings it to the present format.

use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};

use super::{backup, space};
use crate::store::fault::Result;

/// Each makes the next format of the one before it. A released one never changes.
const MIGRATIONS: [&str; 4] = [
    include_str!("schema/1.sql"),
    include_str!("schema/2.sql"),
    include_str!("schema/3.sql"),
    include_str!("schema/4.sql"),
];

/// Opens the file for this process alone.
pub fn lock(path: &Path) -> Result<Connection> {
    let is_new = !path.exists();
    let connection = Connection::open(path)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.busy_timeout(Duration::from_secs(2))?;
    // The write-ahead log stays on disk, since a full disk would have no room for a new one.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    if is_new {
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    }
    let settings = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                    PRAGMA cache_size = -16384; PRAGMA journal_size_limit = 16777216; BEGIN IMMEDIATE; COMMIT";
    connection.execute_batch(settings).map_err(|cause| match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => "another server is using it".to_owned(),
        _ => cause.to_string(),
    })?;
    Ok(connection)
}

pub fn open(path: &Path) -> Result<Connection> {
    let connection = lock(path)?;
    space::grow_in_chunks(&connection)?;
    space::checkpoint(&connection);

    connection.execute_batch("BEGIN")?;
    let pages = space::page_count(&connection)?;
    migrate(&connection)?;
    backup::renew_epochs_if_restored(&connection)?;
    // No other process has this file, so whatever held a lease is gone.
    connection.execute_batch("UPDATE leases SET deadline = 0")?;
    space::allocate_for_commit(&connection, pages)?;
    connection.execute_batch("COMMIT")?;
    Ok(connection)
}

fn migrate(connection: &Connection) -> Result<()> {
    let (found, latest): (usize, _) =
        (connection.pragma_query_value(None, "user_version", |row| row.get(0))?, MIGRATIONS.len());
    let due = MIGRATIONS.get(found..);
    let due = due.ok_or_else(|| format!("it has format {found}, and this server reads formats up to {latest}"))?;
    if !due.is_empty() {
        due.iter().try_for_each(|migration| connection.execute_batch(migration))?;
        connection.pragma_update(None, "user_version", latest)?;
    }
    Ok(())
}
