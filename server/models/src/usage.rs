//! Token counts, in the provider's words and under two names that both dialects share.

use paperclip_core::upstream::JsonRef;
use serde_json::{Map, Value};

const MAX_FIELDS: usize = 64;
const MAX_FIELD_BYTES: usize = 4096;

/// OpenAI's name for each of the shared counts.
const SHARED_NAMES: [(&str, &str); 2] = [("prompt_tokens", "input_tokens"), ("completion_tokens", "output_tokens")];

#[derive(Default)]
pub struct Usage {
    /// The sums of the responses before the present one.
    earlier: Map<String, Value>,
    present: Map<String, Value>,
}

impl Usage {
    /// Counts are running totals, and a `null` stands for no change.
    pub fn update(&mut self, usage: JsonRef<'_>) {
        usage.for_each_member(|name, value| {
            let has_room = self.present.len() < MAX_FIELDS || self.present.contains_key(name);
            if has_room && let Some(value) = small_value(value).filter(|_| name.len() <= MAX_FIELD_BYTES) {
                self.present.insert(name.into(), value);
            }
        });
        for (theirs, shared) in SHARED_NAMES {
            self.present.extend(self.present.get(theirs).cloned().map(|count| (shared.into(), count)));
        }
    }

    pub fn begin_response(&mut self) {
        add(&mut self.earlier, std::mem::take(&mut self.present));
    }

    /// The input that the model was given anew for the present response.
    pub fn input_tokens(&self) -> Option<u64> {
        self.present.get("input_tokens")?.as_u64()
    }

    /// The input that came from a cache. Anthropic and some gateways leave it out of the other count.
    pub fn cached_tokens(&self) -> u64 {
        let anthropic = ["cache_read_input_tokens", "cache_creation_input_tokens"].map(|name| self.present.get(name));
        let openai = self.present.get("prompt_tokens_details").map(|details| &details["cached_tokens"]);
        anthropic.into_iter().chain([openai]).filter_map(|count| count?.as_u64()).fold(0, u64::saturating_add)
    }

    /// `null` if the server gave no figures.
    pub fn total(&self) -> Value {
        let mut total = self.earlier.clone();
        add(&mut total, self.present.clone());
        if total.is_empty() { Value::Null } else { total.into() }
    }
}

/// A tree of the value, if it is small enough for that to cost little.
pub fn small_value(json: JsonRef<'_>) -> Option<Value> {
    if json.as_json().len() <= MAX_FIELD_BYTES { json.read() } else { None }
}

/// Adds counts at any depth. Any other value replaces the earlier one.
fn add(total: &mut Map<String, Value>, more: Map<String, Value>) {
    for (name, value) in more {
        match (total.entry(name).or_insert(Value::Null), value) {
            (Value::Object(sums), Value::Object(counts)) => add(sums, counts),
            (sum, value) => *sum = sum.as_u64().zip(value.as_u64()).map_or(value, |(a, b)| a.saturating_add(b).into()),
        }
    }
}
