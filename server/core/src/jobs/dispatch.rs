//! One sending of a job: runs its handler, and stores the output that comes back that way.

use std::pin::pin;
use std::sync::{Arc, OnceLock};

use axum::http::HeaderMap;
use bytes::Bytes;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::appender::{Appender, superseded};
use super::paced_output::PacedOutput;
use super::state::{Phase, StoredJob};
use super::supervised::{Exit, SupervisedJob};
use super::update::Update;
use super::watch::JobWatch;
use crate::config::Config;
use crate::delivery::{Backend, BeginRequests, Delivery};
use crate::error::{Error, ErrorCode};
use crate::frames;
use crate::handler::Job;
use crate::sink::Sink;
use crate::wire::{FrameBody, Writer};

/// The running handler. It gives the `completed` frame, or `None` if a worker will write in requests of its own.
pub type HandlerTask = AbortOnDropHandle<Result<Option<Bytes>, Error>>;

/// How a sending has left a job that goes on.
pub enum Dispatched {
    /// No backend has done any of the work, and the job is queued again.
    Unreachable(Error),
    /// A worker has the job, or has had it. Its request is still open if there is a task.
    ToWorker(Option<HandlerTask>),
}

struct Dispatch<'a> {
    supervised: &'a mut SupervisedJob,
    backend: Backend,
    run: u32,
    has_output: bool,
    /// There is one from the moment that the job has begun.
    appender: Option<Appender>,
    /// The log's epoch at that moment.
    epoch: Arc<OnceLock<Arc<str>>>,
}

pub fn timed_out(config: &Config) -> Error {
    let message = format!("The job ran for longer than this server allows (job_ms is {}).", config.job_ms);
    Error::new(ErrorCode::Timeout, message)
}

pub async fn dispatch(
    supervised: &mut SupervisedJob,
    watch: &mut JobWatch,
    job: Job,
    headers: &HeaderMap,
) -> Result<Dispatched, Exit> {
    let (runner, stored) = (supervised.runner.clone(), &supervised.job);
    let (route, run) = (runner.handler.route(&stored.state.model), stored.state.run + 1);
    let base = runner.config.public_base().filter(|_| route.backend == Backend::Worker);
    let url = base.map(|base| format!("{base}/api/v1/clip/{}/writer", stored.id));
    let writer = url.map(|url| Writer { url, token: stored.state.token(run) });
    let (delivery, begin_requests) = Delivery::new(route.forwarded(headers), writer);
    let (sink, output) = Sink::new(&runner.config, job.memory.clone());
    let output = PacedOutput::new(output, watch.pace.clone());
    let task = spawn_handler(supervised, route.backend, Job { delivery, ..job }, sink);
    let dispatch =
        Dispatch { supervised, backend: route.backend, run, has_output: false, appender: None, epoch: Arc::default() };
    dispatch.follow(task, begin_requests, output, watch).await
}

/// In a task of its own, a handler that panics or computes does not hold up what it has written.
fn spawn_handler(supervised: &SupervisedJob, backend: Backend, job: Job, mut sink: Sink) -> HandlerTask {
    let runner = supervised.runner.clone();
    let time_left = supervised.job.state.time_left(&runner.config);
    AbortOnDropHandle::new(tokio::spawn(async move {
        if backend == Backend::InProcess {
            job.delivery.begin().await;
        }
        let returned = timeout(time_left, runner.handler.run(job, &mut sink)).await;
        let result = sink.finish(returned.map_err(|_| timed_out(&runner.config))??)?;
        Ok((!sink.expects_writes()).then(|| frames::completed(result.as_ref())))
    }))
}

