//! Who is calling, and what they may read and write.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, COOKIE};
use percent_encoding::percent_decode;
use serde::Deserialize;

use crate::clock::now_ms;
use crate::error::{Error, ErrorCode, NOT_GRANTED, READ_ONLY};
use crate::ids::StreamKind;
use crate::store::Log;
use crate::tokens::{Signer, TokenVerifier, expired, invalid_token};

/// Names the user for whom the client means the request.
const USER_HEADER: &str = "paperclip-user";

#[derive(Deserialize)]
pub struct Claims {
    sub: String,
    exp: f64,
    read: Option<Vec<String>>,
    write: Option<Vec<String>>,
    /// Makes it a guest's token, which only reads, and only this user's clips.
    shared_by: Option<String>,
    /// Shows the `meta` of the clips that are shared with the token.
    show_meta: Option<bool>,
    /// Allows erasing all that `sub` has stored.
    erase_user: Option<bool>,
}

impl Claims {
    /// A provider's token may serve other APIs too, for which `read: ["*"]` means something else. So only a pattern
    /// that begins as the id of a channel or a session does is taken to be meant for this server.
    fn drop_foreign_patterns(&mut self) {
        for grants in [&mut self.read, &mut self.write].into_iter().flatten() {
            grants.retain(|grant| !grant.contains('*') || StreamKind::of(grant) != StreamKind::Clip);
        }
    }
}

#[derive(Clone)]
pub enum Caller {
    /// May do anything: the server has no logins, or the message came through its sessions folder.
    Trusted,
    User(Arc<Claims>),
}

impl Caller {
    /// The user whose token the request carries.
    pub async fn authenticate(headers: &HeaderMap, verifier: &TokenVerifier) -> Result<Self, Error> {
        let token = find_token(headers)
            .ok_or_else(|| Error::new(ErrorCode::Unauthorized, "You are not signed in: the request has no token."))?;
        let (mut claims, signer) = verifier.verify::<Claims>(token).await?;
        if signer == Signer::IdentityProvider {
            claims.drop_foreign_patterns();
        }
        if claims.sub.is_empty() {
            return Err(invalid_token("has an empty `sub`"));
        }
        let meant = headers.get(USER_HEADER).map(|name| percent_decode(name.as_bytes()));
        let is_someone_else = meant.is_some_and(|name| name.ne(claims.sub.bytes()));
        let caller = Self::User(Arc::new(claims));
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
        !self.is_guest() && self.claims().is_none_or(|claims| log.header.owner.as_ref() == Some(&claims.sub))
    }

    pub fn is_guest(&self) -> bool {
        self.shared_by().is_some()
    }

    /// The user whose guest this is.
    pub fn shared_by(&self) -> Option<&str> {
        self.claims()?.shared_by.as_deref()
    }

    pub fn may_read_clip(&self, id: &str, log: &Log) -> bool {
        // The id of an erased clip can be taken by anyone, so `shared_by` says whose clip is meant.
        let is_shared = |claims: &Claims| {
            claims.read.iter().flatten().any(|granted| granted == id)
                && (claims.shared_by.is_none() || claims.shared_by == log.header.owner)
        };
        self.owns(log) || self.claims().is_some_and(is_shared)
    }

    pub fn sees_shared_meta(&self) -> bool {
        self.claims().is_some_and(|claims| claims.show_meta == Some(true))
    }

    /// Refuses someone who may read the clip but does not own it. Anyone else must not learn that it exists.
    pub fn refuse_reader(&self, id: &str, log: &Log) -> Result<(), Error> {
        if !self.owns(log) && self.may_read_clip(id, log) { Err(read_only()) } else { Ok(()) }
    }

    /// The user, all of whose data this token may erase.
    pub fn user_to_erase(&self) -> Result<&str, Error> {
        let claims = self.claims().filter(|claims| claims.erase_user == Some(true));
        claims.map(|claims| claims.sub.as_str()).ok_or_else(|| {
            Error::forbidden(NOT_GRANTED, "Erasing a user takes a token with that `sub` and `erase_user: true`.")
                .suggest("Sign such a token on your backend.")
        })
    }

    pub fn may_read(&self, id: &str) -> bool {
        self.is_granted(id, |claims| &claims.read)
    }

    pub fn may_write(&self, id: &str) -> bool {
        self.is_granted(id, |claims| &claims.write)
    }

    /// Whether one of the patterns grants this channel or session. A guest gets neither.
    fn is_granted(&self, id: &str, patterns: fn(&Claims) -> &Option<Vec<String>>) -> bool {
        let grants = |claims| patterns(claims).iter().flatten().any(|pattern| matches(pattern, id));
        !self.is_guest() && self.claims().is_none_or(grants)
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

pub fn read_only() -> Error {
    Error::forbidden(READ_ONLY, "This job was shared with you for reading only.").suggest("Ask its owner to do this.")
}

/// It depends on the token alone, so it does not tell whether the channel exists.
pub fn not_granted(claim: &str, channel: &str) -> Error {
    Error::new(ErrorCode::NotFound, format!("This account has no `{claim}` access to {channel}."))
        .suggest("Sign in with an account that has access.")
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
