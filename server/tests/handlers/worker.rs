use paperclip_server::handlers::UpstreamKind::Worker;
use paperclip_server::{Attachment, ErrorCode, Job};
use serde_json::json;

use crate::mock::{Answer, Ending, Mock, ask};
use crate::support::{job, run};

const LINES: &str = r#"{"progress": 40, "message": "Reading"}
{"expected_chunks": 6, "unknown": true}

{"reasoning": "Hm"}
{"text": "Gr\u00fc\ud83d"}
{"text": "\ude00é"}
{"type": "table", "id": "t", "append": true, "data": [[1, 2]]}
{"file": "YWI=", "name": "a.txt", "mime_type": "text/plain", "more": true}
{"file": "Yw\n"}
{"done": true, "result": {"pages": 9}}"#;

#[tokio::test]
async fn every_kind_of_line_comes_through_with_any_line_end_and_split() {
    let windows = format!("\u{FEFF}{}\r\n", LINES.replace('\n', "\r\n"));
    for answer in [Answer::ok(LINES), Answer::ok(windows).in_pieces_of(1).then(Ending::Stall)] {
        let output = ask(Worker, answer).await;
        assert_eq!(output.result(), json!({ "pages": 9 }));
        assert_eq!([&output.text, &output.reasoning, &output.messages[0]], ["Grü😀é", "Hm", "Reading"]);
        assert_eq!(output.items, [json!({ "type": "table", "id": "t", "append": true, "data": [[1, 2]] })]);
        assert_eq!(output.files, [("a.txt".into(), b"abc".into())]);
    }
}

#[tokio::test]
async fn a_bad_or_missing_end_is_an_error_with_the_partial_text() {
    let endless = "x".repeat(17 << 20);
    for (ending, code, words) in [
        ("", ErrorCode::Interrupted, "cut off"),
        ("{\"done\": tr", ErrorCode::Interrupted, "cut off"),
        ("{\"error\": {\"code\": \"CLIP_OOM\", \"message\": \"too big\"}}\n", ErrorCode::OutOfMemory, "too big"),
        ("{\"error\": {\"code\": \"MINE\", \"message\": \"odd\"}, \"done\": true}\n", ErrorCode::Failed, "odd"),
        (r#"{"error": {"code": "permission_denied", "message": "not yours"}}"#, ErrorCode::Failed, "not yours"),
        (r#"{"error": {"code": "CLIP_OOM", "message": "big \ud83d"}}"#, ErrorCode::OutOfMemory, "big \u{FFFD}"),
        ("Traceback\n", ErrorCode::Failed, "line 2"),
        ("{\"file\": \"!\", \"name\": \"a\"}\n", ErrorCode::Failed, "not base64"),
        ("{\"file\": \"YQ==\"}\n", ErrorCode::Failed, "needs `name`"),
        ("{\"type\": \"table\"}\n", ErrorCode::Failed, "needs `data`"),
        (&endless, ErrorCode::Failed, "16 MiB"),
    ] {
        let output = ask(Worker, Answer::ok(format!("{{\"text\": \"Hi\"}}\n{ending}"))).await;
        output.assert_error(code, words);
        assert_eq!(output.text, "Hi");
    }
}

#[tokio::test]
async fn a_refusal_keeps_its_own_code_and_a_crash_is_not_retried() {
    let busy = r#"{"error":{"code":"CLIP_RATE_LIMITED","message":"busy","retry_after":250,"suggestion":"Later."}}"#;
    let error = ask(Worker, Answer::status(503, &[], busy)).await.assert_error(ErrorCode::RateLimited, "busy");
    assert_eq!((error.retry_after, error.suggestion.as_deref()), (Some(250), Some("Later.")));
    ask(Worker, Answer::status(500, &[], "Internal Server Error")).await.assert_error(ErrorCode::Failed, "500");
}

#[tokio::test]
async fn it_gets_the_start_request_with_the_user() {
    let mock = Mock::start([Answer::ok(r#"{"done": true}"#)]).await;
    let attachments = vec![Attachment::inline("a.bin", "x/y", "abc")];
    let job = Job { user: Some("u1".into()), attachments, ..job("Hello", json!({ "own": 1 })) };
    assert_eq!(run(&mock.upstream(Worker), job).await.end, Ok(None));
    let expected = json!({
        "model": "m", "messages": [{ "role": "user", "content": "Hello" }], "options": { "own": 1 }, "user": "u1",
        "file_attachments": [{ "name": "a.bin", "mime_type": "x/y", "size": 3, "data": "YWJj" }],
    });
    assert_eq!(mock.body(0), expected);
}

#[tokio::test]
async fn half_an_emoji_outside_the_text_does_not_fail_the_job() {
    let lines = r#"{"message": "a\ud83d"}
{"type": "note", "data": "b\ud83d"}
{"done": true, "result": "c\ud83d"}"#;
    let output = ask(Worker, Answer::ok(lines)).await;
    assert_eq!(output.result(), "c\u{FFFD}");
    assert_eq!(output.messages, ["a\u{FFFD}"]);
    assert_eq!(output.items[0]["data"], "b\u{FFFD}");
}
