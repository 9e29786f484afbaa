//! Cancelling and erasing clips, and erasing users. The job, on whichever node, sees its log end and stops.

use std::sync::{Arc, LazyLock};

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::auth::Caller;
use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::ids::check_clip_id;
use crate::jobs::{Records, Update, unless_damaged};
use crate::quota::Quota;
use crate::store::{CONCURRENT_CALLS, End, Header, Log, NewLog, StoreError, StoreFault};
use crate::uploads::Uploads;
use crate::validation::WireSchema;
use crate::wire::CancelRequest;
use crate::{frames, json};

/// How many of a user's logs are looked up at once, to be erased.
const ERASE_BATCH: usize = 500;

pub struct Stopper {
    pub config: Arc<Config>,
    pub records: Records,
    pub uploads: Arc<Uploads>,
    pub quota: Quota,
}

pub fn cancelled() -> Error {
    Error::new(ErrorCode::Cancelled, "The job was cancelled.")
}

impl Stopper {
    /// Returns once the attempt has ended, or can no longer begin.
    pub async fn cancel(&self, caller: &Caller, id: &str, body: Vec<u8>) -> Result<(), Error> {
        check_clip_id(id)?;
        let asked = self.parse_cancel(body)?.attempt;
        loop {
            let earlier = self.records.store.log(id).await?;
            let attempt = asked.or(earlier.as_ref().map(|log| log.header.attempt)).unwrap_or(1);
            let header = match &earlier {
                None => {
                    self.quota.check(caller.user(), 0).await?;
                    Header { owner: caller.user().map(Into::into), expires: true, attempt, ..Header::default() }
                }
                Some(log) if !caller.owns(log) => return caller.refuse_reader(id, log),
                Some(log) if attempt < log.header.attempt => return Ok(()),
                Some(log) if log.end.is_none() => {
                    if self.records.fail(id, log, cancelled()).await? && attempt == log.header.attempt {
                        return Ok(());
                    }
                    continue;
                }
                Some(log) if attempt == log.header.attempt || log.end == Some(End::Completed) => return Ok(()),
                Some(log) => Header { attempt, ..Header::clone(&log.header) },
            };
            if self.cancel_ahead(id, earlier, header).await? {
                return Ok(());
            }
        }
    }

    /// The cancel has overtaken its start, which will find this log and join it. Returns false if the log had changed.
    async fn cancel_ahead(&self, id: &str, earlier: Option<Log>, header: Header) -> Result<bool, StoreError> {
        if let Some(job) = unless_damaged(self.records.load(id).await)?.flatten() {
            // The request and the checkpoints stay, for the next retry.
            let handshake = frames::handshake(header.attempt, None, true);
            let update = Update::retry(&job, header, handshake).end(Err(cancelled()));
            return Ok(earlier == Some(job.log) && self.records.commit(update).await?.is_some());
        }
        let messages = vec![frames::handshake(header.attempt, None, false), frames::error(cancelled())];
        let new = NewLog { replaces: earlier.map(|log| log.epoch), header, messages, end: Some(End::Failed) };
        Ok(self.records.store.create(id, new).await?.is_some())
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
        if let Some(log) = unless_damaged(self.records.store.log(id).await)? {
            let log = log.ok_or_else(Error::clip_not_found)?;
            caller.refuse_reader(id, &log)?;
            if !caller.owns(&log) {
                return Err(Error::clip_not_found());
            }
            self.end_before_erasing(id, &log).await?;
            // The log goes last, so that a delete which fails half way can be sent again.
            for file_id in &log.header.files {
                self.uploads.delete(log.header.owner.as_deref(), file_id).await?;
            }
        }
        Ok(self.records.store.delete(id).await?)
    }

    /// Erases the user's clips, sessions and uploads. If it fails half way, it can be done again.
    pub async fn erase_user(&self, user: &str) -> Result<(), Error> {
        let mut erased = Vec::new();
        loop {
            let ids = self.records.store.owned_logs(user, ERASE_BATCH).await?;
            if ids.is_empty() {
                break;
            }
            if ids == erased {
                return Err(Error::new(ErrorCode::Conflict, "Some of the user's data is still being written.")
                    .suggest("Sign the user out, and try again."));
            }
            let erase = |id| self.erase_if_owned(user, id);
            stream::iter(ids.clone()).map(Ok).try_for_each_concurrent(CONCURRENT_CALLS, erase).await?;
            erased = ids;
        }
        self.records.store.purge().await?;
        self.uploads.delete_all_of(user).await?;
        tracing::info!("erased a user's data");
        Ok(())
    }

    async fn erase_if_owned(&self, user: &str, id: String) -> Result<(), Error> {
        match unless_damaged(self.records.store.log(&id).await)? {
            Some(Some(log)) if log.header.owner.as_deref() == Some(user) => self.end_before_erasing(&id, &log).await?,
            // The log has gone since it was looked up, and its id may be someone else's by now.
            Some(_) => return Ok(()),
            None => {}
        }
        Ok(self.records.store.delete(&id).await?)
    }

    /// Erasing stops a job too. Ending it first tells its readers and its route why.
    async fn end_before_erasing(&self, id: &str, log: &Log) -> Result<(), Error> {
        if !log.is_running_clip() {
            return Ok(());
        }
        match self.records.fail(id, log, cancelled()).await {
            // Erasing is the cure for a store that is full or damaged, so neither may stop it.
            Err(cause) if StoreFault::of(&cause).is_none() => Err(cause.into()),
            _ => Ok(()),
        }
    }
}
