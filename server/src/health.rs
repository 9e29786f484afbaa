//! The addresses that a load balancer or an orchestrator probes. They need no token, and tell nothing of any user.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::routing::get;
use paperclip_server::store::{StorageStatus, Store};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

const STORAGE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Health {
    pub store: Arc<dyn Store>,
    pub draining: CancellationToken,
}

impl Health {
    pub fn router(&self) -> Router {
        let (health, uncached) = (self.clone(), [(CACHE_CONTROL, "no-store")]);
        let alive = (uncached.clone(), "ok\n");
        Router::new()
            .route("/healthz", get(async move || alive))
            .route("/readyz", get(async move || (uncached, health.readiness().await)))
    }

    /// `None` if the store does not answer in time.
    pub async fn storage(&self) -> Option<StorageStatus> {
        timeout(STORAGE_TIMEOUT, self.store.status()).await.ok()?.ok()
    }

    /// A full store is still ready, since its clips can be read and must be erasable.
    async fn readiness(&self) -> (StatusCode, &'static str) {
        if self.draining.is_cancelled() {
            (StatusCode::SERVICE_UNAVAILABLE, "draining\n")
        } else if self.storage().await.is_none() {
            (StatusCode::SERVICE_UNAVAILABLE, "no storage\n")
        } else {
            (StatusCode::OK, "ok\n")
        }
    }
}
