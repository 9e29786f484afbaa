//! Starting a clip, joining it, and retrying it.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::http::HeaderMap;
use tokio::sync::Semaphore;

use super::request::{Start, StartParser, check_uploads};
use super::stop::cancelled;
use crate::auth::Caller;
use crate::error::{Error, ErrorCode};
use crate::jobs::{JobState, Supervisors, Update, notice, unless_damaged};
use crate::memory::{Memory, Reservation};
use crate::monitoring::JobEvent;
use crate::store::{End, Header, Lease, Log};
use crate::validation::WireSchema;
use crate::wire::RetryRequest;
use crate::{digest, frames, json};

/// Parsing and storing take three more times a body's size, so only so many large bodies are taken in at once.
const LARGE_STARTS: usize = 2;
const LARGE_BODY_BYTES: usize = 256 << 10;

pub struct Starter {
    supervisors: Arc<Supervisors>,
    large_starts: Semaphore,
}

impl Starter {
    pub fn new(supervisors: Arc<Supervisors>) -> Self {
        Self { supervisors, large_starts: Semaphore::new(LARGE_STARTS) }
    }

    async fn parser(&self) -> Result<StartParser, Error> {
        let runner = &self.supervisors.runner;
        let (config, handler, uploads) =
            (runner.config.clone(), runner.handler.clone(), runner.requests.uploads.clone());
        Ok(StartParser { config, handler, url_key: uploads.url_key.get().await?, uploads })
    }

    /// Starts the clip or joins it, and returns its id. `body_memory` goes on to count for the job's request.
    pub async fn start(
        self: Arc<Self>,
        caller: Caller,
        memory: Memory,
        (body, body_memory): (Vec<u8>, Reservation),
        headers: HeaderMap,
    ) -> Result<String, Error> {
        // A task of its own, so that a closed connection cannot leave a job without its supervisor.
        let task = self.supervisors.tasks.clone().spawn(async move {
            let _turn = if body.len() > LARGE_BODY_BYTES { self.large_starts.acquire().await.ok() } else { None };
            let _copies = memory.charge(3 * body.len());
            let parser = self.parser().await?;
            let parsing = tokio::task::spawn_blocking(move || parser.parse(caller, memory, body));
            self.accept(parsing.await.map_err(|_| Error::crashed())??, body_memory, &headers).await
        });
        task.await.map_err(|_| Error::crashed())?
    }

    /// Does what a start with the stored request and the body's `attempt` does.
    pub async fn retry(
        self: Arc<Self>,
        caller: Caller,
        id: String,
        body: Vec<u8>,
        headers: HeaderMap,
    ) -> Result<String, Error> {
        static SCHEMA: LazyLock<WireSchema> = LazyLock::new(WireSchema::of::<RetryRequest>);
        let RetryRequest { attempt } =
            SCHEMA.read(&json::clean(body, self.supervisors.runner.config.json_depth)?, "")?;
        let task = self.supervisors.tasks.clone().spawn(async move {
            let runner = &self.supervisors.runner;
            let stored = runner.records.load_owned(&caller, &id).await?;
            let header = Header { attempt, ..Header::clone(&stored.log.header) };
            if joins(&id, &caller, &header, &stored.log)? {
                return Ok(id);
            }
            let memory = runner.memory.for_user(caller.user());
            let request_memory = memory.try_reserve(stored.state.request_bytes)?;
            let mut job = runner.requests.load(&stored, memory).await?;
            job.request.attempt = Some(attempt);
            runner.handler.check(&job.request)?;
            let uploads = runner.requests.uploads(&stored).await?;
            self.accept(Start { id, caller, header, job, uploads, stored: None }, request_memory, &headers).await
        });
        task.await.map_err(|_| Error::crashed())?
    }

