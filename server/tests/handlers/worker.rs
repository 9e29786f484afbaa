use std::pin::pin;

use futures_util::FutureExt;
use paperclip_server::handlers::UpstreamKind::Worker;
use paperclip_server::{Attachment, Config, ErrorCode, Job};
use serde_json::json;

use crate::mock::{Answer, Ending, Mock, ask};
use crate::support::{Output, job, run};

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

async fn lines(lines: &str) -> Output {
    ask(Worker, Answer::ok(format!("{lines}\n{{\"done\": true}}\n"))).await
}

#[tokio::test]
async fn a_line_whose_output_would_vanish_fails_the_job_and_names_the_field() {
    for (line, words) in [
        (r#"{"txt": "a"}"#, "unknown field `txt`"),
        (r#"{"content": "a"}"#, "unknown field `content`"),
        (r#"{"progress": 5, "txt": "a"}"#, "`txt`, where `text`"),
        (r#"{"done": true, "Result": 1}"#, "`Result`, where `result`"),
        (r#"{"data": [1]}"#, "`data` without `type`"),
        (r#"{"result": 1}"#, "`result` without `done`"),
        (r#"{"text": 5}"#, "`text` that is not a string"),
        (r#"{"done": "yes"}"#, "`done` that is not true or false"),
        (r#"{"type": "note", "id": "n", "append": true, "data": "more"}"#, "`append`"),
        (
            "{\"file\": \"\", \"name\": \"a\", \"more\": true}\n{\"file\": \"\", \"name\": \"b\"}",
            "line 2 begins a file",
        ),
        (r#"["text"]"#, "not a JSON object"),
    ] {
        lines(line).await.assert_error(ErrorCode::Failed, words);
    }
}

#[tokio::test]
async fn empty_lines_and_a_workers_own_extra_fields_do_no_harm() {
    let output = lines(
        r#"{}
{"text": null, "done": false, "error": null, "result": null}
{"text": "a", "trace_id": 7, "ID": 1, "error": false}
{"type": "note", "data": null, "Text": "its own"}"#,
    )
    .await;
    assert_eq!((output.end, output.text.as_str(), output.items.len()), (Ok(None), "a", 1));
}

#[tokio::test]
async fn an_item_cannot_take_the_type_of_text_or_a_file() {
    for kind in ["text", "reasoning", "file"] {
        let output = lines(&json!({ "type": kind, "data": "B" }).to_string()).await;
        output.assert_error(ErrorCode::Failed, &format!("`{kind}`"));
        assert!(output.items.is_empty());
    }
}

#[tokio::test]
async fn an_apps_own_error_arrives_whole_and_is_retried_only_by_its_status() {
    let details = json!({ "plan": "pro", "prices": [9.5, null] });
    let message = "A larger context window needs Pro";
    let body = json!({ "error": { "code": "PLAN_TIMEOUT", "message": message, "details": details } }).to_string();
    for (status, code) in [
        (200, ErrorCode::Failed),
        (401, ErrorCode::Failed),
        (402, ErrorCode::Failed),
        (403, ErrorCode::Failed),
        (500, ErrorCode::Failed),
        (429, ErrorCode::RateLimited),
        (503, ErrorCode::UpstreamUnavailable),
    ] {
        let error = ask(Worker, Answer::status(status, &[], &*body)).await.assert_error(code, "");
        assert_eq!((&*error.message, error.reason.as_deref()), (message, Some("PLAN_TIMEOUT")));
        assert_eq!(error.details.as_deref(), Some(&details));
    }
    let both = r#"{"error": {"code": "CLIP_OOM", "reason": "TOO_MANY_PAGES", "message": "Too long", "details": 40}}"#;
    let error = lines(both).await.assert_error(ErrorCode::OutOfMemory, "Too long");
    assert_eq!((error.reason.as_deref(), error.details), (Some("TOO_MANY_PAGES"), Some(json!(40).into())));
    let fastapi = Answer::status(402, &[], r#"{"detail": {"code": "NO_CREDIT", "message": "Top up"}}"#);
    assert_eq!(ask(Worker, fastapi).await.assert_error(ErrorCode::Failed, "Top up").reason.unwrap(), "NO_CREDIT");
}

#[tokio::test]
async fn an_error_with_huge_details_keeps_the_rest() {
    let line = json!({ "error": { "code": "MINE", "message": "odd", "details": vec![0; 40_000] } });
    let error = lines(&line.to_string()).await.assert_error(ErrorCode::Failed, "odd");
    assert_eq!((error.reason.as_deref(), error.details), (Some("MINE"), None));
}

#[tokio::test]
async fn a_401_or_403_without_a_code_is_about_the_key() {
    for answer in [Answer::status(401, &[], ""), Answer::status(403, &[], r#"{"detail": "Forbidden"}"#)] {
        ask(Worker, answer).await.assert_error(ErrorCode::Failed, "key");
    }
}

#[tokio::test]
async fn a_long_line_is_not_read_until_there_is_memory_for_it() {
    let long = json!({ "type": "note", "data": "x".repeat(3 << 20) });
    let mock = Mock::start([Answer::ok(format!("{long}\n{{\"done\": true}}\n"))]).await;
    let (worker, job) = (mock.upstream(Worker), job("", json!({})));
    let memory = job.memory.clone();
    let mut running = pin!(run(&worker, job));
    while mock.requests.lock().is_empty() {
        assert!(running.as_mut().now_or_never().is_none());
        tokio::task::yield_now().await;
    }
    let others = (memory.reserve(memory.largest_reservation()).await, memory.charge(Config::default().memory_bytes));
    // The mock shares this thread, so each turn would bring the job another read.
    for _ in 0..2000 {
        assert!(running.as_mut().now_or_never().is_none());
        tokio::task::yield_now().await;
    }
    drop(others);
    assert_eq!(running.await.items, [long]);
}
