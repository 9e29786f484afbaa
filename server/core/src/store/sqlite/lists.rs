//! The tables that list each owner's clips.

use rusqlite::{Connection, Row, params};

use super::sql::Sql;
use crate::clock::now_ms;
use crate::store::fault::Result;
use crate::store::list::{ListQuery, ListedClip};
use crate::store::log::End;
use crate::store::standing::Standing;

/// Every clip is listed under this tag too.
const ALL: &str = "";

pub fn add(connection: &Connection, key: i64, owner: Option<&str>, tags: &[String]) -> Result<()> {
    let sql = "INSERT INTO listed (log, created_at, tags) VALUES (?, ?, ?)";
    connection.run(sql, params![key, now_ms(), serde_json::to_string(tags)?])?;
    for_each_list(connection, "INSERT OR IGNORE INTO lists VALUES (?, ?, ?)", key, owner, tags)
}

/// Returns whether the log was listed.
pub fn remove(connection: &Connection, key: i64, owner: Option<&str>) -> Result<bool> {
    let deleted =
        connection.rows("DELETE FROM listed WHERE log = ? RETURNING tags", [key], |row| Ok(tags_in(row, 0)))?;
    let Some(tags) = deleted.first() else { return Ok(false) };
    for_each_list(connection, "DELETE FROM lists WHERE owner = ? AND tag = ? AND log = ?", key, owner, tags)?;
    Ok(true)
}

fn for_each_list(connection: &Connection, sql: &str, key: i64, owner: Option<&str>, tags: &[String]) -> Result<()> {
    let mut tags = tags.iter().map(String::as_str).chain([ALL]);
    tags.try_for_each(|tag| connection.run(sql, params![owner.unwrap_or_default(), tag, key]).map(drop))
}

/// Returns whether anything has changed.
pub fn advance(connection: &Connection, key: i64, standing: Standing) -> Result<bool> {
    let sql = "UPDATE listed SET stage = max(stage, ?2), percent = max(percent, ?3), question_seq = ?4
               WHERE log = ?1 AND (stage < ?2 OR percent < ?3 OR question_seq != ?4)";
    Ok(connection.run(sql, params![key, standing.stage, standing.percent, standing.question_seq])? > 0)
}

/// Lets a new history begin from less than the last had reached.
pub fn rewind(connection: &Connection, key: i64) -> Result<()> {
    connection.run("UPDATE listed SET stage = 0, percent = 0 WHERE log = ?", [key]).map(drop)
}

pub fn read(connection: &Connection, ListQuery { owner, tag, limit }: &ListQuery) -> Result<Vec<ListedClip>> {
    // CROSS JOIN fixes the order of the tables, so that only the rows that are returned are visited.
    let sql = "SELECT id, created_at, tags, epoch, completed, stage, percent, question_seq
               FROM lists CROSS JOIN listed USING (log) CROSS JOIN logs ON key = lists.log
               WHERE lists.owner = ? AND tag = ? ORDER BY lists.log DESC LIMIT ?";
    let list = params![owner.as_deref().unwrap_or_default(), tag.as_deref().unwrap_or(ALL), limit];
    // A row that cannot be read must not hide the others.
    Ok(connection.rows(sql, list, |row| Ok(read_clip(row).ok()))?.into_iter().flatten().collect())
}

fn read_clip(row: &Row<'_>) -> rusqlite::Result<ListedClip> {
    Ok(ListedClip {
        id: row.get(0)?,
        created_at: row.get(1)?,
        tags: tags_in(row, 2),
        epoch: row.get(3)?,
        end: row.get::<_, Option<bool>>(4)?.map(End::of),
        standing: Standing { stage: row.get(5)?, percent: row.get(6)?, question_seq: row.get(7)? },
    })
}

/// A clip whose tags are damaged can still be listed and erased.
fn tags_in(row: &Row<'_>, column: usize) -> Vec<String> {
    row.get::<_, String>(column).ok().and_then(|tags| serde_json::from_str(&tags).ok()).unwrap_or_default()
}

pub fn owned_logs(connection: &Connection, owner: &str, limit: usize) -> Result<Vec<String>> {
    connection.rows("SELECT id FROM logs WHERE owner = ? LIMIT ?", params![owner, limit], |row| row.get(0))
}
