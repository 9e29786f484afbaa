//! With logins, one user cannot starve another.

use futures_util::future::join_all;
use paperclip_server::Config;

use crate::memory::{large, stall};
use crate::support::*;
use crate::uploads::with_upload;

on_every_backend!(
    each_has_a_share_of_the_jobs_and_the_queue,
    each_has_a_share_of_the_queue_s_bytes,
    each_has_a_share_of_the_memory,
    a_job_stops_at_its_owners_stored_bytes,
    uploads_and_sessions_count_as_stored_bytes,
    without_logins_nobody_has_a_share,
);

async fn two_users(backend: Backend, configure: impl FnOnce(&mut Config)) -> (Deployment, Client, Client) {
    let site = backend
        .deploy_with(|config| {
            config.jwt_secret = Some(SECRET.into());
            configure(config);
        })
        .await;
    let (ana, bo) = (site.a.login(json!({ "sub": "ana" })), site.a.login(json!({ "sub": "bo" })));
    (site, ana, bo)
}

async fn each_has_a_share_of_the_jobs_and_the_queue(backend: Backend) {
    let (site, ana, bo) = two_users(backend, |config| (config.max_jobs, config.max_queued) = (4, 8)).await;
    for (id, status) in [("clp_1", "processing"), ("clp_2", "queued"), ("clp_3", "queued")] {
        ana.start(&clip(id, json!(["wait"]))).await.ok();
        ana.stream(id).await.reach(status).await;
    }
    ana.start(&clip("clp_4", json!([]))).await.refused(429, "CLIP_RATE_LIMITED", "user_queued");
    let frames = bo.run(&clip("clp_bo", json!([]))).await;
    assert_eq!(column(&frames, "type"), json!(["handshake", "processing", "completed"]));

    (0..3).for_each(|_| site.script.release());
    assert_eq!(outcome(&ana.read("clp_3").await), "completed");
    ana.start(&clip("clp_4", json!([]))).await.ok();
}

async fn each_has_a_share_of_the_queue_s_bytes(backend: Backend) {
    let (_site, ana, bo) = two_users(backend, |config| config.queue_bytes = 40_000).await;
    let request = |id| with(large(id, 6000), "options", json!({ "steps": ["wait"] }));
    ana.start(&request("clp_1")).await.ok();
    ana.start(&request("clp_2")).await.refused(429, "CLIP_RATE_LIMITED", "your share of queue_bytes");
    bo.start(&request("clp_3")).await.ok();
}

async fn each_has_a_share_of_the_memory(backend: Backend) {
    let (_site, ana, bo) = two_users(backend, |config| config.memory_bytes = 16 << 20).await;
    let _stalled = join_all((0..40).map(|_| stall(&ana, 1 << 20))).await;
    let request = large("clp_ana", 2 << 20);
    until(async || ana.start(&request).await.status == 429).await;
    ana.start(&request).await.refused(429, "CLIP_RATE_LIMITED", "your share of memory_bytes");
    bo.start(&large("clp_bo", 2 << 20)).await.ok();
}

async fn a_job_stops_at_its_owners_stored_bytes(backend: Backend) {
    let (site, ana, bo) = two_users(backend, |config| config.user_bytes = 2_000_000).await;
    let frames = ana.run(&clip("clp_1", json!([{ "count": 1_000_000 }]))).await;
    assert_eq!(
        (outcome(&frames), &frames.last().unwrap()["error"]["reason"]),
        ("CLIP_TOO_LARGE", &json!("STORAGE_QUOTA"))
    );
    let stored = site.backend.ends().1.stored_bytes("ana").await.unwrap();
    assert!((1_400_000..2_100_000).contains(&stored), "{stored}");

    ana.upload("fil_1", 0, vec![0; 700_000]).await.refused(413, "CLIP_TOO_LARGE", "user_bytes is 2000000");
    bo.upload("fil_1", 0, vec![0; 700_000]).await.ok();
    ana.delete("clp_1").await.ok();
    assert_eq!(site.backend.ends().1.stored_bytes("ana").await.unwrap(), 0);
}

async fn uploads_and_sessions_count_as_stored_bytes(backend: Backend) {
    let (_site, ana, bo) = two_users(backend, |config| config.user_bytes = 100_000).await;
    for _ in 0..3 {
        ana.upload("fil_1", 0, vec![0; 60_000]).await.ok();
    }
    ana.run(&with_upload(clip("clp_1", json!([])), 1, 60_000)).await;
    ana.publish(&envelope("pc-1", "x".repeat(30_000))).await.ok();
    ana.publish(&envelope("pc-2", "x".repeat(30_000))).await.refused(413, "CLIP_TOO_LARGE", "user_bytes");
    let request = with(clip("clp_2", json!([])), "meta", "x".repeat(30_000));
    ana.start(&request).await.refused(413, "CLIP_TOO_LARGE", "user_bytes");
    bo.publish(&envelope("pc-2", "x".repeat(30_000))).await.ok();

    ana.delete("clp_1").await.ok();
    ana.start(&request).await.ok();
}

async fn without_logins_nobody_has_a_share(backend: Backend) {
    let site = backend.deploy_with(|config| (config.user_jobs, config.user_bytes) = (Some(1), 1)).await;
    site.a.publish(&with(envelope("pc-1", 1), "owner", "ana")).await.ok();
    for id in ["clp_1", "clp_2"] {
        site.a.start(&clip(id, json!(["wait"]))).await.ok();
    }
    until(async || site.script.started() == 2).await;
}
