//! Keeps the cache within its limits. The streams that were read least recently go first.

use super::row::{Need, Row};
use super::rows::Index;
use crate::engine::action::{Transaction, Written};
use crate::engine::cache::{Subject, keys};
use crate::engine::context::Context;
use crate::engine::stream::{Interest, Stream};
use crate::engine::streams::Streams;

pub fn evict(index: &mut Index, streams: &mut Streams, cx: &mut Context) {
    let mut failed = std::mem::take(&mut cx.cache.failed);
    // An eviction that has failed is tried again after the next change, and not at once.
    let count = failed.len();
    for row in index.rows.iter_mut().filter(|row| row.is_being_evicted) {
        row.is_being_evicted = failed.extract_if(.., |(id, _)| *id == row.id).count() == 0;
    }
    if failed.len() < count {
        return;
    }
    let refused: Vec<_> = failed.into_iter().filter(|(_, how)| *how == Written::Full).map(|(id, _)| id).collect();
    let mut bytes =
        index.rows.iter().filter(|row| !row.is_being_evicted).map(|row| row.size).fold(0, u64::saturating_add);
    let mut max_bytes = cx.config.max_cache_bytes;
    // The browser's quota is below our limit, so a quarter makes way. Not so for a clip that is most of the cache
    // already: it may never fit, and would push out all others.
    let may_fit = |id| index.get(id).is_none_or(|row| row.size <= bytes / 2);
    if refused.iter().any(|id| may_fit(id)) && !index.rows.iter().any(|row| row.is_being_evicted) {
        max_bytes = max_bytes.min(bytes / 4 * 3);
    }
    let oldest_allowed = cx.io.wall_clock().saturating_sub(cx.config.max_cache_age_ms);
    let is_due = |row: &Row, bytes: u64| bytes > max_bytes || row.read_at < oldest_allowed || !row.has_copy;
    if !index.rows.iter().any(|row| is_due(row, bytes)) {
        return;
    }
    let is_in_use = |row: &Row| {
        let is_using = |stream: &Stream| stream.interest == Interest::Watched || stream.is_pending();
        refused.contains(&row.id) || streams.with_id(&row.id).any(is_using)
    };
    let is_evictable = |row: &&mut Row| !row.is_pinned && !row.is_being_evicted && row.need != Some(Need::Sending);
    let mut candidates: Vec<_> = index.rows.iter_mut().filter(is_evictable).filter(|row| !is_in_use(row)).collect();
    while let Some((place, _)) =
        candidates.iter().enumerate().filter(|(_, row)| is_due(row, bytes)).min_by_key(|(_, row)| row.read_at)
    {
        let row = candidates.swap_remove(place);
        bytes = bytes.saturating_sub(row.size);
        erase(row, streams, cx);
    }
}

fn erase(row: &mut Row, streams: &mut Streams, cx: &mut Context) {
    row.is_being_evicted = true;
    streams.with_id_mut(&row.id).for_each(|stream| stream.caching.stop_writing());
    // If any tab has used or pinned the stream since its row was read, it stays.
    let expected =
        vec![(keys::entry(&row.id, keys::READ_AT), row.read_at_text.clone()), (keys::entry(&row.id, keys::PIN), None)];
    cx.cache.write(Transaction { expected, changes: keys::erase(&row.id) }, Subject::listed(&row.id), &mut cx.io);
}
