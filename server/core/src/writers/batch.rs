//! Turns some of a worker's lines into one update of its job.

use std::iter::Peekable;

use bytes::Bytes;

use super::access::why_over;
use crate::clock::now_ms;
use crate::error::{Error, ErrorCode};
use crate::frames;
use crate::jobs::{Claim, Phase, Runner, StoredJob, Update, answer_entry_name};
use crate::secret::Secret;
use crate::sink::{Sink, SinkReceiver, storable};
use crate::upstream::{Command, Failure, TELL_THE_APP, explain_error, is_blank};
use crate::wire::RawJson;

/// A batch takes no more lines once it has this much, so that no call holds up the store for long.
const MAX_BYTES: usize = 512 << 10;
const MAX_LINES: usize = 2000;

/// The lines of a write that are not empty.
#[derive(Clone)]
pub struct BodyLines<'a>(pub &'a [u8]);

impl<'a> Iterator for BodyLines<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        while !self.0.is_empty() {
            let line;
            (line, self.0) = self.0.split_at(memchr::memchr(b'\n', self.0).map_or(self.0.len(), |end| end + 1));
            if !is_blank(line) {
                return Some(line);
            }
        }
        None
    }
}

/// How a batch ends its claim.
#[derive(Clone)]
enum Ending {
    Wait(Phase),
    Pause,
    /// The `completed` frame, or the worker's own error.
    Job(Result<Bytes, Error>),
    /// The job fails with the first error, and the worker is given the second.
    Refused(Box<(Error, Error)>),
}

pub struct Batch {
    /// Its frames, entries and checkpoint, without the ending.
    draft: Update,
    claim: Claim,
    ending: Option<Ending>,
}

struct Reader<'a> {
    runner: &'a Runner,
    secret: Secret,
    batch: Batch,
    sink: Sink,
    frames: SinkReceiver,
    bytes: usize,
}

impl Batch {
    /// Takes at least one line. The job must have an active claim.
    pub async fn read(runner: &Runner, job: &StoredJob, mut lines: Peekable<BodyLines<'_>>) -> Result<Self, Error> {
        let claim = job.state.claim.clone().ok_or_else(|| why_over(job))?;
        let (sink, frames) = Sink::resume(&runner.config, runner.memory.clone(), claim.position.output.clone());
        let batch = Self { draft: Update::of(job), claim, ending: None };
        let secret = runner.handler.route(&job.state.model).secret;
        let mut reader = Reader { runner, secret, batch, sink, frames, bytes: 0 };
        for _ in 0..MAX_LINES {
            let Some(line) = lines.next().filter(|_| reader.bytes < MAX_BYTES) else { break };
            reader.read(line, lines.peek().is_none()).await?;
            if reader.batch.ending.is_some() {
                break;
            }
        }
        let Reader { mut batch, bytes, .. } = reader;
        if let Err(error) = runner.quota.check_output(job.owner(), bytes, &mut batch.claim.unchecked_bytes).await {
            let claim = job.state.claim.clone().unwrap_or(batch.claim);
            return Ok(Self { draft: Update::of(job), claim, ending: Some(refuse(error)) });
        }
        Ok(batch)
    }

    /// `job` has the claim as it was when the batch was read, and may differ otherwise.
    pub fn update(&self, job: &StoredJob) -> Update {
        let mut update = Update::of(job).append(self.draft.change.messages.clone());
        update.change.entries = self.draft.change.entries.clone();
        update.state.checkpoint = self.draft.state.checkpoint.clone();
        update.state.claim = Some(self.claim.clone());
        match self.ending.clone() {
            None => update,
            Some(Ending::Wait(phase)) => update.enter(phase),
            Some(Ending::Pause) => update.lose_run(),
            Some(Ending::Job(last)) => update.end(last),
            Some(Ending::Refused(errors)) => update.end(Err(errors.0)),
        }
    }

    pub fn refusal(&self) -> Option<Error> {
        if let Some(Ending::Refused(errors)) = &self.ending { Some(errors.1.clone()) } else { None }
    }
}

/// The worker gets a status that tells it not to try again.
fn refuse(error: Error) -> Ending {
    let for_worker = match error.0.code {
        ErrorCode::TooLarge => error.clone(),
        _ => Error::new(ErrorCode::ValidationFailed, &error.0.message).suggest("Correct the worker."),
    };
    Ending::Refused((error, for_worker).into())
}

