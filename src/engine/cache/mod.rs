//! The cache, over a transactional store of keys and values. It never holds up a stream for long, and no stream fails
//! because of it.

pub mod keys;
mod store;
mod writer;

pub use self::store::{CACHE_TIMEOUT_MS, Cache, Subject};
pub use self::writer::{Head, Urgency, Writer};
