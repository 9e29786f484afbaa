//! The operations on logs, in SQL. Each runs inside [`Database::transaction`].

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, Row, params};

use super::backup::RunningBackup;
use super::sql::Sql;
use super::tails::{Tail, count_lines, fill_page};
use super::{lists, space, usage};
use crate::clock::now_ms;
use crate::store::fault::{Result, StoreFault};
use crate::store::interface::LOG_OVERHEAD_BYTES;
use crate::store::list::list_watch_id;
use crate::store::log::{Append, Appended, End, Log, NewLog, Page, Snapshot, StateRule, new_epoch};

/// How many quiet clips get their segment in one round.
const CUT_STEP: usize = 64;
/// A large log is deleted this many segments at a time, for this long in each round.
const PURGE_STEP: usize = 4;
const PURGE_TIME: Duration = Duration::from_millis(5);

pub struct Database {
    /// It comes first, so that it is dropped before the connection.
    pub backup: Option<RunningBackup>,
    pub connection: Connection,
    /// The reserve is in use, so nothing new is taken.
    pub is_full: bool,
    /// What to announce after the commit.
    pub changes: Vec<(String, Option<Page>)>,
    /// The same for lists, each of which is announced once however many of its clips have changed.
    pub changed_lists: HashSet<String>,
    tails: HashMap<String, Tail>,
    /// False until `tails` is known to agree with the disk: at the start, and after a failed transaction.
    recovered: bool,
    /// The size of the database at the last commit.
    pages: i64,
}

impl Database {
    pub fn new(connection: Connection) -> Result<Self> {
        let pages = space::page_count(&connection)?;
        Ok(Self {
            backup: None,
            connection,
            is_full: false,
            changes: Vec::new(),
            changed_lists: HashSet::new(),
            tails: HashMap::new(),
            recovered: false,
            pages,
        })
    }

