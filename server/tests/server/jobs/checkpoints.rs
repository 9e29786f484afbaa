//! Checkpoints, and the output that is taken back after them.

use super::cluster::*;
use crate::support::*;

on_every_store!(
    a_dead_workers_job_goes_on_from_its_last_checkpoint,
    a_run_that_wrote_nothing_after_its_checkpoint_keeps_the_epoch,
    without_a_checkpoint_a_dead_workers_job_is_not_sent_again,
    three_runs_without_a_new_checkpoint_end_the_job,
    a_run_that_was_never_claimed_is_sent_again_and_does_not_count,
    a_retry_goes_on_from_the_last_checkpoint,
    a_concurrent_step_counts_only_while_no_output_is_in_doubt,
    a_thousand_steps_come_back_in_order,
    a_worker_that_can_only_answer_does_not_write_the_output_twice,
);

async fn a_dead_workers_job_goes_on_from_its_last_checkpoint(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    site.a.start(&job("clp_1")).await.ok();
    let mut first = site.accept().await.claim(json!({ "lease_ms": SHORT_LEASE_MS })).await;
    let steps = json!([{ "step": "a", "result": { "n": [1] } }, { "step": "b", "result": null }, { "step": "c" }]);
    let lost = json!({ "text": "lost", "progress": 90 });
    first.write(json!([{ "text": "a", "progress": 10 }, steps[0], steps[1], { "text": "c" }, steps[2], lost])).await;
    let before = site.so_far("clp_1").await;
    let mut reader = site.b.stream("clp_1").await;
    let epoch = reader.named("sync").await["epoch"].take();

    let mut second = site.next_run().await;
    assert_eq!(second.checkpoints, steps);
    let sync = reader.named("sync").await;
    assert!(sync["epoch"] != epoch && sync["from"] == 1 && sync["head"] == 5, "{sync}");
    second.write(json!([{ "text": "d", "progress": 20 }, { "done": true }])).await;
    let frames = reader.messages().await;
    assert_eq!((&frames[..5], output(&frames).as_str()), (&before[..5], "acd"));
    assert_eq!(frames[5]["progress"], 20);
}

async fn a_run_that_wrote_nothing_after_its_checkpoint_keeps_the_epoch(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let mut first = site.begin("clp_1").await;
    let reader = site.b.stream("clp_1").await;
    first.write(json!([{ "text": "a" }, { "step": "a" }, { "text": "never stored" }, { "pause": true }])).await;
    site.next_run().await.write(json!([{ "text": "b" }, { "done": true }])).await;
    let events = reader.all().await;
    assert_eq!(events.iter().filter(|event| event.name == "sync").count(), 1);
    assert_eq!(output(&site.a.read("clp_1").await), "ab");
}

async fn without_a_checkpoint_a_dead_workers_job_is_not_sent_again(storage: Storage) {
    let site = Cluster::start(storage, &["--worker-lease-ms", &SHORT_LEASE_MS.to_string()]).await;
    site.begin("clp_1").await.write(json!([{ "text": "a" }])).await;
    site.a.start(&job("clp_unclaimed")).await.ok();
    site.accept().await;
    for (id, text) in [("clp_1", "a"), ("clp_unclaimed", "")] {
        let frames = site.a.read(id).await;
        assert_eq!((output(&frames).as_str(), outcome(&frames)), (text, "CLIP_INTERRUPTED"));
    }
    assert!(site.worker.has_no_call());
}

async fn three_runs_without_a_new_checkpoint_end_the_job(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    site.a.start(&job("clp_1")).await.ok();
    for step in [Some("a"), None, None, Some("b"), None, None, None] {
        let mut run = site.next_run().await;
        run.write(Value::from_iter(
            step.into_iter().flat_map(|name| [json!({ "text": name }), json!({ "step": name })]),
        ))
        .await;
        run.write(json!([{ "text": "?" }])).await;
        run.write(json!([{ "pause": true }])).await;
    }
    let frames = site.a.read("clp_1").await;
    assert_eq!((output(&frames).as_str(), &frames.last().unwrap()["error"]["reason"]), ("ab?", &json!("NO_PROGRESS")));
    assert!(site.worker.has_no_call());
}

async fn a_run_that_was_never_claimed_is_sent_again_and_does_not_count(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    site.begin("clp_1").await.write(json!([{ "step": "a" }, { "pause": true }])).await;
    for status in [502, 503, 504, 200] {
        site.worker.call().await.reply(status, "");
    }
    site.next_run().await.write(json!([{ "done": true }])).await;
    assert_eq!(column(&site.a.read("clp_1").await, "type"), json!(["handshake", "processing", "completed"]));
}

async fn a_retry_goes_on_from_the_last_checkpoint(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let request = with(job("clp_1"), "meta", "mine");
    site.a.start(&request).await.ok();
    let mut first = site.next_run().await;
    first.write(json!([{ "text": "a" }, { "step": "a" }, { "text": "lost" }, { "error": { "message": "No." } }])).await;
    // This cancel has overtaken its retry.
    site.a.cancel("clp_1", Some(2)).await.ok();
    site.retry("clp_1", 2).await.ok();
    assert_eq!(outcome(&site.a.read("clp_1").await), "CLIP_CANCELLED");

    site.retry("clp_1", 3).await.ok();
    let mut third = site.next_run().await;
    assert_eq!(third.checkpoints, json!([{ "step": "a" }]));
    third.write(json!([{ "text": "b" }, { "step": "b" }, { "text": "lost" }])).await;
    site.a.cancel("clp_1", None).await.ok();

    site.a.start(&with(request, "attempt", 4)).await.ok();
    site.next_run().await.write(json!([{ "text": "c" }, { "done": true }])).await;
    let frames = site.b.read("clp_1").await;
    assert_eq!((output(&frames).as_str(), outcome(&frames)), ("abc", "completed"));
    assert_eq!((&frames[0]["attempt"], &frames[0]["meta"]), (&json!(4), &json!("mine")));
}

async fn a_concurrent_step_counts_only_while_no_output_is_in_doubt(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let step = |name| json!({ "step": name, "concurrent": true });
    let pause = json!({ "pause": true });
    site.begin("clp_1").await.write(json!([{ "progress": 1 }, step("a"), { "text": "x" }, step("b"), pause])).await;
    let mut second = site.next_run().await;
    assert_eq!(column(second.checkpoints.as_array().unwrap(), "step"), json!(["a"]));
    second.write(json!([{ "text": "y" }, step("c"), { "step": "d" }, pause])).await;
    assert_eq!(column(site.next_run().await.checkpoints.as_array().unwrap(), "step"), json!(["a", "c", "d"]));
    assert_eq!(output(&site.so_far("clp_1").await), "y");
}

async fn a_thousand_steps_come_back_in_order(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let steps = Value::from_iter((0..1000).map(|number| json!({ "step": number.to_string(), "result": number })));
    let mut first = site.begin("clp_1").await;
    first.write(steps.clone()).await;
    first.write(json!([{ "pause": true }])).await;
    assert_eq!(site.next_run().await.checkpoints, steps);
}

async fn a_worker_that_can_only_answer_does_not_write_the_output_twice(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    site.begin("clp_1").await.write(json!([{ "text": "a" }, { "step": "a" }, { "pause": true }])).await;
    site.worker.call().await.reply(200, "{\"text\": \"a\"}\n{\"done\": true}");
    let frames = site.a.read("clp_1").await;
    assert_eq!((output(&frames).as_str(), outcome(&frames)), ("a", "CLIP_FAILED"));
}
