//! Cancelling, failing and erasing clips. The job, on whichever node, sees its log end and stops.

use std::sync::{Arc, LazyLock};

use crate::auth::Caller;
use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::ids::check_clip_id;
use crate::quota::Quota;
use crate::store::{Append, Appended, End, Header, Log, NewLog, Store, StoreError, StoreFault};
use crate::uploads::Uploads;
use crate::validation::WireSchema;
use crate::wire::CancelRequest;
use crate::{frames, json};

pub struct Stopper {
    pub config: Arc<Config>,
    pub store: Arc<dyn Store>,
    pub uploads: Arc<Uploads>,
    pub quota: Quota,
}

fn cancelled() -> Error {
    Error::new(ErrorCode::Cancelled, "The job was cancelled.")
}

impl Stopper {
    /// Returns once the attempt has ended, or can no longer begin.
    pub async fn cancel(&self, caller: &Caller, id: &str, body: Vec<u8>) -> Result<(), Error> {
        check_clip_id(id)?;
        let asked = self.parse_cancel(body)?.attempt;
        loop {
            let earlier = self.store.log(id).await?;
            let attempt = asked.or(earlier.as_ref().map(|log| log.header.attempt)).unwrap_or(1);
            let header = match &earlier {
                None => {
                    self.quota.check(caller.user(), 0).await?;
                    Header { owner: caller.user().map(Into::into), expires: true, attempt, ..Header::default() }
                }
                Some(log) if !caller.owns(log) || attempt < log.header.attempt => return Ok(()),
                Some(log) if log.end.is_none() => {
                    if self.fail(id, log, cancelled()).await? && attempt == log.header.attempt {
                        return Ok(());
                    }
                    continue;
                }
                Some(log) if attempt == log.header.attempt || log.end == Some(End::Completed) => return Ok(()),
                Some(log) => Header { attempt, ..Header::clone(&log.header) },
            };
            // The cancel has overtaken its start, which will find this log and join it.
            let messages = vec![frames::handshake(attempt, None), frames::error(cancelled())];
            let new = NewLog { replaces: earlier.map(|log| log.epoch), header, messages, end: Some(End::Failed) };
            if self.store.create(id, new).await?.is_some() {
                return Ok(());
            }
        }
    }

    fn parse_cancel(&self, body: Vec<u8>) -> Result<CancelRequest, Error> {
        static SCHEMA: LazyLock<WireSchema> = LazyLock::new(WireSchema::of::<CancelRequest>);
        if body.trim_ascii().is_empty() {
            return Ok(CancelRequest::default());
        }
        SCHEMA.read(&json::clean(body, self.config.json_depth)?, "")
    }

    pub async fn erase(&self, caller: &Caller, id: &str) -> Result<(), Error> {
        check_clip_id(id)?;
        // A log whose header is lost has no owner and nothing that can be read, so knowing its id is enough.
        if let Some(log) = unless_damaged(self.store.log(id).await)? {
            let log = log.filter(|log| caller.owns(log)).ok_or_else(Error::clip_not_found)?;
            // Erasing stops the job too. The frame only tells its readers why.
            let _ = self.fail(id, &log, cancelled()).await;
            // The log goes last, so that a delete which fails half way can be sent again.
            for file_id in &log.header.files {
                self.uploads.delete(log.header.owner.as_deref(), file_id).await?;
            }
        }
        Ok(self.store.delete(id).await?)
    }

    /// Fails this attempt if it is still running.
    pub async fn fail_attempt(&self, id: &str, attempt: u32, error: Error) -> Result<(), StoreError> {
        let log = unless_damaged(self.store.log(id).await)?.flatten();
        if let Some(log) = log.filter(|log| log.end.is_none() && log.header.attempt == attempt) {
            unless_damaged(self.fail(id, &log, error).await)?;
        }
        Ok(())
    }

    /// Returns false if the log had ended or changed.
    async fn fail(&self, id: &str, log: &Log, error: Error) -> Result<bool, StoreError> {
        let code = error.0.code.as_str();
        let append = Append::last(log.epoch.clone(), frames::error(error), End::Failed);
        let ended = self.store.append(id, append).await? != Appended::Refused;
        if ended {
            tracing::info!(clip_id = id, outcome = code, "job ended");
        }
        Ok(ended)
    }
}

/// Damage does not pass, so there is no use in failing and being tried again.
fn unless_damaged<T>(outcome: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match outcome {
        Err(cause) if StoreFault::is_damage(&cause) => {
            tracing::error!(%cause, "passed over a damaged log");
            Ok(None)
        }
        other => other.map(Some),
    }
}
