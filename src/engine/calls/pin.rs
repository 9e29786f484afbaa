//! Keeps a clip from eviction, and waits until the cache has what the server has of it.

use std::rc::Rc;

use super::write::{AwaitedWrite, storage_error};
use crate::boundary::PromiseId;
use crate::engine::action::{Action, Change, Written};
use crate::engine::cache::{Subject, keys};
use crate::engine::context::Context;
use crate::engine::error::ClientError;
use crate::engine::index::{BackgroundWork, Index, Need};
use crate::engine::streams::Streams;
use crate::protocol::code::ErrorCode;

#[derive(Debug)]
pub struct Pin {
    pub promise: PromiseId,
    id: Rc<str>,
    is_pinned: bool,
    /// `None` once the pin is stored.
    write: Option<AwaitedWrite>,
}

impl Pin {
    pub fn begin(promise: PromiseId, id: &str, is_pinned: bool, cx: &mut Context) -> Option<Self> {
        if !cx.may_use_cache() {
            let closed = ClientError::new(ErrorCode::Unauthorized, "Nothing is stored after a logout.");
            let error =
                if cx.identity.is_stranger() { Some(ClientError::wrong_user()) } else { is_pinned.then_some(closed) };
            cx.io.settle(promise, error.as_ref());
            return None;
        }
        // After a reload such a client would neither show the copy nor erase it.
        if is_pinned && !cx.config.has_cache && !cx.cache.is_open() {
            let (message, suggestion) = ("This client has no cache to keep the clip in.", "Give the client a `scope`.");
            cx.io.reject(promise, &ClientError::with_suggestion(ErrorCode::ValidationFailed, message, suggestion));
            return None;
        }
        let (id, key) = (Rc::from(id), keys::entry(id, keys::PIN));
        let changes = match is_pinned {
            true => vec![Change::Text(key, String::new()), Change::Erase(keys::entry(&id, keys::LOST))],
            false => vec![Change::Erase(key)],
        };
        if is_pinned {
            cx.io.act(Action::RequestPersistence);
        }
        Some(Self { promise, write: Some(AwaitedWrite::begin(&id, changes, cx)), id, is_pinned })
    }

    /// Whether the call has ended.
    pub fn poll(
        &mut self,
        index: &mut Index,
        background: &mut BackgroundWork,
        streams: &Streams,
        cx: &mut Context,
    ) -> bool {
        let outcome = match self.write.as_ref().map(|write| write.poll(&mut cx.io)) {
            Some(None) => None,
            Some(Some(Written::Committed)) if self.is_pinned => {
                self.write = None;
                background.hurry(&self.id);
                index.refresh(cx);
                None
            }
            Some(Some(Written::Committed)) => Some(Ok(())),
            Some(Some(failure)) => Some(Err(storage_error(failure))),
            None => self.poll_fetch(index, background, streams, cx),
        };
        let Some(outcome) = outcome else { return false };
        cx.io.settle(self.promise, outcome.err().as_ref());
        true
    }

    fn poll_fetch(
        &self,
        index: &Index,
        background: &BackgroundWork,
        streams: &Streams,
        cx: &mut Context,
    ) -> Option<Result<(), ClientError>> {
        let mut readers = streams.with_id(&self.id).filter(|stream| stream.caching.is_on());
        let reader = readers.clone().find(|stream| stream.caching.is_writing());
        let error = match (index.get(&self.id), reader) {
            (_, Some(reader)) if reader.is_cached_up_to_date() => return Some(Ok(())),
            (_, Some(reader)) if reader.error.is_some() => reader.error.clone()?,
            _ if index.is_outdated(&self.id) => return None,
            (None, _) => storage_error(Written::Failed),
            (Some(row), _) if row.need != Some(Need::Reading) => return Some(Ok(())),
            (_, Some(_)) if cx.io.is_offline() => ClientError::new(ErrorCode::Interrupted, "The device is offline."),
            (_, Some(reader)) => reader.obstacle(cx)?,
            // Another tab writes a clip that this one shows, or the store keeps failing.
            (_, None) => match readers.find_map(|stream| stream.caching.stop_reason()) {
                Some(reason) => storage_error(reason),
                None => background.has_given_up(&self.id).then(|| storage_error(Written::Failed))?,
            },
        };
        // The copy that there is has its pin, and the rest follows in the background.
        if index.get(&self.id).is_some_and(|row| row.has_copy) {
            return Some(Ok(()));
        }
        let unpin = vec![Change::Erase(keys::entry(&self.id, keys::PIN))];
        cx.cache.write(unpin.into(), Subject::listed(&self.id), &mut cx.io);
        Some(Err(error))
    }
}
