//! Where each thing is stored. Ids hold no slash, so a prefix that ends in one covers exactly one stream.
//!
//! The database is named `paperclip ["<server>","<scope>"]`. Files are in its object store `files`, and all else in
//! `entries`. Each tab also keeps its own clip's id for a `key` in `sessionStorage`, under `<database name> <key>`.

use crate::engine::action::{Change, Query};

/// The stored format. It is the database's version: a change to an existing key needs a migration.
pub const FORMAT_VERSION: u32 = 1;

/// The server's user whom the database belongs to, as the JSON `{user}`, with `null` for a server without logins.
pub const USER: &str = "u/";

/// Small texts about every stream, which are read together.
pub const INDEX: &str = "i/";
/// Those of the server's lists, whose ids all begin alike.
pub const LISTS: &str = "i/list.";
/// The cursor and the fold's state there. It is committed with the segments that lead up to it.
pub const HEAD: &str = "head";
/// The outbox record, as JSON: how far the start and the upload have got, and which automatic retry is due.
pub const JOB: &str = "job";
/// The attempt whose cancel is unconfirmed. It is apart from the record, which another tab may write over.
pub const CANCEL: &str = "cancel";
/// The answer that is unconfirmed. It is apart from the record for the same reason.
pub const ANSWER: &str = "answer";
/// The rest of this unfinished clip cannot be fetched, so no tab tries in the background.
pub const LOST: &str = "lost";
pub const PIN: &str = "pin";
pub const READ_AT: &str = "read";

/// Decoded content, by offset, in the format of `records`. The last segment is written again until it holds 16 KiB.
/// Each is a `Uint8Array`, or a `Blob` if it is a large piece of a file. To a tab of release 0.1.0 a clip with a `Blob`
/// is damaged, so it fetches that clip again.
pub const SEGMENTS: &str = "s/";
/// What was asked, without file contents.
pub const SUMMARY: &str = "r/";
/// The start request, until the clip completes.
pub const REQUEST: &str = "b/";
/// The large files of a start request, until the server has them.
pub const FILES: &str = "f/";
/// The clip that each `key` shows.
pub const KEYS: &str = "k/";

pub fn of(area: &str, id: &str) -> String {
    format!("{area}{id}/")
}

pub fn entry(id: &str, name: &str) -> String {
    of(INDEX, id) + name
}

/// What was asked elsewhere, as the server's JSON text.
pub fn fetched_summary(id: &str) -> String {
    of(SUMMARY, id) + "json"
}

/// The key of the segment at `offset`, under a stream's prefix.
pub fn at_offset(segments: &str, offset: u64) -> String {
    // The added power of ten pads the offset, so that keys sort by it.
    format!("{segments}{}", 1_000_000_000_000_000 + offset)
}

pub fn of_key(key: &str) -> String {
    format!("{KEYS}{key}")
}

pub fn query(prefix: String) -> Query {
    Query { prefix, ..Query::default() }
}

/// Notes that a stream is read at `time`, which keeps it from eviction the longest.
pub fn touch(id: &str, time: u64) -> Change {
    Change::Text(entry(id, READ_AT), time.to_string())
}

pub fn erase(id: &str) -> Vec<Change> {
    [INDEX, SEGMENTS, SUMMARY, REQUEST, FILES].iter().map(|area| Change::ErasePrefix(of(area, id))).collect()
}
