//! Keeps pages on other sites from using the server.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::header::{ORIGIN, RETRY_AFTER};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use url::{Host, Position, Url};

use super::headers::{CLIP_ID, PROTOCOL};
use crate::config::Config;
use crate::error::{Error, ErrorCode};

const HOST_HEADERS: [&str; 2] = ["host", "x-forwarded-host"];
const WARNING_INTERVAL: Duration = Duration::from_secs(60);
/// Callers choose these names, so only so many and so much of each are remembered.
const MAX_WARNED_SITES: usize = 100;
const MAX_SITE_BYTES: usize = 256;

pub struct OriginPolicy {
    config: Arc<Config>,
    /// When the log last named each refused site.
    warned: Mutex<HashMap<String, Instant>>,
}

pub async fn refuse_other_sites(State(policy): State<Arc<OriginPolicy>>, request: Request, next: Next) -> Response {
    match policy.check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(error) => (StatusCode::FORBIDDEN, error.suggest("Open the app at its usual address.")).into_response(),
    }
}

impl OriginPolicy {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, warned: Mutex::default() }
    }

    pub fn cors(&self) -> CorsLayer {
        let origins = self.config.allow_origins.iter().filter_map(|url| origin_of(url).parse().ok());
        CorsLayer::new()
            .allow_origin(AllowOrigin::list(origins))
            .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .allow_credentials(true)
            .expose_headers([CLIP_ID, RETRY_AFTER, PROTOCOL])
            .max_age(Duration::from_secs(7200))
    }

    fn check(&self, headers: &HeaderMap) -> Result<(), Error> {
        if let Some(host) = self.foreign_host(headers) {
            if let Some(host) = self.due_for_warning(host) {
                tracing::warn!(host, "refused a host: set PAPERCLIP_JWT_SECRET, or list the site with --allow-origin");
            }
            return Err(Error::new(ErrorCode::Unauthorized, format!("This server does not answer at {host}.")));
        }
        if let Some(origin) = self.foreign_origin(headers) {
            if let Some(origin) = self.due_for_warning(origin) {
                tracing::warn!(origin, "refused a page of another origin: list it with --allow-origin if it is yours");
            }
            return Err(Error::new(ErrorCode::Unauthorized, format!("Pages of {origin} may not use this server.")));
        }
        Ok(())
    }

    /// Without logins, a page whose name has been pointed at 127.0.0.1 would count as our own origin.
    fn foreign_host<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        let Config { allow_origins, public_url, .. } = &*self.config;
        if self.config.has_logins() {
            return None;
        }
        let is_known = |url: Url| match url.host() {
            Some(Host::Ipv4(address)) if address.is_loopback() => true,
            Some(Host::Ipv6(address)) if address.is_loopback() => true,
            Some(Host::Domain(name)) if name == "localhost" || name.ends_with(".localhost") => true,
            host => allow_origins.iter().chain(public_url).any(|listed| listed.host() == host),
        };
        let mut hosts = HOST_HEADERS.iter().filter_map(|name| text(headers, name)).flat_map(|list| list.split(','));
        hosts.find(|host| !Url::parse(&format!("http://{}", host.trim())).is_ok_and(is_known))
    }

    fn foreign_origin<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        let origin = text(headers, ORIGIN.as_str())?;
        // The browser's own word also holds behind a proxy that rewrites `Host`. Plain HTTP sites do not get it.
        let is_own = match text(headers, "sec-fetch-site") {
            Some(site) => site == "same-origin",
            None => origin
                .split_once("://")
                .is_some_and(|(_, host)| HOST_HEADERS.iter().any(|name| text(headers, name) == Some(host))),
        };
        let is_listed = self.config.allow_origins.iter().any(|listed| origin_of(listed) == origin);
        (!is_own && !is_listed).then_some(origin)
    }

    /// The site's name for the log, unless that has named it lately.
    fn due_for_warning<'a>(&self, site: &'a str) -> Option<&'a str> {
        let site = &site[..site.floor_char_boundary(MAX_SITE_BYTES)];
        let mut warned = self.warned.lock();
        warned.retain(|_, at| at.elapsed() < WARNING_INTERVAL);
        if warned.len() == MAX_WARNED_SITES || warned.contains_key(site) {
            return None;
        }
        warned.insert(site.into(), Instant::now());
        Some(site)
    }
}

/// Also for schemes such as `tauri:`, which `Url::origin` calls opaque.
fn origin_of(url: &Url) -> &str {
    &url[..Position::BeforePath]
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
