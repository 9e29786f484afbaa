//! Writes. The large files are in an object store of their own, and so in a transaction of their own.

use std::rc::Rc;

use idb::TransactionMode::ReadWrite;
use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::Blob;

use super::database::{Connection, Failure, Transaction, finish, range};
use crate::browser::blobs;
use crate::browser::driver::Driver;
use crate::browser::globals::{global, spawn};
use crate::browser::host::StoredRequest;
use crate::engine::OperationId;
use crate::engine::action::{self, Change, Written};
use crate::engine::cache::keys;

/// A key, and what becomes of it.
type Edit = (String, Value);

enum Value {
    Put(JsValue),
    Blob(Blob),
    /// One part of a promised `StoredRequest`.
    OfRequest(Promise, fn(&StoredRequest) -> JsValue),
    Erase,
    ErasePrefix,
}

pub fn write(driver: &Rc<Driver>, operation: OperationId, transaction: action::Transaction) {
    driver.database.sample.iter().for_each(|sample| sample.write(&transaction));
    let mut edits = Vec::new();
    transaction.changes.into_iter().for_each(|change| add_edits(change, &mut edits, driver));
    let files: Vec<_> = edits.extract_if(.., |(key, _)| key.starts_with(keys::FILES)).collect();
    let adds_files = matches!(files[..], [(_, Value::OfRequest(..))]);
    let (added, erased) = if adds_files { (files, Vec::new()) } else { (Vec::new(), files) };
    let (driver, connection) = (driver.clone(), driver.database.connection());
    let for_files = connection.clone();
    spawn(async move {
        let mut written = commit(connection.clone(), &transaction.expected, edits).await;
        if written == Written::Committed {
            written = commit(connection, &[], erased).await;
        }
        let written = if driver.database.sample.is_some() { Written::Committed } else { written };
        driver.run(|engine| engine.handle_written(operation, written));
    });
    // Nothing waits for this. Safari's private mode refuses files: the upload then goes on, but cannot outlive the page.
    if adds_files {
        spawn(async move { _ = commit(for_files, &[], added).await });
    }
}

fn add_edits(change: Change, edits: &mut Vec<Edit>, driver: &Rc<Driver>) {
    match change {
        Change::Text(key, text) => edits.push((key, Value::Put(text.into()))),
        Change::Segment(key, batch) => {
            let as_bytes = || Value::Put(Uint8Array::from(&batch[..]).into());
            edits.push((key, blobs::shared(driver, &batch).map_or_else(as_bytes, Value::Blob)));
        }
        Change::Erase(key) => edits.push((key, Value::Erase)),
        Change::ErasePrefix(prefix) => edits.push((prefix, Value::ErasePrefix)),
        Change::Request { id, has_files } => {
            let Some(stored) = driver.kept_request(&id) else { return };
            driver.database.wait_for(stored.clone());
            edits.push((keys::of(keys::SUMMARY, &id), Value::OfRequest(stored.clone(), StoredRequest::summary)));
            edits.push((keys::of(keys::REQUEST, &id), Value::OfRequest(stored.clone(), StoredRequest::request)));
            if has_files {
                edits.push((keys::of(keys::FILES, &id), Value::OfRequest(stored, StoredRequest::files)));
            }
        }
    }
}

/// Tries a `Blob` that nothing depends on, and leaves nothing stored. Safari's private mode refuses it.
pub async fn takes_blob(connection: Connection, trial: Blob) -> bool {
    let edits = vec![(keys::FILES.into(), Value::Blob(trial)), (keys::FILES.into(), Value::Erase)];
    commit(connection, &[], edits).await == Written::Committed
}

async fn commit(connection: Connection, expected: &[(String, Option<String>)], edits: Vec<Edit>) -> Written {
    let Some((first_key, _)) = edits.first() else { return Written::Committed };
    let attempt = async {
        let transaction = Transaction::begin(connection, first_key, ReadWrite).await?;
        for (key, expected) in expected {
            let found = finish(&transaction.get(key)?).await?;
            if (!found.is_undefined()).then(|| found.as_string().unwrap_or_default()) != *expected {
                return Ok(Written::Conflict);
            }
        }
        for edit in &edits {
            apply(&transaction, edit).await.inspect_err(|_| transaction.abort())?;
        }
        transaction.commit().await.map(|()| Written::Committed)
    };
    attempt.await.unwrap_or_else(|Failure(written)| written)
}

async fn apply(transaction: &Transaction, (key, value): &Edit) -> Result<(), Failure> {
    let store = &transaction.store;
    match value {
        Value::Put(value) => drop(store.put(value, Some(&key.into()))?),
        // Once it is told to commit, Safari does so even without a `Blob` that it has refused.
        Value::Blob(blob) => drop(finish(&store.put(blob, Some(&key.into()))?.into()).await?),
        Value::Erase => drop(store.delete(JsValue::from(key))?),
        Value::ErasePrefix => drop(store.delete(range(key, None)?)?),
        // The connection has waited for this promise, so awaiting it does not let the transaction end.
        Value::OfRequest(stored, part) => {
            let value = JsFuture::from(stored.clone()).await.map(|stored| part(stored.unchecked_ref()));
            if let Some(value) = value.ok().filter(JsValue::is_object) {
                store.put(&value, Some(&key.into()))?;
            }
        }
    }
    Ok(())
}

/// The browser may refuse, or ask the user. A pin holds against our own eviction either way.
pub fn request_persistence() {
    let manager = global().navigator().and_then(|navigator| navigator.storage().ok()?);
    if let Some(answer) = manager.and_then(|manager| manager.persist().ok()) {
        spawn(async move { _ = JsFuture::from(answer).await });
    }
}
