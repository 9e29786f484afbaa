//! However a result is cut into chunks, merged into spans and split into reads, it comes out as it went in.

use crate::support::tab::Storage;
use fastrand::Rng;

use crate::support::output::{self, Chunk};
use crate::support::page::Page;
use crate::support::shown::{Content, Delta};
use crate::support::wire::{COMPLETED, HANDSHAKE, chunk, frame, sync};
use crate::support::{for_seeds, pick, split};

const ID: &str = "clp_a";
const FAILED: &str = r#""type":"error","error":{"code":"CLIP_FAILED","message":"No."}"#;

/// The log after `cursor`, with some runs merged.
fn events(rng: &mut Rng, chunks: &[&Chunk], cursor: usize, end: &str) -> String {
    let mut events = sync(ID, "e", cursor + 1, chunks.len() + 2);
    if cursor == 0 {
        events += &frame(ID, 1, HANDSHAKE);
    }
    for run in chunks[cursor.saturating_sub(1)..].chunk_by(|chunk, next| chunk.merges_with(next) && rng.bool()) {
        events += &frame(ID, run[0].id + 1, &output::members(run));
    }
    events + &frame(ID, chunks.len() + 2, end)
}

fn random_output(rng: &mut Rng) -> Vec<Chunk> {
    let (items, longest) = (rng.usize(1..10), pick(rng, &[1, 2, 3, 5, 20, 200]));
    output::random(rng, items, longest)
}

fn read(rng: &mut Rng, events: &str, whole: &Content) -> Page {
    let mut page = Page::new();
    page.watch(ID, Storage::Memory);
    let (connection, longest) = (page.connect("/stream"), pick(rng, &[30, 300, 30_000]));
    for bytes in split(rng, events.as_bytes(), longest) {
        page.send(&connection, bytes);
        assert!(page.shown(ID).content.is_prefix_of(whole), "{:?}\nis no prefix of\n{whole:?}", page.shown(ID));
    }
    assert_eq!(page.shown(ID).content, *whole);
    page
}

#[test]
fn a_mixed_result_arrives_whole() {
    for_seeds(0..1_500, |rng| {
        let chunks = random_output(rng);
        let chunks: Vec<_> = chunks.iter().collect();
        let events = events(rng, &chunks, 0, COMPLETED);
        assert_eq!(read(rng, &events, &output::content(&chunks)).shown(ID).status(), "completed");
    });
}

#[test]
fn a_failure_keeps_what_came_before_it_but_no_half_item() {
    for_seeds(0..1_000, |rng| {
        let chunks = random_output(rng);
        let chunks: Vec<_> = chunks.iter().take(rng.usize(..=chunks.len())).collect();
        let events = events(rng, &chunks, 0, FAILED);
        assert_eq!(read(rng, &events, &output::content(&chunks)).shown(ID).code(), "CLIP_FAILED");
    });
}

#[test]
fn reloads_at_any_byte_go_on_from_the_cache() {
    for_seeds(0..1_000, |rng| {
        let (chunks, mut page) = (random_output(rng), Page::new());
        let chunks: Vec<_> = chunks.iter().collect();
        page.watch(ID, Storage::Cached);
        while page.shown(ID).status() != "completed" {
            let connection = page.connect("/stream");
            let cursor = connection.line.split(':').nth(1).unwrap().parse().unwrap();
            let events = events(rng, &chunks, cursor, COMPLETED);
            page.send(&connection, &events.as_bytes()[..rng.usize(..events.len() * 5 / 4).min(events.len())]);
            page.wait(1_000);
            let before = page.shown(ID).content.clone();
            page.reload();
            page.watch(ID, Storage::Cached);
            assert_eq!(page.shown(ID).content, before);
        }
        assert_eq!(page.shown(ID).content, output::content(&chunks));
    });
}

#[test]
fn bytes_that_are_no_text_show_as_they_would_in_one_piece() {
    for_seeds(0..2_000, |rng| {
        let alphabet = [b'a', 0x80, 0x9f, 0xa6, 0xbf, 0xc0, 0xc3, 0xe0, 0xe8, 0xed, 0xf0, 0xf4, 0xf8, 0xff];
        let bytes: Vec<u8> = (0..rng.u8(1..12)).map(|_| pick(rng, &alphabet)).collect();
        let pieces = split(rng, &bytes, 4);
        let mut events = sync(ID, "e", 1, 0) + &frame(ID, 1, HANDSHAKE);
        events.extend(pieces.iter().zip(1..).map(|(piece, id)| frame(ID, id + 1, &chunk(id, piece))));
        events += &frame(ID, pieces.len() + 2, COMPLETED);
        read(rng, &events, &Content(vec![Delta::Text(String::from_utf8_lossy(&bytes).into())]));
    });
}
