//! From the body of a start to a job.

use std::sync::{Arc, LazyLock};

use serde_json::json;

use crate::attachment::Content;
use crate::auth::Caller;
use crate::server::Node;
use crate::store::Header;
use crate::uploads::{File, MAX_PARTS, StoredFile};
use crate::validation::{Shape, parse_json};
use crate::wire::{self, ErrorDetail, StartRequest};
use crate::{Attachment, Error, Job, digest, frames};

/// Below this, an ordinary reconnect would cancel the job.
const MIN_UNWATCHED_MS: u64 = 1000;

pub struct Start {
    pub id: String,
    pub caller: Caller,
    pub header: Header,
    pub job: Job,
    /// The size of the request, which the job keeps in memory.
    pub bytes: usize,
    /// Each upload, with its place among the attachments.
    uploads: Vec<(usize, File)>,
}

impl Start {
    pub fn parse(node: &Node, caller: Caller, body: &[u8]) -> Result<Self, Error> {
        static SHAPE: LazyLock<Shape<StartRequest>> = LazyLock::new(Shape::new);
        let config = &node.config;
        let mut request = SHAPE.read(parse_json(body, config.json_depth)?, "")?;
        let id = request.clip_id.take().unwrap_or_else(|| format!("clp_{}", uuid::Uuid::new_v4()));
        super::check_clip_id(&id)?;
        // It travels in the handshake, which cannot be split.
        if frames::encode(&request.meta).len() > config.message_bytes {
            return Err(Error::too_large("`meta`", "message_bytes", config.message_bytes));
        }
        node.handler.check(&request)?;

        let (mut attachments, mut uploads, mut contents) = (Vec::new(), Vec::new(), Vec::new());
        for (index, given) in request.file_attachments.take().into_iter().flatten().enumerate() {
            let wire::Attachment { name, mime_type, data, file_id, parts, size } = given;
            let (size, content) = match (data, file_id, parts, size) {
                (Some(data), None, ..) => {
                    // Many encoders wrap their lines, or leave out the padding.
                    let bytes = base64_simd::forgiving_decode_to_vec(data.as_bytes()).map_err(|_| {
                        Error::invalid(pointer(index, "/data"), format!("The data of {name} is not base64"))
                    })?;
                    contents.push(json!([name, mime_type, digest::of_bytes(&bytes)]));
                    (bytes.len() as u64, Content::Inline(bytes.into()))
                }
                (None, Some(id), Some(parts), Some(size)) => {
                    if parts > MAX_PARTS {
                        return Err(Error::too_large(&name, "the most parts of a file", MAX_PARTS));
                    }
                    contents.push(json!([name, mime_type, id, parts, size]));
                    let file = File { owner: caller.user(), id, parts, size };
                    uploads.push((index, file.clone()));
                    (size, Content::Uploaded(Arc::new(StoredFile(node.uploads.clone(), file))))
                }
                _ => {
                    let message = format!("{name} needs either `data`, or `file_id` with `parts` and `size`");
                    return Err(Error::invalid(pointer(index, ""), message));
                }
            };
            if size > config.attachment_bytes {
                return Err(Error::too_large(&name, "attachment_bytes", config.attachment_bytes));
            }
            attachments.push(Attachment { name, mime_type, size, content });
        }

        let attempt = request.attempt.take().unwrap_or(1);
        let unwatched = request.cancel_if_unwatched_ms.into_iter().chain(config.cancel_if_unwatched_ms).min();
        let header = Header {
            owner: caller.user(),
            expires: true,
            attempt,
            fingerprint: Some(digest::of_json(json!([request, contents]))),
            files: uploads.iter().map(|(_, file)| file.id.clone()).collect(),
            cancel_if_unwatched_ms: unwatched.map(|ms| ms.min(config.retention_ms).max(MIN_UNWATCHED_MS)),
        };
        (request.clip_id, request.attempt) = (Some(id.clone()), Some(attempt));
        let job = Job { request, user: caller.user(), attachments, memory: node.memory.clone() };
        Ok(Self { id, caller, header, job, bytes: body.len(), uploads })
    }

    pub async fn check_uploads(&self, node: &Node) -> Result<(), Error> {
        let mut details = Vec::new();
        for (index, file) in &self.uploads {
            if let Some(message) = node.uploads.flaw(file).await? {
                details.push(ErrorDetail { path: pointer(*index, "/file_id"), message });
            }
        }
        if details.is_empty() { Ok(()) } else { Err(Error::invalid_fields(details).suggest("Upload the file again.")) }
    }
}

fn pointer(index: usize, field: &str) -> String {
    format!("/file_attachments/{index}{field}")
}
