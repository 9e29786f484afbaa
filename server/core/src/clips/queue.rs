//! How many jobs run and wait on this node.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::{Config, Error, ErrorCode};

const RETRY_AFTER_MS: u64 = 2000;

#[derive(Default)]
struct Load {
    jobs: usize,
    bytes: usize,
}

pub struct Queue {
    /// A permit for each running job, handed out in the order of arrival.
    pub slots: Semaphore,
    limit: Load,
    load: Arc<Mutex<Load>>,
}

/// A place in the queue, given back when it is dropped.
pub struct Ticket {
    load: Arc<Mutex<Load>>,
    bytes: usize,
}

impl Queue {
    pub fn new(config: &Config) -> Self {
        let limit = Load { jobs: config.max_jobs + config.max_queued as usize, bytes: config.queue_bytes };
        Self { slots: Semaphore::new(config.max_jobs), limit, load: Arc::default() }
    }

    pub fn admit(&self, bytes: usize) -> Result<Ticket, Error> {
        let full = |limit: &str| {
            let message = format!("The server's job queue is full: {limit} is reached");
            Err(Error::new(ErrorCode::RateLimited, message).retry_after(RETRY_AFTER_MS))
        };
        let mut load = self.load.lock();
        if load.jobs >= self.limit.jobs {
            return full("max_queued");
        }
        // An idle node takes any request, or a retry could never succeed.
        if load.jobs > 0 && load.bytes + bytes > self.limit.bytes {
            return full("queue_bytes");
        }
        *load = Load { jobs: load.jobs + 1, bytes: load.bytes + bytes };
        Ok(Ticket { load: self.load.clone(), bytes })
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut load = self.load.lock();
        *load = Load { jobs: load.jobs - 1, bytes: load.bytes - self.bytes };
    }
}
