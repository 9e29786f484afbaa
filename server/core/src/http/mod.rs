//! The router, and what every request passes through.

mod body;
mod endpoints;
mod headers;
mod jobs;
mod origins;
mod params;
mod services;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::header::VARY;
use axum::http::{HeaderValue, Method};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::Response;
use axum::routing::{delete, get, post, put};
use paperclip_protocol::VERSION;

use self::origins::OriginPolicy;
pub use self::services::Services;

pub fn router(services: Services) -> Router {
    let origins = Arc::new(OriginPolicy::new(services.config.clone()));
    // A request meets these layers from the last to the first.
    Router::new()
        .route("/api/v1/clip/hello", get(endpoints::hello))
        .route("/api/v1/clip/start", post(endpoints::start))
        .route("/api/v1/clip/stream", get(endpoints::stream).post(endpoints::stream))
        .route("/api/v1/clip/{clip_id}/cancel", post(endpoints::cancel))
        .route("/api/v1/clip/{clip_id}/retry", post(jobs::retry))
        .route("/api/v1/clip/{clip_id}/answer", post(jobs::answer))
        .route("/api/v1/clip/{clip_id}/request", get(jobs::request))
        .route("/api/v1/clip/{clip_id}/attachments/{index}", get(jobs::attachment))
        .route("/api/v1/clip/{clip_id}", delete(endpoints::erase))
        .route("/api/v1/clip/user/data", delete(endpoints::erase_user))
        .route("/api/v1/clip/files/{file_id}", get(endpoints::download))
        .route("/api/v1/clip/files/{file_id}/{part}", put(endpoints::upload))
        .route("/api/v1/clip/channels/{channel}/messages", post(endpoints::send))
        .route("/api/agent/publish", post(endpoints::publish))
        .route("/api/agent/stream", get(endpoints::session_stream))
        .method_not_allowed_fallback(endpoints::wrong_method)
        .route_layer(from_fn(body::require_json))
        .merge(writer_router())
        .route_layer(origins.cors())
        .route_layer(from_fn_with_state(origins, origins::refuse_other_sites))
        .route_layer(from_fn(mark_and_log))
        .with_state(Arc::new(services))
}

/// These take a body of any type. A form on another site cannot send the token that they need.
fn writer_router() -> Router<Arc<Services>> {
    Router::new()
        .route("/api/v1/clip/{clip_id}/writer/claim", post(jobs::claim))
        .route("/api/v1/clip/{clip_id}/writer/lines", post(jobs::write))
        .route("/api/v1/clip/{clip_id}/writer/heartbeat", post(jobs::heartbeat))
        .route("/api/v1/clip/{clip_id}/writer/request", get(jobs::request_for_worker))
        .route("/api/v1/clip/{clip_id}/writer/attachments/{index}", get(jobs::attachment_for_worker))
        .method_not_allowed_fallback(endpoints::wrong_method)
}

async fn mark_and_log(request: Request, next: Next) -> Response {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let mut response = next.run(request.map(body::drained_on_drop)).await;
    response.headers_mut().insert(headers::PROTOCOL, HeaderValue::from_static(VERSION));
    if method == Method::GET {
        // A service worker's `cache.put` refuses such an answer, which would be stale or another user's.
        response.headers_mut().insert(VARY, HeaderValue::from_static("*"));
    }
    // The query stays out of the log: a download's holds its grant.
    let (path, status) = (uri.path(), response.status().as_u16());
    let is_usual = response.extensions().get::<jobs::UsualRefusal>().is_some();
    match status {
        400.. if !is_usual => tracing::info!(%method, path, status, "refused"),
        _ => tracing::debug!(%method, path, status, "answered"),
    }
    response
}
