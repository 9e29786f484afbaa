//! The leases that this node holds.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::store::{Lease, Store};

#[derive(Clone)]
pub struct Leases {
    store: Arc<dyn Store>,
    /// How many guards each lease has.
    held: Arc<Mutex<HashMap<Lease, usize>>>,
}

/// Renews a lease until it is dropped. The lease then lapses one `ttl` later.
pub struct LeaseGuard {
    _release: DropGuard,
}

impl Leases {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, held: Arc::default() }
    }

    /// Goes on trying where the store cannot be written, so that reading does not depend on writing.
    pub async fn hold_when_possible(&self, lease: Lease, ttl: Duration) -> LeaseGuard {
        self.renew(&lease, ttl).await;
        let (leases, released) = (self.clone(), CancellationToken::new());
        let guard = LeaseGuard { _release: released.clone().drop_guard() };
        tokio::spawn(async move {
            leases.renew_during(&lease, ttl, released.cancelled()).await;
            leases.renew(&lease, ttl).await;
        });
        guard
    }

    /// Such a lease is alive even if the store says that it has lapsed, as it does after this process was paused.
    pub fn is_held_here(&self, lease: &Lease) -> bool {
        self.held.lock().contains_key(lease)
    }

    /// Renews a lease that the store has already, until `work` is done, and leaves it as it then is.
    pub async fn renew_during<T>(&self, lease: &Lease, ttl: Duration, work: impl Future<Output = T>) -> T {
        *self.held.lock().entry(lease.clone()).or_default() += 1;
        let renewing = async {
            loop {
                sleep(ttl / 3).await;
                self.renew(lease, ttl).await;
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = work => outcome,
            never = renewing => never,
        };
        self.release(lease.clone());
        outcome
    }

    pub async fn renew(&self, lease: &Lease, ttl: Duration) {
        if let Err(cause) = self.store.hold(lease, ttl).await {
            tracing::warn!(?lease, %cause, "cannot renew a lease");
        }
    }

    fn release(&self, lease: Lease) {
        let mut held = self.held.lock();
        if let Some(guards @ 2..) = held.remove(&lease) {
            held.insert(lease, guards - 1);
        }
    }
}
