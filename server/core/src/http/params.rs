//! What a request says in its URL. Mistakes get the protocol's refusal, not axum's plain text.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::{HeaderMap, request::Parts};
use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::ids::{ListId, StreamKind, check_id};
use crate::reading::{Cursor, ReadOptions};

const MAX_AGENTS: usize = 1024;
const MAX_PACE_MS: u64 = 1000;

pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Error> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|rejection| Error::invalid("", format!("{}.", rejection.body_text())))
    }
}

pub struct Query(Vec<(String, String)>);

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).into_owned().collect()))
    }
}

impl Query {
    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |pair| pair.0 == name).map(|pair| pair.1.as_str())
    }

    pub fn flag(&self, name: &'static str, default: bool) -> Result<bool, Error> {
        match self.all(name).last().map(str::to_ascii_lowercase).as_deref() {
            None => Ok(default),
            Some("true" | "1") => Ok(true),
            Some("false" | "0") => Ok(false),
            Some(_) => Err(Error::invalid(format!("/{name}"), format!("`{name}` must be `true` or `false`."))),
        }
    }

    pub fn read_options(&self) -> Result<ReadOptions, Error> {
        let pace_ms = self.all("pace_ms").last().unwrap_or("0").parse().ok().filter(|&ms| ms <= MAX_PACE_MS);
        let pace_ms = pace_ms.ok_or_else(|| {
            Error::invalid("/pace_ms", format!("`pace_ms` must be a whole number from 0 to {MAX_PACE_MS}."))
        })?;
        Ok(ReadOptions {
            live: self.flag("live", true)?,
            merge: self.flag("merge", false)?,
            retries: self.flag("retries", false)?,
            pace: Duration::from_millis(pace_ms),
            named: false,
        })
    }

    pub fn cursors(&self, max_streams: usize) -> Result<Vec<Cursor>, Error> {
        let malformed = || Error::invalid("/cursor", "The request needs `cursor=<id>:<seq>[:<epoch>]`.");
        let mut cursors = Vec::<Cursor>::new();
        for text in self.all("cursor") {
            let (id, position) = text.split_once(':').unwrap_or((text, "0"));
            let list = ListId::parse(id)?;
            if list.is_none() {
                check_id("cursor", id)?;
            }
            if cursors.len() == max_streams {
                return Err(Error::too_large("The number of cursors", "max_streams", max_streams));
            }
            if cursors.iter().any(|cursor| cursor.id == id) {
                return Err(Error::invalid("/cursor", format!("The stream {id} has two cursors.")));
            }
            let mut cursor = Cursor { list, ..Cursor::start(id.into()) };
            cursor.move_to(position).ok_or_else(malformed)?;
            cursor.passive = self.all("passive").any(|passive| passive == id);
            cursors.push(cursor);
        }
        if cursors.is_empty() { Err(malformed()) } else { Ok(cursors) }
    }

    /// The bound agents as (channel, agent). One without a channel is on all channels that the request reads.
    pub fn agents(&self, cursors: &[Cursor]) -> Result<Vec<(String, String)>, Error> {
        let channels =
            || cursors.iter().map(|cursor| &cursor.id).filter(|id| StreamKind::of(id) == StreamKind::Channel);
        let mut agents = Vec::new();
        for text in self.all("agent") {
            let (named, agent) = text.split_once(':').map_or((None, text), |(channel, agent)| (Some(channel), agent));
            check_id("agent", agent)?;
            let on = channels().filter(|channel| named.is_none_or(|named| named == *channel));
            agents.extend(on.map(|channel| (channel.clone(), agent.to_owned())));
            if agents.len() > MAX_AGENTS {
                return Err(Error::too_large("The number of agents", "the most on one connection", MAX_AGENTS));
            }
        }
        Ok(agents)
    }
}

/// Moves the cursor to where a browser's `EventSource` says that it is.
pub fn resume(cursor: &mut Cursor, headers: &HeaderMap) -> Result<(), Error> {
    if let Some(position) = headers.get("last-event-id").filter(|value| !value.is_empty()) {
        let moved = position.to_str().ok().and_then(|position| cursor.move_to(position));
        moved.ok_or_else(|| Error::invalid("", "`Last-Event-ID` must be `<seq>[:<epoch>]`."))?;
    }
    Ok(())
}
