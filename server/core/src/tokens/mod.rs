//! Checks that a token is genuine. What it grants, and until when, is in `auth.rs`.

mod jwks;
mod jwt;
mod keys;

use jsonwebtoken::Algorithm;
use serde::de::DeserializeOwned;

use self::jwks::IdentityProvider;
pub use self::jwt::{expired, invalid_token, verify_with_secret};
use crate::config::Config;
use crate::error::Error;

pub struct TokenVerifier {
    secret: Option<String>,
    provider: Option<IdentityProvider>,
}

#[derive(PartialEq, Eq)]
pub enum Signer {
    Secret,
    IdentityProvider,
}

impl TokenVerifier {
    /// `None` for a server without logins. It needs a Tokio runtime, in which it fetches the provider's keys.
    pub fn start(config: &Config) -> Result<Option<Self>, String> {
        let provider = config.jwks_url.as_ref().map(|url| IdentityProvider::start(url, config)).transpose()?;
        Ok(config.has_logins().then(|| Self { secret: config.jwt_secret.clone(), provider }))
    }

    /// The header only chooses between the secret and the provider's keys. Each key is good for one algorithm, so a
    /// public key can never stand in for a secret.
    pub async fn verify<T: DeserializeOwned>(&self, token: &str) -> Result<(T, Signer), Error> {
        let header = jsonwebtoken::decode_header(token).ok();
        match (header, &self.secret, &self.provider) {
            (Some(header), _, Some(provider)) if keys::ALGORITHMS.contains(&header.alg) => {
                Ok((provider.verify(token, &header).await?, Signer::IdentityProvider))
            }
            (Some(header), Some(secret), _) if header.alg == Algorithm::HS256 => {
                Ok((verify_with_secret(token, secret)?, Signer::Secret))
            }
            _ => Err(invalid_token(&format!("is not a JWT that is signed with {}", self.algorithms()))),
        }
    }

    fn algorithms(&self) -> &'static str {
        match (&self.secret, &self.provider) {
            (Some(_), Some(_)) => "HS256, RS256, ES256 or EdDSA",
            (None, _) => "RS256, ES256 or EdDSA",
            (_, None) => "HS256",
        }
    }
}
