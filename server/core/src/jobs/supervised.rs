//! A supervisor's hold on its job. It rides out a store that is away, and finds out when the job is no longer its own.

use std::sync::Arc;

use bytes::Bytes;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::appender::{RETRY_INTERVAL, superseded};
use super::runner::Runner;
use super::state::StoredJob;
use super::update::Update;
use crate::error::Error;
use crate::store::{StoreError, StoreFault};

/// Why a supervisor stops.
pub enum Exit {
    /// The job has ended, waits, or has another supervisor.
    NotMine,
    /// This process is stopping, and another can go on with the job.
    HandOver,
    /// The job is to end with this `completed` frame or error.
    End(Result<Bytes, Error>),
}

impl From<Error> for Exit {
    fn from(error: Error) -> Self {
        Self::End(Err(error))
    }
}

pub struct SupervisedJob {
    pub runner: Arc<Runner>,
    /// Its `log.head` leaves out what an answer has appended since.
    pub job: StoredJob,
    // Tokens of its own, or every frame of every job would take one lock.
    pub draining: CancellationToken,
    pub stopping: CancellationToken,
}

impl SupervisedJob {
    pub fn new(runner: Arc<Runner>, job: StoredJob) -> Self {
        Self { draining: runner.draining.child_token(), stopping: runner.stopping.child_token(), runner, job }
    }

    /// Holds while the job is as this supervisor last saw it, apart from its output.
    pub fn is_unchanged(&self) -> impl Fn(&StoredJob) -> bool + use<> {
        let (supervisor, phase) = (self.job.state.supervisor.clone(), self.job.state.phase.clone());
        move |job| job.is_supervised_by(&supervisor) && job.state.phase == phase
    }

    pub async fn reload(&mut self) -> Result<(), Exit> {
        loop {
            match self.runner.records.load_unfinished(&self.job.id).await {
                Ok(job) => {
                    self.job =
                        job.filter(|job| job.is_supervised_by(&self.job.state.supervisor)).ok_or(Exit::NotMine)?;
                    return Ok(());
                }
                Err(cause) => self.wait_for_store(cause).await?,
            }
        }
    }

    /// Commits the update that `decide` makes, if it makes one. After a conflict, or a failure that may have hidden a
    /// success, `decide` is asked again about the job as it then is.
    pub async fn update(&mut self, decide: impl Fn(&StoredJob) -> Option<Update>) -> Result<(), Exit> {
        while let Some(update) = decide(&self.job) {
            match self.runner.records.commit(update).await {
                Ok(Some(job)) => {
                    self.job = job;
                    break;
                }
                Ok(None) => {}
                Err(cause) => self.wait_for_store(cause).await?,
            }
            self.reload().await?;
        }
        Ok(())
    }

    /// Writes the last frame. If the server stops before the store takes it, the job's next supervisor ends the log.
    pub async fn end(&mut self, last: Result<Bytes, Error>) {
        let epoch = self.job.log.epoch.clone();
        // Under another epoch, the store may have lost some of the output.
        let checked = |job: &StoredJob| {
            last.clone().and_then(|frame| (job.log.epoch == epoch).then_some(frame).ok_or_else(superseded))
        };
        let outcome = self.update(|job| Some(Update::of(job).end(checked(job)))).await;
        // A store that is full or damaged may still take an error frame.
        if let (Err(Exit::End(error)), Ok(_)) = (outcome, last) {
            let _ = self.update(|job| Some(Update::of(job).end(error.clone()))).await;
        }
    }

    /// Returns when the call that failed is worth another try.
    pub async fn wait_for_store(&self, cause: StoreError) -> Result<(), Exit> {
        if StoreFault::of(&cause).is_some() {
            return Err(Error::from(cause).into());
        }
        tracing::warn!(clip_id = self.job.id, %cause, "cannot reach a job's record yet");
        self.stopping.run_until_cancelled(sleep(RETRY_INTERVAL)).await.ok_or(Exit::HandOver)
    }
}
