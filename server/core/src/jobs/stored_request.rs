//! A start request as entries of its job's record: the JSON that its owner is shown, the list of its files, and the
//! bytes of each inline file.

use std::sync::Arc;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::records::Records;
use super::state::StoredJob;
use crate::attachment::{Attachment, Content};
use crate::delivery::Delivery;
use crate::error::{Error, ErrorCode};
use crate::frames;
use crate::handler::Job;
use crate::memory::{Memory, Reservation};
use crate::store::{StoreError, StoreFault};
use crate::uploads::{StoredFile, Upload, Uploads};
use crate::upstream::encoded_len;
use crate::wire::{self, StartRequest};

pub const REQUEST_ENTRY: &str = "request";
const FILES_ENTRY: &str = "files";
/// A larger request, such as a long chat, is left out of lists.
const MAX_LISTED_BYTES: usize = 16 << 10;

fn inline_file_name(index: usize) -> String {
    format!("file:{index}")
}

#[derive(Serialize, Deserialize)]
struct File {
    name: String,
    mime_type: String,
    size: u64,
    /// An inline file has none.
    upload: Option<Upload>,
}

pub struct StoredRequest {
    pub entries: Vec<(String, Bytes)>,
}

impl StoredRequest {
    /// `request` has no id, attempt or files. `uploads` has each upload with its place among the attachments.
    pub fn new(request: &mut StartRequest, attachments: &[Attachment], uploads: &[(usize, Upload)]) -> Self {
        let (mut entries, mut files, mut shown) = (Vec::new(), Vec::new(), Vec::new());
        for (index, Attachment { name, mime_type, size, content }) in attachments.iter().cloned().enumerate() {
            if let Content::Inline(bytes) = content {
                entries.push((inline_file_name(index), bytes));
            }
            let upload = uploads.iter().find(|(place, _)| *place == index).map(|(_, upload)| upload.clone());
            files.push(File { name: name.clone(), mime_type: mime_type.clone(), size, upload });
            shown.push(wire::Attachment { name, mime_type, size: Some(size), ..wire::Attachment::default() });
        }
        request.file_attachments = (!shown.is_empty()).then_some(shown);
        // A buffer that grows would take up to twice the room.
        let mut json = Vec::with_capacity(encoded_len(request));
        serde_json::to_writer(&mut json, request).expect("a request has string keys");
        entries.extend([(REQUEST_ENTRY.into(), json.into()), (FILES_ENTRY.into(), frames::encode(&files))]);
        request.file_attachments = None;
        Self { entries }
    }

    pub fn fits_a_list(&self) -> bool {
        self.entries.iter().any(|(name, content)| name == REQUEST_ENTRY && content.len() <= MAX_LISTED_BYTES)
    }

    pub fn bytes(&self) -> usize {
        self.entries.iter().map(|(_, content)| content.len()).sum()
    }
}

#[derive(Clone)]
pub struct StoredRequests {
    pub records: Records,
    pub uploads: Arc<Uploads>,
}

impl StoredRequests {
    /// The request without its id, its attempt and its files' contents.
    pub async fn json(&self, job: &StoredJob) -> Result<Bytes, StoreError> {
        self.records.entry(&job.id, REQUEST_ENTRY).await
    }

    /// Each upload, with its place among the attachments.
    pub async fn uploads(&self, job: &StoredJob) -> Result<Vec<(usize, Upload)>, StoreError> {
        let files: Vec<File> = self.parse(job, FILES_ENTRY).await?;
        Ok(files.into_iter().enumerate().filter_map(|(index, file)| Some((index, file.upload?))).collect())
    }

    /// One attachment, for a download, with the memory that an inline one takes.
    pub async fn attachment(
        &self,
        job: &StoredJob,
        index: usize,
        memory: &Memory,
    ) -> Result<(Attachment, Reservation), Error> {
        let files: Vec<File> = self.parse(job, FILES_ENTRY).await?;
        let file = files.into_iter().nth(index);
        let file = file.ok_or_else(|| Error::new(ErrorCode::NotFound, "The job has no such attachment."))?;
        if let Some(upload) = &file.upload
            && self.uploads.find_problem(upload).await?.is_some()
        {
            return Err(Error::new(ErrorCode::NotFound, "The file has been erased, or has expired."));
        }
        let reservation = memory.try_reserve(if file.upload.is_some() { 0 } else { file.size as usize })?;
        Ok((self.open(job, index, file).await?, reservation))
    }

    /// It takes up to twice the request's size in memory.
    pub async fn load(&self, job: &StoredJob, memory: Memory) -> Result<Job, StoreError> {
        let request = StartRequest {
            clip_id: Some(job.id.clone()),
            attempt: Some(job.log.header.attempt),
            file_attachments: None,
            ..self.parse(job, REQUEST_ENTRY).await?
        };
        let mut attachments = Vec::new();
        for (index, file) in self.parse::<Vec<File>>(job, FILES_ENTRY).await?.into_iter().enumerate() {
            attachments.push(self.open(job, index, file).await?);
        }
        Ok(Job { request, user: job.log.header.owner.clone(), attachments, memory, delivery: Delivery::default() })
    }

    async fn open(&self, job: &StoredJob, index: usize, file: File) -> Result<Attachment, StoreError> {
        let File { name, mime_type, size, upload } = file;
        let content = match upload {
            Some(file) => {
                let (uploads, url_key) = (self.uploads.clone(), self.uploads.url_key.get().await?);
                Content::Uploaded(Arc::new(StoredFile { uploads, file, url_key }))
            }
            None => Content::Inline(self.records.entry(&job.id, &inline_file_name(index)).await?),
        };
        Ok(Attachment { name, mime_type, size, content })
    }

    async fn parse<T: DeserializeOwned>(&self, job: &StoredJob, name: &str) -> Result<T, StoreError> {
        serde_json::from_slice(&self.records.entry(&job.id, name).await?)
            .map_err(|cause| StoreFault::damaged(format!("the {name} of {}: {cause}", job.id)))
    }
}
