//! Leases, and the work that no request asks for: noticing what has died, and expiring old data.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::server::Node;
use crate::store::Lease;
use crate::{Error, ErrorCode, channels, clips};

/// How many calls to the store go side by side, to share its syncs and round trips.
pub const AT_ONCE: usize = 64;

/// Renews a lease until it is dropped. The lease then lapses one `ttl` later.
pub struct Holder {
    _release: DropGuard,
}

impl Holder {
    pub async fn new(node: &Node, lease: Lease, ttl: Duration) -> Result<Self, Error> {
        node.store.hold(&lease, ttl).await?;
        let (store, released) = (node.store.clone(), CancellationToken::new());
        let holder = Self { _release: released.clone().drop_guard() };
        tokio::spawn(async move {
            let mut held = true;
            while held {
                held = released.run_until_cancelled(sleep(ttl / 3)).await.is_some();
                if let Err(cause) = store.hold(&lease, ttl).await {
                    tracing::warn!(?lease, %cause, "cannot renew a lease");
                }
            }
        });
        Ok(holder)
    }
}

pub async fn act_on_lapses(node: Arc<Node>) {
    let heartbeat = node.config.heartbeat();
    // Agents cannot be blamed for the time when the server or its store was down.
    let mut reachable_since = Instant::now();
    loop {
        match node.store.lapsed().await {
            Ok(mut leases) => {
                leases
                    .retain(|lease| !matches!(lease, Lease::Agent { .. }) || reachable_since.elapsed() > 2 * heartbeat);
                settle(&node, leases).await;
            }
            Err(cause) => {
                tracing::warn!(%cause, "cannot list lapsed leases");
                reachable_since = Instant::now();
            }
        }
        sleep((heartbeat / 2).min(Duration::from_millis(500))).await;
    }
}

/// A lease that cannot be acted on stays lapsed, and comes up again.
async fn settle(node: &Node, leases: Vec<Lease>) {
    let mut work = Vec::new();
    // A process takes all of its agents with it, and one reading of their channel's states does for them all.
    let mut absent = HashMap::<String, HashSet<String>>::new();
    for lease in leases {
        let (clip, attempt, code, message) = match lease.clone() {
            Lease::Job { clip, attempt } => {
                (clip, attempt, ErrorCode::Interrupted, "The server that ran the job stopped")
            }
            Lease::Reader { clip, attempt } => {
                (clip, attempt, ErrorCode::Cancelled, "The job was cancelled because nobody was watching it")
            }
            Lease::Agent { channel, agent } => {
                absent.entry(channel).or_default().insert(agent);
                continue;
            }
        };
        work.push(end_clip(node, lease, clip, attempt, Error::new(code, message)).boxed());
    }
    work.extend(absent.into_iter().map(|(channel, agents)| fail_agents(node, channel, agents).boxed()));
    let mut outcomes = stream::iter(work).buffer_unordered(AT_ONCE);
    while let Some(outcome) = outcomes.next().await {
        if let Err(error) = outcome {
            tracing::warn!(%error, "cannot act on a lapsed lease");
        }
    }
}

async fn end_clip(node: &Node, lease: Lease, clip: String, attempt: u32, error: Error) -> Result<(), Error> {
    clips::end_attempt(node, &clip, attempt, error).await?;
    Ok(node.store.forget(&lease).await?)
}

async fn fail_agents(node: &Node, channel: String, agents: HashSet<String>) -> Result<(), Error> {
    channels::report_dead(node, &channel, &agents).await?;
    let leases: Vec<_> = agents.into_iter().map(|agent| Lease::Agent { channel: channel.clone(), agent }).collect();
    let forget = |lease| async move { Ok(node.store.forget(&lease).await?) };
    stream::iter(leases).map(Ok).try_for_each_concurrent(AT_ONCE, forget).await
}

pub async fn expire(node: Arc<Node>) {
    let retention = node.config.retention();
    loop {
        if let Err(cause) = node.store.expire(retention).await {
            tracing::warn!(%cause, "cannot expire logs");
        }
        if let Err(cause) = node.uploads.expire(retention).await {
            tracing::warn!(%cause, "cannot expire uploads");
        }
        sleep((retention / 10).clamp(Duration::from_millis(100), Duration::from_secs(600))).await;
    }
}
