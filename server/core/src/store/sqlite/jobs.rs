//! The operations on jobs, in SQL. Each runs inside [`Database::transaction`].

use bytes::Bytes;
use rusqlite::{Connection, params};

use super::database::Database;
use super::sql::Sql;
use super::{leases, lists, usage};
use crate::store::fault::{Result, StoreFault};
use crate::store::job::{History, JobChange, JobRecord};
use crate::store::log::{Append, Log, NewLog, new_epoch};

/// SQLite makes two copies of a value on its way in, so a large entry is stored in parts.
const PART_BYTES: usize = 256 << 10;

pub fn read(database: &Database, id: &str) -> Result<Option<JobRecord>> {
    let Some((key, log)) = database.find(id)? else { return Ok(None) };
    let sql = "SELECT version, CAST(state AS BLOB) FROM jobs WHERE log = ?";
    let row = database.connection.rows(sql, [key], |row| Ok(<(u64, Vec<u8>)>::try_from(row)))?.pop();
    let row = row.transpose().map_err(|cause| StoreFault::damaged(format!("the job of {id}: {cause}")))?;
    Ok(row.map(|(version, state)| JobRecord { log, version, state: state.into() }))
}

pub fn read_entries(database: &Database, id: &str, names: &[String]) -> Result<Vec<Option<Bytes>>> {
    let key = database.find(id)?.map(|(key, _)| key);
    let sql = "SELECT CAST(content AS BLOB) FROM job_entries WHERE log = ? AND name = ? ORDER BY part";
    let read = |name| {
        let parts: Vec<Vec<u8>> = database.connection.rows(sql, params![key, name], |row| row.get(0))?;
        Ok((!parts.is_empty()).then(|| parts.concat().into()))
    };
    names.iter().map(read).collect()
}

/// Returns how many bytes the job has gained.
fn write_entry(connection: &Connection, key: i64, name: &str, content: &[u8]) -> Result<i64> {
    let sql = "DELETE FROM job_entries WHERE log = ? AND name = ? RETURNING length(content)";
    let replaced: Vec<i64> = connection.rows(sql, params![key, name], |row| row.get(0))?;
    // An empty entry has a part too.
    for (number, part) in content.chunks(PART_BYTES).chain(content.is_empty().then_some(content)).enumerate() {
        connection.run("INSERT INTO job_entries VALUES (?, ?, ?, ?)", params![key, name, number, part])?;
    }
    Ok(content.len() as i64 - replaced.iter().sum::<i64>())
}

/// `now` is on the leases' clock.
pub fn change(database: &mut Database, id: &str, change: &JobChange, now: u64) -> Result<Option<Log>> {
    if !fits(database, id, change)? {
        return Ok(None);
    }
    if change.needs_room() {
        database.need_room()?;
    }
    let earlier_changes = database.changes.len();
    let (messages, end) = (change.messages.clone(), change.end);
    if let History::Begin(header) = &change.history {
        let new = NewLog { replaces: change.epoch.clone(), header: header.clone(), messages, end };
        database.create(id, &new, &change.tags)?;
    } else {
        rewind(database, id, &change.history)?;
        if !messages.is_empty() {
            database.append(id, &Append { epoch: find(database, id)?.1.epoch, messages, end, ..Append::default() })?;
        }
    }
    if change.wakes_watchers || !matches!(change.history, History::Continue) {
        database.changes.truncate(earlier_changes);
        database.changes.push((id.into(), None));
    }

    let (key, log) = find(database, id)?;
    if lists::advance(&database.connection, key, change.standing)? || !matches!(change.history, History::Continue) {
        database.note_list_change(log.header.owner.as_deref());
    }
    let connection = &database.connection;
    let sql = "INSERT INTO jobs VALUES (?1, 1, ?2) ON CONFLICT DO UPDATE SET version = version + 1, state = ?2";
    connection.run(sql, params![key, &change.state[..]])?;
    for (name, content) in &change.entries {
        count(connection, key, &log, write_entry(connection, key, name, content)?)?;
    }
    change.release.iter().try_for_each(|lease| leases::release(connection, lease))?;
    change.hold.iter().try_for_each(|(lease, ttl)| leases::hold(connection, lease, now + ttl.as_millis() as u64))?;
    Ok(Some(log))
}

