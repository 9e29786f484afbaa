//! The default transport: `fetch`, with streamed answers.
//!
//! gloo-net reads the head of each answer. Its request builder is not used, since it cannot call the user's own `fetch`,
//! and neither is its `text`, which panics on a rejection that is not an `Error`.

use std::rc::Rc;

use gloo_net::http::Response as Head;
use js_sys::Date;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, AbortSignal};

use super::driver::Driver;
use super::globals::{now, spawn};
use super::host::to_js;
use super::{body, cache};
use crate::boundary::{Body, HttpRequest, SendFailure};
use crate::engine::OperationId;
use crate::engine::action::{HttpReply, Response, ResponseBody};

pub fn send(driver: &Rc<Driver>, operation: OperationId, request: HttpRequest) {
    let (driver, controller) = (driver.clone(), AbortController::new().unwrap_throw());
    let signal = controller.signal();
    driver.register(operation, Box::new(move || controller.abort()));
    spawn(async move {
        let reply = exchange(&driver, operation, &request, &signal).await.unwrap_or_else(|cause| {
            let broken_off = || SendFailure::Network("the answer broke off".into());
            HttpReply::Failed(serde_wasm_bindgen::from_value(cause).unwrap_or_else(|_| broken_off()))
        });
        if driver.unregister(operation).is_some() {
            driver.run(|engine| engine.handle_http(operation, reply));
        }
    });
}

/// Returns the last reply.
async fn exchange(
    driver: &Rc<Driver>,
    operation: OperationId,
    request: &HttpRequest,
    signal: &AbortSignal,
) -> Result<HttpReply, JsValue> {
    let stored = match &request.body {
        Body::Start { id, .. } | Body::Part { id, .. } => Some(cache::stored_request(driver, id).await),
        _ => None,
    };
    // By shape, since the user's own `fetch` may answer with an object of another class.
    let answer: web_sys::Response =
        JsFuture::from(driver.host.send(to_js(request), signal, stored)).await?.unchecked_into();
    let head = Head::from(Clone::clone(&answer));
    let response = |body| {
        let is_marked = head.headers().get("paperclip-protocol").is_some();
        HttpReply::Response(Response { status: head.status(), retry_after: retry_after(&head), is_marked, body })
    };
    let Some(stream) = stream_type(&head) else {
        let text = JsFuture::from(answer.text()?).await?;
        return Ok(response(ResponseBody::Text(text.as_string().unwrap_or_default())));
    };
    driver.run(|engine| engine.handle_http(operation, response(stream)));
    body::read(driver, operation, &answer).await;
    Ok(HttpReply::Closed)
}

/// The header has seconds, or a date.
fn retry_after(head: &Head) -> Option<u64> {
    head.headers().get("retry-after").map(|wait| match wait.parse::<u32>() {
        Ok(seconds) => u64::from(seconds) * 1000,
        Err(_) => (Date::parse(&wait) as u64).saturating_sub(now()),
    })
}

/// A bare server may not name its stream's type, but a page or a JSON document is none.
fn stream_type(head: &Head) -> Option<ResponseBody> {
    let content_type = head.headers().get("content-type").unwrap_or_default().to_ascii_lowercase();
    let is = |wanted: &str| content_type.starts_with(wanted);
    match head.status() {
        200..=203 if is("text/event-stream") => Some(ResponseBody::EventStream),
        200 if !is("application/json") && !is("text/html") => Some(ResponseBody::UntypedStream),
        _ => None,
    }
}
