//! The one cache that all tabs share.

use paperclip::engine::action::{Action, Written};
use paperclip::engine::cache::keys;

use super::weather::Trouble::*;
use super::world::{Address, Event, World};
use crate::support::tab::Reply;

impl World {
    pub fn transact(&mut self, address: Address, action: Action) {
        if self.window(address.window).cache_hangs {
            return;
        }
        let duration = if self.weather.brings(SlowCache) { self.rng.u64(100..3_000) } else { self.rng.u64(..12) };
        self.store_free_at = self.store_free_at.max(self.now) + duration;
        self.plan(self.store_free_at, Event::Transaction(address, action));
    }

    pub fn commit(&mut self, address: Address, action: Action) {
        let mut segments = Vec::new();
        let reply = match action {
            Action::Read { .. } if self.weather.brings(FailedRead) => Reply::Stored(None),
            Action::Read { query, .. } => {
                let stored;
                (stored, segments) = self.store.read(&query);
                Reply::Stored(Some(stored))
            }
            Action::Write { .. } if self.weather.brings(FailedWrite) => Reply::Written(Written::Failed),
            Action::Write { .. } if self.weather.brings(FullCache) => Reply::Written(Written::Full),
            Action::Write { transaction, .. } => Reply::Written(self.store.write(transaction, self.quota)),
            _ => unreachable!("{action:?} is no transaction"),
        };
        self.trace(format_args!("{address:?} {reply:?}"));
        self.run(address.window, |tab| {
            tab.segments = segments;
            tab.reply(address.operation, reply);
        });
    }

    /// The browser may abort the transactions of a page that has gone.
    pub fn abandon_transactions(&mut self, window: usize) {
        let is_its = |event: &Event| matches!(event, Event::Transaction(address, _) if address.window == window);
        if self.agenda.values().any(is_its) && self.weather.brings(UnfinishedWrite) {
            self.agenda.retain(|_, event| !is_its(event));
        }
    }

    /// One entry goes missing, is cut short, or has a bit changed where there is a checksum.
    pub fn damage_entry(&mut self) {
        let Some(key) = self.rng.choice(self.store.0.keys()).cloned() else { return };
        let mut value = self.store.0.remove(&key).unwrap();
        if !value.is_empty() && self.rng.u8(..3) > 0 {
            let place = self.rng.usize(..value.len());
            let has_checksum = key.starts_with(keys::SEGMENTS) || key.ends_with(keys::HEAD);
            if !has_checksum || self.rng.bool() {
                value.truncate(place)
            } else {
                value[place] ^= 1
            }
            self.store.0.insert(key.clone(), value);
        }
        self.trace(format_args!(
            "{key} is now {:?}",
            self.store.0.get(&key).map(|value| String::from_utf8_lossy(value))
        ));
    }
}
