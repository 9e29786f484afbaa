//! The table of leases. `now` is in ms since the file was opened, so that a laptop's sleep or a step of the clock does
//! not end a healthy job.

use rusqlite::{Connection, params};

use super::sql::Sql;
use crate::store::fault::Result;
use crate::store::lease::Lease;

pub fn hold(connection: &Connection, lease: &Lease, until: u64) -> Result<()> {
    connection.run("REPLACE INTO leases VALUES (?, ?)", params![serde_json::to_string(lease)?, until]).map(drop)
}

pub fn lapsed(connection: &Connection, now: u64) -> Result<Vec<Lease>> {
    // A row that cannot be read must not hide the others.
    let read = |row: &rusqlite::Row<'_>| Ok(row.get::<_, String>(0).ok());
    let rows = connection.rows("SELECT lease FROM leases WHERE deadline <= ?", [now], read)?;
    Ok(rows.iter().flatten().filter_map(|lease| serde_json::from_str(lease).ok()).collect())
}

pub fn forget(connection: &Connection, lease: &Lease, now: u64) -> Result<()> {
    let sql = "DELETE FROM leases WHERE lease = ? AND deadline <= ?";
    connection.run(sql, params![serde_json::to_string(lease)?, now]).map(drop)
}

pub fn take(connection: &Connection, lease: &Lease, now: u64, until: u64) -> Result<bool> {
    let sql = "UPDATE leases SET deadline = ? WHERE lease = ? AND deadline <= ?";
    Ok(connection.run(sql, params![until, serde_json::to_string(lease)?, now])? > 0)
}

pub fn release(connection: &Connection, lease: &Lease) -> Result<()> {
    connection.run("DELETE FROM leases WHERE lease = ?", [serde_json::to_string(lease)?]).map(drop)
}
