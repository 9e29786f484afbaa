//! Answers to a job's questions, and the deadlines of jobs that wait.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::http::HeaderMap;

use crate::auth::Caller;
use crate::clock::now_ms;
use crate::error::{Error, ErrorCode};
use crate::jobs::{Phase, StoredJob, Supervisors, Update, answer_entry_name};
use crate::store::{Lease, StoreError};
use crate::validation::WireSchema;
use crate::wire::{AnswerRequest, RawJson};
use crate::{digest, frames, json};

pub struct Questions(pub Arc<Supervisors>);

impl Questions {
    /// Returns once this answer has won, now or earlier.
    pub async fn answer(&self, caller: &Caller, id: &str, body: Vec<u8>, headers: &HeaderMap) -> Result<(), Error> {
        static SCHEMA: LazyLock<WireSchema> = LazyLock::new(WireSchema::of::<AnswerRequest>);
        let runner = &self.0.runner;
        let AnswerRequest { question_id, value } = SCHEMA.read(&json::clean(body, runner.config.json_depth)?, "")?;
        if value.as_str().len() > runner.config.message_bytes {
            return Err(Error::too_large("The answer", "message_bytes", runner.config.message_bytes));
        }
        let digest = digest::of_json(value.as_str())?;
        loop {
            let job = runner.records.load_owned(caller, id).await?;
            if open_question(&job) != Some(&question_id) {
                return self.check_repeat(id, &question_id, &digest).await;
            }
            runner.quota.check(job.owner(), value.as_str().len()).await?;
            if let Some(job) = runner.records.commit(close(&job, &question_id, Some(&value), digest.clone())).await? {
                let headers = runner.handler.route(&job.state.model).forwarded(headers);
                self.0.resume(job, headers);
                return Ok(());
            }
        }
    }

    async fn check_repeat(&self, id: &str, question_id: &str, digest: &str) -> Result<(), Error> {
        let entries = self.0.runner.records.store.job_entries(id, &[answer_entry_name(question_id)]).await?;
        let message = match entries.into_iter().flatten().next() {
            Some(winner) if winner == digest => return Ok(()),
            Some(winner) if winner.is_empty() => "The time for this question has run out.",
            Some(_) => "This question has been given another answer.",
            None => "The job is not waiting for an answer to this question.",
        };
        Err(Error::new(ErrorCode::Conflict, message).suggest("Look at the job as it is now."))
    }

    /// Acts on the lapse of a job's `Deadline`.
    pub async fn reach_deadline(&self, lease: Lease) -> Result<(), StoreError> {
        let (Lease::Deadline { clip, until }, records) = (&lease, &self.0.runner.records) else { return Ok(()) };
        // The embedded store lets every lease lapse at a restart.
        if let left @ 1.. = until.saturating_sub(now_ms()) {
            return records.store.take(&lease, Duration::from_millis(left)).await.map(drop);
        }
        let waiting = records.load_unfinished(clip).await?.filter(|job| job.state.lease(clip).as_ref() == Some(&lease));
        let Some(job) = waiting else { return records.store.forget(&lease).await };
        let update = match open_question(&job) {
            Some(question_id) => close(&job, question_id, None, String::new()),
            None => {
                let limit = self.0.runner.config.detached_ms;
                let message = format!("The job waited for longer than this server allows (detached_ms is {limit}).");
                Update::of(&job).end(Err(Error::new(ErrorCode::Timeout, message)))
            }
        };
        if let Some(job) = records.commit(update).await?.filter(|job| job.log.end.is_none()) {
            self.0.resume(job, HeaderMap::new());
        }
        Ok(())
    }
}

fn open_question(job: &StoredJob) -> Option<&str> {
    match &job.state.phase {
        Phase::Asking { question_id, .. } if job.log.end.is_none() => Some(question_id),
        _ => None,
    }
}

/// The answer is a checkpoint, from which the job is sent again.
fn close(job: &StoredJob, question_id: &str, value: Option<&RawJson>, digest: String) -> Update {
    let mut position = job.state.claim.as_ref().map(|claim| claim.position.clone()).unwrap_or_default();
    let mut update = Update::of(job).append([frames::answered(question_id, value)]);
    update.add_answer(&mut position, question_id, value, digest);
    update.set_checkpoint(position);
    update.state.fruitless_runs = 0;
    update.enter(Phase::Queued).with_new_supervisor()
}
