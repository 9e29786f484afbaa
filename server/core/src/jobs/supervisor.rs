//! The task that looks after a job while it is queued or running. It holds the job's place on this node, sends the job,
//! and notices when its worker has died. A job that waits for its user or in a worker's queue has none.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;

use super::dispatch::{Dispatched, HandlerTask, dispatch, timed_out};
use super::queue::{Queue, QueueEntry, Turn};
use super::runner::Runner;
use super::state::{Phase, StoredJob};
use super::supervised::{Exit, SupervisedJob};
use super::update::Update;
use super::watch::JobWatch;
use crate::error::{Error, ErrorCode};
use crate::frames;
use crate::handler::Job;
use crate::leases::Leases;
use crate::memory::Reservation;
use crate::store::{CONCURRENT_CALLS, Lease, StoreError};
use crate::wire::FrameBody;

/// The waits between tries to reach a backend grow from the first of these to the second.
const MIN_BACKEND_WAIT: Duration = Duration::from_millis(100);
const MAX_BACKEND_WAIT: Duration = Duration::from_secs(5);
/// A worker's run is lost after this many checks in a row, a share of its lease apart, have found nothing new.
const LEASE_CHECKS: u32 = 4;
/// How long the request to a worker stays open after its run. Some platforms stop a function whose request closes.
const REQUEST_LINGER: Duration = Duration::from_secs(30);

/// A job's request, with the memory that it takes.
type LoadedJob = (Job, Reservation);

pub struct Supervisors {
    pub runner: Arc<Runner>,
    pub queue: Queue,
    leases: Leases,
    /// Every start and supervisor, so that a shutdown can wait for them.
    pub tasks: TaskTracker,
}

impl Supervisors {
    pub fn new(runner: Runner, leases: Leases) -> Self {
        Self { queue: Queue::new(&runner.config), runner: Arc::new(runner), leases, tasks: TaskTracker::new() }
    }

    /// Starts the supervisor that the job's last update has named. `headers` are those that its route forwards.
    pub fn spawn(&self, job: StoredJob, entry: QueueEntry, loaded: Option<LoadedJob>, headers: HeaderMap) {
        let Some(lease) = job.state.lease(&job.id) else { return };
        let (leases, runner) = (self.leases.clone(), self.runner.clone());
        let supervisor = Supervisor {
            watch: JobWatch::new(runner.records.clone(), &job, runner.config.heartbeat()),
            supervised: SupervisedJob::new(runner.clone(), job),
            turn: Some(entry.take_turn()),
            entry,
            loaded,
            headers,
            request: None,
            unreachable_since: None,
        };
        // Each future that wraps this large one would otherwise have room for a copy of it.
        let run = Box::pin(supervisor.run());
        self.tasks.spawn(async move {
            if leases.renew_during(&lease, runner.config.lease(), run).await {
                leases.renew(&lease, Duration::ZERO).await;
            }
        });
    }

    /// The same for a job that was accepted earlier, and so is never refused.
    pub fn resume(&self, job: StoredJob, headers: HeaderMap) {
        let entry = self.queue.readmit(job.owner(), job.state.request_bytes);
        self.spawn(job, entry, None, headers);
    }

    /// Takes over the jobs whose supervisors' leases have lapsed, oldest first.
    pub async fn adopt(&self, mut lapsed: Vec<Lease>) {
        if self.runner.draining.is_cancelled() {
            return;
        }
        lapsed.sort_by_key(|lease| if let Lease::Supervisor { accepted_at, .. } = lease { *accepted_at } else { 0 });
        let mut taken = stream::iter(lapsed).map(|lease| self.take_over(lease)).buffered(CONCURRENT_CALLS);
        while let Some(outcome) = taken.next().await {
            match outcome {
                Ok(job) => job.into_iter().for_each(|job| self.resume(job, HeaderMap::new())),
                Err(cause) => tracing::warn!(%cause, "cannot take over a job"),
            }
        }
    }

    async fn take_over(&self, lease: Lease) -> Result<Option<StoredJob>, StoreError> {
        let Lease::Supervisor { clip, supervisor, .. } = &lease else { return Ok(None) };
        let records = &self.runner.records;
        while let Some(job) = records.load_unfinished(clip).await?.filter(|job| job.is_supervised_by(supervisor)) {
            if let Some(job) = records.commit(Update::of(&job).with_new_supervisor()).await? {
                return Ok(Some(job));
            }
        }
        records.store.forget(&lease).await.map(|()| None)
    }
}

struct Supervisor {
    supervised: SupervisedJob,
    watch: JobWatch,
    entry: QueueEntry,
    /// A job has none while it waits for a backend, so that it holds up no other route's jobs.
    turn: Option<Turn>,
    loaded: Option<LoadedJob>,
    headers: HeaderMap,
    /// The open request to a worker that writes in requests of its own.
    request: Option<HandlerTask>,
    unreachable_since: Option<Instant>,
}

impl Supervisor {
    /// Returns whether the job is handed over.
    async fn run(mut self) -> bool {
        let exit = loop {
            let step = match self.supervised.job.state.phase {
                Phase::Queued if self.supervised.job.state.needs_headers && self.headers.is_empty() => {
                    Err(headers_lost().into())
                }
                Phase::Queued => self.send().await,
                Phase::Sent | Phase::Claimed => self.wait_for_worker().await,
                Phase::Answering => {
                    Err(Error::new(ErrorCode::Interrupted, "The server that ran the job stopped.").into())
                }
                _ => Err(Exit::NotMine),
            };
            if let Err(exit) = step {
                break exit;
            }
        };
        if let Some(request) = self.request {
            tokio::spawn(timeout(REQUEST_LINGER, request));
        }
        // Whoever reads the last frame may start the next job at once.
        drop((self.turn, self.entry, self.loaded));
        match exit {
            Exit::NotMine => false,
            Exit::HandOver => true,
            Exit::End(last) => {
                let _memory = self.supervised.runner.memory.charge(last.as_ref().map_or(0, |frame| frame.len()));
                self.supervised.end(last).await;
                false
            }
        }
    }

