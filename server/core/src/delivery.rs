//! How a job reaches a backend: what its route says, and what one sending of it carries.

use axum::http::{HeaderMap, HeaderName};
use tokio::sync::{mpsc, oneshot};

use crate::secret::Secret;
use crate::webhook::Webhook;
use crate::wire::Writer;

/// What the server needs to know of a model besides its handler.
#[derive(Clone, Default)]
pub struct Route {
    /// What metrics call it.
    pub name: String,
    pub backend: Backend,
    /// The caller's headers that go on to the backend. They are held in memory only.
    pub forward_headers: Vec<HeaderName>,
    /// The backend knows its caller by those headers, so a job that has lost them is not sent.
    pub needs_headers: bool,
    /// Where to tell how each job has ended.
    pub notify: Option<Webhook>,
    /// A worker's key, to be hidden in the errors that it writes in requests of its own.
    pub secret: Secret,
}

/// Where a handler's work is done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// The job has begun as soon as its handler runs.
    #[default]
    InProcess,
    /// The job waits while the backend cannot be reached.
    Model,
    /// The same, and the backend may write to the clip in requests of its own.
    Worker,
}

impl Route {
    pub(crate) fn forwarded(&self, headers: &HeaderMap) -> HeaderMap {
        let mut forwarded = HeaderMap::new();
        for name in &self.forward_headers {
            for mut value in headers.get_all(name).into_iter().cloned() {
                value.set_sensitive(true);
                forwarded.append(name, value);
            }
        }
        forwarded
    }
}

/// Each request is answered once the store knows that the job has begun.
pub(crate) type BeginRequests = mpsc::Receiver<oneshot::Sender<()>>;

/// What goes with one sending of a job. The default carries nothing, and suits a handler that is run with no server.
#[derive(Clone, Default)]
pub struct Delivery {
    pub(crate) headers: HeaderMap,
    pub(crate) writer: Option<Writer>,
    begin: Option<mpsc::Sender<oneshot::Sender<()>>>,
}

impl Delivery {
    pub(crate) fn new(headers: HeaderMap, writer: Option<Writer>) -> (Self, BeginRequests) {
        let (begin, requests) = mpsc::channel(1);
        (Self { headers, writer, begin: Some(begin) }, requests)
    }

    /// Returns once the backend may be given the job, and never if it may not. Until then the job can be sent again
    /// without running twice, also after a crash.
    pub(crate) async fn begin(&self) {
        let Some(begin) = &self.begin else { return };
        let (stored, is_stored) = oneshot::channel();
        if begin.send(stored).await.is_err() || is_stored.await.is_err() {
            std::future::pending().await
        }
    }
}
