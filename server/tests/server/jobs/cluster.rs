//! The binary with a file of routes and logins: one node on SQLite, or two on Redis.

use std::path::Path;

use tempfile::TempDir;

use super::app::{App, Writer};
use crate::support::*;

pub const KEY: &str = "the key of the route";
/// Long enough that a busy machine does not let a lease lapse between two steps of a test.
pub const SHORT_LEASE_MS: u64 = 3000;

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Sqlite,
    Redis,
}

pub struct Cluster {
    /// Ana, at different nodes where there are two.
    pub a: Client,
    pub b: Client,
    pub worker: App,
    pub hook: App,
    pub redis: Option<Redis>,
    pub nodes: Vec<Process>,
    pub folder: TempDir,
    flags: Vec<String>,
}

pub fn job(id: &str) -> Value {
    json!({ "clip_id": id, "model": "research", "input": { "topic": "bees" } })
}

impl Cluster {
    pub async fn start(storage: Storage, flags: &[&str]) -> Self {
        Self::with_worker(storage, flags, App::up()).await
    }

    pub async fn with_worker(storage: Storage, flags: &[&str], worker: App) -> Self {
        let (folder, hook) = (TempDir::new().unwrap(), App::up());
        let (worker_url, hook_url) = (&worker.url, &hook.url);
        let routes = format!(
            r#"route = [
              {{ models = ["research"], kind = "worker", url = "{worker_url}", key_env = "KEY", forward_headers = ["X-Team"] }},
              {{ models = ["told"], kind = "worker", url = "{worker_url}", key_env = "KEY", notify = "{hook_url}" }},
              {{ models = ["chat"], kind = "openai", url = "{worker_url}" }},
              {{ models = ["other"], kind = "worker", url = "{hook_url}" }},
            ]"#
        );
        std::fs::write(folder.path().join("routes.toml"), routes).unwrap();
        let redis = if storage == Storage::Redis { Some(Redis::start().await) } else { None };
        let mut flags: Vec<String> = flags.iter().map(|flag| flag.to_string()).collect();
        flags.extend(redis.iter().flat_map(|redis| ["--redis".into(), redis.url.clone()]));
        let nobody = Client::new(String::new());
        let mut cluster = Self { a: nobody.clone(), b: nobody, worker, hook, redis, nodes: Vec::new(), folder, flags };
        cluster.boot().await;
        cluster
    }

    /// Starts the nodes that are missing, on new ports.
    pub async fn boot(&mut self) {
        while self.nodes.len() < 1 + usize::from(self.redis.is_some()) {
            self.nodes.push(start_node(self.folder.path(), &self.flags).await);
        }
        let ana = |node: &Process| node.client.login(json!({ "sub": "ana" }));
        (self.a, self.b) = (ana(&self.nodes[0]), ana(self.nodes.last().unwrap()));
    }

    pub async fn kill(&mut self) {
        for node in self.nodes.drain(..) {
            node.kill().await;
        }
    }

    pub async fn kill_and_boot(&mut self) {
        self.kill().await;
        self.boot().await;
    }

    /// What all nodes have logged so far.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("server.log")).unwrap()
    }

    pub fn stranger(&self) -> Client {
        self.b.login(json!({ "sub": "bo" }))
    }

    /// Answers the worker's next call with 202. The writer calls node `b`.
    pub async fn accept(&self) -> Writer {
        let call = self.worker.call().await;
        let writer = call.writer(&self.b);
        call.reply(202, "");
        writer
    }

    pub async fn next_run(&self) -> Writer {
        self.accept().await.claim(json!({})).await
    }

    /// Starts a job at node `a`, and claims its first run.
    pub async fn begin(&self, id: &str) -> Writer {
        self.a.start(&job(id)).await.ok();
        self.next_run().await
    }

    pub async fn so_far(&self, id: &str) -> Vec<Value> {
        self.a.read(&format!("{id}&live=false")).await
    }

    pub async fn answer(&self, id: &str, question_id: &str, value: Value) -> Answer {
        self.b
            .post_text(&format!("{id}/answer"), json!({ "question_id": question_id, "value": value }).to_string())
            .await
    }

    pub async fn retry(&self, id: &str, attempt: u32) -> Answer {
        self.b.post_text(&format!("{id}/retry"), json!({ "attempt": attempt }).to_string()).await
    }
}

/// The variables give way to a test's own flags. With no periodic read to fall back on, a lost wake-up fails its test.
async fn start_node(folder: &Path, flags: &[String]) -> Process {
    let setup = format!(
        "export KEY='{KEY}' PAPERCLIP_JWT_SECRET='{SECRET}' PAPERCLIP_ROUTES=routes.toml PAPERCLIP_HEARTBEAT_MS=600000 \
         PAPERCLIP_WORKER_LEASE_MS=600000 PAPERCLIP_LEASE_MS={SHORT_LEASE_MS}"
    );
    Process::start_after(&setup, folder, &Vec::from_iter(flags.iter().map(String::as_str))).await
}
