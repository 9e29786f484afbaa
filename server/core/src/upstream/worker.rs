//! The user's own backend: it gets the start request, and answers with one JSON object a line.

use std::time::Duration;

use async_trait::async_trait;
use base64_simd::STANDARD as BASE64;
use paperclip_protocol::sse::MAX_EVENT_BYTES;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::answer::{self, Decoder, Part};
use super::endpoint::{Endpoint, KeyHeader};
use super::failure::Failure;
use super::fragment::{Fragment, Joiner};
use crate::json::from_json_lossy;
use crate::{Error, ErrorCode, Handler, Job, Sink};

pub struct Worker(Endpoint);

impl Worker {
    pub fn new(url: &Url, key: Option<&str>) -> Result<Self, String> {
        Endpoint::new(url.clone(), key, KeyHeader::Bearer, HeaderMap::new()).map(Self)
    }

    /// How long the worker may send nothing before its job ends as `CLIP_TIMEOUT`.
    pub fn with_silence(mut self, silence: Duration) -> Self {
        self.0.silence = silence;
        self
    }

    async fn ask(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        let response = self.0.post(&request(job).await?).await?;
        if !response.status().is_success() {
            return Err(Failure::read(response).await.into_worker_error());
        }
        answer::follow(response, Box::<Lines>::default(), self.0.silence, sink).await
    }
}

#[async_trait]
impl Handler for Worker {
    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        self.ask(job, sink).await.map_err(|error| self.0.without_key(error))
    }
}

async fn request(job: Job) -> Result<Value, Error> {
    let mut files = Vec::new();
    for attachment in job.attachments {
        let mut file = json!({ "name": attachment.name, "mime_type": attachment.mime_type, "size": attachment.size });
        match attachment.url() {
            Some(url) => file["url"] = url.into(),
            None => file["data"] = BASE64.encode_to_string(attachment.bytes().await?).into(),
        }
        files.push(file);
    }
    let mut body = json!(job.request);
    body["file_attachments"] = files.into();
    body["user"] = job.user.into();
    Ok(body)
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Line {
    progress: Option<f64>,
    message: Option<String>,
    expected_chunks: Option<u64>,
    text: Option<Fragment>,
    reasoning: Option<Fragment>,
    r#type: Option<String>,
    file: Option<String>,
    name: Option<String>,
    mime_type: Option<String>,
    size: Option<u64>,
    more: Option<bool>,
    done: Option<bool>,
    result: Option<Value>,
    error: Option<Value>,
}

#[derive(Default)]
struct Lines {
    /// The start of a line that an earlier read left unfinished.
    unfinished: Vec<u8>,
    lines_read: u64,
    text: Joiner,
    reasoning: Joiner,
    in_file: bool,
}

impl Decoder for Lines {
    fn feed(&mut self, bytes: &[u8], parts: &mut Vec<Part>) -> Result<(), Error> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.unfinished.len() + piece.len() > MAX_EVENT_BYTES {
                let limit = MAX_EVENT_BYTES >> 20;
                return Err(self.bad_line(&format!("it is over {limit} MiB; send a large file in pieces with `more`")));
            }
            let ends_line = piece.ends_with(b"\n");
            if !ends_line || !self.unfinished.is_empty() {
                self.unfinished.extend_from_slice(piece);
            }
            if ends_line {
                let joined = std::mem::take(&mut self.unfinished);
                let line = if joined.is_empty() { piece } else { &joined };
                self.line(line, parts).map_err(|cause| self.bad_line(&cause))?;
                self.lines_read += 1;
            }
        }
        Ok(())
    }

    fn end(&mut self, parts: &mut Vec<Part>) {
        // What cannot be read here was cut short, and the missing `Done` says so.
        let _ = self.feed(b"\n", parts);
    }
}

impl Lines {
    fn line(&mut self, bytes: &[u8], parts: &mut Vec<Part>) -> Result<(), String> {
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes).trim_ascii();
        if bytes.is_empty() {
            return Ok(());
        }
        let line: Line = from_json_lossy(bytes).map_err(|cause| cause.to_string())?;
        if line.progress.is_some() || line.message.is_some() {
            parts.push(Part::Progress { percent: line.progress, message: line.message });
        }
        parts.extend(line.expected_chunks.map(Part::ExpectedChunks));
        parts.extend(line.reasoning.map(|text| Part::Reasoning(self.reasoning.join(text))));
        parts.extend(line.text.map(|text| Part::Text(self.text.join(text))));
        if line.r#type.is_some() {
            let item: Value = from_json_lossy(bytes).map_err(|cause| cause.to_string())?;
            if item.get("data").or(item.get("config")).is_none() {
                return Err("an item with `type` needs `data` or `config`".into());
            }
            parts.push(Part::Item(item));
        }
        if let Some(file) = line.file {
            let bytes = base64_simd::forgiving_decode_to_vec(file.as_bytes()).map_err(|_| "`file` is not base64")?;
            let more = line.more == Some(true);
            if !std::mem::replace(&mut self.in_file, more) {
                let name = line.name.ok_or("a file's first line needs `name`")?;
                let mime_type = line.mime_type.unwrap_or_else(|| "application/octet-stream".into());
                parts.push(Part::FileStart { name, mime_type, size: line.size });
            }
            parts.push(Part::FileBytes { bytes, more });
        }
        parts.extend(line.error.as_ref().map(Failure::of_worker));
        if line.done == Some(true) {
            parts.push(Part::Done(line.result));
        }
        Ok(())
    }

    fn bad_line(&self, cause: &str) -> Error {
        Error::new(ErrorCode::Failed, format!("The worker's line {} cannot be read: {cause}", self.lines_read + 1))
            .suggest("Make the worker write one JSON object a line.")
    }
}
