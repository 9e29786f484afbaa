//! The user's clips as the server lists them. A list has no messages: each `sync` brings its rows as they are then.

use serde::Serialize;

use super::context::Context;
use super::dialect::Dialect;
use super::error::ClientError;
use super::json::{Json, RawJson};
use super::records::Records;
use crate::protocol::code::ErrorCode;

#[derive(Debug, Default, Serialize)]
pub struct List {
    rows: Vec<RawJson>,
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
