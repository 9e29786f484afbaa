//! Each user's clips, newest first.

use crate::support::*;

on_every_backend!(
    a_list_follows_starts_progress_endings_and_removals_from_any_node,
    a_list_has_only_its_user_s_clips_and_only_those_of_its_tag,
    a_row_holds_a_small_request_and_no_large_one,
    only_what_has_changed_is_sent,
    a_clip_leaves_its_lists_when_it_expires,
    a_bad_list_is_refused_and_one_that_is_too_large_is_gone,
    open_lists_count_against_their_user_s_memory_by_their_limits,
);

fn tagged(id: &str, tags: Value) -> Value {
    with(clip(id, json!([])), "tags", tags)
}

async fn a_list_follows_starts_progress_endings_and_removals_from_any_node(backend: Backend) {
    let site = backend.deploy().await;
    let mut list = site.b.list(2, "").await;
    assert!(list.rows.is_empty());

    site.a.start(&clip("clp_1", json!(["wait", { "progress": 41.9 }, "wait", { "text": "a" }, "wait"]))).await.ok();
    list.reach("status", json!(["processing"])).await;
    site.script.release();
    list.reach("progress", json!([41])).await;
    site.script.release();
    list.reach("status", json!(["streaming"])).await;
    site.a.cancel("clp_1", None).await.ok();
    list.reach("status", json!(["cancelled"])).await;
    assert_eq!(list.column("progress"), json!([41]));

    let failing = clip("clp_2", json!(["fail_once"]));
    site.a.run(&failing).await;
    list.reach("status", json!(["error", "cancelled"])).await;
    let created_at = list.column("created_at");
    site.a.run(&with(failing, "attempt", 2)).await;
    list.reach("status", json!(["completed", "cancelled"])).await;
    assert_eq!((list.column("created_at"), list.column("progress")), (created_at, json!([100, 41])));

    // A cancel that has no start is no job.
    site.a.cancel("clp_never", None).await.ok();
    site.a.run(&clip("clp_3", json!([]))).await;
    list.reach("clip_id", json!(["clp_3", "clp_2"])).await;
    site.a.delete("clp_2").await.ok();
    list.reach("clip_id", json!(["clp_3", "clp_1"])).await;
}

async fn a_list_has_only_its_user_s_clips_and_only_those_of_its_tag(backend: Backend) {
    let site = backend.deploy_with_logins().await;
    // Neither name may be taken for the other with a tag.
    let [ana, other] = ["ana", "ana:red"].map(|sub| site.a.login(json!({ "sub": sub, "read": ["*"] })));
    let odd = "a/b \"é\u{0}😀";
    ana.run(&tagged("clp_1", json!(["red", odd, "red"]))).await;
    ana.run(&tagged("clp_2", json!(["Red"]))).await;
    other.run(&tagged("clp_3", json!(["red"]))).await;
    ana.publish(&envelope("pc-1", 1)).await.ok();

    assert_eq!(ana.list(50, "").await.column("clip_id"), json!(["clp_2", "clp_1"]));
    assert_eq!(ana.list(50, odd).await.column("tags"), json!([["red", odd, "red"]]));
    assert_eq!(other.list(50, "").await.column("clip_id"), json!(["clp_3"]));
    assert!(ana.list(0, "").await.rows.is_empty());

    let mut red = ana.list(50, "red").await;
    assert_eq!((red.column("clip_id"), &red.sync["user"]), (json!(["clp_1"]), &json!("ana")));
    ana.delete("clp_1").await.ok();
    other.run(&tagged("clp_1", json!(["red"]))).await;
    red.reach("clip_id", json!([])).await;
    assert!(ana.list(50, odd).await.rows.is_empty());
}

async fn a_row_holds_a_small_request_and_no_large_one(backend: Backend) {
    let site = backend.deploy().await;
    let file = json!({ "name": "a.txt", "mime_type": "text/plain", "data": "QUFB".repeat(10_000) });
    site.a.run(&with(with(clip("clp_1", json!([])), "file_attachments", json!([file])), "meta", "small")).await;
    site.a.run(&with(with(clip("clp_2", json!([])), "input", "x".repeat(16 << 10)), "meta", "large")).await;
    let list = site.b.list(50, "").await;
    assert_eq!(list.column("meta"), json!(["large", "small"]));
    assert_eq!(list.column("request"), json!([null, site.a.get("clp_1/request").await.ok()]));
}

async fn only_what_has_changed_is_sent(backend: Backend) {
    let site = backend.deploy().await;
    site.a.run(&clip("clp_1", json!([]))).await;
    let mut list = site.b.list(50, "").await;
    site.a.run(&clip("clp_2", json!([]))).await;
    list.reach("status", json!(["completed", "completed"])).await;
    assert!(list.sync["rows"][0].is_object() && list.sync["rows"][1].is_u64());

    let cursor = format!("{}:9:{}&live=false", list_id(50, ""), list.sync["epoch"].as_str().unwrap());
    let again = site.a.stream(&cursor).await.all().await;
    assert_eq!((again.len(), &again[0].data["rows"], &again[0].data["head"]), (1, &json!([0, 1]), &json!(1)));
    site.a.delete("clp_2").await.ok();
    assert_eq!(site.a.stream(&cursor).await.named("sync").await["rows"][0]["clip_id"], "clp_1");
}

async fn a_clip_leaves_its_lists_when_it_expires(backend: Backend) {
    let site = backend.deploy_with(|config| config.retention_ms = 1000).await;
    site.a.start(&with(clip("clp_1", json!(["wait"])), "tags", json!(["red"]))).await.ok();
    let mut list = site.b.list(50, "red").await;
    assert_eq!(list.column("clip_id"), json!(["clp_1"]));
    site.script.release();
    list.reach("clip_id", json!([])).await;
}

async fn a_bad_list_is_refused_and_one_that_is_too_large_is_gone(backend: Backend) {
    let site = backend.deploy_with(|config| config.message_bytes = 1 << 20).await;
    for id in ["list.", "list.-1", "list.5.*", "list.5._w", "list.5..a.b"] {
        site.a.get(&format!("stream?cursor={id}")).await.refused(400, "VALIDATION_FAILED", "");
    }
    site.a.get("stream?cursor=list.1001").await.refused(413, "CLIP_TOO_LARGE", "list_rows");

    for number in 0..9 {
        site.a.start(&with(clip(&format!("clp_{number}"), json!([])), "meta", "x".repeat(1_000_000))).await.ok();
    }
    assert_eq!(site.a.stream("list.9").await.named("gone").await["error"]["code"], "CLIP_TOO_LARGE");
    assert_eq!(site.a.list(1, "").await.column("clip_id"), json!(["clp_8"]));
}

async fn open_lists_count_against_their_user_s_memory_by_their_limits(backend: Backend) {
    let site =
        backend.deploy_with(|config| (config.jwt_secret, config.memory_bytes) = (Some(SECRET.into()), 8 << 20)).await;
    let [ana, bo] = ["ana", "bo"].map(|sub| site.a.login(json!({ "sub": sub })));
    let lists = |limit| Vec::from_iter((0..5).map(|name| format!("list.{limit}..{name}"))).join("&cursor=");
    let _open = ana.stream(&lists(1000)).await;
    let more = format!("stream?live=false&cursor={}", lists(1000));
    ana.get(&more).await.refused(429, "CLIP_RATE_LIMITED", "your share");
    ana.stream(&lists(50)).await.named("sync").await;
    bo.stream(&lists(1000)).await.named("sync").await;
}
