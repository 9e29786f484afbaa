//! Who may write to a clip, and why another may not.

use std::sync::Arc;

use crate::error::{Error, ErrorCode};
use crate::jobs::{Claim, Phase, StoredJob, Supervisors};

pub struct Writers(pub Arc<Supervisors>);

/// What a worker's request says of itself.
pub struct Credential {
    pub clip_id: String,
    pub token: String,
}

pub fn refusal(reason: &str, message: &str) -> Error {
    Error::new(ErrorCode::Conflict, message).with_reason(reason).suggest("Stop working on this job.")
}

pub fn replaced() -> Error {
    refusal("WRITER_REPLACED", "Another writer has this job now.")
}

impl Writers {
    /// The job, if the token is that of its last run. That run may be over.
    pub async fn authorize(&self, Credential { clip_id, token }: &Credential) -> Result<StoredJob, Error> {
        let job = self.0.runner.records.load(clip_id).await?.ok_or_else(Error::clip_not_found)?;
        match job.state.run_of(token) {
            Some(run) if run == job.state.run => Ok(job),
            Some(_) => Err(replaced()),
            None => Err(Error::new(ErrorCode::Unauthorized, "The writer's token is missing, or is not this clip's.")
                .suggest("Send `writer.token` unchanged, as a bearer token.")),
        }
    }

    /// The job, if the token's run is still under way.
    pub async fn authorize_reading(&self, credential: &Credential) -> Result<StoredJob, Error> {
        let job = self.authorize(credential).await?;
        let is_under_way = matches!(job.state.phase, Phase::Sent | Phase::Claimed | Phase::Detached { .. });
        if is_under_way && job.log.end.is_none() { Ok(job) } else { Err(why_over(&job)) }
    }
}

/// The claim of this id, if it is the one that may write now.
pub fn active_claim<'a>(job: &'a StoredJob, id: &str) -> Result<&'a Claim, Error> {
    match (&job.state.claim, &job.state.phase) {
        _ if job.log.end.is_some() => Err(why_over(job)),
        (Some(claim), _) if claim.id != id => Err(replaced()),
        (Some(claim), Phase::Claimed) => Ok(claim),
        (None, Phase::Sent) => Err(Error::invalid("/claim", "The run has not been claimed under this `claim`.")),
        _ => Err(why_over(job)),
    }
}

pub fn why_over(job: &StoredJob) -> Error {
    match job.state.phase {
        Phase::Ended { error: Some(ErrorCode::Cancelled) } => refusal("JOB_CANCELLED", "The job was cancelled."),
        Phase::Ended { error: Some(ErrorCode::Timeout) } => refusal("JOB_TIMED_OUT", "The job has run out of time."),
        _ if job.log.end.is_some() => refusal("JOB_ENDED", "The job has ended."),
        Phase::Answering => refusal("WRITER_REPLACED", "The job's output comes in the worker's answer."),
        _ => refusal("WRITER_EXPIRED", "This writer's run of the job is over."),
    }
}
