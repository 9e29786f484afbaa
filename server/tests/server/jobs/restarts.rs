//! What a job comes through when its server is killed or drained, or its backend is down.

use super::app::App;
use super::cluster::*;
use crate::support::*;

on_every_store!(
    a_kill_under_a_writer_repeats_and_loses_nothing,
    a_run_can_be_claimed_after_the_server_that_sent_it_was_killed,
    a_worker_that_answers_is_never_sent_a_job_twice,
    queued_jobs_run_after_a_kill_in_their_order,
    a_job_waits_for_a_backend_that_is_down_and_holds_up_no_other,
    the_wait_for_a_backend_has_a_limit,
    a_drain_lets_answers_finish_and_leaves_the_rest_to_the_next_process,
    an_unwatched_job_is_not_cancelled_by_a_restart,
);

async fn a_kill_under_a_writer_repeats_and_loses_nothing(storage: Storage) {
    let mut site = Cluster::start(storage, &[]).await;
    let mut writer = site.begin("clp_1").await;
    writer.write(json!([{ "step": "a" }, { "text": "lost" }])).await;
    writer.write(json!([{ "pause": true }])).await;
    let mut writer = site.next_run().await;
    for number in 0..3 {
        let lines = json!([{ "text": number.to_string() }]);
        writer.send(&lines).await.ok();
        site.kill_and_boot().await;
        writer.node = site.b.clone();
        writer.write(lines).await;
    }
    writer.write(json!([{ "done": true }])).await;
    let frames = site.a.read("clp_1").await;
    assert_eq!((output(&frames).as_str(), outcome(&frames)), ("012", "completed"));
    assert!(site.worker.has_no_call());
}

async fn a_run_can_be_claimed_after_the_server_that_sent_it_was_killed(storage: Storage) {
    let mut site = Cluster::start(storage, &[]).await;
    site.a.start(&job("clp_1")).await.ok();
    let call = site.worker.call().await;
    site.kill_and_boot().await;
    let mut writer = call.writer(&site.b).claim(json!({ "lease_ms": SHORT_LEASE_MS })).await;
    writer.write(json!([{ "step": "a" }])).await;
    // Only a node that has taken the job over can notice that this worker is silent.
    assert_eq!(site.next_run().await.checkpoints, json!([{ "step": "a" }]));
}

async fn a_worker_that_answers_is_never_sent_a_job_twice(storage: Storage) {
    let mut site = Cluster::start(storage, &["--worker-lease-ms", "200"]).await;
    site.a.start(&job("clp_silent")).await.ok();
    let _silent = site.worker.call().await.stream();
    site.a.start(&job("clp_1")).await.ok();
    let answer = site.worker.call().await.stream();
    answer.send(json!({ "text": "a" })).unwrap();
    site.a.stream("clp_1").await.reach("streaming").await;
    site.kill_and_boot().await;
    for id in ["clp_silent", "clp_1"] {
        assert_eq!(outcome(&site.a.read(id).await), "CLIP_INTERRUPTED");
    }
    for (id, status, code) in [("clp_2", 503, "OPENCLAW_UNAVAILABLE"), ("clp_3", 200, "CLIP_INTERRUPTED")] {
        site.a.start(&job(id)).await.ok();
        site.worker.call().await.reply(status, "");
        assert_eq!(outcome(&site.a.read(id).await), code);
    }
    assert!(site.worker.has_no_call());
}

