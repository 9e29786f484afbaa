//! The endpoints. They read the request and shape the answer; the rules are in the modules that they call.

mod body;
mod guard;
mod params;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post, put};
use axum::{Json, Router, middleware};
use futures_util::StreamExt;
use paperclip_protocol::VERSION;
use serde_json::json;

use crate::auth::Caller;
use crate::clock::now_ms;
use crate::reading::{self, Cursor, Kind, Reading};
use crate::server::Node;
use crate::uploads::MAX_PARTS;
use crate::validation::check_id;
use crate::wire::{Hello, Published};
use crate::{Error, ErrorCode, channels, clips, sessions};
use body::Limit;
use params::{Path, Query};

type Shared = State<Arc<Node>>;
type Answer = Result<Response, Error>;

const CLIP_ID: &str = "x-clip-id";

pub fn router(node: Arc<Node>) -> Router {
    Router::new()
        .route("/api/v1/clip/hello", get(hello))
        .route("/api/v1/clip/start", post(start))
        .route("/api/v1/clip/stream", get(stream))
        .route("/api/v1/clip/{clip_id}/cancel", post(cancel))
        .route("/api/v1/clip/{clip_id}", delete(erase))
        .route("/api/v1/clip/files/{file_id}", get(download))
        .route("/api/v1/clip/files/{file_id}/{part}", put(upload))
        .route("/api/v1/clip/channels/{channel}/messages", post(send))
        .route("/api/agent/publish", post(publish))
        .route("/api/agent/stream", get(session_stream))
        .method_not_allowed_fallback(wrong_method)
        .route_layer(middleware::from_fn_with_state(node.clone(), guard::guard))
        .route_layer(guard::cors(&node.config))
        .with_state(node)
}

async fn wrong_method(request: Request) -> impl IntoResponse {
    let message = format!("This endpoint does not take {}", request.method());
    (StatusCode::METHOD_NOT_ALLOWED, Error::new(ErrorCode::ValidationFailed, message))
}

async fn hello(State(node): Shared, caller: Caller) -> impl IntoResponse {
    let hello = Hello {
        version: VERSION.into(),
        time: now_ms(),
        heartbeat_ms: node.config.heartbeat_ms,
        max_streams: node.config.max_streams,
        limits: node.config.limits(),
        user: caller.user(),
    };
    ([(CACHE_CONTROL, "no-store")], Json(hello))
}

async fn start(State(node): Shared, caller: Caller, query: Query, request: Request) -> Answer {
    let merge = query.flag("merge", false)?;
    let accept = request.headers().get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // Some HTTP libraries add `*/*` to the type that they were given.
    let wants_json = accept.split(',').next().is_some_and(body::is_json) && !accept.contains("text/event-stream");
    let body = body::read(request, Limit("The request", "request_bytes", node.config.request_bytes)).await?;
    let clip_id = clips::start(node.clone(), caller.clone(), body).await?;
    let header = [(CLIP_ID, clip_id.clone())];
    if wants_json {
        return Ok((StatusCode::ACCEPTED, header, Json(json!({ "clip_id": clip_id }))).into_response());
    }
    let reading = Reading { merge, ..Reading::live(Cursor::start(clip_id)) };
    Ok((header, reading::respond(node, caller, reading).await?).into_response())
}

async fn stream(State(node): Shared, caller: Caller, query: Query, headers: HeaderMap) -> Answer {
    let mut cursors = query.cursors(node.config.max_streams)?;
    if let [only] = &mut cursors[..] {
        params::resume(only, &headers)?;
        if reading::is_at_end(&node, &caller, only).await? {
            return Ok((StatusCode::NO_CONTENT, [(CACHE_CONTROL, "no-store")]).into_response());
        }
    }
    let (live, merge) = (query.flag("live", true)?, query.flag("merge", false)?);
    let agents = query.agents(&cursors)?;
    reading::respond(node, caller, Reading { cursors, agents, live, merge, named: false }).await
}

async fn session_stream(State(node): Shared, caller: Caller, query: Query, headers: HeaderMap) -> Answer {
    let id = query.all("pc_id").next().unwrap_or_default();
    check_id("pc_id", id)?;
    if Kind::of(id) != Kind::Session {
        return Err(Error::invalid("/pc_id", "A session's id begins with `pc-`"));
    }
    let mut cursor = Cursor::start(id.into());
    params::resume(&mut cursor, &headers)?;
    let reading = Reading { named: true, live: query.flag("live", true)?, ..Reading::live(cursor) };
    reading::respond(node, caller, reading).await
}

async fn cancel(State(node): Shared, caller: Caller, Path(id): Path<String>, request: Request) -> Answer {
    let body = body::read(request, Limit("The request", "the size of a cancel", 4096)).await?;
    clips::cancel(&node, &caller, &id, &body).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

async fn erase(State(node): Shared, caller: Caller, Path(id): Path<String>) -> Answer {
    clips::delete(&node, &caller, &id).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

async fn upload(
    State(node): Shared,
    caller: Caller,
    Path((id, part)): Path<(String, u32)>,
    request: Request,
) -> Answer {
    check_id("file_id", &id)?;
    if part >= MAX_PARTS {
        return Err(Error::too_large("The upload", "the most parts of a file", MAX_PARTS));
    }
    let pieces = body::pieces(request, Limit("The part", "part_bytes", node.config.part_bytes));
    node.uploads.put(caller.user().as_deref(), &id, part, pieces.boxed()).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// For workers, which have the URL's grant in place of a login.
async fn download(State(node): Shared, Path(id): Path<String>, query: Query) -> Answer {
    let file = node.uploads.granted(query.all("grant").next().unwrap_or_default())?;
    if file.id != id || node.uploads.flaw(&file).await?.is_some() {
        return Err(Error::new(ErrorCode::NotFound, "The file is unknown or has been erased"));
    }
    let headers =
        [(CONTENT_TYPE, "application/octet-stream"), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (CACHE_CONTROL, "no-store")];
    Ok((headers, [(CONTENT_LENGTH, file.size)], Body::from_stream(node.uploads.read(file))).into_response())
}

async fn send(State(node): Shared, caller: Caller, Path(channel): Path<String>, request: Request) -> Answer {
    let signature = request.headers().get("paperclip-signature").cloned();
    let body = body::read(request, Limit("The message", "message_bytes", node.config.message_bytes)).await?;
    let seq = channels::send(&node, &caller, &channel, &body, signature.as_ref().map(|value| value.as_bytes())).await?;
    Ok(Json(Published { seq }).into_response())
}

async fn publish(State(node): Shared, caller: Caller, request: Request) -> Answer {
    let body = body::read(request, Limit("The envelope", "envelope_bytes", node.config.envelope_bytes)).await?;
    let seq = sessions::Checked::parse(&node.config, &body)?.publish(&node, &caller).await?;
    Ok(Json(Published { seq }).into_response())
}
