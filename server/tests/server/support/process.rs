use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::Client;

/// The real binary on a free port, with `folder` as its working directory and none of the caller's settings.
pub fn binary(folder: &Path, args: &[&str]) -> Command {
    binary_after(":", folder, args)
}

/// `setup` is a shell command that runs first in the same process.
fn binary_after(setup: &str, folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!(r#"{setup}; exec "$0" "$@""#), env!("CARGO_BIN_EXE_paperclip-server")]);
    command.env_clear().current_dir(folder).args(["--port", "0"]).args(args).kill_on_drop(true);
    command
}

pub struct Process {
    pub child: Child,
    pub client: Client,
}

impl Process {
    /// Its log goes to `server.log` in the folder.
    pub async fn start(folder: &Path, args: &[&str]) -> Self {
        Self::start_after(":", folder, args).await
    }

    pub async fn start_after(setup: &str, folder: &Path, args: &[&str]) -> Self {
        let log = std::fs::File::options().create(true).append(true).open(folder.join("server.log")).unwrap();
        let mut child = binary_after(setup, folder, args).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap();
        let line = line.unwrap_or_else(|| std::fs::read_to_string(folder.join("server.log")).unwrap());
        Self { child, client: Client::new(line.strip_prefix("listening on ").expect(&line).into()) }
    }

    pub async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }

    /// Sends SIGTERM, and says whether the exit was clean.
    pub async fn terminate(mut self) -> bool {
        self.signal("TERM").await;
        self.child.wait().await.unwrap().success()
    }

    pub async fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
    }

    /// The most resident memory so far, in bytes.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id().unwrap())).unwrap();
        let kilobytes = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        kilobytes.parse::<usize>().unwrap() << 10
    }
}
