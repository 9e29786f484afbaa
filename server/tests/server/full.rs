//! Storage with no room: jobs end with the true error, reading and erasing work, and the server recovers by itself.

use std::path::Path;

use tempfile::TempDir;

use crate::support::*;

/// A server whose files cannot grow past 16 MiB, which SQLite meets as it does a full disk.
async fn start_on_a_small_disk(folder: &Path, flags: &[&str]) -> Process {
    // `ulimit` counts blocks of 512 bytes. Without the trap, a write past the limit would kill the process.
    Process::start_after("trap '' XFSZ; ulimit -f 32768", folder, flags).await
}

/// Leaves `clp_kept` failed with its output, `clp_idle` running, and `clp_large` filling all that is left.
async fn fill(client: &Client) {
    client.start(&work("clp_kept", 3)).await.ok();
    until(async || output(&client.read("clp_kept&live=false").await).len() == 3000).await;
    client.cancel("clp_kept", None).await.ok();
    client.start(&work("clp_idle", 0)).await.ok();
    client.stream("clp_idle").await.reach("processing").await;

    let frames = client.run(&work("clp_large", 1_000_000)).await;
    let error = &frames.last().unwrap()["error"];
    assert_eq!((&error["code"], &error["reason"]), (&json!("CLIP_INTERRUPTED"), &json!("STORAGE_FULL")));
    assert!(output(&frames).len() > 1_000_000);
}

async fn only_reading_and_ending_work(client: &Client) {
    let answer = client.start(&work("clp_refused", 1)).await;
    assert_eq!(answer.refused(503, "CLIP_INTERRUPTED", "storage is full")["reason"], "STORAGE_FULL");
    client.publish(&envelope("pc-1", 1)).await.refused(503, "CLIP_INTERRUPTED", "storage is full");
    assert_eq!(output(&client.read("clp_kept").await).len(), 3000);
    client.stream("chn_a:0&agent=ocr").await.named("sync").await;
    client.cancel("clp_idle", None).await.ok();
    assert_eq!(client.read("clp_idle").await.last().unwrap()["type"], "error");
}

async fn takes_jobs_again(client: &Client, worker: &Worker) {
    worker.release();
    // While the room is still being freed, a job may find too little of it.
    let mut number = 0;
    until(async || {
        number += 1;
        let id = format!("clp_after_{number}");
        client.start(&work(&id, 100)).await.status == 202 && outcome(&client.read(&id).await) == "completed"
    })
    .await;
}

#[tokio::test]
async fn a_full_disk_survives_a_restart_and_erasing_frees_it() {
    in_time(async {
        let (folder, worker) = (TempDir::new().unwrap(), Worker::start().await);
        let server = start_on_a_small_disk(folder.path(), &worker.flags(&[])).await;
        fill(&server.client).await;
        only_reading_and_ending_work(&server.client).await;
        server.kill().await;

        let server = start_on_a_small_disk(folder.path(), &worker.flags(&[])).await;
        only_reading_and_ending_work(&server.client).await;
        server.client.delete("clp_large").await.ok();
        takes_jobs_again(&server.client, &worker).await;
        // The file gives the room back, so that uploads have it too.
        let database = folder.path().join("paperclip-data/paperclip.sqlite");
        until(async || database.metadata().unwrap().len() < 10 << 20).await;
    })
    .await
}

#[tokio::test]
async fn expiry_frees_a_full_disk() {
    in_time(async {
        let (folder, worker) = (TempDir::new().unwrap(), Worker::start().await);
        let server = start_on_a_small_disk(folder.path(), &worker.flags(&[])).await;
        fill(&server.client).await;
        server.kill().await;
        let server = start_on_a_small_disk(folder.path(), &worker.flags(&["--retention-ms", "2000"])).await;
        takes_jobs_again(&server.client, &worker).await;
    })
    .await
}

#[tokio::test]
async fn redis_at_maxmemory_still_ends_and_erases_clips() {
    in_time(async {
        let (folder, worker, redis) = (TempDir::new().unwrap(), Worker::start().await, Redis::start().await);
        redis.command(&["CONFIG", "SET", "maxmemory", "12mb"]).await;
        let server = Process::start(folder.path(), &worker.flags(&["--redis", &redis.url])).await;
        fill(&server.client).await;
        // Redis counts its buffers too, so it hovers around the limit. This puts it firmly past it.
        redis.command(&["CONFIG", "SET", "maxmemory", "6mb"]).await;
        only_reading_and_ending_work(&server.client).await;
        server.client.delete("clp_large").await.ok();
        takes_jobs_again(&server.client, &worker).await;
    })
    .await
}
