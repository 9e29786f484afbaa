//! Runs the engine: gives it the time and each input, and carries out its actions once it is no longer borrowed.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::{Rc, Weak};

use js_sys::{Map, Promise, Uint8Array};
use wasm_bindgen::prelude::*;

use super::blobs::{self, Blobs};
use super::cache::{self, Database};
use super::globals::{clear_timeout, now, set_timeout, spawn};
use super::host::{Host, to_js};
use super::{event_source, fetch, locks};
use crate::boundary::{Accept, Config};
use crate::engine::action::Action;
use crate::engine::{Engine, OperationId};

/// Ends a request or frees a lock.
pub type Closer = Box<dyn FnOnce()>;

/// Browsers fire a timer at once if its delay does not fit 32 bits.
const MAX_DELAY_MS: u64 = 1 << 30;

pub struct Driver {
    pub host: Host,
    pub database: Database,
    pub blobs: Blobs,
    /// The segments of the read that the engine is handling.
    pub segments: RefCell<Vec<Uint8Array>>,
    /// A promise of the `StoredRequest` of each clip that may have to be started, by its id.
    requests: Map,
    engine: RefCell<Engine>,
    open: RefCell<Vec<(OperationId, Closer)>>,
    /// The timer that is set, and when it fires.
    timer: Cell<Option<(JsValue, u64)>>,
    on_timer: Closure<dyn Fn()>,
}

impl Driver {
    pub fn new(config: Config, host: Host) -> Rc<Self> {
        Rc::new_cyclic(|driver: &Weak<Self>| {
            let driver = driver.clone();
            let on_timer = Closure::new(move || {
                if let Some(driver) = driver.upgrade() {
                    driver.timer.take();
                    driver.run(|_| {});
                }
            });
            Self {
                database: Database::new(host.storage_name()),
                host,
                blobs: Blobs::default(),
                segments: RefCell::default(),
                requests: Map::new(),
                engine: RefCell::new(Engine::new(config)),
                open: RefCell::default(),
                timer: Cell::default(),
                on_timer,
            }
        })
    }

    pub fn run(self: &Rc<Self>, input: impl FnOnce(&mut Engine)) {
        input(&mut self.engine());
        self.poll();
    }

    pub fn engine(&self) -> RefMut<'_, Engine> {
        let mut engine = self.engine.borrow_mut();
        engine.set_time(now());
        engine
    }

    fn poll(self: &Rc<Self>) {
        let actions = self.engine.borrow_mut().poll();
        self.wake_in(self.engine.borrow().deadline());
        actions.into_iter().for_each(|action| self.carry_out(action));
        self.blobs.drop_unused();
    }

    fn carry_out(self: &Rc<Self>, action: Action) {
        match action {
            Action::Content { id, records } => {
                self.host.handle_content(&id, &records, false, blobs::shared(self, &records));
            }
            Action::Restore(id) => {
                self.segments.borrow().iter().for_each(|segment| self.host.handle_segment(&id, segment, true));
            }
            Action::Emit(event) => self.host.handle_event(to_js(&event)),
            Action::Send { operation, request } if request.accept == Accept::EventSource => {
                event_source::open(self, operation, &request.path);
            }
            Action::Send { operation, request } => fetch::send(self, operation, request),
            Action::Lock { operation, among } => locks::request(self, operation, among),
            Action::Abort(operation) => self.close(operation),
            Action::Read { operation, query } => cache::read(self, operation, query),
            Action::Write { operation, transaction } => cache::write(self, operation, transaction),
            Action::SetTabValue { key, value } => self.database.set_tab_value(&key, &value),
            Action::CloseDatabase => self.database.close(),
            Action::RequestPersistence => cache::request_persistence(),
            Action::Release(id) => _ = self.requests.delete(&JsValue::from_str(&id)),
        }
    }

    /// A timer that fires too early costs less than setting a new one for each read.
    fn wake_in(&self, delay: Option<u64>) {
        let delay = delay.map(|delay| delay.min(MAX_DELAY_MS));
        let due = delay.map(|delay| now() + delay);
        if let Some((timer, fires_at)) = self.timer.take() {
            if due.is_some_and(|due| fires_at <= due) {
                return self.timer.set(Some((timer, fires_at)));
            }
            clear_timeout(&timer);
        }
        self.timer.set(delay.map(|delay| set_timeout(self.on_timer.as_ref(), delay as f64)).zip(due));
    }

    pub fn keep_request(&self, id: &str, stored: Promise) {
        self.requests.set(&id.into(), &stored);
    }

    pub fn kept_request(&self, id: &str) -> Option<Promise> {
        Some(self.requests.get(&id.into())).filter(|stored| !stored.is_undefined()).map(JsCast::unchecked_into)
    }

    pub fn register(&self, operation: OperationId, closer: Closer) {
        self.open.borrow_mut().push((operation, closer));
    }

    pub fn is_open(&self, operation: OperationId) -> bool {
        self.open.borrow().iter().any(|(open, _)| *open == operation)
    }

    pub fn unregister(&self, operation: OperationId) -> Option<Closer> {
        let mut open = self.open.borrow_mut();
        let place = open.iter().position(|(open, _)| *open == operation)?;
        Some(open.swap_remove(place).1)
    }

    /// Aborting calls listeners of the user's own `fetch`, so it waits for a clean stack.
    pub fn close(&self, operation: OperationId) {
        if let Some(closer) = self.unregister(operation) {
            spawn(async move { closer() });
        }
    }
}
