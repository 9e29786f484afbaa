//! From the body of a start to a job.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use crate::attachment::{Attachment, Content};
use crate::auth::Caller;
use crate::config::Config;
use crate::delivery::Delivery;
use crate::error::Error;
use crate::handler::{Handler, Job};
use crate::ids::check_clip_id;
use crate::jobs::StoredRequest;
use crate::memory::Memory;
use crate::store::Header;
use crate::uploads::{MAX_PARTS, StoredFile, Upload, Uploads};
use crate::validation::WireSchema;
use crate::wire::{self, ErrorDetail, StartRequest};
use crate::{digest, json};

/// Below this, an ordinary reconnect would cancel the job.
const MIN_UNWATCHED_MS: u64 = 1000;

pub struct Start {
    pub id: String,
    pub caller: Caller,
    pub header: Header,
    pub job: Job,
    /// Each upload, with its place among the attachments.
    pub uploads: Vec<(usize, Upload)>,
    /// A retry of a stored request has none.
    pub stored: Option<StoredRequest>,
}

pub struct StartParser {
    pub config: Arc<Config>,
    pub handler: Arc<dyn Handler>,
    pub uploads: Arc<Uploads>,
    pub url_key: Arc<str>,
}

/// One of a request's `file_attachments`.
struct ParsedFile {
    attachment: Attachment,
    upload: Option<Upload>,
    /// What stands for the file in the request's fingerprint.
    identity: Value,
}

impl StartParser {
    /// It takes up to four times the body's size in memory, and may take a second.
    pub fn parse(&self, caller: Caller, memory: Memory, body: Vec<u8>) -> Result<Start, Error> {
        let config = &self.config;
        let mut request = read_request(&json::clean(body, config.json_depth)?)?;
        let id = request.clip_id.take().unwrap_or_else(|| format!("clp_{}", uuid::Uuid::new_v4()));
        check_clip_id(&id)?;
        // It travels in the handshake, which cannot be split.
        if request.meta.as_ref().is_some_and(|meta| meta.as_str().len() > config.message_bytes) {
            return Err(Error::too_large("The request's `meta`", "message_bytes", config.message_bytes));
        }
        self.handler.check(&request)?;

        let user = caller.user().map(String::from);
        let (mut attachments, mut uploads, mut identities) = (Vec::new(), Vec::new(), Vec::new());
        for (index, given) in request.file_attachments.take().into_iter().flatten().enumerate() {
            let file = self.parse_file(given, index, &user)?;
            attachments.push(file.attachment);
            uploads.extend(file.upload.map(|upload| (index, upload)));
            identities.push(file.identity);
        }

        let attempt = request.attempt.take().unwrap_or(1);
        let unwatched = request.cancel_if_unwatched_ms.into_iter().chain(config.cancel_if_unwatched_ms).min();
        let fingerprinted = serde_json::to_string(&(&request, identities)).map_err(json::not_json)?;
        let fingerprint = Some(digest::of_json(&fingerprinted)?);
        drop(fingerprinted);
        let stored = Some(StoredRequest::new(&mut request, &attachments, &uploads));
        let header = Header {
            owner: user.clone(),
            expires: true,
            attempt,
            fingerprint,
            files: uploads.iter().map(|(_, upload)| upload.id.clone()).collect(),
            cancel_if_unwatched_ms: unwatched.map(|ms| ms.min(config.retention_ms).max(MIN_UNWATCHED_MS)),
        };
        (request.clip_id, request.attempt) = (Some(id.clone()), Some(attempt));
        let job = Job { request, user, attachments, memory, delivery: Delivery::default() };
        Ok(Start { id, caller, header, job, uploads, stored })
    }

    fn parse_file(&self, given: wire::Attachment, index: usize, owner: &Option<String>) -> Result<ParsedFile, Error> {
        let wire::Attachment { name, mime_type, data, file_id, parts, size } = given;
        let file = match (data, file_id, parts, size) {
            (Some(data), None, ..) => {
                // Many encoders wrap their lines, or leave out the padding.
                let bytes = base64_simd::forgiving_decode_to_vec(data.as_bytes()).map_err(|_| {
                    Error::invalid(pointer(index, "/data"), format!("The data of {name} is not base64."))
                })?;
                let identity = json!([name, mime_type, digest::of_bytes(&bytes)]);
                ParsedFile { attachment: Attachment::inline(name, mime_type, bytes), upload: None, identity }
            }
            (None, Some(id), Some(parts), Some(size)) => {
                if parts > MAX_PARTS {
                    return Err(Error::too_large(&format!("The file {name}"), "the most parts in a file", MAX_PARTS));
                }
                let identity = json!([name, mime_type, id, parts, size]);
                let upload = Upload { owner: owner.clone(), id, parts, size };
                let stored =
                    StoredFile { uploads: self.uploads.clone(), file: upload.clone(), url_key: self.url_key.clone() };
                let content = Content::Uploaded(Arc::new(stored));
                ParsedFile { attachment: Attachment { name, mime_type, size, content }, upload: Some(upload), identity }
            }
            _ => {
                let message = format!("The file {name} needs either `data`, or `file_id` with `parts` and `size`.");
                return Err(Error::invalid(pointer(index, ""), message));
            }
        };
        let limit = self.config.attachment_bytes;
        if file.attachment.size > limit {
            return Err(Error::too_large(&format!("The file {}", file.attachment.name), "attachment_bytes", limit));
        }
        Ok(file)
    }
}

fn read_request(json: &str) -> Result<StartRequest, Error> {
    static WITH_INPUT: LazyLock<WireSchema> = LazyLock::new(WireSchema::of::<StartRequest>);
    static WITHOUT_INPUT: LazyLock<WireSchema> = LazyLock::new(|| WireSchema::requiring::<StartRequest>("messages"));
    let is_input = |(name, value): (Cow<'_, str>, &str)| name == "input" && value != "null";
    let has_input = json.starts_with('{') && json::children(json).map(json::split_member).any(is_input);
    if has_input { WITH_INPUT.read(json, "") } else { WITHOUT_INPUT.read(json, "") }
}

/// `named` has each upload with its place among the attachments.
pub async fn check_uploads(named: &[(usize, Upload)], uploads: &Uploads) -> Result<(), Error> {
    let mut details = Vec::new();
    for (index, upload) in named {
        if let Some(message) = uploads.find_problem(upload).await? {
            details.push(ErrorDetail { path: pointer(*index, "/file_id"), message });
        }
    }
    if details.is_empty() { Ok(()) } else { Err(Error::invalid_fields(details).suggest("Upload the file again.")) }
}

fn pointer(index: usize, field: &str) -> String {
    format!("/file_attachments/{index}{field}")
}
