//! Copies the database and the uploads into a new folder.

use std::fs;
use std::path::{Path, PathBuf};

use paperclip_server::copy_uploads;
use paperclip_server::store::StoreError;

/// The target gets its name only once it is whole.
pub async fn copy(
    data_dir: &Path,
    target: &Path,
    copy_database: impl AsyncFnOnce(&Path) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    if target.try_exists()? {
        return Err("that folder exists already".into());
    }
    let parent = target.parent().ok_or("it has no parent folder")?;
    fs::create_dir_all(parent)?;
    let draft = tempfile::Builder::new().prefix(".paperclip-unfinished-").tempdir_in(parent)?;
    fs::set_permissions(&draft, fs::metadata(data_dir)?.permissions())?;
    // Files are uploaded before their job starts, so in this order the copy has those of all its jobs.
    copy_database(draft.path()).await?;
    let (from, to): (PathBuf, PathBuf) = (data_dir.into(), draft.path().into());
    tokio::task::spawn_blocking(move || copy_uploads(&from, &to)).await??;
    fs::rename(&draft, target)?;
    let _ = draft.keep();
    Ok(())
}
