//! What a clip's log says: its status, its progress and its end. It is stored in the cache as it stands.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::reassembly::Reassembly;
use crate::engine::error::ClientError;
use crate::engine::json::{RawJson, from_json};
use crate::engine::records::Records;
use crate::protocol::frame::{Frame, Stage};

/// Progress is kept in millionths of a percent, so that it is stored exactly.
const MILLION: f64 = 1e6;
const DONE: u64 = 100_000_000;

/// In the only order in which a clip may pass through them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogStatus {
    /// No frame has come.
    #[default]
    Idle,
    Queued,
    Processing,
    Streaming,
    Completed,
    Error,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ClipLog {
    pub status: LogStatus,
    progress: u64,
    pub message: Option<Rc<str>>,
    pub meta: Option<RawJson>,
    pub result: Option<RawJson>,
    pub error: Option<ClientError>,
    pub attempt: u64,
    /// The server keeps the clip's request.
    #[serde(default)]
    pub has_stored_request: bool,
    /// What the job waits for.
    pub question: Option<Question>,
    /// The handshake had a `version`, so the server states each chunk's kind.
    versioned: bool,
    /// The last chunk that is not part of a half-received JSON item. Half an item is not stored.
    chunk_id: u64,
    expected_chunks: u64,
    #[serde(flatten, skip_deserializing)]
    reassembly: Reassembly,
    #[serde(skip)]
    open_item: Option<OpenItem>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub data: Option<RawJson>,
}

/// A JSON item that is half received.
#[derive(Clone, Copy, Debug)]
struct OpenItem {
    seq_before: u64,
    last_chunk_id: u64,
}

impl ClipLog {
    pub fn from_head(head: &str) -> Option<Self> {
        Some(Self { reassembly: from_json(head)?, ..from_json(head)? })
    }

    /// Where a stored copy goes on, when the cursor is at `seq`.
    pub fn stored_seq(&self, seq: u64) -> u64 {
        self.open_item.map_or(seq, |item| item.seq_before)
    }

    pub fn has_ended(&self) -> bool {
        self.status >= LogStatus::Completed
    }

    pub fn has_output(&self) -> bool {
        self.last_chunk_id() > 0
    }

    pub fn percent(&self) -> f64 {
        self.progress.min(DONE) as f64 / MILLION
    }

    /// Changes as often as a list of clips should: with the status, and with each tenth of the progress.
    pub fn milestone(&self) -> (LogStatus, u64) {
        (self.status, self.progress / (DONE / 10))
    }

    pub fn close_question(&mut self, id: &str) {
        self.question.take_if(|question| question.id == id);
    }

    fn last_chunk_id(&self) -> u64 {
        self.open_item.map_or(self.chunk_id, |item| item.last_chunk_id)
    }

    pub fn apply(&mut self, frame: &Frame, out: &mut Records) -> Option<()> {
        let stage = frame.stage();
        if stage == Stage::Streaming {
            self.take_chunk(frame, out)?;
            self.status = LogStatus::Streaming;
        } else if stage == Stage::Unknown {
            return Some(());
        } else {
            self.change_stage(stage, frame, out)?;
        }
        if frame.expected_chunks > 0 {
            self.expected_chunks = frame.expected_chunks;
        }
        let percent = match frame.progress {
            Some(percent) => percent,
            None if self.expected_chunks > 0 => self.last_chunk_id() as f64 * 100.0 / self.expected_chunks as f64,
            None => 0.0,
        };
        if percent > 0.0 {
            self.progress = self.progress.max(((percent * MILLION + 0.5) as u64).min(DONE));
        }
        if let Some(message) = &frame.message {
            self.message = Some(std::str::from_utf8(message).unwrap_or_default().into());
        }
        Some(())
    }

    fn take_chunk(&mut self, frame: &Frame, out: &mut Records) -> Option<()> {
        let Some(chunk) = &frame.chunk else {
            return (frame.chunk_id == 0).then_some(());
        };
        if frame.chunk_id != self.last_chunk_id() + 1 && frame.chunk_id != 0 {
            return None;
        }
        self.reassembly.take(frame, chunk, !self.versioned, out)?;
        let last_chunk_id = self.last_chunk_id() + frame.span();
        if self.reassembly.is_inside_json() {
            self.open_item = Some(OpenItem { seq_before: self.stored_seq(frame.seq - 1), last_chunk_id });
        } else {
            (self.chunk_id, self.open_item) = (last_chunk_id, None);
        }
        Some(())
    }

    fn change_stage(&mut self, stage: Stage, frame: &Frame, out: &mut Records) -> Option<()> {
        let [version, attempt, meta, result, error] = frame.fields(["version", "attempt", "meta", "result", "error"]);
        let status = match stage {
            Stage::Handshake if frame.seq == 1 => {
                (self.versioned, self.attempt, self.meta) = (!version.is_null(), attempt.count(), RawJson::keep(meta));
                self.has_stored_request = frame.fields(["stored"])[0].is_true();
                LogStatus::Queued
            }
            Stage::Question => {
                let [id, data] = frame.fields(["question"])[0].fields(["id", "data"]);
                self.question = Some(Question { id: id.text()?.into(), data: RawJson::keep(data) });
                self.status
            }
            Stage::Answered => {
                self.close_question(&frame.fields(["question_id"])[0].text()?);
                self.status
            }
            Stage::Queued => LogStatus::Queued,
            Stage::Processing => LogStatus::Processing,
            // A result that stops inside an item is no success.
            Stage::Completed if self.reassembly.is_inside_item() => return None,
            Stage::Completed => {
                (self.progress, self.result) = (DONE, RawJson::keep(result));
                LogStatus::Completed
            }
            Stage::Error => {
                self.error = Some(ClientError::of(error));
                LogStatus::Error
            }
            _ => self.status,
        };
        self.status = self.status.max(status);
        if self.has_ended() {
            self.question = None;
            self.reassembly.finish(out);
            (self.chunk_id, self.open_item) = (self.last_chunk_id(), None);
        }
        Some(())
    }
}
