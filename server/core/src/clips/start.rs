//! Starting a clip, joining it, and retrying it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::attempt::{Attempt, Runner};
use super::queue::Queue;
use super::request::{Start, StartParser};
use crate::auth::Caller;
use crate::error::{Error, ErrorCode};
use crate::frames;
use crate::leases::Leases;
use crate::memory::{Memory, Reservation};
use crate::store::{End, Lease, Log, NewLog};
use crate::uploads::Uploads;

/// Parsing takes three more times a body's size, so only so many large bodies are parsed at once.
const LARGE_PARSES: usize = 2;
const LARGE_BODY_BYTES: usize = 256 << 10;

pub struct Starter {
    runner: Arc<Runner>,
    parser: StartParser,
    large_parses: Semaphore,
    queue: Queue,
    leases: Leases,
    /// Every start and attempt, so that a shutdown can wait for their last frames.
    tasks: TaskTracker,
}

impl Starter {
    pub fn new(runner: Runner, uploads: Arc<Uploads>, leases: Leases, tasks: TaskTracker) -> Self {
        Self {
            parser: StartParser { config: runner.config.clone(), handler: runner.handler.clone(), uploads },
            large_parses: Semaphore::new(LARGE_PARSES),
            queue: Queue::new(&runner.config),
            runner: Arc::new(runner),
            leases,
            tasks,
        }
    }

    /// Starts the clip or joins it, and returns its id. `body_memory` goes on to count for the job's request.
    pub async fn start(
        self: Arc<Self>,
        caller: Caller,
        memory: Memory,
        body: Vec<u8>,
        body_memory: Reservation,
    ) -> Result<String, Error> {
        // A task of its own, so that a closed connection cannot leave a log without a job.
        let task = self.tasks.clone().spawn(async move {
            let bytes = body.len();
            let start = self.parse(caller, memory, body).await?;
            self.accept(start, bytes, body_memory).await
        });
        task.await.map_err(|_| crashed())?
    }

    async fn parse(&self, caller: Caller, memory: Memory, body: Vec<u8>) -> Result<Start, Error> {
        let _turn = if body.len() > LARGE_BODY_BYTES { self.large_parses.acquire().await.ok() } else { None };
        let parser = self.parser.clone();
        let parsing = tokio::task::spawn_blocking(move || {
            let _memory = memory.charge(3 * body.len());
            parser.parse(caller, memory, body)
        });
        parsing.await.map_err(|_| crashed())?
    }

    async fn accept(&self, start: Start, bytes: usize, request_memory: Reservation) -> Result<String, Error> {
        let Runner { config, store, quota, stopping, .. } = &*self.runner;
        let (id, attempt) = (start.id.clone(), start.header.attempt);
        loop {
            let earlier = store.log(&id).await?;
            if let Some(log) = &earlier
                && joins(&start, log)?
            {
                return Ok(id);
            }
            if stopping.is_cancelled() {
                return Err(Error::new(ErrorCode::Interrupted, "The server is shutting down.").retry_after(1000));
            }
            start.check_uploads(&self.parser.uploads).await?;
            let handshake = frames::handshake(attempt, start.job.request.meta.as_ref());
            let queue_entry = self.queue.admit(start.caller.user(), bytes)?;
            quota.check(start.caller.user(), handshake.len()).await?;
            // The leases come first: a log that has none would stay open for ever if this node died now.
            let lease = self.leases.hold(Lease::Job { clip: id.clone(), attempt }, config.lease()).await?;
            if let Some(ms) = start.header.cancel_if_unwatched_ms {
                store.hold(&Lease::Reader { clip: id.clone(), attempt }, Duration::from_millis(ms)).await?;
            }
            let replaces = earlier.map(|log| log.epoch);
            let new = NewLog { replaces, header: start.header.clone(), messages: vec![handshake], end: None };
            if let Some(log) = store.create(&id, new).await? {
                let attempt = Attempt { clip_id: id.clone(), log, job: start.job, queue_entry, request_memory, lease };
                self.tasks.spawn(self.runner.clone().run(attempt));
                return Ok(id);
            }
        }
    }
}

/// Whether the start is one that the log already answers, as opposed to a retry.
fn joins(start: &Start, log: &Log) -> Result<bool, Error> {
    let same_request = log.header.fingerprint.is_none() || log.header.fingerprint == start.header.fingerprint;
    if !start.caller.owns(log) || !same_request {
        return Err(Error::new(ErrorCode::Conflict, format!("The id {} is in use for another request.", start.id)));
    }
    if start.header.attempt <= log.header.attempt {
        return Ok(true);
    }
    match log.end {
        Some(End::Failed) => Ok(false),
        _ => Err(Error::new(ErrorCode::Conflict, "A job can be tried again only after it has failed.")
            .suggest("Use its result as it is, or cancel it first.")),
    }
}

fn crashed() -> Error {
    Error::new(ErrorCode::Failed, "The server could not start the job.")
}
