use super::*;

const SESSION: &str = "pc-a";

fn envelope(seq: usize, version: &str, kind: &str) -> String {
    frame(SESSION, seq, &format!(r#""version":"{version}","payload":{{"type":"{kind}"}}"#))
}

fn publish(payload: &str, trace: Option<&str>) -> Call {
    Call::Publish { id: SESSION.into(), payload: payload.into(), trace: trace.map(String::from) }
}

#[test]
fn a_reader_waits_for_the_first_envelope_and_gets_each_with_its_role() {
    let mut page = Page::new();
    page.watch(SESSION, Storage::Cached);
    let connection = page.connect("cursor=pc-a:0");
    page.send(&connection, sync(SESSION, "0", 1, 0));
    assert_eq!(page.shown(SESSION).get("connection"), "live");
    let log = [("1.2", "user_query"), ("1.9", "claude_response"), ("2.0", "unreadable"), ("1.0", "error_report")];
    let log: String = log.iter().zip(1..).map(|((version, kind), seq)| envelope(seq, version, kind)).collect();
    page.send(&connection, sync(SESSION, "e", 1, 4) + &log + &log);
    page.wait(1_000);
    for _ in 0..2 {
        let roles: Vec<_> = page.operations(SESSION).into_iter().map(|operation| &operation[1]).collect();
        assert_eq!(roles, ["note", "result", "error"]);
        page.reload();
        page.watch(SESSION, Storage::Cached);
    }
    page.request("cursor=pc-a:4:e");
}

#[test]
fn envelopes_are_published_in_order_and_a_resend_is_the_same_bytes() {
    let mut page = Page::new();
    (1..3).for_each(|promise| page.run(|tab| tab.call(promise, publish(r#"{"type":"step"}"#, Some("[]")))));
    let lost = page.answer("POST /api/agent/publish", 0, "");
    assert_eq!(page.answer("/publish", 200, r#"{"seq":1}"#).body, lost.body);
    let second = page.refuse("/publish", 413, "CLIP_TOO_LARGE");
    let expected = json!({"paperclip_id": SESSION, "timestamp": lost.at, "version": "1.2", "trace": [], "payload": {"type": "step"}});
    assert_eq!(lost.json(), expected);
    assert_ne!(second.body, lost.body, "the server would store equal envelopes once");
    assert_eq!((&page.tab.settled[&1], &page.tab.settled[&2]["error"]["code"]), (&json!({}), &json!("CLIP_TOO_LARGE")));
}

#[test]
fn publishing_to_a_server_that_never_answers_fails_in_the_end() {
    let mut page = Page::new();
    page.run(|tab| tab.call(1, publish("{}", None)));
    page.wait(5 * MINUTE);
    assert_eq!((&page.tab.settled[&1]["error"]["code"], page.tab.wake_at), (&json!("CLIP_INTERRUPTED"), None));
}
