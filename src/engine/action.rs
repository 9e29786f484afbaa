//! What the engine asks of the world, and what it is told back.

use std::rc::Rc;

use super::operation::OperationId;
use super::records::Batch;
use crate::boundary::{Event, HttpRequest, SendFailure};

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Answered by `handle_http`. A stream then goes on with `handle_bytes`, and ends with `HttpReply::Closed`.
    Send {
        operation: OperationId,
        request: HttpRequest,
    },
    /// Takes a free one of the origin's first `among` connection permits, highest first. Answered by `handle_permit`.
    Lock {
        operation: OperationId,
        among: u8,
    },
    /// Closes a request or frees a permit.
    Abort(OperationId),
    /// Answered by `handle_read`.
    Read {
        operation: OperationId,
        query: Query,
    },
    /// Answered by `handle_written`.
    Write {
        operation: OperationId,
        transaction: Transaction,
    },
    /// Stores a value that only this tab sees, also after a reload.
    SetTabValue {
        key: String,
        value: String,
    },
    /// The next read or write opens the database anew.
    CloseDatabase,
    /// Asks the browser not to evict this origin's storage.
    RequestPersistence,
    /// Shows the segments of the read that was just handled: they are whole.
    Restore(Rc<str>),
    /// Shows new content.
    Content {
        id: Rc<str>,
        records: Batch,
    },
    /// The clip's start request need not be held in memory any more.
    Release(Rc<str>),
    Emit(Event),
}

#[derive(Clone, Debug)]
pub enum HttpReply {
    Response(Response),
    Failed(SendFailure),
    /// The stream has ended.
    Closed,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub retry_after: Option<u64>,
    /// It has the header `Paperclip-Protocol`.
    pub is_marked: bool,
    pub body: ResponseBody,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ResponseBody {
    EventStream,
    /// A body of some other type that is read as a stream, since a bare server may not name the type.
    UntypedStream,
    Text(String),
}

/// One read of the cache. It always brings the entry `keys::USER` too, so no stored data is used without its owner.
#[derive(Debug, Default, PartialEq)]
pub struct Query {
    /// Reads the text entries whose keys begin with this.
    pub prefix: String,
    /// Reads the segments whose keys begin with this.
    pub segments: Option<String>,
    /// Reads the tab's own value under this key.
    pub tab_key: Option<String>,
}

#[derive(Debug, Default)]
pub struct Stored {
    pub user: Option<String>,
    /// Keys and texts, in key order.
    pub entries: Vec<(String, String)>,
    pub segments: Digest,
    pub tab_value: Option<String>,
}

impl Stored {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.entries.iter().find(|entry| entry.0 == key).map(|entry| &*entry.1)
    }
}

/// Tells whether a run of segments is the one that was written: none missing, changed or out of order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    pub size: u64,
    pub sum: u32,
}

impl Digest {
    pub fn add(&mut self, segment: &[u8]) {
        self.size += segment.len() as u64;
        self.sum = self.sum.wrapping_mul(31).wrapping_add(simd_adler32::adler32(&segment));
    }
}

/// Changes that are made together, and only if each key in `expected` holds that text, or nothing.
#[derive(Debug, Default, PartialEq)]
pub struct Transaction {
    pub expected: Vec<(String, Option<String>)>,
    pub changes: Vec<Change>,
}

impl From<Vec<Change>> for Transaction {
    fn from(changes: Vec<Change>) -> Self {
        Self { expected: Vec::new(), changes }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Text(String, String),
    Segment(String, Batch),
    /// Stores the clip's start request, which the engine never holds. Large files take a second transaction.
    Request {
        id: Rc<str>,
        has_files: bool,
    },
    Erase(String),
    /// Erases every key with this prefix.
    ErasePrefix(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Committed,
    /// An expectation did not hold: another tab wrote first.
    Conflict,
    Full,
    Failed,
    /// There is no IndexedDB here, or the page may not use it.
    NoStorage,
}
