//! Writes one attempt's frames to its log, each exactly once, and rides out a store that is away for a while.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::error::{Error, ErrorCode};
use crate::frames;
use crate::quota::Quota;
use crate::store::{Append, Appended, End, Log, Store, StoreError, StoreFault};

const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// Time alone cannot tell that the store is away, since this process may have been paused.
const MIN_TRIES: u32 = 3;
/// The owner's quota is checked again after this much output.
const QUOTA_CHECK_BYTES: usize = 64 << 10;

pub struct LogWriter {
    store: Arc<dyn Store>,
    quota: Quota,
    id: String,
    /// `head` is the last frame that is known to be stored.
    log: Log,
    /// How long output waits for a store that is away.
    retry_for: Duration,
    unchecked_bytes: usize,
}

pub fn superseded() -> Error {
    Error::new(ErrorCode::Interrupted, "The job was stopped or started again elsewhere.")
}

impl LogWriter {
    pub fn new(store: Arc<dyn Store>, quota: Quota, id: String, log: Log, retry_for: Duration) -> Self {
        Self { store, quota, id, log, retry_for, unchecked_bytes: 0 }
    }

    pub async fn append(&mut self, messages: Vec<Bytes>) -> Result<(), Error> {
        let bytes = messages.iter().map(Bytes::len).sum();
        self.check_quota(bytes).await?;
        let (began, mut tries) = (Instant::now(), 1);
        loop {
            match self.try_append(&messages, tries > 1).await {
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
    async fn try_append(&self, messages: &[Bytes], is_repeat: bool) -> Result<bool, StoreError> {
        let Log { epoch, head, .. } = &self.log;
        let append =
            Append { epoch: epoch.clone(), after: Some(*head), messages: messages.into(), ..Append::default() };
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

    async fn check_quota(&mut self, bytes: usize) -> Result<(), Error> {
        self.unchecked_bytes += bytes;
        if self.unchecked_bytes < QUOTA_CHECK_BYTES {
            return Ok(());
        }
        self.unchecked_bytes = 0;
        match self.quota.check(self.log.header.owner.as_deref(), bytes).await {
            Err(error) if error.0.code == ErrorCode::TooLarge => Err(error),
            // If the store is away, the append that follows waits for it.
            _ => Ok(()),
        }
    }

    /// Writes the last frame, which is `completed` or the error's. It tries until the store takes it or the server
    /// stops, after which the lapse of the job's lease ends the log. Returns the outcome, if this call ended the log.
    pub async fn end(mut self, mut last: Result<Bytes, Error>, stopping: &CancellationToken) -> Option<&'static str> {
        if let Ok(frame) = &last {
            last = self.check_quota(frame.len()).await.and(last);
        }
        loop {
            let (outcome, frame, end) = match &last {
                Ok(frame) => ("completed", frame.clone(), End::Completed),
                Err(error) => (error.0.code.as_str(), frames::error(error.clone()), End::Failed),
            };
            let append = Append::last(self.log.epoch.clone(), frame, end);
            let cause = match self.store.append(&self.id, append).await {
                Ok(appended) => return (appended != Appended::Refused).then_some(outcome),
                Err(cause) => cause,
            };
            tracing::warn!(clip_id = self.id, %cause, "cannot store a job's last frame");
            match StoreFault::of(&cause) {
                // A store that is full or damaged may still take an error frame.
                Some(_) if last.is_ok() => last = Err(cause.into()),
                Some(StoreFault::Damaged(_)) => return None,
                _ => stopping.run_until_cancelled(sleep(RETRY_INTERVAL)).await?,
            }
        }
    }
}
