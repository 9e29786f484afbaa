//! JSON as text. What the server only passes on is checked, compacted and taken apart here, without building a tree.

use std::borrow::Cow;

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::error::Error;

const MAX_VALUES: usize = 1_000_000;

/// Checks a request's body, and returns it [compacted](compact).
pub fn clean(mut body: Vec<u8>, max_depth: usize) -> Result<String, Error> {
    let text = body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&body);
    let Size { depth, values } = measure(text);
    if depth > max_depth {
        return Err(Error::too_large("The nesting of the JSON", "json_depth", max_depth));
    }
    if values > MAX_VALUES {
        return Err(Error::too_large("The JSON", "the most values in a body", MAX_VALUES));
    }
    serde_json::from_slice::<IgnoredAny>(text).map_err(not_json)?;
    body.drain(..body.len() - text.len());
    compact(&mut body);
    String::from_utf8(body).map_err(|_| not_json("it is not in UTF-8"))
}

pub fn not_json(cause: impl std::fmt::Display) -> Error {
    Error::invalid("", format!("The body is not JSON: {cause}."))
}

/// Makes valid JSON fit for a log: one line with no spacing, and no half of a surrogate pair.
pub fn compact(json: &mut Vec<u8>) {
    let (mut read, mut written) = (0, 0);
    while let Some(&byte) = json.get(read) {
        let end = if byte == b'"' { string_end(json, read) } else { read + 1 };
        if !byte.is_ascii_whitespace() {
            if written < read {
                json.copy_within(read..end, written);
            }
            written += end - read;
        }
        read = end;
    }
    json.truncate(written);
    replace_lone_surrogates(json);
}

/// Parses JSON in which half of a surrogate pair counts as U+FFFD.
pub fn from_json_lossy<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json).or_else(|_| {
        let mut mended = json.to_vec();
        replace_lone_surrogates(&mut mended);
        serde_json::from_slice(&mended)
    })
}

/// JavaScript's `slice` can cut an emoji in half, which is valid JSON but no Rust string. The half becomes U+FFFD.
fn replace_lone_surrogates(json: &mut [u8]) {
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        match (escaped_unit(json, at), escaped_unit(json, at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at += 6,
            (Some(0xD800..0xE000), _) => json[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
        at += 2;
    }
}

fn escaped_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[derive(Default)]
pub struct Size {
    pub depth: usize,
    pub values: usize,
}

/// The text need not be valid.
pub fn measure(json: &[u8]) -> Size {
    let mut size = Size::default();
    for Mark { byte, depth, .. } in marks(json) {
        size.depth = size.depth.max(depth);
        size.values += usize::from(matches!(byte, b'[' | b'{' | b','));
    }
    size
}

/// The elements of a compact array, or the members of a compact object, each as text.
pub fn children(json: &str) -> impl Iterator<Item = &str> {
    let ends = marks(json.as_bytes()).filter(|mark| mark.depth == 1 && !matches!(mark.byte, b'[' | b'{'));
    let mut start = 1;
    ends.map(move |end| &json[std::mem::replace(&mut start, end.at + 1)..end.at]).filter(|child| !child.is_empty())
}

/// The name and the value's text of one of an object's [`children`].
pub fn split_member(member: &str) -> (Cow<'_, str>, &str) {
    let end = string_end(member.as_bytes(), 0);
    let name = &member[1..end - 1];
    let unescaped = name.contains('\\').then(|| serde_json::from_str(&member[..end]).ok()).flatten();
    (unescaped.map_or(Cow::Borrowed(name), Cow::Owned), &member[end + 1..])
}

/// Adds a member at the end of a compact object that has at least one.
pub fn push_member(object: &mut Vec<u8>, name: &str, value: &[u8]) {
    object.pop();
    object.reserve_exact(name.len() + value.len() + 5);
    for piece in [b",\"", name.as_bytes(), b"\":", value, b"}"] {
        object.extend_from_slice(piece);
    }
}

/// A bracket or comma outside any string. A bracket has the depth of what it encloses.
struct Mark {
    at: usize,
    byte: u8,
    depth: usize,
}

fn marks(json: &[u8]) -> impl Iterator<Item = Mark> {
    let (mut next, mut open) = (0, 0_usize);
    std::iter::from_fn(move || {
        loop {
            let (at, byte) = (next, *json.get(next)?);
            next = if byte == b'"' { string_end(json, at) } else { at + 1 };
            let outer = open;
            match byte {
                b'[' | b'{' => open += 1,
                b']' | b'}' => open = open.saturating_sub(1),
                b',' => {}
                _ => continue,
            }
            return Some(Mark { at, byte, depth: outer.max(open) });
        }
    })
}

/// The position after the string that opens at `start`.
fn string_end(json: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += offset;
        if json[at] == b'"' {
            return at + 1;
        }
        at += 2;
    }
    json.len()
}
