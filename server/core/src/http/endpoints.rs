//! The endpoints. They read the request and shape the answer; the rules are in the services that they call.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use paperclip_protocol::VERSION;
use serde_json::json;

use super::body::{self, Limit};
use super::headers::{CLIP_ID, SIGNATURE};
use super::params::{self, Path, Query};
use super::services::{CallerOrGuest, Services};
use crate::auth::Caller;
use crate::clock::now_ms;
use crate::error::{Error, ErrorCode};
use crate::ids::{StreamKind, check_id};
use crate::reading::{Cursor, ReadOptions, ReadRequest};
use crate::uploads::MAX_PARTS;
use crate::wire::{Hello, Published};

pub type Shared = State<Arc<Services>>;
pub type Answer = Result<Response, Error>;

pub const SMALL_BODY_BYTES: usize = 4096;
/// A file passes through in pieces, and takes about this much memory on its way.
pub const TRANSFER_BYTES: usize = 192 << 10;

pub async fn wrong_method(request: Request) -> impl IntoResponse {
    let message = format!("This endpoint does not take {} requests.", request.method());
    (StatusCode::METHOD_NOT_ALLOWED, Error::new(ErrorCode::ValidationFailed, message))
}

pub async fn hello(State(services): Shared, CallerOrGuest(caller): CallerOrGuest) -> impl IntoResponse {
    let hello = Hello {
        version: VERSION.into(),
        time: now_ms(),
        heartbeat_ms: services.config.heartbeat_ms,
        max_streams: services.config.max_streams,
        limits: services.config.limits(),
        user: caller.user().map(Into::into),
    };
    ([(CACHE_CONTROL, "no-store")], Json(hello))
}

pub async fn start(State(services): Shared, caller: Caller, query: Query, request: Request) -> Answer {
    let options = ReadOptions { live: true, ..query.read_options()? };
    let accept = request.headers().get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // Some HTTP libraries add `*/*` to the type that they were given.
    let wants_json = accept.split(',').next().is_some_and(body::is_json) && !accept.contains("text/event-stream");
    let memory = services.memory_of(&caller);
    let limit = Limit { what: "The request", name: "request_bytes", bytes: services.config.request_bytes };
    let headers = request.headers().clone();
    let body = body::read(request, limit, &memory).await?;
    let clip_id = services.starter.clone().start(caller.clone(), memory, body, headers).await?;
    if wants_json {
        return Ok(accepted(clip_id));
    }
    let header = [(CLIP_ID, clip_id.clone())];
    let request = ReadRequest { cursors: vec![Cursor::start(clip_id)], agents: Vec::new(), options };
    Ok((header, events(&services, caller, request).await).into_response())
}

pub fn accepted(clip_id: String) -> Response {
    (StatusCode::ACCEPTED, [(CLIP_ID, clip_id.clone())], Json(json!({ "clip_id": clip_id }))).into_response()
}

pub async fn stream(
    State(services): Shared,
    CallerOrGuest(caller): CallerOrGuest,
    query: Query,
    headers: HeaderMap,
) -> Answer {
    let mut cursors = query.cursors(services.config.max_streams)?;
    let (options, agents) = (query.read_options()?, query.agents(&cursors)?);
    if let [only] = &mut cursors[..] {
        params::resume(only, &headers)?;
        if services.readers.is_at_end(&caller, only, options).await {
            return Ok((StatusCode::NO_CONTENT, [(CACHE_CONTROL, "no-store")]).into_response());
        }
    }
    events(&services, caller, ReadRequest { cursors, agents, options }).await
}

pub async fn session_stream(State(services): Shared, caller: Caller, query: Query, headers: HeaderMap) -> Answer {
    let id = query.all("pc_id").next().unwrap_or_default();
    check_id("pc_id", id)?;
    if StreamKind::of(id) != StreamKind::Session {
        return Err(Error::invalid("/pc_id", "A session's id must begin with `pc-`."));
    }
    let mut cursor = Cursor::start(id.into());
    params::resume(&mut cursor, &headers)?;
    let options = ReadOptions { named: true, live: query.flag("live", true)?, ..ReadOptions::default() };
    events(&services, caller, ReadRequest { cursors: vec![cursor], agents: Vec::new(), options }).await
}

