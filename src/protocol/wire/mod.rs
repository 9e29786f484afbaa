//! Every request and message as a serde type. `schema.json` and `js/wire.ts` are generated from these, and the server
//! validates against the same schemas.

mod agents;
mod clip;
mod control;
mod error;
#[cfg(test)]
mod generate;
mod list;
mod raw;
mod worker;

pub use agents::*;
pub use clip::*;
pub use control::*;
pub use error::*;
pub use list::*;
pub use raw::RawJson;
pub use worker::*;

const ID: &str = "^[A-Za-z0-9_-]{1,96}$";
