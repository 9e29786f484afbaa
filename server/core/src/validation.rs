//! From bytes to a checked value, with errors that name the field and the cure.

use std::marker::PhantomData;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;
use crate::wire::ErrorDetail;

const MAX_DETAILS: usize = 20;
/// A parsed value costs some fifty times the two bytes that it may take in a body.
const MAX_VALUES: usize = 1_000_000;

pub fn parse_json(bytes: &[u8], max_depth: usize) -> Result<Value, Error> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    check_size(bytes, max_depth)?;
    from_json_lossy(bytes).map_err(|cause| Error::invalid("", format!("The body is not JSON: {cause}")))
}

/// JavaScript's `slice` can cut an emoji in half, which is valid JSON but no Rust string. The half becomes U+FFFD.
pub fn from_json_lossy<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json).or_else(|_| serde_json::from_slice(&without_lone_surrogates(json)))
}

fn without_lone_surrogates(json: &[u8]) -> Vec<u8> {
    let unit =
        |at: usize| u16::from_str_radix(str::from_utf8(json.get(at..at + 6)?.strip_prefix(b"\\u")?).ok()?, 16).ok();
    let (mut mended, mut at) = (json.to_vec(), 0);
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        match (unit(at), unit(at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at += 6,
            (Some(0xD800..0xE000), _) => mended[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
        at += 2;
    }
    mended
}

fn check_size(json: &[u8], max_depth: usize) -> Result<(), Error> {
    let (mut depth, mut values, mut rest) = (0_usize, 0, json);
    while let Some((byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'"' => rest = after_string(rest),
            b'[' | b'{' => (depth, values) = (depth + 1, values + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => continue,
        }
        if depth > max_depth {
            return Err(Error::too_large("The nesting of the JSON", "json_depth", max_depth));
        }
        if values > MAX_VALUES {
            return Err(Error::too_large("The JSON", "the most values in a body", MAX_VALUES));
        }
    }
    Ok(())
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

/// Checks values against the published schema of a wire type.
pub struct Shape<T>(Validator, PhantomData<fn() -> T>);

impl<T: JsonSchema + DeserializeOwned> Shape<T> {
    pub fn new() -> Self {
        let schema = schemars::schema_for!(T);
        Self(jsonschema::validator_for(schema.as_value()).expect("generated schemas are valid"), PhantomData)
    }

    /// `at` points to `value` within the request.
    pub fn read(&self, value: Value, at: &str) -> Result<T, Error> {
        check(&self.0, &value, at, "The server")?;
        // To the schema, 1.0 and 1e30 are integers.
        serde_path_to_error::deserialize(value).map_err(|cause| {
            let steps = cause.path().iter().map(|step| format!("/{}", step.to_string().trim_matches(['[', ']'])));
            Error::invalid(format!("{at}{}", steps.collect::<String>()), cause.to_string())
        })
    }
}

/// `who` is the one that has this schema. The details never quote a value, since channels broadcast them.
pub fn check(schema: &Validator, value: &Value, at: &str, who: &str) -> Result<(), Error> {
    if schema.is_valid(value) {
        return Ok(());
    }
    let details = schema.iter_errors(value).take(MAX_DETAILS).map(|error| describe(&error, at, who));
    Err(Error::invalid_fields(details.collect()))
}

fn describe(error: &ValidationError<'_>, at: &str, who: &str) -> ErrorDetail {
    let path = format!("{at}{}", error.instance_path());
    let ValidationErrorKind::Required { property: Value::String(name) } = error.kind() else {
        let field = if path.is_empty() { "The body".into() } else { format!("`{}`", &path[1..]) };
        let message = error.masked_with(field).to_string();
        return ErrorDetail { message: message[..message.floor_char_boundary(500)].into(), path };
    };
    let fields = error.instance().as_object();
    let message = match fields.and_then(|fields| fields.keys().find(|field| is_spelling_of(field, name))) {
        Some(near) => format!("{who} needs `{name}`; the message has `{near}`"),
        None => format!("{who} needs `{name}`"),
    };
    ErrorDetail { path: format!("{path}/{}", name.replace('~', "~0").replace('/', "~1")), message }
}

/// Whether two field names differ at most in case and separators, as `filePath` and `file_path` do.
pub fn is_spelling_of(field: &str, name: &str) -> bool {
    let letters = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
    letters(field) == letters(name)
}

/// For an id that comes in a URL.
pub fn check_id(name: &str, id: &str) -> Result<(), Error> {
    if paperclip_protocol::is_valid_id(id) {
        return Ok(());
    }
    Err(Error::invalid(format!("/{name}"), format!("`{name}` needs an id of 1 to 96 letters, digits, `_` or `-`")))
}
