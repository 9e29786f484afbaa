//! Reads. Stored content goes to TypeScript as it is, and passes through wasm memory only a segment at a time, to be
//! checked.

use std::rc::Rc;

use idb::TransactionMode::ReadOnly;
use js_sys::{Array, ArrayBuffer, Object, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, IdbRequest};

use super::database::{Connection, Failure, Transaction, finish, range};
use crate::boundary::CacheStatus;
use crate::browser::driver::Driver;
use crate::browser::globals::spawn;
use crate::browser::host::StoredRequest;
use crate::engine::OperationId;
use crate::engine::action::{Digest, Query, Stored};
use crate::engine::cache::keys;

/// Segments are read in pages of about this size, so that no task is long.
const PAGE_BYTES: u64 = 8 << 20;
const FIRST_PAGE_SEGMENTS: u32 = 8;

pub fn read(driver: &Rc<Driver>, operation: OperationId, query: Query) {
    let (driver, connection) = (driver.clone(), driver.database.connection());
    spawn(async move {
        let (mut segments, tab_value) =
            (Vec::new(), query.tab_key.as_ref().and_then(|key| driver.database.tab_value(key)));
        let stored = load(connection, &query, &mut segments).await.ok().map(|stored| Stored { tab_value, ..stored });
        let stored = driver.database.sample.as_ref().map(|sample| sample.read(&query)).or(stored);
        driver.segments.replace(segments);
        driver.run(|engine| engine.handle_read(operation, stored));
        driver.segments.take();
    });
}

async fn load(connection: Connection, query: &Query, found: &mut Vec<Uint8Array>) -> Result<Stored, Failure> {
    let transaction = Transaction::begin(connection, &query.prefix, ReadOnly).await?;
    // Requests end in order, so only the last of a batch is awaited.
    let user = transaction.get(keys::USER)?;
    let names: IdbRequest = transaction.store.get_all_keys(Some(range(&query.prefix, None)?), None)?.into();
    let texts: IdbRequest = transaction.store.get_all(Some(range(&query.prefix, None)?), None)?.into();
    let stored_segments = match &query.segments {
        Some(prefix) => load_segments(&transaction, prefix).await?,
        None => finish(&texts).await.map(|_| Vec::new())?,
    };
    // Waiting for a `Blob` ends the transaction, so they are read last.
    let mut segments = Digest::default();
    for segment in stored_segments {
        let bytes = bytes_of(segment).await;
        segments.add(&bytes.to_vec());
        found.push(bytes);
    }
    let (names, texts): (Array, Array) = (names.result()?.unchecked_into(), texts.result()?.unchecked_into());
    let text = |value: JsValue| value.as_string().unwrap_or_default();
    let entries = names.iter().map(text).zip(texts.iter().map(text)).collect();
    let user = Some(user.result()?).filter(|user| !user.is_undefined()).map(text);
    Ok(Stored { user, entries, segments, tab_value: None })
}

/// Returns each segment as it is stored: a `Uint8Array` or a `Blob`.
async fn load_segments(transaction: &Transaction, prefix: &str) -> Result<Vec<JsValue>, Failure> {
    let (mut segments, mut size, mut count, mut after) = (Vec::new(), 0, FIRST_PAGE_SEGMENTS, None);
    loop {
        let request = transaction.store.get_all(Some(range(prefix, after.as_ref())?), Some(count))?;
        let page: Array = finish(&request.into()).await?.unchecked_into();
        let (before, mut last_offset) = (size, 0);
        for segment in page.iter() {
            let length = match segment.dyn_ref::<Blob>() {
                Some(blob) => blob.size() as u64,
                None if ArrayBuffer::is_view(&segment) => segment.unchecked_ref::<Uint8Array>().length().into(),
                None => continue,
            };
            (last_offset, size) = (size, size + length);
            segments.push(segment);
        }
        if page.length() < count || size == before {
            return Ok(segments);
        }
        count = (PAGE_BYTES * u64::from(count) / (size - before)).clamp(1, 256) as u32;
        after = Some(keys::at_offset(prefix, last_offset).into());
    }
}

/// A `Blob` that cannot be read any more is empty, so the checksum tells that the copy is damaged.
async fn bytes_of(segment: JsValue) -> Uint8Array {
    match segment.dyn_into::<Blob>() {
        Ok(blob) => Uint8Array::new(&JsFuture::from(blob.array_buffer()).await.unwrap_or_default()),
        Err(bytes) => bytes.unchecked_into(),
    }
}

/// `undefined` if there is no such value, or it cannot be read.
pub async fn value(connection: Connection, key: &str) -> JsValue {
    let read = async {
        let transaction = Transaction::begin(connection, key, ReadOnly).await?;
        finish(&transaction.get(key)?).await
    };
    read.await.unwrap_or_default()
}

/// A promise of a clip's start request, from memory or else from the cache.
pub async fn stored_request(driver: &Driver, id: &str) -> Promise {
    if let Some(kept) = driver.kept_request(id) {
        return kept;
    }
    let is_open = driver.engine().cache_status() != CacheStatus::Off;
    let connection = is_open.then(|| driver.database.connection()).flatten();
    let stored: StoredRequest = Object::new().unchecked_into();
    stored.set_request(&value(connection.clone(), &keys::of(keys::REQUEST, id)).await);
    stored.set_files(&value(connection, &keys::of(keys::FILES, id)).await);
    let promise = Promise::resolve(&JsValue::from(&stored));
    if stored.request().is_object() {
        driver.keep_request(id, promise.clone());
    }
    promise
}
