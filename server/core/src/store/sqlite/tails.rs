//! The newest frames of running clips.
//!
//! A row for each frame, indexed by clip, would dirty one page per clip in every commit. So an append goes to the end of
//! a shared journal, and waits in memory until there is enough for a segment. The journal is read only after a crash.

use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::store::log::{Log, Page};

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

    pub fn push_lines(&mut self, lines: &[u8]) {
        self.lines.extend_from_slice(lines);
        self.log.head += count_lines(lines);
    }

    /// The size differs by log, so that clips which started together do not all write a segment in one commit.
    pub fn is_full(&self) -> bool {
        self.lines.len() >= 4096 + (self.key as usize).wrapping_mul(2_654_435_761) % 8192
    }

    pub fn is_old(&self) -> bool {
        self.began.elapsed() > MAX_AGE
    }
}

pub fn count_lines(lines: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', lines).count() as u64
}

/// Adds the lines that continue the page, until its `room` in bytes is used up. `first` is the first line's `seq`. Lines
/// that would leave a hole use up the room instead.
pub fn fill_page(page: &mut Page, first: u64, lines: &[u8], room: &mut usize) {
    let next = page.from + page.messages.len() as u64;
    let Some(skip) = next.checked_sub(first).filter(|_| *room > 0) else {
        *room = 0;
        return;
    };
    let mut boundaries = std::iter::once(0).chain(memchr::memchr_iter(b'\n', lines).map(|at| at + 1));
    let Some(start) = boundaries.nth(skip as usize) else { return };
    let end = boundaries.find(|end| end - start >= *room).unwrap_or(lines.len());
    *room = room.saturating_sub(end - start);
    // The messages share one copy, which holds no more than they do.
    let mut rest = Bytes::copy_from_slice(&lines[start..end]);
    while let Some(length) = memchr::memchr(b'\n', &rest) {
        let mut line = rest.split_to(length + 1);
        line.truncate(length);
        page.messages.push(line);
    }
}
