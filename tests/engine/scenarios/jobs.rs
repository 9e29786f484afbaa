//! Starting, cancelling and retrying.

use super::*;
use crate::support::wire::COMPLETED;

/// Fails each start with `error`, and returns the waits before the automatic retries.
fn retry_waits(error: Value) -> Vec<u64> {
    let (mut page, mut waits) = (Page::new(), Vec::new());
    page.start(CLIP, &[]);
    for attempt in 1.. {
        let start = page.connect("/start");
        assert_eq!(start.attempt(), attempt);
        page.send(&start, opening(CLIP, &format!("e{attempt}")) + &failure(CLIP, 2, error.clone()));
        let Some(retry_at) = page.field("retryAt").as_u64() else { break };
        assert_eq!(page.shown(CLIP).status(), "error");
        waits.push(retry_at - page.now);
        page.expect_no_request_for(retry_at - page.now - 1);
    }
    assert_eq!((page.shown(CLIP).code(), page.field("canRetry")), (error["code"].as_str().unwrap(), &json!(true)));
    assert!(page.field("error")["suggestion"].as_str().is_some_and(|suggestion| suggestion.len() > 5));
    page.expect_rest();
    waits
}

#[test]
fn automatic_retries_follow_the_error_table() {
    let waits = |code| retry_waits(json!({"code": code}));
    assert_eq!(waits("CLIP_RATE_LIMITED").len(), 3);
    assert_eq!(waits("CLIP_TIMEOUT"), [1_000, 2_000]);
    assert_eq!(waits("CLIP_INTERRUPTED"), [1_000, 2_000]);
    assert_eq!(waits("OPENCLAW_UNAVAILABLE"), [5_000; 3]);
    let never =
        "VALIDATION_FAILED CLIP_UNAUTHORIZED CLIP_NOT_FOUND CLIP_CONFLICT CLIP_TOO_LARGE CLIP_OOM CLIP_FAILED NEW";
    never.split(' ').for_each(|code| assert!(waits(code).is_empty(), "{code}"));
}

#[test]
fn the_servers_retry_after_beats_the_table() {
    assert_eq!(retry_waits(json!({"code": "CLIP_RATE_LIMITED", "retry_after": 42_000})), [42_000; 3]);
    assert!(retry_waits(json!({"code": "CLIP_OOM", "retry_after": 42_000})).is_empty());
}

#[test]
fn after_output_the_user_decides_and_a_retry_replaces_it() {
    let mut page = Page::new();
    page.start(CLIP, &[]);
    let start = page.connect("/start");
    page.send(&start, opening(CLIP, "e") + &text(2, "half") + &failure(CLIP, 3, json!({"code": "CLIP_TIMEOUT"})));
    page.expect_rest();
    page.reload();
    page.watch(CLIP, Storage::Cached);
    assert_eq!((&*page.text(), page.shown(CLIP).code()), ("half", "CLIP_TIMEOUT"));
    page.answer("cursor=clp_a:3:e", 204, "");
    page.command(Command::Retry(CLIP.into()));
    let start = page.connect("/start");
    page.send(&start, opening(CLIP, "f") + &text(2, "whole"));
    assert_eq!((start.attempt(), &*page.text(), page.shown(CLIP).code()), (2, "whole", ""));
}

