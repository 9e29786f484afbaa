//! A session: envelopes, each marked with the part that it plays.

use serde::{Deserialize, Serialize};

use super::records::Records;
use crate::protocol::frame::Frame;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Session {
    /// Sorted hashes of a bare server's envelopes, which have no `seq`.
    seen: Vec<u64>,
}

impl Session {
    pub fn apply(frame: &Frame, out: &mut Records) {
        let [version, payload] = frame.fields(["version", "payload"]);
        let [kind] = payload.fields(["type"]);
        let readable = version.text().is_none_or(|version| matches!(version.as_bytes(), b"1" | [b'1', b'.', ..]));
        let role = match kind.text().filter(|_| readable).as_deref() {
            None => return,
            Some("error_report") => r#""error""#,
            Some("user_query" | "session_state") => r#""note""#,
            Some(_) => r#""result""#,
        };
        out.operation("envelope", &[role, frame.json()]);
    }

    /// Whether these bytes come for the first time.
    pub fn is_new(&mut self, envelope: &[u8]) -> bool {
        // FNV-1a, cut to the 53 bits that the stored format has.
        let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        let hash = envelope.iter().fold(0xcbf2_9ce4_8422_2325, step) & ((1 << 53) - 1);
        self.seen.binary_search(&hash).map_err(|place| self.seen.insert(place, hash)).is_err()
    }
}
