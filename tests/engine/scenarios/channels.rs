//! Reading a channel.

use super::*;
use crate::support::channel::{CHANNEL, event, obituary, report, snapshot};

fn joined() -> (Page, Request) {
    let mut page = Page::new();
    page.watch(CHANNEL, Storage::Cached);
    let connection = page.connect("cursor=chn_a:0");
    page.send(&connection, snapshot("e", 40, &[report("ocr", 5, "processing")]));
    assert_eq!(page.operations(CHANNEL), [&json!(["snapshot", [report("ocr", 5, "processing")], false])]);
    (page, connection)
}

#[test]
fn a_snapshot_is_no_hole_and_a_drop_loses_no_message() {
    let (mut page, connection) = joined();
    page.reply(&connection, HttpReply::Closed);
    let connection = page.connect("cursor=chn_a:40:e");
    let news = event(41, json!({"type": "news", "from": "ocr"}));
    page.send(&connection, sync(CHANNEL, "e", 41, 41) + &news + &news);
    let names: Vec<_> = page.operations(CHANNEL).into_iter().map(|operation| &operation[0]).collect();
    assert_eq!(names, ["snapshot", "message"]);
    assert_eq!(page.diagnostics()["gaps"], 0);
}

#[test]
fn a_trimmed_log_or_another_epoch_is_reported_as_missed() {
    for (epoch, head) in [("e", 20_000), ("f", 3)] {
        let (mut page, connection) = joined();
        page.reply(&connection, HttpReply::Closed);
        let connection = page.connect("cursor=chn_a:40:e");
        page.send(&connection, snapshot(epoch, head, &[report("ocr", 1, "done")]));
        assert_eq!(page.operations(CHANNEL)[1], &json!(["snapshot", [report("ocr", 1, "done")], true]));
        assert_eq!(page.diagnostics()["seq"], head);
    }
}

#[test]
fn a_stale_or_foreign_report_changes_no_state() {
    let (mut page, connection) = joined();
    let mut foreign = report("ocr", 99, "failed");
    foreign["from"] = "another".into();
    let messages = [
        (report("ocr", 4, "done"), "message"),
        (foreign, "message"),
        (report("ocr", 6, "done"), "report"),
        (obituary("ocr"), "report"),
        (report("ocr", 5, "processing"), "message"),
        (report("ocr", 1, "ready"), "report"),
        (report("ocr", 2, "processing"), "report"),
    ];
    for ((message, operation), seq) in messages.into_iter().zip(41..) {
        page.send(&connection, event(seq, message));
        assert_eq!(page.operations(CHANNEL).last().unwrap()[0], operation, "at {seq}");
    }
}

#[test]
fn the_last_known_states_show_offline_and_no_old_event_is_played() {
    let (mut page, connection) = joined();
    page.send(&connection, event(41, report("ocr", 6, "done")) + &event(42, json!({"type": "news", "from": "ocr"})));
    page.wait(1_000);
    page.reload();
    page.set(OFFLINE);
    page.watch(CHANNEL, Storage::Cached);
    let [restored] = page.operations(CHANNEL)[..] else { panic!("{}", page.shown(CHANNEL)) };
    assert_eq!(restored[1][0]["payload"]["state"], "done");
    assert_eq!(page.shown(CHANNEL).get("connection"), "offline");
    assert!(page.request("/stream").line.ends_with("cursor=chn_a:0"));
}

#[test]
fn a_channel_is_not_live_before_its_sync() {
    let mut page = Page { hello: None, ..Page::new() };
    page.watch(CHANNEL, Storage::Memory);
    let connection = page.connect("/stream");
    assert_eq!(page.shown(CHANNEL).get("connection"), "connecting");
    page.send(&connection, snapshot("e", 0, &[]));
    assert_eq!(page.shown(CHANNEL).get("connection"), "live");
}
