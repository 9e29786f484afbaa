//! Appends one stream's records to the cache. Each write moves the head only if the head is still the one that this
//! writer left, so the stored copy is always a whole prefix of one history, whatever other tabs do.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::keys;
use super::store::{Cache, Subject};
use crate::engine::action::{Change, Digest, Transaction, Written};
use crate::engine::io::Io;
use crate::engine::json::{from_json, to_json};
use crate::engine::operation::Operation;
use crate::engine::records::{self, Batch, Records};

/// The last segment is written again as it grows, until it has this much: many small ones are slow to read.
const SEALED_BYTES: usize = 16 << 10;
/// This much is written although the last write is unanswered. Each transaction costs the page, whatever its size.
const URGENT_BYTES: usize = 3 << 20;
/// Past this many unanswered writes the store has hung, or cannot keep up.
const MAX_UNANSWERED: usize = 64;
/// A writer that may not write yet gives up past this much, since wasm memory never shrinks.
const MAX_HELD_BYTES: usize = 4 << 20;

/// The part of a stored head that every kind of stream has. The fold's state stands beside it, in the same object.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Head {
    pub seq: u64,
    pub epoch: String,
    pub heard_at: u64,
    pub created_at: u64,
    /// Of the segments.
    pub size: u64,
    /// Covers the segments and the text of the head before it, since a damaged cursor would skip or repeat content.
    #[serde(skip_serializing)]
    pub sum: u32,
}

#[derive(Serialize)]
struct HeadWithState<'a, State> {
    #[serde(flatten)]
    state: &'a State,
    #[serde(flatten)]
    head: &'a Head,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// The cache's owner is not known yet.
    Forbidden,
    /// Where two tabs read one clip, the longer wait lets the tab that shows it be the one that writes it.
    Background,
    Shown,
    Now,
}

#[derive(Debug, Default)]
pub struct Writer {
    /// The stored head, once all writes have committed.
    stored: Option<String>,
    sealed: Digest,
    /// Segments that will not grow. `open` follows them.
    full: Vec<Batch>,
    open: Records,
    created_at: u64,
    /// The stored segments are of another history.
    must_erase: bool,
    dirty_since: Option<u64>,
    unanswered: Vec<Operation<Written>>,
    /// The size when the list of clips was last told of it.
    listed_size: u64,
    /// Why this writer has stopped.
    pub stopped: Option<Written>,
}

impl Writer {
    /// Goes on from the stored `head` if `segments` are the ones that it was written with.
    pub fn resume(&mut self, head: Option<&str>, segments: Digest) -> Option<Head> {
        *self = Self { stored: head.map(String::from), must_erase: true, ..Self::default() };
        let (before_sum, _) = head?.rsplit_once(',')?;
        let head: Head = from_json(head?)?;
        if (head.size, head.sum) != (segments.size, checksum(segments, before_sum)) {
            return None;
        }
        (self.sealed, self.listed_size) = (segments, segments.size);
        (self.created_at, self.must_erase) = (head.created_at, false);
        Some(head)
    }

    /// The next write replaces what is stored.
    pub fn rewind(&mut self) {
        (self.sealed, self.full, self.open) = Default::default();
        (self.must_erase, self.dirty_since) = (true, None);
    }

    pub fn has_stored(&self) -> bool {
        self.stored.is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.dirty_since.is_none() && self.unanswered.is_empty()
    }

    /// Notes that the cursor has moved, perhaps bringing `batch`.
    pub fn append(&mut self, batch: Option<&Batch>, now: u64) {
        if self.stopped.is_some() {
            return;
        }
        self.dirty_since.get_or_insert(now);
        let Some(batch) = batch else { return };
        if records::is_bulk(batch) {
            self.close_segment();
            return self.full.push(batch.clone());
        }
        records::read(batch).for_each(|(tag, payload)| self.open.push(tag, payload));
        if records::is_bulk(self.open.as_bytes()) {
            self.close_segment();
        }
    }

