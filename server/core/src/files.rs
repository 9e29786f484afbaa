//! The place where uploads are kept.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use walkdir::WalkDir;

use crate::store::StoreError;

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
}

/// The library writes `<name>#<number>` and renames it. It neither lists nor deletes one that a crash has left.
pub fn remove_drafts(folder: &Path, age: Duration) -> io::Result<()> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    for draft in
        entries.filter(|entry| entry.file_type().is_file() && entry.file_name().to_string_lossy().contains('#'))
    {
        let written = draft.metadata().ok().and_then(|metadata| metadata.modified().ok()?.elapsed().ok());
        if written.is_some_and(|written| written > age) {
            fs::remove_file(draft.path())?;
            // Only an empty folder can be removed.
            let _ = draft.path().parent().map(fs::remove_dir);
        }
    }
    Ok(())
}
