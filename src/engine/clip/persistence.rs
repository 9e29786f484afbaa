//! Decides when a job's record is written, and holds back a start until its request is stored.

use std::mem::Discriminant;
use std::rc::Rc;

use super::job::{Job, JobState};
use super::record::JobRecord;
use crate::engine::action::{Action, Change, Written};
use crate::engine::cache::{CACHE_TIMEOUT_MS, Subject, keys};
use crate::engine::context::Context;
use crate::engine::io::Io;
use crate::engine::json::to_json;
use crate::engine::operation::{Operation, take_reply};

/// How often a record is written again after the quota has refused it. Old clips make way each time.
const MAX_TRIES_WHEN_FULL: u32 = 3;
const RETRY_WHEN_FULL_MS: u64 = 300;

#[derive(Debug, Default)]
pub struct JobPersistence {
    stored: Option<Fingerprint>,
    /// The start request is in memory alone.
    has_new_request: bool,
    /// The start waits for its request to be stored, until then.
    start_waits_until: Option<u64>,
    /// The keys that show this clip, which are stored with its record.
    pub new_keys: Vec<String>,
    /// The request as the server has sent it, which is stored with the record.
    pub new_summary: Option<String>,
    write: Option<Operation<Written>>,
    /// What `write` has to repeat if it fails.
    written_request: bool,
    written_keys: Vec<String>,
    refusals: u32,
    repeat_at: Option<u64>,
}

/// Changes whenever the record does, and costs little to make.
#[derive(Debug, PartialEq)]
struct Fingerprint {
    state: Discriminant<JobState>,
    attempt: u64,
    parts_done: u64,
    cancel: Option<u64>,
    answered_question: Option<String>,
    summary_bytes: u64,
    may_have_arrived: bool,
    has_remote_id: bool,
}

impl Fingerprint {
    fn of(job: &Job, may_have_arrived: bool) -> Self {
        Self {
            state: std::mem::discriminant(&job.state),
            attempt: job.attempt(),
            parts_done: job.request.as_ref().map_or(0, |request| request.upload.done),
            cancel: job.unconfirmed_cancel().map(|cancel| cancel.attempt),
            answered_question: job.answer.as_ref().map(|answer| answer.question_id.clone()),
            summary_bytes: job.summary_bytes,
            may_have_arrived,
            has_remote_id: job.remote_id.is_some(),
        }
    }
}

impl JobPersistence {
    pub fn for_new_request(io: &Io) -> Self {
        Self { has_new_request: true, start_waits_until: Some(io.now + CACHE_TIMEOUT_MS), ..Self::default() }
    }

    pub fn for_restored(job: &Job) -> Self {
        let may_have_arrived = job.start().is_some_and(|start| start.may_have_arrived);
        Self { stored: Some(Fingerprint::of(job, may_have_arrived)), ..Self::default() }
    }

    pub fn has_stored(&self) -> bool {
        self.stored.is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.write.is_none() && self.repeat_at.is_none()
    }

    /// A request is stored before it is sent, unless the cache hangs or is closed.
    pub fn allows_sending(&mut self, cx: &mut Context) -> bool {
        self.start_waits_until.take_if(|until| cx.cache.is_closed() || cx.io.reached(*until));
        self.start_waits_until.is_none()
    }

    /// Writes the record if it has changed.
    pub fn poll(&mut self, id: &Rc<str>, job: &Job, cx: &mut Context) {
        if let Some(written) = take_reply(&mut self.write) {
            self.finish_write(written, &cx.io);
        }
        // No write comes between this one and the sending, so it has to assume the worst.
        let may_have_arrived = job.start().is_some_and(|start| start.may_have_arrived || !cx.io.is_offline());
        let fingerprint = Fingerprint::of(job, may_have_arrived);
        let is_due = match self.repeat_at {
            Some(time) => cx.io.reached(time) || cx.is_leaving,
            None => self.stored.as_ref() != Some(&fingerprint) || !self.new_keys.is_empty(),
        };
        // A stored start goes out when its user is back, so its cancel is stored whoever is signed in now.
        let cancels_stored_job = self.has_stored() && fingerprint.cancel.is_some() && !cx.cache.is_closed();
        if !is_due || !(cx.may_use_cache() || cancels_stored_job) || self.waits_for_user_check(job, cx) {
            return;
        }
        self.repeat_at = None;
        let mut changes = vec![
            Change::Text(keys::entry(id, keys::JOB), to_json(&JobRecord::of(job, may_have_arrived, &cx.io))),
            Change::Erase(keys::entry(id, keys::LOST)),
            keys::touch(id, cx.io.wall_clock()),
        ];
        // Only the tab that knows of a cancel or an answer touches its entry.
        let had_cancel = self.stored.as_ref().is_some_and(|stored| stored.cancel.is_some());
        let had_answer = self.stored.as_ref().is_some_and(|stored| stored.answered_question.is_some());
        for (name, text, was_stored) in [
            (keys::CANCEL, fingerprint.cancel.map(|attempt| attempt.to_string()), had_cancel),
            (keys::ANSWER, job.answer.as_ref().map(to_json), had_answer),
        ] {
            match text {
                Some(text) => changes.push(Change::Text(keys::entry(id, name), text)),
                None if was_stored => changes.push(Change::Erase(keys::entry(id, name))),
                None => {}
            }
        }
        changes.extend(self.new_summary.take().map(|json| Change::Text(keys::fetched_summary(id), json)));
        let has_files = job.request.as_ref().is_some_and(|request| request.upload.has_files());
        if std::mem::take(&mut self.has_new_request) {
            changes.push(Change::Request { id: id.clone(), has_files });
            self.written_request = true;
        } else if job.is_accepted() && has_files {
            changes.push(Change::Erase(keys::of(keys::FILES, id)));
        }
        for key in self.new_keys.drain(..) {
            changes.push(Change::Text(keys::of_key(&key), id.to_string()));
            cx.io.act(Action::SetTabValue { key: key.clone(), value: id.to_string() });
            self.written_keys.push(key);
        }
        self.write = Some(cx.cache.write(changes.into(), Subject::listed(id), &mut cx.io));
        self.stored = Some(fingerprint);
    }

    /// A new start is stored only once it is known to be the owner's, if the server can tell that in time.
    fn waits_for_user_check(&mut self, job: &Job, cx: &mut Context) -> bool {
        let is_unchecked = cx.identity.is_unsettled() || cx.identity.needs_check() && cx.identity.owner().is_some();
        job.start().is_some_and(|start| start.is_new) && is_unchecked && !cx.is_leaving && !self.allows_sending(cx)
    }

    fn finish_write(&mut self, written: Written, io: &Io) {
        let (request, mut keys) = (std::mem::take(&mut self.written_request), std::mem::take(&mut self.written_keys));
        self.start_waits_until = None;
        self.has_new_request |= request && written != Written::Committed;
        self.refusals = if written == Written::Full { self.refusals + 1 } else { 0 };
        if (1..=MAX_TRIES_WHEN_FULL).contains(&self.refusals) {
            self.repeat_at = Some(io.now + RETRY_WHEN_FULL_MS);
            self.new_keys.append(&mut keys);
        }
    }
}
