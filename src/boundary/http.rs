//! A request that TypeScript sends for the engine, since it has the user's `fetch`, headers, files and keys.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
#[cfg(test)]
use ts_rs::TS;

use super::command::AgentAddress;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(TS))]
pub struct HttpRequest {
    pub method: &'static str,
    pub path: String,
    pub accept: Accept,
    /// The user that a write is for. The server refuses it for anyone else.
    pub user: Option<String>,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub enum Accept {
    Json,
    Stream,
    /// A stream through the browser's own `EventSource`.
    EventSource,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(TS))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Body {
    None,
    /// The key of `signer` signs it.
    Json {
        json: String,
        signer: Option<AgentAddress>,
    },
    /// The clip's start request. Large files go by reference if `part_bytes` is above 0, and inline otherwise.
    Start {
        id: Rc<str>,
        attempt: u64,
        part_bytes: u64,
    },
    /// A range of the clip's large file number `file`.
    Part {
        id: Rc<str>,
        file: usize,
        start: u64,
        end: u64,
    },
}

/// Why a request got no answer.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(TS))]
#[serde(rename_all = "camelCase")]
pub enum SendFailure {
    /// What `fetch` said.
    Network(String),
    /// A mistake in the client's options, which no repeat would mend.
    Invalid { message: String, suggestion: String },
    /// Neither memory nor the cache has the start request any more.
    RequestLost,
    /// The browser cannot read an attached file.
    FileLost,
}
