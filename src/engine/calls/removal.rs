//! Erases one clip from the cache.

use std::rc::Rc;

use super::list_cleanup::ListCleanup;
use super::write::{AwaitedWrite, storage_error};
use crate::boundary::{CacheStatus, Event, PromiseId};
use crate::engine::action::Written;
use crate::engine::cache::keys;
use crate::engine::context::Context;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemovalKind {
    /// The server keeps the clip, and goes on listing it.
    Local,
    Deleted,
}

#[derive(Debug)]
pub struct Removal {
    pub promise: PromiseId,
    is_new: bool,
    /// `None` once it is committed.
    write: Option<AwaitedWrite>,
    /// It follows the write.
    lists: Option<ListCleanup>,
}

impl Removal {
    pub fn begin(promise: PromiseId, id: &str, kind: RemovalKind, is_new: bool, cx: &mut Context) -> Option<Self> {
        let id = Rc::from(id);
        let may_be_stored = cx.cache.is_open() || cx.config.has_cache && !cx.cache.is_closed();
        let removal = may_be_stored.then(|| Self {
            promise,
            is_new,
            write: Some(AwaitedWrite::begin(&id, keys::erase(&id), cx)),
            lists: (kind == RemovalKind::Deleted).then(|| ListCleanup::new(id.clone(), &cx.io)),
        });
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
        let error = match self.poll_writes(cx) {
            _ if was_never_stored => None,
            None => return false,
            Some(Written::Committed | Written::NoStorage) => None,
            Some(failure) => Some(storage_error(failure)),
        };
        cx.io.settle(self.promise, error.as_ref());
        true
    }

    fn poll_writes(&mut self, cx: &mut Context) -> Option<Written> {
        if let Some(write) = &self.write {
            match write.poll(&mut cx.io)? {
                Written::Committed => self.write = None,
                failure => return Some(failure),
            }
        }
        self.lists.as_mut().map_or(Some(Written::Committed), |lists| lists.poll(cx))
    }
}
