//! Writing to a clip in requests of the worker's own.

use futures_util::future::join_all;
use reqwest::Method;

use super::cluster::*;
use crate::support::*;

on_every_store!(
    every_kind_of_line_is_stored_as_it_is_in_an_answer,
    a_write_is_safe_to_repeat_and_to_overlap,
    a_worker_needs_no_claim_and_no_content_type,
    only_the_token_and_the_claim_of_the_run_may_write,
    a_bad_line_fails_the_job_and_names_its_cause,
    the_key_is_hidden_in_a_written_error,
    the_heartbeat_that_ends_a_run_is_not_logged_as_refused,
    a_heartbeat_tells_of_a_cancel_or_an_erasure,
    heartbeats_keep_a_silent_run_until_its_time_is_up,
    a_claim_makes_the_answer_count_for_nothing_and_an_answer_the_claim,
);

async fn every_kind_of_line_is_stored_as_it_is_in_an_answer(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let lines = [
        r#"{"progress": 40, "message": "Reading"}"#,
        r#"{"reasoning": "Hm.", "text": "half \ud83d"}"#,
        r#"{"text": "\ude00", "progress": 10}"#,
        r#"{"type": "table", "id": "t", "data": [1], "step": "an item's own field"}"#,
        r#"{"file": "YQ==", "name": "a.txt", "more": true}"#,
        r#"{"file": "Yg=="}"#,
        r#"{"done": true, "result": {"n": 1.0}}"#,
    ];
    let writer = site.begin("clp_written").await;
    for (from, line) in lines.iter().enumerate() {
        writer.send_text(from, format!("\u{FEFF}{line}\r\n\r\n")).await.ok();
    }
    site.a.start(&job("clp_answered")).await.ok();
    site.worker.call().await.reply(200, &lines.join("\n"));

    let frames = async |id| {
        let frames = site.a.read(id).await.into_iter();
        Vec::from_iter(frames.map(|frame| with(with(frame, "timestamp", 0), "clip_id", 0)))
    };
    let written = frames("clp_written").await;
    assert_eq!(written, frames("clp_answered").await);
    assert!(output(&written).contains("half 😀") && outcome(&written) == "completed");
}

async fn a_write_is_safe_to_repeat_and_to_overlap(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let mut writer = site.begin("clp_1").await;
    let many = Value::from_iter((0..5000).map(|number| json!({ "text": format!("{number} ") })));
    let at_a = super::app::Writer { node: site.a.clone(), ..writer.clone() };
    for answer in join_all([&writer, &at_a, &writer].map(|writer| writer.send(&many))).await {
        assert_eq!(answer.ok()["lines"], 5000);
    }
    writer.lines = 5001;
    assert_eq!(writer.refusal().await, "LINES_MISSING");
    writer.lines = 4999;
    let last = json!([{ "text": "4999 " }, { "text": "end" }, { "done": true }]);
    for _ in 0..2 {
        assert_eq!(writer.send(&last).await.ok()["lines"], 5002);
    }
    let expected: String = (0..5000).map(|number| format!("{number} ")).collect();
    assert_eq!(output(&site.a.read("clp_1").await), expected + "end");
    writer.lines = 5002;
    assert_eq!(writer.refusal().await, "JOB_ENDED");
}

async fn a_worker_needs_no_claim_and_no_content_type(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    site.a.start(&job("clp_1")).await.ok();
    let call = site.worker.call().await;
    let writer = call.body["writer"].clone();
    call.reply(202, "");
    let node = Client::new(writer["url"].as_str().unwrap().into());
    let request = node.request(Method::POST, "/lines?from=0").bearer_auth(writer["token"].as_str().unwrap());
    let request = request.header("content-type", "application/x-www-form-urlencoded");
    Answer::of(request.body("{\"text\": \"Hello\"}\n{\"done\": true}")).await.ok();
    let frames = site.b.read("clp_1").await;
    assert_eq!((output(&frames).as_str(), outcome(&frames)), ("Hello", "completed"));
}

async fn only_the_token_and_the_claim_of_the_run_may_write(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let (mut first, other) = (site.begin("clp_1").await, site.begin("clp_2").await);
    let login = sign(&json!({ "sub": "ana", "exp": now_seconds() + 600.0 }), SECRET);
    for token in ["x".into(), "1.AAAA".into(), first.token.replacen('1', "2", 1), other.token, login] {
        let forged = super::app::Writer { token, ..first.clone() };
        let request = Answer::of(forged.request(Method::GET, "request")).await;
        for answer in [forged.send(&json!([{ "text": "x" }])).await, forged.heartbeat().await, request] {
            answer.refused(401, "CLIP_UNAUTHORIZED", "token");
        }
    }
    // Nor is a writer's token a login.
    assert_eq!(site.a.header("authorization", &format!("Bearer {}", first.token)).get("hello").await.status, 401);

    first.try_claim(json!({})).await.ok();
    let twin = first.named("twin");
    assert_eq!(twin.try_claim(json!({})).await.refused(409, "CLIP_CONFLICT", "Another")["reason"], "WRITER_REPLACED");
    assert_eq!(twin.refusal().await, "WRITER_REPLACED");

    first.write(json!([{ "text": "a" }, { "ask": "go" }])).await;
    assert_eq!(first.refusal().await, "WRITER_EXPIRED");
    Answer::of(first.request(Method::GET, "request")).await.refused(409, "CLIP_CONFLICT", "over");
    site.answer("clp_1", "go", json!(true)).await.ok();
    let mut second = site.next_run().await;
    assert_eq!(first.refusal().await, "WRITER_REPLACED");
    second.write(json!([{ "text": "b" }, { "done": true }])).await;
    assert_eq!(output(&site.a.read("clp_1").await), "ab");
}

