//! A change to a job, as `store.lua` takes it.

use paperclip_core::store::{History, JobChange, LOG_OVERHEAD_BYTES, Result, Standing, new_epoch};
use serde::Serialize;

use crate::page;

/// All of the change but its contents, which are too large to pass through the script's JSON parser. An empty string
/// stands for none.
#[derive(Serialize)]
struct Plan<'a> {
    kind: &'static str,
    epoch: &'a str,
    version: u64,
    history: String,
    keep: u64,
    header: String,
    owner: &'a str,
    overhead: u64,
    ending: &'static str,
    standing: Standing,
    /// As JSON.
    tags: String,
    entries: Vec<&'a str>,
    hold: Vec<(String, u128)>,
    release: Vec<String>,
    needs_room: bool,
    wakes_watchers: bool,
}

/// The plan, and the arguments that follow it.
pub fn arguments(change: &JobChange) -> Result<(String, Vec<&[u8]>)> {
    let (kind, keep, header, handshake) = match &change.history {
        History::Continue => ("continue", 0, None, &[][..]),
        History::Begin(header) => ("begin", 0, Some(header), &[][..]),
        History::Rewind { keep } => ("rewind", *keep, None, &[][..]),
        History::Retry { keep, header, handshake } => ("retry", *keep, Some(header), &handshake[..]),
    };
    let hold = change.hold.iter().map(|(lease, ttl)| Ok((serde_json::to_string(lease)?, ttl.as_millis())));
    let plan = Plan {
        kind,
        epoch: change.epoch.as_deref().unwrap_or_default(),
        version: change.version,
        history: new_epoch().to_string(),
        keep,
        header: header.map(serde_json::to_string).transpose()?.unwrap_or_default(),
        owner: header.and_then(|header| header.owner.as_deref()).unwrap_or_default(),
        overhead: LOG_OVERHEAD_BYTES,
        ending: page::ending(change.end),
        standing: change.standing,
        tags: serde_json::to_string(&change.tags)?,
        entries: change.entries.iter().map(|(name, _)| name.as_str()).collect(),
        hold: hold.collect::<Result<_>>()?,
        release: change.release.iter().map(serde_json::to_string).collect::<serde_json::Result<_>>()?,
        needs_room: change.needs_room(),
        wakes_watchers: change.wakes_watchers,
    };
    let contents = change.entries.iter().map(|(_, content)| content).chain(&change.messages).map(AsRef::as_ref);
    Ok((serde_json::to_string(&plan)?, [&change.state[..], handshake].into_iter().chain(contents).collect()))
}
