//! Reads and writes a backend's JSON as text. No tree is built, so memory does not depend on the JSON's shape.

use std::borrow::Cow;
use std::{fmt, io};

use paperclip_protocol::wire::RawJson;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::fragment::Fragment;

/// Valid JSON that is read only where it is asked for. A value of another shape than the one asked for reads as absent,
/// so a backend's additions break nothing.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(transparent)]
pub struct JsonRef<'a>(&'a RawValue);

impl<'a> JsonRef<'a> {
    pub const NULL: Self = Self(RawValue::NULL);

    pub fn parse(bytes: &'a [u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(bytes).map(Self)
    }

    pub fn as_json(self) -> &'a str {
        self.0.get()
    }

    pub fn to_raw(self) -> RawJson {
        self.0.to_owned().into()
    }

    pub fn is_null(self) -> bool {
        self.as_json() == "null"
    }

    pub fn is_true(self) -> bool {
        self.as_json() == "true"
    }

    pub fn is_string(self) -> bool {
        self.as_json().starts_with('"')
    }

    pub fn is_array(self) -> bool {
        self.as_json().starts_with('[')
    }

    pub fn is_object(self) -> bool {
        self.as_json().starts_with('{')
    }

    /// Whether it is `null`, `false`, or an empty string, array or object, as servers write a field that they do not
    /// use.
    pub fn is_blank(self) -> bool {
        matches!(self.as_json(), "null" | "false" | r#""""# | "[]" | "{}")
    }

    /// This value, or `other` if it is `null`.
    pub fn or(self, other: Self) -> Self {
        if self.is_null() { other } else { self }
    }

    pub fn read<T: Deserialize<'a>>(self) -> Option<T> {
        if self.is_null() { None } else { T::deserialize(self.0).ok() }
    }

    /// A string. Half a surrogate pair becomes U+FFFD.
    pub fn text(self) -> Option<Cow<'a, str>> {
        let content = self.as_json().strip_prefix('"')?.strip_suffix('"')?;
        if content.contains('\\') { Some(self.read::<Fragment>()?.into_string().into()) } else { Some(content.into()) }
    }

    pub fn get(self, name: &str) -> Self {
        let [value] = self.fields([name]);
        value
    }

    /// These members of an object, found in one pass. One that is absent is `null`.
    pub fn fields<const N: usize>(self, names: [&str; N]) -> [Self; N] {
        let mut values = [Self::NULL; N];
        self.for_each_member(|name, value| {
            if let Some(index) = names.iter().position(|wanted| *wanted == name) {
                values[index] = value;
            }
        });
        values
    }

    pub fn for_each_member(self, mut visit: impl FnMut(&str, Self)) {
        if self.is_object() {
            self.visit(|name, value| visit(&name.text().unwrap_or_default(), value));
        }
    }

    /// Visits an array's elements until one gives an error.
    pub fn try_for_each<E>(self, mut visit: impl FnMut(Self) -> Result<(), E>) -> Result<(), E> {
        let mut outcome = Ok(());
        if self.is_array() {
            self.visit(|_, element| {
                if outcome.is_ok() {
                    outcome = visit(element);
                }
            });
        }
        outcome
    }

    /// An array's first element.
    pub fn first(self) -> Self {
        self.try_for_each(Err).err().unwrap_or(Self::NULL)
    }

    fn visit(self, visit: impl FnMut(Self, Self)) {
        // This cannot fail, since the text was checked when it was parsed.
        let _ = self.0.deserialize_any(Entries(visit));
    }
}

impl Default for JsonRef<'_> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<'a> From<&'a RawJson> for JsonRef<'a> {
    fn from(raw: &'a RawJson) -> Self {
        Self(raw.as_raw())
    }
}

/// Calls its function with each key and value of an object, or with `null` and each element of an array.
struct Entries<F>(F);

impl<'a, F: FnMut(JsonRef<'a>, JsonRef<'a>)> Visitor<'a> for Entries<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.0(JsonRef(key), JsonRef(value));
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut elements: A) -> Result<(), A::Error> {
        while let Some(element) = elements.next_element()? {
            self.0(JsonRef::NULL, JsonRef(element));
        }
        Ok(())
    }
}

/// Writes an object member by member. Unlike `json!`, it copies a raw value without parsing it into a tree.
#[derive(Default)]
pub struct ObjectWriter(Vec<u8>);

impl ObjectWriter {
    pub fn add(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        self.0.push(if self.0.is_empty() { b'{' } else { b',' });
        write(&mut self.0, name);
        self.0.push(b':');
        write(&mut self.0, value);
    }

    pub fn with(mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.add(name, value);
        self
    }

    pub fn finish(mut self) -> RawJson {
        self.0.extend_from_slice(if self.0.is_empty() { b"{}" } else { b"}" });
        let text = String::from_utf8(self.0).expect("serde_json writes UTF-8");
        RawValue::from_string(text).expect("each member is valid JSON").into()
    }
}

/// How many bytes `value` takes as JSON.
pub fn encoded_len(value: &(impl Serialize + ?Sized)) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    write(&mut counter, value);
    counter.0
}

fn write(writer: impl io::Write, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(writer, value).expect("the value has string keys, and the writer cannot fail");
}
