//! Who is calling, and what they may read and write.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::header::{AUTHORIZATION, COOKIE};
use axum::http::{HeaderMap, request::Parts};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::clock::now_ms;
use crate::server::Node;
use crate::store::Log;
use crate::{Error, ErrorCode};

#[derive(Deserialize)]
pub struct Claims {
    sub: String,
    exp: f64,
    read: Option<Vec<String>>,
    write: Option<Vec<String>>,
}

#[derive(Clone)]
pub enum Caller {
    /// May do anything: the server has no logins, or the message came through its sessions folder.
    Trusted,
    User(Arc<Claims>),
}

impl Caller {
    pub fn user(&self) -> Option<String> {
        self.claims().map(|claims| claims.sub.clone())
    }

    pub fn owns(&self, log: &Log) -> bool {
        self.claims().is_none_or(|claims| log.header.owner.as_ref() == Some(&claims.sub))
    }

    pub fn may_read(&self, id: &str) -> bool {
        self.claims().is_none_or(|claims| claims.read.iter().flatten().any(|pattern| matches(pattern, id)))
    }

    pub fn may_write(&self, id: &str) -> bool {
        self.claims().is_none_or(|claims| claims.write.iter().flatten().any(|pattern| matches(pattern, id)))
    }

    /// The time until the token expires.
    pub fn time_left(&self) -> Duration {
        self.claims().map_or(Duration::MAX, |claims| {
            Duration::from_millis(((claims.exp * 1000.0) as u64).saturating_sub(now_ms()))
        })
    }

    fn claims(&self) -> Option<&Claims> {
        match self {
            Self::Trusted => None,
            Self::User(claims) => Some(claims),
        }
    }
}

impl FromRequestParts<Arc<Node>> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, node: &Arc<Node>) -> Result<Self, Error> {
        let Some(secret) = &node.config.jwt_secret else { return Ok(Self::Trusted) };
        let token = find_token(&parts.headers).ok_or_else(|| {
            unauthorized("The request has no token in `Authorization: Bearer` or in the cookie `paperclip_token`")
        })?;
        let claims: Claims = verify(token, secret.as_bytes())?;
        if claims.sub.is_empty() {
            return Err(unauthorized("The token's `sub` is empty"));
        }
        let caller = Self::User(Arc::new(claims));
        // The library counts whole seconds; a stream closes to the millisecond.
        if caller.time_left().is_zero() { Err(unauthorized(EXPIRED)) } else { Ok(caller) }
    }
}

const EXPIRED: &str = "The token has expired";

/// The claims of an unexpired HS256 JWT.
pub fn verify<T: DeserializeOwned>(token: &str, secret: &[u8]) -> Result<T, Error> {
    let mut rules = Validation::new(Algorithm::HS256);
    (rules.leeway, rules.validate_nbf, rules.validate_aud) = (0, true, false);
    match jsonwebtoken::decode(token, &DecodingKey::from_secret(secret), &rules) {
        Ok(token) => Ok(token.claims),
        Err(cause) => Err(match cause.kind() {
            ErrorKind::ExpiredSignature => unauthorized(EXPIRED),
            ErrorKind::ImmatureSignature => unauthorized("The token is not valid yet"),
            ErrorKind::InvalidSignature => unauthorized("The token was not signed with this server's secret"),
            ErrorKind::Json(cause) => unauthorized(format!("The token is malformed: {cause}")),
            _ => unauthorized("The token is not an HS256 JWT with `sub` and `exp`"),
        }),
    }
}

fn unauthorized(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::Unauthorized, message)
}

fn find_token(headers: &HeaderMap) -> Option<&str> {
    let values = |name| headers.get_all(name).into_iter().map(|value| value.as_bytes());
    let bearer = values(AUTHORIZATION).find_map(|value| {
        let (scheme, token) = str::from_utf8(value).ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
    });
    bearer.or_else(|| {
        // As bytes, because another cookie of the site may hold anything.
        let mut cookies = values(COOKIE).flat_map(|value| value.split(|&byte| byte == b';'));
        let token = cookies.find_map(|cookie| cookie.trim_ascii().strip_prefix(b"paperclip_token="))?;
        Some(str::from_utf8(token).ok()?.trim_matches('"'))
    })
}

/// `*` stands for any run of characters.
fn matches(pattern: &str, id: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == id };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = id.strip_prefix(prefix).and_then(|id| id.strip_suffix(suffix));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}
