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

use super::publish::{CheckedEnvelope, Sessions};
use crate::auth::Caller;
use crate::error::Error;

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
struct SeenFile {
    file: File,
    since: Instant,
    retry_at: Instant,
    done: bool,
}

pub struct SessionsFolder {
    sessions: Arc<Sessions>,
    folder: PathBuf,
}

impl SessionsFolder {
    pub fn open(sessions: Arc<Sessions>, folder: PathBuf) -> Result<Self, String> {
        std::fs::create_dir_all(&folder).map_err(|cause| format!("cannot use {}: {cause}", folder.display()))?;
        Ok(Self { sessions, folder })
    }

    pub async fn watch(self) {
        let mut seen = HashMap::<String, SeenFile>::new();
        loop {
            let path = self.folder.clone();
            let files =
                tokio::task::spawn_blocking(move || list(&path)).await.unwrap_or_else(|cause| Err(cause.into()));
            let files = files.unwrap_or_else(|cause| {
                tracing::warn!(folder = %self.folder.display(), %cause, "cannot list the sessions folder");
                Vec::new()
            });
            // Sessions go side by side; the files of one go oldest first.
            let mut sessions = HashMap::<String, Vec<SeenFile>>::new();
            for file in files {
                let known = seen.remove(&file.name).filter(|seen_file| seen_file.file == file);
                let id = file.name.split('.').next().unwrap_or_default().to_owned();
                sessions.entry(id).or_default().push(known.unwrap_or(SeenFile {
                    file,
                    since: Instant::now(),
                    retry_at: Instant::now(),
                    done: false,
                }));
            }
            let work = stream::iter(sessions).map(|(id, seen_files)| self.take_session(id, seen_files));
            let seen_files = work.buffer_unordered(16).concat().await;
            seen = seen_files.into_iter().map(|seen_file| (seen_file.file.name.clone(), seen_file)).collect();
            sleep(POLL_INTERVAL).await;
        }
    }

    async fn take_session(&self, id: String, mut seen_files: Vec<SeenFile>) -> Vec<SeenFile> {
        for seen_file in
            seen_files.iter_mut().filter(|seen_file| !seen_file.done && seen_file.retry_at <= Instant::now())
        {
            let (name, settled) = (&seen_file.file.name, seen_file.since.elapsed() > SETTLED);
            let path = self.folder.join(name);
            // A lone writer's file stays, since removing it could remove the next content. It must not revive the session.
            let overwritten = name.len() == id.len() + ".json".len();
            if overwritten && seen_file.file.modified.elapsed().is_ok_and(|age| age > self.sessions.config.retention())
            {
                seen_file.done = true;
                continue;
            }
            let outcome = match self.read(&path).await.map(|body| self.check(body, &id)) {
                Ok(Ok(envelope)) => match self.sessions.publish(&Caller::Trusted, envelope).await {
                    Ok(_) if overwritten => Ok(()),
                    Ok(_) => fs::remove_file(&path).await,
                    // The store is down. The next poll tries again, in the same order.
                    Err(_) => break,
                },
                Ok(Err(reason)) if settled => set_aside(&self.folder, &seen_file.file, &reason).await,
                Ok(Err(_)) => Ok(()),
                Err(cause) => Err(cause),
            };
            match outcome {
                Ok(()) => seen_file.done = settled && overwritten,
                // Another node has taken the file.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => {
                    tracing::warn!(file = name, %cause, "cannot take a file from the sessions folder");
                    seen_file.retry_at = Instant::now() + RETRY_INTERVAL;
                }
            }
        }
        seen_files
    }

    /// Stops one byte past the limit.
    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut body = Vec::new();
        fs::File::open(path).await?.take(self.sessions.config.envelope_bytes as u64 + 1).read_to_end(&mut body).await?;
        Ok(body)
    }

    fn check(&self, body: Vec<u8>, id: &str) -> Result<CheckedEnvelope, String> {
        if body.len() > self.sessions.config.envelope_bytes {
            return Err(Error::too_large("The envelope", "envelope_bytes", self.sessions.config.envelope_bytes)
                .0
                .message);
        }
        let envelope = self.sessions.check(body).map_err(|error| error.0.message)?;
        if envelope.id != id {
            return Err(format!("The file's name must begin with its `paperclip_id`, {}, and a dot.", envelope.id));
        }
        Ok(envelope)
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