fn fits(database: &Database, id: &str, change: &JobChange) -> Result<bool> {
    let found = database.find(id)?;
    if found.as_ref().map(|(_, log)| &log.epoch) != change.epoch.as_ref() {
        return Ok(false);
    }
    let (key, log) = match (found, &change.history) {
        (_, History::Begin(_)) => return Ok(true),
        (None, _) => return Ok(false),
        (Some(found), _) => found,
    };
    let version = database.connection.value("SELECT version FROM jobs WHERE log = ?", [key])?;
    Ok(version == Some(change.version) && (log.end.is_none() || matches!(change.history, History::Retry { .. })))
}

fn find(database: &Database, id: &str) -> Result<(i64, Log)> {
    Ok(database.find(id)?.ok_or("a log vanished within a transaction")?)
}

/// It takes time for what goes, and none for what stays.
fn rewind(database: &mut Database, id: &str, history: &History) -> Result<()> {
    let (History::Rewind { keep } | History::Retry { keep, .. }) = *history else { return Ok(()) };
    database.flush_tail(id)?;
    let (key, log) = find(database, id)?;
    let connection = &database.connection;
    // After a crash these rows would be taken for the new history's.
    connection.run("DELETE FROM journal WHERE log = ?", [key])?;

    let sql = "DELETE FROM segments WHERE log = ?1 AND last > ?2
               RETURNING first, length(lines), CASE WHEN first <= ?2 THEN CAST(lines AS BLOB) END";
    let deleted: Vec<(u64, i64, Option<Vec<u8>>)> = connection.rows(sql, params![key, keep], |row| row.try_into())?;
    let mut added = -deleted.iter().map(|(_, bytes, _)| bytes).sum::<i64>();
    for (first, _, lines) in deleted {
        let Some(lines) = lines else { continue };
        let kept = &lines[..end_of_lines(&lines, keep + 1 - first)];
        connection.run("INSERT INTO segments VALUES (?, ?, ?, ?)", params![key, first, keep, kept])?;
        added += kept.len() as i64;
    }
    if let History::Retry { header, handshake, .. } = history {
        added += replace_first_message(connection, key, handshake)?;
        connection.run("UPDATE logs SET header = ? WHERE key = ?", params![serde_json::to_string(header)?, key])?;
    }
    let sql = "UPDATE logs SET epoch = ?, head = ?, completed = NULL, idle_since = NULL WHERE key = ?";
    connection.run(sql, params![new_epoch(), keep, key])?;
    lists::rewind(connection, key)?;
    count(connection, key, &log, added)
}

/// Returns how many bytes the log has gained.
fn replace_first_message(connection: &Connection, key: i64, message: &[u8]) -> Result<i64> {
    let sql = "SELECT rowid, CAST(lines AS BLOB) FROM segments WHERE log = ? ORDER BY last LIMIT 1";
    let first: Option<(i64, Vec<u8>)> = connection.rows(sql, [key], |row| row.try_into())?.pop();
    let Some((row, earlier)) = first else { return Ok(0) };
    let lines = [message, b"\n", &earlier[end_of_lines(&earlier, 1)..]].concat();
    connection.run("UPDATE segments SET lines = ? WHERE rowid = ?", params![lines, row])?;
    Ok(lines.len() as i64 - earlier.len() as i64)
}

fn end_of_lines(lines: &[u8], count: u64) -> usize {
    memchr::memchr_iter(b'\n', lines).take(count as usize).last().map_or(0, |at| at + 1)
}

fn count(connection: &Connection, key: i64, log: &Log, added: i64) -> Result<()> {
    connection.run("UPDATE logs SET bytes = bytes + ? WHERE key = ?", [added, key])?;
    match &log.header.owner {
        Some(owner) if added < 0 => usage::subtract(connection, owner, added.unsigned_abs()),
        Some(owner) => usage::add(connection, owner, added.unsigned_abs()),
        None => Ok(()),
    }
}
