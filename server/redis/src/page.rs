//! Reads a page as `store.lua` writes it, for a reply or an announcement.

use std::sync::Arc;

use bytes::Bytes;

use paperclip_core::store::{End, Log, Page};

pub fn ending(end: Option<End>) -> &'static str {
    match end {
        None => "",
        Some(End::Completed) => "completed",
        Some(End::Failed) => "failed",
    }
}

pub fn parse_ending(name: &str) -> Option<End> {
    [End::Completed, End::Failed].into_iter().find(|&end| ending(Some(end)) == name)
}

/// The messages share the buffer of `bytes`.
pub fn parse(bytes: &Bytes) -> Option<Page> {
    let ends = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]);
    let mut lines = ends.scan(0, |start, end| Some(bytes.slice(std::mem::replace(start, end + 1)..end)));
    let (position, header) = (lines.next()?, lines.next()?);
    let mut fields = str::from_utf8(&position).ok()?.split(' ');
    let epoch = fields.next()?.into();
    let mut number = || fields.next()?.parse().ok();
    let (first, head, from) = (number()?, number()?, number()?);
    let end = parse_ending(fields.next()?);
    let header = Arc::new(serde_json::from_slice(&header).ok()?);
    Some(Page { log: Log { header, epoch, first, head, end }, from, messages: lines.collect() })
}

/// An agent's entry: "rank seq message".
pub fn parse_state(entry: &Bytes) -> Option<(u64, Bytes)> {
    let mut fields = entry.splitn(3, |&byte| byte == b' ').skip(1);
    let seq = str::from_utf8(fields.next()?).ok()?.parse().ok()?;
    Some((seq, entry.slice_ref(fields.next()?)))
}
