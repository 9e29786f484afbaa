//! A job's input file, whether it came inline or in parts.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};

use crate::error::Error;

/// The parts of a large file, which stay in storage until they are read.
pub(crate) trait UploadedContent: Send + Sync {
    fn stream(&self) -> BoxStream<'static, Result<Bytes, Error>>;
    fn url(&self) -> String;
}

#[derive(Clone)]
pub(crate) enum Content {
    Inline(Bytes),
    Uploaded(Arc<dyn UploadedContent>),
}

#[derive(Clone)]
pub struct Attachment {
    pub name: String,
    pub mime_type: String,
    pub size: u64,
    pub(crate) content: Content,
}

impl Attachment {
    pub fn inline(name: impl Into<String>, mime_type: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        let size = bytes.len() as u64;
        Self { name: name.into(), mime_type: mime_type.into(), size, content: Content::Inline(bytes) }
    }

    /// The content piece by piece, from the start on each call.
    pub fn stream(&self) -> BoxStream<'static, Result<Bytes, Error>> {
        match &self.content {
            Content::Inline(bytes) => stream::iter([Ok(bytes.clone())]).boxed(),
            Content::Uploaded(upload) => upload.stream(),
        }
    }

    /// The whole content in memory. Reserve `size` bytes of the job's `memory` first.
    pub async fn bytes(&self) -> Result<Bytes, Error> {
        if let Content::Inline(bytes) = &self.content {
            return Ok(bytes.clone());
        }
        let (mut pieces, mut whole) = (self.stream(), Vec::with_capacity(self.size as usize));
        while let Some(piece) = pieces.try_next().await? {
            whole.extend_from_slice(&piece);
        }
        Ok(whole.into())
    }

    /// A short-lived address from which a worker can GET an uploaded file. An inline one has none.
    pub fn url(&self) -> Option<String> {
        match &self.content {
            Content::Inline(_) => None,
            Content::Uploaded(upload) => Some(upload.url()),
        }
    }
}
