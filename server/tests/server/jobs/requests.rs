//! The stored request: what its owner and its worker get of it.

use reqwest::Method;

use super::cluster::*;
use crate::support::*;
use crate::uploads::with_upload;

on_every_store!(
    the_owner_and_the_worker_read_the_request_and_its_files,
    a_waiting_job_keeps_its_uploads_past_their_retention,
    a_retry_needs_only_the_id,
    input_may_stand_for_messages_and_tags_have_limits,
    forwarded_headers_reach_the_worker_and_are_kept_nowhere,
);

async fn the_owner_and_the_worker_read_the_request_and_its_files(storage: Storage) {
    let mut site = Cluster::start(storage, &[]).await;
    site.a.upload("fil_1", 0, "<html>").await.ok();
    let files = json!([
        { "name": "a.txt", "mime_type": "text/plain", "data": "SGk=" },
        { "name": "b.html", "mime_type": "text/html", "file_id": "fil_1", "parts": 1, "size": 6 },
    ]);
    let request = with(with(job("clp_1"), "tags", json!(["a", "b"])), "file_attachments", files);
    site.a.start(&request).await.ok();
    let mut writer = site.next_run().await;
    site.kill_and_boot().await;
    writer.node = site.a.clone();

    assert_eq!(site.so_far("clp_1").await[0]["stored"], true);
    let shown = json!({ "model": "research", "messages": [], "input": { "topic": "bees" }, "tags": ["a", "b"],
        "file_attachments": [
            { "name": "a.txt", "mime_type": "text/plain", "size": 2 },
            { "name": "b.html", "mime_type": "text/html", "size": 6 },
        ] });
    assert_eq!(site.b.get("clp_1/request").await.ok(), shown);
    for (index, content) in ["Hi", "<html>"].into_iter().enumerate() {
        let owners = site.b.request(Method::GET, &format!("clp_1/attachments/{index}"));
        for download in [owners, writer.request(Method::GET, &format!("attachments/{index}"))] {
            let response = download.send().await.unwrap();
            let headers =
                ["content-type", "x-content-type-options", "cache-control"].map(|name| &response.headers()[name]);
            assert_eq!(headers, ["application/octet-stream", "nosniff", "no-store"]);
            assert_eq!(response.text().await.unwrap(), content);
        }
    }
    site.a.get("clp_1/attachments/2").await.refused(404, "CLIP_NOT_FOUND", "no such attachment");
    for path in ["clp_1/request", "clp_1/attachments/0"] {
        site.stranger().get(path).await.refused(404, "CLIP_NOT_FOUND", "unknown");
    }
    site.a.delete("clp_1").await.ok();
    site.a.get("clp_1/request").await.refused(404, "CLIP_NOT_FOUND", "unknown");
}

async fn a_waiting_job_keeps_its_uploads_past_their_retention(storage: Storage) {
    let site = Cluster::start(storage, &["--retention-ms", &SHORT_LEASE_MS.to_string()]).await;
    for client in [&site.a, &site.stranger()] {
        client.upload("fil_1", 0, "Hi").await.ok();
    }
    site.a.start(&with_upload(job("clp_1"), 1, 2)).await.ok();
    site.next_run().await.write(json!([{ "ask": "go" }])).await;
    let folder = site.folder.path().join("paperclip-data/paperclip-uploads-v1");
    let owners = || std::fs::read_dir(&folder).map_or(0, Iterator::count);
    until(async || owners() == 1).await;
    assert_eq!(site.a.get("clp_1/attachments/0").await.status, 200);
    site.a.cancel("clp_1", None).await.ok();
    until(async || owners() == 0).await;
}

