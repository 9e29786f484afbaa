//! Erases logs and uploads that are past their retention.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::sleep;

use crate::jobs::unless_damaged;
use crate::store::{CONCURRENT_CALLS, Header, Lease, Store, StoreError};
use crate::uploads::Uploads;

pub async fn expire_for_ever(store: Arc<dyn Store>, uploads: Arc<Uploads>, retention: Duration) {
    loop {
        if let Err(cause) = store.expire(retention).await {
            tracing::warn!(%cause, "cannot expire logs");
        }
        if let Err(cause) = uploads.expire(retention, unfinished_clips(&*store)).await {
            tracing::warn!(%cause, "cannot expire uploads");
        }
        sleep((retention / 10).clamp(Duration::from_millis(100), Duration::from_secs(600))).await;
    }
}

/// A job that has not ended has a lease, and may wait for longer than its uploads would be kept.
async fn unfinished_clips(store: &dyn Store) -> Result<Vec<Arc<Header>>, StoreError> {
    let header = |lease| async move {
        let (Lease::Supervisor { clip, .. } | Lease::Deadline { clip, .. }) = lease else { return Ok(None) };
        let log = unless_damaged(store.log(&clip).await)?.flatten();
        Ok::<_, StoreError>(log.filter(|log| log.end.is_none()).map(|log| log.header))
    };
    let headers = stream::iter(store.leases().await?).map(header).buffer_unordered(CONCURRENT_CALLS);
    Ok(headers.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
}
