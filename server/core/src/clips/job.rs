//! One attempt, from the queue to its last frame.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::queue::Ticket;
use crate::server::Node;
use crate::store::{Append, Appended, End, Log};
use crate::upkeep::Holder;
use crate::wire::{FrameBody, FrameContent};
use crate::{Error, ErrorCode, Job, Sink, frames};

/// A result travels in one frame, which must stay well within what a client reads as one event.
const MAX_RESULT_BYTES: usize = 8 << 20;

pub struct Run {
    pub node: Arc<Node>,
    pub id: String,
    pub epoch: Arc<str>,
}

impl Run {
    pub async fn drive(self, job: Job, ticket: Ticket, _lease: Holder) {
        let (clip_id, began) = (self.id.as_str(), Instant::now());
        tracing::info!(
            clip_id,
            model = job.request.model,
            user = job.user,
            attempt = job.request.attempt,
            "job accepted"
        );
        let outcome = tokio::select! {
            biased;
            outcome = self.produce(job) => outcome.and_then(completion),
            error = self.ended_elsewhere() => Err(error),
            () = self.node.stopping.child_token().cancelled_owned() => Err(Error::new(ErrorCode::Interrupted, "The server shut down")),
        };
        // Whoever reads the last frame may start the next job at once.
        drop(ticket);
        let (outcome, frame, end) = match outcome {
            Ok(frame) => ("completed", frame, End::Completed),
            Err(error) => (error.0.code.as_str(), frames::error_frame(error), End::Failed),
        };
        // If this fails and the log is still open, the lapse of the lease ends it.
        if self.append(vec![frame], Some(end)).await.is_ok() {
            tracing::info!(clip_id, outcome, ms = began.elapsed().as_millis() as u64, "job ended");
        }
    }

    async fn produce(&self, job: Job) -> Result<Option<Value>, Error> {
        let Node { config, queue, handler, .. } = &*self.node;
        let _slot = match queue.slots.try_acquire() {
            Ok(slot) => Ok(slot),
            Err(_) => {
                let queued = self.append(vec![frames::frame(FrameBody::Queued)], None);
                let (slot, queued) = tokio::join!(biased; queue.slots.acquire(), queued);
                queued?;
                slot
            }
        };
        self.append(vec![frames::frame(FrameBody::Processing)], None).await?;

        let (mut sink, mut drain) = Sink::new(config, job.memory.clone());
        let (handler, job_ms) = (handler.clone(), config.job_ms);
        // In a task of its own, a handler that panics or computes does not hold up what it has written.
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let too_long = format!("The job ran past the server's limit: job_ms is {job_ms}");
            let result = timeout(Duration::from_millis(job_ms), handler.run(job, &mut sink)).await;
            let result = result.map_err(|_| Error::new(ErrorCode::Timeout, too_long))??;
            Ok(sink.finish(result)?.and_then(|result| result.parse().ok()))
        }));
        while let Some(batch) = drain.next().await {
            self.append(batch, None).await?;
        }
        task.await.map_err(|_| Error::new(ErrorCode::Failed, "The job crashed"))?
    }

    /// Returns when a cancel or a delete, on any node, has ended this history.
    async fn ended_elsewhere(&self) -> Error {
        let is_over = |log: &Log| log.end.is_some() || log.epoch != self.epoch;
        let mut watch = match self.node.store.watch(&self.id).await {
            Ok(watch) => watch,
            Err(cause) => return cause.into(),
        };
        let mut checks = interval_at(Instant::now(), self.node.config.heartbeat());
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let announced = tokio::select! {
                biased;
                page = watch.changed() => page,
                _ = checks.tick() => None,
            };
            let over = match announced {
                Some(page) if page.log.epoch == self.epoch => is_over(&page.log),
                _ => self.node.store.log(&self.id).await.is_ok_and(|log| log.as_ref().is_none_or(is_over)),
            };
            if over {
                return superseded();
            }
        }
    }

    async fn append(&self, messages: Vec<Bytes>, end: Option<End>) -> Result<(), Error> {
        let append = Append { epoch: self.epoch.clone(), messages, end, ..Append::default() };
        match self.node.store.append(&self.id, append).await? {
            Appended::At(_) => Ok(()),
            Appended::Refused => Err(superseded()),
        }
    }
}

fn superseded() -> Error {
    Error::new(ErrorCode::Interrupted, "The clip's log has ended or changed")
}

fn completion(result: Option<Value>) -> Result<Bytes, Error> {
    let content = FrameContent { progress: Some(100.into()), ..frames::content(FrameBody::Completed { result }) };
    let frame = frames::encode(&content);
    if frame.len() > MAX_RESULT_BYTES {
        return Err(Error::too_large("The job's result", "the most bytes in a result", MAX_RESULT_BYTES)
            .suggest("Send large data as a JSON item or a file."));
    }
    Ok(frame)
}
