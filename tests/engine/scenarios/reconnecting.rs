//! Drops, backoff, silence, and sharing connections.

use super::*;
use crate::support::wire::{COMPLETED, control, hello};

fn ping(head: u64) -> String {
    control("ping", json!({"time": 1, "heads": {CLIP: head}}))
}

#[test]
fn a_drop_after_progress_resumes_at_once_from_the_last_whole_event() {
    let (mut page, connection) = reading(Storage::Memory);
    page.send(&connection, text(3, "b").trim_end());
    page.reply(&connection, HttpReply::Closed);
    assert_eq!((page.shown(CLIP).status(), page.field("connection")), ("streaming", &json!("reconnecting")));
    let again = page.connect("/stream?merge=true&cursor=clp_a:2:e");
    assert_eq!(again.at, connection.at);
    page.send(&again, sync(CLIP, "e", 3, 4) + &text(3, "b") + &frame(CLIP, 4, COMPLETED));
    assert_eq!((&*page.text(), page.shown(CLIP).status()), ("ab", "completed"));
    assert!(page.has_closed(&again));
    page.expect_rest();
}

fn waits_between_failures(seed: u64, status: u16) -> Vec<u64> {
    let mut page = Page::with(Config { seed, ..CONFIG });
    page.watch(CLIP, Storage::Memory);
    let times: Vec<_> = (0..200).map(|_| page.answer("/stream", status, "").at).collect();
    assert_eq!(page.shown(CLIP).code(), "");
    times.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[test]
fn failures_back_off_exponentially_to_30_s_with_jitter_and_no_limit() {
    for status in [0, 408, 429, 500, 503] {
        for (failures, wait) in waits_between_failures(1, status).into_iter().enumerate() {
            let longest = (250 << failures.min(10)).min(30_000);
            assert!((longest / 2..=longest).contains(&wait), "waited {wait} ms after {failures} of {status}");
        }
    }
    assert_ne!(waits_between_failures(1, 0), waits_between_failures(3, 0));
}

#[test]
fn a_connection_that_closes_with_nothing_new_backs_off_too() {
    let (mut page, mut connection) = reading(Storage::Memory);
    for _ in 0..10 {
        page.reply(&connection, HttpReply::Closed);
        connection = page.connect("/stream");
        page.send(&connection, sync(CLIP, "e", 3, 2));
    }
    page.reply(&connection, HttpReply::Closed);
    page.expect_no_request_for(14_000);
}

#[test]
fn coming_online_or_into_sight_skips_the_wait() {
    let away = [OFFLINE, Conditions { hidden: true, ..Conditions::default() }];
    for conditions in away {
        let mut page = Page::new();
        page.watch(CLIP, Storage::Memory);
        page.set(conditions);
        (0..20).for_each(|_| drop(page.answer("/stream", 0, "")));
        assert_eq!(page.field("connection"), if conditions.offline { "offline" } else { "reconnecting" });
        let now = page.now;
        page.set(Conditions::default());
        assert_eq!(page.request("/stream").at, now);
    }
}

#[test]
fn retry_after_and_retry_lines_are_honoured_even_past_a_wake() {
    let (mut page, connection) = reading(Storage::Memory);
    page.send(&connection, "retry: 7000\n\n");
    page.reply(&connection, HttpReply::Closed);
    let second = page.put_off("/stream", 503, 45_000);
    page.set(OFFLINE);
    page.set(Conditions::default());
    assert_eq!((second.at - connection.at, page.request("/stream").at - second.at), (7_000, 45_000));
}

#[test]
fn a_401_is_tried_once_more_each_time() {
    let (mut page, mut connection) = reading(Storage::Memory);
    for seq in 3..6 {
        page.reply(&connection, HttpReply::Closed);
        let refused = page.refuse("/stream", 401, "CLIP_UNAUTHORIZED");
        connection = page.connect(&refused.line);
        assert_eq!(connection.at, refused.at);
        page.send(&connection, sync(CLIP, "e", seq, seq) + &text(seq, "b"));
    }
    page.reply(&connection, HttpReply::Closed);
    (0..2).for_each(|_| drop(page.refuse("/stream", 401, "CLIP_UNAUTHORIZED")));
    assert_eq!((page.shown(CLIP).code(), &*page.text()), ("CLIP_UNAUTHORIZED", "abbb"));
    page.expect_rest();
    page.command(Command::Retry(CLIP.into()));
    page.request("cursor=clp_a:5:e");
}

#[test]
fn any_other_4xx_stops_the_reading_and_keeps_what_came() {
    for (status, code) in [(400, "VALIDATION_FAILED"), (403, "CLIP_UNAUTHORIZED"), (410, "CLIP_NOT_FOUND")] {
        let (mut page, connection) = reading(Storage::Memory);
        page.reply(&connection, HttpReply::Closed);
        page.refuse("/stream", status, code);
        assert_eq!((page.shown(CLIP).code(), &*page.text()), (code, "a"));
        page.expect_rest();
    }
}

#[test]
fn silence_for_two_and_a_half_heartbeats_is_a_drop_but_pings_alone_are_not() {
    let (mut page, connection) = reading(Storage::Memory);
    for _ in 0..100 {
        page.expect_no_request_for(10_000);
        page.send(&connection, ping(2));
        assert_eq!(page.field("stale"), false);
    }
    let heard_at = page.now;
    assert_eq!(page.request("/stream").at, heard_at + 25_000);
    assert!(page.has_closed(&connection));
}

#[test]
fn silence_is_noticed_also_when_hello_was_lost() {
    for events in [String::new(), opening(CLIP, "e")] {
        let mut page = Page::new();
        page.hello = None;
        page.watch(CLIP, Storage::Memory);
        page.answer("/hello", 0, "");
        let connection = page.connect("/stream");
        page.send(&connection, events);
        page.answer("/hello", 200, &hello(10_000, 64));
        assert!(page.request("/stream").at <= connection.at + 25_250);
    }
}

#[test]
fn a_ping_head_past_the_cursor_reads_again() {
    let (mut page, connection) = reading(Storage::Memory);
    page.send(&connection, ping(3));
    assert!(page.has_closed(&connection));
    page.request("cursor=clp_a:2:e");
}

#[test]
fn a_ping_shows_a_lost_sync() {
    let (mut page, connection) = reading(Storage::Memory);
    page.reply(&connection, HttpReply::Closed);
    let connection = page.connect("/stream");
    page.send(&connection, ping(2));
    assert!(page.has_closed(&connection));
}

#[test]
fn a_stream_is_stale_after_30_s_without_word() {
    let (mut page, _) = reading(Storage::Memory);
    page.wait(29_999);
    assert_eq!(page.field("stale"), false);
    page.wait(1);
    assert_eq!(page.field("stale"), true);
    let connection = page.connect("/stream");
    page.send(&connection, sync(CLIP, "e", 3, 2));
    assert_eq!((page.field("stale"), page.field("connection")), (&json!(false), &json!("live")));
}

#[test]
fn a_clock_that_steps_back_does_not_prolong_a_wait() {
    let (mut page, _) = reading(Storage::Memory);
    page.now -= 60 * MINUTE;
    page.run(|_| {});
    let stepped_at = page.now;
    assert_eq!(page.request("/stream").at, stepped_at + 25_000);
}

#[test]
fn streams_share_connections_and_one_that_is_gone_stops_no_other() {
    let mut page = Page::new();
    (0..100).for_each(|number| page.watch(&format!("clp_{number}"), Storage::Memory));
    page.wait(100);
    let connections = [page.connect("cursor=clp_0:0"), page.connect("cursor=clp_99:0")];
    assert_eq!(connections.each_ref().map(|request| request.line.matches("cursor=").count()), [64, 36]);
    page.expect_no_request_for(1_000);
    let gone = control("gone", json!({"stream": "clp_0", "error": {"code": "CLIP_NOT_FOUND"}}));
    page.send(&connections[0], gone + &opening("clp_1", "e"));
    assert_eq!((page.shown("clp_0").code(), page.shown("clp_1").status()), ("CLIP_NOT_FOUND", "queued"));
}

#[test]
fn a_tab_with_no_permit_polls_until_it_gets_one() {
    let (mut page, connection) = reading(Storage::Memory);
    page.has_free_permit = false;
    page.reply(&connection, HttpReply::Closed);
    let poll = page.connect("live=false&cursor=clp_a:2:e");
    page.send(&poll, sync(CLIP, "e", 3, 3) + &text(3, "b"));
    page.reply(&poll, HttpReply::Closed);
    assert_eq!((&*page.text(), page.field("connection")), ("ab", &json!("live")));
    page.has_free_permit = true;
    assert_eq!(page.request("merge=true&cursor=clp_a:3:e").at, poll.at + 500);
}

#[test]
fn a_frozen_page_holds_no_connection_and_catches_up_once() {
    let (mut page, connection) = reading(Storage::Memory);
    page.set(Conditions { frozen: true, ..Conditions::default() });
    assert!(page.has_closed(&connection));
    page.expect_rest();
    page.set(Conditions::default());
    let connection = page.connect("cursor=clp_a:2:e");
    page.send(&connection, sync(CLIP, "e", 3, 2));
    page.expect_no_request_for(10_000);
}

#[test]
fn fetch_learns_why_an_event_source_failed() {
    let mut page = Page::with(Config { uses_event_source: true, ..CONFIG });
    page.watch(CLIP, Storage::Memory);
    let source = page.request("/stream");
    page.reply(&source, HttpReply::Closed);
    let probe = page.refuse("/stream", 403, "CLIP_UNAUTHORIZED");
    assert_eq!((source.accept, probe.accept), (Accept::EventSource, Accept::Stream));
    assert_eq!(page.shown(CLIP).code(), "CLIP_UNAUTHORIZED");
}
