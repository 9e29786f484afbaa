//! What the cache's small entries say of one stream.

use std::rc::Rc;

use crate::boundary::{ClipRow, ClipStatus};
use crate::engine::action::Stored;
use crate::engine::cache::{Head, keys};
use crate::engine::clip::{Clip, ClipLog, JobRecord, LogStatus};
use crate::engine::io::Io;
use crate::engine::json::{RawJson, from_json};

/// A larger request, such as a long chat, is left out of the list. It comes with its clip.
const MAX_LISTED_REQUEST_BYTES: u64 = 16 << 10;

#[derive(Debug)]
pub struct Row {
    pub id: Rc<str>,
    /// The entry `keys::READ_AT`, which every use of the stream changes.
    pub read_at_text: Option<String>,
    pub read_at: u64,
    pub size: u64,
    pub is_pinned: bool,
    pub is_lost: bool,
    /// It has content or a job, and not just a pin or a mark.
    pub has_copy: bool,
    pub need: Option<Need>,
    /// `None` for a session, a channel or a list.
    pub listed: Option<ClipRow>,
    pub is_being_evicted: bool,
}

/// What some tab has yet to do for a clip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Send its start, its cancel or its automatic retry.
    Sending,
    /// Read it to its end.
    Reading,
}

/// The rows in `stored`, in key order.
pub fn rows(stored: &Stored, io: &Io) -> Vec<Row> {
    let entries: Vec<_> = stored
        .entries
        .iter()
        .filter_map(|(key, text)| Some((key.strip_prefix(keys::INDEX)?.split_once('/')?, &**text)))
        .collect();
    entries.chunk_by(|((id, _), _), ((next, _), _)| id == next).map(|entries| Row::read(entries, io)).collect()
}

impl Row {
    /// Each entry is the stream's id, the entry's name and its text.
    fn read(entries: &[((&str, &str), &str)], io: &Io) -> Self {
        let get = |wanted: &str| entries.iter().find(|((_, name), _)| *name == wanted).map(|(_, text)| *text);
        let (head_text, job_text) = (get(keys::HEAD), get(keys::JOB));
        let head: Head = head_text.and_then(from_json).unwrap_or_default();
        let mut row = Self {
            id: entries[0].0.0.into(),
            read_at_text: get(keys::READ_AT).map(String::from),
            read_at: get(keys::READ_AT).and_then(|text| text.parse().ok()).unwrap_or(0),
            size: head.size.saturating_add(head_text.map_or(0, str::len) as u64),
            is_pinned: get(keys::PIN).is_some(),
            is_lost: get(keys::LOST).is_some(),
            has_copy: head_text.is_some() || job_text.is_some(),
            need: None,
            listed: None,
            is_being_evicted: false,
        };
        let log = head_text.and_then(ClipLog::from_head);
        let job = JobRecord::read(get, io);
        if log.is_some() || job.is_some() {
            let clip = Clip { log: log.unwrap_or_default(), job: job.unwrap_or_default(), ..Clip::default() };
            row.describe_clip(clip, head.created_at);
        } else if row.is_pinned && !row.is_lost && !row.id.starts_with("pc-") && !row.id.starts_with("chn_") {
            row.need = Some(Need::Reading);
        }
        row
    }

    fn describe_clip(&mut self, mut clip: Clip, first_stored_at: u64) {
        if clip.log.attempt > 0 {
            clip.job.note_attempt(clip.log.attempt);
        }
        let Clip { log, job, .. } = &clip;
        // A completed clip's request is erased but for its summary.
        let request = job.request.as_ref().filter(|_| log.status != LogStatus::Completed);
        self.size = [job.summary_bytes, request.map_or(0, |request| request.bytes)]
            .into_iter()
            .fold(self.size, u64::saturating_add);
        self.is_lost &= clip.is_running();
        if job.is_pending() {
            self.need = Some(Need::Sending);
        } else if clip.is_running() && !self.is_lost {
            self.need = Some(Need::Reading);
        }
        self.listed = Some(ClipRow {
            clip_id: self.id.clone(),
            status: if self.is_lost { ClipStatus::Error } else { job.status(log, None).0 },
            progress: log.percent(),
            meta: log.meta.as_ref().map(RawJson::to_text),
            created_at: if job.created_at > 0 { job.created_at } else { first_stored_at } as f64,
            size: self.size as f64,
            pinned: self.is_pinned,
            tags: job.tags.clone(),
            lists_request: (1..=MAX_LISTED_REQUEST_BYTES).contains(&job.summary_bytes),
        });
    }
}
