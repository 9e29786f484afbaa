//! The user's own backend: it gets the start request, and answers with one JSON object a line.

mod commands;
mod errors;
mod fields;
mod lines;

use std::time::Duration;

use async_trait::async_trait;
use base64_simd::STANDARD as BASE64;
use paperclip_protocol::wire::{StartRequest, Writer};
use reqwest::header::HeaderMap;
use reqwest::{Response, StatusCode};
use serde::Serialize;
use serde_json::Value;
use url::Url;

pub use self::commands::Command;
pub use self::errors::explain as explain_error;
pub use self::lines::{Lines, is_blank};
use super::answer::follow;
use super::endpoint::{Endpoint, KeyHeader};
use super::failure::Failure;
use super::json::encoded_len;
use super::report::Report;
use crate::delivery::{Backend, Route};
use crate::error::Error;
use crate::handler::{Handler, Job};
use crate::sink::Sink;

pub struct Worker(Endpoint);

#[derive(Serialize)]
struct Request {
    #[serde(flatten)]
    start: StartRequest,
    file_attachments: Vec<File>,
    user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    writer: Option<Writer>,
}

#[derive(Serialize)]
struct File {
    name: String,
    mime_type: String,
    size: u64,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Url(String),
    /// Base64.
    Data(String),
}

impl Worker {
    pub fn new(url: &Url, key: Option<&str>) -> Result<Self, String> {
        Endpoint::new(url.clone(), key, KeyHeader::Bearer, HeaderMap::new()).map(Self)
    }

    /// How long the worker may send nothing before its job ends as `CLIP_TIMEOUT`.
    pub fn with_silence(mut self, silence: Duration) -> Self {
        self.0.silence = silence;
        self
    }

    async fn run_job(&self, job: Job, sink: &mut Sink) -> Result<(), Failure> {
        let (memory, has_writer) = (job.memory.clone(), job.delivery.writer.is_some());
        let response = self.send(job).await?;
        if !response.status().is_success() {
            return Err(Report::from_response(response).await.into());
        }
        let mut lines = Lines::default();
        let is_accepted = has_writer && response.status() == StatusCode::ACCEPTED;
        let followed = follow(response, &mut lines, self.0.silence, &memory, sink).await;
        if is_accepted && lines.is_empty() && matches!(followed, Err(Failure::Other(_))) {
            sink.expect_writes();
            return Ok(());
        }
        followed?;
        if let Some(result) = lines.result {
            sink.set_result(result);
        }
        Ok(())
    }

    /// Takes the job, so that the request is freed while the answer streams.
    async fn send(&self, Job { request, user, attachments, memory, delivery }: Job) -> Result<Response, Error> {
        let inline_bytes: u64 = attachments.iter().filter(|file| file.url().is_none()).map(|file| file.size).sum();
        // An inline file is held as base64, and again in the body.
        let _memory = memory.reserve(encoded_len(&request) + 3 * inline_bytes as usize).await?;
        let mut file_attachments = Vec::new();
        for file in attachments {
            let content = match file.url() {
                Some(url) => Content::Url(url),
                None => Content::Data(BASE64.encode_to_string(file.bytes().await?)),
            };
            file_attachments.push(File { name: file.name, mime_type: file.mime_type, size: file.size, content });
        }
        self.0
            .post(&Request { start: request, file_attachments, user, writer: delivery.writer.clone() }, &delivery)
            .await
    }
}

#[async_trait]
impl Handler for Worker {
    fn route(&self, _model: &str) -> Route {
        Route { backend: Backend::Worker, secret: self.0.secret.clone(), ..Route::default() }
    }

    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        self.run_job(job, sink).await.map_err(|failure| self.0.error_for(failure, errors::explain))?;
        Ok(None)
    }
}
