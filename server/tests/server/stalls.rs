//! A server or a store that stands still for a while costs no job.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use tempfile::TempDir;

use crate::support::*;

on_every_backend!(
    output_waits_for_a_store_that_is_away_and_is_stored_once,
    a_store_that_stays_away_fails_the_job_with_the_cause
);

/// Returns once the server has acted on a lease that lapsed after this call.
async fn let_a_lease_lapse(client: &Client, request: Value) {
    client.start(&with(request, "cancel_if_unwatched_ms", 1000)).await.ok();
    assert_eq!(outcome(&client.read("clp_unwatched:0&passive=clp_unwatched").await), "CLIP_CANCELLED");
}

async fn pause_a_lone_server(flags: &[&str]) {
    let (folder, worker) = (TempDir::new().unwrap(), Worker::start().await);
    let server = Process::start(folder.path(), &worker.flags(&[flags, &["--lease-ms", "500"]].concat())).await;
    let ids: Vec<_> = (0..20).map(|number| format!("clp_{number}")).collect();
    for (number, id) in ids.iter().enumerate() {
        server.client.start(&work(id, number % 2)).await.ok();
    }
    until(async || worker.calls() == ids.len()).await;
    server.signal("STOP").await;
    tokio::time::sleep(Duration::from_millis(1500)).await;
    server.signal("CONT").await;

    let_a_lease_lapse(&server.client, work("clp_unwatched", 0)).await;
    worker.release();
    for id in &ids {
        assert_eq!(outcome(&server.client.read(id).await), "completed");
    }
}

#[tokio::test]
async fn the_jobs_of_a_paused_server_go_on() {
    let redis = Redis::start().await;
    in_time(async {
        tokio::join!(pause_a_lone_server(&[]), async { pause_a_lone_server(&["--redis", &redis.url]).await })
    })
    .await;
}

#[tokio::test]
async fn no_node_ends_anothers_job_after_redis_stood_still() {
    in_time(async {
        let redis = Redis::start().await;
        let site = Backend::on_redis(&redis).await.deploy_with(|config| config.lease_ms = 3000).await;
        site.a.start(&clip("clp_1", json!([{ "text": "a" }, "wait", { "text": "b" }]))).await.ok();
        site.b.stream("clp_1").await.reach("streaming").await;
        redis.command(&["CLIENT", "PAUSE", "4000"]).await;
        let_a_lease_lapse(&site.b, clip("clp_unwatched", json!(["wait"]))).await;
        site.script.release();
        let frames = site.b.read("clp_1").await;
        assert_eq!((output(&frames).as_str(), outcome(&frames)), ("ab", "completed"));
    })
    .await
}

/// A job that has written "a", and writes more each time that it is released.
async fn begin_on_a_flaky_store(mut backend: Backend, lease_ms: u64) -> (Deployment, Arc<FlakyStore>) {
    let store = Arc::new(FlakyStore::new(backend.stores[0].clone()));
    backend.stores = vec![store.clone()];
    let site = backend.deploy_with(|config| config.lease_ms = lease_ms).await;
    let steps = json!([{ "text": "a" }, "wait", { "text": "b" }, "wait", { "text": "c" }]);
    site.a.start(&clip("clp_1", steps)).await.ok();
    site.a.stream("clp_1").await.reach("streaming").await;
    (site, store)
}

async fn output_waits_for_a_store_that_is_away_and_is_stored_once(backend: Backend) {
    let (site, store) = begin_on_a_flaky_store(backend, 600_000).await;
    store.is_away.store(true, SeqCst);
    site.script.release();
    until(async || store.failures.load(SeqCst) > 0).await;
    store.loses_an_answer.store(true, SeqCst);
    store.is_away.store(false, SeqCst);
    site.script.release();
    let frames = site.a.read("clp_1").await;
    assert_eq!((output(&frames).as_str(), outcome(&frames)), ("abc", "completed"));
}

async fn a_store_that_stays_away_fails_the_job_with_the_cause(backend: Backend) {
    let (site, store) = begin_on_a_flaky_store(backend, 300).await;
    store.is_away.store(true, SeqCst);
    site.script.release();
    until(async || site.script.stopped() == 1).await;
    store.is_away.store(false, SeqCst);
    let frames = site.a.read("clp_1").await;
    assert_eq!((output(&frames).as_str(), outcome(&frames)), ("a", "CLIP_INTERRUPTED"));
    assert_eq!(frames.last().unwrap()["error"]["message"], "The server's storage is not available.");
}
