//! `paperclip-server backup`: copies a data folder, whether or not its server runs.

mod folder;
#[cfg(unix)]
pub mod socket;

use std::path::Path;

use paperclip_server::store::SqliteStore;

pub async fn run(data_dir: &Path, target: &Path) -> Result<(), String> {
    let outcome = async {
        let target = std::path::absolute(target)?;
        #[cfg(unix)]
        if let Some(outcome) = socket::ask_server(data_dir, &target).await {
            return outcome;
        }
        folder::copy(data_dir, &target, async |folder| SqliteStore::back_up_stopped(data_dir, folder)).await
    };
    outcome.await.map_err(|cause| format!("cannot back up {} to {}: {cause}", data_dir.display(), target.display()))?;
    println!("backed up to {}", target.display());
    Ok(())
}
