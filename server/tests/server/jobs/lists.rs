//! What a list shows of a job whose worker writes by HTTP, and what erasing its user does to that worker.

use super::cluster::*;
use crate::erasing::erase;
use crate::support::*;

on_every_store!(
    a_row_follows_questions_and_output_that_is_taken_back,
    a_list_closes_at_a_shutdown,
    an_erased_user_s_worker_is_locked_out
);

async fn a_row_follows_questions_and_output_that_is_taken_back(storage: Storage) {
    let mut site = Cluster::start(storage, &[]).await;
    let mut list = site.a.list(50, "").await;
    site.begin("clp_1").await.write(json!([{ "progress": 10 }, { "ask": "send", "data": { "to": "bo" } }])).await;
    let question = json!([{ "id": "send", "data": { "to": "bo" } }]);
    list.reach("question", question.clone()).await;

    site.kill_and_boot().await;
    let mut list = site.a.list(50, "").await;
    assert_eq!((list.column("question"), list.column("progress")), (question, json!([10])));
    site.answer("clp_1", "send", json!(true)).await.ok();
    list.reach("question", json!([null])).await;

    let mut second = site.next_run().await;
    second.write(json!([{ "expected_chunks": 4 }, { "text": "a" }, { "reasoning": "b" }])).await;
    list.reach("progress", json!([50])).await;
    assert_eq!(list.column("status"), json!(["streaming"]));
    second.write(json!([{ "pause": true }])).await;
    list.reach("progress", json!([10])).await;
    assert_eq!(list.column("status"), json!(["processing"]));
    site.next_run().await.write(json!([{ "done": true }])).await;
    list.reach("status", json!(["completed"])).await;
}

async fn a_list_closes_at_a_shutdown(storage: Storage) {
    let mut site = Cluster::start(storage, &[]).await;
    let mut list = site.a.list(50, "").await;
    assert!(site.nodes.remove(0).terminate().await);
    // A connection that the exit had cut would be an error.
    assert_eq!(list.events.response.chunk().await.unwrap(), None);
}

async fn an_erased_user_s_worker_is_locked_out(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    site.a.start(&with(job("clp_1"), "model", "told")).await.ok();
    let mut writer = site.next_run().await;
    writer.write(json!([{ "text": "a" }])).await;

    erase(&site.a, "ana").await;
    assert!(writer.send(&json!([{ "text": "late" }])).await.status >= 400);
    assert!(site.hook.call().await.body.to_string().contains("CLIP_CANCELLED"));
    site.b.stream("clp_1").await.named("gone").await;
    assert!(site.b.list(50, "").await.rows.is_empty());
}
