//! The user's clips as the server lists them. A list has no messages: each `sync` brings its rows as they are then.

use serde::Serialize;

use super::context::Context;
use super::dialect::Dialect;
use super::error::ClientError;
use super::json::{Json, RawJson, to_json};
use super::records::Records;
use crate::protocol::code::ErrorCode;

/// The epoch of rows that the client has changed. No server gives it, so the next request gets every row.
pub const EDITED_EPOCH: &str = "edited";

#[derive(Debug, Default, Serialize)]
pub struct List {
    rows: Vec<RawJson>,
    /// The listed clips that this page has deleted on the server.
    #[serde(skip)]
    deleted: Vec<String>,
}

impl List {
    /// Each entry is a row, or the place that an unchanged row has had. `None` if there is no such place, and then
    /// nothing has changed.
    pub fn take_entries(&mut self, entries: Json, out: &mut Records) -> Option<()> {
        let mut rows = Vec::new();
        for entry in entries.is_array().then(|| entries.elements())? {
            rows.push(match entry.number() {
                Some(place) => self.rows.get(place as usize)?.clone(),
                None => RawJson::keep(entry).filter(|_| entry.fields(["clip_id"])[0].is_string())?,
            });
        }
        self.rows = rows;
        out.operation("rows", &[entries.raw()]);
        Some(())
    }

    /// Takes the rows from a stored head.
    pub fn load(&mut self, head: &str, out: &mut Records) -> Option<()> {
        self.take_entries(Json::object(head.as_bytes(), ["rows"])?[0], out)
    }

    pub fn note_deletion(&mut self, clip: &str) {
        if self.rows.iter().any(|row| clip_of(row) == clip) {
            self.deleted.push(clip.into());
        }
    }

    /// `None` if no deleted clip's row was left. Otherwise the server's places do not hold any more.
    pub fn drop_deleted(&mut self, out: &mut Records) -> Option<()> {
        let deleted = Some(std::mem::take(&mut self.deleted)).filter(|deleted| !deleted.is_empty())?;
        let kept: Vec<_> =
            (0..self.rows.len()).filter(|&place| !deleted.contains(&clip_of(&self.rows[place]))).collect();
        (kept.len() < self.rows.len()).then(|| self.take_entries(Json::parse(&to_json(&kept))?, out))?
    }

    /// Asks `hello` whether the server has lists, which is not known to be so. The error says why none can be read.
    pub fn check_server(cx: &mut Context) -> Result<(), ClientError> {
        if cx.server.take_limits()?.is_some() || cx.server.dialect == Dialect::Bare {
            let suggestion = "Use a Paperclip server that has lists, or list the cache.";
            return Err(ClientError::with_suggestion(ErrorCode::Failed, "This server cannot list clips.", suggestion));
        }
        cx.server.request_hello(&mut cx.io);
        Ok(())
    }
}

fn clip_of(row: &RawJson) -> String {
    row.as_json().fields(["clip_id"])[0].string()
}
