//! Publishing to sessions.

mod folder;

use std::sync::LazyLock;

use bytes::Bytes;

use crate::auth::Caller;
use crate::server::Node;
use crate::store::{Append, Appended, Header};
use crate::validation::{Shape, parse_json};
use crate::wire::Envelope;
use crate::{Config, Error, ErrorCode, digest, frames};
pub use folder::watch_folder;

/// Event names that mean something else to an `EventSource`.
const RESERVED_TYPES: [&str; 5] = ["sync", "ping", "gone", "error", "open"];

/// An envelope that may be stored.
pub struct Checked {
    id: String,
    owner: Option<String>,
    message: Bytes,
    key: String,
}

impl Checked {
    pub fn parse(config: &Config, body: &[u8]) -> Result<Self, Error> {
        static SHAPE: LazyLock<Shape<Envelope>> = LazyLock::new(Shape::new);
        let mut value = parse_json(body, config.json_depth)?;
        let Envelope { paperclip_id: id, owner, payload, .. } = SHAPE.read(value.clone(), "")?;
        if RESERVED_TYPES.contains(&payload.kind.as_str()) {
            let message = format!("The type `{}` is reserved for the connection; choose another", payload.kind);
            return Err(Error::invalid("/payload/type", message));
        }
        let message = frames::posted(&mut value, "paperclip_id");
        Ok(Self { id, owner, message, key: digest::of_json(value) })
    }

    /// Returns the envelope's `seq`.
    pub async fn publish(self, node: &Node, caller: &Caller) -> Result<u64, Error> {
        let Self { id, owner, message, key } = self;
        let granted = caller.may_write(&id);
        if !granted && owner.is_some() && owner != caller.user() {
            return Err(Error::invalid("/owner", "Naming another owner needs this session in the token's `write`"));
        }
        let header = Header { owner: owner.or(caller.user()), expires: true, ..Header::default() };
        loop {
            let log = node.store.log_or_create(&id, &header).await?;
            if !granted && !caller.owns(&log) {
                return Err(Error::new(ErrorCode::NotFound, format!("This token cannot publish to {id}"))
                    .suggest("Use a new session id, or list this one in the token's `write`."));
            }
            let (messages, key) = (vec![message.clone()], Some(key.clone()));
            let append = Append { epoch: log.epoch, messages, key, ..Append::default() };
            if let Appended::At(seq) = node.store.append(&id, append).await? {
                return Ok(seq);
            }
        }
    }
}
