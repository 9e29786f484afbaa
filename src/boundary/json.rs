//! JSON that the client only passes on. It stays text, because wasm memory never shrinks and a tree is many times
//! larger.

use std::rc::Rc;

use serde::Serialize;

/// One valid JSON value, which crosses to TypeScript as a string for `JSON.parse`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct JsonText(pub Rc<str>);
