//! The globals that a page, a worker and Node may have.
//!
//! web-sys assumes that each exists and that reading it cannot throw. A sandbox or a privacy setting makes both untrue,
//! and an exception must never pass through the module, so they are declared here as optional.

use js_sys::{Function, Promise};
use wasm_bindgen::prelude::*;
use web_sys::{Document, EventTarget, ServiceWorkerContainer, Storage, StorageManager};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(extends = EventTarget)]
    #[derive(Clone)]
    pub type Global;
    #[wasm_bindgen(thread_local_v2, js_name = globalThis)]
    static GLOBAL: Global;

    #[wasm_bindgen(method, getter)]
    pub fn document(this: &Global) -> Option<Document>;
    #[wasm_bindgen(method, getter)]
    pub fn navigator(this: &Global) -> Option<Navigator>;
    #[wasm_bindgen(method, getter, catch, js_name = sessionStorage)]
    pub fn session_storage(this: &Global) -> Result<Option<Storage>, JsValue>;

    pub type Navigator;
    #[wasm_bindgen(method, getter, js_name = onLine)]
    pub fn on_line(this: &Navigator) -> Option<bool>;
    #[wasm_bindgen(method, getter, catch, js_name = serviceWorker)]
    pub fn service_worker(this: &Navigator) -> Result<Option<ServiceWorkerContainer>, JsValue>;
    #[wasm_bindgen(method, getter, catch)]
    pub fn storage(this: &Navigator) -> Result<Option<StorageManager>, JsValue>;
    #[wasm_bindgen(method, getter, catch)]
    pub fn locks(this: &Navigator) -> Result<Option<LockManager>, JsValue>;

    /// web-sys has this only among its unstable APIs.
    pub type LockManager;
    #[wasm_bindgen(method, catch)]
    pub fn request(this: &LockManager, name: &str, options: &JsValue, callback: &JsValue) -> Result<Promise, JsValue>;

    /// Node's timers are objects, where web-sys expects numbers.
    #[wasm_bindgen(js_name = setTimeout)]
    pub fn set_timeout(callback: &JsValue, ms: f64) -> JsValue;
    #[wasm_bindgen(js_name = clearTimeout)]
    pub fn clear_timeout(timer: &JsValue);
}

pub fn global() -> Global {
    GLOBAL.with(Global::clone)
}

pub fn service_workers() -> Option<ServiceWorkerContainer> {
    global().navigator()?.service_worker().ok()?
}

pub fn now() -> u64 {
    js_sys::Date::now() as u64
}

/// A promise and the function that resolves it.
pub fn deferred() -> (Promise, Function) {
    let mut resolver = JsValue::UNDEFINED;
    let promise = Promise::new(&mut |resolve, _| resolver = resolve.into());
    (promise, resolver.unchecked_into())
}

pub fn resolve(resolver: &Function, value: &JsValue) {
    let _ = resolver.call1(&JsValue::UNDEFINED, value);
}

/// Runs `task` once the call stack is empty.
pub fn spawn(task: impl Future<Output = ()> + 'static) {
    let task: std::pin::Pin<Box<dyn Future<Output = ()>>> = Box::pin(task);
    wasm_bindgen_futures::spawn_local(task);
}

/// A promise of what `task` gives.
pub fn promise(task: impl Future<Output = JsValue> + 'static) -> Promise {
    let (promise, resolver) = deferred();
    spawn(async move { resolve(&resolver, &task.await) });
    promise
}
