//! Puts the parts together, as a value that a program can mount and stop.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::channels::Channels;
use crate::clips::{Questions, Starter, Stopper};
use crate::config::Config;
use crate::files::Files;
use crate::handler::Handler;
use crate::http::{self, Services};
use crate::jobs::{Notifier, Records, Runner, StoredRequests, Supervisors};
use crate::leases::Leases;
use crate::memory::Memory;
use crate::monitoring::NodeLoad;
use crate::quota::Quota;
use crate::reading::Readers;
use crate::sessions::{Sessions, SessionsFolder};
use crate::store::Store;
use crate::tokens::TokenVerifier;
use crate::upkeep::{LapseMonitor, expire_for_ever};
use crate::uploads::Uploads;
use crate::writers::Writers;

pub struct Server {
    router: Router,
    supervisors: Arc<Supervisors>,
    readers: Arc<Readers>,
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
        let tokens = TokenVerifier::start(&config)?;
        let config = Arc::new(config);
        let memory = Memory::new(config.memory_bytes);
        let (stopping, closing) = (CancellationToken::new(), CancellationToken::new());
        let leases = Leases::new(store.clone());
        let quota = Quota::new(&config, store.clone());
        let uploads = Arc::new(Uploads::new(files, &config, store.clone(), quota.clone()));

        let records = Records::new(&config, store.clone());
        let notifier = Notifier::new(store.clone(), handler.clone(), memory.clone());
        let runner = Runner {
            config: config.clone(),
            records: records.clone(),
            requests: StoredRequests { records: records.clone(), uploads: uploads.clone() },
            handler,
            quota: quota.clone(),
            memory: memory.clone(),
            draining: CancellationToken::new(),
            stopping: stopping.clone(),
        };
        let supervisors = Arc::new(Supervisors::new(runner, leases.clone()));
        let stopper = Stopper { config: config.clone(), records, uploads: uploads.clone(), quota: quota.clone() };
        let sessions = Arc::new(Sessions { config: config.clone(), store: store.clone(), quota });
        let channels = Arc::new(Channels::new(config.clone(), store.clone())?);
        let readers = Arc::new(Readers::new(config.clone(), store.clone(), leases.clone(), closing.clone()));

        if let Some(path) = &config.sessions_dir {
            spawn_until(&stopping, SessionsFolder::open(sessions.clone(), path.clone())?.watch());
        }
        spawn_until(&stopping, expire_for_ever(store.clone(), uploads.clone(), config.retention()));
        let lapses = LapseMonitor {
            config: config.clone(),
            store,
            leases,
            supervisors: supervisors.clone(),
            notifier,
            channels: channels.clone(),
        };
        spawn_until(&stopping, lapses.run());

        let router = http::router(Services {
            config,
            tokens,
            memory,
            starter: Arc::new(Starter::new(supervisors.clone())),
            stopper,
            questions: Questions(supervisors.clone()),
            writers: Writers(supervisors.clone()),
            runner: supervisors.runner.clone(),
            uploads,
            sessions,
            channels,
            readers: readers.clone(),
        });
        Ok(Self { router, supervisors, readers, closing })
    }

    /// Every endpoint, under `/api/`.
    pub fn router(&self) -> Router {
        self.router.clone()
    }

    pub fn load(&self) -> NodeLoad {
        let Supervisors { runner, queue, .. } = &*self.supervisors;
        let (running_jobs, queued_jobs) = queue.counts();
        NodeLoad { running_jobs, queued_jobs, readers: self.readers.count(), memory_bytes: runner.memory.used() }
    }

    /// Leaves every job that can outlive this process to the next, as well as those that are started meanwhile. Then
    /// waits up to `drain_ms` for the others to end. Keep serving until it returns.
    pub async fn drain(&self) {
        let Supervisors { runner, tasks, .. } = &*self.supervisors;
        runner.draining.cancel();
        tasks.close();
        let _ = timeout(Duration::from_millis(runner.config.drain_ms), tasks.wait()).await;
    }

    /// Ends the jobs that depend on this process as `CLIP_INTERRUPTED`, leaves the rest to the next, and closes the
    /// streams, which would otherwise keep a graceful shutdown waiting for ever. Call [`Self::drain`] first.
    pub async fn shutdown(&self) {
        let Supervisors { runner, tasks, .. } = &*self.supervisors;
        runner.draining.cancel();
        runner.stopping.cancel();
        tasks.close();
        tasks.wait().await;
        self.closing.cancel();
    }
}

fn spawn_until(stopping: &CancellationToken, work: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(stopping.clone().run_until_cancelled_owned(work));
}
