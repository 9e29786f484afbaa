//! The user's own backend: it gets the start request, and answers with one JSON object a line.

mod errors;
mod fields;
mod lines;

use std::time::Duration;

use async_trait::async_trait;
use base64_simd::STANDARD as BASE64;
use paperclip_protocol::wire::StartRequest;
use reqwest::Response;
use reqwest::header::HeaderMap;
use serde::Serialize;
use serde_json::Value;
use url::Url;

use self::lines::Lines;
use super::answer::follow;
use super::endpoint::{Endpoint, KeyHeader};
use super::failure::Failure;
use super::json::encoded_len;
use super::report::Report;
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
        let memory = job.memory.clone();
        let response = self.send(job).await?;
        if !response.status().is_success() {
            return Err(Report::from_response(response).await.into());
        }
        let mut lines = Lines::default();
        follow(response, &mut lines, self.0.silence, &memory, sink).await?;
        if let Some(result) = lines.result {
            sink.set_result(result);
        }
        Ok(())
    }

    /// Takes the job, so that the request is freed while the answer streams.
    async fn send(&self, Job { request, user, attachments, memory, .. }: Job) -> Result<Response, Error> {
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
        self.0.post(&Request { start: request, file_attachments, user }).await
    }
}

#[async_trait]
impl Handler for Worker {
    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        self.run_job(job, sink).await.map_err(|failure| self.0.error_for(failure, errors::explain))?;
        Ok(None)
    }
}
