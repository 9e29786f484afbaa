//! The rows of all cached streams. They are read once, and after that each only when some tab has changed it.

use std::rc::Rc;

use super::row::{Row, rows};
use crate::boundary::{ClipQuery, ClipRow, ClipStatus, Event};
use crate::engine::action::Stored;
use crate::engine::cache::keys;
use crate::engine::context::Context;
use crate::engine::operation::{Operation, OperationId, take_reply};

/// Changes close together share one read, unless someone waits for them.
const REFRESH_DELAY_MS: u64 = 500;

#[derive(Debug, Default)]
pub struct Index {
    /// In the order of their ids.
    pub rows: Vec<Row>,
    state: State,
    load: Option<Operation<Option<Stored>>>,
    outdated: Vec<Rc<str>>,
    refresh_at: Option<u64>,
    refreshes: Vec<(Rc<str>, Operation<Option<Stored>>)>,
    /// The ids whose rows have been read since this was last taken.
    pub updated: Vec<Rc<str>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Unread,
    Read,
    Failed,
}

impl Index {
    pub fn get(&self, id: &str) -> Option<&Row> {
        self.place(id).ok().map(|place| &self.rows[place])
    }

    fn place(&self, id: &str) -> Result<usize, usize> {
        // As their keys sort, where a slash follows the id.
        self.rows.binary_search_by(|row| row.id.bytes().chain([b'/']).cmp(id.bytes().chain([b'/'])))
    }

    pub fn bytes(&self) -> u64 {
        self.rows.iter().map(|row| row.size).fold(0, u64::saturating_add)
    }

    /// The newest of the clips that are asked for.
    pub fn list(&self, ClipQuery { limit, tag, ids }: &ClipQuery) -> Vec<ClipRow> {
        let is_asked_for = |clip: &&ClipRow| {
            let has_tag = tag.as_ref().is_none_or(|tag| clip.tags.contains(tag));
            let Some(ids) = ids else { return has_tag };
            has_tag && clip.status == ClipStatus::Starting || ids.iter().any(|id| **id == *clip.clip_id)
        };
        let (clips, limit) =
            (self.rows.iter().filter_map(|row| row.listed.as_ref()).filter(is_asked_for), *limit as usize);
        let mut newest: Vec<&ClipRow> = Vec::new();
        for clip in clips {
            let place = newest.partition_point(|other| other.created_at >= clip.created_at);
            if place < limit {
                newest.insert(place, clip);
                newest.truncate(limit);
            }
        }
        newest.into_iter().cloned().collect()
    }

    pub fn is_loading(&self) -> bool {
        self.load.is_some()
    }

    pub fn is_outdated(&self, id: &str) -> bool {
        let mut waiting = self.outdated.iter().chain(self.refreshes.iter().map(|(id, _)| id));
        self.is_loading() || waiting.any(|waiting| **waiting == *id)
    }

    /// Whether every read up to `operation` has been answered.
    pub fn has_answered(&self, operation: OperationId) -> bool {
        let mut reads = self.load.iter().chain(self.refreshes.iter().map(|(_, read)| read));
        reads.all(|read| read.id > operation)
    }

    /// Reads all rows again, since changes may have been missed.
    pub fn reload(&mut self, cx: &mut Context) {
        if cx.cache.is_open() && cx.may_use_cache() {
            self.load = Some(cx.read_cache(keys::query(keys::INDEX.into())));
            (self.outdated, self.refresh_at, self.refreshes) = Default::default();
        }
    }

    pub fn reload_if_failed(&mut self, cx: &mut Context) {
        if self.state != State::Read && !self.is_loading() {
            self.reload(cx);
        }
    }

    pub fn mark_outdated(&mut self, id: Rc<str>, cx: &mut Context) {
        if self.state == State::Read || self.is_loading() {
            self.refresh_at.get_or_insert(cx.io.now + REFRESH_DELAY_MS);
            if !self.outdated.contains(&id) {
                self.outdated.push(id);
            }
        } else {
            // A write has worked, so a read may too.
            self.reload(cx);
        }
    }

    /// Reads the rows that have changed, and those that this tab is changing, without delay.
    pub fn refresh(&mut self, cx: &mut Context) {
        for id in cx.cache.changing().cloned().collect::<Vec<_>>() {
            self.mark_outdated(id, cx);
        }
        self.refresh_outdated(cx);
    }

    fn refresh_outdated(&mut self, cx: &mut Context) {
        self.refresh_at = None;
        for id in std::mem::take(&mut self.outdated) {
            let read = cx.read_cache(keys::query(keys::of(keys::INDEX, &id)));
            self.refreshes.push((id, read));
        }
    }

    pub fn poll(&mut self, cx: &mut Context) {
        if self.state == State::Unread && !self.is_loading() {
            self.reload(cx);
        }
        for id in std::mem::take(&mut cx.cache.changed) {
            self.mark_outdated(id, cx);
            cx.io.emit(Event::ClipsChanged);
        }
        if let Some(stored) = take_reply(&mut self.load) {
            self.take_all(stored, cx);
        }
        // In order, so that an older read never replaces a newer one.
        while !self.is_loading()
            && let Some(stored) = self.refreshes.first().and_then(|(_, read)| read.take_reply())
        {
            let (id, _) = self.refreshes.remove(0);
            if let Some(stored) = stored {
                self.take_row(&id, rows(&stored, &cx.io).pop());
            }
            self.updated.push(id);
        }
        if self.refresh_at.is_some_and(|time| cx.io.reached(time)) {
            self.refresh_outdated(cx);
        }
    }

    fn take_all(&mut self, stored: Option<Stored>, cx: &mut Context) {
        let Some(stored) = stored else {
            self.state = State::Failed;
            return;
        };
        (self.rows, self.state) = (rows(&stored, &cx.io), State::Read);
        self.updated.extend(self.rows.iter().map(|row| row.id.clone()));
        cx.io.emit(Event::ClipsChanged);
        // The owner is recorded as soon as it can be known, before there is anything to mix up.
        if !cx.identity.has_stored_owner() && cx.identity.needs_check() {
            cx.server.repeat_hello(&mut cx.io);
        }
    }

    fn take_row(&mut self, id: &str, row: Option<Row>) {
        match (self.place(id), row) {
            (Ok(place), Some(row)) => self.rows[place] = row,
            (Ok(place), None) => drop(self.rows.remove(place)),
            (Err(place), Some(row)) => self.rows.insert(place, row),
            (Err(_), None) => {}
        }
    }
}
