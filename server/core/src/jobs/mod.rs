//! A clip's job as the store keeps it, and the tasks that move it on. Each step is one change of the job's record,
//! conditional on the version that was read, so any node can take the next step after a crash.

mod appender;
mod checkpoints;
mod dispatch;
mod notices;
mod paced_output;
mod queue;
mod records;
mod runner;
mod standing;
mod state;
mod stored_request;
mod supervised;
mod supervisor;
mod update;
mod watch;

pub use checkpoints::{answer_entry_name, read_checkpoints};
pub use notices::{Notifier, notice};
pub use records::{Records, unless_damaged};
pub use runner::Runner;
pub use state::{Claim, JobState, Phase, StoredJob};
pub use stored_request::{REQUEST_ENTRY, StoredRequest, StoredRequests};
pub use supervisor::Supervisors;
pub use update::Update;
pub use watch::JobWatch;
