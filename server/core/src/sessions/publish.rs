//! Checks an envelope, and adds it to its session.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use serde::Deserialize;

use crate::auth::Caller;
use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::quota::Quota;
use crate::store::{Append, Appended, Header, NewLog, Store};
use crate::validation::WireSchema;
use crate::wire::Envelope;
use crate::{digest, frames, json};

/// Event names that mean something else to an `EventSource`.
const RESERVED_TYPES: [&str; 5] = ["sync", "ping", "gone", "error", "open"];

pub struct Sessions {
    pub config: Arc<Config>,
    pub store: Arc<dyn Store>,
    pub quota: Quota,
}

/// An envelope that may be stored.
pub struct CheckedEnvelope {
    pub id: String,
    owner: Option<String>,
    message: Bytes,
    /// It is the same for a repeat of the envelope.
    key: String,
}

/// The fields of an [`Envelope`] that the server acts on.
#[derive(Deserialize)]
struct Fields {
    paperclip_id: String,
    owner: Option<String>,
    payload: PayloadFields,
}

#[derive(Deserialize)]
struct PayloadFields {
    r#type: String,
}

impl Sessions {
    pub fn check(&self, body: Vec<u8>) -> Result<CheckedEnvelope, Error> {
        static SCHEMA: LazyLock<WireSchema> = LazyLock::new(WireSchema::of::<Envelope>);
        let json = json::clean(body, self.config.json_depth)?;
        let Fields { paperclip_id: id, owner, payload } = SCHEMA.read(&json, "")?;
        if RESERVED_TYPES.contains(&payload.r#type.as_str()) {
            let message = format!("The type `{}` is reserved for the connection's own events.", payload.r#type);
            return Err(Error::invalid("/payload/type", message));
        }
        let message = frames::posted(&json, "paperclip_id");
        Ok(CheckedEnvelope { id, owner, key: digest::of_json(&message)?, message: message.into() })
    }

    /// Returns the envelope's `seq`.
    pub async fn publish(&self, caller: &Caller, envelope: CheckedEnvelope) -> Result<u64, Error> {
        let CheckedEnvelope { id, owner, message, key } = envelope;
        let granted = caller.may_write(&id);
        if !granted && owner.is_some() && owner.as_deref() != caller.user() {
            return Err(Error::invalid("/owner", "This account may not name another owner for the session."));
        }
        let header = Header { owner: owner.or(caller.user().map(Into::into)), expires: true, ..Header::default() };
        loop {
            let log = self.store.log(&id).await?;
            if !granted && log.as_ref().is_some_and(|log| !caller.owns(log)) {
                return Err(Error::new(ErrorCode::NotFound, format!("This account may not publish to {id}."))
                    .suggest("Begin a new session."));
            }
            // The sessions folder has no way to refuse for now, so it is not held to a quota.
            if caller.user().is_some() {
                let owner = &log.as_ref().map_or(&header, |log| &log.header).owner;
                self.quota.check(owner.as_deref(), message.len()).await?;
            }
            let log = match log {
                None => self.store.create(&id, NewLog { header: header.clone(), ..NewLog::default() }).await?,
                found => found,
            };
            let Some(log) = log else { continue };
            let (messages, key) = (vec![message.clone()], Some(key.clone()));
            let append = Append { epoch: log.epoch, messages, key, ..Append::default() };
            if let Appended::At(seq) = self.store.append(&id, append).await? {
                return Ok(seq);
            }
        }
    }
}
