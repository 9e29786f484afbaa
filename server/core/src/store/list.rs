//! Each owner's clips, newest first. A store keeps these lists in step with the logs, in the same atomic change.

use std::sync::Arc;

use super::log::End;
use super::standing::Standing;

/// Which clips to list.
#[derive(Clone, Debug, PartialEq)]
pub struct ListQuery {
    /// `None` on a server without logins.
    pub owner: Option<String>,
    pub tag: Option<String>,
    pub limit: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListedClip {
    pub id: String,
    /// Unix ms. A retry does not change it.
    pub created_at: u64,
    pub tags: Vec<String>,
    pub epoch: Arc<str>,
    pub end: Option<End>,
    pub standing: Standing,
}

/// The id under which a store announces each change to any of this owner's lists. No log can have it.
pub fn list_watch_id(owner: Option<&str>) -> String {
    format!("list:{}", owner.unwrap_or_default())
}
