//! Writes an answer's frames to its log, each exactly once, and rides out a store that is away for a while.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep};

use super::runner::Runner;
use super::standing::StandingTracker;
use super::state::StoredJob;
use crate::error::{Error, ErrorCode};
use crate::quota::Quota;
use crate::store::{Append, Appended, Log, Standing, Store, StoreError, StoreFault};

pub const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// Time alone cannot tell that the store is away, since this process may have been paused.
const MIN_TRIES: u32 = 3;

pub struct Appender {
    store: Arc<dyn Store>,
    quota: Quota,
    id: String,
    /// `head` is the last frame that is known to be stored.
    log: Log,
    tracker: StandingTracker,
    /// How long output waits for a store that is away.
    retry_for: Duration,
    /// The output since the owner's quota was checked.
    pub unchecked_bytes: usize,
}

pub fn superseded() -> Error {
    Error::new(ErrorCode::Interrupted, "The job was stopped or started again elsewhere.")
}

impl Appender {
    pub fn new(runner: &Runner, job: &StoredJob) -> Self {
        let (store, quota) = (runner.records.store.clone(), runner.quota.clone());
        let (id, log, tracker) = (job.id.clone(), job.log.clone(), job.state.tracker);
        Self { store, quota, id, log, tracker, retry_for: runner.config.lease(), unchecked_bytes: 0 }
    }

    pub async fn append(&mut self, messages: Vec<Bytes>) -> Result<(), Error> {
        let bytes = messages.iter().map(Bytes::len).sum();
        self.quota.check_output(self.log.header.owner.as_deref(), bytes, &mut self.unchecked_bytes).await?;
        let standing = self.tracker.follow(&messages);
        let (began, mut tries) = (Instant::now(), 1);
        loop {
            match self.try_append(&messages, standing, tries > 1).await {
                Ok(true) => break,
                Ok(false) => return Err(superseded()),
                Err(cause) if StoreFault::of(&cause).is_some() => return Err(cause.into()),
                Err(cause) if tries >= MIN_TRIES && began.elapsed() > self.retry_for => return Err(cause.into()),
                Err(cause) => tracing::warn!(clip_id = self.id, %cause, "cannot store a job's output yet"),
            }
            tries += 1;
            sleep(RETRY_INTERVAL).await;
        }
        self.log.head += messages.len() as u64;
        Ok(())
    }

    /// Whether the messages are in the log.
    async fn try_append(
        &self,
        messages: &[Bytes],
        standing: Option<Standing>,
        is_repeat: bool,
    ) -> Result<bool, StoreError> {
        let Log { epoch, head, .. } = &self.log;
        let append = Append {
            epoch: epoch.clone(),
            after: Some(*head),
            messages: messages.into(),
            standing,
            ..Append::default()
        };
        match self.store.append(&self.id, append).await? {
            Appended::At(_) => Ok(true),
            // An earlier try may have been stored although its answer was lost.
            Appended::Refused if is_repeat => {
                let expected = Log { head: head + messages.len() as u64, ..self.log.clone() };
                Ok(self.store.log(&self.id).await? == Some(expected))
            }
            Appended::Refused => Ok(false),
        }
    }
}
