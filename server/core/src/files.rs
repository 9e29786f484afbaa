//! The place where uploads are kept.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use futures_util::TryStreamExt;
use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::time::timeout;
use walkdir::{DirEntry, WalkDir};

use crate::store::StoreError;

/// Expiry touches nothing outside this folder, whose name carries the layout's version.
pub const ROOT: &str = "paperclip-uploads-v1";
/// The library would go on trying an address that does not answer for minutes.
const CHECK_TIMEOUT: Duration = Duration::from_secs(15);

/// A local folder, or any object store.
pub struct Files {
    pub(crate) objects: Arc<dyn ObjectStore>,
    /// Set where the objects are local files.
    pub(crate) folder: Option<PathBuf>,
}

impl From<Arc<dyn ObjectStore>> for Files {
    fn from(objects: Arc<dyn ObjectStore>) -> Self {
        Self { objects, folder: None }
    }
}

impl Files {
    /// Keeps uploads in a local folder, which is created if need be.
    pub fn in_folder(folder: &Path) -> Result<Self, StoreError> {
        fs::create_dir_all(folder)?;
        let objects = LocalFileSystem::new_with_prefix(folder)?.with_automatic_cleanup(true).with_fsync(true);
        Ok(Self { objects: Arc::new(objects), folder: Some(fs::canonicalize(folder)?) })
    }

    /// Writes, lists, reads and deletes one object, so that a wrong bucket, region, key or policy shows at the start. A
    /// local folder is not tried: the server must start on a full disk, so that clips can be erased.
    pub async fn check(&self) -> Result<(), StoreError> {
        if self.folder.is_some() {
            return Ok(());
        }
        let folder = object_store::path::Path::from_iter([ROOT, "check"]);
        let probe = folder.clone().join(uuid::Uuid::new_v4().to_string());
        let round_trip = async {
            self.objects.put(&probe, "check".into()).await?;
            self.objects.list(Some(&folder)).try_next().await?;
            self.objects.get(&probe).await?.bytes().await?;
            self.objects.delete(&probe).await
        };
        Ok(timeout(CHECK_TIMEOUT, round_trip).await.map_err(|_| "it does not answer")??)
    }
}

/// Copies the uploads in one local folder to another, and syncs them. A part that is erased meanwhile is left out.
pub fn copy_uploads(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from.join(ROOT)) {
        let copied = entry.map_err(io::Error::from).and_then(|entry| {
            let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
            if entry.file_type().is_dir() {
                return fs::create_dir(copy);
            }
            if is_draft(&entry) {
                return Ok(());
            }
            fs::copy(entry.path(), &copy)?;
            fs::File::options().write(true).open(copy)?.sync_all()
        });
        copied.or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })?;
    }
    Ok(())
}

/// The library writes `<name>#<number>` and renames it.
fn is_draft(entry: &DirEntry) -> bool {
    entry.file_type().is_file() && entry.file_name().to_string_lossy().contains('#')
}

/// The library neither lists nor deletes a draft that a crash has left.
pub fn remove_drafts(folder: &Path, age: Duration) -> io::Result<()> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    for draft in entries.filter(is_draft) {
        let written = draft.metadata().ok().and_then(|metadata| metadata.modified().ok()?.elapsed().ok());
        if written.is_some_and(|written| written > age) {
            fs::remove_file(draft.path())?;
            // Only an empty folder can be removed.
            let _ = draft.path().parent().map(fs::remove_dir);
        }
    }
    Ok(())
}
