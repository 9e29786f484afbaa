//! Tells the engine when the page goes offline, out of sight or to sleep, and when it comes back.

use std::cell::Cell;
use std::rc::Rc;

use wasm_bindgen::prelude::*;
use web_sys::{Event, EventTarget, PageTransitionEvent, VisibilityState};

use super::driver::Driver;
use super::globals::{global, service_workers};
use crate::engine::Conditions;

/// In the capturing phase the window hears the document's events too.
const WINDOW_EVENTS: [&str; 7] = ["online", "offline", "visibilitychange", "pagehide", "pageshow", "freeze", "resume"];

/// Dropping it removes the listeners.
pub struct Page {
    listener: Closure<dyn Fn(Event)>,
}

impl Page {
    pub fn watch(driver: Rc<Driver>) -> Self {
        report(&driver, "", false);
        let is_frozen = Cell::new(false);
        let listener = Closure::new(move |event: Event| {
            let name = event.type_();
            match &*name {
                "freeze" | "resume" | "pageshow" => is_frozen.set(name == "freeze"),
                // A page that is going for good keeps its requests, so that a last cancel still gets out.
                "pagehide" => is_frozen.set(event.unchecked_ref::<PageTransitionEvent>().persisted()),
                _ => {}
            }
            report(&driver, &name, is_frozen.get());
        });
        for (target, name) in targets() {
            let _ = target.add_event_listener_with_callback_and_bool(name, listener.as_ref().unchecked_ref(), true);
        }
        Self { listener }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let listener = self.listener.as_ref().unchecked_ref();
        for (target, name) in targets() {
            let _ = target.remove_event_listener_with_callback_and_bool(name, listener, true);
        }
    }
}

fn report(driver: &Rc<Driver>, event: &str, frozen: bool) {
    let visibility = global().document().map(|document| document.visibility_state());
    let conditions = Conditions {
        offline: global().navigator().and_then(|navigator| navigator.on_line()) == Some(false),
        hidden: event == "pagehide" || visibility == Some(VisibilityState::Hidden),
        frozen,
        has_service_worker: service_workers().is_some_and(|workers| workers.controller().is_some()),
    };
    driver.run(|engine| {
        // A change of network can bring `online` with no `offline` before it.
        if event == "online" {
            engine.handle_conditions(Conditions { offline: true, ..conditions });
        }
        engine.handle_conditions(conditions);
    });
}

/// Node's global is no such target, and there adding a listener fails without harm.
fn targets() -> impl Iterator<Item = (EventTarget, &'static str)> {
    let window = WINDOW_EVENTS.iter().map(|&name| (global().into(), name));
    window.chain(service_workers().map(|workers| (workers.into(), "controllerchange")))
}
