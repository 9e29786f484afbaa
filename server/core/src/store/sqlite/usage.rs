//! Counts what each user stores.

use rusqlite::{Connection, Params, params};

use super::sql::Sql;
use crate::clock::now_ms;
use crate::store::fault::Result;
use crate::store::interface::UploadPart;

pub fn of(connection: &Connection, owner: &str) -> Result<u64> {
    Ok(connection.value("SELECT bytes FROM usage WHERE owner = ?", [owner])?.unwrap_or(0))
}

pub fn add(connection: &Connection, owner: &str, bytes: u64) -> Result<()> {
    let sql = "INSERT INTO usage VALUES (?1, ?2) ON CONFLICT DO UPDATE SET bytes = bytes + ?2";
    connection.run(sql, params![owner, bytes]).map(drop)
}

pub fn subtract(connection: &Connection, owner: &str, bytes: u64) -> Result<()> {
    connection.run("UPDATE usage SET bytes = bytes - ? WHERE owner = ?", params![bytes, owner])?;
    connection.run("DELETE FROM usage WHERE owner = ? AND bytes <= 0", [owner]).map(drop)
}

pub fn count_upload(connection: &Connection, part: &UploadPart, limit: u64) -> Result<bool> {
    let UploadPart { owner, file_id, number, bytes } = part;
    let sql = "SELECT bytes FROM uploads WHERE owner = ? AND file_id = ? AND part = ?";
    let counted = connection.value(sql, params![owner, file_id, number])?.unwrap_or(0);
    let added = bytes.saturating_sub(counted);
    if added > 0 && of(connection, owner)? + added > limit {
        return Ok(false);
    }
    let row = params![owner, file_id, number, counted + added, now_ms()];
    connection.run("REPLACE INTO uploads VALUES (?, ?, ?, ?, ?)", row)?;
    add(connection, owner, added)?;
    Ok(true)
}

pub fn forget_upload(connection: &Connection, owner: &str, file_id: &str) -> Result<()> {
    forget_parts(
        connection,
        "DELETE FROM uploads WHERE owner = ? AND file_id = ? RETURNING owner, bytes",
        [owner, file_id],
    )
    .map(drop)
}

pub fn forget_uploads_of(connection: &Connection, owner: &str) -> Result<()> {
    forget_parts(connection, "DELETE FROM uploads WHERE owner = ? RETURNING owner, bytes", [owner]).map(drop)
}

/// Forgets up to `limit` parts that were written before this time, and returns how many.
pub fn expire_uploads(connection: &Connection, before: u64, limit: u64) -> Result<usize> {
    let sql = "DELETE FROM uploads WHERE (owner, file_id, part) IN
               (SELECT owner, file_id, part FROM uploads WHERE written < ? LIMIT ?) RETURNING owner, bytes";
    forget_parts(connection, sql, [before, limit])
}

fn forget_parts(connection: &Connection, delete: &str, params: impl Params) -> Result<usize> {
    let parts: Vec<(String, u64)> = connection.rows(delete, params, |row| row.try_into())?;
    parts.iter().try_for_each(|(owner, bytes)| subtract(connection, owner, *bytes))?;
    Ok(parts.len())
}
