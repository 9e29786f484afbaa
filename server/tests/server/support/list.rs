use base64_simd::URL_SAFE_NO_PAD as BASE64;
use serde_json::Value;

use super::{Client, Events, column};

/// A reader of a list, which puts each event together with the last as a client does.
pub struct List {
    pub events: Events,
    pub rows: Vec<Value>,
    /// The last event.
    pub sync: Value,
}

pub fn list_id(limit: usize, tag: &str) -> String {
    format!("list.{limit}.{}", BASE64.encode_to_string(tag))
}

impl Client {
    /// Returns once the first rows have come.
    pub async fn list(&self, limit: usize, tag: &str) -> List {
        let events = self.stream(&list_id(limit, tag)).await;
        let mut list = List { events, rows: Vec::new(), sync: Value::Null };
        list.next().await;
        list
    }
}

impl List {
    pub async fn next(&mut self) {
        let sync = self.events.named("sync").await;
        assert_eq!(sync["head"], self.sync["head"].as_u64().unwrap_or(0) + 1);
        let row = |entry: &Value| entry.as_u64().map_or(entry, |place| &self.rows[place as usize]).clone();
        self.rows = sync["rows"].as_array().unwrap().iter().map(row).collect();
        self.sync = sync;
    }

    pub fn column(&self, field: &str) -> Value {
        column(&self.rows, field)
    }

    /// Reads on until this field of the rows has these values.
    pub async fn reach(&mut self, field: &str, values: Value) {
        while self.column(field) != values {
            self.next().await;
        }
    }
}
