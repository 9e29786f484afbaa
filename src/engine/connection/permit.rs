//! HTTP/1.1 gives an origin six connections across all tabs. A lasting one takes a permit, and one that gets none
//! polls. No tab leads, so a frozen one stalls no other.

use crate::engine::io::Io;
use crate::engine::operation::Operation;

const PERMITS: u8 = 3;
/// The last permit is for tabs that someone is looking at.
const PERMITS_WHEN_HIDDEN: u8 = 2;
/// A lock manager that takes longer than this has hung.
const LOCK_TIMEOUT_MS: u64 = 1_000;

/// Dropping it frees the lock.
#[derive(Debug, Default)]
pub enum ConnectionPermit {
    #[default]
    Unasked,
    Asked {
        lock: Operation<Option<u8>>,
        until: u64,
    },
    Held {
        _lock: Operation<Option<u8>>,
        number: u8,
    },
    Denied,
}

impl ConnectionPermit {
    pub fn poll(&mut self, io: &mut Io) {
        *self = match std::mem::take(self) {
            Self::Asked { lock, until } => match lock.take_reply() {
                Some(Some(number)) => Self::Held { _lock: lock, number },
                None if !io.reached(until) => Self::Asked { lock, until },
                _ => Self::Denied,
            },
            other => other,
        };
    }

    /// Whether a connection may be held open. `None` until that is known.
    pub fn claim(&mut self, io: &mut Io) -> Option<bool> {
        let among = if io.page.hidden { PERMITS_WHEN_HIDDEN } else { PERMITS };
        match *self {
            Self::Held { number, .. } if number < among => Some(true),
            Self::Denied => Some(false),
            Self::Asked { .. } => None,
            _ => {
                self.release();
                *self = Self::Asked { lock: io.lock(among), until: io.now + LOCK_TIMEOUT_MS };
                None
            }
        }
    }

    pub fn release(&mut self) {
        *self = Self::Unasked;
    }
}
