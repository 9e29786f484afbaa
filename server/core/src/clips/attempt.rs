//! One attempt at a clip, from the queue to its last frame.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::queue::QueueEntry;
use super::writer::{LogWriter, superseded};
use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::frames;
use crate::handler::{Handler, Job};
use crate::leases::LeaseGuard;
use crate::memory::Reservation;
use crate::quota::Quota;
use crate::sink::Sink;
use crate::store::{Log, Store};
use crate::wire::FrameBody;

/// Runs the attempts that this node has accepted.
pub struct Runner {
    pub config: Arc<Config>,
    pub store: Arc<dyn Store>,
    pub handler: Arc<dyn Handler>,
    pub quota: Quota,
    pub stopping: CancellationToken,
}

/// A job whose log has its handshake, with all that it holds until it ends.
pub struct Attempt {
    pub clip_id: String,
    pub log: Log,
    pub job: Job,
    pub queue_entry: QueueEntry,
    pub request_memory: Reservation,
    pub lease: LeaseGuard,
}

impl Runner {
    pub async fn run(self: Arc<Self>, attempt: Attempt) {
        let Attempt { clip_id, log, job, queue_entry, request_memory, lease: _lease } = attempt;
        let (began, memory, epoch) = (Instant::now(), job.memory.clone(), log.epoch.clone());
        tracing::info!(
            clip_id,
            model = job.request.model,
            user = job.user,
            attempt = log.header.attempt,
            "job accepted"
        );
        let mut writer =
            LogWriter::new(self.store.clone(), self.quota.clone(), clip_id.clone(), log, self.config.lease());
        // In a task of its own, it is not polled for every frame.
        let interruption = AbortOnDropHandle::new(tokio::spawn(self.clone().interruption(clip_id.clone(), epoch)));
        let last = tokio::select! {
            biased;
            last = self.produce(job, &queue_entry, &mut writer) => last,
            Ok(error) = interruption => Err(error),
        };
        // Whoever reads the last frame may start the next job at once.
        drop((queue_entry, request_memory));
        let _result_memory = memory.charge(last.as_ref().map_or(0, Bytes::len));
        if let Some(outcome) = writer.end(last, &self.stopping).await {
            tracing::info!(clip_id, outcome, ms = began.elapsed().as_millis() as u64, "job ended");
        }
    }

    /// Waits for the job's turn, runs its handler and stores the output. Returns the `completed` frame.
    async fn produce(&self, job: Job, queue_entry: &QueueEntry, writer: &mut LogWriter) -> Result<Bytes, Error> {
        let _permit = match queue_entry.try_permit() {
            Some(permit) => permit,
            None => {
                // The job takes its place in the line while the frame is stored.
                let permit = async { Ok(queue_entry.permit().await) };
                tokio::try_join!(biased; permit, writer.append(vec![frames::frame(FrameBody::Queued)]))?.0
            }
        };
        writer.append(vec![frames::frame(FrameBody::Processing)]).await?;

        let memory = job.memory.clone();
        let (mut sink, mut receiver) = Sink::new(&self.config, memory.clone());
        let (handler, job_ms) = (self.handler.clone(), self.config.job_ms);
        // In a task of its own, a handler that panics or computes does not hold up what it has written.
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let returned = timeout(Duration::from_millis(job_ms), handler.run(job, &mut sink)).await;
            let result = sink.finish(returned.map_err(|_| timed_out(job_ms))??)?;
            Ok(frames::completed(result.as_ref()))
        }));
        while let Some(batch) = receiver.next().await {
            // As much again may gather in the sink meanwhile.
            let _memory = memory.charge(2 * batch.iter().map(Bytes::len).sum::<usize>());
            writer.append(batch).await?;
        }
        task.await.map_err(|_| Error::new(ErrorCode::Failed, "The job failed unexpectedly."))?
    }

    async fn interruption(self: Arc<Self>, id: String, epoch: Arc<str>) -> Error {
        match self.stopping.run_until_cancelled(self.ended_elsewhere(&id, &epoch)).await {
            Some(()) => superseded(),
            None => Error::new(ErrorCode::Interrupted, "The server shut down before the job was done."),
        }
    }

    /// Returns when a cancel or a delete, on any node, has ended this history.
    async fn ended_elsewhere(&self, id: &str, epoch: &str) {
        let is_over = |log: &Log| log.end.is_some() || *log.epoch != *epoch;
        let mut watch = loop {
            match self.store.watch(id).await {
                Ok(watch) => break watch,
                Err(_) => sleep(self.config.heartbeat()).await,
            }
        };
        watch.only_endings();
        let mut checks = interval(self.config.heartbeat());
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = watch.changed() => {}
                _ = checks.tick() => {}
            }
            if self.store.log(id).await.is_ok_and(|log| log.as_ref().is_none_or(is_over)) {
                return;
            }
        }
    }
}

fn timed_out(job_ms: u64) -> Error {
    Error::new(ErrorCode::Timeout, format!("The job ran for longer than this server allows (job_ms is {job_ms})."))
}
