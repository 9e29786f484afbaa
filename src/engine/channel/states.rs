//! Each agent's latest state.

use serde::{Serialize, Serializer};

use super::message::{Message, State};
use crate::engine::json::{Json, RawJson, to_json};
use crate::engine::records::Records;

#[derive(Debug, Default, Serialize)]
pub struct States {
    reports: Vec<Latest>,
}

#[derive(Debug)]
struct Latest {
    agent: String,
    sequence_id: u64,
    message: RawJson,
}

/// A stored report is the message alone, as in a snapshot.
impl Serialize for Latest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.message.serialize(serializer)
    }
}

impl States {
    /// Replaces all states. `missed` says that messages between the cursor and the snapshot are gone.
    pub fn take_snapshot(&mut self, snapshot: Json, missed: bool, out: &mut Records) {
        self.reports.clear();
        for message in snapshot.elements().into_iter().filter_map(|json| Message::read(json.raw())) {
            self.note_report(&message);
        }
        out.operation("snapshot", &[&to_json(&self.reports), if missed { "true" } else { "false" }]);
    }

    /// Whether `message` is now its agent's latest state.
    pub fn note_report(&mut self, message: &Message) -> bool {
        let Some(report) = &message.report else { return false };
        let mut latest = Latest {
            agent: report.agent.clone(),
            sequence_id: message.sequence_id,
            message: RawJson::parse(message.json).unwrap_or_default(),
        };
        let Some(known) = self.reports.iter_mut().find(|known| known.agent == report.agent) else {
            self.reports.push(latest);
            return true;
        };
        if report.by_server {
            latest.sequence_id = known.sequence_id;
        } else if report.state != State::Ready && message.sequence_id < known.sequence_id {
            return false;
        }
        *known = latest;
        true
    }
}