async fn a_retry_needs_only_the_id(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    site.retry("clp_1", 2).await.refused(404, "CLIP_NOT_FOUND", "unknown");
    let mut first = site.begin("clp_1").await;
    site.retry("clp_1", 2).await.refused(409, "CLIP_CONFLICT", "only after it has failed");
    first.write(json!([{ "text": "lost" }, { "error": { "message": "No." } }])).await;
    let strangers = site.stranger().post_text("clp_1/retry", json!({ "attempt": 2 }).to_string()).await;
    strangers.refused(404, "CLIP_NOT_FOUND", "unknown");
    site.a.post_text("clp_1/retry", "{}".into()).await.refused(400, "VALIDATION_FAILED", "`attempt`");

    for answer in <[Answer; 2]>::from(tokio::join!(site.retry("clp_1", 2), site.retry("clp_1", 2))) {
        assert_eq!((answer.status, answer.body), (202, json!({ "clip_id": "clp_1" })));
    }
    site.a.start(&with(job("clp_1"), "attempt", 2)).await.ok();
    let call = site.worker.call().await;
    assert_eq!((&call.body["attempt"], &call.body["input"]), (&json!(2), &job("")["input"]));
    call.reply(200, r#"{"text": "a", "done": true}"#);
    let frames = site.a.read("clp_1").await;
    assert_eq!((output(&frames).as_str(), &frames[0]["attempt"]), ("a", &json!(2)));
    assert!(site.worker.has_no_call());
}

async fn input_may_stand_for_messages_and_tags_have_limits(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let refused = async |request: Value, words| {
        site.a.start(&request).await.refused(400, "VALIDATION_FAILED", words);
    };
    refused(with(job("clp_1"), "input", ()), "needs `messages`").await;
    refused(with(with(job("clp_1"), "input", ()), "messages", ()), "`messages`").await;
    refused(with(job("clp_1"), "model", "chat"), "would not see `input`").await;
    refused(with(job("clp_1"), "tags", vec!["a"; 17]), "`tags`").await;
    refused(with(job("clp_1"), "tags", vec![""]), "`tags/0`").await;

    site.a.start(&with(with(job("clp_1"), "messages", ()), "tags", vec!["a"; 16])).await.ok();
    let sent = site.worker.call().await.body;
    assert_eq!((&sent["messages"], &sent["tags"][15]), (&json!([]), &json!("a")));
    site.a.start(&with(job("clp_2"), "input", false)).await.ok();
    site.a.start(&with(job("clp_2"), "input", true)).await.refused(409, "CLIP_CONFLICT", "another request");
}

async fn forwarded_headers_reach_the_worker_and_are_kept_nowhere(storage: Storage) {
    let site = Cluster::start(storage, &["--log", "debug"]).await;
    site.a.header("x-team", "private-1").header("cookie", "a=b").start(&job("clp_1")).await.ok();
    let next_run = async |team: &str| {
        let call = site.worker.call().await;
        assert_eq!(call.headers["x-team"], team);
        assert_eq!(
            (call.headers.get("cookie"), call.headers["authorization"].as_bytes()),
            (None, format!("Bearer {KEY}").as_bytes())
        );
        call.writer(&site.b).claim(json!({})).await
    };
    next_run("private-1").await.write(json!([{ "step": "a" }, { "pause": true }])).await;
    next_run("private-1").await.write(json!([{ "ask": "go" }])).await;
    let answer = json!({ "question_id": "go", "value": 1 }).to_string();
    site.b.header("x-team", "private-2").post_text("clp_1/answer", answer).await.ok();
    next_run("private-2").await;

    let mut files = vec![site.folder.path().join("server.log")];
    match &site.redis {
        Some(redis) => files.push(redis.save().await),
        None => files.extend(
            ["sqlite", "sqlite-wal"].map(|end| site.folder.path().join(format!("paperclip-data/paperclip.{end}"))),
        ),
    }
    let kept = files.iter().flat_map(|file| std::fs::read(file).unwrap()).collect::<Vec<_>>();
    let is_kept = |text: &str| memchr::memmem::find(&kept, text.as_bytes()).is_some();
    assert!(is_kept("bees") && !is_kept("private-"));
}