impl Reader<'_> {
    /// An error is the store's, and leaves the job as it is.
    async fn read(&mut self, line: &[u8], is_last: bool) -> Result<(), Error> {
        let mut parts = Vec::new();
        let command = self.batch.claim.lines.read_written(line, &mut parts);
        let mut written = Ok(());
        for part in parts {
            written = part.write(&mut self.sink).await;
            if written.is_err() {
                break;
            }
        }
        let frames = self.frames.take_batch().unwrap_or_default();
        self.add_frames(frames);
        self.batch.claim.position.output = self.sink.state().clone();

        let is_repeated_question = match &command {
            Ok(Some(Command::Ask { id, .. })) => self.has_answer(id).await?,
            _ => false,
        };
        let outcome = match written.map_err(Failure::from).and(command) {
            Ok(Some(_)) if is_repeated_question => Err(self.malformed("asks a question whose id has been used")),
            Ok(Some(Command::Ask { .. } | Command::Pause | Command::Detach | Command::Done { .. })) if !is_last => {
                Err(self.malformed("ends the run, but another line follows it"))
            }
            Ok(Some(command)) => self.obey(command),
            Ok(None) => Ok(None),
            Err(failure) => Err(failure),
        };
        self.batch.ending = match outcome {
            Ok(ending) => ending,
            Err(Failure::Reported(report)) => Some(Ending::Job(Err(self.secret.hide_in_error(explain_error(*report))))),
            Err(Failure::Malformed(mut problem)) => {
                self.secret.hide_in_text(&mut problem);
                tracing::warn!(clip_id = self.batch.draft.id, problem, "a worker's write cannot be read");
                let message = format!("The job's output cannot be read. {problem}");
                Some(refuse(Error::new(ErrorCode::Failed, message).suggest(TELL_THE_APP)))
            }
            Err(Failure::Other(error)) => Some(refuse(error)),
        };
        // A refused line does not count, so that a repeat of it is not answered as a success.
        self.batch.claim.lines.lines_read += u64::from(self.batch.refusal().is_none());
        Ok(())
    }

    fn obey(&mut self, command: Command) -> Result<Option<Ending>, Failure> {
        let config = &self.runner.config;
        Ok(Some(match command {
            Command::Step { name, result, is_concurrent } => {
                return self.step(&name, result, is_concurrent).map(|()| None);
            }
            Command::Ask { id, data, timeout_ms } => {
                self.check_no_open_file()?;
                let data = storable(data)?;
                if data.as_str().len() > config.message_bytes {
                    return Err(Error::too_large("The job's question", "message_bytes", config.message_bytes).into());
                }
                let until = now_ms() + timeout_ms.map_or(config.question_ms, |ms| ms.min(config.question_ms));
                self.add_frames(vec![frames::question(&id, &data)]);
                Ending::Wait(Phase::Asking { question_id: id, until })
            }
            Command::Detach => Ending::Wait(Phase::Detached { until: now_ms() + config.detached_ms }),
            Command::Pause => Ending::Pause,
            Command::Done { result } => {
                result.into_iter().for_each(|result| self.sink.set_result(result));
                let frame = frames::completed(self.sink.finish(None)?.as_ref());
                self.bytes += frame.len();
                Ending::Job(Ok(frame))
            }
        }))
    }

    fn step(&mut self, name: &str, result: Option<RawJson>, is_concurrent: bool) -> Result<(), Failure> {
        if !is_concurrent {
            self.check_no_open_file()?;
        }
        let result = result.map(storable).transpose()?;
        let Batch { draft, claim, .. } = &mut self.batch;
        let (mut position, limit) = (claim.position.clone(), self.runner.config.checkpoint_bytes);
        draft.add_step(&mut position, name, result.as_ref());
        if position.checkpoint_bytes > limit {
            draft.change.entries.pop();
            return Err(Error::too_large("What the job's steps have stored", "checkpoint_bytes", limit).into());
        }
        self.bytes += position.checkpoint_bytes - claim.position.checkpoint_bytes;
        // Output since the last checkpoint may be that of a step which is still running, and would be written again.
        if !is_concurrent || position.output.chunks == draft.state.resume_position().output.chunks {
            draft.set_checkpoint(position.clone());
        }
        claim.position = position;
        Ok(())
    }

    async fn has_answer(&self, question_id: &str) -> Result<bool, Error> {
        let names = [answer_entry_name(question_id)];
        Ok(self.runner.records.store.job_entries(&self.batch.draft.id, &names).await?.iter().any(Option::is_some))
    }

    fn add_frames(&mut self, frames: Vec<Bytes>) {
        self.bytes += frames.iter().map(Bytes::len).sum::<usize>();
        self.batch.draft.change.messages.extend(frames);
    }

    fn check_no_open_file(&self) -> Result<(), Failure> {
        match self.sink.state().file {
            Some(_) => Err(self.malformed("comes before the file with `more` has ended")),
            None => Ok(()),
        }
    }

    fn malformed(&self, problem: &str) -> Failure {
        self.batch.claim.lines.malformed(problem.into())
    }
}
