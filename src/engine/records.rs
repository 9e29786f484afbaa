//! Decoded content: what the folds hand to JavaScript, and what the cache stores.
//!
//! A record is a tag byte, a little-endian `u32` length and that many bytes. Neighbours with one tag are joined, so a
//! burst of tokens is one record. Text records hold whole characters only. `js/bridge/records.ts` is the reader.

use std::rc::Rc;

const HEADER: usize = 5;
/// From this size on, records are worth storing as they are, without a copy.
const BULK_BYTES: usize = 256 << 10;

/// Whole records, which the page and the cache can share.
pub type Batch = Rc<Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Text = 1,
    Reasoning = 2,
    /// Bytes of the file that the last `file` operation opened.
    File = 3,
    /// JSON arrays `[name, …arguments]`, each followed by a comma.
    Operations = 4,
}

#[derive(Debug, Default)]
pub struct Records {
    bytes: Vec<u8>,
    /// Where the last record starts.
    last: usize,
}

impl Records {
    /// Lets `write` add to the end of a `tag` record. If it fails, nothing is added.
    pub fn write(&mut self, tag: u8, write: impl FnOnce(&mut Vec<u8>) -> Option<()>) -> Option<()> {
        let before = self.bytes.len();
        let joins = self.bytes.get(self.last) == Some(&tag);
        if !joins {
            self.bytes.extend_from_slice(&[tag, 0, 0, 0, 0]);
        }
        let start = self.bytes.len();
        let outcome = write(&mut self.bytes);
        if outcome.is_none() || self.bytes.len() == start {
            self.bytes.truncate(before);
            return outcome;
        }
        if !joins {
            self.last = before;
        }
        let length = (self.bytes.len() - self.last - HEADER) as u32;
        self.bytes[self.last + 1..self.last + HEADER].copy_from_slice(&length.to_le_bytes());
        outcome
    }

    pub fn push(&mut self, tag: u8, payload: &[u8]) {
        self.write(tag, |bytes| {
            bytes.extend_from_slice(payload);
            Some(())
        });
    }

    /// Adds an operation whose arguments are JSON texts.
    pub fn operation(&mut self, name: &str, arguments: &[&str]) {
        let tag = Tag::Operations as u8;
        self.push(tag, b"[\"");
        self.push(tag, name.as_bytes());
        self.push(tag, b"\"");
        for argument in arguments {
            self.push(tag, b",");
            self.push(tag, argument.as_bytes());
        }
        self.push(tag, b"],");
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(self).bytes
    }
}

pub fn is_bulk(bytes: &[u8]) -> bool {
    bytes.len() >= BULK_BYTES
}

/// Each record's tag and payload.
pub fn read(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let ([tag, length @ ..], rest) = bytes.split_first_chunk::<HEADER>()?;
        let (payload, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        bytes = rest;
        Some((*tag, payload))
    })
}
