//! What a stream waits for, so that it need not be polled until that happens.

use super::Stream;
use crate::engine::context::Context;
use crate::engine::io::earliest;
use crate::engine::under_way::Queue;

/// Counts the streams in the order in which they were added, from 1.
pub type StreamNumber = u32;

/// As the stream has asked in its last poll.
#[derive(Debug, Default)]
pub struct Waits {
    pub until: Option<u64>,
    pub queue: Option<Queue>,
}

impl Stream {
    /// Runs `step`, and notes the times and the places that it waits for. The operations that it begins are this
    /// stream's.
    pub(super) fn noting_waits<T>(&mut self, cx: &mut Context, step: fn(&mut Self, &mut Context) -> T) -> T {
        let others_deadline = cx.io.deadline.take();
        cx.io.polled_stream = Some(self.number);
        let result = step(self, cx);
        cx.io.polled_stream = None;
        self.waits.queue = cx.under_way.full_queue.take().or(self.waits.queue);
        self.waits.until = earliest(self.waits.until, cx.io.deadline);
        cx.io.deadline = earliest(others_deadline, cx.io.deadline);
        result
    }

    /// Whether it can be left out of polls. Connections, and the count of what is under way, see only active streams.
    pub fn is_idle(&self) -> bool {
        let Some(clip) = self.clip() else { return false };
        let is_sending = clip.job.start().is_some_and(|start| start.requests().any(|request| request.is_under_way()));
        !is_sending && !self.wants_reading() && self.subscription.is_none()
    }
}
