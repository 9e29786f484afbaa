use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use paperclip_server::store::{RedisStore, SqliteStore, Store};
use paperclip_server::{Config, Server, open_files};
use tempfile::TempDir;

use super::redis::Redis;
use super::script::Script;
use super::{Client, SECRET};

/// Each node's handle on one shared store. Tests write through the first and read through the last.
pub struct Backend {
    pub stores: Vec<Arc<dyn Store>>,
    _resources: Box<dyn Any>,
}

impl Backend {
    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        Self { stores: Self::sqlite_in(folder.path()).stores, _resources: Box::new(folder) }
    }

    pub fn sqlite_in(folder: &Path) -> Self {
        Self { stores: vec![Arc::new(SqliteStore::open(folder).unwrap())], _resources: Box::new(()) }
    }

    pub async fn redis() -> Self {
        let redis = Redis::start().await;
        Self { stores: Self::on_redis(&redis).await.stores, _resources: Box::new(redis) }
    }

    pub async fn on_redis(redis: &Redis) -> Self {
        let connect = async || Arc::new(RedisStore::connect(&redis.url).await.unwrap());
        Self { stores: vec![connect().await, connect().await], _resources: Box::new(()) }
    }

    pub fn ends(&self) -> (&dyn Store, &dyn Store) {
        (&*self.stores[0], &**self.stores.last().unwrap())
    }

    pub async fn deploy(self) -> Deployment {
        self.deploy_with(|_| {}).await
    }

    pub async fn deploy_with_logins(self) -> Deployment {
        self.deploy_with(|config| config.jwt_secret = Some(SECRET.into())).await
    }

    /// Mounts a router with the scripted handler on each store.
    pub async fn deploy_with(self, configure: impl FnOnce(&mut Config)) -> Deployment {
        // With no periodic read to fall back on, a lost wake-up fails its test.
        let mut config = Config { heartbeat_ms: 600_000, lease_ms: 600_000, ..Config::default() };
        configure(&mut config);
        let (files, script) = (TempDir::new().unwrap(), Arc::new(Script::default()));
        let (mut clients, mut servers) = (Vec::new(), Vec::new());
        for store in &self.stores {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            let config = Config { public_url: url.parse().ok(), ..config.clone() };
            let objects = open_files(files.path().to_str().unwrap()).unwrap();
            let server = Server::start(config, store.clone(), objects, script.clone()).unwrap();
            tokio::spawn(axum::serve(listener, server.router()).into_future());
            clients.push(Client::new(url));
            servers.push(server);
        }
        Deployment { a: clients[0].clone(), b: clients.pop().unwrap(), servers, script, files, backend: self }
    }
}

/// `a` and `b` are clients of different nodes where the backend has two.
pub struct Deployment {
    pub a: Client,
    pub b: Client,
    /// The first is `a`'s.
    pub servers: Vec<Server>,
    pub script: Arc<Script>,
    pub files: TempDir,
    pub backend: Backend,
}
