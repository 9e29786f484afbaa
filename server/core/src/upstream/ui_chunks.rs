//! Maps the AI SDK's UI message chunks to a clip's output. `js/ai-sdk/chunks.ts` maps them back.
//!
//! A delta of text or reasoning becomes plain text or reasoning, so that it merges with its neighbours. It belongs to
//! the part that the last start or delta of its kind named. Every other chunk is kept whole, as an item.

use serde::{Deserialize, Serialize};

use super::answer::Part;
use super::failure::Failure;
use super::fragment::{Fragment, Joiner};
use super::json::{JsonRef, ObjectWriter};
use crate::digest;
use crate::error::{Error, ErrorCode};

/// The type of the items that hold a chunk.
const ITEM_TYPE: &str = "ui_chunk";
/// An error travels in one frame.
const MAX_ERROR_BYTES: usize = 64 << 10;
/// A longer id is remembered by its digest, since this state is stored with the job.
const MAX_ID_BYTES: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct UiChunks {
    text: OpenPart,
    reasoning: OpenPart,
}

/// The part that plain output of one kind belongs to.
#[derive(Clone, Default, Serialize, Deserialize)]
struct OpenPart {
    id: Option<String>,
    joiner: Joiner,
}

impl UiChunks {
    /// An `error` chunk fails the job, as it ends the answer in `useChat`.
    pub fn read(&mut self, chunk: JsonRef<'_>, parts: &mut Vec<Part>) -> Result<(), Failure> {
        let [kind, id, delta] = chunk.fields(["type", "id", "delta"]);
        let kind = kind.text().ok_or_else(|| Failure::Malformed("A part of it is not a UI message chunk.".into()))?;
        match &*kind {
            "text-delta" => return self.text.read_delta(chunk, id, delta, Part::Text, parts),
            "reasoning-delta" => return self.reasoning.read_delta(chunk, id, delta, Part::Reasoning, parts),
            "text-start" => _ = self.text.open(id),
            "reasoning-start" => _ = self.reasoning.open(id),
            "text-end" => self.text.id = None,
            "reasoning-end" => self.reasoning.id = None,
            "error" => {
                return Err(app_error(ErrorCode::Failed, &chunk.get("errorText").text().unwrap_or_default()).into());
            }
            _ => {}
        }
        parts.push(item(&chunk));
        Ok(())
    }
}

impl OpenPart {
    /// Returns whether it was open already.
    fn open(&mut self, id: JsonRef<'_>) -> bool {
        let id = id.as_json();
        let digest = (id.len() > MAX_ID_BYTES).then(|| digest::of_bytes(id.as_bytes()));
        let id = digest.as_deref().unwrap_or(id);
        let was_open = self.id.as_deref() == Some(id);
        if !was_open {
            self.id = Some(id.into());
        }
        was_open
    }

    fn read_delta(
        &mut self,
        chunk: JsonRef<'_>,
        id: JsonRef<'_>,
        delta: JsonRef<'_>,
        part_of: fn(String) -> Part,
        parts: &mut Vec<Part>,
    ) -> Result<(), Failure> {
        let Some(text) = delta.read::<Fragment>().filter(|_| delta.is_string() && id.is_string()) else {
            return Err(Failure::Malformed("One of its deltas lacks `id` or `delta`.".into()));
        };
        let mut has_more_fields = false;
        chunk.for_each_member(|name, _| has_more_fields |= !matches!(name, "type" | "id" | "delta"));
        // An empty delta goes first, to name the part and to carry fields such as `providerMetadata`.
        if !self.open(id) || has_more_fields {
            let mut empty = ObjectWriter::default().with("delta", "");
            chunk.for_each_member(|name, value| {
                if name != "delta" {
                    empty.add(name, &value);
                }
            });
            parts.push(item(&empty.finish()));
        }
        parts.push(part_of(self.joiner.join(text)));
        Ok(())
    }
}

fn item(chunk: &impl Serialize) -> Part {
    Part::Item(ObjectWriter::default().with("type", ITEM_TYPE).with("data", chunk).finish())
}

/// An error in the words that an app's chat route chose for its users.
pub fn app_error(code: ErrorCode, words: &str) -> Error {
    match &words[..words.floor_char_boundary(MAX_ERROR_BYTES)] {
        "" => Error::new(code, "The service that runs this chat reported an error."),
        words => Error::new(code, words),
    }
}
