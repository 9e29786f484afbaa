//! Writes JSON, with values that the client only passes on put in as they came.
//!
//! To serde such a value is bytes, which no other type of ours has. serde_json's own `RawValue` can only be made by
//! its deserializer, which the module leaves out: see `deserializer.rs`.

use std::rc::Rc;
use std::{fmt, io};

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::boundary::JsonText;
use crate::protocol::json::Json;

/// One valid JSON value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawJson(Rc<str>);

impl RawJson {
    pub fn of(value: &impl Serialize) -> Self {
        Self(to_json(value).into())
    }

    /// A copy of `json`, unless it is `null`.
    pub fn keep(json: Json) -> Option<Self> {
        (!json.is_null()).then(|| Self(json.raw().into()))
    }

    /// `None` for `null`, and for text that is not JSON.
    pub fn parse(text: &str) -> Option<Self> {
        Self::keep(Json::parse(text)?)
    }

    pub fn to_text(&self) -> JsonText {
        JsonText(self.0.clone())
    }

    pub fn as_json(&self) -> Json<'_> {
        Json::parse(&self.0).unwrap_or(Json::NULL)
    }
}

impl Default for RawJson {
    fn default() -> Self {
        Self("null".into())
    }
}

impl Serialize for RawJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0.as_bytes())
    }
}

impl<'de> Deserialize<'de> for RawJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(RawVisitor)
    }
}

struct RawVisitor;

impl Visitor<'_> for RawVisitor {
    type Value = RawJson;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON")
    }

    fn visit_str<E: de::Error>(self, json: &str) -> Result<RawJson, E> {
        Ok(RawJson(json.into()))
    }
}

struct RawFormatter;

impl Formatter for RawFormatter {
    fn write_byte_array<W: ?Sized + io::Write>(&mut self, writer: &mut W, json: &[u8]) -> io::Result<()> {
        writer.write_all(json)
    }
}

/// `value` is one of our own types, which always serialize.
pub fn to_json(value: &impl Serialize) -> String {
    let mut json = Vec::new();
    let _ = value.serialize(&mut serde_json::Serializer::with_formatter(&mut json, RawFormatter));
    String::from_utf8(json).unwrap_or_default()
}
