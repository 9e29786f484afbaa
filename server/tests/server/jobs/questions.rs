//! A job that asks its user.

use futures_util::future::join_all;

use super::cluster::*;
use crate::support::*;

on_every_store!(
    a_question_waits_through_restarts_and_its_first_answer_wins,
    a_waiting_job_holds_no_place_and_its_time_stands_still,
    a_question_times_out_also_after_a_restart,
    a_cancel_closes_a_question_and_a_retry_asks_it_again,
    a_bad_answer_is_refused_and_the_question_stays,
    whoever_a_clip_is_shared_with_sees_neither_its_meta_nor_its_answers,
);

async fn a_question_waits_through_restarts_and_its_first_answer_wins(storage: Storage) {
    let mut site = Cluster::start(storage, &[]).await;
    site.begin("clp_1").await.write(json!([{ "text": "a" }, { "ask": "send", "data": { "text": "Send?" } }])).await;
    site.kill_and_boot().await;
    let mut reader = site.a.stream("clp_1").await;
    assert_eq!(reader.reach("question").await["question"], json!({ "id": "send", "data": { "text": "Send?" } }));

    let values = [json!(null), json!(false), json!({ "a": 1, "b": 2 })];
    let answers = join_all(values.iter().map(|value| site.answer("clp_1", "send", value.clone()))).await;
    let winner = &values[answers.iter().position(|answer| answer.status == 204).unwrap()];
    assert_eq!(answers.iter().filter(|answer| answer.status == 409).count(), 2);
    let answered = reader.message().await;
    assert_eq!((&answered["question_id"], answered.get("value")), (&json!("send"), Some(winner)));

    let mut second = site.next_run().await;
    assert_eq!(second.checkpoints, json!([{ "ask": "send", "value": winner }]));
    second.write(json!([{ "text": "lost" }])).await;
    second.write(json!([{ "pause": true }])).await;
    site.next_run().await.write(json!([{ "text": "b" }, { "done": true }])).await;
    site.answer("clp_1", "send", winner.clone()).await.ok();
    site.answer("clp_1", "send", json!("other")).await.refused(409, "CLIP_CONFLICT", "another answer");
    let types = json!(["handshake", "processing", "streaming", "question", "answered", "streaming", "completed"]);
    assert_eq!(column(&site.a.read("clp_1").await, "type"), types);
    assert!(site.worker.has_no_call());
}

async fn a_waiting_job_holds_no_place_and_its_time_stands_still(storage: Storage) {
    let site = Cluster::start(storage, &["--max-jobs", "1", "--job-ms", &SHORT_LEASE_MS.to_string()]).await;
    let mut first = site.begin("clp_1").await;
    site.a.start(&job("clp_2")).await.ok();
    site.a.stream("clp_2").await.reach("queued").await;
    first.write(json!([{ "ask": "go" }])).await;
    site.next_run().await;
    assert_eq!(outcome(&site.a.read("clp_2").await), "CLIP_TIMEOUT");

    site.answer("clp_1", "go", json!(1)).await.ok();
    site.next_run().await.write(json!([{ "done": true }])).await;
    assert_eq!(outcome(&site.a.read("clp_1").await), "completed");
}

async fn a_question_times_out_also_after_a_restart(storage: Storage) {
    let mut site = Cluster::start(storage, &["--question-ms", "1000"]).await;
    site.begin("clp_1").await.write(json!([{ "ask": "a", "timeout_ms": 0 }])).await;
    site.next_run().await.write(json!([{ "ask": "b" }])).await;
    site.kill_and_boot().await;
    let third = site.next_run().await;
    assert_eq!(third.checkpoints, json!([{ "ask": "a" }, { "ask": "b" }]));
    assert_eq!(site.a.stream("clp_1").await.reach("answered").await.get("value"), None);
    site.answer("clp_1", "a", json!(1)).await.refused(409, "CLIP_CONFLICT", "has run out");
    third.send(&json!([{ "ask": "a" }])).await.refused(400, "VALIDATION_FAILED", "id has been used");
}

async fn a_cancel_closes_a_question_and_a_retry_asks_it_again(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    site.begin("clp_1").await.write(json!([{ "step": "a" }, { "text": "x" }, { "ask": "go" }])).await;
    site.a.cancel("clp_1", None).await.ok();
    site.answer("clp_1", "go", json!(1)).await.refused(409, "CLIP_CONFLICT", "not waiting");
    site.retry("clp_1", 2).await.ok();
    let mut second = site.next_run().await;
    assert_eq!(column(&site.so_far("clp_1").await, "type"), json!(["handshake", "processing"]));
    second.write(json!([{ "ask": "go" }])).await;
    site.answer("clp_1", "go", json!(1)).await.ok();
}

async fn a_bad_answer_is_refused_and_the_question_stays(storage: Storage) {
    let site = Cluster::start(storage, &["--message-bytes", "100"]).await;
    site.begin("clp_1").await.write(json!([{ "ask": "go" }])).await;
    let without_value = json!({ "question_id": "go" });
    site.a.post_text("clp_1/answer", without_value.to_string()).await.refused(400, "VALIDATION_FAILED", "`value`");
    let strangers = site.stranger().post_text("clp_1/answer", with(without_value, "value", 1).to_string()).await;
    strangers.refused(404, "CLIP_NOT_FOUND", "unknown");
    site.answer("clp_1", "other", json!(1)).await.refused(409, "CLIP_CONFLICT", "not waiting");
    site.answer("clp_1", "go", "x".repeat(100).into()).await.refused(413, "CLIP_TOO_LARGE", "message_bytes");

    site.answer("clp_1", "go", json!({ "a": 1, "b": 2 })).await.ok();
    site.answer("clp_1", "go", json!({ "b": 2, "a": 1 })).await.ok();
    let too_large = json!([{ "ask": "next", "data": "x".repeat(100) }]);
    site.next_run().await.send(&too_large).await.refused(413, "CLIP_TOO_LARGE", "message_bytes");
}

async fn whoever_a_clip_is_shared_with_sees_neither_its_meta_nor_its_answers(storage: Storage) {
    let site = Cluster::start(storage, &[]).await;
    let private = json!({ "meta": "a, \"private\" }", "value": ["private"] });
    site.a.start(&with(job("clp_1"), "meta", private.clone())).await.ok();
    site.next_run().await.write(json!([{ "ask": "code", "data": { "value": 1 } }])).await;
    let guest = site.b.login(json!({ "sub": "guest", "read": ["clp_1"], "shared_by": "ana" }));
    let live = guest.stream("clp_1").await;
    site.answer("clp_1", "code", private.clone()).await.ok();
    site.next_run().await.write(json!([{ "text": "a" }, { "done": true }])).await;

    let mut frames = site.a.read("clp_1").await;
    let mut take = |place: usize, field| frames[place].as_object_mut().unwrap().remove(field);
    assert_eq!((take(0, "meta"), take(3, "value")), (Some(private.clone()), Some(private.clone())));
    assert_eq!(live.messages().await, frames);
    assert_eq!(site.b.login(json!({ "sub": "bo", "read": ["clp_1"] })).read("clp_1").await, frames);

    frames[0]["meta"] = private;
    let with_meta = site.b.login(json!({ "sub": "guest", "read": ["clp_1"], "shared_by": "ana", "show_meta": true }));
    assert_eq!(with_meta.read("clp_1").await, frames);
}
