//! The work that no request asks for: noticing what has died, and expiring old data.

mod expiry;
mod lapses;

pub use expiry::expire_for_ever;
pub use lapses::LapseMonitor;