    fn close_segment(&mut self) {
        if !self.open.as_bytes().is_empty() {
            self.full.push(Batch::new(self.open.take()));
        }
    }

    /// Takes the store's answers, and tells whether the last write has just been committed.
    pub fn poll_answers(&mut self) -> bool {
        let (mut has_committed, mut failure) = (false, None);
        self.unanswered.retain(|write| {
            match write.take_reply() {
                Some(Written::Committed) => has_committed = true,
                Some(other) => _ = failure.get_or_insert(other),
                None => return true,
            }
            false
        });
        if let Some(failure) = failure.or((self.unanswered.len() >= MAX_UNANSWERED).then_some(Written::Failed)) {
            self.stop(failure);
        }
        has_committed && self.stopped.is_none() && self.is_idle()
    }

    pub fn is_due(&mut self, urgency: Urgency, io: &mut Io) -> bool {
        let Some(since) = self.dirty_since else { return false };
        let size: usize = self.full.iter().map(|segment| segment.len()).sum();
        let delay_ms = match urgency {
            Urgency::Forbidden => {
                if size > MAX_HELD_BYTES {
                    self.stop(Written::Failed);
                }
                return false;
            }
            Urgency::Background => 1_000,
            Urgency::Shown => 250,
            Urgency::Now => return true,
        };
        size >= URGENT_BYTES || self.unanswered.is_empty() && io.reached(since + delay_ms)
    }

    pub fn stop(&mut self, reason: Written) {
        *self = Self { stopped: Some(reason), stored: self.stored.take(), ..Self::default() };
    }

    /// Returns the transaction that stores what was appended, with `state`, which is the fold's at `head`.
    pub fn transaction(&mut self, id: &str, mut head: Head, state: &impl Serialize, io: &Io) -> Transaction {
        let (mut changes, segments) = (Vec::new(), keys::of(keys::SEGMENTS, id));
        if std::mem::take(&mut self.must_erase) || self.stored.is_none() {
            changes.push(Change::ErasePrefix(segments.clone()));
            self.listed_size = u64::MAX;
        }
        if self.open.as_bytes().len() >= SEALED_BYTES {
            self.close_segment();
        }
        let mut add = |digest: &mut Digest, segment: Batch| {
            let key = keys::at_offset(&segments, digest.size);
            digest.add(&segment);
            changes.push(Change::Segment(key, segment));
        };
        for segment in std::mem::take(&mut self.full) {
            add(&mut self.sealed, segment);
        }
        let mut digest = self.sealed;
        if !self.open.as_bytes().is_empty() {
            add(&mut digest, Batch::new(self.open.as_bytes().to_vec()));
        }
        if self.created_at == 0 {
            self.created_at = io.wall_clock();
        }
        (head.created_at, head.size) = (self.created_at, digest.size);
        let json = to_json(&HeadWithState { state, head: &head });
        let before_sum = json.strip_suffix('}').unwrap_or_default();
        let text = format!("{before_sum},\"sum\":{}}}", checksum(digest, before_sum));
        let key = keys::entry(id, keys::HEAD);
        changes.push(Change::Text(key.clone(), text.clone()));
        Transaction { expected: vec![(key, self.stored.replace(text))], changes }
    }

    /// With `is_milestone` the stream's row has changed by more than its size.
    pub fn write(&mut self, id: &Rc<str>, mut write: Transaction, is_milestone: bool, cache: &mut Cache, io: &mut Io) {
        // Eviction goes by the listed size, which so stays within an eighth of the true one.
        let is_listed_change = is_milestone || self.sealed.size.abs_diff(self.listed_size) > self.listed_size / 8;
        if is_listed_change {
            self.listed_size = self.sealed.size;
            write.changes.push(Change::Erase(keys::entry(id, keys::LOST)));
        }
        self.unanswered.push(cache.write(write, Some(Subject { id: id.clone(), is_listed_change }), io));
        self.dirty_since = None;
    }
}

fn checksum(mut segments: Digest, head: &str) -> u32 {
    segments.add(head.as_bytes());
    segments.sum
}
