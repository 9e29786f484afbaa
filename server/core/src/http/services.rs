//! What the endpoints call, and who is calling them.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use crate::auth::{Caller, read_only};
use crate::channels::Channels;
use crate::clips::{Questions, Starter, Stopper};
use crate::config::Config;
use crate::error::Error;
use crate::jobs::Runner;
use crate::memory::Memory;
use crate::reading::Readers;
use crate::sessions::Sessions;
use crate::tokens::TokenVerifier;
use crate::uploads::Uploads;
use crate::writers::Writers;

pub struct Services {
    pub config: Arc<Config>,
    /// `None` without logins.
    pub tokens: Option<TokenVerifier>,
    pub memory: Memory,
    pub starter: Arc<Starter>,
    pub stopper: Stopper,
    pub questions: Questions,
    pub writers: Writers,
    pub runner: Arc<Runner>,
    pub uploads: Arc<Uploads>,
    pub sessions: Arc<Sessions>,
    pub channels: Arc<Channels>,
    pub readers: Arc<Readers>,
}

impl Services {
    pub fn memory_of(&self, caller: &Caller) -> Memory {
        match caller.shared_by() {
            // A user's guests have one share between them. Otherwise a few links could take all of the memory.
            Some(owner) => self.memory.for_user(Some(&format!("guests of {owner}"))),
            None => self.memory.for_user(caller.user()),
        }
    }
}

/// The caller of an endpoint that is open to guests too.
pub struct CallerOrGuest(pub Caller);

impl FromRequestParts<Arc<Services>> for CallerOrGuest {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, services: &Arc<Services>) -> Result<Self, Error> {
        match &services.tokens {
            Some(verifier) => Caller::authenticate(&parts.headers, verifier).await.map(Self),
            None => Ok(Self(Caller::Trusted)),
        }
    }
}

impl FromRequestParts<Arc<Services>> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, services: &Arc<Services>) -> Result<Self, Error> {
        let CallerOrGuest(caller) = CallerOrGuest::from_request_parts(parts, services).await?;
        if caller.is_guest() { Err(read_only()) } else { Ok(caller) }
    }
}
