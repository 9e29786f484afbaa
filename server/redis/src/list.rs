//! Reads a row of a list as `lists.lua` writes it.

use paperclip_core::store::{ListedClip, Standing};

use crate::page;

pub type Row = (String, u64, Vec<u8>, String, String, u8, u8, u64);

pub fn parse((id, listed_at_us, tags, epoch, ending, stage, percent, question_seq): Row) -> ListedClip {
    ListedClip {
        id,
        created_at: listed_at_us / 1000,
        // A clip whose tags are damaged is still listed.
        tags: serde_json::from_slice(&tags).unwrap_or_default(),
        epoch: epoch.into(),
        end: page::parse_ending(&ending),
        standing: Standing { stage, percent, question_seq },
    }
}