#[test]
fn an_error_that_was_not_seen_live_is_not_retried() {
    let mut page = Page::new();
    page.start(CLIP, &[]);
    page.answer("/start", 202, r#"{"clip_id":"clp_a"}"#);
    page.reload();
    page.watch(CLIP, Storage::Cached);
    let connection = page.connect("/stream");
    let log = sync(CLIP, "e", 1, 2) + &frame(CLIP, 1, HANDSHAKE) + &failure(CLIP, 2, json!({"code": "CLIP_TIMEOUT"}));
    page.send(&connection, log);
    assert_eq!((page.field("retryAt"), page.field("canRetry")), (&Value::Null, &json!(true)));
    page.expect_rest();
}

#[test]
fn auto_retry_can_be_turned_off() {
    let mut page = Page::new();
    page.run(|tab| tab.start(PreparedStart { id: CLIP.into(), ..Default::default() }));
    page.refuse("/start", 429, "CLIP_RATE_LIMITED");
    assert_eq!(page.shown(CLIP).code(), "CLIP_RATE_LIMITED");
    page.expect_rest();
}

#[test]
fn a_refused_start_shows_its_details_and_is_not_sent_again() {
    let (mut page, details) = (Page::new(), json!([{"path": "/model", "message": "is required"}]));
    page.start(CLIP, &[]);
    page.answer("/start", 400, &json!({"error": {"code": "VALIDATION_FAILED", "details": details}}).to_string());
    assert_eq!((page.shown(CLIP).code(), &page.field("error")["details"]), ("VALIDATION_FAILED", &details));
    page.expect_rest();
}

#[test]
fn a_full_queue_is_tried_three_more_times_as_the_same_attempt() {
    let mut page = Page::new();
    page.start(CLIP, &[]);
    let starts: Vec<_> = (0..4).map(|_| page.put_off("/start", 429, 9_000)).collect();
    assert!(starts.windows(2).all(|pair| pair[1].at - pair[0].at == 9_000 && pair[1].attempt() == 1));
    assert_eq!(page.shown(CLIP).code(), "CLIP_RATE_LIMITED");
    page.expect_rest();
}

#[test]
fn a_start_whose_answer_was_lost_is_sent_again_unchanged() {
    let mut page = Page::new();
    page.start(CLIP, &[]);
    let unanswered = page.request("/start");
    for status in [0, 502, 504] {
        assert_eq!(page.answer("/start", status, "").body, unanswered.body);
        assert_eq!(page.shown(CLIP).status(), "starting");
    }
    assert!(page.has_closed(&unanswered));
}

#[test]
fn a_start_and_a_cancel_made_offline_go_out_once_after_a_reload() {
    let (mut page, _) = reading(Storage::Cached);
    page.set(OFFLINE);
    page.start("clp_b", &[]);
    page.command(Command::Cancel(CLIP.into()));
    assert_eq!((page.shown(CLIP).status(), &*page.text()), ("cancelled", "a"));
    page.reload();
    page.command(Command::ActivateCache);
    assert_eq!(page.answer("/clp_a/cancel", 204, "").json(), json!({"attempt": 1}));
    page.answer("/start", 202, "{}");
    let connection = page.connect("cursor=clp_b:0&passive=clp_b");
    page.send(&connection, opening("clp_b", "e") + &frame("clp_b", 2, COMPLETED));
    page.expect_rest();
    page.reload();
    page.command(Command::ActivateCache);
    page.expect_rest();
}

#[test]
fn an_unconfirmed_cancel_outlives_another_tabs_record_of_the_job() {
    let mut page = Page::new();
    page.start(CLIP, &[]);
    let mut before = page.store.0.clone();
    page.command(Command::Cancel(CLIP.into()));
    page.store.0.append(&mut before);
    page.reload();
    page.command(Command::ActivateCache);
    page.answer("/cancel", 204, "");
    page.expect_rest();
}

#[test]
fn a_retry_waits_for_the_cancel_before_it() {
    let mut page = Page::new();
    page.start(CLIP, &[]);
    let start = page.request("/start");
    page.command(Command::Cancel(CLIP.into()));
    page.command(Command::Retry(CLIP.into()));
    let cancel = page.request("/cancel");
    page.expect_no_request_for(5_000);
    page.reply(&cancel, page.response(204, Some("")));
    assert!(page.has_closed(&start));
    assert_eq!(page.request("/start").attempt(), 2);
}

#[test]
fn a_later_cancel_closes_an_unanswered_one() {
    let mut page = Page::new();
    page.start(CLIP, &[]);
    page.command(Command::Cancel(CLIP.into()));
    let first = page.request("/cancel");
    page.command(Command::Retry(CLIP.into()));
    page.command(Command::Cancel(CLIP.into()));
    assert!(page.has_closed(&first));
    assert_eq!(page.request("/cancel").json(), json!({"attempt": 2}));
}

#[test]
fn a_cancel_stops_an_automatic_retry() {
    let mut page = Page::new();
    page.start(CLIP, &[]);
    page.refuse("/start", 429, "CLIP_RATE_LIMITED");
    page.command(Command::Cancel(CLIP.into()));
    page.answer("/cancel", 204, "");
    assert_eq!((page.shown(CLIP).status(), page.field("error")), ("cancelled", &Value::Null));
    page.expect_rest();
}

#[test]
fn a_clip_is_read_although_another_tab_has_erased_its_request() {
    let mut page = Page::new();
    page.start(CLIP, &[]);
    page.fail_to_send("/start", SendFailure::RequestLost);
    let connection = page.connect("/stream");
    page.send(&connection, opening(CLIP, "e") + &frame(CLIP, 2, COMPLETED));
    assert_eq!(page.shown(CLIP).status(), "completed");
}

#[test]
fn letting_go_of_a_clip_cancels_nothing() {
    let (mut page, connection) = reading(Storage::Memory);
    page.command(Command::Forget(CLIP.into()));
    assert!(page.has_closed(&connection));
    page.expect_rest();
}

#[test]
fn no_cancel_follows_the_deletion_of_a_clip_that_the_server_had() {
    let mut page = Page::new();
    page.start(CLIP, &[]);
    let start = page.connect("/start");
    page.send(&start, opening(CLIP, "e"));
    page.command(Command::Cancel(CLIP.into()));
    page.answer("/cancel", 0, "");
    page.run(|tab| tab.call(1, Call::Delete(CLIP.into())));
    page.answer("DELETE", 204, "");
    assert_eq!(page.tab.settled[&1], json!({}));
    page.expect_rest();
}
