//! The connection to IndexedDB, and the tab's own values in `sessionStorage`.
//!
//! Requests are awaited through promises. idb's own futures free their callbacks while an `abort` can still follow.

use std::cell::RefCell;

use idb::{Factory, KeyRange, ObjectStore, ObjectStoreParams, Query, TransactionMode};
use js_sys::Promise;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DomException, Event, IdbDatabase, IdbOpenDbRequest, IdbRequest, IdbTransaction};

use super::sample::SampleCache;
use crate::browser::globals::{deferred, global, promise, spawn};
use crate::engine::action::Written;
use crate::engine::cache::keys;

/// Large files have an object store to themselves, so that copying one in holds up no other write.
const STORES: [&str; 2] = ["entries", "files"];

/// Resolves with the database, or with `undefined` if it did not open. `None` where the page has no IndexedDB.
pub type Connection = Option<Promise>;

/// How a transaction has failed.
pub struct Failure(pub Written);

impl From<JsValue> for Failure {
    fn from(exception: JsValue) -> Self {
        let is_full = exception.dyn_ref::<DomException>().is_some_and(|error| error.name() == "QuotaExceededError");
        Self(if is_full { Written::Full } else { Written::Failed })
    }
}

impl From<idb::Error> for Failure {
    fn from(error: idb::Error) -> Self {
        // idb reports a `put` that throws as `UpdateFailed`.
        if let idb::Error::UpdateFailed(exception) = error { exception.into() } else { Self(Written::Failed) }
    }
}

pub struct Database {
    name: Option<String>,
    /// Stands in for a database that has no name.
    pub sample: Option<SampleCache>,
    connection: RefCell<Connection>,
}

pub struct Transaction {
    pub store: ObjectStore,
    raw: IdbTransaction,
    /// Resolves with the event that ends it.
    ended: Promise,
}

pub async fn finish(request: &IdbRequest) -> Result<JsValue, Failure> {
    let (ended, resolver) = deferred();
    request.set_onsuccess(Some(&resolver));
    request.set_onerror(Some(&resolver));
    JsFuture::from(ended).await?;
    request.error()?.map_or_else(|| Ok(request.result()?), |error| Err(JsValue::from(error).into()))
}

/// The keys that start with `prefix`, from just past `after` on.
pub fn range(prefix: &str, after: Option<&JsValue>) -> Result<Query, Failure> {
    let (first, last) = (prefix.into(), format!("{prefix}\u{ffff}").into());
    Ok(KeyRange::bound(after.unwrap_or(&first), &last, Some(after.is_some()), None)?.into())
}

impl Database {
    pub fn new(name: Option<String>) -> Self {
        Self { sample: name.is_none().then(SampleCache::default), name, connection: RefCell::default() }
    }

    pub fn is_in_use(&self) -> bool {
        self.connection.borrow().is_some()
    }

    /// Transactions begin in the order of the calls, whenever their futures are first polled in that order.
    pub fn connection(&self) -> Connection {
        let mut connection = self.connection.borrow_mut();
        if connection.is_none() {
            *connection = self.open();
        }
        connection.clone()
    }

    /// Makes every later transaction wait until `value` has settled, so that one which needs it keeps its place.
    pub fn wait_for(&self, value: Promise) {
        let Some(connection) = self.connection() else { return };
        self.connection.replace(Some(promise(async move {
            let _ = JsFuture::from(value).await;
            JsFuture::from(connection).await.unwrap_or_default()
        })));
    }

    fn open(&self) -> Connection {
        let name = self.name.as_ref()?;
        let request = IdbOpenDbRequest::from(Factory::new().ok()?.open(name, Some(keys::FORMAT_VERSION)).ok()?);
        let upgraded = request.clone();
        let on_upgrade = Closure::once_into_js(move || {
            let Ok(database) = upgraded.result() else { return };
            let database = idb::Database::from(database.unchecked_into::<IdbDatabase>());
            for name in STORES {
                let _ = database.create_object_store(name, ObjectStoreParams::new());
            }
        });
        request.set_onupgradeneeded(Some(on_upgrade.unchecked_ref()));
        Some(promise(async move {
            let Ok(database) = finish(&request).await else { return JsValue::UNDEFINED };
            // Another tab that wants to erase or upgrade the database must not be kept waiting.
            let closed: IdbDatabase = database.clone().unchecked_into();
            let close = Closure::once_into_js(move || closed.close());
            database.unchecked_ref::<IdbDatabase>().set_onversionchange(Some(close.unchecked_ref()));
            database
        }))
    }

    /// Closes once the transactions that were asked for have ended.
    pub fn close(&self) {
        let connection = self.connection.take();
        spawn(async move {
            if let Ok(database) = connect(connection).await {
                database.close();
            }
        });
    }

    pub fn tab_value(&self, key: &str) -> Option<String> {
        global().session_storage().ok()??.get_item(&self.tab_key(key)?).ok()?
    }

    /// Where the tab has no storage of its own, a reload shows what any tab showed last.
    pub fn set_tab_value(&self, key: &str, value: &str) {
        if let (Ok(Some(storage)), Some(key)) = (global().session_storage(), self.tab_key(key)) {
            let _ = storage.set_item(&key, value);
        }
    }

    fn tab_key(&self, key: &str) -> Option<String> {
        Some(format!("{} {key}", self.name.as_ref()?))
    }
}

async fn connect(connection: Connection) -> Result<idb::Database, Failure> {
    let database = JsFuture::from(connection.ok_or(Failure(Written::NoStorage))?).await?;
    if database.is_undefined() {
        Err(Failure(Written::Failed))
    } else {
        Ok(database.unchecked_into::<IdbDatabase>().into())
    }
}

impl Transaction {
    /// On the object store that holds `key`.
    pub async fn begin(connection: Connection, key: &str, mode: TransactionMode) -> Result<Self, Failure> {
        let name = STORES[usize::from(key.starts_with(keys::FILES))];
        let transaction = connect(connection).await?.transaction(&[name], mode)?;
        let (store, raw) = (transaction.object_store(name)?, IdbTransaction::from(transaction));
        let (ended, resolver) = deferred();
        raw.set_oncomplete(Some(&resolver));
        raw.set_onabort(Some(&resolver));
        Ok(Self { store, raw, ended })
    }

    pub fn get(&self, key: &str) -> Result<IdbRequest, Failure> {
        Ok(self.store.get(JsValue::from(key))?.into())
    }

    pub fn abort(&self) {
        let _ = self.raw.abort();
    }

    /// A full quota shows as an abort.
    pub async fn commit(self) -> Result<(), Failure> {
        let _ = idb::Transaction::from(self.raw.clone()).commit();
        let event: Event = JsFuture::from(self.ended).await?.unchecked_into();
        if event.type_() == "complete" { Ok(()) } else { Err(JsValue::from(self.raw.error()).into()) }
    }
}
