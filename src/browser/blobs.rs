//! Large pieces of files as `Blob`s. The browser then holds their bytes once, for the page and the cache together, and
//! IndexedDB takes them without another copy on the main thread.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use web_sys::Blob;

use super::cache;
use super::driver::Driver;
use super::globals::spawn;
use crate::engine::records::{self, Batch, Tag};

#[derive(Default)]
pub struct Blobs {
    /// The `Blob` of each batch that the page or the cache has yet to get.
    made: RefCell<Vec<(Batch, Blob)>>,
    /// Whether the cache has taken a `Blob`. `None` until that is tried.
    can_be_stored: Cell<Option<bool>>,
}

impl Blobs {
    /// Lets go of those whose batches the engine no longer holds.
    pub fn drop_unused(&self) {
        self.made.borrow_mut().retain(|(batch, _)| Rc::strong_count(batch) > 1);
    }
}

/// The one `Blob` of `batch`, if that is a large piece of a file and the cache takes `Blob`s.
pub fn shared(driver: &Rc<Driver>, batch: &Batch) -> Option<Blob> {
    let is_large_file = records::is_bulk(batch) && records::read(batch).any(|(tag, _)| tag == Tag::File as u8);
    if !is_large_file || !can_be_stored(driver) {
        return None;
    }
    let mut made = driver.blobs.made.borrow_mut();
    Some(match made.iter().find(|(made_of, _)| Rc::ptr_eq(made_of, batch)) {
        Some((_, blob)) => blob.clone(),
        None => made.push_mut((batch.clone(), driver.host.make_blob(batch))).1.clone(),
    })
}

/// The first call begins a trial, and until that has worked the answer is no.
fn can_be_stored(driver: &Rc<Driver>) -> bool {
    if driver.blobs.can_be_stored.get().is_none() && driver.database.is_in_use() {
        driver.blobs.can_be_stored.set(Some(false));
        let (driver, trial) =
            (driver.clone(), cache::takes_blob(driver.database.connection(), driver.host.make_blob(&[0])));
        spawn(async move { driver.blobs.can_be_stored.set(Some(trial.await)) });
    }
    driver.blobs.can_be_stored.get() == Some(true)
}
