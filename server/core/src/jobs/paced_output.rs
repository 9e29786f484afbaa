//! Takes a handler's frames from its sink, no more often than the clip's readers want text.

use bytes::Bytes;
use tokio::time::Instant;

use crate::frames::is_text;
use crate::sink::SinkReceiver;
use crate::store::{Store, Watch};

pub struct PacedOutput {
    output: SinkReceiver,
    /// There is none if the clip may have readers on other nodes, whose pace this node cannot know.
    watch: Option<Watch>,
    /// The last batch had several frames, so more are likely to come within the pace.
    is_busy: bool,
}

impl PacedOutput {
    pub async fn new(output: SinkReceiver, store: &dyn Store, id: &str) -> Self {
        let watch = if store.has_one_node() { store.watch(id).await.ok() } else { None };
        Self { output, watch: watch.map(Watch::only_endings), is_busy: false }
    }

    /// The frames to store next, or `None` once the sink is gone. Cancel-safe.
    pub async fn next(&mut self) -> Option<Vec<Bytes>> {
        let Some(pace) = self.watch.as_ref().map(Watch::pace) else { return self.output.next().await };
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
}
