//! What the jobs of one node share.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::records::Records;
use super::stored_request::StoredRequests;
use crate::config::Config;
use crate::handler::Handler;
use crate::memory::Memory;
use crate::quota::Quota;

pub struct Runner {
    pub config: Arc<Config>,
    pub records: Records,
    pub requests: StoredRequests,
    pub handler: Arc<dyn Handler>,
    pub quota: Quota,
    pub memory: Memory,
    /// A shutdown has begun, so every job that can is handed over to another process.
    pub draining: CancellationToken,
    /// The drain is over, so the other jobs end.
    pub stopping: CancellationToken,
}
