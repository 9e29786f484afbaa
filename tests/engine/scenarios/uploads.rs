//! Large attachments. The server's parts are 1,000 bytes.

use super::*;
use crate::support::wire::hello;

/// Accepts every part until the start is sent, and returns their files and ranges in order.
fn accept_parts(page: &mut Page) -> Vec<(usize, u64, u64)> {
    let mut parts = Vec::new();
    loop {
        let request = page.request("");
        let Body::Part { file, start, end, .. } = request.body else {
            assert!(matches!(request.body, Body::Start { part_bytes: 1_000, .. }), "{request:?}");
            page.requests.push(request);
            return parts;
        };
        assert!(request.line.ends_with(&format!("/{}", start / 1_000)) && page.requests.len() < 2);
        parts.push((file, start, end));
        page.reply(&request, page.response(204, Some("")));
    }
}

#[test]
fn all_parts_go_two_at_a_time_before_the_start() {
    let mut page = Page::new();
    page.start(CLIP, &[("fil_a", 2_500), ("fil_b", 1_000)]);
    page.answer("PUT /api/v1/clip/files/fil_a/1", 204, "");
    assert_eq!(page.field("upload"), &json!({"sent": 1_000, "total": 3_500}));
    assert_eq!(accept_parts(&mut page), [(0, 0, 1_000), (0, 2_000, 2_500), (1, 0, 1_000)]);
    page.connect("/start");
    assert_eq!(page.field("upload"), &Value::Null);
}

#[test]
fn only_a_part_that_failed_is_sent_again() {
    let mut page = Page::new();
    page.start(CLIP, &[("fil_a", 3_000)]);
    page.answer("fil_a/0", 204, "");
    page.answer("fil_a/1", 0, "");
    page.answer("fil_a/2", 204, "");
    page.answer("fil_a/1", 503, "");
    assert_eq!(accept_parts(&mut page), [(0, 1_000, 2_000)]);
}

#[test]
fn a_reload_goes_on_after_the_parts_that_arrived() {
    let mut page = Page::new();
    page.start(CLIP, &[("fil_a", 5_000)]);
    (0..3).for_each(|_| drop(page.answer("PUT", 204, "")));
    page.reload();
    // The size of parts is fixed by the first.
    page.hello = Some((200, hello(10_000, 64).replace(r#"part_bytes":1000"#, r#"part_bytes":4000"#)));
    page.command(Command::ActivateCache);
    assert_eq!(accept_parts(&mut page), [(0, 3_000, 4_000), (0, 4_000, 5_000)]);
}

#[test]
fn parts_wait_for_the_limits_in_hello() {
    let mut page = Page { hello: None, ..Page::new() };
    page.start(CLIP, &[("fil_a", 1_500)]);
    (0..2).for_each(|_| drop(page.refuse("/hello", 401, "CLIP_UNAUTHORIZED")));
    assert_eq!(page.shown(CLIP).code(), "CLIP_UNAUTHORIZED");
    page.command(Command::Retry(CLIP.into()));
    page.answer("/hello", 0, "");
    page.answer("/hello", 200, &hello(10_000, 64));
    assert_eq!(accept_parts(&mut page), [(0, 0, 1_000), (0, 1_000, 1_500)]);
}

#[test]
fn a_file_past_the_limit_is_refused_before_any_of_it_is_sent() {
    let mut page = Page::new();
    page.start(CLIP, &[("fil_a", 100_001)]);
    assert_eq!(page.shown(CLIP).code(), "CLIP_TOO_LARGE");
    assert!(page.field("error")["message"].as_str().unwrap().contains("100000"));
    page.expect_rest();
}

#[test]
fn a_refused_part_or_a_lost_file_stops_the_upload() {
    for (status, code) in [(413, "CLIP_TOO_LARGE"), (0, "CLIP_FAILED")] {
        let mut page = Page::new();
        page.start(CLIP, &[("fil_a", 5_000)]);
        let other = page.request("fil_a/1");
        match status {
            0 => page.fail_to_send("fil_a/0", SendFailure::FileLost),
            _ => drop(page.refuse("fil_a/0", status, code)),
        }
        assert_eq!((page.shown(CLIP).code(), page.has_closed(&other)), (code, true));
        page.expect_rest();
    }
}

#[test]
fn parts_that_the_server_has_lost_go_again_on_retry() {
    let mut page = Page::new();
    page.start(CLIP, &[("fil_a", 2_000)]);
    let parts = accept_parts(&mut page);
    page.refuse("/start", 400, "VALIDATION_FAILED");
    page.command(Command::Retry(CLIP.into()));
    assert_eq!(accept_parts(&mut page), parts);
}
