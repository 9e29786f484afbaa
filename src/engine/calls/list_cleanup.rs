//! Takes a clip that the server has deleted out of the stored copies of lists. A list that is never opened again would
//! otherwise keep the clip's request.

use std::rc::Rc;

use super::write::WRITE_TIMEOUT_MS;
use crate::engine::action::{Change, Digest, Stored, Transaction, Written};
use crate::engine::cache::{Head, Writer, keys};
use crate::engine::context::Context;
use crate::engine::io::Io;
use crate::engine::list::{EDITED_EPOCH, List};
use crate::engine::operation::{Operation, take_reply};
use crate::engine::records::Records;

/// It reads the lists and mends one, until none has the clip. So a write that meets another tab's is made again.
#[derive(Debug)]
pub struct ListCleanup {
    clip: Rc<str>,
    read: Option<Operation<Option<Stored>>>,
    write: Option<Operation<Written>>,
    deadline: u64,
}

impl ListCleanup {
    pub fn new(clip: Rc<str>, io: &Io) -> Self {
        Self { clip, read: None, write: None, deadline: io.now + WRITE_TIMEOUT_MS }
    }

    /// Returns how it has ended, once it has.
    pub fn poll(&mut self, cx: &mut Context) -> Option<Written> {
        if let Some(stored) = take_reply(&mut self.read) {
            let Some(stored) = stored else { return Some(Written::Failed) };
            let Some(mending) = stored.entries.iter().find_map(|(key, text)| self.mend(key, text, &cx.io)) else {
                return Some(Written::Committed);
            };
            self.write = Some(cx.cache.write(mending, None, &mut cx.io));
        }
        let written = take_reply(&mut self.write);
        if let Some(failure) = written.filter(|written| !matches!(written, Written::Committed | Written::Conflict)) {
            return Some(failure);
        }
        if self.read.is_none() && self.write.is_none() {
            self.read = Some(cx.read_cache(keys::query(keys::LISTS.into())));
        }
        cx.io.reached(self.deadline).then_some(Written::Failed)
    }

    /// `None` unless the entry is the head of a list that has the clip.
    fn mend(&self, key: &str, text: &str, io: &Io) -> Option<Transaction> {
        let (id, _) = key.strip_prefix(keys::INDEX)?.split_once('/')?;
        let (mut list, mut writer, mut unshown) = (List::default(), Writer::default(), Records::default());
        list.load(text, &mut unshown)?;
        list.note_deletion(&self.clip);
        list.drop_deleted(&mut unshown)?;
        Some(match writer.resume(Some(text), Digest::default()) {
            Some(head) => writer.transaction(id, Head { epoch: EDITED_EPOCH.into(), ..head }, &list, io),
            // A new checksum would pass a damaged copy off as whole.
            None => vec![Change::Erase(key.into())].into(),
        })
    }
}
