//! Notices what other requests, on any node, do to a job.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, sleep};

use super::records::Records;
use super::state::StoredJob;
use crate::store::{SharedPace, StoreFault, Watch};

pub struct JobWatch {
    records: Records,
    id: String,
    watch: Option<Watch>,
    /// The pace of the clip's readers, once the watch has begun.
    pub pace: Arc<OnceLock<SharedPace>>,
    /// A read now and then makes up for an announcement that a store has lost.
    checks: Interval,
    /// Something may have changed since the last read.
    is_stale: bool,
}

impl JobWatch {
    pub fn new(records: Records, job: &StoredJob, check_interval: Duration) -> Self {
        let mut checks = interval_at(Instant::now() + check_interval, check_interval);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { records, id: job.id.clone(), watch: None, pace: Arc::default(), checks, is_stale: true }
    }

    /// Returns when the job is gone, has ended, or no longer meets the condition. It is cancel-safe, and may miss a
    /// change that does not wake watchers.
    pub async fn wait_while(&mut self, condition: impl Fn(&StoredJob) -> bool) {
        let watch = loop {
            match &mut self.watch {
                Some(watch) => break watch,
                None => match self.records.store.watch(&self.id).await {
                    Ok(watch) => {
                        self.pace.get_or_init(|| watch.pace().clone());
                        self.watch = Some(watch.only_endings());
                    }
                    Err(_) => sleep(self.checks.period()).await,
                },
            }
        };
        loop {
            if self.is_stale {
                match self.records.load(&self.id).await {
                    Ok(Some(job)) if job.log.end.is_none() && condition(&job) => {}
                    Err(cause) if !StoreFault::is_damage(&cause) => {}
                    _ => return,
                }
            }
            self.is_stale = false;
            tokio::select! {
                biased;
                _ = watch.changed() => {}
                _ = self.checks.tick() => {}
            }
            self.is_stale = true;
        }
    }
}
