//! Workers that write to a clip in requests of their own. Each request reads the job's record and changes it, so any
//! node can take any of them, and a restart between two loses nothing.

mod access;
mod batch;
mod claims;
mod writes;

pub use access::{Credential, Writers};