    async fn accept(&self, start: Start, request_memory: Reservation, headers: &HeaderMap) -> Result<String, Error> {
        let Supervisors { runner, queue, .. } = &*self.supervisors;
        let (id, store) = (start.id.clone(), &runner.records.store);
        loop {
            let earlier = store.log(&id).await?;
            if let Some(log) = &earlier
                && joins(&id, &start.caller, &start.header, log)?
            {
                return self.notify_of_early_cancel(&start, log).await.map(|()| id);
            }
            check_uploads(&start.uploads, &runner.requests.uploads).await?;
            let Some(mut update) = self.first_update(&start, earlier.as_ref()).await? else { continue };
            let route = runner.handler.route(&start.job.request.model);
            let headers = route.forwarded(headers);
            update.state.needs_headers = route.needs_headers && !headers.is_empty();
            let queue_entry = queue.admit(start.caller.user(), request_memory.bytes())?;
            let entries = update.change.entries.iter().map(|(_, content)| content);
            let bytes = entries.chain(&update.change.messages).map(|content| content.len()).sum();
            runner.quota.check(start.caller.user(), bytes).await?;
            if let Some(ms) = start.header.cancel_if_unwatched_ms {
                let lease = Lease::Reader { clip: id.clone(), attempt: start.header.attempt };
                store.hold(&lease, Duration::from_millis(ms)).await?;
            }
            if let Some(job) = runner.records.commit(update).await? {
                let model = &job.state.model;
                tracing::info!(clip_id = id, model, user = job.owner(), attempt = start.header.attempt, "job accepted");
                runner.records.report(model, JobEvent::Accepted);
                self.supervisors.spawn(job, queue_entry, Some((start.job, request_memory)), headers);
                return Ok(id);
            }
        }
    }

    /// The update that begins the attempt, or `None` if the log has changed since it was read.
    async fn first_update(&self, start: &Start, earlier: Option<&Log>) -> Result<Option<Update>, Error> {
        let (runner, request) = (&self.supervisors.runner, &start.job.request);
        let handshake = frames::handshake(start.header.attempt, request.meta.as_ref(), true);
        let notifies = runner.handler.route(&request.model).notify.is_some();
        if earlier.is_some()
            && let Some(job) = unless_damaged(runner.records.load(&start.id).await)?.flatten()
        {
            let mut update = Update::retry(&job, start.header.clone(), handshake);
            update.state.notifies = notifies;
            return Ok((earlier == Some(&job.log)).then_some(update));
        }
        let stored = start.stored.as_ref().ok_or_else(Error::clip_not_found)?;
        let state = JobState::new(request.model.clone(), notifies, stored.bytes());
        let mut update = Update::begin(start.id.clone(), earlier, start.header.clone(), handshake, state);
        update.change.entries = stored.entries.clone();
        update.change.tags = request.tags.clone().unwrap_or_default();
        update.state.lists_request = stored.fits_a_list();
        Ok(Some(update))
    }

    /// A cancel that overtakes its start does not know the job's route.
    async fn notify_of_early_cancel(&self, start: &Start, log: &Log) -> Result<(), Error> {
        let (runner, model) = (&self.supervisors.runner, &start.job.request.model);
        if log.header.fingerprint.is_none() && runner.handler.route(model).notify.is_some() {
            // A repeat of the start makes a notice with the same id.
            let id = digest::of_bytes(format!("{} {}", start.id, log.epoch).as_bytes());
            let notice = notice(id, &start.id, &log.header, model, Some(&cancelled()));
            runner.records.store.hold(&Lease::Notice(notice), Duration::ZERO).await?;
        }
        Ok(())
    }
}

/// Whether a start with this header is one that the log already answers, as opposed to a retry.
fn joins(id: &str, caller: &Caller, header: &Header, log: &Log) -> Result<bool, Error> {
    let same_request = log.header.fingerprint.is_none() || log.header.fingerprint == header.fingerprint;
    if !caller.owns(log) || !same_request {
        return Err(Error::new(ErrorCode::Conflict, format!("The id {id} is in use for another request.")));
    }
    if header.attempt <= log.header.attempt {
        return Ok(true);
    }
    match log.end {
        Some(End::Failed) => Ok(false),
        _ => Err(Error::new(ErrorCode::Conflict, "A job can be tried again only after it has failed.")
            .suggest("Use its result as it is, or cancel it first.")),
    }
}
