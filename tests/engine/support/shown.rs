//! TypeScript's copy of a stream, built from the engine's updates as `js/core/store.ts` builds it.

use paperclip::boundary::Field;
use paperclip::engine::records::{self, Tag};
use serde_json::{Map, Value};

/// One step of a stream's content. Neighbouring text of one kind is one step.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    Bytes(Vec<u8>),
    Operation(Value),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content(pub Vec<Delta>);

impl Content {
    pub fn push(&mut self, delta: Delta) {
        match (self.0.last_mut(), delta) {
            (_, Delta::Text(more) | Delta::Reasoning(more)) if more.is_empty() => {}
            (_, Delta::Bytes(more)) if more.is_empty() => {}
            (Some(Delta::Text(text)), Delta::Text(more)) | (Some(Delta::Reasoning(text)), Delta::Reasoning(more)) => {
                *text += &more;
            }
            (Some(Delta::Bytes(bytes)), Delta::Bytes(more)) => bytes.extend(more),
            (_, delta) => self.0.push(delta),
        }
    }

    pub fn is_prefix_of(&self, whole: &Self) -> bool {
        let Some((last, earlier)) = self.0.split_last() else { return true };
        whole.0.starts_with(earlier)
            && match (last, whole.0.get(earlier.len())) {
                (Delta::Text(part), Some(Delta::Text(all))) | (Delta::Reasoning(part), Some(Delta::Reasoning(all))) => {
                    all.starts_with(part)
                }
                (Delta::Bytes(part), Some(Delta::Bytes(all))) => all.starts_with(part),
                (last, other) => Some(last) == other,
            }
    }
}

#[derive(Debug, Default)]
pub struct Shown {
    pub content: Content,
    pub fields: Map<String, Value>,
    pub resets: u32,
    may_step_back: bool,
    /// The content that takes the place of `content` once it has caught up.
    next_content: Option<Content>,
}

impl Shown {
    pub fn reset(&mut self, stays_shown: bool) {
        self.next_content = Some(Content::default());
        if !stays_shown {
            self.show_next_content();
        }
    }

    pub fn show_next_content(&mut self) {
        self.content = self.next_content.take().expect("only a stream that was reset catches up");
        (self.resets, self.may_step_back) = (self.resets + 1, true);
    }

    pub fn change(&mut self, fields: &[Field]) {
        let before = self.position();
        for field in fields {
            let Ok(Value::Object(member)) = serde_json::to_value(field) else { panic!("{field:?} is no object") };
            let is_json = matches!(
                field,
                Field::Error(_) | Field::AnswerError(_) | Field::ConnectionError(_) | Field::Meta(_) | Field::Result(_)
            );
            for (name, value) in member {
                let parsed =
                    value.as_str().filter(|_| is_json).map(|json| parse_like_javascript(json).unwrap_or_default());
                self.fields.insert(name, parsed.unwrap_or_else(|| with_whole_numbers(value)));
            }
        }
        let steps_back = before.iter().zip(self.position()).any(|(before, now)| now.is_some() && now < *before);
        assert!(std::mem::take(&mut self.may_step_back) || !steps_back, "{fields:?} is a step back from {before:?}");
    }

    /// The status as a number, if it is one of those that have an order, and the progress.
    fn position(&self) -> [Option<f64>; 2] {
        let stage = ["queued", "processing", "streaming", "completed"].iter().position(|stage| *stage == self.status());
        [stage.map(|stage| stage as f64), self.get("progress").as_f64()]
    }

    pub fn read(&mut self, bytes: &[u8]) {
        let content = self.next_content.as_mut().unwrap_or(&mut self.content);
        for (tag, payload) in records::read(bytes) {
            let text = || String::from_utf8_lossy(payload).into_owned();
            match tag {
                _ if tag == Tag::Text as u8 => content.push(Delta::Text(text())),
                _ if tag == Tag::Reasoning as u8 => content.push(Delta::Reasoning(text())),
                _ if tag == Tag::File as u8 => content.push(Delta::Bytes(payload.to_vec())),
                _ => {
                    let list = format!("[{}]", text().strip_suffix(',').expect("a comma ends each operation"));
                    if let Some(Value::Array(operations)) = parse_like_javascript(&list) {
                        content.0.extend(operations.into_iter().map(Delta::Operation));
                    }
                }
            }
        }
    }

    /// A list's rows, put together as `js/core/lists/list-store.ts` does. `None` until it has had any.
    pub fn rows(&self) -> Option<Vec<Value>> {
        self.content.0.iter().fold(None, |earlier: Option<Vec<Value>>, delta| {
            let Delta::Operation(operation) = delta else { panic!("{delta:?} is no part of a list") };
            let row = |entry: &Value| match entry.as_u64() {
                Some(place) => earlier.as_ref().unwrap()[place as usize].clone(),
                None => entry.clone(),
            };
            Some(operation[1].as_array().unwrap().iter().map(row).collect())
        })
    }

    pub fn get(&self, field: &str) -> &Value {
        self.fields.get(field).unwrap_or(&Value::Null)
    }

    pub fn status(&self) -> &str {
        self.get("status").as_str().unwrap_or("idle")
    }

    /// Empty if there is no error.
    pub fn code(&self) -> &str {
        self.get("error")["code"].as_str().unwrap_or_default()
    }
}

impl std::fmt::Display for Shown {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        for (name, value) in self.fields.iter().filter(|(_, value)| !matches!(value, Value::Null | Value::Bool(false)))
        {
            write!(out, "{name}={value} ")?;
        }
        write!(out, "{:?}", self.content.0)
    }
}

/// Panics where `JSON.parse` would throw. `None` for valid JSON that a `Value` cannot hold, such as `1e999`.
fn parse_like_javascript(json: &str) -> Option<Value> {
    let check = |_: &_| assert!(serde_json::from_str::<serde::de::IgnoredAny>(json).is_ok(), "not JSON: {json:?}");
    serde_json::from_str(json).inspect_err(check).ok()
}

/// JavaScript has one kind of number, where a `Value` tells 1.0 from 1.
pub fn with_whole_numbers(value: Value) -> Value {
    match value {
        Value::Object(members) => members.into_iter().map(|(name, value)| (name, with_whole_numbers(value))).collect(),
        _ => value.as_f64().filter(|number| number.fract() == 0.0).map_or(value, |number| (number as u64).into()),
    }
}
