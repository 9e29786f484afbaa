//! IndexedDB as the engine sees it: ordered keys, and writes that happen whole or not at all.

use std::collections::BTreeMap;

use paperclip::engine::action::{Change, Query, Stored, Transaction, Written};
use paperclip::engine::cache::keys;

#[derive(Clone, Debug, Default)]
pub struct Store(pub BTreeMap<String, Vec<u8>>);

/// The answer to a read, and the segments that it found.
pub type Found = (Stored, Vec<Vec<u8>>);

impl Store {
    pub fn under(&self, prefix: &str) -> impl Iterator<Item = (&String, &Vec<u8>)> {
        self.0.range(prefix.to_owned()..).take_while(move |(key, _)| key.starts_with(prefix))
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).map(|text| String::from_utf8_lossy(text).into())
    }

    pub fn bytes(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    pub fn read(&self, query: &Query) -> Found {
        let entries = self.under(&query.prefix).map(|(key, text)| (key.clone(), String::from_utf8_lossy(text).into()));
        let mut stored = Stored { entries: entries.collect(), user: self.text(keys::USER), ..Stored::default() };
        let segments = query.segments.iter().flat_map(|prefix| self.under(prefix));
        let segments: Vec<_> = segments.map(|(_, bytes)| bytes.clone()).collect();
        segments.iter().for_each(|segment| stored.segments.add(segment));
        (stored, segments)
    }

    /// A write that makes the store larger, and larger than `quota`, is refused.
    pub fn write(&mut self, Transaction { expected, changes }: Transaction, quota: Option<usize>) -> Written {
        if expected.iter().any(|(key, text)| self.text(key) != *text) {
            return Written::Conflict;
        }
        let before = quota.map(|quota| (self.clone(), quota));
        for change in changes {
            match change {
                Change::Text(key, text) => drop(self.0.insert(key, text.into())),
                Change::Segment(key, bytes) => drop(self.0.insert(key, bytes.to_vec())),
                Change::Request { id, .. } => drop(self.0.insert(keys::of(keys::REQUEST, &id), Vec::new())),
                Change::Erase(key) => drop(self.0.remove(&key)),
                Change::ErasePrefix(prefix) => self.0.retain(|key, _| !key.starts_with(&prefix)),
            }
        }
        let Some((before, _)) = before.filter(|(before, quota)| self.bytes() > before.bytes().max(*quota)) else {
            return Written::Committed;
        };
        *self = before;
        Written::Full
    }

    pub fn has_request(&self, id: &str) -> bool {
        self.0.contains_key(&keys::of(keys::REQUEST, id))
    }
}
