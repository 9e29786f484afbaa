//! The ids of streams, files and agents.

use crate::error::Error;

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
