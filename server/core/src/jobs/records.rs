//! Reads jobs from the store, and commits their updates.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;

use super::state::{FORMAT, Phase, StoredJob};
use super::update::Update;
use crate::auth::Caller;
use crate::clock::now_ms;
use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::frames;
use crate::ids::check_clip_id;
use crate::monitoring::{JobEvent, JobObserver};
use crate::store::{Append, Appended, End, History, JobRecord, Log, Store, StoreError, StoreFault};

#[derive(Clone)]
pub struct Records {
    pub store: Arc<dyn Store>,
    lease: Duration,
    observer: Option<Arc<dyn JobObserver>>,
}

impl Records {
    pub fn new(config: &Config, store: Arc<dyn Store>) -> Self {
        Self { store, lease: config.lease(), observer: config.observer.clone() }
    }

    pub fn report(&self, model: &str, event: JobEvent) {
        self.observer.iter().for_each(|observer| observer.observe(model, event));
    }

    pub fn report_first_output(&self, job: &StoredJob) {
        let wait = Duration::from_millis(now_ms().saturating_sub(job.state.accepted_at));
        self.report(&job.state.model, JobEvent::FirstOutput(wait));
    }

    /// `None` also for a clip whose request is not stored.
    pub async fn load(&self, id: &str) -> Result<Option<StoredJob>, StoreError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let Some(JobRecord { log, version, state }) = self.store.job(id).await? else { return Ok(None) };
        let damaged = |cause| StoreFault::damaged(format!("the job of {id}: {cause}"));
        let Versioned { format } = serde_json::from_slice(&state).map_err(damaged)?;
        if format > FORMAT {
            // This is no damage, so the job is left as it is for a newer node.
            return Err(format!("the job of {id} has format {format}, and this server reads up to {FORMAT}").into());
        }
        Ok(Some(StoredJob { id: id.into(), log, version, state: serde_json::from_slice(&state).map_err(damaged)? }))
    }

    pub async fn load_owned(&self, caller: &Caller, id: &str) -> Result<StoredJob, Error> {
        check_clip_id(id)?;
        let job = self.load(id).await?.ok_or_else(Error::clip_not_found)?;
        caller.refuse_reader(id, &job.log)?;
        if caller.owns(&job.log) { Ok(job) } else { Err(Error::clip_not_found()) }
    }

    /// Entries that the job's state says are there.
    pub async fn entries(&self, id: &str, names: &[String]) -> Result<Vec<Bytes>, StoreError> {
        let entries = self.store.job_entries(id, names).await?.into_iter().collect::<Option<_>>();
        entries.ok_or_else(|| StoreFault::damaged(format!("an entry of the job of {id} is missing")))
    }

    pub async fn entry(&self, id: &str, name: &str) -> Result<Bytes, StoreError> {
        Ok(self.entries(id, &[name.into()]).await?.remove(0))
    }

    /// `None` if the job has changed since it was read.
    pub async fn commit(&self, update: Update) -> Result<Option<StoredJob>, StoreError> {
        let (id, state, change) = update.finish(self.lease);
        let version = if matches!(change.history, History::Begin(_)) { 1 } else { change.version + 1 };
        let Some(log) = self.store.change_job(&id, change).await? else { return Ok(None) };
        if let Phase::Ended { error } = state.phase {
            let (outcome, ms) =
                (error.map_or("completed", ErrorCode::as_str), now_ms().saturating_sub(state.accepted_at));
            tracing::info!(clip_id = id, outcome, ms, "job ended");
            self.report(&state.model, JobEvent::Ended(error));
        }
        Ok(Some(StoredJob { id, log, version, state }))
    }

    /// Ends the log's attempt, whatever its job is doing. Returns false if it had ended or been replaced.
    pub async fn fail(&self, id: &str, log: &Log, error: Error) -> Result<bool, StoreError> {
        // A clip of version 0.1.0 has no record, and one with a damaged record must end too.
        while let Some(job) = unless_damaged(self.load(id).await)?.flatten() {
            if job.log.end.is_some() || job.log.header != log.header {
                return Ok(false);
            }
            if self.commit(Update::of(&job).end(Err(error.clone()))).await?.is_some() {
                return Ok(true);
            }
        }
        let code = error.0.code;
        let append = Append::last(log.epoch.clone(), frames::error(error), End::Failed);
        let ended = self.store.append(id, append).await? != Appended::Refused;
        if ended {
            tracing::info!(clip_id = id, outcome = code.as_str(), "job ended");
            self.report("", JobEvent::Ended(Some(code)));
        }
        Ok(ended)
    }

    /// Fails the clip if it is still running, and is at `attempt` if one is given.
    pub async fn fail_attempt(&self, id: &str, attempt: Option<u32>, error: Error) -> Result<(), StoreError> {
        let log = unless_damaged(self.store.log(id).await)?.flatten();
        let is_meant = |log: &Log| log.end.is_none() && attempt.is_none_or(|attempt| attempt == log.header.attempt);
        if let Some(log) = log.filter(is_meant) {
            unless_damaged(self.fail(id, &log, error).await)?;
        }
        Ok(())
    }

    /// The job, if it has not ended. One whose record is damaged is ended here, since nothing else would end it.
    pub async fn load_unfinished(&self, id: &str) -> Result<Option<StoredJob>, StoreError> {
        match self.load(id).await {
            Err(cause) if StoreFault::is_damage(&cause) => {
                self.fail_attempt(id, None, cause.into()).await.map(|()| None)
            }
            loaded => Ok(loaded?.filter(|job| job.log.end.is_none())),
        }
    }
}

/// Damage does not pass, so there is no use in failing and being tried again.
pub fn unless_damaged<T>(outcome: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match outcome {
        Err(cause) if StoreFault::is_damage(&cause) => {
            tracing::error!(%cause, "passed over a damaged log");
            Ok(None)
        }
        other => other.map(Some),
    }
}