async fn events(services: &Services, caller: Caller, request: ReadRequest) -> Answer {
    let memory = services.memory_of(&caller);
    let events = services.readers.open(caller, memory, request).await?;
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache, no-transform"),
        ("x-accel-buffering", "no"),
    ];
    Ok((headers, Body::from_stream(events.map(Ok::<_, Infallible>))).into_response())
}

pub async fn cancel(State(services): Shared, caller: Caller, Path(id): Path<String>, request: Request) -> Answer {
    let limit = Limit { what: "The request", name: "the most bytes in a cancel", bytes: SMALL_BODY_BYTES };
    // It is not held to the caller's share of memory, since a cancel is how they make room.
    let (body, _memory) = body::read(request, limit, &services.memory).await?;
    services.stopper.cancel(&caller, &id, body).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub async fn erase(State(services): Shared, caller: Caller, Path(id): Path<String>) -> Answer {
    services.stopper.erase(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub async fn erase_user(State(services): Shared, caller: Caller) -> Answer {
    uninterrupted(async move { services.stopper.erase_user(caller.user_to_erase()?).await }).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Runs the work in a task of its own, so that a closed connection cannot leave it half done.
pub async fn uninterrupted<T: Send + 'static>(
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    tokio::spawn(work).await.map_err(|_| Error::crashed())?
}

pub async fn upload(
    State(services): Shared,
    caller: Caller,
    Path((id, part)): Path<(String, u32)>,
    request: Request,
) -> Answer {
    check_id("file_id", &id)?;
    if part >= MAX_PARTS {
        return Err(Error::too_large("The upload", "the most parts in a file", MAX_PARTS));
    }
    let _memory = services.memory_of(&caller).try_reserve(TRANSFER_BYTES)?;
    let limit = Limit { what: "This part of the file", name: "part_bytes", bytes: services.config.part_bytes };
    services.uploads.put(caller.user(), &id, part, body::pieces(request, limit)?.boxed()).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// This is for workers, which have the URL's grant in place of a login.
pub async fn download(State(services): Shared, Path(id): Path<String>, query: Query) -> Answer {
    let upload = services.uploads.granted(query.all("grant").next().unwrap_or_default()).await?;
    if upload.id != id || services.uploads.find_problem(&upload).await?.is_some() {
        return Err(Error::new(ErrorCode::NotFound, "The file is unknown or has been erased."));
    }
    Ok(file_response(upload.size, Body::from_stream(services.uploads.read(upload))))
}

/// A browser never takes it for a page, whatever the file holds.
pub fn file_response(size: u64, content: Body) -> Response {
    let headers =
        [(CONTENT_TYPE, "application/octet-stream"), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (CACHE_CONTROL, "no-store")];
    (headers, [(CONTENT_LENGTH, size)], content).into_response()
}

pub async fn send(State(services): Shared, caller: Caller, Path(channel): Path<String>, request: Request) -> Answer {
    let signature = request.headers().get(SIGNATURE).cloned();
    let limit = Limit { what: "The message", name: "message_bytes", bytes: services.config.message_bytes };
    let (body, _memory) = body::read(request, limit, &services.memory_of(&caller)).await?;
    let seq = services.channels.send(&caller, &channel, body, signature.as_ref().map(HeaderValue::as_bytes)).await?;
    Ok(Json(Published { seq }).into_response())
}

pub async fn publish(State(services): Shared, caller: Caller, request: Request) -> Answer {
    let limit = Limit { what: "The envelope", name: "envelope_bytes", bytes: services.config.envelope_bytes };
    let (body, _memory) = body::read(request, limit, &services.memory_of(&caller)).await?;
    let seq = services.sessions.publish(&caller, services.sessions.check(body)?).await?;
    Ok(Json(Published { seq }).into_response())
}
