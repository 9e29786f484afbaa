//! What the app has asked of the cache, until it is done. A promise resolves only once its work is.

mod key;
mod list;
mod list_cleanup;
mod pin;
mod removal;
mod write;

use self::key::KeyLookup;
use self::list::Listing;
use self::pin::Pin;
use self::removal::Removal;
pub use self::removal::RemovalKind;
use super::context::Context;
use super::error::ClientError;
use super::index::{BackgroundWork, Index};
use super::io::Io;
use super::streams::Streams;
use crate::boundary::{ClipQuery, PromiseId};

#[derive(Debug, Default)]
pub struct CacheCalls {
    keys: Vec<KeyLookup>,
    listings: Vec<Listing>,
    pins: Vec<Pin>,
    removals: Vec<Removal>,
}

impl CacheCalls {
    pub fn restore_key(&mut self, key: String, cx: &mut Context) {
        self.keys.extend(KeyLookup::begin(key, cx));
    }

    pub fn is_restoring_key(&self) -> bool {
        self.keys.iter().any(KeyLookup::is_awaited)
    }

    pub fn list(&mut self, promise: PromiseId, query: ClipQuery, index: &mut Index, cx: &mut Context) {
        self.listings.push(Listing::begin(promise, query, index, cx));
    }

    pub fn pin(&mut self, promise: PromiseId, id: &str, is_pinned: bool, cx: &mut Context) {
        self.pins.extend(Pin::begin(promise, id, is_pinned, cx));
    }

    /// With `is_new`, this page started the clip.
    pub fn remove(&mut self, promise: PromiseId, id: &str, kind: RemovalKind, is_new: bool, cx: &mut Context) {
        self.removals.extend(Removal::begin(promise, id, kind, is_new, cx));
    }

    pub fn poll(&mut self, index: &mut Index, background: &mut BackgroundWork, streams: &Streams, cx: &mut Context) {
        self.keys.retain_mut(|lookup| !lookup.poll(cx));
        self.listings.retain(|listing| !listing.poll(index, &mut cx.io));
        self.pins.retain_mut(|pin| !pin.poll(index, background, streams, cx));
        self.removals.retain_mut(|removal| !removal.poll(cx));
    }

    /// Ends every call. The cache has nothing to show any more, and what was to be changed in it has failed.
    pub fn end_all(&mut self, error: &ClientError, io: &mut Io) {
        let Self { keys, listings, pins, removals } = std::mem::take(self);
        keys.iter().for_each(|lookup| lookup.answer(None, io));
        listings.iter().for_each(|listing| listing.answer(Vec::new(), io));
        let promises = pins.iter().map(|pin| pin.promise).chain(removals.iter().map(|removal| removal.promise));
        promises.for_each(|promise| io.reject(promise, error));
    }
}
