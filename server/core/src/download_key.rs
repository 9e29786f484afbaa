//! The key that signs download URLs. With logins it is the same on every node and after a restart.

use std::sync::Arc;

use tokio::sync::OnceCell;

use crate::config::Config;
use crate::digest;
use crate::store::{Header, Store, StoreError};

/// A server whose logins have no JWT secret keeps a random one in the header of this log. No request can name it, since an id has
/// no spaces.
const SECRET_LOG: &str = "download secret";

pub struct DownloadKey {
    store: Arc<dyn Store>,
    key: OnceCell<Arc<str>>,
}

impl DownloadKey {
    pub fn new(config: &Config, store: Arc<dyn Store>) -> Self {
        let secret = config.jwt_secret.clone().or_else(|| (!config.has_logins()).then(random_secret));
        Self { store, key: OnceCell::new_with(secret.as_deref().map(derive)) }
    }

    pub async fn get(&self) -> Result<Arc<str>, StoreError> {
        self.key.get_or_try_init(|| self.load()).await.cloned()
    }

    async fn load(&self) -> Result<Arc<str>, StoreError> {
        let header = Header { fingerprint: Some(random_secret()), ..Header::default() };
        let log = self.store.log_or_create(SECRET_LOG, &header).await?;
        Ok(derive(log.header.fingerprint.as_deref().ok_or("the stored download secret is empty")?))
    }
}

fn random_secret() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// The key is not the JWT secret itself, so neither kind of token passes for the other.
fn derive(secret: &str) -> Arc<str> {
    digest::of_bytes(format!("paperclip download {secret}").as_bytes()).into()
}
