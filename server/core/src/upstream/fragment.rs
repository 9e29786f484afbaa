//! Text that a JavaScript producer may have cut between the two `\u` halves of one character.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, Visitor};

/// A JSON string in WTF-8, which is UTF-8 that allows a lone surrogate.
#[derive(Debug, Default)]
pub struct Fragment(pub Vec<u8>);

impl Fragment {
    /// The text of a fragment that nothing follows.
    pub fn into_string(self) -> String {
        let mut joiner = Joiner::default();
        let mut text = joiner.join(self);
        text.extend(joiner.first_half.map(|_| char::REPLACEMENT_CHARACTER));
        text
    }
}

impl<'de> Deserialize<'de> for Fragment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // serde_json lets a lone surrogate through only to a reader of bytes.
        deserializer.deserialize_bytes(Fragment::default())
    }
}

impl Visitor<'_> for Fragment {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(bytes.into()))
    }
}

/// Holds a fragment's trailing first half until the next one completes it.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Joiner {
    first_half: Option<u16>,
}

impl Joiner {
    /// A half that never finds its other becomes U+FFFD.
    pub fn join(&mut self, fragment: Fragment) -> String {
        let bytes = match String::from_utf8(fragment.0) {
            Ok(text) if self.first_half.is_none() => return text,
            Ok(text) => text.into_bytes(),
            Err(error) => error.into_bytes(),
        };
        let mut units: Vec<u16> = self.first_half.take().into_iter().collect();
        let mut rest = &bytes[..];
        while let Some(at) = rest.windows(3).position(|window| matches!(window, [0xED, 0xA0..=0xBF, _])) {
            units.extend(String::from_utf8_lossy(&rest[..at]).encode_utf16());
            units.push(0xD000 | u16::from(rest[at + 1] & 0x3F) << 6 | u16::from(rest[at + 2] & 0x3F));
            rest = &rest[at + 3..];
        }
        units.extend(String::from_utf8_lossy(rest).encode_utf16());
        self.first_half = units.pop_if(|unit| (0xD800..0xDC00).contains(unit));
        String::from_utf16_lossy(&units)
    }
}
