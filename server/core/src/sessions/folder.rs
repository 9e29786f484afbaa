//! The sessions folder. A file is stored and only then removed; after a crash between the two it is stored again, which
//! the log takes as the same envelope. The folder is polled, which also works on network and container mounts.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, stream};
use tokio::fs;
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, sleep};

use super::Checked;
use crate::Error;
use crate::auth::Caller;
use crate::server::Node;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A file that has looked the same for this long is not half written, and has not changed within one tick of the file
/// system's clock.
const SETTLED: Duration = Duration::from_secs(2);
/// For a file that cannot be read or removed.
const RETRY_INTERVAL: Duration = Duration::from_secs(10);
const REJECTED: &str = "rejected";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct File {
    modified: SystemTime,
    name: String,
    size: u64,
}

/// How long a file has looked as it does.
struct Sighting {
    file: File,
    since: Instant,
    retry_at: Instant,
    done: bool,
}

pub async fn watch_folder(node: Arc<Node>, folder: PathBuf) {
    let mut seen = HashMap::<String, Sighting>::new();
    loop {
        let path = folder.clone();
        let files = tokio::task::spawn_blocking(move || list(&path)).await.unwrap_or_else(|cause| Err(cause.into()));
        let files = files.unwrap_or_else(|cause| {
            tracing::warn!(folder = %folder.display(), %cause, "cannot list the sessions folder");
            Vec::new()
        });
        // Sessions go side by side; the files of one go oldest first.
        let mut sessions = HashMap::<String, Vec<Sighting>>::new();
        for file in files {
            let known = seen.remove(&file.name).filter(|sighting| sighting.file == file);
            let id = file.name.split('.').next().unwrap_or_default().to_owned();
            sessions.entry(id).or_default().push(known.unwrap_or(Sighting {
                file,
                since: Instant::now(),
                retry_at: Instant::now(),
                done: false,
            }));
        }
        let work = stream::iter(sessions).map(|(id, sightings)| take_session(&node, &folder, id, sightings));
        let sightings = work.buffer_unordered(16).concat().await;
        seen = sightings.into_iter().map(|sighting| (sighting.file.name.clone(), sighting)).collect();
        sleep(POLL_INTERVAL).await;
    }
}

fn list(folder: &Path) -> io::Result<Vec<File>> {
    let describe = |entry: std::fs::DirEntry| {
        let name =
            entry.file_name().into_string().ok().filter(|name| name.ends_with(".json") && !name.starts_with('.'))?;
        let metadata = entry.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some(File { modified: metadata.modified().ok()?, name, size: metadata.len() })
    };
    // It comes back if someone has cleared it away.
    std::fs::create_dir_all(folder)?;
    let mut files: Vec<_> = std::fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort();
    Ok(files)
}

async fn take_session(node: &Node, folder: &Path, id: String, mut sightings: Vec<Sighting>) -> Vec<Sighting> {
    for sighting in sightings.iter_mut().filter(|sighting| !sighting.done && sighting.retry_at <= Instant::now()) {
        let (name, settled) = (&sighting.file.name, sighting.since.elapsed() > SETTLED);
        let path = folder.join(name);
        // A lone writer's file stays, since removing it could remove the next content. It must not revive the session.
        let overwritten = name.len() == id.len() + ".json".len();
        if overwritten && sighting.file.modified.elapsed().is_ok_and(|age| age > node.config.retention()) {
            sighting.done = true;
            continue;
        }
        let outcome = match read(node, &path).await.map(|body| check(node, &body, &id)) {
            Ok(Ok(envelope)) => match envelope.publish(node, &Caller::Trusted).await {
                Ok(_) if overwritten => Ok(()),
                Ok(_) => fs::remove_file(&path).await,
                // The store is down. The next poll tries again, in the same order.
                Err(_) => break,
            },
            Ok(Err(reason)) if settled => set_aside(folder, &sighting.file, &reason).await,
            Ok(Err(_)) => Ok(()),
            Err(cause) => Err(cause),
        };
        match outcome {
            Ok(()) => sighting.done = settled && overwritten,
            // Another node has taken the file.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => {
                tracing::warn!(file = name, %cause, "cannot take a file from the sessions folder");
                sighting.retry_at = Instant::now() + RETRY_INTERVAL;
            }
        }
    }
    sightings
}

/// Stops one byte past the limit.
async fn read(node: &Node, path: &Path) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    fs::File::open(path).await?.take(node.config.envelope_bytes as u64 + 1).read_to_end(&mut body).await?;
    Ok(body)
}

fn check(node: &Node, body: &[u8], id: &str) -> Result<Checked, String> {
    if body.len() > node.config.envelope_bytes {
        return Err(Error::too_large("The envelope", "envelope_bytes", node.config.envelope_bytes).0.message);
    }
    let envelope = Checked::parse(&node.config, body).map_err(|error| error.0.message)?;
    if envelope.id != id {
        return Err(format!("The file's name must begin with its `paperclip_id`, {}, and a dot", envelope.id));
    }
    Ok(envelope)
}

async fn set_aside(folder: &Path, file: &File, reason: &str) -> io::Result<()> {
    let path = folder.join(&file.name);
    // Its writer may have begun again since the folder was listed.
    if fs::metadata(&path).await?.modified()? == file.modified {
        fs::create_dir_all(folder.join(REJECTED)).await?;
        fs::rename(path, folder.join(REJECTED).join(&file.name)).await?;
        tracing::warn!(file = file.name, reason, "moved a file of the sessions folder to {REJECTED}/");
    }
    Ok(())
}
