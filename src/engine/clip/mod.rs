//! A clip: what its log says, and what the user has asked of it.

mod answer;
mod cancel;
mod job;
mod log;
mod persistence;
mod reassembly;
mod record;
mod request_fetch;
mod start;
mod upload;

pub use self::answer::Answer;
pub use self::job::{Job, JobEvent, JobState};
pub use self::log::{ClipLog, LogStatus, Question};
pub use self::persistence::JobPersistence;
pub use self::record::JobRecord;
pub use self::request_fetch::RequestFetch;
pub use self::start::StartTarget;

use super::error::ClientError;

#[derive(Debug, Default)]
pub struct Clip {
    pub log: ClipLog,
    pub job: Job,
    pub persistence: JobPersistence,
    pub retry_watch: RetryWatch,
    pub request_fetch: RequestFetch,
}

/// Whether a failed or cancelled clip is read on, because someone elsewhere may retry it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RetryWatch {
    /// The page has been away, so it asks once.
    Once,
    /// For as long as the page is in sight, where the server keeps such a stream open.
    #[default]
    WhileVisible,
    /// The server has refused to say.
    Stopped,
}

impl Clip {
    /// Whether more of this attempt's log is to come.
    pub fn is_running(&self) -> bool {
        self.job.is_accepted() && !self.log.has_ended()
    }

    /// The attempt whose start may still be on its way to the server.
    pub fn unconfirmed_attempt(&self) -> Option<u64> {
        let attempt = self.job.attempt();
        (self.job.is_pending() && attempt > self.log.attempt).then_some(attempt)
    }

    /// Why the last answer was not taken, until the job asks something else.
    pub fn answer_error(&self) -> Option<&ClientError> {
        let (question_id, error) = self.job.refused_answer.as_ref()?;
        self.log.question.as_ref().is_none_or(|question| question.id == *question_id).then_some(error)
    }

    /// Whether the job has stopped without a result, with nothing of it on the way to the server.
    pub fn awaits_retry(&self) -> bool {
        match self.job.state {
            JobState::Starting(_) | JobState::Cancelling(_) => false,
            JobState::Cancelled { .. } => self.log.status != LogStatus::Completed,
            JobState::Accepted | JobState::Refused(_) | JobState::RetryDue { .. } => {
                self.log.status == LogStatus::Error
            }
        }
    }
}
