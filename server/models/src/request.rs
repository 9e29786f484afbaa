//! The body of a request, as far as both dialects agree on it.

use std::collections::BTreeMap;

use paperclip_core::upstream::JsonRef;
use paperclip_core::wire::{RawJson, Role};
use serde::Serialize;
use serde_json::{Value, json};

use crate::prompt::{File, Prompt, options};

#[derive(Serialize)]
pub struct Request<'a> {
    /// Every field but `messages`.
    #[serde(flatten)]
    pub settings: BTreeMap<&'static str, Setting<'a>>,
    pub messages: Vec<Turn<'a>>,
    /// Its files have moved into `messages`.
    #[serde(skip)]
    pub prompt: Prompt<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Setting<'a> {
    Callers(JsonRef<'a>),
    Ours(Value),
}

#[derive(Serialize)]
pub struct Turn<'a> {
    pub role: Role,
    pub content: Content<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Content<'a> {
    Text(&'a str),
    Blocks(Vec<RawJson>),
}

impl<'a> Request<'a> {
    /// Of the caller's options, only the `known` ones are sent. `block` writes a file in the dialect.
    pub fn new(mut prompt: Prompt<'a>, known: &[&'static str], block: impl Fn(File) -> Value) -> Self {
        let start = prompt.request;
        let mut settings = BTreeMap::new();
        options(start).for_each_member(|name, value| {
            if let Some(name) = known.iter().find(|known| **known == name).filter(|_| !value.is_null()) {
                settings.insert(*name, Setting::Callers(value));
            }
        });
        let turns = start.messages.iter().map(|turn| Turn { role: turn.role, content: Content::Text(&turn.content) });
        let files = std::mem::take(&mut prompt.files);
        let mut request = Self { settings, messages: turns.collect(), prompt };
        request.set("model", start.model.as_str());
        request.set("stream", true);
        request.attach(files.into_iter().map(|file| block(file).into()).collect());
        request
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<Value>) {
        self.settings.insert(name, Setting::Ours(value.into()));
    }

    /// Puts the files before the text of the last user message.
    fn attach(&mut self, mut blocks: Vec<RawJson>) {
        if blocks.is_empty() {
            return;
        }
        let Some(turn) = self.messages.iter_mut().rfind(|turn| turn.role == Role::User) else {
            return self.messages.push(Turn { role: Role::User, content: Content::Blocks(blocks) });
        };
        if let Content::Text(text) = turn.content
            && !text.trim().is_empty()
        {
            blocks.push(text_block(text.into()).into());
        }
        turn.content = Content::Blocks(blocks);
    }
}

pub fn text_block(text: String) -> Value {
    json!({ "type": "text", "text": text })
}