    pub fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outcome = self.try_transaction(work).map_err(space::classify);
        self.recovered = outcome.is_ok();
        if outcome.is_err() {
            self.changes.clear();
            // SQLite has rolled back by itself after some failures.
            let _ = self.connection.run("ROLLBACK", []);
        }
        outcome
    }

    fn try_transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.connection.run("BEGIN", [])?;
        if !self.recovered {
            self.recover()?;
        }
        let value = work(self)?;
        let pages = space::allocate_for_commit(&self.connection, self.pages)?;
        self.connection.run("COMMIT", [])?;
        self.pages = pages;
        Ok(value)
    }

    /// Rebuilds the tails from the journal. A damaged log, and a log's rows after a damaged one, are left out.
    fn recover(&mut self) -> Result<()> {
        let mut tails = HashMap::<String, Tail>::new();
        let sql = "SELECT id, position, journal.first, lines FROM journal JOIN logs ON key = log
                   WHERE journal.first > head ORDER BY position";
        let mut statement = self.connection.prepare(sql)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let Ok((id, position, first, lines)) = <(String, i64, u64, Vec<u8>)>::try_from(row) else { continue };
            let tail = match tails.remove(&id).map_or_else(|| self.load(&id), |tail| Ok(Some(tail))) {
                Err(cause) if StoreFault::is_damage(&cause) => None,
                loaded => loaded?,
            };
            let Some(mut tail) = tail else { continue };
            if first == tail.log.head + 1 && lines.ends_with(b"\n") {
                tail.position.get_or_insert(position);
                tail.push_lines(&lines);
            }
            tails.insert(id, tail);
        }
        self.tails = tails;
        Ok(())
    }

    /// About how many clips have written in the last seconds.
    pub fn streaming_clips(&self) -> usize {
        self.tails.len()
    }

    pub fn need_room(&self) -> Result<()> {
        if self.is_full { Err(StoreFault::Full.into()) } else { Ok(()) }
    }

    /// Deletes the rows of the journal that no tail needs.
    pub fn cut_journal(&mut self) -> Result<()> {
        let old: Vec<_> = self.tails.extract_if(|_, tail| tail.is_old()).take(CUT_STEP).collect();
        old.iter().try_for_each(|(_, tail)| self.write_segment(tail))?;
        let needed = self.tails.values().filter_map(|tail| tail.position).min();
        self.connection.run("DELETE FROM journal WHERE position < ?", [needed.unwrap_or(i64::MAX)]).map(drop)
    }

    /// Deletes some of the segments that deleted logs have left.
    pub fn purge(&mut self) -> Result<()> {
        let began = Instant::now();
        while began.elapsed() < PURGE_TIME
            && let Some(key) = self.connection.value("SELECT log FROM deleted LIMIT 1", [])?
        {
            if !self.delete_some_segments(key)? {
                self.connection.run("DELETE FROM deleted WHERE log = ?", [key])?;
            }
        }
        Ok(())
    }

    /// Purges, and also deletes the deleted logs' rows in the journal. Returns whether there is more to purge.
    pub fn purge_now(&mut self) -> Result<bool> {
        self.purge()?;
        self.connection.run("DELETE FROM journal WHERE log NOT IN (SELECT key FROM logs)", [])?;
        Ok(self.connection.value::<i64>("SELECT log FROM deleted LIMIT 1", [])?.is_some())
    }

    /// Returns whether the log may have more.
    fn delete_some_segments(&self, key: i64) -> Result<bool> {
        let sql = "DELETE FROM segments WHERE rowid IN (SELECT rowid FROM segments WHERE log = ? LIMIT ?)";
        Ok(self.connection.run(sql, params![key, PURGE_STEP])? == PURGE_STEP)
    }

    pub fn create(&mut self, id: &str, new: &NewLog, tags: &[String]) -> Result<Option<Log>> {
        if self.find(id)?.map(|(_, log)| log.epoch) != new.replaces {
            return Ok(None);
        }
        self.need_room()?;
        self.delete(id)?;
        let log = Log { header: Arc::new(new.header.clone()), epoch: new_epoch(), first: 1, head: 0, end: new.end };
        let (header, owner) = (serde_json::to_string(&new.header)?, &new.header.owner);
        let sql = "INSERT INTO logs (id, header, epoch, owner, bytes) VALUES (?, ?, ?, ?, ?)";
        self.connection.run(sql, params![id, header, log.epoch, owner, LOG_OVERHEAD_BYTES])?;
        let mut tail = Tail::new(self.connection.last_insert_rowid(), log);
        if let Some(owner) = owner {
            usage::add(&self.connection, owner, LOG_OVERHEAD_BYTES)?;
        }
        if new.header.is_listed() {
            lists::add(&self.connection, tail.key, owner.as_deref(), tags)?;
            self.note_list_change(owner.as_deref());
        }
        tail.push(&new.messages);
        self.write_segment(&tail)?;
        Ok(Some(tail.log))
    }

    pub fn append(&mut self, id: &str, append: &Append) -> Result<Appended> {
        let Some((key, log)) = self.find(id)?.filter(|(_, log)| append.fits(log)) else {
            return Ok(Appended::Refused);
        };
        let from = log.head + 1;
        if let Some(name) = &append.key
            && let Some(seq) =
                self.connection.value("SELECT seq FROM keys WHERE log = ? AND key = ?", params![key, name])?
        {
            return Ok(Appended::At(seq));
        }
        if !append.may_use_reserve() {
            self.need_room()?;
        }
        if let Some((agent, rule)) = &append.state
            && !self.set_state(key, agent, *rule, from, &append.messages[0])?
        {
            return Ok(Appended::Refused);
        }
        if let Some(name) = &append.key {
            self.connection.run("INSERT INTO keys VALUES (?, ?, ?)", params![key, name, from])?;
        }
        let (name, mut tail) = self.tails.remove_entry(id).unwrap_or_else(|| (id.into(), Tail::new(key, log)));
        let start = tail.push(&append.messages);
        tail.log.end = append.end;
        if let Some(keep) = append.keep {
            tail.log.first = tail.log.first.max(tail.log.head.saturating_sub(keep) + 1);
            self.connection.run("DELETE FROM segments WHERE log = ? AND last < ?", params![key, tail.log.first])?;
            self.connection.run("DELETE FROM keys WHERE log = ? AND seq < ?", params![key, tail.log.first])?;
        }
        let log = tail.log.clone();
        if log.is_running_clip() && append.keep.is_none() && !tail.is_full() {
            self.connection
                .run("INSERT INTO journal VALUES (NULL, ?, ?, ?)", params![key, from, &tail.lines[start..]])?;
            tail.position.get_or_insert(self.connection.last_insert_rowid());
            self.tails.insert(name, tail);
        } else {
            self.write_segment(&tail)?;
        }
        let has_advanced =
            append.standing.map_or(Ok(false), |standing| lists::advance(&self.connection, key, standing))?;
        if has_advanced || log.end.is_some() {
            self.note_list_change(log.header.owner.as_deref());
        }
        let head = log.head;
        self.changes.push((id.into(), Some(Page { log, from, messages: append.messages.clone() })));
        Ok(Appended::At(head))
    }

    pub fn note_list_change(&mut self, owner: Option<&str>) {
        self.changed_lists.insert(list_watch_id(owner));
    }

    /// Whether the append may go on.
    fn set_state(&self, key: i64, agent: &str, rule: StateRule, seq: u64, message: &[u8]) -> Result<bool> {
        let upsert = "INSERT INTO states VALUES (?1, ?2, ?3, ?4, ?5)
                      ON CONFLICT DO UPDATE SET rank = ?3, seq = ?4, message = ?5 WHERE ?6 OR rank <= ?3";
        let succeed = "UPDATE states SET seq = ?4, message = ?5 WHERE log = ?1 AND agent = ?2 AND seq = ?3";
        match rule {
            StateRule::Reset(rank) => {
                self.connection.run(upsert, params![key, agent, rank, seq, message, true]).map(|_| true)
            }
            StateRule::Advance(rank) => {
                self.connection.run(upsert, params![key, agent, rank, seq, message, false]).map(|_| true)
            }
            StateRule::Succeed(last) => Ok(self.connection.run(succeed, params![key, agent, last, seq, message])? > 0),
        }
    }

    /// Moves the log's newest messages into a segment, so that SQL can change them.
    pub fn flush_tail(&mut self, id: &str) -> Result<()> {
        self.tails.remove(id).map_or(Ok(()), |tail| self.write_segment(&tail))
    }

    fn write_segment(&self, Tail { key, log, from, lines, .. }: &Tail) -> Result<()> {
        if !lines.is_empty() {
            self.connection.run("INSERT INTO segments VALUES (?, ?, ?, ?)", params![key, from, log.head, lines])?;
        }
        let completed = log.end.map(|end| end == End::Completed);
        let idle_since = (log.header.expires && !log.is_running_clip()).then(now_ms);
        let sql = "UPDATE logs SET first = ?, head = ?, completed = ?, idle_since = ?, bytes = bytes + ? WHERE key = ?";
        self.connection.run(sql, params![log.first, log.head, completed, idle_since, lines.len(), key])?;
        log.header.owner.as_ref().map_or(Ok(()), |owner| usage::add(&self.connection, owner, lines.len() as u64))
    }

    /// A page stops before any damage, and the next one reports it.
    pub fn read(&self, id: &str, after: u64, max_bytes: usize) -> Result<Option<Page>> {
        let Some((key, log)) = self.find(id)? else { return Ok(None) };
        let mut page = Page { from: after.saturating_add(1).max(log.first), log, messages: Vec::new() };
        if page.from > page.log.head || max_bytes == 0 {
            return Ok(Some(page));
        }
        let mut room = max_bytes;
        let sql = "SELECT first, last, lines FROM segments WHERE log = ? AND last >= ? ORDER BY last";
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(params![key, page.from])?;
        while room > 0
            && let Some((first, lines)) = rows.next()?.and_then(intact_segment)
        {
            fill_page(&mut page, first, lines, &mut room);
        }
        if let Some(tail) = self.tails.get(id) {
            fill_page(&mut page, tail.from, &tail.lines, &mut room);
        }
        if page.messages.is_empty() {
            return Err(StoreFault::damaged(format!("message {} of {id} is missing", page.from)));
        }
        Ok(Some(page))
    }

    pub fn snapshot(&self, id: &str) -> Result<Option<Snapshot>> {
        let Some((key, log)) = self.find(id)? else { return Ok(None) };
        let sql = "SELECT seq, CAST(message AS BLOB) FROM states WHERE log = ? ORDER BY seq";
        let states = self.connection.rows(sql, [key], |row| Ok((row.get(0)?, row.get::<_, Vec<u8>>(1)?.into())))?;
        Ok(Some((log, states)))
    }

    /// It does not read the log's header, so it works on a damaged one too.
    pub fn delete(&mut self, id: &str) -> Result<()> {
        let sql = "DELETE FROM logs WHERE id = ? RETURNING key, owner, bytes";
        let deleted: Vec<(i64, Option<String>, u64)> = self.connection.rows(sql, [id], |row| row.try_into())?;
        for (key, owner, bytes) in deleted {
            for table in ["keys", "states", "jobs", "job_entries"] {
                self.connection.run(&format!("DELETE FROM {table} WHERE log = ?"), [key])?;
            }
            self.connection.run("INSERT INTO deleted VALUES (?)", [key])?;
            if lists::remove(&self.connection, key, owner.as_deref())? {
                self.note_list_change(owner.as_deref());
            }
            owner.map_or(Ok(()), |owner| usage::subtract(&self.connection, &owner, bytes))?;
        }
        self.tails.remove(id);
        self.changes.push((id.into(), None));
        Ok(())
    }

    /// Deletes up to `limit` logs that have been idle since before this time, and returns how many.
    pub fn expire_logs(&mut self, before: u64, limit: u64) -> Result<usize> {
        let sql = "SELECT id FROM logs WHERE idle_since < ? LIMIT ?";
        let ids: Vec<String> = self.connection.rows(sql, [before, limit], |row| row.get(0))?;
        ids.iter().try_for_each(|id| self.delete(id))?;
        Ok(ids.len())
    }

    pub fn find(&self, id: &str) -> Result<Option<(i64, Log)>> {
        match self.tails.get(id) {
            Some(tail) => Ok(Some((tail.key, tail.log.clone()))),
            None => Ok(self.load(id)?.map(|tail| (tail.key, tail.log))),
        }
    }

    /// The log as far as its segments go.
    fn load(&self, id: &str) -> Result<Option<Tail>> {
        let sql = "SELECT key, header, epoch, first, head, completed FROM logs WHERE id = ?";
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query([id])?;
        let Some(row) = rows.next()? else { return Ok(None) };
        let tail = read_log(row).map_err(|cause| StoreFault::damaged(format!("the header of {id}: {cause}")))?;
        Ok(Some(tail))
    }
}

fn read_log(row: &Row<'_>) -> Result<Tail> {
    let header = Arc::new(serde_json::from_str(row.get_ref(1)?.as_str()?)?);
    let end = row.get::<_, Option<bool>>(5)?.map(End::of);
    Ok(Tail::new(row.get(0)?, Log { header, epoch: row.get(2)?, first: row.get(3)?, head: row.get(4)?, end }))
}

/// The first `seq` and the lines of a segment, if it has one line for each `seq` that it claims.
fn intact_segment<'a>(row: &'a Row<'_>) -> Option<(u64, &'a [u8])> {
    let (first, last): (u64, u64) = (row.get(0).ok()?, row.get(1).ok()?);
    let lines = row.get_ref(2).ok()?.as_blob().ok()?;
    (first + count_lines(lines) == last + 1).then_some((first, lines))
}
