//! Keeps web pages elsewhere from using the server.

use std::sync::Arc;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_TYPE, HOST, ORIGIN, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use url::{Host, Position, Url};

use super::{CLIP_ID, body};
use crate::server::Node;
use crate::{Config, Error, ErrorCode};

pub fn cors(config: &Config) -> CorsLayer {
    let origins = config.allow_origins.iter().filter_map(|url| origin_of(url).parse().ok());
    CorsLayer::new()
        .allow_origin(AllowOrigin::list(origins))
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .allow_credentials(true)
        .expose_headers([HeaderName::from_static(CLIP_ID), RETRY_AFTER])
        .max_age(Duration::from_secs(7200))
}

/// Also for schemes such as `tauri:`, which `Url::origin` calls opaque.
fn origin_of(url: &Url) -> &str {
    &url[..Position::BeforePath]
}

pub async fn guard(State(node): State<Arc<Node>>, request: Request, next: Next) -> Response {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let headers = request.headers();
    let allowed = check_host(&node.config, headers).and_then(|()| check_origin(&node.config, headers));
    let is_json = text(headers, CONTENT_TYPE.as_str()).is_some_and(body::is_json);
    let wrong_type = method == Method::POST && !is_json && !request.body().is_end_stream();
    let request = request.map(body::lingering);
    let response = match allowed {
        Err(error) => (StatusCode::FORBIDDEN, error).into_response(),
        Ok(()) if wrong_type => {
            let error = Error::new(ErrorCode::ValidationFailed, "A POST body needs `Content-Type: application/json`");
            (StatusCode::UNSUPPORTED_MEDIA_TYPE, error).into_response()
        }
        Ok(()) => next.run(request).await,
    };
    // The query stays out of the log: a download's holds its grant.
    let (path, status) = (uri.path(), response.status().as_u16());
    match status {
        400.. => tracing::info!(%method, path, status, "refused"),
        _ => tracing::debug!(%method, path, status, "answered"),
    }
    response
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Without logins, a page whose name has been pointed at 127.0.0.1 would count as our own origin.
fn check_host(config: &Config, headers: &HeaderMap) -> Result<(), Error> {
    if config.jwt_secret.is_some() {
        return Ok(());
    }
    let known = |url: Url| match url.host() {
        Some(Host::Ipv4(address)) if address.is_loopback() => true,
        Some(Host::Ipv6(address)) if address.is_loopback() => true,
        Some(Host::Domain(name)) if name == "localhost" || name.ends_with(".localhost") => true,
        host => config.allow_origins.iter().chain(&config.public_url).any(|listed| listed.host() == host),
    };
    let hosts = [HOST.as_str(), "x-forwarded-host"].into_iter().filter_map(|name| text(headers, name));
    match hosts
        .flat_map(|list| list.split(','))
        .find(|host| !Url::parse(&format!("http://{}", host.trim())).is_ok_and(known))
    {
        None => Ok(()),
        Some(host) => {
            Err(Error::new(ErrorCode::Unauthorized, format!("A server without logins does not serve {host}"))
                .suggest("Use localhost, set PAPERCLIP_JWT_SECRET, or list the site with --allow-origin."))
        }
    }
}

fn check_origin(config: &Config, headers: &HeaderMap) -> Result<(), Error> {
    let Some(origin) = text(headers, ORIGIN.as_str()) else { return Ok(()) };
    // The browser's own word also holds behind a proxy that rewrites `Host`. Plain HTTP sites do not get it.
    let is_own = match text(headers, "sec-fetch-site") {
        Some(site) => site == "same-origin",
        None => origin.split_once("://").is_some_and(|(_, host)| {
            [HOST.as_str(), "x-forwarded-host"].iter().any(|name| text(headers, name) == Some(host))
        }),
    };
    if is_own || config.allow_origins.iter().any(|listed| origin_of(listed) == origin) {
        return Ok(());
    }
    Err(Error::new(ErrorCode::Unauthorized, format!("The origin {origin} is not allowed"))
        .suggest("List it with --allow-origin."))
}
