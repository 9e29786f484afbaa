//! The browser's own `EventSource` as a transport. The engine, not the browser, reconnects.
//!
//! gloo-net's wrapper is not used: it has no open event, and no order between events of different names.

use std::cell::Cell;
use std::rc::Rc;

use wasm_bindgen::prelude::*;
use web_sys::{EventSource, EventSourceInit, MessageEvent};

use super::driver::Driver;
use super::globals::spawn;
use crate::engine::OperationId;
use crate::engine::action::{HttpReply, Response, ResponseBody};

pub fn open(driver: &Rc<Driver>, operation: OperationId, path: &str) {
    let (init, owner) = (EventSourceInit::new(), driver.clone());
    let reply = move |reply| owner.run(|engine| engine.handle_http(operation, reply));
    init.set_with_credentials(driver.host.with_credentials());
    let Ok(source) = EventSource::new_with_event_source_init_dict(&(driver.host.base_url() + path), &init) else {
        return spawn(async move { reply(HttpReply::Closed) });
    };
    let reader = driver.clone();
    let take = Closure::<dyn Fn(Vec<u8>)>::new(move |bytes: Vec<u8>| {
        reader.run(|engine| engine.handle_bytes(operation, &bytes));
    });
    driver.host.batch_events(&source, &take.into_js_value());
    let (is_open, closer) = (Cell::new(false), driver.clone());
    let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
        if event.type_() == "open" && !is_open.replace(true) {
            let body = ResponseBody::EventStream;
            reply(HttpReply::Response(Response { status: 200, retry_after: None, is_marked: false, body }));
        } else if event.data().is_undefined() {
            closer.close(operation);
            reply(HttpReply::Closed);
        }
    });
    // It is left to the garbage collector: the last batch can close the source in the middle of its `error` event.
    let listener = listener.into_js_value();
    for name in ["open", "error"] {
        let _ = source.add_event_listener_with_callback(name, listener.unchecked_ref());
    }
    driver.register(operation, Box::new(move || source.close()));
}
