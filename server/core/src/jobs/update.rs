//! The steps that a job can take. Nothing here is stored until the update is committed.

use std::time::Duration;

use bytes::Bytes;

use super::notices::notice;
use super::state::{Checkpoint, JobState, Phase, Position, StoredJob, random_name};
use crate::clock::now_ms;
use crate::error::{Error, ErrorCode};
use crate::frames;
use crate::store::{End, Header, History, JobChange, Lease, Log};

/// A job ends when this many runs in a row are lost without a new checkpoint.
const MAX_FRUITLESS_RUNS: u32 = 3;

pub struct Update {
    pub id: String,
    pub state: JobState,
    pub change: JobChange,
    header: Header,
    /// The newest `seq` before `change.messages`.
    head: u64,
    earlier_lease: Option<Lease>,
}

impl Update {
    /// A new job, in place of `earlier` if there is such a log.
    pub fn begin(id: String, earlier: Option<&Log>, header: Header, handshake: Bytes, state: JobState) -> Self {
        let change = JobChange {
            epoch: earlier.map(|log| log.epoch.clone()),
            history: History::Begin(header.clone()),
            messages: vec![handshake],
            ..JobChange::default()
        };
        Self { id, state, change, header, head: 0, earlier_lease: None }
    }

    pub fn of(job: &StoredJob) -> Self {
        Self {
            id: job.id.clone(),
            state: job.state.clone(),
            change: JobChange { epoch: Some(job.log.epoch.clone()), version: job.version, ..JobChange::default() },
            header: Header::clone(&job.log.header),
            head: job.log.head,
            earlier_lease: job.state.lease(&job.id),
        }
    }

    /// The next attempt, which goes on from the last checkpoint.
    pub fn retry(job: &StoredJob, header: Header, handshake: Bytes) -> Self {
        let mut update = Self::of(job).enter(Phase::Queued).with_new_supervisor();
        let state = &mut update.state;
        (state.accepted_at, state.spent_ms, state.fruitless_runs, state.claim) = (now_ms(), 0, 0, None);
        let keep = state.checkpoint.as_ref().map_or(1, |checkpoint| checkpoint.head);
        update.change.history = History::Retry { keep, header: header.clone(), handshake };
        Self { header, head: keep, ..update }
    }

    pub fn enter(mut self, phase: Phase) -> Self {
        self.state.spent_ms = self.state.running_ms();
        self.state.running_since = phase.is_running().then(now_ms);
        // The supervisor enters these first two itself, and sees the end of a log as every reader does.
        self.change.wakes_watchers = !matches!(phase, Phase::Sent | Phase::Answering | Phase::Ended { .. });
        self.state.phase = phase;
        self
    }

    /// Whoever commits this must then start the supervisor. An earlier one stops.
    pub fn with_new_supervisor(mut self) -> Self {
        self.state.supervisor = random_name();
        self.change.wakes_watchers = true;
        self
    }

    pub fn append(mut self, frames: impl IntoIterator<Item = Bytes>) -> Self {
        self.change.messages.extend(frames);
        self
    }

    /// Makes all that has been appended final.
    pub fn set_checkpoint(&mut self, position: Position) {
        let head = self.head + self.change.messages.len() as u64;
        self.state.checkpoint = Some(Checkpoint { head, run: self.state.run, position });
    }

    /// Sends the job again from its last checkpoint, if that is safe and may help. Otherwise it ends.
    pub fn lose_run(mut self) -> Self {
        let Some(&Checkpoint { head: keep, run, .. }) = self.state.checkpoint.as_ref() else {
            return self.end(Err(Error::new(ErrorCode::Interrupted, "The job stopped before it was done.")));
        };
        self.state.fruitless_runs = if run == self.state.run { 0 } else { self.state.fruitless_runs + 1 };
        if self.state.fruitless_runs >= MAX_FRUITLESS_RUNS {
            let message = format!("The job stopped {MAX_FRUITLESS_RUNS} times at the same place.");
            return self.end(Err(Error::new(ErrorCode::Interrupted, message).with_reason("NO_PROGRESS")));
        }
        self.change.messages.truncate(keep.saturating_sub(self.head) as usize);
        if keep < self.head {
            (self.change.history, self.head) = (History::Rewind { keep }, keep);
        }
        self.enter(Phase::Queued)
    }

    /// `last` is the `completed` frame, or the error.
    pub fn end(mut self, last: Result<Bytes, Error>) -> Self {
        let error = last.as_ref().err();
        if self.state.notifies {
            let notice = notice(random_name(), &self.id, &self.header, &self.state.model, error);
            self.change.hold.push((Lease::Notice(notice), Duration::ZERO));
        }
        self.change.end = Some(if last.is_ok() { End::Completed } else { End::Failed });
        self.enter(Phase::Ended { error: error.map(|error| error.0.code) }).append([last.unwrap_or_else(frames::error)])
    }

    /// The job's id and new state, and the change for the store. A new supervisor has `ttl` to renew its lease.
    pub fn finish(self, ttl: Duration) -> (String, JobState, JobChange) {
        let Self { id, mut state, mut change, head, earlier_lease, .. } = self;
        if !matches!(change.history, History::Continue) {
            state.tracker.rewind(state.checkpoint.as_ref().map(|checkpoint| &checkpoint.position.output));
        }
        state.tracker.follow(&change.messages);
        change.standing = state.tracker.standing;
        if matches!(state.phase, Phase::Asking { .. }) {
            // Nothing follows a question until it is closed.
            change.standing.question_seq = head + change.messages.len() as u64;
        }
        let lease = state.lease(&id);
        if lease != earlier_lease {
            change.release.extend(earlier_lease);
            change.hold.extend(lease.map(|lease| match lease {
                Lease::Deadline { until, .. } => (lease, Duration::from_millis(until.saturating_sub(now_ms()))),
                _ => (lease, ttl),
            }));
        }
        change.state = frames::encode(&state);
        (id, state, change)
    }
}
