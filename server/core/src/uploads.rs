//! Large attachments, kept part by part in an object store that all nodes share.

use std::collections::HashSet;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt, future};
use jsonwebtoken::EncodingKey;
use object_store::path::Path;
use object_store::{GetResult, GetResultPayload, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio_util::io::ReaderStream;

use crate::attachment::UploadedContent;
use crate::clock::now_ms;
use crate::config::Config;
use crate::download_key::DownloadKey;
use crate::error::{Error, ErrorCode};
use crate::files::{Files, ROOT, remove_drafts};
use crate::quota::Quota;
use crate::store::{Header, Store, StoreError, StoreFault};
use crate::{digest, tokens};

pub const MAX_PARTS: u32 = 10_000;
/// An object store takes a part whole, so only this many are in memory at once. The rest wait in temporary files.
const PARTS_IN_MEMORY: usize = 4;
const PIECE_BYTES: usize = 64 << 10;
/// A part counts for its owner while it arrives, in steps of this size, and as one block of a disk at least.
const QUOTA_STEP_BYTES: u64 = 1 << 20;
const MIN_PART_BYTES: u64 = 4096;
const URL_SECONDS: u64 = 3600;

pub struct Uploads {
    objects: Arc<dyn ObjectStore>,
    /// Where `ROOT` is on disk, if it is.
    local_root: Option<PathBuf>,
    in_memory: Semaphore,
    quota: Quota,
    pub url_key: DownloadKey,
    public_url: String,
}

/// A whole upload. Signed, it is the permission in a download URL.
#[derive(Clone, Serialize, Deserialize)]
pub struct Upload {
    pub owner: Option<String>,
    pub id: String,
    pub parts: u32,
    pub size: u64,
}

#[derive(Serialize, Deserialize)]
struct Grant {
    exp: u64,
    #[serde(flatten)]
    file: Upload,
}

/// Each user has their own ids.
fn folder(owner: Option<&str>, file_id: &str) -> Path {
    Path::from_iter([ROOT, &owner_folder(owner), file_id])
}

/// The digest keeps a user's name from being read as a path.
fn owner_folder(owner: Option<&str>) -> String {
    digest::of_bytes(owner.unwrap_or_default().as_bytes())
}

fn part_path(owner: Option<&str>, file_id: &str, part: u32) -> Path {
    folder(owner, file_id).join(part.to_string())
}

fn changed(file: &Upload) -> Error {
    Error::new(ErrorCode::Failed, format!("The upload {} was erased or changed after the job's start.", file.id))
        .suggest("Upload the file again, and start a new job.")
}

/// Tells a full disk from a failure that passes.
fn storage_error(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    let outermost: &dyn std::error::Error = &cause;
    let is_full = std::iter::successors(Some(outermost), |cause| cause.source())
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded));
    let cause: StoreError = if is_full { StoreFault::Full.into() } else { cause.into() };
    cause.into()
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(storage_error)?.map_err(storage_error)
}

/// In small pieces, which the allocator reuses better than it does megabytes.
fn read_pieces(mut file: std::fs::File) -> io::Result<Vec<Bytes>> {
    file.rewind()?;
    let mut pieces = Vec::new();
    loop {
        let mut piece = Vec::with_capacity(PIECE_BYTES);
        if (&file).take(PIECE_BYTES as u64).read_to_end(&mut piece)? == 0 {
            return Ok(pieces);
        }
        pieces.push(piece.into());
    }
}

fn stream_of(object: GetResult) -> BoxStream<'static, Result<Bytes, Error>> {
    match object.payload {
        // The library would change threads for every 8 kB.
        GetResultPayload::File(file, _) => {
            ReaderStream::with_capacity(tokio::fs::File::from_std(file), PIECE_BYTES).map_err(storage_error).boxed()
        }
        GetResultPayload::Stream(stream) => stream.map_err(storage_error).boxed(),
    }
}

impl Uploads {
    pub fn new(Files { objects, folder }: Files, config: &Config, store: Arc<dyn Store>, quota: Quota) -> Self {
        Self {
            objects,
            local_root: folder.map(|folder| folder.join(ROOT)),
            in_memory: Semaphore::new(PARTS_IN_MEMORY),
            quota,
            url_key: DownloadKey::new(config, store),
            public_url: config.public_base().unwrap_or_default().into(),
        }
    }

    pub async fn put(
        &self,
        owner: Option<&str>,
        file_id: &str,
        part: u32,
        mut body: BoxStream<'_, Result<Bytes, Error>>,
    ) -> Result<(), Error> {
        let mut spool = blocking(tempfile::tempfile).await?;
        let (mut received, mut counted) = (0, 0);
        while let Some(piece) = body.try_next().await? {
            received += piece.len() as u64;
            if received >= counted + QUOTA_STEP_BYTES {
                self.quota.count_part(owner, file_id, part, received).await?;
                counted = received;
            }
            spool = blocking(move || spool.write_all(&piece).map(|()| spool)).await?;
        }
        self.quota.count_part(owner, file_id, part, received.max(MIN_PART_BYTES)).await?;
        let _turn = self.in_memory.acquire().await;
        let pieces = blocking(move || read_pieces(spool)).await?;
        let path = part_path(owner, file_id, part);
        self.objects.put(&path, PutPayload::from_iter(pieces)).await.map(drop).map_err(storage_error)
    }

