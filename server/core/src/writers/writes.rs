//! A worker's writes. Lines are counted, so each is stored once however often it is sent.

use super::access::{Credential, Writers, active_claim, refusal};
use super::batch::{Batch, BodyLines};
use crate::error::Error;
use crate::jobs::StoredJob;
use crate::store::StoreFault;

impl Writers {
    /// `job` is what authorized the request, and `from` counts the claim's lines before `body`. Returns how many of the
    /// claim's lines are stored.
    pub async fn write(
        &self,
        credential: &Credential,
        mut job: StoredJob,
        claim_id: &str,
        from: u64,
        body: &[u8],
    ) -> Result<u64, Error> {
        job = self.claim_if_unnamed(credential, job, claim_id).await?;
        let mut lines = BodyLines(body).peekable();
        let (mut next, end) = (from, from.saturating_add(lines.clone().count() as u64));
        loop {
            // A repeat succeeds also where its last line has ended the run.
            let stored = stored_lines(&job, claim_id);
            if let Some(stored) = stored.filter(|&stored| from < end && end <= stored) {
                return Ok(stored);
            }
            let stored = active_claim(&job, claim_id)?.lines.lines_read;
            if stored < next {
                let message = format!("The write goes on after line {next}, but the server has only {stored} lines.");
                return Err(refusal("LINES_MISSING", &message));
            }
            lines.by_ref().take((stored - next) as usize).for_each(drop);
            next = stored;
            if lines.peek().is_none() {
                return Ok(stored);
            }
            let batch = Batch::read(&self.0.runner, &job, lines.clone()).await?;
            job = self.commit(credential, job, claim_id, batch).await?;
        }
    }

    /// Returns the job as it is afterwards, which has the batch unless another write came first.
    async fn commit(
        &self,
        credential: &Credential,
        mut job: StoredJob,
        claim_id: &str,
        batch: Batch,
    ) -> Result<StoredJob, Error> {
        let records = &self.0.runner.records;
        let began_at = stored_lines(&job, claim_id);
        // A heartbeat makes a conflict too, and must not make a long line be read again.
        while active_claim(&job, claim_id).is_ok() && stored_lines(&job, claim_id) == began_at {
            match records.commit(batch.update(&job)).await {
                Ok(Some(written)) => {
                    if !has_output(&job) && has_output(&written) {
                        records.report_first_output(&written);
                    }
                    return batch.refusal().map_or(Ok(written), Err);
                }
                Ok(None) => job = self.authorize(credential).await?,
                Err(cause) if StoreFault::of(&cause).is_some() => {
                    let error = Error::from(cause);
                    records.fail(&job.id, &job.log, error.clone()).await?;
                    return Err(error);
                }
                Err(cause) => return Err(cause.into()),
            }
        }
        Ok(job)
    }
}

fn has_output(job: &StoredJob) -> bool {
    job.state.claim.as_ref().is_some_and(|claim| !claim.position.output.is_empty())
}

fn stored_lines(job: &StoredJob, claim_id: &str) -> Option<u64> {
    job.state.claim.as_ref().filter(|claim| claim.id == claim_id).map(|claim| claim.lines.lines_read)
}
