//! The ids of streams, files and agents.

use base64_simd::URL_SAFE_NO_PAD as BASE64;

use crate::error::Error;

pub const MAX_LIST_ROWS: usize = 1000;
/// No other id has a dot.
const LIST_PREFIX: &str = "list.";

/// The URL that cancels or erases a clip of such an id would lead elsewhere.
const ENDPOINTS: [&str; 4] = ["hello", "start", "stream", "files"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamKind {
    Clip,
    Session,
    Channel,
}

impl StreamKind {
    pub fn of(id: &str) -> Self {
        match id {
            _ if id.starts_with("chn_") => Self::Channel,
            _ if id.starts_with("pc-") => Self::Session,
            _ => Self::Clip,
        }
    }
}

/// Checks an id that comes in a URL, as the parameter `name`.
pub fn check_id(name: &str, id: &str) -> Result<(), Error> {
    if paperclip_protocol::is_valid_id(id) {
        return Ok(());
    }
    Err(Error::invalid(format!("/{name}"), format!("`{name}` needs an id of 1 to 96 letters, digits, `_` or `-`.")))
}

pub fn check_clip_id(id: &str) -> Result<(), Error> {
    check_id("clip_id", id)?;
    if StreamKind::of(id) != StreamKind::Clip {
        return Err(Error::invalid(
            "/clip_id",
            "`chn_` and `pc-` begin the ids of channels and sessions, not of clips.",
        ));
    }
    if ENDPOINTS.contains(&id) {
        return Err(Error::invalid("/clip_id", format!("`{id}` names an endpoint, so it cannot be a clip's id.")));
    }
    Ok(())
}

/// What an id of the form `list.<limit>[.<tag in base64url>[.<name>]]` asks for. The name only keeps two lists apart.
#[derive(Clone)]
pub struct ListId {
    pub limit: usize,
    pub tag: Option<String>,
}

impl ListId {
    /// `None` for the id of another kind of stream.
    pub fn parse(id: &str) -> Result<Option<Self>, Error> {
        let Some(parts) = id.strip_prefix(LIST_PREFIX) else { return Ok(None) };
        let malformed = || Error::invalid("/cursor", "A list's id is `list.<limit>[.<tag in base64url>[.<name>]]`.");
        let mut parts = parts.splitn(3, '.');
        let limit = parts.next().and_then(|limit| limit.parse().ok()).ok_or_else(malformed)?;
        if limit > MAX_LIST_ROWS {
            return Err(Error::too_large("The list's `limit`", "list_rows", MAX_LIST_ROWS));
        }
        let tag = BASE64.decode_to_vec(parts.next().unwrap_or_default()).map_err(|_| malformed())?;
        let tag = String::from_utf8(tag).map_err(|_| malformed())?;
        parts.try_for_each(|name| check_id("cursor", name))?;
        Ok(Some(Self { limit, tag: (!tag.is_empty()).then_some(tag) }))
    }
}