    /// What keeps `file` from being read, if anything does.
    pub async fn find_problem(&self, file: &Upload) -> Result<Option<String>, Error> {
        let mut sizes = vec![None; file.parts as usize];
        let mut stored = self.objects.list(Some(&folder(file.owner.as_deref(), &file.id)));
        while let Some(object) = stored.try_next().await.map_err(storage_error)? {
            let part = object.location.filename().and_then(|name| name.parse::<usize>().ok());
            if let Some(size) = part.and_then(|part| sizes.get_mut(part)) {
                *size = Some(object.size);
            }
        }
        let size: u64 = sizes.iter().flatten().sum();
        Ok(match sizes.iter().position(Option::is_none) {
            Some(part) => Some(format!("Part {part} of {} has not been uploaded, or has expired.", file.id)),
            None if size != file.size => {
                Some(format!("The parts of {} hold {size} bytes, not {}.", file.id, file.size))
            }
            None => None,
        })
    }

    /// Its owner can erase or replace a part after the start has checked the size, on which limits rest.
    pub fn read(&self, file: Upload) -> impl Stream<Item = Result<Bytes, Error>> + use<> {
        let objects = self.objects.clone();
        try_stream! {
            let mut left = file.size;
            for part in 0..file.parts {
                let object = match objects.get(&part_path(file.owner.as_deref(), &file.id, part)).await {
                    Err(object_store::Error::NotFound { .. }) => Err(changed(&file)),
                    other => other.map_err(storage_error),
                }?;
                let is_last = part + 1 == file.parts;
                left = left.checked_sub(object.meta.size).filter(|&left| left == 0 || !is_last).ok_or_else(|| changed(&file))?;
                for await piece in stream_of(object) {
                    yield piece?;
                }
            }
        }
    }

    /// The file that a download URL's `grant` names.
    pub async fn granted(&self, grant: &str) -> Result<Upload, Error> {
        let grant = tokens::verify_with_secret::<Grant>(grant, &self.url_key.get().await?).ok();
        grant.filter(|grant| now_ms() / 1000 < grant.exp).map(|grant| grant.file).ok_or_else(|| {
            Error::new(ErrorCode::Unauthorized, "The URL's `grant` is missing, altered or over an hour old.")
                .suggest("Fetch the attachment's `url` unchanged, soon after the job begins.")
        })
    }

    pub async fn delete(&self, owner: Option<&str>, file_id: &str) -> Result<(), Error> {
        self.delete_where(&folder(owner, file_id), |_| true).await.map_err(storage_error)?;
        self.quota.forget_upload(owner, file_id).await
    }

    pub async fn delete_all_of(&self, owner: &str) -> Result<(), Error> {
        let name = owner_folder(Some(owner));
        self.delete_where(&Path::from_iter([ROOT, &name]), |_| true).await.map_err(storage_error)?;
        if let Some(folder) = self.local_root.as_ref().map(|root| root.join(name)) {
            blocking(move || remove_drafts(&folder, Duration::ZERO)).await?;
        }
        self.quota.forget_uploads_of(owner).await
    }

    /// Spares the uploads of the clips that `in_use` gives. It is asked only if some upload is old enough.
    pub async fn expire(
        &self,
        age: Duration,
        in_use: impl Future<Output = Result<Vec<Arc<Header>>, StoreError>>,
    ) -> Result<(), StoreError> {
        let before = now_ms().saturating_sub(age.as_millis() as u64) as i64;
        let is_old = move |object: &ObjectMeta| object.last_modified.timestamp_millis() < before;
        if self.objects.list(Some(&ROOT.into())).try_any(|object| future::ready(is_old(&object))).await? {
            let mut spared = HashSet::new();
            for header in in_use.await? {
                spared.extend(header.files.iter().map(|file_id| folder(header.owner.as_deref(), file_id)));
            }
            let is_spared = move |object: &ObjectMeta| object.location.parent().is_some_and(|at| spared.contains(&at));
            self.delete_where(&ROOT.into(), move |object| is_old(object) && !is_spared(object)).await?;
        }
        if let Some(root) = self.local_root.clone() {
            tokio::task::spawn_blocking(move || remove_drafts(&root, age)).await??;
        }
        Ok(())
    }

    async fn delete_where(
        &self,
        folder: &Path,
        is_due: impl Fn(&ObjectMeta) -> bool + Send + 'static,
    ) -> object_store::Result<()> {
        let objects = self.objects.list(Some(folder)).try_filter(move |object| future::ready(is_due(object)));
        let mut deletions = self.objects.delete_stream(objects.map_ok(|object| object.location).boxed());
        while let Some(deletion) = deletions.next().await {
            match deletion {
                // Another node was quicker.
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }
}

pub struct StoredFile {
    pub uploads: Arc<Uploads>,
    pub file: Upload,
    pub url_key: Arc<str>,
}

impl UploadedContent for StoredFile {
    fn stream(&self) -> BoxStream<'static, Result<Bytes, Error>> {
        self.uploads.read(self.file.clone()).boxed()
    }

    fn url(&self) -> String {
        let Self { uploads, file, url_key } = self;
        let grant = Grant { exp: now_ms() / 1000 + URL_SECONDS, file: file.clone() };
        let key = EncodingKey::from_secret(url_key.as_bytes());
        let grant = jsonwebtoken::encode(&Default::default(), &grant, &key).expect("HS256 takes any key");
        format!("{}/api/v1/clip/files/{}?grant={grant}", uploads.public_url, file.id)
    }
}
