//! Connection permits as Web Locks, which the browser frees when a tab goes away.

use std::rc::Rc;

use js_sys::{Array, Promise};
use serde::Serialize;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::driver::Driver;
use super::globals::{deferred, global, resolve, spawn};
use super::host::to_js;
use crate::engine::OperationId;

/// Where tabs cannot count each other, only those in sight get a permit: this one, which hidden tabs never ask for.
const UNCOUNTED_PERMIT: u8 = 2;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LockOptions {
    if_available: bool,
}

pub fn request(driver: &Rc<Driver>, operation: OperationId, among: u8) {
    let (released, release) = deferred();
    driver.register(operation, Box::new(move || resolve(&release, &JsValue::UNDEFINED)));
    let driver = driver.clone();
    spawn(async move {
        let mut permit = None;
        for number in (0..among).rev() {
            if take(&driver, number, &released).await.unwrap_or(number == UNCOUNTED_PERMIT) {
                permit = Some(number);
                break;
            }
        }
        driver.run(|engine| engine.handle_permit(operation, permit));
    });
}

/// Holds the lock until `released`, if it is free. `None` where there are no locks.
async fn take(driver: &Driver, number: u8, released: &Promise) -> Option<bool> {
    let name = format!("paperclip connection {number} to {}", driver.host.server_host()?);
    let locks = global().navigator()?.locks().ok()??;
    let ((answered, answer), released) = (deferred(), released.clone());
    let callback = Closure::once_into_js(move |lock: JsValue| -> JsValue {
        resolve(&answer, &lock.is_truthy().into());
        if lock.is_truthy() { released.into() } else { lock }
    });
    let request = locks.request(&name, &to_js(&LockOptions { if_available: true }), &callback).ok()?;
    Some(JsFuture::from(Promise::race(&Array::of2(&answered, &request))).await.ok()?.is_truthy())
}
