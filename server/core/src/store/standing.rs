use serde::{Deserialize, Serialize};

/// How far a clip has come, which a list would otherwise have to read its whole log for.
///
/// Within one history a store never lowers `stage` or `percent`, since two writers may each know only their own part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// One of the constants below.
    pub stage: u8,
    pub percent: u8,
    /// The `seq` of the open question, or 0.
    pub question_seq: u64,
}

impl Standing {
    pub const QUEUED: u8 = 0;
    pub const PROCESSING: u8 = 1;
    pub const STREAMING: u8 = 2;
}
