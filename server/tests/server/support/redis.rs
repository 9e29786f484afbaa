use std::path::PathBuf;
use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// A redis-server on a socket file, which ends when this is dropped.
pub struct Redis {
    pub url: String,
    child: Child,
    folder: TempDir,
}

impl Redis {
    pub async fn start() -> Self {
        Self::start_in(TempDir::new().unwrap()).await
    }

    /// It loads the folder's `dump.rdb`, if there is one.
    pub async fn start_in(folder: TempDir) -> Self {
        let socket = folder.path().join("redis.sock").display().to_string();
        let mut child = Command::new(std::env::var("REDIS_BIN").unwrap_or("redis-server".into()))
            .args(["--port", "0", "--unixsocket", &socket, "--save", "", "--rdbcompression", "no"])
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .expect("the tests need redis-server: install it, or set REDIS_BIN to its path");
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        while !lines.next_line().await.unwrap().expect("Redis exited").to_lowercase().contains("ready to accept") {}
        Self { url: format!("unix://{socket}"), child, folder }
    }

    /// Returns the file that holds all of its data.
    pub async fn save(&self) -> PathBuf {
        self.command(&["SAVE"]).await;
        self.folder.path().join("dump.rdb")
    }

    /// Returns the folder in which it can start again, at the same address.
    pub async fn kill(mut self) -> TempDir {
        self.child.kill().await.unwrap();
        self.folder
    }

    pub async fn save_and_restart(self) -> Self {
        self.save().await;
        Self::start_in(self.kill().await).await
    }

    pub async fn command(&self, words: &[&str]) {
        let mut connection = redis::Client::open(&*self.url).unwrap().get_multiplexed_async_connection().await.unwrap();
        redis::cmd(words[0]).arg(&words[1..]).exec_async(&mut connection).await.unwrap();
    }
}