async fn a_bad_line_fails_the_job_and_names_its_cause(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let cases = [
        ("{\"text\": ", "line 2 is not JSON"),
        (r#"{"txt": "b"}"#, "line 2 has the unknown field `txt`"),
        (r#"{"step": ""}"#, "line 2 needs a string of 1 to 256 bytes as its `step`"),
        (r#"{"step": "a", "results": 1}"#, "line 2 has `results` beside `step`"),
        (r#"{"ask": "a", "timeout_ms": -1}"#, "line 2 has a `timeout_ms` that is not"),
        (r#"{"pause": 1}"#, "line 2 has a `pause` that is not true"),
        ("{\"done\": true}\n{\"text\": \"b\"}", "line 2 ends the run, but another line follows"),
        ("{\"file\": \"\", \"name\": \"a\", \"more\": true}\n{\"step\": \"a\"}", "line 3 comes before the file"),
        (r#"{"type": "text", "data": 1}"#, "the reserved type `text`"),
    ];
    for (number, (line, cause)) in cases.into_iter().enumerate() {
        let id = format!("clp_{number}");
        let (writer, body) = (site.begin(&id).await, format!("{{\"text\": \"a\"}}\n{line}"));
        writer.send_text(0, body.clone()).await.refused(400, "VALIDATION_FAILED", cause);
        assert_eq!(writer.send_text(0, body).await.status, 409);
        let frames = site.a.read(&id).await;
        assert_eq!((output(&frames).as_str(), outcome(&frames)), ("a", "CLIP_FAILED"));
        assert!(frames.last().unwrap()["error"]["message"].as_str().unwrap().contains(cause));
    }

    let error = json!({ "message": "Upgrade.", "reason": "OUT_OF_CREDITS", "suggestion": "Pay.", "details": [1] });
    site.begin("clp_own").await.write(json!([{ "error": error }])).await;
    assert_eq!(site.a.read("clp_own").await.last().unwrap()["error"], with(error, "code", "CLIP_FAILED"));
}

async fn the_key_is_hidden_in_a_written_error(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let error = json!({ "message": format!("Bad header: Bearer {KEY}"), "details": { "sent": [KEY] } });
    site.begin("clp_own").await.write(json!([{ "error": error }])).await;
    let shown = site.a.read("clp_own").await.pop().unwrap()["error"].take();
    assert_eq!(shown["message"], "Bad header: Bearer [key]");
    assert_eq!(shown["details"], json!({ "sent": ["[key]"] }));

    site.begin("clp_bad").await.send_text(0, json!({ KEY: 1 }).to_string()).await.refused(
        400,
        "VALIDATION_FAILED",
        "`[key]`",
    );
    assert!(!json!(site.a.read("clp_bad").await).to_string().contains(KEY));
    assert!(!site.log().contains(KEY));
}

async fn the_heartbeat_that_ends_a_run_is_not_logged_as_refused(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let mut writer = site.begin("clp_1").await;
    writer.write(json!([{ "done": true }])).await;
    assert_eq!(writer.heartbeat().await.status, 409);
    assert_eq!(writer.refusal().await, "JOB_ENDED");
    let log = site.log();
    assert!(log.contains("/writer/lines") && !log.contains("/writer/heartbeat"), "{log}");
}

async fn a_heartbeat_tells_of_a_cancel_or_an_erasure(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let writer = site.begin("clp_1").await;
    let (held, _) = tokio::join!(writer.heartbeat(), async {
        site.so_far("clp_1").await;
        site.a.cancel("clp_1", None).await.ok()
    });
    assert_eq!(held.refused(409, "CLIP_CONFLICT", "cancelled")["reason"], "JOB_CANCELLED");
    site.a.delete("clp_1").await.ok();
    assert_eq!(writer.heartbeat().await.status, 404);
}

async fn heartbeats_keep_a_silent_run_until_its_time_is_up(storage: Storage) {
    let site = Cluster::start(storage, &["--job-ms", &(2 * SHORT_LEASE_MS).to_string()]).await;
    site.a.start(&job("clp_1")).await.ok();
    let writer = site.accept().await.claim(json!({ "lease_ms": SHORT_LEASE_MS })).await;
    while writer.heartbeat().await.status == 204 {}
    assert_eq!(writer.refusal().await, "JOB_TIMED_OUT");
    assert_eq!(outcome(&site.a.read("clp_1").await), "CLIP_TIMEOUT");
}

async fn a_claim_makes_the_answer_count_for_nothing_and_an_answer_the_claim(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    for (id, status, body) in [("clp_1", 504, ""), ("clp_2", 200, "{\"text\": \"x\"}\n{\"done\": true}\n")] {
        site.a.start(&job(id)).await.ok();
        let call = site.worker.call().await;
        let mut writer = call.writer(&site.b).claim(json!({ "lease_ms": SHORT_LEASE_MS })).await;
        call.reply(status, body);
        writer.heartbeat().await.ok();
        writer.write(json!([{ "text": "a" }, { "done": true }])).await;
        assert_eq!(output(&site.a.read(id).await), "a");
    }

    site.a.start(&job("clp_3")).await.ok();
    let call = site.worker.call().await;
    let (writer, answer) = (call.writer(&site.b), call.stream());
    answer.send(json!({ "text": "a" })).unwrap();
    site.a.stream("clp_3").await.reach("streaming").await;
    writer.try_claim(json!({})).await.refused(409, "CLIP_CONFLICT", "answer");
}
