//! Servers that have only `POST /start`, or only the session endpoint.

use super::*;
use crate::support::wire::control;

fn bare_page() -> Page {
    Page { hello: Some((404, "Not found".into())), ..Page::new() }
}

fn bare_chunk(seq: usize, text: &str) -> String {
    let base64 = base64_simd::STANDARD.encode_to_string(text);
    frame("theirs", seq, &format!(r#""status":"streaming","chunk":"{base64}""#))
}

fn started() -> (Page, Request) {
    let mut page = bare_page();
    page.start(CLIP, &[]);
    let start = page.connect("/start");
    page.send(&start, frame("theirs", 1, r#""type":"handshake""#) + &bare_chunk(2, "a"));
    (page, start)
}

#[test]
fn its_own_id_its_spelling_and_unlabelled_json_are_understood() {
    let (mut page, start) = started();
    page.expect_no_request_for(10 * MINUTE);
    let chunks = bare_chunk(3, r#"{"type":"table","data":[[1]]}"#) + &bare_chunk(4, r#"{"type":"no data"}"#);
    page.send(&start, chunks + &frame("theirs", 5, r#""status":"completed""#));
    assert_eq!((page.field("clipId"), page.shown(CLIP).status()), (&json!("theirs"), "completed"));
    assert_eq!(page.operations(CLIP), [&json!(["item", "table", [[1]], null])]);
    assert_eq!(page.text(), r#"a{"type":"no data"}"#);
}

#[test]
fn a_versioned_servers_text_is_never_taken_for_json() {
    let (mut page, connection) = reading(Storage::Memory);
    page.send(&connection, text(3, r#"{"type":"table","data":[]}"#));
    assert_eq!(page.text(), r#"a{"type":"table","data":[]}"#);
}

#[test]
fn an_error_frame_needs_no_type() {
    let (mut page, start) = started();
    page.send(&start, frame("theirs", 3, r#""error":{"code":"CLIP_OOM","message":"Too long."}"#));
    assert_eq!((page.shown(CLIP).code(), &page.field("error")["message"]), ("CLIP_OOM", &json!("Too long.")));
}

#[test]
fn a_drop_is_resumed_if_it_has_the_endpoint() {
    let (mut page, start) = started();
    page.reply(&start, HttpReply::Closed);
    let connection = page.connect("cursor=theirs:2");
    page.send(&connection, bare_chunk(2, "a") + &bare_chunk(3, "b"));
    assert_eq!(page.text(), "ab");
}

#[test]
fn a_drop_is_otherwise_an_interruption_with_no_automatic_retry() {
    let (mut page, start) = started();
    page.reply(&start, HttpReply::Closed);
    page.answer("cursor=theirs:2", 404, "Not found");
    assert_eq!((page.shown(CLIP).code(), &*page.text()), ("CLIP_INTERRUPTED", "a"));
    page.expect_rest();
    page.command(Command::Retry(CLIP.into()));
    let start = page.connect("/start");
    page.send(&start, frame("second", 1, r#""type":"handshake""#));
    assert_eq!((page.field("clipId"), &*page.text()), (&json!("second"), ""));
}

#[test]
fn a_lost_start_is_not_sent_again_since_it_could_run_twice() {
    for hello_status in [404, 0] {
        let mut page = Page { hello: Some((hello_status, String::new())), ..Page::new() };
        page.start(CLIP, &[]);
        page.answer("/start", 0, "");
        page.expect_no_request_for(10 * MINUTE);
        assert_eq!(page.shown(CLIP).code() == "CLIP_INTERRUPTED", hello_status == 404);
    }
}

#[test]
fn its_only_connection_outlives_the_last_watcher() {
    let (mut page, start) = started();
    page.command(Command::Unwatch(CLIP.into()));
    page.send(&start, bare_chunk(3, "b"));
    assert_eq!((&*page.text(), page.has_closed(&start)), ("ab", false));
    page.command(Command::Cancel(CLIP.into()));
    page.answer("/theirs/cancel", 404, "");
    assert_eq!((page.shown(CLIP).status(), page.has_closed(&start)), ("cancelled", true));
    page.expect_rest();
}

#[test]
fn large_files_go_inline() {
    let mut page = bare_page();
    page.start(CLIP, &[("fil_a", 5_000)]);
    assert!(matches!(page.request("").body, Body::Start { part_bytes: 0, .. }));
}

#[test]
fn its_sessions_drop_repeats_by_content_also_after_a_reload() {
    let envelope =
        |number| control("step", json!({"paperclip_id": "pc-a", "payload": {"type": "step", "data": number}}));
    let mut page = bare_page();
    for count in 1..4 {
        page.watch("pc-a", Storage::Cached);
        for _ in 0..2 {
            let connection = page.connect("GET /api/agent/stream?pc_id=pc-a");
            page.send(&connection, (0..count).map(envelope).collect::<String>());
            page.reply(&connection, HttpReply::Closed);
        }
        assert_eq!(page.operations("pc-a").len(), count);
        page.wait(1_000);
        page.reload();
    }
}

#[test]
fn a_server_that_sends_sync_is_not_bare_whatever_became_of_hello() {
    let mut page = Page { hello: Some((502, String::new())), ..Page::new() };
    page.watch("pc-a", Storage::Memory);
    let connection = page.connect("/api/agent/stream");
    page.send(&connection, sync("pc-a", "e", 1, 0));
    assert!(page.has_closed(&connection));
    page.request("cursor=pc-a:0");
}