    async fn send(&mut self) -> Result<(), Exit> {
        let has_turn = self.turn.get_or_insert_with(|| self.entry.take_turn()).has_come();
        if !has_turn || self.supervised.draining.is_cancelled() {
            self.say_queued().await?;
        }
        let (supervised, turn, loaded) = (&self.supervised, &mut self.turn, &mut self.loaded);
        let prepare = async {
            if let Some(turn) = turn {
                turn.wait().await;
            }
            match loaded.take() {
                Some(loaded) => Ok(loaded),
                None => load(supervised).await,
            }
        };
        let Some(loaded) = unless_changed(supervised, &mut self.watch, prepare).await? else {
            return self.supervised.reload().await;
        };
        let (job, request_memory) = loaded?;
        let dispatched = dispatch(&mut self.supervised, &mut self.watch, job, &self.headers).await?;
        drop(request_memory);
        match dispatched {
            Dispatched::ToWorker(request) => (self.request, self.unreachable_since) = (request, None),
            Dispatched::Unreachable(error) => self.wait_for_backend(error).await?,
        }
        Ok(())
    }

    /// A status never goes back, so only a job that has just its handshake is said to be queued.
    async fn say_queued(&mut self) -> Result<(), Exit> {
        let queued = |job: &StoredJob| Update::of(job).append([frames::frame(FrameBody::Queued)]);
        self.supervised.update(|job| (job.log.head == 1).then(|| queued(job))).await
    }

    async fn wait_for_backend(&mut self, error: Error) -> Result<(), Exit> {
        let waited = self.unreachable_since.get_or_insert_with(Instant::now).elapsed();
        let left = Duration::from_millis(self.supervised.runner.config.backend_wait_ms).saturating_sub(waited);
        if left.is_zero() {
            return Err(error.into());
        }
        self.turn = None;
        self.say_queued().await?;
        let pause = sleep((waited / 2).clamp(MIN_BACKEND_WAIT, MAX_BACKEND_WAIT).min(left));
        unless_changed(&self.supervised, &mut self.watch, pause).await?;
        self.supervised.reload().await
    }

    /// Every write and heartbeat raises the record's version. Counting checks, and not time, spares a worker for as
    /// long as this process or its store stands still.
    async fn wait_for_worker(&mut self) -> Result<(), Exit> {
        let config = self.supervised.runner.config.clone();
        let (is_unchanged, mut silent_checks) = (self.supervised.is_unchanged(), 0);
        while is_unchanged(&self.supervised.job) {
            let StoredJob { state, version, .. } = self.supervised.job.clone();
            if silent_checks == LEASE_CHECKS {
                tracing::warn!(clip_id = self.supervised.job.id, run = state.run, "a job's worker has stopped");
                return self
                    .supervised
                    .update(|job| (job.version == version).then(|| Update::of(job).lose_run()))
                    .await;
            }
            let time_left = state.time_left(&config);
            if time_left.is_zero() {
                return Err(timed_out(&config).into());
            }
            let lease_ms = state.claim.map_or(config.worker_lease_ms, |claim| claim.lease_ms);
            let interval = Duration::from_millis(lease_ms) / LEASE_CHECKS;
            // A job that is running already cannot wait for its turn, and takes it when it comes.
            let turn = &mut self.turn;
            let pause = timeout(interval.min(time_left), async {
                if let Some(turn) = turn {
                    turn.wait().await;
                }
                std::future::pending::<()>().await
            });
            unless_changed(&self.supervised, &mut self.watch, pause).await?;

            let asked_at = Instant::now();
            self.supervised.reload().await?;
            let was_silent = self.supervised.job.version == version && asked_at.elapsed() < interval;
            silent_checks = if was_silent { silent_checks + 1 } else { 0 };
        }
        Ok(())
    }
}

/// Without them, the backend would refuse the user or take them for a guest. A retry brings them again.
fn headers_lost() -> Error {
    Error::new(ErrorCode::Interrupted, "The server restarted before the job began, and does not store its login.")
        .with_reason("HEADERS_LOST")
        .suggest("Try again.")
}

/// `None` if the job has changed before the work was done.
async fn unless_changed<T>(
    supervised: &SupervisedJob,
    watch: &mut JobWatch,
    work: impl Future<Output = T>,
) -> Result<Option<T>, Exit> {
    tokio::select! {
        biased;
        () = supervised.draining.cancelled() => Err(Exit::HandOver),
        value = work => Ok(Some(value)),
        () = watch.wait_while(supervised.is_unchanged()) => Ok(None),
    }
}

async fn load(supervised: &SupervisedJob) -> Result<LoadedJob, Exit> {
    let SupervisedJob { runner, job, .. } = supervised;
    let (memory, bytes) = (runner.memory.for_user(job.owner()), job.state.request_bytes);
    loop {
        // The handler reserves too, so this reservation must not outlast the loading.
        let _loading = memory.reserve((2 * bytes).min(memory.largest_reservation())).await?;
        match runner.requests.load(job, memory.clone()).await {
            Ok(loaded) => return Ok((loaded, memory.charge(bytes))),
            Err(cause) => supervised.wait_for_store(cause).await?,
        }
    }
}
