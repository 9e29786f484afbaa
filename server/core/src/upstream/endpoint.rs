//! A backend's URL and key, and the HTTP client that calls it.

use std::net::IpAddr;
use std::time::Duration;

use paperclip_protocol::code::ErrorCode;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, redirect};
use serde::Serialize;
use serde_json::Value;
use tokio::time::timeout;
use url::{Host, Url};

use super::answer::silent;
use super::failure::{Failure, TELL_THE_APP};
use super::json::encoded_len;
use super::report::Report;
use crate::error::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A shorter key is a placeholder for a server that wants none, and hiding it would garble ordinary words.
const MIN_SECRET_BYTES: usize = 6;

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
    secret: Option<String>,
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
        let secret = key.filter(|key| key.len() >= MIN_SECRET_BYTES).map(Into::into);
        Ok(Self { client: client(&url, &headers)?, url, silence: Self::DEFAULT_SILENCE, secret })
    }

    /// Returns the answer, whatever its status.
    pub async fn post(&self, body: &impl Serialize) -> Result<Response, Error> {
        let mut json = Vec::with_capacity(encoded_len(body));
        serde_json::to_writer(&mut json, body).expect("a request has string keys");
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(json);
        let sent = timeout(self.silence, request.send()).await.map_err(|_| silent(self.silence))?;
        sent.map_err(|cause| {
            // A URL can hold a password.
            tracing::warn!(cause = ?cause.without_url(), "the upstream cannot be reached");
            Error::new(ErrorCode::UpstreamUnavailable, "The service that runs this job cannot be reached.")
        })
    }

    /// Logs a failure for the operator, and gives the error for the user. `explain` words what the backend reported.
    pub fn error_for(&self, failure: Failure, explain: impl FnOnce(Report) -> Error) -> Error {
        let mut error = match failure {
            Failure::Reported(report) => {
                let mut said = report.raw.clone();
                self.hide_key(&mut said);
                let status = report.status();
                tracing::warn!(status, said, advice = advice(status), "the upstream reported an error");
                explain(*report)
            }
            Failure::Malformed(mut problem) => {
                self.hide_key(&mut problem);
                let advice = "Check --upstream and --upstream-kind. A worker writes one JSON object a line.";
                tracing::warn!(problem, advice, "the upstream's answer cannot be read");
                Error::new(ErrorCode::Failed, format!("The answer cannot be read. {problem}")).suggest(TELL_THE_APP)
            }
            Failure::Other(error) => error,
        };
        // Backends echo what they were sent.
        let body = &mut error.0;
        for text in [&mut body.message].into_iter().chain(&mut body.suggestion).chain(&mut body.reason) {
            self.hide_key(text);
        }
        body.details.iter_mut().for_each(|details| self.hide_key_within(details));
        error
    }

    fn hide_key(&self, text: &mut String) {
        if let Some(secret) = &self.secret {
            *text = text.replace(secret, "[key]");
        }
    }

    fn hide_key_within(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.hide_key(text),
            Value::Array(elements) => elements.iter_mut().for_each(|element| self.hide_key_within(element)),
            Value::Object(members) => members.values_mut().for_each(|member| self.hide_key_within(member)),
            _ => {}
        }
    }
}

fn client(url: &Url, headers: &HeaderMap) -> Result<Client, String> {
    crate::tls::install();
    let builder = || {
        // No limit on the whole request, which would cut a healthy stream. A redirect would carry the key elsewhere.
        let builder = Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::none())
            .default_headers(headers.clone());
        // HTTP_PROXY would get the key and the prompts of a backend on this machine, which it cannot even reach.
        if is_on_this_machine(url) { builder.no_proxy() } else { builder }
    };
    // Building loads the system's CA certificates. Plain HTTP needs them only for a proxy that speaks HTTPS.
    let built = match builder().build() {
        Err(_) if url.scheme() == "http" => builder().tls_certs_only([]).build(),
        built => built,
    };
    built.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        format!("cannot set up TLS for the upstream: {cause}. Install ca-certificates, or set SSL_CERT_FILE")
    })
}

fn is_on_this_machine(url: &Url) -> bool {
    let address = match url.host() {
        Some(Host::Ipv4(address)) => IpAddr::from(address),
        Some(Host::Ipv6(address)) => address.to_canonical(),
        Some(Host::Domain(name)) => return name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        None => return false,
    };
    address.is_loopback() || address.is_unspecified()
}

/// What the operator can do about a status, for the log.
fn advice(status: Option<u16>) -> Option<&'static str> {
    match status? {
        401 | 403 => Some("If the key was refused, check PAPERCLIP_UPSTREAM_KEY and that it may use this model."),
        300..=399 | 404 | 405 => Some("Check the model's name and the --upstream URL. Redirects are not followed."),
        _ => None,
    }
}
