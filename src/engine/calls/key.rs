//! Finds the clip that a `key` showed: in this tab if it has shown one, and else in whichever tab did so last.

use crate::boundary::Event;
use crate::engine::action::{Action, Query, Stored};
use crate::engine::cache::{CACHE_TIMEOUT_MS, keys};
use crate::engine::context::Context;
use crate::engine::io::Io;
use crate::engine::operation::Operation;
use crate::protocol::is_valid_id;

#[derive(Debug)]
pub struct KeyLookup {
    key: String,
    /// Once the key has named a clip, a second read tells whether that is still in the cache.
    id: Option<String>,
    read: Operation<Option<Stored>>,
    /// The page waits for the answer until then.
    deadline: Option<u64>,
}

impl KeyLookup {
    pub fn begin(key: String, cx: &mut Context) -> Option<Self> {
        if !cx.may_use_cache() {
            cx.io.emit(Event::KeyRestored { key, id: None });
            return None;
        }
        let read = cx.read_cache(Query { tab_key: Some(key.clone()), ..keys::query(keys::of_key(&key)) });
        Some(Self { key, id: None, read, deadline: Some(cx.io.now + CACHE_TIMEOUT_MS) })
    }

    pub fn is_awaited(&self) -> bool {
        self.deadline.is_some()
    }

    /// Whether the lookup has ended.
    pub fn poll(&mut self, cx: &mut Context) -> bool {
        let Some(stored) = self.read.take_reply() else {
            if self.deadline.take_if(|time| cx.io.reached(*time)).is_some() {
                self.answer(None, &mut cx.io);
            }
            return false;
        };
        let stored = stored.unwrap_or_default();
        if self.id.is_none() {
            let id = stored.tab_value.as_deref().or(stored.get(&keys::of_key(&self.key)));
            if let Some(id) = id.filter(|id| is_valid_id(id)) {
                self.read = cx.read_cache(keys::query(keys::entry(id, keys::JOB)));
                self.id = Some(id.into());
                return false;
            }
        }
        let id = self.id.take().filter(|_| !stored.entries.is_empty());
        match &id {
            Some(id) => {
                cx.io.act(Action::SetTabValue { key: self.key.clone(), value: id.clone() });
            }
            // The user is about to start something, which then need not wait for the server to say who they are.
            None if cx.identity.needs_check() && cx.identity.owner().is_some() => cx.server.repeat_hello(&mut cx.io),
            _ => {}
        }
        self.answer(id, &mut cx.io);
        true
    }

    pub fn answer(&self, id: Option<String>, io: &mut Io) {
        io.emit(Event::KeyRestored { key: self.key.clone(), id });
    }
}
