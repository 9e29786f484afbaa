//! Holes, repeats, epochs, and the status machine.

use super::*;
use crate::support::wire::COMPLETED;

#[test]
fn repeats_are_dropped_and_old_timestamps_only_counted() {
    let (mut page, connection) = reading(Storage::Memory);
    let stamped = |seq, time| frame(CLIP, seq, &format!(r#"{},"timestamp":{time}"#, chunk(seq - 1, "b")));
    page.send(&connection, opening(CLIP, "e") + &text(2, "a") + &stamped(3, 900) + &stamped(4, 5) + &text(3, "b"));
    assert_eq!(page.text(), "abb");
    assert_eq!(["duplicates", "clockSkews", "gaps"].map(|name| page.diagnostics()[name].clone()), [3, 1, 0]);
    assert!(!page.has_closed(&connection));
}

#[test]
fn the_same_hole_three_times_running_is_a_protocol_error() {
    let holes = [
        text(4, "a jump in seq"),
        frame(CLIP, 3, &chunk(3, "a jump in chunk_id")),
        frame(CLIP, 2, &(chunk(1, "a span across the cursor") + r#","span":2"#)),
        frame(CLIP, 3, r#""type":"streaming","chunk_id":2,"chunk":"no base64!""#),
        frame(CLIP, 3, &(chunk(2, "no JSON") + r#","kind":"json""#)),
        "data: {\"seq\":3,\n\n".into(),
    ];
    for hole in holes {
        let (mut page, mut connection) = reading(Storage::Memory);
        for round in 1..=3 {
            page.send(&connection, hole.clone() + &text(3, "after the hole"));
            assert!(page.has_closed(&connection), "{hole}");
            assert_eq!((&*page.text(), page.shown(CLIP).code() == "CLIP_PROTOCOL"), ("a", round == 3), "{hole}");
            if round < 3 {
                connection = page.connect("cursor=clp_a:2:e");
                page.send(&connection, sync(CLIP, "e", 3, 9));
            }
        }
        page.expect_rest();
    }
}

#[test]
fn holes_in_different_places_never_add_up() {
    let (mut page, mut connection) = reading(Storage::Memory);
    for seq in 3..13 {
        page.send(&connection, text(seq + 1, "early"));
        connection = page.connect("/stream");
        page.send(&connection, sync(CLIP, "e", seq, seq) + &text(seq, "b"));
    }
    assert_eq!((&*page.text(), page.shown(CLIP).code()), ("abbbbbbbbbb", ""));
}

#[test]
fn another_epoch_or_a_head_behind_the_cursor_replaces_the_copy() {
    for epoch in ["f", "e"] {
        let (mut page, connection) = reading(Storage::Cached);
        page.reply(&connection, HttpReply::Closed);
        let connection = page.connect("cursor=clp_a:2:e");
        page.send(&connection, opening(CLIP, epoch) + &text(2, "x"));
        assert_eq!((&*page.text(), page.shown(CLIP).resets), ("x", 1));
        page.wait(1_000);
        page.reload();
        page.watch(CLIP, Storage::Cached);
        assert_eq!(page.text(), "x");
        page.request(&format!("cursor=clp_a:2:{epoch}"));
    }
}

#[test]
fn status_only_moves_forward_and_nothing_follows_the_end() {
    let (mut page, connection) = reading(Storage::Memory);
    for (kind, seq) in ["queued", "processing", "handshake", "progress", "of_a_later_version"].into_iter().zip(3..) {
        page.send(&connection, frame(CLIP, seq, &format!(r#""type":"{kind}""#)));
        assert_eq!((page.shown(CLIP).status(), &page.diagnostics()["seq"]), ("streaming", &json!(seq)));
    }
    let end = frame(CLIP, 8, r#""type":"completed","result":{"pages":9}"#);
    page.send(&connection, end + &frame(CLIP, 9, &chunk(2, "late")) + &failure(CLIP, 10, json!("late")));
    assert_eq!((page.shown(CLIP).status(), &*page.text()), ("completed", "a"));
    assert_eq!(page.field("result"), &json!({"pages": 9}));
}

#[test]
fn progress_is_stated_or_derived_and_never_falls() {
    let (mut page, connection) = reading(Storage::Memory);
    let steps = [
        (r#""type":"progress","progress":12.5,"message":"Page \"4\"""#.into(), 12.5),
        (r#""type":"progress","progress":3"#.into(), 12.5),
        (r#""type":"progress","expected_chunks":5"#.into(), 20.0),
        (chunk(2, "b"), 40.0),
        (chunk(3, "c") + r#","progress":45"#, 45.0),
        (r#""type":"progress","expected_chunks":50"#.into(), 45.0),
        (COMPLETED.into(), 100.0),
    ];
    for ((members, progress), seq) in steps.into_iter().zip(3..) {
        page.send(&connection, frame(CLIP, seq, &members));
        assert_eq!(page.field("progress").as_f64(), Some(progress), "{members}");
    }
    assert_eq!(page.field("message"), "Page \"4\"");
}

#[test]
fn a_result_that_stops_inside_an_item_is_no_success() {
    let (mut page, connection) = reading(Storage::Memory);
    page.send(
        &connection,
        frame(CLIP, 3, &(chunk(2, "x") + r#","kind":"file","more":true"#)) + &frame(CLIP, 4, COMPLETED),
    );
    assert_eq!(page.shown(CLIP).status(), "streaming");
    page.request("cursor=clp_a:3:e");
}

#[test]
fn an_event_past_the_limit_is_refused_by_name() {
    let (mut page, connection) = reading(Storage::Memory);
    page.send(&connection, vec![b'x'; 17 << 20]);
    assert_eq!((page.shown(CLIP).code(), &*page.text()), ("CLIP_TOO_LARGE", "a"));
    assert!(page.field("error")["message"].as_str().unwrap().contains("16777216 bytes"));
    page.expect_rest();
}
