//! The engine's reads and writes, carried out in IndexedDB.

mod database;
mod read;
mod sample;
mod write;

pub use self::database::Database;
pub use self::read::{read, stored_request, value};
pub use self::write::{request_persistence, takes_blob, write};
