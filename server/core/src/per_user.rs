//! State that is kept for each user, for as long as something of theirs holds it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub struct PerUser<T>(Mutex<HashMap<String, Weak<T>>>);

impl<T> PerUser<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get_or_create(&self, user: &str, create: impl FnOnce() -> T) -> Arc<T> {
        let mut users = self.0.lock();
        if let Some(state) = users.get(user).and_then(Weak::upgrade) {
            return state;
        }
        // Sweeping only when the map is full, and then leaving half of it free, keeps the cost of a call constant.
        if users.len() == users.capacity() {
            users.retain(|_, state| state.strong_count() > 0);
            let active = users.len();
            users.reserve(active);
        }
        let state = Arc::new(create());
        users.insert(user.into(), Arc::downgrade(&state));
        state
    }
}
