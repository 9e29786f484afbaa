//! How many jobs run and wait on this node, in all and for each user.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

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
    running: Semaphore,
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

/// The right to run.
pub struct JobPermit<'a> {
    _permits: Vec<SemaphorePermit<'a>>,
}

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
            let pool = self.users.get_or_create(user, || Pool::new(self.user_limits));
            entry.join(pool).map_err(|reached| match reached {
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
}

impl Pool {
    fn new(limits: Limits) -> Self {
        Self { limits, running: Semaphore::new(limits.running), load: Mutex::default() }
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
        load.jobs += 1;
        load.bytes += self.bytes;
        drop(load);
        self.pools.push(pool);
        Ok(())
    }

    /// The permit, if the job need not wait for it.
    pub fn try_permit(&self) -> Option<JobPermit<'_>> {
        let permits = self.pools.iter().map(|pool| pool.running.try_acquire().ok());
        Some(JobPermit { _permits: permits.collect::<Option<_>>()? })
    }

    pub async fn permit(&self) -> JobPermit<'_> {
        let mut permits = Vec::new();
        for pool in &self.pools {
            permits.push(pool.running.acquire().await.expect("the semaphore is never closed"));
        }
        JobPermit { _permits: permits }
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
