//! Restoring, eviction, and a cache that fails.

use std::collections::BTreeSet;

use paperclip::boundary::CacheStatus;
use paperclip::engine::cache::keys;

use super::*;
use crate::support::wire::COMPLETED;

const HOUR: u64 = 60 * MINUTE;

impl Page {
    /// Reads a clip of 10 kB into the cache, and lets go of it.
    pub fn cache_clip(&mut self, id: &str) {
        self.watch(id, Storage::Cached);
        let connection = self.connect(id);
        self.send(&connection, opening(id, "e") + &frame(id, 2, &chunk(1, [b'x'; 10_000])) + &frame(id, 3, COMPLETED));
        self.command(Command::Forget(id.into()));
        self.wait(MINUTE);
    }

    pub fn cached_ids(&mut self) -> Vec<String> {
        self.run(|tab| tab.call(0, Call::ListClips(ALL_CLIPS)));
        let ids: BTreeSet<_> = self.tab.listed.iter().map(|row| row.clip_id.to_string()).collect();
        ids.into_iter().collect()
    }
}

fn page_with(max_cache_bytes: u64, max_cache_age_ms: u64) -> Page {
    Page::with(Config { max_cache_bytes, max_cache_age_ms, ..CONFIG })
}

#[test]
fn a_reload_shows_what_was_cached_and_asks_only_for_the_rest() {
    let (mut page, _) = reading(Storage::Cached);
    page.wait(1_000);
    page.reload();
    page.now += HOUR;
    page.watch(CLIP, Storage::Cached);
    assert_eq!((&*page.text(), page.shown(CLIP).status(), page.field("stale")), ("a", "streaming", &json!(true)));
    page.request("cursor=clp_a:2:e");
}

#[test]
fn a_finished_clip_opens_with_no_request_at_all() {
    let mut page = Page::new();
    page.cache_clip(CLIP);
    page.reload();
    page.hello = None;
    page.watch(CLIP, Storage::Cached);
    assert_eq!((page.text().len(), page.shown(CLIP).status()), (10_000, "completed"));
    page.expect_rest();
}

#[test]
fn the_least_recently_read_goes_first_but_never_a_pinned_or_shown_clip() {
    let mut page = page_with(45_000, u64::MAX);
    page.cache_clip("clp_pinned");
    page.run(|tab| tab.call(1, Call::Pin("clp_pinned".into())));
    page.cache_clip("clp_shown");
    page.watch("clp_shown", Storage::Cached);
    page.cache_clip("clp_1");
    page.cache_clip("clp_2");
    page.watch("clp_1", Storage::Cached);
    page.command(Command::Forget("clp_1".into()));
    page.wait(MINUTE);
    page.cache_clip("clp_3");
    assert_eq!(page.cached_ids(), ["clp_1", "clp_3", "clp_pinned", "clp_shown"]);
    assert!(page.store.0.keys().all(|key| !key.contains("clp_2")));
    page.run(|tab| tab.call(2, Call::Unpin("clp_pinned".into())));
    page.cache_clip("clp_4");
    assert_eq!(page.cached_ids(), ["clp_1", "clp_3", "clp_4", "clp_shown"]);
}

#[test]
fn old_clips_go_but_not_one_that_is_pinned_or_on_screen() {
    let mut page = page_with(u64::MAX, HOUR);
    ["clp_old", "clp_pinned", "clp_shown"].iter().for_each(|id| page.cache_clip(id));
    page.run(|tab| tab.call(1, Call::Pin("clp_pinned".into())));
    page.watch("clp_shown", Storage::Cached);
    page.wait(2 * HOUR);
    page.cache_clip("clp_new");
    assert_eq!(page.cached_ids(), ["clp_new", "clp_pinned", "clp_shown"]);
}

#[test]
fn a_hung_cache_holds_up_a_read_or_a_start_only_briefly() {
    let mut page = Page { cache_hangs: true, ..Page::new() };
    let began = page.now;
    page.watch(CLIP, Storage::Cached);
    page.start("clp_b", &[]);
    page.run(|tab| tab.call(1, Call::Pin(CLIP.into())));
    assert_eq!(page.field("restoring"), true);
    let connection = page.connect("/stream");
    page.send(&connection, opening(CLIP, "e") + &text(2, "a"));
    assert!(page.request("/start").at <= began + 1_500 && connection.at <= began + 1_500);
    assert_eq!((&*page.text(), page.tab.engine.cache_status()), ("a", CacheStatus::Unavailable));
    page.wait(10_000);
    assert_eq!(page.tab.settled[&1]["error"]["message"], "The browser's storage is not available.");
}

#[test]
fn a_full_cache_says_so_makes_room_and_gets_the_whole_clip_in_the_end() {
    let mut page = Page::new();
    page.cache_clip("clp_old");
    page.watch(CLIP, Storage::Cached);
    let (connection, log) = (page.connect("/stream"), opening(CLIP, "e") + &text(2, "a"));
    page.quota = Some(page.store.bytes());
    page.send(&connection, &log);
    page.wait(300);
    assert_eq!((&*page.text(), page.tab.engine.cache_status()), ("a", CacheStatus::Full));
    page.wait(1_000);
    page.send(&connection, frame(CLIP, 3, COMPLETED));
    let backfill = page.connect("cursor=clp_a:0");
    page.send(&backfill, log + &frame(CLIP, 3, COMPLETED));
    page.expect_rest();
    assert_eq!((page.text(), page.cached_ids()), ("a".into(), vec![CLIP.to_owned()]));
}

#[test]
fn a_copy_with_any_entry_missing_or_changed_is_fetched_again() {
    let (mut page, _) = reading(Storage::Cached);
    page.wait(1_000);
    let store = page.store;
    for (key, value) in store.0.iter().filter(|(key, _)| key.starts_with(keys::SEGMENTS) || key.ends_with(keys::HEAD)) {
        for place in 0..=value.len() {
            let mut page = Page { store: store.clone(), ..Page::new() };
            match page.store.0.get_mut(key).unwrap().get_mut(place) {
                Some(byte) => *byte ^= 1,
                None => drop(page.store.0.remove(key)),
            }
            let has_head = page.store.0.contains_key(&keys::entry(CLIP, keys::HEAD));
            page.watch(CLIP, Storage::Cached);
            assert_eq!((&*page.text(), page.tab.engine.cache_status() == CacheStatus::Damaged), ("", has_head));
            assert!(page.request("/stream").line.ends_with("cursor=clp_a:0"), "{key} at {place}");
        }
    }
}

#[test]
fn a_removed_clip_leaves_nothing_and_is_not_written_back() {
    let (mut page, connection) = reading(Storage::Cached);
    page.wait(1_000);
    page.send(&connection, text(3, "b"));
    page.run(|tab| tab.call(1, Call::Remove(CLIP.into())));
    page.run(|tab| tab.call(2, Call::Delete(CLIP.into())));
    page.refuse("DELETE /api/v1/clip/clp_a", 404, "CLIP_NOT_FOUND");
    page.expect_rest();
    assert_eq!(
        (page.store.0.keys().filter(|key| *key != keys::USER).count(), &page.tab.settled[&1], &page.tab.settled[&2]),
        (0, &json!({}), &json!({}))
    );
}
