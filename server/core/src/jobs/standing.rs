//! Follows a job's frames as they are written, to know what a list shows of it.

use bytes::Bytes;
use paperclip_protocol::frame::Frame;
use serde::{Deserialize, Serialize};

use crate::sink::SinkState;
use crate::store::Standing;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct StandingTracker {
    pub standing: Standing,
    expected_chunks: u64,
}

impl StandingTracker {
    /// Goes back to a checkpoint with this output, or to the start.
    pub fn rewind(&mut self, output: Option<&SinkState>) {
        let Some(output) = output else { return *self = Self::default() };
        let stage = if output.chunks > 0 { Standing::STREAMING } else { Standing::PROCESSING };
        self.standing = Standing { stage, ..Standing::default() };
        self.raise_percent(Some(output.progress), output.chunks);
    }

    /// Returns the standing if these frames change it. A stored frame begins with its type, so most need no parsing.
    pub fn follow(&mut self, frames: &[Bytes]) -> Option<Standing> {
        let before = self.standing;
        for frame in frames {
            let is_chunk = frame.starts_with(br#"{"type":"streaming""#);
            if is_chunk {
                self.standing.stage = Standing::STREAMING;
            } else if frame.starts_with(br#"{"type":"processing""#) {
                self.standing.stage = self.standing.stage.max(Standing::PROCESSING);
            }
            let may_progress =
                if is_chunk { self.expected_chunks > 0 } else { frame.starts_with(br#"{"type":"progress""#) };
            if may_progress && let Some(frame) = Frame::decode(frame) {
                if frame.expected_chunks > 0 {
                    self.expected_chunks = frame.expected_chunks;
                }
                self.raise_percent(frame.progress, frame.chunk_id);
            }
        }
        (self.standing != before).then_some(self.standing)
    }

    /// Whole percents keep the writes to the list to a hundred for each job.
    fn raise_percent(&mut self, reported: Option<f64>, chunks: u64) {
        let counted = chunks.saturating_mul(100).checked_div(self.expected_chunks).unwrap_or(0);
        let percent = counted.max(reported.unwrap_or(0.0) as u64).min(100);
        self.standing.percent = self.standing.percent.max(percent as u8);
    }
}
