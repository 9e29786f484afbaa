//! The schemas folder: which agents exist, what they emit and accept, and their keys.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use base64_simd::STANDARD as BASE64;
use jsonschema::Validator;
use paperclip_protocol::{PROTOCOL_MESSAGES, is_valid_id};
use ring::signature::{ED25519, UnparsedPublicKey};
use serde_json::Value;

use super::message::Message;
use crate::error::{Error, ErrorCode};
use crate::json;
use crate::validation::{check, is_spelling_of};

/// What comes before the key's 32 bytes in the DER of an Ed25519 SubjectPublicKeyInfo (RFC 8410).
const SPKI_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

const MAX_SCHEMA_DEPTH: usize = 120;
const FIELDS: [&str; 3] = ["emits", "accepts", "public_key"];

pub struct Registry(BTreeMap<String, Agent>);

struct Agent {
    emits: Payloads,
    accepts: Payloads,
    public_key: Option<UnparsedPublicKey<Vec<u8>>>,
}

enum Payloads {
    Any,
    All(Validator),
    ByType(BTreeMap<String, Validator>),
}

/// The type of the message to broadcast, and the sender's refusal.
type Refusal = (&'static str, Error);

impl Registry {
    pub fn load(folder: &Path) -> Result<Self, String> {
        let unreadable = |cause| format!("cannot read the schemas folder {}: {cause}", folder.display());
        let mut agents = BTreeMap::new();
        for entry in fs::read_dir(folder).map_err(unreadable)? {
            let path = entry.map_err(unreadable)?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if let Some(id) = name.strip_suffix(".json").filter(|id| !id.starts_with('.')) {
                agents
                    .insert(id.into(), Agent::load(id, &path).map_err(|cause| format!("{}: {cause}", path.display()))?);
            }
        }
        Ok(Self(agents))
    }

    pub fn check(&self, message: &Message<'_>, body: &[u8], signature: Option<&[u8]>) -> Result<(), Refusal> {
        let sender = self.agent(&message.from, "/from").map_err(|error| ("unknown_agent", error))?;
        sender.check_signature(&message.from, body, signature).map_err(|error| ("signature_invalid", error))?;
        if let Some(to) = &message.to {
            self.agent(to, "/to").map_err(|error| ("unknown_agent", error))?;
        }
        if PROTOCOL_MESSAGES.contains(&message.kind.as_str()) {
            return Ok(());
        }
        // A broadcast reaches every agent that accepts its type, so it must suit them all.
        let mut receivers = self.0.iter().filter(|(id, agent)| match &message.to {
            Some(to) => *id == to,
            None => **id != message.from && agent.accepts.lists(&message.kind),
        });
        receivers
            .try_for_each(|(id, agent)| agent.accepts.check(message, id, "accept"))
            .and_then(|()| sender.emits.check(message, &message.from, "emit"))
            .map_err(|error| ("validation_error", error))
    }

    fn agent(&self, id: &str, field: &str) -> Result<&Agent, Error> {
        self.0.get(id).ok_or_else(|| {
            tracing::info!(agent = id, "unknown agent: to register it, add its file to --schemas and restart");
            Error::invalid(field, format!("{id} is not a registered agent.")).suggest("Check the agent's name.")
        })
    }
}

impl Agent {
    fn load(id: &str, path: &Path) -> Result<Self, String> {
        if !is_valid_id(id) {
            return Err("the name must be an agent's id: 1 to 96 letters, digits, `_` or `-`".into());
        }
        let bytes = fs::read(path).map_err(|cause| cause.to_string())?;
        let text = json::clean(bytes, MAX_SCHEMA_DEPTH).map_err(|error| error.0.message)?;
        let file: Value = serde_json::from_str(&text).map_err(|cause| cause.to_string())?;
        check_spelling(&file)?;
        if FIELDS.iter().all(|field| file.get(field).is_none()) {
            return Ok(Self { emits: Payloads::All(compile(&file)?), accepts: Payloads::Any, public_key: None });
        }
        let public_key = match &file["public_key"] {
            Value::Null => None,
            key => Some(key.as_str().and_then(parse_key).ok_or("`public_key` is not an Ed25519 key in PEM or base64")?),
        };
        Ok(Self { emits: Payloads::load(&file, "emits")?, accepts: Payloads::load(&file, "accepts")?, public_key })
    }

    fn check_signature(&self, id: &str, body: &[u8], signature: Option<&[u8]>) -> Result<(), Error> {
        let Some(key) = &self.public_key else { return Ok(()) };
        let message = match signature.map(|signature| BASE64.decode_to_vec(signature)) {
            Some(Ok(signature)) if key.verify(body, &signature).is_ok() => return Ok(()),
            Some(_) => format!("The signature does not match the public key of {id}."),
            None => format!("{id} must sign its messages, and this one has no `Paperclip-Signature`."),
        };
        Err(Error::new(ErrorCode::Unauthorized, message).suggest("Sign the message with the agent's own key."))
    }
}

impl Payloads {
    fn load(file: &Value, field: &str) -> Result<Self, String> {
        let entry = |(kind, schema): (&String, &Value)| {
            Ok::<_, String>((kind.clone(), compile(schema).map_err(|cause| format!("{field}.{kind}: {cause}"))?))
        };
        match &file[field] {
            Value::Null => Ok(Self::Any),
            Value::Object(schemas) => schemas.iter().map(entry).collect::<Result<_, _>>().map(Self::ByType),
            _ => Err(format!("`{field}` must map message types to schemas")),
        }
    }

    fn lists(&self, kind: &str) -> bool {
        matches!(self, Self::ByType(schemas) if schemas.contains_key(kind))
    }

    fn check(&self, message: &Message<'_>, agent: &str, verb: &str) -> Result<(), Error> {
        let schema = match self {
            Self::Any => return Ok(()),
            Self::All(schema) => schema,
            Self::ByType(schemas) => schemas.get(&message.kind).ok_or_else(|| {
                let known: Vec<_> = schemas.keys().map(|kind| format!("`{kind}`")).collect();
                let known = if known.is_empty() { "nothing".into() } else { known.join(", ") };
                Error::invalid("/type", format!("{agent} does not {verb} `{}`; it {verb}s {known}.", message.kind))
            })?,
        };
        // An agent's own schema can ask anything of the payload, so this one needs a tree.
        check(schema, &serde_json::from_str(message.payload()).map_err(json::not_json)?, "/payload", agent)
    }
}

/// A misspelt field would be passed over, and its agent would go unchecked or need no signature.
fn check_spelling(file: &Value) -> Result<(), String> {
    for field in file.as_object().into_iter().flat_map(|fields| fields.keys()) {
        let meant = FIELDS.iter().find(|name| is_spelling_of(field.trim_end_matches('s'), name.trim_end_matches('s')));
        if let Some(name) = meant.filter(|name| *name != field) {
            return Err(format!("write `{name}` for `{field}`"));
        }
    }
    Ok(())
}

/// A `$ref` may point only within its own schema.
fn compile(schema: &Value) -> Result<Validator, String> {
    jsonschema::options().offline().build(schema).map_err(|cause| cause.to_string())
}

fn parse_key(text: &str) -> Option<UnparsedPublicKey<Vec<u8>>> {
    let base64 = text.split("-----").nth(2).unwrap_or(text);
    let bytes = BASE64.decode_to_vec(base64.split_whitespace().collect::<String>()).ok()?;
    let key = bytes.strip_prefix(SPKI_PREFIX).unwrap_or(&bytes);
    (key.len() == 32).then(|| UnparsedPublicKey::new(&ED25519, key.to_vec()))
}
