//! Acts on the leases that have lapsed: those of a dead node's jobs, of unwatched jobs, and of absent agents.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use crate::channels::Channels;
use crate::clips::Stopper;
use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::leases::Leases;
use crate::store::{CONCURRENT_CALLS, Lease, Store, StoreError};

const MAX_INTERVAL: Duration = Duration::from_millis(500);
/// A listing that is later than this means that this process or the store has stood still.
const STALL: Duration = Duration::from_millis(300);

pub struct LapseMonitor {
    pub config: Arc<Config>,
    pub store: Arc<dyn Store>,
    pub leases: Leases,
    pub clips: Arc<Stopper>,
    pub channels: Arc<Channels>,
}

impl LapseMonitor {
    /// Nobody is blamed for a time in which they could not have renewed their lease.
    pub async fn run(self) {
        let heartbeat = self.config.heartbeat();
        let interval = (heartbeat / 2).min(MAX_INTERVAL);
        let (mut listed_at, mut reachable_since) = (Instant::now(), Instant::now());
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

    /// A lease that cannot be acted on stays lapsed, and comes up again.
    async fn act_on(&self, lapsed: Vec<Lease>) {
        let mut work = Vec::new();
        // A process takes all of its agents with it, and one reading of their channel's states does for them all.
        let mut absent = HashMap::<String, HashSet<String>>::new();
        for lease in lapsed {
            let (clip, attempt, code, message) = match lease.clone() {
                Lease::Job { clip, attempt } => {
                    (clip, attempt, ErrorCode::Interrupted, "The server that ran the job stopped.")
                }
                Lease::Reader { clip, attempt } => {
                    (clip, attempt, ErrorCode::Cancelled, "The job was cancelled because nobody was watching it.")
                }
                Lease::Agent { channel, agent } => {
                    absent.entry(channel).or_default().insert(agent);
                    continue;
                }
            };
            work.push(self.fail_clip(lease, clip, attempt, Error::new(code, message)).boxed());
        }
        work.extend(absent.into_iter().map(|(channel, agents)| self.fail_agents(channel, agents).boxed()));
        let mut outcomes = stream::iter(work).buffer_unordered(CONCURRENT_CALLS);
        while let Some(outcome) = outcomes.next().await {
            if let Err(cause) = outcome {
                tracing::warn!(%cause, "cannot act on a lapsed lease");
            }
        }
    }

    async fn fail_clip(&self, lease: Lease, clip: String, attempt: u32, error: Error) -> Result<(), StoreError> {
        self.clips.fail_attempt(&clip, attempt, error).await?;
        self.store.forget(&lease).await
    }

    async fn fail_agents(&self, channel: String, agents: HashSet<String>) -> Result<(), StoreError> {
        self.channels.report_dead(&channel, &agents).await?;
        let leases: Vec<_> = agents.into_iter().map(|agent| Lease::Agent { channel: channel.clone(), agent }).collect();
        let forget = |lease| async move { self.store.forget(&lease).await };
        stream::iter(leases).map(Ok).try_for_each_concurrent(CONCURRENT_CALLS, forget).await
    }
}
