//! Makes the rows of a list. Each takes a few reads, however long its clip is.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use crate::error::{Error, ErrorCode};
use crate::jobs::{REQUEST_ENTRY, Records, unless_damaged};
use crate::store::{End, ListQuery, ListedClip, Standing, StoreError};
use crate::upstream::encoded_len;
use crate::wire::{ListEntry, ListRow, ListStatus, RawJson};
use crate::{digest, frames};

/// The rows travel in one event, which must stay well within what a client reads as one.
const MAX_BYTES: usize = 8 << 20;
const CONCURRENT_ROWS: usize = 25;

/// The rows that a reader has.
pub struct KnownRows {
    /// A digest of them all.
    pub epoch: String,
    /// The place of each, by its version.
    places: HashMap<String, usize>,
}

impl KnownRows {
    /// Those of a reader that has just connected, and has named only their epoch.
    pub fn at(epoch: &str) -> Self {
        Self { epoch: epoch.into(), places: HashMap::new() }
    }
}

pub enum Loaded {
    /// `known` is what the reader has once it has taken the entries.
    Rows {
        entries: Vec<ListEntry>,
        known: KnownRows,
    },
    /// A clip has been erased or has begun a new history since it was listed.
    Outdated,
    TooLarge(Error),
}

/// What a row takes from a handshake, a question or an error frame.
#[derive(Default, Deserialize)]
struct FrameFields {
    meta: Option<RawJson>,
    question: Option<RawJson>,
    error: Option<ErrorFields>,
}

#[derive(Deserialize)]
struct ErrorFields {
    code: String,
}

/// Reads the list, and those of its rows that the reader lacks. Also returns the memory that they take.
pub async fn load_list(
    records: Records,
    query: ListQuery,
    known: Arc<KnownRows>,
) -> Result<(Loaded, usize), StoreError> {
    let clips = records.store.list(&query).await?;
    let versions: Vec<_> = clips.iter().map(version).collect();
    let epoch = digest::of_bytes(versions.concat().as_bytes())[..16].to_owned();
    let place = |index| if epoch == known.epoch { Some(index) } else { known.places.get(&versions[index]).copied() };
    let load = |index: usize| load_entry(&records, &clips[index], place(index));
    let mut loading = pin!(stream::iter(0..clips.len()).map(load).buffered(CONCURRENT_ROWS));
    let (mut entries, mut bytes) = (Vec::new(), 0);
    while let Some(entry) = loading.try_next().await? {
        let Some(entry) = entry else { return Ok((Loaded::Outdated, 0)) };
        bytes += encoded_len(&entry);
        if bytes > MAX_BYTES {
            let error = Error::too_large("The list", "the most bytes in a list", MAX_BYTES);
            return Ok((Loaded::TooLarge(error.suggest("Ask for fewer rows.")), 0));
        }
        entries.push(entry);
    }
    let known = KnownRows { epoch: epoch.clone(), places: versions.iter().cloned().zip(0..).collect() };
    // The event is a second copy.
    Ok((Loaded::Rows { entries, known }, 2 * bytes))
}

/// It changes whenever the clip's row does.
fn version(ListedClip { id, epoch, end, standing, .. }: &ListedClip) -> String {
    String::from_utf8_lossy(&frames::encode(&(id, &**epoch, end.is_some(), standing))).into()
}

async fn load_entry(
    records: &Records,
    clip: &ListedClip,
    place: Option<usize>,
) -> Result<Option<ListEntry>, StoreError> {
    if let Some(place) = place {
        return Ok(Some(ListEntry::Unchanged(place)));
    }
    // A damaged clip is listed with what the list itself knows, so that its owner can erase it.
    let row = unless_damaged(load_row(records, clip).await)?.unwrap_or_else(|| Some(plain_row(clip)));
    Ok(row.map(ListEntry::Row))
}

fn plain_row(clip: &ListedClip) -> ListRow {
    let status = match (clip.end, clip.standing.stage) {
        (Some(End::Completed), _) => ListStatus::Completed,
        (Some(End::Failed), _) => ListStatus::Error,
        (None, Standing::QUEUED) => ListStatus::Queued,
        (None, Standing::PROCESSING) => ListStatus::Processing,
        (None, _) => ListStatus::Streaming,
    };
    ListRow {
        clip_id: clip.id.clone(),
        status,
        progress: if status == ListStatus::Completed { 100 } else { clip.standing.percent },
        created_at: clip.created_at,
        tags: clip.tags.clone(),
        meta: None,
        request: None,
        question: None,
    }
}

/// `None` if the log is no longer the one that was listed.
async fn load_row(records: &Records, clip: &ListedClip) -> Result<Option<ListRow>, StoreError> {
    let mut row = plain_row(clip);
    if records.load(&clip.id).await?.is_some_and(|job| job.state.lists_request) {
        let request = records.store.job_entries(&clip.id, &[REQUEST_ENTRY.into()]).await?.pop().flatten();
        row.request = request.and_then(|json| serde_json::from_slice(&json).ok());
    }
    // This comes after the request, and so also shows that the id had not passed to another user's clip.
    let Some((handshake, head)) = read_frame(records, clip, 1).await? else { return Ok(None) };
    row.meta = handshake.meta;
    let telling_seq = match clip.end {
        Some(End::Completed) => 0,
        Some(End::Failed) => head,
        None => clip.standing.question_seq,
    };
    if telling_seq > 0 {
        let Some((frame, _)) = read_frame(records, clip, telling_seq).await? else { return Ok(None) };
        row.question = frame.question;
        if frame.error.is_some_and(|error| error.code == ErrorCode::Cancelled.as_str()) {
            row.status = ListStatus::Cancelled;
        }
    }
    Ok(Some(row))
}

/// The frame at `seq` and the log's head, or `None` if the log is no longer the one that was listed.
async fn read_frame(records: &Records, clip: &ListedClip, seq: u64) -> Result<Option<(FrameFields, u64)>, StoreError> {
    let page = records.store.read(&clip.id, seq - 1, 1).await?.filter(|page| page.log.epoch == clip.epoch);
    let parse = |frame: &Bytes| serde_json::from_slice(frame).ok();
    Ok(page.map(|page| (page.messages.first().and_then(parse).unwrap_or_default(), page.log.head)))
}
