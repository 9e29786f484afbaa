//! The server's limits, and its storage's faults, under a worker that writes in requests of its own.

use super::cluster::*;
use crate::support::*;

on_every_store!(
    output_and_checkpoints_have_limits_across_writes,
    requests_output_and_steps_count_as_their_owners_bytes,
    a_record_of_a_later_format_is_left_alone,
    a_damaged_record_ends_its_job,
);

async fn output_and_checkpoints_have_limits_across_writes(storage: Storage) {
    let site = Cluster::start(storage, &["--output-bytes", "1000", "--checkpoint-bytes", "1000"]).await;
    let large = "x".repeat(600);
    for (limit, line) in
        [("output_bytes", json!({ "text": large })), ("checkpoint_bytes", json!({ "step": "a", "result": large }))]
    {
        let mut writer = site.begin(limit).await;
        writer.write(json!([line])).await;
        writer.send(&json!([line])).await.refused(413, "CLIP_TOO_LARGE", limit);
        assert_eq!(outcome(&site.a.read(limit).await), "CLIP_TOO_LARGE");
    }
    let writer = site.begin("clp_1").await;
    writer.send_text(0, " ".repeat(18 << 20)).await.refused(413, "CLIP_TOO_LARGE", "bytes in a write");
}

async fn requests_output_and_steps_count_as_their_owners_bytes(storage: Storage) {
    let site = Cluster::start(storage, &["--user-bytes", "500000"]).await;
    let large = "x".repeat(200_000);
    site.a.start(&with(job("clp_1"), "input", &*large)).await.ok();
    let mut writer = site.next_run().await;
    writer.write(json!([{ "step": "a", "result": large }])).await;
    site.a.start(&with(job("clp_2"), "input", &*large)).await.refused(413, "CLIP_TOO_LARGE", "user_bytes");
    writer.send(&json!([{ "text": large }])).await.refused(413, "CLIP_TOO_LARGE", "user_bytes");
    assert_eq!(site.a.read("clp_1").await.last().unwrap()["error"]["reason"], "STORAGE_QUOTA");
    site.a.delete("clp_1").await.ok();
    site.a.start(&with(job("clp_2"), "input", large.repeat(2))).await.ok();
}

/// Starts a job, and puts this text in the place of its state while no node runs.
async fn with_state(storage: Storage, state: &str) -> Cluster {
    let mut site = Cluster::start(storage, &[]).await;
    site.begin("clp_1").await;
    site.kill().await;
    if let Some(redis) = &site.redis {
        redis.command(&["HSET", "paperclip:v1:0:log:clp_1", "job_state", state]).await;
    } else {
        let database = rusqlite::Connection::open(site.folder.path().join("paperclip-data/paperclip.sqlite")).unwrap();
        database.execute("UPDATE jobs SET state = ?", [state]).unwrap();
    }
    site.boot().await;
    site
}

async fn a_record_of_a_later_format_is_left_alone(storage: Storage) {
    let site = with_state(storage, r#"{"format": 2}"#).await;
    let log = site.folder.path().join("server.log");
    until(async || std::fs::read_to_string(&log).unwrap().contains("has format 2")).await;
    assert_eq!(outcome(&site.so_far("clp_1").await), "processing");
}

async fn a_damaged_record_ends_its_job(storage: Storage) {
    let site = with_state(storage, "{").await;
    assert_eq!(site.a.read("clp_1").await.last().unwrap()["error"]["reason"], "STORAGE_DAMAGED");
    site.a.start(&with(job("clp_1"), "attempt", 2)).await.ok();
    site.next_run().await;
}

#[tokio::test]
async fn a_full_store_ends_a_writers_job_keeps_a_question_open_and_still_notifies() {
    in_time(async {
        let site = Cluster::start(Storage::Redis, &[]).await;
        site.begin("clp_asking").await.write(json!([{ "ask": "go" }])).await;
        site.a.start(&with(job("clp_1"), "model", "told")).await.ok();
        let mut writer = site.next_run().await;
        writer.write(json!([{ "text": "a" }, { "step": "a" }])).await;

        let redis = site.redis.as_ref().unwrap();
        redis.command(&["CONFIG", "SET", "maxmemory", "1"]).await;
        writer.send(&json!([{ "text": "b" }])).await.refused(503, "CLIP_INTERRUPTED", "storage is full");
        assert_eq!(site.hook.call().await.body["data"]["error"]["reason"], "STORAGE_FULL");
        site.answer("clp_asking", "go", json!(1)).await.refused(503, "CLIP_INTERRUPTED", "storage is full");

        redis.command(&["CONFIG", "SET", "maxmemory", "0"]).await;
        site.retry("clp_1", 2).await.ok();
        assert_eq!(site.next_run().await.checkpoints, json!([{ "step": "a" }]));
        site.answer("clp_asking", "go", json!(1)).await.ok();
    })
    .await
}
