//! Keeps a backend's key out of errors and logs. Backends echo what they were sent.

use serde_json::Value;

use crate::error::Error;

/// A shorter key is a placeholder for a server that wants none, and hiding it would garble ordinary words.
const MIN_SECRET_BYTES: usize = 6;

/// The default hides nothing.
#[derive(Clone, Default)]
pub struct Secret(Option<String>);

impl Secret {
    pub fn new(key: Option<&str>) -> Self {
        Self(key.filter(|key| key.len() >= MIN_SECRET_BYTES).map(Into::into))
    }

    pub fn hide_in_text(&self, text: &mut String) {
        if let Some(secret) = &self.0 {
            *text = text.replace(secret, "[key]");
        }
    }

    pub fn hide_in_error(&self, mut error: Error) -> Error {
        let body = &mut error.0;
        for text in [&mut body.message].into_iter().chain(&mut body.suggestion).chain(&mut body.reason) {
            self.hide_in_text(text);
        }
        body.details.iter_mut().for_each(|details| self.hide_in_json(details));
        error
    }

    fn hide_in_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.hide_in_text(text),
            Value::Array(elements) => elements.iter_mut().for_each(|element| self.hide_in_json(element)),
            Value::Object(members) => members.values_mut().for_each(|member| self.hide_in_json(member)),
            _ => {}
        }
    }
}
