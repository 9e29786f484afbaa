//! The fields of a channel message that the server acts on. The rest is passed on as text.

use serde::Deserialize;
use serde_json::Number;
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub struct Message<'a> {
    pub channel: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub from: String,
    pub to: Option<String>,
    pub sequence_id: u64,
    pub timestamp: Number,
    /// It is read only so that a number which clients could not take as a `seq` is refused.
    #[serde(rename = "replay_of")]
    _replay_of: Option<u64>,
    #[serde(borrow)]
    payload: Option<&'a RawValue>,
}

impl Message<'_> {
    pub fn payload(&self) -> &str {
        self.payload.map_or("null", RawValue::get)
    }
}
