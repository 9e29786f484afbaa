//! Large pieces of files as `Blob`s. The browser then holds their bytes once, for the page and the cache together, and
//! IndexedDB takes them without another copy on the main thread.

use std::cell::Cell;
use std::rc::Rc;

use web_sys::Blob;

use super::host::Host;
use crate::engine::records::{self, Batch, Tag};

/// A batch goes to the cache and then, in the same poll, to the page.
#[derive(Default)]
pub struct LastBlob(Cell<Option<(Batch, Blob)>>);

pub fn is_worth_blob(batch: &Batch) -> bool {
    records::is_bulk(batch) && records::read(batch).any(|(tag, _)| tag == Tag::File as u8)
}

impl LastBlob {
    pub fn make(&self, batch: &Batch, host: &Host) -> Blob {
        let blob = host.make_blob(batch);
        self.0.set(Some((batch.clone(), blob.clone())));
        blob
    }

    /// The `Blob` of `batch`, if the cache has just been given one.
    pub fn take_of(&self, batch: &Batch) -> Option<Blob> {
        self.0.take().filter(|(made_of, _)| Rc::ptr_eq(made_of, batch)).map(|(_, blob)| blob)
    }

    pub fn forget(&self) {
        self.0.take();
    }
}
