//! Checks tokens against an identity provider's keys, and follows their rotation.
//!
//! One task does all the fetching, and the keys that it last got stay in use for as long as the provider is away. A token
//! that no key verifies is refused only on the word of a fetch that began after the token arrived, since its key may be
//! new. Without that word the answer is a 503, which clients outwait.

use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::Header;
use jsonwebtoken::errors::ErrorKind;
use reqwest::Client;
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue, USER_AGENT};
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::jwt::{self, invalid_token};
use super::keys::{self, PublicKey};
use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::http_client;

/// The least time between two fetches, whatever tokens arrive.
const FETCH_SPACING: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a request waits for a fetch.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(8);

pub struct IdentityProvider {
    issuer: String,
    audiences: Vec<String>,
    cache: watch::Receiver<KeyCache>,
    fetch_wanted: Arc<Notify>,
    _fetching: AbortOnDropHandle<()>,
}

#[derive(Clone, Default)]
struct KeyCache {
    keys: Arc<[PublicKey]>,
    /// When the last finished fetch began.
    fetch_began: Option<Instant>,
    fetch_failed: bool,
}

impl IdentityProvider {
    pub fn start(url: &Url, config: &Config) -> Result<Self, String> {
        let audiences: Vec<_> = config.jwt_audiences.iter().map(|audience| audience.trim().to_owned()).collect();
        let issuer = config.jwt_issuer.as_deref().unwrap_or_default().trim().to_owned();
        if issuer.is_empty() || audiences.is_empty() || audiences.iter().any(String::is_empty) {
            return Err("--jwks-url needs --jwt-issuer and --jwt-audience, or another app's tokens would log in".into());
        }
        if url.scheme() == "http" && !http_client::is_on_this_machine(url) {
            tracing::warn!("--jwks-url is not HTTPS: whoever can alter its answers can log in as anyone");
        }
        // The firewalls in front of some providers refuse a request that has no `User-Agent`.
        let headers = [(ACCEPT, "application/jwk-set+json, application/json"), (USER_AGENT, "paperclip-server")];
        let headers = HeaderMap::from_iter(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        let client = http_client::build(url, &headers).map_err(|problem| format!("--jwks-url: {problem}"))?;

        let (publisher, cache) = watch::channel(KeyCache::default());
        let fetch_wanted = Arc::new(Notify::new());
        let refresh = Duration::from_millis(config.jwks_refresh_ms);
        let fetching = tokio::spawn(keep_fetching(client, url.clone(), refresh, fetch_wanted.clone(), publisher));
        Ok(Self { issuer, audiences, cache, fetch_wanted, _fetching: AbortOnDropHandle::new(fetching) })
    }

    pub async fn verify<T: DeserializeOwned>(&self, token: &str, header: &Header) -> Result<T, Error> {
        timeout(REQUEST_TIMEOUT, self.verify_when_known(token, header)).await.unwrap_or_else(|_| Err(unavailable()))
    }

    async fn verify_when_known<T: DeserializeOwned>(&self, token: &str, header: &Header) -> Result<T, Error> {
        let (arrived, mut updates) = (Instant::now(), self.cache.clone());
        loop {
            let cache = updates.borrow_and_update().clone();
            if let Some(verdict) = self.verify_with(&cache.keys, token, header) {
                return verdict;
            }
            if cache.fetch_began.is_some_and(|began| began > arrived) {
                let unknown_key = || invalid_token("was not signed with any key of the identity provider");
                return Err(if cache.fetch_failed { unavailable() } else { unknown_key() });
            }
            self.fetch_wanted.notify_one();
            updates.changed().await.map_err(|_| unavailable())?;
        }
    }

    /// `None` if none of the keys has signed the token.
    fn verify_with<T: DeserializeOwned>(
        &self,
        keys: &[PublicKey],
        token: &str,
        header: &Header,
    ) -> Option<Result<T, Error>> {
        let mut rules = jwt::rules(header.alg);
        rules.set_issuer(&[&self.issuer]);
        rules.set_audience(&self.audiences);
        // The library compares only the claims that a token has.
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        let candidates = keys.iter().filter(|key| key.may_have_signed(header));
        let mut verdicts = candidates.map(|key| jsonwebtoken::decode(token, &key.key, &rules));
        let verdict =
            verdicts.find(|verdict| !verdict.as_ref().is_err_and(|cause| *cause.kind() == ErrorKind::InvalidSignature));
        Some(verdict?.map(|token| token.claims).map_err(jwt::refusal))
    }
}

fn unavailable() -> Error {
    Error::new(ErrorCode::Interrupted, "Your sign-in cannot be checked, because the identity provider does not answer.")
        .with_reason("JWKS_UNAVAILABLE")
        .suggest("Try again in a moment.")
        .retry_after(FETCH_SPACING.as_millis() as u64)
}

async fn keep_fetching(
    client: Client,
    url: Url,
    refresh: Duration,
    wanted: Arc<Notify>,
    cache: watch::Sender<KeyCache>,
) {
    loop {
        let began = Instant::now();
        let fetched = timeout(FETCH_TIMEOUT, keys::fetch(&client, &url)).await;
        let fetched = fetched.unwrap_or_else(|_| Err("it does not answer".into()));
        cache.send_modify(|cache| {
            (cache.fetch_began, cache.fetch_failed) = (Some(began), fetched.is_err());
            match fetched {
                Ok(keys) => cache.keys = keys.into(),
                Err(cause) => tracing::warn!(cause, known_keys = cache.keys.len(), "cannot fetch --jwks-url"),
            }
        });
        sleep(FETCH_SPACING).await;
        let _ = timeout(refresh.saturating_sub(FETCH_SPACING), wanted.notified()).await;
    }
}
