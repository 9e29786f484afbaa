//! What the store knows of a job. Stores keep it as JSON.

use std::time::Duration;

use base64_simd::URL_SAFE_NO_PAD as BASE64;
use ring::hmac;
use serde::{Deserialize, Serialize};

use super::standing::StandingTracker;
use crate::clock::now_ms;
use crate::config::Config;
use crate::error::ErrorCode;
use crate::sink::SinkState;
use crate::store::{Lease, Log};
use crate::upstream::Lines;

/// The version of [`JobState`] and of the job's entries.
pub const FORMAT: u32 = 1;

/// A job, as it was read from the store or last written to it.
#[derive(Clone)]
pub struct StoredJob {
    pub id: String,
    pub log: Log,
    pub version: u64,
    pub state: JobState,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobState {
    pub format: u32,
    pub model: String,
    /// Whether its route has `notify`.
    pub notifies: bool,
    /// Whether this attempt came with headers that its backend needs. Only its first supervisor has them.
    #[serde(default)]
    pub needs_headers: bool,
    /// The size of the request with its inline files.
    pub request_bytes: usize,
    /// Whether the request, without its files' contents, is small enough for a list.
    #[serde(default)]
    pub lists_request: bool,
    /// It leaves out what an answer has appended.
    #[serde(default)]
    pub tracker: StandingTracker,
    /// Signs the writers' tokens, so that they are good on every node and after a restart.
    secret: String,
    /// Unix ms.
    pub accepted_at: u64,
    /// Names the task that looks after the job, in the phases that have one.
    pub supervisor: String,
    pub phase: Phase,
    /// How often the job has been sent, in all attempts.
    pub run: u32,
    /// The running time before `running_since`.
    pub spent_ms: u64,
    /// Unix ms.
    pub running_since: Option<u64>,
    pub checkpoint: Option<Checkpoint>,
    /// How many runs in a row were lost without a new checkpoint.
    pub fruitless_runs: u32,
    /// The last claim of the present run. It stays when the run is over, so that its last write can be repeated.
    pub claim: Option<Claim>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// No backend has the job, so it is safe to send.
    Queued,
    /// A worker may have the job, and has neither claimed it nor answered with output.
    Sent,
    /// The job depends on one process, which runs its handler or reads its backend's answer.
    Answering,
    /// A worker writes to the clip in requests of its own.
    Claimed,
    /// The job is in a worker's queue. `until` is in Unix ms.
    Detached {
        until: u64,
    },
    Asking {
        question_id: String,
        until: u64,
    },
    Ended {
        error: Option<ErrorCode>,
    },
}

/// How far a job has come.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    pub output: SinkState,
    /// How many steps and answers are stored, and their size.
    pub checkpoints: u64,
    pub checkpoint_bytes: usize,
}

/// Where the job goes on after a run is lost.
#[derive(Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The last frame that stays.
    pub head: u64,
    /// The run that made it.
    pub run: u32,
    pub position: Position,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Claim {
    /// Empty for a worker that wrote without claiming.
    pub id: String,
    pub lease_ms: u64,
    pub lines: Lines,
    pub position: Position,
    /// The output since the owner's quota was checked.
    pub unchecked_bytes: usize,
}

pub fn random_name() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Phase {
    pub fn is_running(&self) -> bool {
        matches!(self, Self::Sent | Self::Answering | Self::Claimed)
    }

    pub fn has_supervisor(&self) -> bool {
        *self == Self::Queued || self.is_running()
    }
}

impl JobState {
    pub fn new(model: String, notifies: bool, request_bytes: usize) -> Self {
        Self {
            format: FORMAT,
            model,
            notifies,
            needs_headers: false,
            request_bytes,
            lists_request: false,
            tracker: StandingTracker::default(),
            secret: random_name(),
            accepted_at: now_ms(),
            supervisor: random_name(),
            phase: Phase::Queued,
            run: 0,
            spent_ms: 0,
            running_since: None,
            checkpoint: None,
            fruitless_runs: 0,
            claim: None,
        }
    }

    pub fn running_ms(&self) -> u64 {
        self.spent_ms + self.running_since.map_or(0, |since| now_ms().saturating_sub(since))
    }

    pub fn time_left(&self, config: &Config) -> Duration {
        Duration::from_millis(config.job_ms.saturating_sub(self.running_ms()))
    }

    /// Where the next run begins.
    pub fn resume_position(&self) -> Position {
        self.checkpoint.as_ref().map(|checkpoint| checkpoint.position.clone()).unwrap_or_default()
    }

    pub fn token(&self, run: u32) -> String {
        format!("{run}.{}", BASE64.encode_to_string(hmac::sign(&self.key(), &run.to_be_bytes())))
    }

    /// The run whose token this is.
    pub fn run_of(&self, token: &str) -> Option<u32> {
        let (run, signature) = token.split_once('.')?;
        let run: u32 = run.parse().ok()?;
        hmac::verify(&self.key(), &run.to_be_bytes(), &BASE64.decode_to_vec(signature).ok()?).ok()?;
        Some(run)
    }

    fn key(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, self.secret.as_bytes())
    }

    /// The lease whose lapse makes some node look at the job. Until it has ended, a job always has one.
    pub fn lease(&self, id: &str) -> Option<Lease> {
        let (clip, accepted_at) = (id.to_owned(), self.accepted_at);
        match self.phase {
            Phase::Ended { .. } => None,
            Phase::Detached { until } | Phase::Asking { until, .. } => Some(Lease::Deadline { clip, until }),
            _ => Some(Lease::Supervisor { clip, supervisor: self.supervisor.clone(), accepted_at }),
        }
    }
}

impl StoredJob {
    pub fn owner(&self) -> Option<&str> {
        self.log.header.owner.as_deref()
    }

    pub fn is_supervised_by(&self, supervisor: &str) -> bool {
        self.log.end.is_none() && self.state.phase.has_supervisor() && self.state.supervisor == supervisor
    }
}
