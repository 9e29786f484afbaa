//! Starting, cancelling and erasing clips. Every step is conditional on the epoch that was read, and is tried again when
//! another request or node got there first.

mod job;
mod queue;
mod request;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use paperclip_protocol::VERSION;
use serde_json::Value;

use crate::auth::Caller;
use crate::reading::Kind;
use crate::server::Node;
use crate::store::{Append, Appended, End, Header, Lease, Log, NewLog};
use crate::upkeep::Holder;
use crate::validation::{Shape, check_id, parse_json};
use crate::wire::{CancelRequest, FrameBody};
use crate::{Error, ErrorCode, frames};
pub use queue::Queue;
use request::Start;

/// The URL that cancels or erases a clip of such an id would lead elsewhere.
const ENDPOINTS: [&str; 4] = ["hello", "start", "stream", "files"];

pub fn not_found() -> Error {
    Error::new(ErrorCode::NotFound, "The clip is unknown, has expired or belongs to someone else")
}

fn cancelled() -> Error {
    Error::new(ErrorCode::Cancelled, "The job was cancelled")
}

fn handshake(attempt: u32, meta: Option<Value>) -> Bytes {
    frames::frame(FrameBody::Handshake { version: VERSION.into(), attempt, meta })
}

fn check_clip_id(id: &str) -> Result<(), Error> {
    check_id("clip_id", id)?;
    match Kind::of(id) {
        Kind::Clip if ENDPOINTS.contains(&id) => {
            Err(Error::invalid("/clip_id", format!("`{id}` names an endpoint; choose another id")))
        }
        Kind::Clip => Ok(()),
        _ => Err(Error::invalid("/clip_id", "`chn_` and `pc-` begin the ids of channels and sessions, not of clips")),
    }
}

/// Starts the clip or joins it, and returns its id.
pub async fn start(node: Arc<Node>, caller: Caller, body: Vec<u8>) -> Result<String, Error> {
    let crashed = |_| Error::new(ErrorCode::Failed, "The server could not start the job");
    let parser = node.clone();
    let start = tokio::task::spawn_blocking(move || Start::parse(&parser, caller, &body)).await.map_err(crashed)??;
    // A task of its own, so that a closed connection cannot leave a log without a job.
    node.jobs.clone().spawn(begin(node, start)).await.map_err(crashed)?
}

async fn begin(node: Arc<Node>, start: Start) -> Result<String, Error> {
    let (id, attempt) = (start.id.clone(), start.header.attempt);
    loop {
        let earlier = node.store.log(&id).await?;
        if let Some(log) = &earlier
            && joins(&start, log)?
        {
            return Ok(id);
        }
        if node.stopping.is_cancelled() {
            return Err(Error::new(ErrorCode::Interrupted, "The server is shutting down").retry_after(1000));
        }
        start.check_uploads(&node).await?;
        let ticket = node.queue.admit(start.bytes)?;
        // The leases come first: a log that has none would stay open for ever if this node died now.
        let ttl = Duration::from_millis(node.config.lease_ms);
        let lease = Holder::new(&node, Lease::Job { clip: id.clone(), attempt }, ttl).await?;
        if let Some(ms) = start.header.cancel_if_unwatched_ms {
            node.store.hold(&Lease::Reader { clip: id.clone(), attempt }, Duration::from_millis(ms)).await?;
        }
        let new = NewLog {
            replaces: earlier.map(|log| log.epoch),
            header: start.header.clone(),
            messages: vec![handshake(attempt, start.job.request.meta.as_ref().and_then(|meta| meta.parse().ok()))],
            end: None,
        };
        if let Some(log) = node.store.create(&id, new).await? {
            let run = job::Run { node: node.clone(), id: id.clone(), epoch: log.epoch };
            node.jobs.spawn(run.drive(start.job, ticket, lease));
            return Ok(id);
        }
    }
}

/// Whether the start is one that the log already answers, as opposed to a retry.
fn joins(start: &Start, log: &Log) -> Result<bool, Error> {
    let same_request = log.header.fingerprint.is_none() || log.header.fingerprint == start.header.fingerprint;
    if !start.caller.owns(log) || !same_request {
        return Err(Error::new(ErrorCode::Conflict, format!("The id {} is in use for another request", start.id)));
    }
    if start.header.attempt <= log.header.attempt {
        return Ok(true);
    }
    match log.end {
        Some(End::Failed) => Ok(false),
        _ => Err(Error::new(ErrorCode::Conflict, "A retry is allowed only after the clip has failed")
            .suggest("Read the clip as it is, or cancel it first.")),
    }
}

/// Returns once the attempt has ended, or can no longer begin.
pub async fn cancel(node: &Node, caller: &Caller, id: &str, body: &[u8]) -> Result<(), Error> {
    static SHAPE: LazyLock<Shape<CancelRequest>> = LazyLock::new(Shape::new);
    check_clip_id(id)?;
    let asked = match body.trim_ascii() {
        [] => None,
        json => SHAPE.read(parse_json(json, node.config.json_depth)?, "")?.attempt,
    };
    loop {
        let earlier = node.store.log(id).await?;
        let attempt = asked.or(earlier.as_ref().map(|log| log.header.attempt)).unwrap_or(1);
        let header = match &earlier {
            None => Header { owner: caller.user(), expires: true, attempt, ..Header::default() },
            Some(log) if !caller.owns(log) || attempt < log.header.attempt => return Ok(()),
            Some(log) if log.end.is_none() => {
                if end(node, id, log, cancelled()).await? && attempt == log.header.attempt {
                    return Ok(());
                }
                continue;
            }
            Some(log) if attempt == log.header.attempt || log.end == Some(End::Completed) => return Ok(()),
            Some(log) => Header { attempt, ..Header::clone(&log.header) },
        };
        // The cancel has overtaken its start, which will find this log and join it.
        let messages = vec![handshake(attempt, None), frames::error_frame(cancelled())];
        let new = NewLog { replaces: earlier.map(|log| log.epoch), header, messages, end: Some(End::Failed) };
        if node.store.create(id, new).await?.is_some() {
            return Ok(());
        }
    }
}

pub async fn delete(node: &Node, caller: &Caller, id: &str) -> Result<(), Error> {
    check_clip_id(id)?;
    let log = node.store.log(id).await?.filter(|log| caller.owns(log)).ok_or_else(not_found)?;
    end(node, id, &log, cancelled()).await?;
    // The log goes last, so that a delete which fails half way can be sent again.
    for file_id in &log.header.files {
        node.uploads.delete(log.header.owner.as_deref(), file_id).await?;
    }
    Ok(node.store.delete(id).await?)
}

/// Fails this attempt if it is still running.
pub async fn end_attempt(node: &Node, id: &str, attempt: u32, error: Error) -> Result<(), Error> {
    if let Some(log) = node.store.log(id).await?.filter(|log| log.end.is_none() && log.header.attempt == attempt) {
        end(node, id, &log, error).await?;
    }
    Ok(())
}

/// The job, on whichever node, sees its log end and stops. False if the log had ended or changed.
async fn end(node: &Node, id: &str, log: &Log, error: Error) -> Result<bool, Error> {
    let code = error.0.code.as_str();
    let messages = vec![frames::error_frame(error)];
    let append = Append { epoch: log.epoch.clone(), messages, end: Some(End::Failed), ..Append::default() };
    let ended = node.store.append(id, append).await? != Appended::Refused;
    if ended {
        tracing::info!(clip_id = id, outcome = code, "job ended");
    }
    Ok(ended)
}