impl Dispatch<'_> {
    async fn follow(
        mut self,
        mut task: HandlerTask,
        mut begin_requests: BeginRequests,
        mut output: PacedOutput,
        watch: &mut JobWatch,
    ) -> Result<Dispatched, Exit> {
        let (draining, stopping) = (self.supervised.draining.clone(), self.supervised.stopping.clone());
        let mut changed = pin!(watch.wait_while(self.is_undisturbed()));
        while matches!(self.phase(), Phase::Sent | Phase::Answering) || self.appender.is_none() {
            tokio::select! {
                biased;
                () = &mut changed => {
                    self.supervised.reload().await?;
                    let state = &self.supervised.job.state;
                    // A store that has lost its last writes may not know that the job was sent.
                    let is_forgotten = state.run < self.run && state.checkpoint.is_none();
                    if is_forgotten || state.phase == Phase::Answering {
                        return Err(superseded().into());
                    }
                    break;
                }
                () = draining.cancelled(), if self.appender.is_none() => return Err(Exit::HandOver),
                () = stopping.cancelled() => return Err(self.interrupt(output.take_waiting()).await),
                Some(begun) = begin_requests.recv() => {
                    self.begin().await?;
                    let _ = begun.send(());
                }
                batch = output.next() => match batch {
                    Some(batch) => self.store(batch).await?,
                    None => {
                        let crashed = |_| Err(Error::new(ErrorCode::Failed, "The job failed unexpectedly."));
                        return self.conclude((&mut task).await.unwrap_or_else(crashed)).await;
                    }
                },
            }
        }
        Ok(Dispatched::ToWorker(Some(task)))
    }

    fn phase(&self) -> &Phase {
        &self.supervised.job.state.phase
    }

    /// Holds until a worker claims the run, or the job is taken away or loses frames.
    fn is_undisturbed(&self) -> impl Fn(&StoredJob) -> bool + use<> {
        let (supervisor, epoch, run) = (self.supervised.job.state.supervisor.clone(), self.epoch.clone(), self.run);
        move |job| {
            let is_claimed = job.state.run == run && job.state.claim.is_some();
            job.is_supervised_by(&supervisor) && !is_claimed && epoch.get().is_none_or(|epoch| *epoch == job.log.epoch)
        }
    }

    /// `waiting` is the output that is not stored yet, such as text that was held for the readers' pace.
    async fn interrupt(&mut self, waiting: Option<Vec<Bytes>>) -> Exit {
        // The worker may yet claim it from the next process.
        if *self.phase() == Phase::Sent {
            return Exit::HandOver;
        }
        if let Some(batch) = waiting
            && let Err(exit) = self.store(batch).await
        {
            return exit;
        }
        Error::new(ErrorCode::Interrupted, "The server shut down before the job was done.").into()
    }

    /// From here on, a crash does not send the job again unless it has a checkpoint.
    async fn begin(&mut self) -> Result<(), Exit> {
        if self.appender.is_some() {
            return Ok(());
        }
        let (run, phase) = (self.run, if self.backend == Backend::Worker { Phase::Sent } else { Phase::Answering });
        let begin = |job: &StoredJob| {
            // A checkpoint comes after the first run's frame, and a status is never said twice.
            let processing = job.state.checkpoint.is_none().then(|| frames::frame(FrameBody::Processing));
            let mut update = Update::of(job).enter(phase.clone()).append(processing);
            (update.state.run, update.state.claim) = (run, None);
            (job.state.run < run).then_some(update)
        };
        self.supervised.update(begin).await?;
        self.epoch.get_or_init(|| self.supervised.job.log.epoch.clone());
        self.appender = Some(self.new_appender());
        Ok(())
    }

    fn new_appender(&self) -> Appender {
        let SupervisedJob { runner, job, .. } = &*self.supervised;
        Appender::new(runner, job)
    }

    /// Passes over the batch if a worker has claimed the run.
    async fn store(&mut self, batch: Vec<Bytes>) -> Result<(), Exit> {
        self.begin().await?;
        let runner = self.supervised.runner.clone();
        let bytes = batch.iter().map(Bytes::len).sum::<usize>();
        // As much again may gather in the sink meanwhile.
        let _memory = runner.memory.charge(2 * bytes);
        let allowed = self.refuse_answer_after_checkpoint();
        if *self.phase() == Phase::Sent {
            let allowed = allowed.and(runner.quota.check_output(self.supervised.job.owner(), bytes, &mut 0).await);
            self.leave_sent(Phase::Answering, if allowed.is_ok() { &batch } else { &[] }).await?;
            self.appender = Some(self.new_appender());
            if *self.phase() == Phase::Answering {
                allowed?;
            }
        } else if let Some(appender) = &mut self.appender {
            allowed?;
            appender.append(batch).await?;
        }
        if !self.has_output && *self.phase() == Phase::Answering {
            self.has_output = true;
            runner.records.report_first_output(&self.supervised.job);
        }
        Ok(())
    }

    /// Such output would begin again from the top, after what the clip has already.
    fn refuse_answer_after_checkpoint(&self) -> Result<(), Error> {
        if self.supervised.job.state.checkpoint.is_none() {
            return Ok(());
        }
        Err(Error::new(ErrorCode::Failed, "The service that runs this job can no longer go on from its checkpoints.")
            .suggest("Start a new job."))
    }

    /// Locks out a worker's claim. Does nothing if that has come first.
    async fn leave_sent(&mut self, phase: Phase, frames: &[Bytes]) -> Result<(), Exit> {
        let leave = |job: &StoredJob| Update::of(job).enter(phase.clone()).append(frames.to_vec());
        self.supervised.update(|job| (job.state.phase == Phase::Sent).then(|| leave(job))).await
    }

    async fn conclude(mut self, outcome: Result<Option<Bytes>, Error>) -> Result<Dispatched, Exit> {
        let Some(last) = outcome.transpose() else { return Ok(Dispatched::ToWorker(None)) };
        let code = last.as_ref().err().map(|error| error.0.code);
        let may_send_again = match self.phase() {
            Phase::Queued => code == Some(ErrorCode::UpstreamUnavailable),
            // A worker that keeps checkpoints does no work before it has claimed the run.
            Phase::Sent => self.supervised.job.state.checkpoint.is_some() && code.is_some_and(is_transient),
            _ => false,
        };
        self.leave_sent(if may_send_again { Phase::Queued } else { Phase::Answering }, &[]).await?;
        let SupervisedJob { runner, job, .. } = &*self.supervised;
        if job.state.run == self.run && job.state.claim.is_some() {
            return Ok(Dispatched::ToWorker(None));
        }
        match last {
            Err(error) if may_send_again => Ok(Dispatched::Unreachable(error)),
            Err(error) => Err(error.into()),
            Ok(frame) => {
                self.refuse_answer_after_checkpoint()?;
                let mut unchecked = self.appender.map_or(0, |appender| appender.unchecked_bytes);
                runner.quota.check_output(job.owner(), frame.len(), &mut unchecked).await?;
                Err(Exit::End(Ok(frame)))
            }
        }
    }
}

fn is_transient(code: ErrorCode) -> bool {
    code.retry_delay(0).is_some()
}
