//! Erases logs and uploads that are past their retention.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::store::Store;
use crate::uploads::Uploads;

pub async fn expire_for_ever(store: Arc<dyn Store>, uploads: Arc<Uploads>, retention: Duration) {
    loop {
        if let Err(cause) = store.expire(retention).await {
            tracing::warn!(%cause, "cannot expire logs");
        }
        if let Err(cause) = uploads.expire(retention).await {
            tracing::warn!(%cause, "cannot expire uploads");
        }
        sleep((retention / 10).clamp(Duration::from_millis(100), Duration::from_secs(600))).await;
    }
}
