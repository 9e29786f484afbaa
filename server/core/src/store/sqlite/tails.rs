//! The newest frames of running clips.
//!
//! A row for each frame, indexed by clip, would dirty one page per clip in every commit. So an append goes to the end of
//! a shared journal, and waits in memory until there is enough for a segment. The journal is read only after a crash.

use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::store::Log;

/// A quiet clip must not keep the journal from being cut.
const MAX_AGE: Duration = Duration::from_secs(10);

/// A log, with the messages that are in no segment yet.
pub struct Tail {
    pub key: i64,
    pub log: Log,
    /// The `seq` of the first of `lines`.
    pub from: u64,
    pub lines: Vec<u8>,
    /// Where `lines` begin in the journal.
    pub position: Option<i64>,
    began: Instant,
}

impl Tail {
    pub fn new(key: i64, log: Log) -> Self {
        Self { key, from: log.head + 1, log, lines: Vec::new(), position: None, began: Instant::now() }
    }

    /// Returns where the new lines begin.
    pub fn push(&mut self, messages: &[Bytes]) -> usize {
        let start = self.lines.len();
        self.lines.reserve(messages.iter().map(|message| message.len() + 1).sum());
        for message in messages {
            self.lines.extend_from_slice(message);
            self.lines.push(b'\n');
        }
        self.log.head += messages.len() as u64;
        start
    }

    /// The size differs by log, so that clips which started together do not all write a segment in one commit.
    pub fn is_full(&self) -> bool {
        self.lines.len() >= 4096 + (self.key as usize).wrapping_mul(2_654_435_761) % 8192
    }

    pub fn is_old(&self) -> bool {
        self.began.elapsed() > MAX_AGE
    }
}

/// The messages in `lines`, sharing one copy of them.
pub fn split(lines: &[u8]) -> impl Iterator<Item = Bytes> + use<> {
    let mut rest = Bytes::copy_from_slice(lines);
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', &rest)?;
        let mut line = rest.split_to(end + 1);
        line.truncate(end);
        Some(line)
    })
}
