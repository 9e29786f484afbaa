//! Only a running server can read its database, so the command asks it through a socket in the data folder. Whoever may
//! write to that socket could read the data anyway.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::serve::Listener;
use paperclip_server::store::{SqliteStore, StoreError};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use super::folder;

/// A request is the target's path. The answer is this word, or what went wrong.
const DONE: &str = "done";
const NAME: &str = "backup.sock";

/// `None` if no server listens.
pub async fn ask_server(data_dir: &Path, target: &Path) -> Option<Result<(), StoreError>> {
    let mut server = match UnixStream::connect(data_dir.join(NAME)).await {
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
            return Some(Err("run it as the server's user".into()));
        }
        connected => connected.ok()?,
    };
    let exchange = async {
        server.write_all(target.as_os_str().as_bytes()).await?;
        server.shutdown().await?;
        let mut answer = String::new();
        server.read_to_string(&mut answer).await?;
        match answer.as_str() {
            DONE => Ok(()),
            "" => Err("the server stopped before the copy was whole".into()),
            problem => Err(problem.into()),
        }
    };
    Some(exchange.await)
}

/// Makes backups for the command, one at a time.
pub fn serve(data_dir: PathBuf, store: Arc<SqliteStore>) {
    let mut listener = match listen(&data_dir.join(NAME)) {
        Ok(listener) => listener,
        Err(cause) => return tracing::warn!(%cause, "cannot listen on {NAME}, so a backup needs this server stopped"),
    };
    tokio::spawn(async move {
        loop {
            let (command, _) = Listener::accept(&mut listener).await;
            let _ = answer(command, &data_dir, &store).await;
        }
    });
}

fn listen(path: &Path) -> std::io::Result<UnixListener> {
    // This process has the database's lock, so a socket that is there is an earlier server's.
    let _ = fs::remove_file(path);
    let listener = UnixListener::bind(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
    Ok(listener)
}

async fn answer(mut command: UnixStream, data_dir: &Path, store: &SqliteStore) -> std::io::Result<()> {
    let mut target = Vec::new();
    command.read_to_end(&mut target).await?;
    let target = Path::new(OsStr::from_bytes(&target));
    let outcome = folder::copy(data_dir, target, async |folder| store.back_up(folder).await).await;
    match &outcome {
        Ok(()) => tracing::info!(target = %target.display(), "made a backup"),
        Err(cause) => tracing::warn!(%cause, "cannot make a backup"),
    }
    command.write_all(outcome.map_or_else(|cause| cause.to_string(), |()| DONE.into()).as_bytes()).await
}
