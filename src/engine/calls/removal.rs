//! Erases one clip from the cache.

use std::rc::Rc;

use super::write::{AwaitedWrite, storage_error};
use crate::boundary::{CacheStatus, Event, PromiseId};
use crate::engine::action::Written;
use crate::engine::cache::keys;
use crate::engine::context::Context;

#[derive(Debug)]
pub struct Removal {
    pub promise: PromiseId,
    is_new: bool,
    write: AwaitedWrite,
}

impl Removal {
    pub fn begin(promise: PromiseId, id: &str, is_new: bool, cx: &mut Context) -> Option<Self> {
        let id = Rc::from(id);
        let may_be_stored = cx.cache.is_open() || cx.config.has_cache && !cx.cache.is_closed();
        let removal =
            may_be_stored.then(|| Self { promise, is_new, write: AwaitedWrite::begin(&id, keys::erase(&id), cx) });
        cx.io.emit(Event::Removed { id });
        if removal.is_none() {
            cx.io.settle(promise, None);
        }
        removal
    }

    /// Whether the removal has ended.
    pub fn poll(&mut self, cx: &mut Context) -> bool {
        // A store that has never taken a write of this page cannot hold a clip that this page started.
        let was_never_stored = self.is_new && !cx.cache.has_committed && cx.cache.status() == CacheStatus::Unavailable;
        let error = match self.write.poll(&mut cx.io) {
            _ if was_never_stored => None,
            None => return false,
            Some(Written::Committed | Written::NoStorage) => None,
            Some(failure) => Some(storage_error(failure)),
        };
        cx.io.settle(self.promise, error.as_ref());
        true
    }
}
