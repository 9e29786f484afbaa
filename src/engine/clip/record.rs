//! A job as the cache keeps it, so that a reload takes it up where it was.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::cancel::Cancel;
use super::job::{Job, JobState};
use super::start::{OwnRequest, Start};
use super::upload::Upload;
use crate::engine::cache::keys;
use crate::engine::error::ClientError;
use crate::engine::io::Io;
use crate::engine::json::from_json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Phase {
    Accepted,
    Sending,
    Unsent,
}

#[derive(Serialize, Deserialize)]
pub struct JobRecord {
    phase: Phase,
    /// 0 if the request is not stored.
    attempt: u64,
    created_at: u64,
    summary_bytes: u64,
    request_bytes: u64,
    remote_id: Option<Rc<str>>,
    may_have_arrived: bool,
    cancelled: bool,
    error: Option<ClientError>,
    auto_retry: bool,
    upload: Upload,
    #[serde(default)]
    retries: u32,
    /// In Unix ms.
    retry_at: Option<u64>,
    /// The attempt that was cancelled, or that the automatic retry will make.
    next_attempt: Option<u64>,
    /// Only the server has the request.
    #[serde(default)]
    is_on_server: bool,
    #[serde(default)]
    tags: Vec<String>,
}

impl JobRecord {
    pub fn of(job: &Job, may_have_arrived: bool, io: &Io) -> Self {
        let (phase, error, next_attempt) = match &job.state {
            JobState::Accepted => (Phase::Accepted, None, None),
            JobState::Starting(_) => (Phase::Sending, None, None),
            JobState::Refused(error) => (Phase::Unsent, Some(error.clone()), None),
            JobState::RetryDue { attempt, refusal: None, .. } => (Phase::Accepted, None, Some(*attempt)),
            JobState::RetryDue { attempt, refusal, .. } => (Phase::Unsent, refusal.clone(), Some(*attempt)),
            JobState::Cancelling(Cancel { attempt, .. }) | JobState::Cancelled { attempt } => {
                (Phase::Accepted, None, Some(*attempt))
            }
        };
        let none = OwnRequest::default();
        let request = job.request.as_ref().unwrap_or(&none);
        Self {
            phase,
            attempt: request.attempt,
            created_at: job.created_at,
            summary_bytes: job.summary_bytes,
            request_bytes: request.bytes,
            remote_id: job.remote_id.clone(),
            may_have_arrived,
            cancelled: job.is_cancelled(),
            error,
            auto_retry: request.auto_retry,
            upload: request.upload.clone(),
            retries: request.retries,
            retry_at: job.retry_at().map(|time| io.to_wall_clock(time)),
            next_attempt,
            is_on_server: request.is_on_server,
            tags: job.tags.clone(),
        }
    }

    /// `entry` gives the clip's index entry of a name.
    pub fn read<'a>(entry: impl Fn(&str) -> Option<&'a str>, io: &Io) -> Option<Job> {
        let record: Self = from_json(entry(keys::JOB)?)?;
        let state = record.state(entry(keys::CANCEL).and_then(|attempt| attempt.parse().ok()), io);
        let Self { attempt, created_at, summary_bytes, request_bytes: bytes, auto_retry, retries, upload, .. } = record;
        let is_on_server = record.is_on_server;
        let request = (attempt > 0).then_some(OwnRequest { attempt, bytes, auto_retry, retries, upload, is_on_server });
        let answer = entry(keys::ANSWER).and_then(from_json);
        let mut job = Job { state, request, answer, created_at, summary_bytes, tags: record.tags, ..Job::default() };
        job.adopt_id("", record.remote_id.as_deref());
        Some(job)
    }

    fn state(&self, cancel: Option<u64>, io: &Io) -> JobState {
        let next_attempt = self.next_attempt.unwrap_or(self.attempt);
        let refusal = self.error.clone().filter(|_| self.phase == Phase::Unsent);
        let is_sending = self.phase == Phase::Sending && self.attempt > 0;
        match (cancel, self.retry_at, refusal) {
            (Some(attempt), ..) if attempt >= self.attempt || self.cancelled => {
                JobState::Cancelling(Cancel::new(attempt))
            }
            _ if is_sending => {
                JobState::Starting(Box::new(Start::new(false, self.may_have_arrived, cancel.map(Cancel::new))))
            }
            _ if self.cancelled => JobState::Cancelled { attempt: next_attempt },
            (_, Some(time), refusal) if self.attempt > 0 => {
                let at = io.now.saturating_add(time.saturating_sub(io.wall_clock()));
                JobState::RetryDue { at, attempt: next_attempt, refusal }
            }
            (.., Some(error)) => JobState::Refused(error),
            _ => JobState::Accepted,
        }
    }
}
