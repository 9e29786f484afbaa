//! A job's steps and answers, as entries of its record. They are numbered from 1, and each is the JSON that a worker
//! gets. Those past the job's position are left over from a lost run, and are written over.

use bytes::Bytes;
use serde_json::json;

use super::records::Records;
use super::state::Position;
use super::update::Update;
use crate::frames::{encode, with_raw_field};
use crate::store::StoreError;
use crate::wire::RawJson;

/// How many entries one call to the store reads.
const READ_STEP: usize = 256;

fn entry_name(number: u64) -> String {
    format!("checkpoint:{number}")
}

/// This entry has the digest of a question's answer, or nothing if the question timed out.
pub fn answer_entry_name(question_id: &str) -> String {
    format!("answer:{question_id}")
}

impl Update {
    pub fn add_step(&mut self, position: &mut Position, name: &str, result: Option<&RawJson>) {
        self.add_entry(position, with_raw_field(encode(&json!({ "step": name })), "result", result));
    }

    pub fn add_answer(&mut self, position: &mut Position, question_id: &str, value: Option<&RawJson>, digest: String) {
        self.add_entry(position, with_raw_field(encode(&json!({ "ask": question_id })), "value", value));
        self.change.entries.push((answer_entry_name(question_id), digest.into()));
    }

    fn add_entry(&mut self, position: &mut Position, entry: Bytes) {
        position.checkpoints += 1;
        position.checkpoint_bytes += entry.len();
        self.change.entries.push((entry_name(position.checkpoints), entry));
    }
}

/// A JSON array of the checkpoints up to this position.
pub async fn read_checkpoints(records: &Records, id: &str, position: &Position) -> Result<Vec<u8>, StoreError> {
    let mut array = Vec::with_capacity(position.checkpoint_bytes + position.checkpoints as usize + 2);
    array.push(b'[');
    for first in (1..=position.checkpoints).step_by(READ_STEP) {
        let names: Vec<_> = (first..=position.checkpoints).take(READ_STEP).map(entry_name).collect();
        for entry in records.entries(id, &names).await? {
            if array.len() > 1 {
                array.push(b',');
            }
            array.extend_from_slice(&entry);
        }
    }
    array.push(b']');
    Ok(array)
}
