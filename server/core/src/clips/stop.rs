//! Cancelling and erasing clips. The job, on whichever node, sees its log end and stops.

use std::sync::{Arc, LazyLock};

use crate::auth::Caller;
use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::ids::check_clip_id;
use crate::jobs::{Records, Update, unless_damaged};
use crate::quota::Quota;
use crate::store::{End, Header, Log, NewLog, StoreError, StoreFault};
use crate::uploads::Uploads;
use crate::validation::WireSchema;
use crate::wire::CancelRequest;
use crate::{frames, json};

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
                Some(log) if !caller.owns(log) || attempt < log.header.attempt => return Ok(()),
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
            let log = log.filter(|log| caller.owns(log)).ok_or_else(Error::clip_not_found)?;
            // Erasing stops the job too. Ending it first tells its readers and its route why.
            match self.records.fail(id, &log, cancelled()).await {
                // Erasing is the cure for a store that is full or damaged, so neither may stop it.
                Err(cause) if StoreFault::of(&cause).is_none() => return Err(cause.into()),
                _ => {}
            }
            // The log goes last, so that a delete which fails half way can be sent again.
            for file_id in &log.header.files {
                self.uploads.delete(log.header.owner.as_deref(), file_id).await?;
            }
        }
        Ok(self.records.store.delete(id).await?)
    }
}
