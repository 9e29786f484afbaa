//! JSON as borrowed text. `serde_json` checks it and finds where values end; no tree is built, because the client
//! passes most values on untouched. A field of the wrong type reads as absent, so one odd field spoils no other.

use std::borrow::Cow;

use serde::de::IgnoredAny;

/// The text of one valid JSON value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub const NULL: Json<'static> = Json("null");

    /// `None` unless `text` is one valid value.
    pub fn parse(mut text: &'a str) -> Option<Self> {
        take_value(&mut text).filter(|_| skip_space(text).is_empty())
    }

    /// The named members of the object in `bytes`, `null` where absent. `None` unless `bytes` is one valid object.
    pub fn object<const N: usize>(bytes: &'a [u8], keys: [&str; N]) -> Option<[Json<'a>; N]> {
        let mut values = [Json::NULL; N];
        pick(bytes, &keys, &mut values).map(|()| values)
    }

    /// Like `object`, with every member absent if this is no object.
    pub fn fields<const N: usize>(self, keys: [&str; N]) -> [Json<'a>; N] {
        Self::object(self.0.as_bytes(), keys).unwrap_or([Json::NULL; N])
    }

    /// Visits each member of the object in `bytes`. `None` unless it is one valid object.
    pub fn members(bytes: &'a [u8], visit: &mut dyn FnMut(&str, Json<'a>)) -> Option<()> {
        let text = std::str::from_utf8(bytes).ok()?;
        walk(text.strip_prefix('\u{feff}').unwrap_or(text), b'{', &mut |key, value| {
            visit(&key.text().unwrap_or_default(), value)
        })
    }

    /// The elements of an array; none of anything else.
    pub fn elements(self) -> Vec<Json<'a>> {
        let mut elements = Vec::new();
        walk(self.0, b'[', &mut |_, value| elements.push(value));
        elements
    }

    /// The keys and values of an object. `None` for anything else.
    pub fn entries(self) -> Option<Vec<(Json<'a>, Json<'a>)>> {
        let mut entries = Vec::new();
        walk(self.0, b'{', &mut |key, value| entries.push((key, value))).map(|()| entries)
    }

    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0.starts_with('n')
    }

    pub fn is_true(self) -> bool {
        self.0.starts_with('t')
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        Some(if inner.as_bytes().contains(&b'\\') { unescape(inner).into() } else { inner.into() })
    }

    /// The text of a string; empty for anything else.
    pub fn string(self) -> String {
        self.text().unwrap_or_default().into_owned()
    }

    pub fn number(self) -> Option<f64> {
        matches!(self.0.as_bytes(), [b'-' | b'0'..=b'9', ..]).then(|| number(self.0))?
    }

    /// A count or a time: 0 unless this is a positive number.
    pub fn count(self) -> u64 {
        self.number().map_or(0, to_count)
    }
}

/// Held to what JavaScript can count, so that sums of counts cannot overflow.
#[inline(always)]
pub fn to_count(number: f64) -> u64 {
    (number as u64).min(1 << 53)
}

/// The value of a valid JSON number. `None` if it is too large for floating point.
pub fn number(text: &str) -> Option<f64> {
    text.parse::<serde_json::Number>().ok()?.as_f64()
}

fn pick<'a>(bytes: &'a [u8], keys: &[&str], values: &mut [Json<'a>]) -> Option<()> {
    Json::members(bytes, &mut |key, value| {
        if let Some((_, slot)) = keys.iter().zip(&mut *values).find(|(wanted, _)| **wanted == key) {
            *slot = value;
        }
    })
}

/// Steps through the object or array that `open` begins. An element's key is `null`.
fn walk<'a>(mut rest: &'a str, open: u8, visit: &mut dyn FnMut(Json<'a>, Json<'a>)) -> Option<()> {
    let close = if open == b'{' { b'}' } else { b']' };
    take_byte(&mut rest, open)?;
    if take_byte(&mut rest, close).is_none() {
        loop {
            let mut key = Json::NULL;
            if open == b'{' {
                key = take_value(&mut rest).filter(|key| key.is_string())?;
                take_byte(&mut rest, b':')?;
            }
            visit(key, take_value(&mut rest)?);
            if take_byte(&mut rest, b',').is_none() {
                break;
            }
        }
        take_byte(&mut rest, close)?;
    }
    skip_space(rest).is_empty().then_some(())
}

/// JSON's white space: ASCII's has the form feed too, which `JSON.parse` would throw on.
fn skip_space(text: &str) -> &str {
    let spaces = text.bytes().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count();
    text.get(spaces..).unwrap_or_default()
}

fn take_byte(rest: &mut &str, byte: u8) -> Option<()> {
    let text = skip_space(rest);
    *rest = text.get(1..).filter(|_| text.as_bytes().first() == Some(&byte))?;
    Some(())
}

fn take_value<'a>(rest: &mut &'a str) -> Option<Json<'a>> {
    let text = skip_space(rest);
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let (value, after) = text.split_at_checked(values.byte_offset())?;
    *rest = after;
    Some(Json(value))
}

/// Unlike a strict parser this takes half a surrogate pair, which JavaScript producers write, as U+FFFD.
fn unescape(escaped: &str) -> String {
    let mut units = Vec::new();
    let mut input = escaped.encode_utf16();
    while let Some(unit) = input.next() {
        units.push(match (unit == u16::from(b'\\')).then(|| input.next().unwrap_or(0) as u8) {
            None => unit,
            Some(b'b') => 8,
            Some(b't') => 9,
            Some(b'n') => 10,
            Some(b'f') => 12,
            Some(b'r') => 13,
            Some(b'u') => {
                let digits = input.by_ref().take(4).filter_map(|digit| char::from(digit as u8).to_digit(16));
                digits.fold(0, |unit, digit| unit << 4 | digit as u16)
            }
            Some(other) => other.into(),
        });
    }
    String::from_utf16_lossy(&units)
}
