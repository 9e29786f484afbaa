//! The engine's JSON. Its own types are written and read through serde, and `Json` picks fields from the wire.

mod deserializer;
mod raw;

pub use self::deserializer::from_json;
pub use self::raw::{RawJson, to_json};
pub use crate::protocol::json::Json;
