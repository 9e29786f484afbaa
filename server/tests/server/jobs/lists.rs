//! What a list shows of a job whose worker writes by HTTP, and what erasing its user does to that worker.

use super::cluster::*;
use crate::erasing::erase;
use crate::support::*;

on_every_store!(
    a_row_follows_questions_and_output_that_is_taken_back,
    a_list_closes_at_a_shutdown,
    an_erased_user_s_worker_is_locked_out,
    nothing_of_an_erased_user_is_stored_once_the_server_says_so,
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

async fn nothing_of_an_erased_user_is_stored_once_the_server_says_so(storage: Storage) {
    let mut site = Cluster::start(storage, &[]).await;
    let user = site.a.login(json!({ "sub": "forget-me" }));
    user.upload("fil_1", 0, "forget-me").await.ok();
    user.publish(&envelope("pc-1", "forget-me")).await.ok();
    let mut writers = Vec::new();
    for id in ["clp_done", "clp_asking", "clp_running"] {
        let request = json!({ "clip_id": id, "model": "research", "input": "forget-me", "tags": ["forget-me"] });
        user.start(&with(request, "meta", "forget-me")).await.ok();
        writers.push(site.next_run().await);
    }
    // Another user's running job keeps the journal from being cut.
    site.begin("clp_other").await.write(json!([{ "text": "a" }])).await;
    writers[0].write(json!([{ "done": true, "result": "forget-me" }])).await;
    writers[1].write(json!([{ "ask": "send", "data": "forget-me" }])).await;
    writers[2].write(json!([{ "progress": 1, "message": "forget-me" }])).await;

    erase(&site.b, "forget-me").await;
    site.kill().await;
    let stored = match &site.redis {
        Some(redis) => std::fs::read(redis.save().await).unwrap(),
        None => {
            // The copy has every row, and none of the freed pages.
            let copy = site.folder.path().join("copy.sqlite");
            let database =
                rusqlite::Connection::open(site.folder.path().join("paperclip-data/paperclip.sqlite")).unwrap();
            database.execute("VACUUM INTO ?", [copy.to_str().unwrap()]).unwrap();
            std::fs::read(copy).unwrap()
        }
    };
    let stored = String::from_utf8_lossy(&stored);
    assert_eq!((stored.contains("clp_other"), stored.contains("forget-me")), (true, false));
}
