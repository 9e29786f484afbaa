//! Who is calling, and what they may read and write.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, COOKIE};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use percent_encoding::percent_decode;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::clock::now_ms;
use crate::error::{Error, ErrorCode};
use crate::store::Log;

/// The clock that signs a token may be this far ahead of ours.
const CLOCK_LEEWAY_SECONDS: u64 = 60;
/// Names the user for whom the client means the request.
const USER_HEADER: &str = "paperclip-user";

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
    /// The user whose token the request carries.
    pub fn authenticate(headers: &HeaderMap, secret: &str) -> Result<Self, Error> {
        let token = find_token(headers)
            .ok_or_else(|| Error::new(ErrorCode::Unauthorized, "You are not signed in: the request has no token."))?;
        let claims: Claims = verify(token, secret.as_bytes())?;
        if claims.sub.is_empty() {
            return Err(invalid_token("has an empty `sub`"));
        }
        let meant = headers.get(USER_HEADER).map(|name| percent_decode(name.as_bytes()));
        let is_someone_else = meant.is_some_and(|name| name.ne(claims.sub.bytes()));
        let caller = Self::User(Arc::new(claims));
        // The library counts whole seconds; a stream closes to the millisecond.
        if caller.time_left().is_zero() {
            return Err(expired());
        }
        if is_someone_else {
            return Err(Error::new(ErrorCode::WrongUser, "Someone else is signed in now."));
        }
        Ok(caller)
    }

    pub fn user(&self) -> Option<&str> {
        self.claims().map(|claims| claims.sub.as_str())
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

/// It depends on the token alone, so it does not tell whether the channel exists.
pub fn not_granted(claim: &str, channel: &str) -> Error {
    Error::new(ErrorCode::NotFound, format!("This account has no `{claim}` access to {channel}."))
        .suggest("Sign in with an account that has access.")
}

/// The claims of an HS256 JWT that is valid now.
pub fn verify<T: DeserializeOwned>(token: &str, secret: &[u8]) -> Result<T, Error> {
    let mut rules = Validation::new(Algorithm::HS256);
    (rules.leeway, rules.validate_nbf, rules.validate_aud) = (CLOCK_LEEWAY_SECONDS, true, false);
    // The leeway is only for `nbf`, so this takes it back from `exp`.
    rules.reject_tokens_expiring_in_less_than = CLOCK_LEEWAY_SECONDS;
    match jsonwebtoken::decode(token, &DecodingKey::from_secret(secret), &rules) {
        Ok(token) => Ok(token.claims),
        Err(cause) => Err(match cause.kind() {
            ErrorKind::ExpiredSignature => expired(),
            ErrorKind::ImmatureSignature => invalid_token("is not valid yet"),
            ErrorKind::InvalidSignature => invalid_token("was not signed with this server's secret"),
            ErrorKind::Json(cause) => invalid_token(&format!("is malformed ({cause})")),
            _ => invalid_token("is not an HS256 JWT with `sub` and `exp`"),
        }),
    }
}

fn expired() -> Error {
    Error::new(ErrorCode::Unauthorized, "Your sign-in has expired.")
}

fn invalid_token(problem: &str) -> Error {
    Error::new(ErrorCode::Unauthorized, format!("Your sign-in was not accepted, because its token {problem}."))
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    headers.get_all(AUTHORIZATION).into_iter().find_map(|value| {
        let (scheme, token) = str::from_utf8(value.as_bytes()).ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
    })
}

fn find_token(headers: &HeaderMap) -> Option<&str> {
    bearer_token(headers).or_else(|| {
        // As bytes, because another cookie of the site may hold anything.
        let mut cookies =
            headers.get_all(COOKIE).into_iter().flat_map(|value| value.as_bytes().split(|&byte| byte == b';'));
        let token = cookies.find_map(|cookie| cookie.trim_ascii().strip_prefix(b"paperclip_token="))?;
        Some(str::from_utf8(token).ok()?.trim_matches('"'))
    })
}

/// `*` stands for any run of characters.
pub fn matches(pattern: &str, id: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == id };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = id.strip_prefix(prefix).and_then(|id| id.strip_suffix(suffix));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}
