//! A write to the cache that a promise waits for.

use std::rc::Rc;

use crate::engine::action::{Change, Written};
use crate::engine::cache::Subject;
use crate::engine::context::Context;
use crate::engine::error::ClientError;
use crate::engine::io::Io;
use crate::engine::operation::Operation;
use crate::protocol::code::ErrorCode;

/// Long enough to erase a large clip on a slow disk.
pub const WRITE_TIMEOUT_MS: u64 = 10_000;

#[derive(Debug)]
pub struct AwaitedWrite {
    write: Operation<Written>,
    deadline: u64,
}

impl AwaitedWrite {
    pub fn begin(id: &Rc<str>, changes: Vec<Change>, cx: &mut Context) -> Self {
        let write = cx.cache.write(changes.into(), Subject::listed(id), &mut cx.io);
        Self { write, deadline: cx.io.now + WRITE_TIMEOUT_MS }
    }

    pub fn poll(&self, io: &mut Io) -> Option<Written> {
        self.write.take_reply().or_else(|| io.reached(self.deadline).then_some(Written::Failed))
    }
}

pub fn storage_error(written: Written) -> ClientError {
    let (message, suggestion) = match written {
        Written::Full => ("The browser's storage is full.", "Remove some clips, or free some space on the device."),
        _ => ("The browser's storage is not available.", "Allow this site to store data, and reload the page."),
    };
    ClientError::with_suggestion(ErrorCode::Failed, message, suggestion)
}
