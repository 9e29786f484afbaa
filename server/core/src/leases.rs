//! The leases that this node holds.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::error::Error;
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

    /// Fails unless the store has the lease.
    pub async fn hold(&self, lease: Lease, ttl: Duration) -> Result<LeaseGuard, Error> {
        self.store.hold(&lease, ttl).await?;
        Ok(self.keep_renewed(lease, ttl))
    }

    /// Goes on trying where the store cannot be written, so that reading does not depend on writing.
    pub async fn hold_when_possible(&self, lease: Lease, ttl: Duration) -> LeaseGuard {
        self.renew(&lease, ttl).await;
        self.keep_renewed(lease, ttl)
    }

    /// Such a lease is alive even if the store says that it has lapsed, as it does after this process was paused.
    pub fn is_held_here(&self, lease: &Lease) -> bool {
        self.held.lock().contains_key(lease)
    }

    fn keep_renewed(&self, lease: Lease, ttl: Duration) -> LeaseGuard {
        *self.held.lock().entry(lease.clone()).or_default() += 1;
        let (leases, released) = (self.clone(), CancellationToken::new());
        let guard = LeaseGuard { _release: released.clone().drop_guard() };
        tokio::spawn(async move {
            while released.run_until_cancelled(sleep(ttl / 3)).await.is_some() {
                leases.renew(&lease, ttl).await;
            }
            leases.renew(&lease, ttl).await;
            leases.release(lease);
        });
        guard
    }

    async fn renew(&self, lease: &Lease, ttl: Duration) {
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
