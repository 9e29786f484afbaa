//! The server as a value that a program can mount and stop.

use std::sync::Arc;

use axum::Router;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::channels::Registry;
use crate::clips::Queue;
use crate::store::Store;
use crate::uploads::Uploads;
use crate::{Config, Files, Handler, Memory, http, sessions, upkeep};

/// What all routes and tasks share.
pub(crate) struct Node {
    pub config: Config,
    pub store: Arc<dyn Store>,
    pub handler: Arc<dyn Handler>,
    pub uploads: Arc<Uploads>,
    pub registry: Option<Registry>,
    pub queue: Queue,
    pub memory: Memory,
    pub jobs: TaskTracker,
    /// Ends the jobs and the background work.
    pub stopping: CancellationToken,
    /// Ends the open streams, once the jobs have written their last frames.
    pub closing: CancellationToken,
}

pub struct Server(Arc<Node>);

impl Server {
    /// Starts the background work, so it needs a Tokio runtime. The error says which setting is wrong.
    pub fn start(
        config: Config,
        store: Arc<dyn Store>,
        files: Files,
        handler: Arc<dyn Handler>,
    ) -> Result<Self, String> {
        match config.jwt_secret.as_ref().map(String::len) {
            Some(0) => return Err("the JWT secret is empty".into()),
            Some(..32) => tracing::warn!("the JWT secret is short enough to guess: use 32 random bytes or more"),
            _ => {}
        }
        if let Some(origin) =
            config.allow_origins.iter().find(|url| url.host_str().is_none_or(|host| host.contains('*')))
        {
            return Err(format!("the origin {origin} must name one host, with no wildcard"));
        }
        let node = Arc::new(Node {
            registry: config.schemas.as_deref().map(Registry::load).transpose()?,
            uploads: Arc::new(Uploads::new(files, &config)),
            queue: Queue::new(&config),
            memory: Memory::new(config.memory_bytes),
            config,
            store,
            handler,
            jobs: TaskTracker::new(),
            stopping: CancellationToken::new(),
            closing: CancellationToken::new(),
        });
        if let Some(path) = &node.config.sessions_dir {
            std::fs::create_dir_all(path).map_err(|cause| format!("cannot use {}: {cause}", path.display()))?;
            node.in_background(sessions::watch_folder(node.clone(), path.clone()));
        }
        node.in_background(upkeep::act_on_lapses(node.clone()));
        node.in_background(upkeep::expire(node.clone()));
        Ok(Self(node))
    }

    /// Every endpoint, under `/api/`.
    pub fn router(&self) -> Router {
        http::router(self.0.clone())
    }

    /// Ends this node's jobs as `CLIP_INTERRUPTED` and closes its streams, which would otherwise keep a graceful
    /// shutdown waiting for ever.
    pub async fn shutdown(&self) {
        self.0.stopping.cancel();
        self.0.jobs.close();
        self.0.jobs.wait().await;
        self.0.closing.cancel();
    }
}

impl Node {
    fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }
}
