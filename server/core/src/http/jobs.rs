//! The endpoints of a stored job: those of its owner, and those of its worker.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use bytes::Bytes;
use futures_util::StreamExt;
use serde_json::json;

use super::body::{self, Limit};
use super::endpoints::{Answer, SMALL_BODY_BYTES, Shared, TRANSFER_BYTES, accepted, file_response, uninterrupted};
use super::params::{Path, Query};
use super::services::Services;
use crate::auth::{Caller, bearer_token};
use crate::error::{Error, ErrorCode};
use crate::ids::check_clip_id;
use crate::jobs::StoredJob;
use crate::json::{children, push_member, split_member};
use crate::memory::Reservation;
use crate::wire::Written;
use crate::writers::Credential;

/// The longest line, and room for some others.
const WRITE_BYTES: usize = 17 << 20;
/// A line is held as it came, as decoded text, as frames, and on its way to the store.
const COPIES_OF_A_WRITE: usize = 4;

/// Marks a refusal that is no sign of trouble, and so is logged like an answer.
#[derive(Clone)]
pub struct UsualRefusal;

const SMALL_BODY: Limit =
    Limit { what: "The request", name: "the most bytes in this request", bytes: SMALL_BODY_BYTES };

pub async fn request(State(services): Shared, caller: Caller, Path(id): Path<String>) -> Answer {
    let job = services.runner.records.load_owned(&caller, &id).await?;
    let memory = services.memory_of(&caller).try_reserve(job.state.request_bytes)?;
    Ok(json_response(services.runner.requests.json(&job).await?.into(), memory))
}

pub async fn attachment(State(services): Shared, caller: Caller, Path((id, index)): Path<(String, usize)>) -> Answer {
    download(&services, &services.runner.records.load_owned(&caller, &id).await?, index).await
}

pub async fn retry(State(services): Shared, caller: Caller, Path(id): Path<String>, request: Request) -> Answer {
    let headers = request.headers().clone();
    let (body, _memory) = body::read(request, SMALL_BODY, &services.memory_of(&caller)).await?;
    Ok(accepted(services.starter.clone().retry(caller, id, body, headers).await?))
}

pub async fn answer(State(services): Shared, caller: Caller, Path(id): Path<String>, request: Request) -> Answer {
    let headers = request.headers().clone();
    let limit = Limit { what: "The answer", name: "envelope_bytes", bytes: services.config.envelope_bytes };
    let (body, _memory) = body::read(request, limit, &services.memory_of(&caller)).await?;
    uninterrupted(async move { services.questions.answer(&caller, &id, body, &headers).await }).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub async fn claim(State(services): Shared, Path(id): Path<String>, request: Request) -> Answer {
    let credential = credential(id, request.headers())?;
    let (body, _memory) = body::read(request, SMALL_BODY, &services.memory).await?;
    let (claimed, memory) = uninterrupted(async move { services.writers.claim(&credential, body).await }).await?;
    Ok(json_response(claimed, memory))
}

pub async fn write(State(services): Shared, Path(id): Path<String>, query: Query, request: Request) -> Answer {
    let credential = credential(id, request.headers())?;
    // Before the body is read, so that a stranger takes no memory.
    let job = services.writers.authorize(&credential).await?;
    let from = query.all("from").last().and_then(|from| from.parse().ok()).ok_or_else(|| {
        Error::invalid("/from", "The request needs `from`: the number of lines that this writer has sent before.")
    })?;
    let limit = Limit { what: "The write", name: "the most bytes in a write", bytes: WRITE_BYTES };
    let (body, mut memory) = body::read(request, limit, &services.memory.for_user(job.owner())).await?;
    memory.try_grow_to(COPIES_OF_A_WRITE * body.len())?;
    let lines = services.writers.write(&credential, job, claim_id(&query), from, &body).await?;
    Ok(Json(Written { lines }).into_response())
}

pub async fn heartbeat(State(services): Shared, Path(id): Path<String>, query: Query, headers: HeaderMap) -> Answer {
    match services.writers.heartbeat(&credential(id, &headers)?, claim_id(&query)).await {
        Ok(()) => Ok(StatusCode::NO_CONTENT.into_response()),
        // A worker learns from this that its run is over, so every job that goes well has one.
        Err(error) if error.0.code == ErrorCode::Conflict => Ok((Extension(UsualRefusal), error).into_response()),
        Err(error) => Err(error),
    }
}

/// The request as a worker was sent it, but for its files' contents.
pub async fn request_for_worker(State(services): Shared, Path(id): Path<String>, headers: HeaderMap) -> Answer {
    let job = services.writers.authorize_reading(&credential(id, &headers)?).await?;
    let memory = services.memory.for_user(job.owner()).try_reserve(job.state.request_bytes)?;
    let mut request = Vec::from(services.runner.requests.json(&job).await?);
    let mut members = children(str::from_utf8(&request).unwrap_or_default());
    let has_files = members.any(|member| split_member(member).0 == "file_attachments");
    drop(members);
    let added = [("clip_id", json!(job.id)), ("attempt", json!(job.log.header.attempt)), ("user", json!(job.owner()))];
    for (name, value) in added.into_iter().chain((!has_files).then(|| ("file_attachments", json!([])))) {
        push_member(&mut request, name, value.to_string().as_bytes());
    }
    Ok(json_response(request, memory))
}

pub async fn attachment_for_worker(
    State(services): Shared,
    Path((id, index)): Path<(String, usize)>,
    headers: HeaderMap,
) -> Answer {
    download(&services, &services.writers.authorize_reading(&credential(id, &headers)?).await?, index).await
}

fn credential(clip_id: String, headers: &HeaderMap) -> Result<Credential, Error> {
    check_clip_id(&clip_id)?;
    Ok(Credential { clip_id, token: bearer_token(headers).unwrap_or_default().into() })
}

fn claim_id(query: &Query) -> &str {
    query.all("claim").last().unwrap_or_default()
}

async fn download(services: &Services, job: &StoredJob, index: usize) -> Answer {
    let memory = services.memory.for_user(job.owner());
    let (file, inline_memory) = services.runner.requests.attachment(job, index, &memory).await?;
    let held = (inline_memory, memory.try_reserve(TRANSFER_BYTES)?);
    let pieces = file.stream().inspect(move |_| _ = &held);
    Ok(file_response(file.size, Body::from_stream(pieces)))
}

/// The memory is held until the socket has taken the JSON.
fn json_response(json: Vec<u8>, memory: Reservation) -> Response {
    struct Counted {
        json: Vec<u8>,
        _memory: Reservation,
    }
    impl AsRef<[u8]> for Counted {
        fn as_ref(&self) -> &[u8] {
            &self.json
        }
    }
    let headers = [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")];
    (headers, Bytes::from_owner(Counted { json, _memory: memory })).into_response()
}
