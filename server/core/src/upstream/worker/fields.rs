//! The fields of a worker's line. One that would make output vanish, such as a misspelt `text`, is refused.

use std::borrow::Cow;

use serde::Deserialize;

use crate::upstream::json::JsonRef;
use crate::validation::is_spelling_of;

/// Each of these does something by itself.
const ACTIONS: [&str; 10] =
    ["text", "reasoning", "progress", "message", "expected_chunks", "type", "file", "ui_chunk", "done", "error"];

/// Each of these counts only beside the action that is named with it.
const COMPANIONS: [(&str, &str); 9] = [
    ("data", "type"),
    ("config", "type"),
    ("id", "type"),
    ("append", "type"),
    ("name", "file"),
    ("mime_type", "file"),
    ("size", "file"),
    ("more", "file"),
    ("result", "done"),
];

/// The values of the known fields that a line has.
pub struct Fields<'a> {
    known: Vec<(&'static str, JsonRef<'a>)>,
    /// The first field that is not known.
    unknown: Option<String>,
}

fn known_names() -> impl Iterator<Item = &'static str> {
    ACTIONS.into_iter().chain(COMPANIONS.map(|(name, _)| name))
}

impl<'a> Fields<'a> {
    /// An error is a clause about the line.
    pub fn read(line: JsonRef<'a>) -> Result<Self, String> {
        if !line.is_object() {
            return Err("is not a JSON object".into());
        }
        let mut fields = Self { known: Vec::new(), unknown: None };
        let mut misspelt = None;
        line.for_each_member(|name, value| match known_names().find(|known| *known == name) {
            Some(known) => {
                fields.known.retain(|(earlier, _)| *earlier != known);
                fields.known.push((known, value));
            }
            None if value.is_null() => {}
            None => {
                let name = &name[..name.floor_char_boundary(100)];
                fields.unknown.get_or_insert_with(|| name.into());
                if misspelt.is_none() {
                    // An `ID` or a `Name` beside other output is more likely the worker's own field.
                    let mut outputs = ACTIONS.into_iter().chain(["result"]);
                    misspelt = outputs.find(|known| is_misspelling(name, known)).map(|known| (name.to_owned(), known));
                }
            }
        });
        match misspelt {
            // An item may have any further fields.
            Some((name, known)) if !fields.has(known) && fields.get("type").is_null() => {
                Err(format!("has the unknown field `{name}`, where `{known}` may be meant"))
            }
            _ => fields.check_effect().map(|()| fields),
        }
    }

    /// A line with no action may only be empty.
    fn check_effect(&self) -> Result<(), String> {
        let has_action = ACTIONS.iter().any(|action| self.has(action));
        if has_action { Ok(()) } else { self.unused_field().map_or(Ok(()), Err) }
    }

    /// A clause about the first field that does nothing, if there is one.
    pub fn unused_field(&self) -> Option<String> {
        if let Some(name) = &self.unknown {
            return Some(format!("has the unknown field `{name}`"));
        }
        let is_alone = |(companion, action): &(&str, &str)| !self.get(companion).is_null() && !self.has(action);
        COMPANIONS.into_iter().find(is_alone).map(|(companion, action)| format!("has `{companion}` without `{action}`"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.known.iter().any(|(known, _)| *known == name)
    }

    /// `null` if the field is absent.
    pub fn get(&self, name: &str) -> JsonRef<'a> {
        self.known.iter().find(|(known, _)| *known == name).map_or(JsonRef::NULL, |field| field.1)
    }

    /// `expected` names the type, for the error.
    pub fn value<T: Deserialize<'a>>(&self, name: &str, expected: &str) -> Result<Option<T>, String> {
        self.typed(name, expected, JsonRef::read)
    }

    pub fn text(&self, name: &str) -> Result<Option<Cow<'a, str>>, String> {
        self.typed(name, "a string", JsonRef::text)
    }

    pub fn flag(&self, name: &str) -> Result<bool, String> {
        Ok(self.value(name, "true or false")?.unwrap_or(false))
    }

    fn typed<T>(&self, name: &str, expected: &str, read: fn(JsonRef<'a>) -> Option<T>) -> Result<Option<T>, String> {
        match self.get(name) {
            json if json.is_null() => Ok(None),
            json => read(json).map(Some).ok_or_else(|| format!("has a `{name}` that is not {expected}")),
        }
    }
}

/// Whether `name` is `known` in another letter case or with other separators, or lacks one of its inner letters.
fn is_misspelling(name: &str, known: &str) -> bool {
    let lacks_letter = |at: usize| name.strip_prefix(&known[..at]) == Some(&known[at + 1..]);
    (1..known.len() - 1).any(lacks_letter) || is_spelling_of(name, known)
}
