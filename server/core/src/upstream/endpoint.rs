//! A backend's URL and key, and the HTTP client that calls it.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::stream;
use paperclip_protocol::code::ErrorCode;
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Client, Response};
use serde::Serialize;
use tokio::time::timeout;
use url::Url;

use super::answer::silent;
use super::failure::{Failure, TELL_THE_APP};
use super::json::encoded_len;
use super::report::Report;
use crate::delivery::Delivery;
use crate::error::Error;
use crate::http_client;
use crate::secret::Secret;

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
    pub secret: Secret,
    client: Client,
}

impl Endpoint {
    /// Long enough for a model that thinks before its first byte.
    pub const DEFAULT_SILENCE: Duration = Duration::from_secs(300);

    /// Every request carries `headers` and the key.
    pub fn new(url: Url, key: Option<&str>, key_header: KeyHeader, mut headers: HeaderMap) -> Result<Self, String> {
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
        let secret = Secret::new(key);
        let client = http_client::build(&url, &headers).map_err(|problem| format!("the upstream: {problem}"))?;
        Ok(Self { client, url, silence: Self::DEFAULT_SILENCE, secret })
    }

    /// Returns the answer, whatever its status.
    pub async fn post(&self, body: &impl Serialize, delivery: &Delivery) -> Result<Response, Error> {
        let mut json = Vec::with_capacity(encoded_len(body));
        serde_json::to_writer(&mut json, body).expect("a request has string keys");
        let request = self.client.post(self.url.clone()).headers(delivery.headers.clone());
        let request = request.header(CONTENT_TYPE, "application/json").header(CONTENT_LENGTH, json.len());
        // The body is asked for only once there is a connection, so a job whose backend is down has not begun.
        let delivery = delivery.clone();
        let request = request.body(Body::wrap_stream(stream::once(async move {
            delivery.begin().await;
            Ok::<_, Infallible>(json)
        })));
        let sent = timeout(self.silence, request.send()).await.map_err(|_| silent(self.silence))?;
        sent.map_err(|cause| {
            // A URL can hold a password.
            tracing::warn!(cause = ?cause.without_url(), "the upstream cannot be reached");
            Error::new(ErrorCode::UpstreamUnavailable, "The service that runs this job cannot be reached.")
        })
    }

    /// Logs a failure for the operator, and gives the error for the user. `explain` words what the backend reported.
    pub fn error_for(&self, failure: Failure, explain: impl FnOnce(Report) -> Error) -> Error {
        let error = match failure {
            Failure::Reported(report) => {
                let mut said = report.raw.clone();
                self.secret.hide_in_text(&mut said);
                let status = report.status();
                tracing::warn!(status, said, advice = advice(status), "the upstream reported an error");
                explain(*report)
            }
            Failure::Malformed(mut problem) => {
                self.secret.hide_in_text(&mut problem);
                let advice = "Check --upstream and --upstream-kind. A worker writes one JSON object a line.";
                tracing::warn!(problem, advice, "the upstream's answer cannot be read");
                Error::new(ErrorCode::Failed, format!("The answer cannot be read. {problem}")).suggest(TELL_THE_APP)
            }
            Failure::Other(error) => error,
        };
        self.secret.hide_in_error(error)
    }
}

/// What the operator can do about a status, for the log.
fn advice(status: Option<u16>) -> Option<&'static str> {
    match status? {
        401 | 403 => Some("If the key was refused, check PAPERCLIP_UPSTREAM_KEY and that it may use this model."),
        300..=399 | 404 | 405 => Some("Check the model's name and the --upstream URL. Redirects are not followed."),
        _ => None,
    }
}
