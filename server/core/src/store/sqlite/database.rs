//! The store's operations in SQL. Each runs inside [`Database::transaction`].

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, params};

use super::tails::{Tail, split};
use crate::clock::now_ms;
use crate::store::{Append, Appended, End, Lease, Log, NewLog, Page, Result, Snapshot, StateRule, new_epoch};

const FORMAT: u32 = 1;

pub struct Database {
    connection: Connection,
    tails: HashMap<String, Tail>,
    /// False until `tails` is known to agree with the disk: at the start, and after a failed transaction.
    recovered: bool,
    /// Leases count from here, so that a laptop's sleep or a step of the clock does not end a healthy job.
    opened: Instant,
    /// What to announce after the commit.
    pub changes: Vec<(String, Option<Page>)>,
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.busy_timeout(Duration::from_secs(2))?;
        let settings = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                        PRAGMA cache_size = -16384; PRAGMA journal_size_limit = 16777216; BEGIN IMMEDIATE";
        connection.execute_batch(settings).map_err(|cause| match cause.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DatabaseBusy) => "another server is using it".to_owned(),
            _ => cause.to_string(),
        })?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => {
                connection.execute_batch(include_str!("schema.sql"))?;
                connection.pragma_update(None, "user_version", FORMAT)?;
            }
            FORMAT => {}
            other => return Err(format!("it has format {other}, and this server reads format {FORMAT}").into()),
        }
        // No other process has this file, so whatever held a lease is gone.
        connection.execute_batch("UPDATE leases SET deadline = 0; COMMIT")?;
        Ok(Self { connection, tails: HashMap::new(), recovered: false, opened: Instant::now(), changes: Vec::new() })
    }

    pub fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outcome = (|| {
            self.run("BEGIN", [])?;
            if !self.recovered {
                self.recover()?;
            }
            let value = work(self)?;
            self.run("COMMIT", [])?;
            Ok(value)
        })();
        self.recovered = outcome.is_ok();
        if outcome.is_err() {
            self.changes.clear();
            // SQLite has rolled back by itself after some failures.
            let _ = self.run("ROLLBACK", []);
        }
        outcome
    }

    /// Rebuilds the tails from the journal.
    fn recover(&mut self) -> Result<()> {
        let mut tails = HashMap::<String, Tail>::new();
        let sql =
            "SELECT id, position, lines FROM journal JOIN logs ON key = log WHERE journal.first > head ORDER BY 2";
        let mut statement = self.connection.prepare(sql)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let id: String = row.get(0)?;
            let Some(mut tail) = tails.remove(&id).map_or_else(|| self.load(&id), |tail| Ok(Some(tail)))? else {
                continue;
            };
            tail.position.get_or_insert(row.get(1)?);
            tail.push(&split(row.get_ref(2)?.as_blob()?).collect::<Vec<_>>());
            tails.insert(id, tail);
        }
        self.tails = tails;
        Ok(())
    }

    /// About how many clips have written in the last seconds.
    pub fn streaming_clips(&self) -> usize {
        self.tails.len()
    }

    /// Cuts the journal and purges deleted logs, a little at a time.
    pub fn tidy(&mut self) -> Result<()> {
        let old: Vec<_> = self.tails.extract_if(|_, tail| tail.is_old()).take(64).collect();
        old.iter().try_for_each(|(_, tail)| self.write_segment(tail))?;
        let needed = self.tails.values().filter_map(|tail| tail.position).min();
        self.run("DELETE FROM journal WHERE position < ?", [needed.unwrap_or(i64::MAX)])?;
        let purge = "DELETE FROM segments WHERE rowid IN (SELECT rowid FROM segments WHERE log IN deleted LIMIT 64)";
        self.run(purge, [])?;
        self.run("DELETE FROM deleted WHERE NOT EXISTS (SELECT 1 FROM segments WHERE log = deleted.log)", [])?;
        Ok(())
    }

    pub fn create(&mut self, id: String, new: NewLog) -> Result<Option<Log>> {
        if self.find(&id)?.map(|(_, log)| log.epoch) != new.replaces {
            return Ok(None);
        }
        self.delete(id.clone())?;
        let log = Log { header: Arc::new(new.header), epoch: new_epoch(), first: 1, head: 0, end: new.end };
        let header = serde_json::to_string(&*log.header)?;
        self.run("INSERT INTO logs (id, header, epoch) VALUES (?, ?, ?)", params![id, header, log.epoch])?;
        let mut tail = Tail::new(self.connection.last_insert_rowid(), log);
        tail.push(&new.messages);
        self.write_segment(&tail)?;
        Ok(Some(tail.log))
    }

    pub fn append(&mut self, id: String, append: Append) -> Result<Appended> {
        let Some((key, log)) = self.find(&id)?.filter(|(_, log)| append.fits(log)) else {
            return Ok(Appended::Refused);
        };
        let from = log.head + 1;
        if let Some(name) = &append.key
            && let Some(seq) = self.value("SELECT seq FROM keys WHERE log = ? AND key = ?", params![key, name])?
        {
            return Ok(Appended::At(seq));
        }
        if let Some((agent, rule)) = &append.state
            && !self.set_state(key, agent, *rule, from, &append.messages[0])?
        {
            return Ok(Appended::Refused);
        }
        if let Some(name) = &append.key {
            self.run("INSERT INTO keys VALUES (?, ?, ?)", params![key, name, from])?;
        }
        let (name, mut tail) = self.tails.remove_entry(&id).unwrap_or_else(|| (id.clone(), Tail::new(key, log)));
        let start = tail.push(&append.messages);
        tail.log.end = append.end;
        if let Some(keep) = append.keep {
            tail.log.first = tail.log.first.max(tail.log.head.saturating_sub(keep) + 1);
            self.run("DELETE FROM segments WHERE log = ? AND last < ?", params![key, tail.log.first])?;
            self.run("DELETE FROM keys WHERE log = ? AND seq < ?", params![key, tail.log.first])?;
        }
        let log = tail.log.clone();
        if log.is_running_clip() && append.keep.is_none() && !tail.is_full() {
            self.run("INSERT INTO journal VALUES (NULL, ?, ?, ?)", params![key, from, &tail.lines[start..]])?;
            tail.position.get_or_insert(self.connection.last_insert_rowid());
            self.tails.insert(name, tail);
        } else {
            self.write_segment(&tail)?;
        }
        let head = log.head;
        self.changes.push((id, Some(Page { log, from, messages: append.messages })));
        Ok(Appended::At(head))
    }

    /// Whether the append may go on.
    fn set_state(&self, key: i64, agent: &str, rule: StateRule, seq: u64, message: &[u8]) -> Result<bool> {
        let upsert = "INSERT INTO states VALUES (?1, ?2, ?3, ?4, ?5)
                      ON CONFLICT DO UPDATE SET rank = ?3, seq = ?4, message = ?5 WHERE ?6 OR rank <= ?3";
        let succeed = "UPDATE states SET seq = ?4, message = ?5 WHERE log = ?1 AND agent = ?2 AND seq = ?3";
        match rule {
            StateRule::Reset(rank) => self.run(upsert, params![key, agent, rank, seq, message, true]).map(|_| true),
            StateRule::Advance(rank) => self.run(upsert, params![key, agent, rank, seq, message, false]).map(|_| true),
            StateRule::Succeed(last) => Ok(self.run(succeed, params![key, agent, last, seq, message])? > 0),
        }
    }

    fn write_segment(&self, Tail { key, log, from, lines, .. }: &Tail) -> Result<()> {
        if !lines.is_empty() {
            self.run("INSERT INTO segments VALUES (?, ?, ?, ?)", params![key, from, log.head, lines])?;
        }
        let completed = log.end.map(|end| end == End::Completed);
        let idle_since = (log.header.expires && !log.is_running_clip()).then(now_ms);
        let sql = "UPDATE logs SET first = ?, head = ?, completed = ?, idle_since = ? WHERE key = ?";
        self.run(sql, params![log.first, log.head, completed, idle_since, key]).map(drop)
    }

    pub fn read(&self, id: &str, after: u64, max_bytes: usize) -> Result<Option<Page>> {
        let Some((key, log)) = self.find(id)? else { return Ok(None) };
        let mut page = Page { from: after.saturating_add(1).max(log.first), log, messages: Vec::new() };
        let from = page.from;
        if from > page.log.head || max_bytes == 0 {
            return Ok(Some(page));
        }
        let mut bytes = 0;
        // Says whether there is room for more.
        let mut take = |first: u64, lines: &[u8]| {
            split(lines).skip(from.saturating_sub(first) as usize).all(|message| {
                bytes += message.len();
                page.messages.push(message);
                bytes < max_bytes
            })
        };
        let sql = "SELECT first, lines FROM segments WHERE log = ? AND last >= ? ORDER BY last";
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(params![key, from])?;
        while let Some(row) = rows.next()? {
            if !take(row.get(0)?, row.get_ref(1)?.as_blob()?) {
                return Ok(Some(page));
            }
        }
        if let Some(tail) = self.tails.get(id) {
            take(tail.from, &tail.lines);
        }
        Ok(Some(page))
    }

    pub fn snapshot(&self, id: &str) -> Result<Option<Snapshot>> {
        let Some((key, log)) = self.find(id)? else { return Ok(None) };
        let mut statement =
            self.connection.prepare_cached("SELECT seq, message FROM states WHERE log = ? ORDER BY 1")?;
        let states = statement.query_map([key], |row| Ok((row.get(0)?, row.get::<_, Vec<u8>>(1)?.into())))?;
        Ok(Some((log, states.collect::<rusqlite::Result<_>>()?)))
    }

    pub fn delete(&mut self, id: String) -> Result<()> {
        if let Some(key) = self.value::<i64>("DELETE FROM logs WHERE id = ? RETURNING key", [&id])? {
            self.run("DELETE FROM keys WHERE log = ?", [key])?;
            self.run("DELETE FROM states WHERE log = ?", [key])?;
            self.run("INSERT INTO deleted VALUES (?)", [key])?;
        }
        self.tails.remove(&id);
        self.changes.push((id, None));
        Ok(())
    }

    /// Whether there may be more.
    pub fn expire_some(&mut self, age: Duration) -> Result<bool> {
        let before = now_ms().saturating_sub(age.as_millis() as u64);
        let ids = self.column("SELECT id FROM logs WHERE idle_since < ? LIMIT 100", [before])?;
        let found = !ids.is_empty();
        ids.into_iter().try_for_each(|id| self.delete(id))?;
        Ok(found)
    }

    pub fn hold(&self, lease: &str, ttl: Duration) -> Result<()> {
        let deadline = self.uptime_ms() + ttl.as_millis() as u64;
        self.run("REPLACE INTO leases VALUES (?, ?)", params![lease, deadline]).map(drop)
    }

    pub fn lapsed(&self) -> Result<Vec<Lease>> {
        let leases = self.column("SELECT lease FROM leases WHERE deadline <= ?", [self.uptime_ms()])?;
        leases.iter().map(|lease| Ok(serde_json::from_str(lease)?)).collect()
    }

    pub fn forget(&self, lease: &str) -> Result<()> {
        self.run("DELETE FROM leases WHERE lease = ? AND deadline <= ?", params![lease, self.uptime_ms()]).map(drop)
    }

    fn uptime_ms(&self) -> u64 {
        self.opened.elapsed().as_millis() as u64
    }

    fn find(&self, id: &str) -> Result<Option<(i64, Log)>> {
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
        let header = Arc::new(serde_json::from_str(row.get_ref(1)?.as_str()?)?);
        let end = row.get::<_, Option<bool>>(5)?.map(|completed| if completed { End::Completed } else { End::Failed });
        Ok(Some(Tail::new(row.get(0)?, Log { header, epoch: row.get(2)?, first: row.get(3)?, head: row.get(4)?, end })))
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?)
    }

    fn column(&self, sql: &str, params: impl Params) -> Result<Vec<String>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_map(params, |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }
}
