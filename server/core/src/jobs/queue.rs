//! How many jobs run and wait on this node, in all and for each user.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, MaybeDone, maybe_done};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::config::{Config, USER_SHARES};
use crate::error::Error;
use crate::per_user::PerUser;

pub struct Queue {
    total: Arc<Pool>,
    users: PerUser<Pool>,
    user_limits: Limits,
}

#[derive(Clone, Copy)]
struct Limits {
    running: usize,
    waiting: usize,
    bytes: usize,
}

/// The jobs of the whole node, or those of one user.
struct Pool {
    limits: Limits,
    /// A permit for each running job, handed out in the order of arrival.
    running: Arc<Semaphore>,
    load: Mutex<Load>,
}

/// Running and waiting jobs together.
#[derive(Default)]
struct Load {
    jobs: usize,
    bytes: usize,
}

enum Reached {
    Jobs,
    Bytes,
}

/// A job's place in the queue, from its start to its end. It is given back when it is dropped.
pub struct QueueEntry {
    /// The user's pool comes first, so that a job which waits for its user holds up nobody else.
    pools: Vec<Arc<Pool>>,
    bytes: usize,
}

/// A place in the line for the right to run, and then that right, until this is dropped.
pub struct Turn(MaybeDone<BoxFuture<'static, Vec<OwnedSemaphorePermit>>>);

impl Queue {
    pub fn new(config: &Config) -> Self {
        let limits =
            Limits { running: config.max_jobs, waiting: config.max_queued as usize, bytes: config.queue_bytes };
        let user_limits = Limits {
            running: config.user_jobs.unwrap_or(limits.running.div_ceil(USER_SHARES)),
            waiting: config.user_queued.map_or(limits.waiting.div_ceil(USER_SHARES), |jobs| jobs as usize),
            bytes: limits.bytes / USER_SHARES,
        };
        Self { total: Arc::new(Pool::new(limits)), users: PerUser::new(), user_limits }
    }

    /// Takes a job whose request holds `bytes` of memory, or refuses it.
    pub fn admit(&self, user: Option<&str>, bytes: usize) -> Result<QueueEntry, Error> {
        let mut entry = QueueEntry { pools: Vec::new(), bytes };
        if let Some(user) = user {
            entry.join(self.pool_of(user)).map_err(|reached| match reached {
                Reached::Jobs => Error::busy("You have too many jobs waiting", "user_queued"),
                Reached::Bytes => Error::busy("Your unfinished jobs are too large", "your share of queue_bytes"),
            })?;
        }
        entry.join(self.total.clone()).map_err(|reached| match reached {
            Reached::Jobs => Error::busy("The server has too many jobs waiting", "max_queued"),
            Reached::Bytes => Error::busy("The server is busy with large jobs", "queue_bytes"),
        })?;
        Ok(entry)
    }

    /// Takes a job that was accepted earlier, whatever the limits say.
    pub fn readmit(&self, user: Option<&str>, bytes: usize) -> QueueEntry {
        let pools: Vec<_> = user.map(|user| self.pool_of(user)).into_iter().chain([self.total.clone()]).collect();
        pools.iter().for_each(|pool| pool.load.lock().add(bytes));
        QueueEntry { pools, bytes }
    }

    /// How many jobs run, and how many wait.
    pub fn counts(&self) -> (usize, usize) {
        let running = self.total.limits.running - self.total.running.available_permits();
        (running, self.total.load.lock().jobs.saturating_sub(running))
    }

    fn pool_of(&self, user: &str) -> Arc<Pool> {
        self.users.get_or_create(user, || Pool::new(self.user_limits))
    }
}

impl Load {
    fn add(&mut self, bytes: usize) {
        self.jobs += 1;
        self.bytes += bytes;
    }
}

impl Pool {
    fn new(limits: Limits) -> Self {
        Self { limits, running: Arc::new(Semaphore::new(limits.running)), load: Mutex::default() }
    }
}

impl QueueEntry {
    fn join(&mut self, pool: Arc<Pool>) -> Result<(), Reached> {
        let mut load = pool.load.lock();
        if load.jobs >= pool.limits.running + pool.limits.waiting {
            return Err(Reached::Jobs);
        }
        // An idle pool takes any request, or sending it again could never succeed.
        if load.jobs > 0 && load.bytes + self.bytes > pool.limits.bytes {
            return Err(Reached::Bytes);
        }
        load.add(self.bytes);
        drop(load);
        self.pools.push(pool);
        Ok(())
    }

    /// Joins the line at once, so that jobs run in the order of these calls.
    pub fn take_turn(&self) -> Turn {
        let pools = self.pools.clone();
        let permits = async move {
            let mut permits = Vec::new();
            for pool in pools {
                permits.push(pool.running.clone().acquire_owned().await.expect("the semaphore is never closed"));
            }
            permits
        };
        // Tokio would otherwise put off the first poll of a task that has done much.
        let mut turn = Turn(maybe_done(tokio::task::unconstrained(permits).boxed()));
        turn.has_come();
        turn
    }
}

impl Turn {
    pub fn has_come(&mut self) -> bool {
        self.wait().now_or_never().is_some()
    }

    /// Cancel-safe.
    pub async fn wait(&mut self) {
        (&mut self.0).await;
    }
}

impl Drop for QueueEntry {
    fn drop(&mut self) {
        for pool in &self.pools {
            let mut load = pool.load.lock();
            load.jobs -= 1;
            load.bytes -= self.bytes;
        }
    }
}
