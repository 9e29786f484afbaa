//! Acts on the leases that have lapsed: those of a dead node's jobs, of unwatched and waiting jobs, of notices, and of
//! absent agents.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use crate::channels::Channels;
use crate::clips::Questions;
use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::jobs::{Notifier, Supervisors, unless_damaged};
use crate::leases::Leases;
use crate::store::{CONCURRENT_CALLS, Lease, Store, StoreError};

const MAX_INTERVAL: Duration = Duration::from_millis(500);
/// A listing that is later than this means that this process or the store has stood still.
const STALL: Duration = Duration::from_millis(300);

pub struct LapseMonitor {
    pub config: Arc<Config>,
    pub store: Arc<dyn Store>,
    pub leases: Leases,
    pub supervisors: Arc<Supervisors>,
    pub notifier: Notifier,
    pub channels: Arc<Channels>,
}

impl LapseMonitor {
    /// Nobody is blamed for a time in which they could not have renewed their lease.
    pub async fn run(self) {
        let heartbeat = self.config.heartbeat();
        let interval = (heartbeat / 2).min(MAX_INTERVAL);
        let (mut listed_at, mut reachable_since) = (Instant::now(), Instant::now());
        if let Err(cause) = self.spare_readers().await {
            tracing::warn!(%cause, "cannot renew the leases of readers");
        }
        loop {
            let mut listing = self.store.lapsed().await;
            let gap = listed_at.elapsed();
            if listing.is_ok() && gap > interval + STALL {
                // A lease that lapsed in the stall is due for renewal within as long again.
                sleep(gap.min(self.config.lease())).await;
                listing = self.store.lapsed().await;
            }
            if gap > heartbeat + STALL {
                reachable_since = Instant::now();
            }
            match listing {
                Ok(mut lapsed) => {
                    // Agents may also need the time to reconnect.
                    let spare_agents = reachable_since.elapsed() <= 2 * heartbeat;
                    lapsed.retain(|lease| !(spare_agents && matches!(lease, Lease::Agent { .. })));
                    lapsed.retain(|lease| !self.leases.is_held_here(lease));
                    self.act_on(lapsed).await;
                    listed_at = Instant::now();
                }
                Err(cause) => tracing::warn!(%cause, "cannot list lapsed leases"),
            }
            sleep(interval).await;
        }
    }

    /// Jobs outlive a restart, and their readers need the time to come back.
    async fn spare_readers(&self) -> Result<(), StoreError> {
        for lease in self.store.lapsed().await? {
            if let Lease::Reader { clip, .. } = &lease
                && let Some(log) = unless_damaged(self.store.log(clip).await)?.flatten()
                && let Some(ms) = log.header.cancel_if_unwatched_ms
            {
                self.store.take(&lease, Duration::from_millis(ms) + self.config.heartbeat()).await?;
            }
        }
        Ok(())
    }

    /// A lease that cannot be acted on stays lapsed, and comes up again.
    async fn act_on(&self, lapsed: Vec<Lease>) {
        let questions = Questions(self.supervisors.clone());
        let (mut work, mut orphans, mut notices) = (Vec::new(), Vec::new(), Vec::new());
        // A process takes all of its agents with it, and one reading of their channel's states does for them all.
        let mut absent = HashMap::<String, HashSet<String>>::new();
        for lease in lapsed {
            match lease.clone() {
                Lease::Supervisor { .. } => orphans.push(lease),
                Lease::Deadline { .. } => work.push(questions.reach_deadline(lease).boxed()),
                Lease::Notice(notice) => notices.push(notice),
                Lease::Job { clip, attempt } => {
                    let error = Error::new(ErrorCode::Interrupted, "The server that ran the job stopped.");
                    work.push(self.fail_clip(lease, clip, attempt, error).boxed());
                }
                Lease::Reader { clip, attempt } => {
                    let error =
                        Error::new(ErrorCode::Cancelled, "The job was cancelled because nobody was watching it.");
                    work.push(self.fail_clip(lease, clip, attempt, error).boxed());
                }
                Lease::Agent { channel, agent } => _ = absent.entry(channel).or_default().insert(agent),
            }
        }
        self.notifier.send_all(notices);
        self.supervisors.adopt(orphans).await;
        work.extend(absent.into_iter().map(|(channel, agents)| self.fail_agents(channel, agents).boxed()));
        let mut outcomes = stream::iter(work).buffer_unordered(CONCURRENT_CALLS);
        while let Some(outcome) = outcomes.next().await {
            if let Err(cause) = outcome {
                tracing::warn!(%cause, "cannot act on a lapsed lease");
            }
        }
    }

    async fn fail_clip(&self, lease: Lease, clip: String, attempt: u32, error: Error) -> Result<(), StoreError> {
        self.supervisors.runner.records.fail_attempt(&clip, Some(attempt), error).await?;
        self.store.forget(&lease).await
    }

    async fn fail_agents(&self, channel: String, agents: HashSet<String>) -> Result<(), StoreError> {
        self.channels.report_dead(&channel, &agents).await?;
        let leases: Vec<_> = agents.into_iter().map(|agent| Lease::Agent { channel: channel.clone(), agent }).collect();
        let forget = |lease| async move { self.store.forget(&lease).await };
        stream::iter(leases).map(Ok).try_for_each_concurrent(CONCURRENT_CALLS, forget).await
    }
}
