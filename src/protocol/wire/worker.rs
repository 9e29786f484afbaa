//! What a worker and the server exchange when the worker writes to a clip in requests of its own.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ID;

/// The credential for one run of one clip. It comes as `writer` in the server's request to a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Writer {
    pub url: String,
    pub token: String,
}

/// The body of `POST {url}/claim`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClaimRequest {
    /// A random id of the worker's own.
    #[schemars(regex(pattern = ID))]
    pub claim: String,
    /// The claim that has detached the job, for the process that goes on with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = ID))]
    pub after: Option<String>,
    /// How long the worker may be silent, in place of the server's setting.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 100, max = 3_600_000))]
    pub lease_ms: Option<u64>,
}

/// The answer to a claim.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claimed {
    /// It rises each time that the job is sent.
    pub run: u32,
    pub lease_ms: u64,
    /// In the order in which they were made.
    pub checkpoints: Vec<Checkpoint>,
}

/// A step that is done, or a question that is closed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Checkpoint {
    Step {
        step: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Value>,
    },
    Answer {
        ask: String,
        /// Absent if the question timed out.
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<Value>,
    },
}

/// The answer to `POST {url}/lines`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Written {
    /// How many of this claim's lines are stored.
    pub lines: u64,
}
