//! Takes a handler's frames from its sink, no more often than the clip's readers want text.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use tokio::time::Instant;

use crate::frames::is_text;
use crate::sink::SinkReceiver;
use crate::store::SharedPace;

pub struct PacedOutput {
    output: SinkReceiver,
    /// It is empty until the job watches its clip, and no text waits until then.
    pace: Arc<OnceLock<SharedPace>>,
    /// The last batch had several frames, so more are likely to come within the pace.
    is_busy: bool,
}

impl PacedOutput {
    pub fn new(output: SinkReceiver, pace: Arc<OnceLock<SharedPace>>) -> Self {
        Self { output, pace, is_busy: false }
    }

    /// The frames to store next, or `None` once the sink is gone. Cancel-safe.
    pub async fn next(&mut self) -> Option<Vec<Bytes>> {
        let Some(pace) = self.pace.get() else { return self.output.next().await };
        // A slow job is spared a timer for each token, and a busy one is spared a wake-up for each batch.
        if !self.is_busy {
            self.output.wait_for_frames().await;
        }
        if let Some(until) = pace.job_waits_until(Instant::now()) {
            self.output.gather_text(until).await;
        }
        let batch = self.output.next().await?;
        self.is_busy = batch.len() > 1;
        if batch.iter().any(|frame| is_text(frame)) {
            pace.note_text(Instant::now());
        }
        Some(batch)
    }

    /// The frames that wait now, whatever the pace.
    pub fn take_waiting(&mut self) -> Option<Vec<Bytes>> {
        self.output.take_batch()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;
    use crate::config::Config;
    use crate::memory::Memory;
    use crate::sink::Sink;

    /// The job holds its text for an hour, so no machine is too slow for these tests.
    async fn holding_one_token() -> (Sink, PacedOutput) {
        let pace = SharedPace::default();
        pace.set_all_readers_local(true);
        let _reader = pace.add_reader(Duration::from_millis(50));
        pace.note_text(Instant::now() + Duration::from_secs(3600));
        let (mut sink, output) = Sink::new(&Config::default(), Memory::new(1 << 30));
        let mut output = PacedOutput::new(output, Arc::new(pace.into()));
        sink.text("a").await.unwrap();
        assert_eq!(output.next().now_or_never(), None);
        (sink, output)
    }

    fn which_are_text(batch: Option<Vec<Bytes>>) -> Vec<bool> {
        batch.unwrap().iter().map(|frame| is_text(frame)).collect()
    }

    #[tokio::test]
    async fn held_text_goes_ahead_of_any_other_frame() {
        let (mut sink, mut output) = holding_one_token().await;
        sink.progress(Some(1.0), None).await.unwrap();
        assert_eq!(which_are_text(output.next().now_or_never().unwrap()), [true, false]);
    }

    #[tokio::test]
    async fn held_text_outlasts_its_handler() {
        let (sink, mut output) = holding_one_token().await;
        drop(sink);
        assert_eq!(which_are_text(output.next().now_or_never().unwrap()), [true]);
        assert_eq!(output.next().await, None);
    }

    #[tokio::test]
    async fn held_text_can_be_taken_for_a_shutdown() {
        let (_sink, mut output) = holding_one_token().await;
        assert_eq!(which_are_text(output.take_waiting()), [true]);
    }
}
