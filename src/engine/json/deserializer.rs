//! Lets serde read our stored types from a `Json`.
//!
//! serde_json still checks the text. Its own deserializer is not used, because its error messages, which nobody would
//! read, bring the formatting of floats along, and that with its generic code is a fifth of the module.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use crate::protocol::json::Json;

/// `None` unless `text` is a `T`.
pub fn from_json<T: DeserializeOwned>(text: &str) -> Option<T> {
    T::deserialize(Value(Json::parse(text)?)).ok()
}

#[derive(Debug)]
struct Malformed;

impl fmt::Display for Malformed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("malformed JSON")
    }
}

impl std::error::Error for Malformed {}

impl de::Error for Malformed {
    fn custom<T>(_message: T) -> Self {
        Self
    }
}

struct Value<'de>(Json<'de>);

impl<'de> IntoDeserializer<'de, Malformed> for Value<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

type Read<'de, V> = Result<<V as Visitor<'de>>::Value, Malformed>;
type Names = &'static [&'static str];

impl<'de> Deserializer<'de> for Value<'de> {
    type Error = Malformed;

    /// Whatever has no method below is a string or a count.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        match self.0.text() {
            Some(text) => visitor.visit_str(&text),
            None => visitor.visit_u64(self.0.number().map(|_| self.0.count()).ok_or(Malformed)?),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        visitor.visit_bool(self.0.is_true())
    }

    /// For `RawJson`.
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        visitor.visit_str(self.0.raw())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        visitor.visit_seq(SeqDeserializer::new(self.0.elements().into_iter().map(Value)))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _length: usize, visitor: V) -> Read<'de, V> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _name: &str, _fields: Names, visitor: V) -> Read<'de, V> {
        visitor.visit_map(members(self.0)?)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _name: &str, _variants: Names, visitor: V) -> Read<'de, V> {
        visitor.visit_enum(self.0.string().as_str().into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string byte_buf unit unit_struct newtype_struct tuple_struct map
        identifier
    }
}

fn members(object: Json<'_>) -> Result<impl de::MapAccess<'_, Error = Malformed>, Malformed> {
    let entries = object.entries().ok_or(Malformed)?;
    Ok(MapDeserializer::new(entries.into_iter().map(|(key, value)| (Value(key), Value(value)))))
}
