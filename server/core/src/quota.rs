//! The limit on what each user may store: their clips, sessions and uploads together.

use std::sync::Arc;

use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::store::{Store, UploadPart};

/// A job's owner is checked again after this much output.
const OUTPUT_STEP_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Quota {
    store: Arc<dyn Store>,
    /// There is none without logins.
    limit: Option<u64>,
}

impl Quota {
    pub fn new(config: &Config, store: Arc<dyn Store>) -> Self {
        Self { store, limit: config.has_logins().then_some(config.user_bytes) }
    }

    /// Refuses if `bytes` more would take the user past the limit.
    pub async fn check(&self, user: Option<&str>, bytes: usize) -> Result<(), Error> {
        let (Some(user), Some(limit)) = (user, self.limit) else { return Ok(()) };
        if self.store.stored_bytes(user).await? + bytes as u64 > limit { Err(exceeded(limit)) } else { Ok(()) }
    }

    /// Checks a job's output now and then. `unchecked` is what the job has written since the last check.
    pub async fn check_output(&self, user: Option<&str>, bytes: usize, unchecked: &mut usize) -> Result<(), Error> {
        *unchecked += bytes;
        if *unchecked < OUTPUT_STEP_BYTES {
            return Ok(());
        }
        *unchecked = 0;
        match self.check(user, bytes).await {
            Err(error) if error.0.code == ErrorCode::TooLarge => Err(error),
            // If the store is away, the write that follows waits for it.
            _ => Ok(()),
        }
    }

    /// Counts one part of an upload as at least `bytes` long, or refuses.
    pub async fn count_part(&self, user: Option<&str>, file_id: &str, number: u32, bytes: u64) -> Result<(), Error> {
        let (Some(user), Some(limit)) = (user, self.limit) else { return Ok(()) };
        let part = UploadPart { owner: user.into(), file_id: file_id.into(), number, bytes };
        if self.store.count_upload(part, limit).await? { Ok(()) } else { Err(exceeded(limit)) }
    }

    pub async fn forget_upload(&self, user: Option<&str>, file_id: &str) -> Result<(), Error> {
        let Some(user) = user else { return Ok(()) };
        Ok(self.store.forget_upload(user, file_id).await?)
    }

    pub async fn forget_uploads_of(&self, user: &str) -> Result<(), Error> {
        Ok(self.store.forget_uploads_of(user).await?)
    }
}

fn exceeded(limit: u64) -> Error {
    Error::too_large("What your account has stored", "user_bytes", limit)
        .with_reason("STORAGE_QUOTA")
        .suggest("Erase some earlier jobs, or wait until they expire.")
}
