//! Jobs whose request and checkpoints the server keeps: questions, output that is taken back, and other devices.

use super::*;

const REQUEST: &str = r#"{"model":"research","input":1}"#;

fn handshake(attempt: u64) -> String {
    frame(CLIP, 1, &format!(r#""type":"handshake","version":"1.2","attempt":{attempt},"stored":true"#))
}

fn question(seq: usize, id: &str) -> String {
    frame(CLIP, seq, &format!(r#""type":"question","question":{{"id":"{id}","data":[1]}}"#))
}

fn answered(seq: usize, id: &str) -> String {
    frame(CLIP, seq, &format!(r#""type":"answered","question_id":"{id}""#))
}

/// A page that shows "a" of a clip that was started elsewhere, followed by `more`.
fn viewing(more: &str) -> (Page, Request) {
    let mut page = Page::new();
    page.watch(CLIP, Storage::Cached);
    let connection = page.connect("/stream");
    page.send(&connection, sync(CLIP, "e", 1, 1) + &handshake(1) + &text(2, "a") + more);
    page.answer("GET /api/v1/clip/clp_a/request", 200, REQUEST);
    page.wait(2_000);
    (page, connection)
}

impl Page {
    fn answer_question(&mut self, question_id: &str, value: &str) {
        self.command(Command::Answer { id: CLIP.into(), question_id: question_id.into(), value: value.into() });
    }
}

#[test]
fn an_answer_waits_in_the_outbox_through_a_reload_and_a_new_login() {
    let (mut page, _) = viewing(&question(3, "send"));
    assert_eq!(
        (page.field("question"), page.shown(CLIP).status()),
        (&json!({"id": "send", "data": "[1]"}), "streaming")
    );
    page.set(OFFLINE);
    page.answer_question("send", "null");
    page.answer_question("send", "true");
    assert_eq!(page.field("pending"), true);

    page.reload();
    page.command(Command::ActivateCache);
    (0..4).for_each(|_| drop(page.refuse("/answer", 401, "CLIP_UNAUTHORIZED")));
    assert_eq!(page.answer("/answer", 204, "").json(), json!({"question_id": "send", "value": null}));
    assert!(!page.store.0.contains_key("i/clp_a/answer"));
}

#[test]
fn a_refused_answer_says_why_until_the_next_question() {
    let (mut page, connection) = viewing(&question(3, "send"));
    page.answer_question("send", "1");
    page.refuse("/answer", 409, "CLIP_CONFLICT");
    page.send(&connection, answered(4, "send"));
    assert_eq!((&page.field("answerError")["code"], page.field("question")), (&json!("CLIP_CONFLICT"), &Value::Null));
    assert_eq!((page.field("pending"), page.shown(CLIP).code()), (&json!(false), ""));
    page.send(&connection, question(5, "next"));
    assert_eq!(page.field("answerError"), &Value::Null);
}

#[test]
fn a_cancel_withdraws_an_unsent_answer() {
    let (mut page, _) = viewing(&question(3, "send"));
    page.command(Command::SetDisconnected(true));
    page.answer_question("send", "true");
    page.command(Command::Cancel(CLIP.into()));
    assert_eq!(page.field("question"), &Value::Null);
    page.command(Command::SetDisconnected(false));
    page.answer("/cancel", 204, "");
    assert!(!page.requests.iter().any(|request| request.line.contains("/answer")));
}

#[test]
fn output_that_is_taken_back_stays_until_the_new_history_has_caught_up() {
    let (mut page, connection) =
        viewing(&(question(3, "old") + &answered(4, "old") + &frame(CLIP, 5, &chunk(2, "void"))));
    for event in [sync(CLIP, "f", 1, 4), handshake(1), text(2, "a"), question(3, "old")] {
        page.send(&connection, event);
        assert_eq!(
            (&*page.text(), page.shown(CLIP).status(), page.field("question")),
            ("avoid", "streaming", &Value::Null)
        );
    }
    page.send(&connection, answered(4, "old"));
    assert_eq!(page.text(), "a");
}

#[test]
fn another_device_keeps_the_request_and_retries_with_the_servers_copy() {
    let (mut page, _) = viewing(&failure(CLIP, 3, json!({"code": "CLIP_FAILED"})));
    assert_eq!(page.store.0["r/clp_a/json"], REQUEST.as_bytes());
    page.set(OFFLINE);
    page.command(Command::Retry(CLIP.into()));
    page.reload();
    page.watch(CLIP, Storage::Cached);
    assert_eq!(page.answer("/retry", 202, r#"{"clip_id":"clp_a"}"#).json(), json!({"attempt": 2}));
    let connection = page.connect("/stream");
    page.send(&connection, sync(CLIP, "f", 1, 2) + &handshake(2) + &text(2, "a") + &text(3, "b"));
    assert_eq!((&*page.text(), page.shown(CLIP).status()), ("ab", "streaming"));
    assert!(!page.requests.iter().any(|request| request.line.contains("/request")));
}
