//! The cache of the job that warms up a page. It keeps that job's texts in memory, so that the engine runs the same code
//! as it does for a real one.

use std::cell::RefCell;

use crate::engine::action::{Change, Query, Stored, Transaction};

#[derive(Default)]
pub struct SampleCache {
    /// The newest first.
    entries: RefCell<Vec<(String, String)>>,
}

impl SampleCache {
    pub fn write(&self, transaction: &Transaction) {
        for change in &transaction.changes {
            if let Change::Text(key, text) = change {
                self.entries.borrow_mut().insert(0, (key.clone(), text.clone()));
            }
        }
    }

    pub fn read(&self, query: &Query) -> Stored {
        let mut entries = self.entries.borrow().clone();
        entries.retain(|(key, _)| key.starts_with(&query.prefix));
        Stored { entries, ..Stored::default() }
    }
}
