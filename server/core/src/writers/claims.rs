//! Claiming a run, and keeping it alive.

use std::sync::LazyLock;
use std::time::Duration;

use axum::http::HeaderMap;
use tokio::time::timeout;

use super::access::{Credential, Writers, active_claim, replaced, why_over};
use crate::error::{Error, ErrorCode};
use crate::jobs::{Claim, JobWatch, Phase, StoredJob, Update, read_checkpoints};
use crate::memory::Reservation;
use crate::upstream::Lines;
use crate::validation::WireSchema;
use crate::wire::ClaimRequest;
use crate::{frames, json};

/// A heartbeat is held for this share of the lease, and no longer than usual proxies wait for an answer.
const HEARTBEATS_PER_LEASE: u32 = 3;
const MAX_HEARTBEAT_HOLD: Duration = Duration::from_secs(20);
const DETACH_RETRY_MS: u64 = 200;

impl Writers {
    /// Returns the JSON of [`crate::wire::Claimed`].
    pub async fn claim(&self, credential: &Credential, body: Vec<u8>) -> Result<(Vec<u8>, Reservation), Error> {
        static SCHEMA: LazyLock<WireSchema> = LazyLock::new(WireSchema::of::<ClaimRequest>);
        let runner = &self.0.runner;
        let request: ClaimRequest = SCHEMA.read(&json::clean(body, runner.config.json_depth)?, "")?;
        let job = self.take_claim(credential, &request).await?;
        let Claim { lease_ms, position, .. } = active_claim(&job, &request.claim)?;

        let memory = runner.memory.for_user(job.owner()).try_reserve(2 * position.checkpoint_bytes)?;
        let checkpoints = read_checkpoints(&runner.records, &job.id, position).await?;
        let mut answer = frames::encode(&serde_json::json!({ "run": job.state.run, "lease_ms": lease_ms })).into();
        json::push_member(&mut answer, "checkpoints", &checkpoints);
        Ok((answer, memory))
    }

    /// A write or heartbeat that names no claim takes a run that nobody has claimed.
    pub(super) async fn claim_if_unnamed(
        &self,
        credential: &Credential,
        job: StoredJob,
        claim_id: &str,
    ) -> Result<StoredJob, Error> {
        if claim_id.is_empty() && job.state.phase == Phase::Sent {
            return self.take_claim(credential, &ClaimRequest::default()).await;
        }
        Ok(job)
    }

    /// Returns the job once it has this claim.
    async fn take_claim(&self, credential: &Credential, request: &ClaimRequest) -> Result<StoredJob, Error> {
        let runner = &self.0.runner;
        loop {
            let job = self.authorize(credential).await?;
            let follows = |claim: &Claim| request.after.as_ref() == Some(&claim.id);
            let (mut update, position) = match (&job.state.phase, &job.state.claim) {
                _ if job.log.end.is_some() => return Err(why_over(&job)),
                (Phase::Sent, _) => (Update::of(&job), job.state.resume_position()),
                (_, Some(claim)) if claim.id == request.claim => return Ok(job),
                (Phase::Detached { .. }, Some(claim)) if follows(claim) => {
                    (Update::of(&job).with_new_supervisor(), claim.position.clone())
                }
                (Phase::Claimed, Some(claim)) if follows(claim) => {
                    let message = "The worker that queued this job has not detached it yet.";
                    return Err(Error::new(ErrorCode::Interrupted, message).retry_after(DETACH_RETRY_MS));
                }
                (Phase::Claimed | Phase::Detached { .. }, _) => return Err(replaced()),
                _ => return Err(why_over(&job)),
            };
            update.state.claim = Some(Claim {
                id: request.claim.clone(),
                lease_ms: request.lease_ms.unwrap_or(runner.config.worker_lease_ms),
                lines: Lines::default(),
                position,
                unchecked_bytes: 0,
            });
            if let Some(claimed) = runner.records.commit(update.enter(Phase::Claimed)).await? {
                if claimed.state.supervisor != job.state.supervisor {
                    self.0.resume(claimed.clone(), HeaderMap::new());
                }
                return Ok(claimed);
            }
        }
    }

    /// Renews the claim's lease, and then waits for a while, so that the worker hears at once when its run is over.
    pub async fn heartbeat(&self, credential: &Credential, claim_id: &str) -> Result<(), Error> {
        let runner = &self.0.runner;
        let job = self.claim_if_unnamed(credential, self.authorize(credential).await?, claim_id).await?;
        let hold = Duration::from_millis(active_claim(&job, claim_id)?.lease_ms) / HEARTBEATS_PER_LEASE;
        // If this conflicts, another change has raised the version, which is all that a heartbeat does.
        runner.records.commit(Update::of(&job)).await?;

        let mut watch = JobWatch::new(runner.records.clone(), &job, runner.config.heartbeat());
        let is_active = |now: &StoredJob| now.state.run == job.state.run && active_claim(now, claim_id).is_ok();
        let waiting = timeout(hold.min(MAX_HEARTBEAT_HOLD), watch.wait_while(is_active));
        if let Some(Ok(())) = runner.stopping.run_until_cancelled(waiting).await {
            active_claim(&self.authorize(credential).await?, claim_id)?;
        }
        Ok(())
    }
}
