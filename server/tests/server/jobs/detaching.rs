//! A job that its worker hands to a queue.

use reqwest::Method;

use super::cluster::*;
use crate::support::*;

on_every_store!(a_ticket_waits_without_a_lease_and_is_claimed_once, a_ticket_that_nobody_claims_times_out);

async fn a_ticket_waits_without_a_lease_and_is_claimed_once(storage: Storage) {
    let flags = ["--max-jobs", "1", "--worker-lease-ms", &SHORT_LEASE_MS.to_string()];
    let mut site = Cluster::start(storage, &flags).await;
    let mut route = site.begin("clp_1").await;
    let ticket = json!({ "after": route.claim });
    route.named("early").try_claim(ticket.clone()).await.refused(503, "CLIP_INTERRUPTED", "not detached it yet");
    route.write(json!([{ "text": "a" }, { "detach": true }])).await;
    assert_eq!(route.refusal().await, "WRITER_EXPIRED");
    // Another job takes the only place, and outlasts a lease.
    site.begin("clp_2").await;
    assert_eq!(outcome(&site.a.read("clp_2").await), "CLIP_INTERRUPTED");
    site.kill_and_boot().await;
    route.node = site.b.clone();

    route.named("no_ticket").try_claim(json!({})).await.refused(409, "CLIP_CONFLICT", "Another");
    let mut queued = route.named("queued").claim(ticket.clone()).await;
    let request = Answer::of(queued.request(Method::GET, "request")).await.ok();
    assert_eq!((&request["input"], &request["user"]), (&job("")["input"], &json!("ana")));
    assert_eq!((&request["clip_id"], &request["file_attachments"]), (&json!("clp_1"), &json!([])));
    queued.write(json!([{ "text": "b" }, { "step": "b" }, { "text": "lost" }])).await;
    route.named("again").try_claim(ticket.clone()).await.refused(409, "CLIP_CONFLICT", "Another");

    // The queue's process has died, so the route is sent the job again.
    let mut second = site.next_run().await;
    route.named("again").try_claim(ticket).await.refused(409, "CLIP_CONFLICT", "Another");
    second.write(json!([{ "text": "c" }, { "done": true }])).await;
    assert_eq!(output(&site.a.read("clp_1").await), "abc");
}

async fn a_ticket_that_nobody_claims_times_out(storage: Storage) {
    let site = Cluster::start(storage, &["--detached-ms", "1"]).await;
    let mut route = site.begin("clp_1").await;
    route.write(json!([{ "detach": true }])).await;
    assert_eq!(outcome(&site.a.read("clp_1").await), "CLIP_TIMEOUT");
    let late = route.named("late").try_claim(json!({ "after": route.claim })).await;
    assert_eq!(late.refused(409, "CLIP_CONFLICT", "time")["reason"], "JOB_TIMED_OUT");
}
