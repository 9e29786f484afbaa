//! What runs a clip's job.

use async_trait::async_trait;
use serde_json::Value;

use crate::attachment::Attachment;
use crate::delivery::{Delivery, Route};
use crate::error::Error;
use crate::memory::Memory;
use crate::sink::Sink;
use crate::wire::StartRequest;

/// Produces a clip's output. The server does the rest: queueing, numbering, storing, resuming and the last frame.
#[async_trait]
pub trait Handler: Send + Sync + 'static {
    /// Refuses a request before a clip exists, such as one for an unknown model.
    fn check(&self, _request: &StartRequest) -> Result<(), Error> {
        Ok(())
    }

    /// Says more of a model than that this handler runs it. A handler that wraps another passes this call on.
    fn route(&self, _model: &str) -> Route {
        Route::default()
    }

    /// Runs the job, and returns the `result` of its `completed` frame.
    ///
    /// A cancel, the time limit and the end of a shutdown's drain all drop this future. What it wrote before an error stays readable, and
    /// a panic is `CLIP_FAILED`.
    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error>;
}

/// One attempt at a clip.
pub struct Job {
    /// `clip_id` and `attempt` are filled in, and `file_attachments` has moved to `attachments`.
    pub request: StartRequest,
    /// The token's `sub`, where the server has logins.
    pub user: Option<String>,
    pub attachments: Vec<Attachment>,
    /// The budget for whatever the handler holds beyond the request, such as a whole attachment.
    pub memory: Memory,
    /// What the built-in handlers send along to their backends.
    pub delivery: Delivery,
}
