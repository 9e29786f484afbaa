//! The server's list of clips, and what a tab may show of it.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::server::{Cursor, STRANGER, Server};
use crate::support::shown::Shown;
use crate::support::wire;

pub const LIST: &str = "list.2";

impl Server {
    fn rows_for(&self, user: Option<&str>) -> Vec<Value> {
        if user == Some(STRANGER) {
            return vec![json!({"clip_id": "clp_strangers"})];
        }
        let started = self.logs.iter().rev().filter(|(_, log)| log.runs > 0).take(2);
        let rows = started.map(|(id, log)| {
            let now = log.histories.last().unwrap();
            let status = if now.is_whole() { now.ending } else { "running" };
            json!({"clip_id": id, "runs": log.runs, "status": status, "question": now.open_question()})
        });
        rows.collect()
    }

    /// The event that a reader of the list is owed, if any.
    pub fn list_event(&mut self, cursor: &mut Cursor) -> Option<String> {
        let (rows, mut hasher) = (self.rows_for(cursor.user), DefaultHasher::new());
        rows.hash(&mut hasher);
        let epoch = hasher.finish().to_string();
        if cursor.epoch == epoch {
            if cursor.is_synced {
                return None;
            }
            cursor.rows = rows.clone();
        }
        let entry = |row: &Value| cursor.rows.iter().position(|known| known == row).map_or(row.clone(), Value::from);
        let (entries, head) =
            (Vec::from_iter(rows.iter().map(entry)), if cursor.is_synced { cursor.seq + 1 } else { 1 });
        let sync = json!({"stream": LIST, "epoch": epoch, "head": head, "rows": entries, "user": cursor.user});
        if cursor.user != Some(STRANGER) {
            self.lists.push(rows.clone());
        }
        (cursor.seq, cursor.epoch, cursor.is_synced, cursor.rows) = (head, epoch, true, rows);
        Some(wire::control("sync", sync))
    }

    /// Whether a tab shows nothing, or the owner's list as it has been at some time.
    pub fn has_listed(&self, shown: &Shown) -> bool {
        shown.rows().is_none_or(|rows| self.lists.contains(&rows))
    }

    pub fn lists_now(&self, shown: &Shown) -> bool {
        shown.rows() == Some(self.rows_for(None))
    }
}
