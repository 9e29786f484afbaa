//! However the cache is damaged, the engine neither panics nor spins, and it shows no content that was not stored.
#![no_main]

#[expect(dead_code, reason = "each target uses a part of it")]
#[path = "../../tests/engine/support/mod.rs"]
mod support;

use paperclip::boundary::{Call, Command, PreparedStart};
use paperclip::engine::cache::keys;
use support::page::Page;
use support::store::Store;
use support::tab::{ALL_CLIPS, Storage};
use support::wire::{HANDSHAKE, chunk, control, frame, sync};

const IDS: [&str; 4] = ["clp_a", "pc-a", "chn_a", "clp_upload"];

thread_local!(static HEALTHY: Store = fill());

fn fill() -> Store {
    let mut page = Page::new();
    IDS[..3].iter().for_each(|id| page.watch(id, Storage::Cached));
    let files = vec![("fil_a".into(), 5_000)];
    page.run(|tab| tab.start(PreparedStart { id: IDS[3].into(), is_cached: true, files, ..Default::default() }));
    page.wait(100);
    let (connection, part) = (page.connect("/stream"), page.request("PUT"));
    page.reply(&part, page.response(204, Some("")));
    let state = r#"{"type":"state","from":"a","sequence_id":1,"payload":{"agentId":"a","state":"ready"}}"#;
    let events = [
        sync("clp_a", "e", 1, 2) + &frame("clp_a", 1, HANDSHAKE) + &frame("clp_a", 2, &chunk(1, b"half \xE8")),
        sync("pc-a", "e", 1, 1) + &frame("pc-a", 1, r#""payload":{"type":"note"}"#),
        control("sync", format!(r#"{{"stream":"chn_a","epoch":"e","from":2,"head":1,"snapshot":[{state}]}}"#)),
    ];
    page.send(&connection, events.concat());
    page.wait(1_000);
    page.store
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut page = Page::new();
    page.store = HEALTHY.with(Store::clone);
    // Each line replaces a range of one entry. A length of 255 removes the entry.
    for edit in input.split(|&byte| byte == b'\n') {
        let [entry, start, length, bytes @ ..] = edit else { continue };
        let Some(key) = page.store.0.keys().cycle().nth(usize::from(*entry)).cloned() else { break };
        let mut value = page.store.0.remove(&key).unwrap();
        let start = value.len() * usize::from(*start) / 255;
        value.splice(start..value.len().min(start + usize::from(*length)), bytes.iter().copied());
        // The checksum is against accidents. A fuzzer that may edit both it and the segments would forge it.
        let is_forgeable = key.starts_with(keys::SEGMENTS) && input.len() > 12;
        if *length < 255 && !is_forgeable {
            page.store.0.insert(key, value);
        }
    }
    page.command(Command::ActivateCache);
    page.run(|tab| tab.call(1, Call::ListClips(ALL_CLIPS)));
    assert!(page.tab.settled.contains_key(&1), "the list never came");
    IDS.iter().for_each(|id| page.watch(id, Storage::Cached));
    let restored = &page.shown("clp_a").content.0;
    assert!(restored.is_empty() || *restored == [support::shown::Delta::Text("half ".into())], "{restored:?}");
    page.wait(100);
    for request in std::mem::take(&mut page.requests) {
        page.reply(&request, page.response(200, None));
        page.send(&request, sync("clp_a", "e", 3, 3) + &frame("clp_a", 3, &chunk(2, b"\xAA\x9E")));
    }
    IDS.iter().for_each(|id| page.command(Command::Retry(id.to_string())));
    page.wait(2_000);
});