async fn queued_jobs_run_after_a_kill_in_their_order(storage: Storage) {
    let mut site = Cluster::start(storage, &["--max-jobs", "1"]).await;
    let mut running = site.begin("clp_running").await;
    let file = json!([{ "name": "a.txt", "mime_type": "text/plain", "data": "SGk=" }]);
    let mut ids = vec!["clp_c", "clp_a", "clp_b"];
    for id in &ids {
        site.a.start(&with(job(id), "file_attachments", file.clone())).await.ok();
        site.a.stream(id).await.reach("queued").await;
    }
    site.kill_and_boot().await;
    running.node = site.b.clone();
    running.write(json!([{ "done": true }])).await;
    let mut sent = Vec::new();
    for _ in &ids {
        let call = site.worker.call().await;
        assert_eq!((&call.body["input"], &call.body["user"]), (&job("")["input"], &json!("ana")));
        assert_eq!(call.body["file_attachments"][0]["data"], "SGk=");
        sent.push(call.body["clip_id"].as_str().unwrap().to_owned());
        call.reply(200, r#"{"done": true}"#);
    }
    // Each node has a line of its own.
    if storage == Storage::Redis {
        ids.sort();
        sent.sort();
    }
    assert_eq!(sent, ids);
    let types = json!(["handshake", "queued", "processing", "completed"]);
    assert_eq!(column(&site.a.read("clp_a").await, "type"), types);
}

async fn a_job_waits_for_a_backend_that_is_down_and_holds_up_no_other(storage: Storage) {
    let mut site = Cluster::with_worker(storage, &["--max-jobs", "1"], App::down()).await;
    let chat = json!({ "clip_id": "clp_chat", "model": "chat", "messages": [{ "role": "user", "content": "Hi" }] });
    for request in [job("clp_1"), chat] {
        site.a.start(&request).await.ok();
        site.a.stream(request["clip_id"].as_str().unwrap()).await.reach("queued").await;
    }
    site.a.start(&with(job("clp_other"), "model", "other")).await.ok();
    site.hook.call().await.reply(200, r#"{"done": true}"#);
    assert_eq!(outcome(&site.a.read("clp_other").await), "completed");

    site.kill_and_boot().await;
    site.worker.listen();
    for _ in 0..2 {
        let call = site.worker.call().await;
        let chat_answer =
            "data: {\"choices\":[{\"delta\":{\"content\":\"a\"},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n";
        let answer = if call.body["model"] == "chat" { chat_answer } else { r#"{"text": "a", "done": true}"# };
        call.reply(200, answer);
    }
    for id in ["clp_1", "clp_chat"] {
        let types = json!(["handshake", "queued", "processing", "streaming", "completed"]);
        assert_eq!(column(&site.b.read(id).await, "type"), types);
    }
}

async fn the_wait_for_a_backend_has_a_limit(storage: Storage) {
    let site = Cluster::with_worker(storage, &["--backend-wait-ms", "300"], App::down()).await;
    assert_eq!(outcome(&site.a.run(&job("clp_1")).await), "OPENCLAW_UNAVAILABLE");
}

async fn a_drain_lets_answers_finish_and_leaves_the_rest_to_the_next_process(storage: Storage) {
    // With such a lease, another node takes a job only if it is handed over.
    let mut site = Cluster::start(storage, &["--drain-ms", "600000", "--lease-ms", "600000"]).await;
    let mut writer = site.begin("clp_written").await;
    site.a.start(&job("clp_answered")).await.ok();
    let answer = site.worker.call().await.stream();
    answer.send(json!({ "text": "a" })).unwrap();
    site.a.stream("clp_answered").await.reach("streaming").await;

    let mut node = site.nodes.remove(0);
    node.signal("TERM").await;
    let log = site.folder.path().join("server.log");
    until(async || std::fs::read_to_string(&log).unwrap().contains("shutting down")).await;
    site.a.start(&job("clp_new")).await.ok();
    site.a.stream("clp_new").await.reach("queued").await;
    writer.write(json!([{ "step": "a" }])).await;
    node.signal("TERM").await;
    assert_eq!((site.a.get("/healthz").await.status, site.a.get("/readyz").await.status), (200, 503));
    let reader = site.a.stream("clp_answered").await;
    answer.send(json!({ "text": "b", "done": true })).unwrap();
    let frames = reader.messages().await;
    assert_eq!((output(&frames).as_str(), outcome(&frames)), ("ab", "completed"));
    assert!(node.child.wait().await.unwrap().success());

    site.boot().await;
    assert_eq!(site.next_run().await.path, "clp_new/writer");
    writer.node = site.b.clone();
    writer.write(json!([{ "pause": true }])).await;
    assert_eq!(site.next_run().await.path, "clp_written/writer");
}

async fn an_unwatched_job_is_not_cancelled_by_a_restart(storage: Storage) {
    let mut site = Cluster::start(storage, &["--cancel-if-unwatched-ms", "60000"]).await;
    site.begin("clp_1").await.write(json!([{ "ask": "go" }])).await;
    site.kill_and_boot().await;
    // This returns once the server has acted on the leases that the restart let lapse.
    site.a.start(&with(with(job("clp_2"), "cancel_if_unwatched_ms", 1000), "model", "other")).await.ok();
    assert_eq!(outcome(&site.a.read("clp_2:0&passive=clp_2").await), "CLIP_CANCELLED");
    site.answer("clp_1", "go", json!(1)).await.ok();
}

#[tokio::test]
async fn a_writer_and_a_question_come_through_a_restart_of_redis() {
    in_time(async {
        let mut site = Cluster::start(Storage::Redis, &[]).await;
        site.begin("clp_asking").await.write(json!([{ "ask": "go" }])).await;
        let mut writer = site.begin("clp_1").await;
        writer.write(json!([{ "text": "a" }])).await;
        site.redis = Some(site.redis.take().unwrap().save_and_restart().await);
        until(async || site.answer("clp_asking", "go", json!(1)).await.status == 204).await;
        writer.write(json!([{ "text": "b" }, { "done": true }])).await;
        assert_eq!(output(&site.b.read("clp_1").await), "ab");
        assert_eq!(site.next_run().await.checkpoints, json!([{ "ask": "go", "value": 1 }]));
    })
    .await
}

#[tokio::test]
async fn a_job_that_was_queued_while_redis_restarted_runs_to_its_end() {
    in_time(async {
        let mut site = Cluster::start(Storage::Redis, &["--max-jobs", "1", "--heartbeat-ms", "50"]).await;
        let running = site.begin("clp_running").await;
        site.a.start(&job("clp_1")).await.ok();
        site.a.stream("clp_1").await.reach("queued").await;
        site.redis = Some(site.redis.take().unwrap().save_and_restart().await);
        until(async || running.send(&json!([{ "done": true }])).await.status == 200).await;

        let answer = site.worker.call().await.stream();
        answer.send(json!({ "text": "a" })).unwrap();
        // The job is checked as often as a reader is pinged.
        let mut reader = site.a.stream("clp_1").await;
        for _ in 0..4 {
            reader.named("ping").await;
        }
        answer.send(json!({ "done": true })).unwrap();
        assert_eq!(outcome(&site.a.read("clp_1").await), "completed");
    })
    .await
}
