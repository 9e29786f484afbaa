//! The class that `js/bridge` calls. Its arguments and results are the types of `crate::boundary`.

use std::rc::Rc;

use js_sys::{JsString, Promise};
use serde_wasm_bindgen::{Error, from_value};
use wasm_bindgen::prelude::*;

use super::cache;
use super::driver::Driver;
use super::globals::promise;
use super::host::{Host, to_js};
use super::page::Page;
use crate::boundary::{CacheStatus, PreparedStart};
use crate::engine::Engine;
use crate::engine::cache::keys;

#[wasm_bindgen]
pub struct Core {
    driver: Rc<Driver>,
    _page: Page,
}

#[wasm_bindgen]
extern "C" {
    /// js-sys takes the text as a `&str`, which would copy it into wasm memory.
    #[wasm_bindgen(catch, js_namespace = JSON, js_name = parse)]
    fn parse_json(json: &JsString) -> Result<JsValue, JsValue>;
}

#[wasm_bindgen(js_name = toBase64)]
pub fn to_base64(bytes: &[u8]) -> String {
    base64_simd::STANDARD.encode_to_string(bytes)
}

#[wasm_bindgen]
impl Core {
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "boundary.Config")] config: JsValue,
        host: Host,
    ) -> Result<Self, Error> {
        let driver = Driver::new(from_value(config)?, host);
        Ok(Self { _page: Page::watch(driver.clone()), driver })
    }

    pub fn command(
        &self,
        #[wasm_bindgen(unchecked_param_type = "boundary.Command")] command: JsValue,
    ) -> Result<(), Error> {
        let command = from_value(command)?;
        self.driver.run(|engine| engine.handle_command(command));
        Ok(())
    }

    pub fn call(
        &self,
        promise: u32,
        #[wasm_bindgen(unchecked_param_type = "boundary.Call")] call: JsValue,
    ) -> Result<(), Error> {
        let call = from_value(call)?;
        self.driver.run(|engine| engine.handle_call(promise, call));
        Ok(())
    }

    /// `stored` resolves once the request's small files have been read into it.
    pub fn start(
        &self,
        #[wasm_bindgen(unchecked_param_type = "boundary.PreparedStart")] start: JsValue,
        #[wasm_bindgen(unchecked_param_type = "Promise<StoredRequest>")] stored: Promise,
    ) -> Result<(), Error> {
        let start: PreparedStart = from_value(start)?;
        self.driver.keep_request(&start.id, stored);
        self.driver.run(|engine| engine.start(start));
        Ok(())
    }

    /// Resolves with what was asked of a clip, if that is cached. It stays out of wasm memory, since it can be large.
    #[wasm_bindgen(js_name = requestSummary, unchecked_return_type = "Promise<unknown>")]
    pub fn request_summary(&self, id: &str) -> Promise {
        let is_open = self.driver.engine().cache_status() != CacheStatus::Off;
        let connection = is_open.then(|| self.driver.database.connection()).flatten();
        let (own_key, fetched_key) = (keys::of(keys::SUMMARY, id), keys::fetched_summary(id));
        promise(async move {
            let own = cache::value(connection.clone(), &own_key).await;
            if !own.is_undefined() {
                return own;
            }
            let fetched = cache::value(connection, &fetched_key).await;
            fetched.dyn_into().and_then(|json| parse_json(&json)).unwrap_or(JsValue::UNDEFINED)
        })
    }

    #[wasm_bindgen(js_name = isRestoringKey)]
    pub fn is_restoring_key(&self) -> bool {
        self.driver.engine().is_restoring_key()
    }

    #[wasm_bindgen(unchecked_return_type = "boundary.Diagnostics")]
    pub fn inspect(&self) -> JsValue {
        let wasm_bytes = core::arch::wasm32::memory_size::<0>() as f64 * 65_536.0;
        to_js(&self.driver.engine().diagnostics(wasm_bytes))
    }

    /// Lets go of everything.
    pub fn close(self) {
        self.driver.run(Engine::close);
    }
}
