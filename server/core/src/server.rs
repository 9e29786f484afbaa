//! Puts the parts together, as a value that a program can mount and stop.

use std::sync::Arc;

use axum::Router;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::channels::Channels;
use crate::clips::{Runner, Starter, Stopper};
use crate::config::Config;
use crate::files::Files;
use crate::handler::Handler;
use crate::http::{self, Services};
use crate::leases::Leases;
use crate::memory::Memory;
use crate::quota::Quota;
use crate::reading::Readers;
use crate::sessions::{Sessions, SessionsFolder};
use crate::store::Store;
use crate::upkeep::{LapseMonitor, expire_for_ever};
use crate::uploads::Uploads;

pub struct Server {
    router: Router,
    jobs: TaskTracker,
    /// Ends the jobs and the background work.
    stopping: CancellationToken,
    /// Ends the open streams, once the jobs have written their last frames.
    closing: CancellationToken,
}

impl Server {
    /// Starts the background work, so it needs a Tokio runtime. The error says which setting is wrong.
    pub fn start(
        config: Config,
        store: Arc<dyn Store>,
        files: Files,
        handler: Arc<dyn Handler>,
    ) -> Result<Self, String> {
        config.check()?;
        let config = Arc::new(config);
        let (jobs, stopping, closing) = (TaskTracker::new(), CancellationToken::new(), CancellationToken::new());
        let leases = Leases::new(store.clone());
        let quota = Quota::new(&config, store.clone());
        let uploads = Arc::new(Uploads::new(files, &config, quota.clone()));

        let runner = Runner {
            config: config.clone(),
            store: store.clone(),
            handler,
            quota: quota.clone(),
            stopping: stopping.clone(),
        };
        let starter = Arc::new(Starter::new(runner, uploads.clone(), leases.clone(), jobs.clone()));
        let stopper = Arc::new(Stopper {
            config: config.clone(),
            store: store.clone(),
            uploads: uploads.clone(),
            quota: quota.clone(),
        });
        let sessions = Arc::new(Sessions { config: config.clone(), store: store.clone(), quota });
        let channels = Arc::new(Channels::new(config.clone(), store.clone())?);
        let readers = Readers::new(config.clone(), store.clone(), leases.clone(), closing.clone());

        if let Some(path) = &config.sessions_dir {
            spawn_until(&stopping, SessionsFolder::open(sessions.clone(), path.clone())?.watch());
        }
        spawn_until(&stopping, expire_for_ever(store.clone(), uploads.clone(), config.retention()));
        let lapses =
            LapseMonitor { config: config.clone(), store, leases, clips: stopper.clone(), channels: channels.clone() };
        spawn_until(&stopping, lapses.run());

        let memory = Memory::new(config.memory_bytes);
        let router = http::router(Services { config, memory, starter, stopper, uploads, sessions, channels, readers });
        Ok(Self { router, jobs, stopping, closing })
    }

    /// Every endpoint, under `/api/`.
    pub fn router(&self) -> Router {
        self.router.clone()
    }

    /// Ends this node's jobs as `CLIP_INTERRUPTED` and closes its streams, which would otherwise keep a graceful
    /// shutdown waiting for ever.
    pub async fn shutdown(&self) {
        self.stopping.cancel();
        self.jobs.close();
        self.jobs.wait().await;
        self.closing.cancel();
    }
}

fn spawn_until(stopping: &CancellationToken, work: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(stopping.clone().run_until_cancelled_owned(work));
}
