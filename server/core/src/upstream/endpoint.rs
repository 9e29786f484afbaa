//! A backend's URL and key, and the HTTP client that calls it.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, redirect};
use serde::Serialize;
use tokio::time::timeout;
use url::Url;

use super::failure;
use crate::error::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// How a backend takes its key.
#[derive(Clone, Copy)]
pub enum KeyHeader {
    Bearer,
    Named(&'static str),
}

pub struct Endpoint {
    pub url: Url,
    /// How long the backend may send nothing before its job ends as `CLIP_TIMEOUT`.
    pub silence: Duration,
    key: Option<String>,
    client: Client,
}

impl Endpoint {
    /// Long enough for a model that thinks before its first byte.
    pub const DEFAULT_SILENCE: Duration = Duration::from_secs(300);

    /// Every request carries `headers` and the key.
    pub fn new(url: Url, key: Option<&str>, key_header: KeyHeader, mut headers: HeaderMap) -> Result<Self, String> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err("the upstream's URL must start with http:// or https://".into());
        }
        let key = key.map(str::trim).filter(|key| !key.is_empty());
        if let Some(key) = key {
            let (name, value) = match key_header {
                KeyHeader::Bearer => (AUTHORIZATION, format!("Bearer {key}")),
                KeyHeader::Named(name) => (HeaderName::from_static(name), key.to_owned()),
            };
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| "the upstream's key has a character that a header cannot carry")?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        crate::tls::install();
        // No limit on the whole request, which would cut a healthy stream. A redirect would carry the key elsewhere.
        let client = Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::none())
            .default_headers(headers)
            .build()
            .map_err(|cause| format!("cannot set up the upstream's HTTP client: {cause}"))?;
        Ok(Self { url, silence: Self::DEFAULT_SILENCE, key: key.map(Into::into), client })
    }

    /// Returns the answer, whatever its status.
    pub async fn post(&self, body: &impl Serialize) -> Result<Response, Error> {
        let sent = timeout(self.silence, self.client.post(self.url.clone()).json(body).send()).await;
        sent.map_err(|_| failure::silent(self.silence))?.map_err(failure::unreachable)
    }

    /// Upstreams echo what they were sent, and users read these words.
    pub fn without_key(&self, mut error: Error) -> Error {
        let body = &mut error.0;
        for text in [&mut body.message].into_iter().chain(&mut body.suggestion) {
            if let Some(key) = &self.key {
                *text = text.replace(key, "[key]");
            }
            text.truncate(text.floor_char_boundary(failure::MAX_MESSAGE_BYTES));
        }
        error
    }
}
