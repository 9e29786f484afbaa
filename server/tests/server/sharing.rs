//! A token that names a clip may read it, and do nothing else with it.

use reqwest::Method;

use crate::support::*;
use crate::uploads::with_upload;

on_every_backend!(
    a_reader_follows_the_clip_live_and_is_refused_all_else,
    a_pattern_grants_no_clip,
    a_guest_has_no_jobs_of_its_own,
    a_guest_never_reads_another_user_s_clip_of_the_same_id,
    a_guest_reads_no_channel_and_no_session,
    the_guests_of_one_user_have_one_share_of_memory,
);

fn guest_claims() -> Value {
    json!({ "sub": "guest", "read": ["clp_1"], "shared_by": "ana" })
}

#[track_caller]
fn assert_read_only(answer: Answer) {
    assert_eq!(answer.refused(403, "CLIP_UNAUTHORIZED", "reading only")["reason"], "READ_ONLY");
}

async fn a_reader_follows_the_clip_live_and_is_refused_all_else(backend: Backend) {
    let site = backend.deploy_with_logins().await;
    let ana = site.a.login(json!({ "sub": "ana" }));
    ana.upload("fil_1", 0, "secret").await.ok();
    ana.start(&with_upload(clip("clp_1", json!([{ "text": "a" }, "wait", { "text": "b" }])), 1, 6)).await.ok();
    let mut streams = Vec::new();
    for claims in [guest_claims(), json!({ "sub": "bo", "read": ["clp_1"] })] {
        let reader = site.b.login(claims);
        let mut stream = reader.stream("clp_1").await;
        stream.reach("streaming").await;
        streams.push(stream);
        assert_read_only(reader.cancel("clp_1", None).await);
        assert_read_only(reader.delete("clp_1").await);
        assert_read_only(reader.get("clp_1/request").await);
        assert_read_only(reader.get("clp_1/attachments/0").await);
        assert_read_only(reader.post_text("clp_1/retry", r#"{"attempt":2}"#.into()).await);
        assert_read_only(reader.post_text("clp_1/answer", r#"{"question_id":"q","value":1}"#.into()).await);
    }
    assert!(site.b.login(json!({ "sub": "bo", "read": ["clp_1"] })).list(50, "").await.rows.is_empty());
    site.script.release();
    for stream in streams {
        assert_eq!(column(&stream.messages().await, "type"), json!(["streaming", "completed"]));
    }
}

async fn a_pattern_grants_no_clip(backend: Backend) {
    let site = backend.deploy_with_logins().await;
    site.a.login(json!({ "sub": "ana" })).run(&clip("clp_1", json!([]))).await;
    let patterns = json!({ "sub": "bo", "read": ["*", "clp_*", "clp_1*", "clp_11"], "write": ["clp_1"] });
    for claims in [patterns.clone(), with(patterns, "shared_by", "ana")] {
        let events = site.b.login(claims).stream("clp_1").await.all().await;
        assert_eq!((events.len(), &events[0].data["error"]["code"]), (1, &json!("CLIP_NOT_FOUND")));
    }
}

async fn a_guest_has_no_jobs_of_its_own(backend: Backend) {
    let site = backend.deploy_with_logins().await;
    site.a.login(json!({ "sub": "ana" })).run(&clip("clp_2", json!([]))).await;
    // Not even with the owner's name.
    let guest = site.b.login(with(with(with(guest_claims(), "sub", "ana"), "write", json!(["*"])), "erase_user", true));
    assert_read_only(guest.start(&clip("clp_3", json!([]))).await);
    assert_read_only(guest.cancel("clp_3", None).await);
    assert_read_only(guest.upload("fil_1", 0, "x").await);
    assert_read_only(guest.publish(&envelope("pc-1", 1)).await);
    assert_read_only(guest.send(&message("a", 1, "note", json!({}))).await);
    assert_read_only(guest.delete("user/data").await);
    assert_eq!(guest.stream("list.50").await.named("gone").await["error"]["reason"], "READ_ONLY");
    assert_eq!(guest.stream("clp_2").await.named("gone").await["error"]["code"], "CLIP_NOT_FOUND");
    assert_eq!(site.script.started(), 1);
}

async fn a_guest_never_reads_another_user_s_clip_of_the_same_id(backend: Backend) {
    let site = backend.deploy_with_logins().await;
    let [ana, bo] = ["ana", "bo"].map(|sub| site.a.login(json!({ "sub": sub })));
    let guest = site.b.login(guest_claims());
    ana.run(&clip("clp_1", json!(["fail_once"]))).await;
    let mut waiting = guest.stream("clp_1&retries=true").await;
    waiting.reach("error").await;

    ana.delete("clp_1").await.ok();
    bo.run(&clip("clp_1", json!([{ "text": "private" }]))).await;
    assert!(waiting.messages().await.is_empty());
    assert_eq!(guest.stream("clp_1").await.named("gone").await["error"]["code"], "CLIP_NOT_FOUND");
}

async fn a_guest_reads_no_channel_and_no_session(backend: Backend) {
    let site = backend.deploy_with_logins().await;
    site.a.login(json!({ "sub": "ana" })).publish(&envelope("pc-1", 1)).await.ok();
    let guest = site.b.login(json!({ "sub": "ana", "read": ["*"], "shared_by": "ana" }));
    assert!(guest.read("pc-1&live=false").await.is_empty());
    assert_eq!(guest.stream("chn_a").await.named("gone").await["error"]["code"], "CLIP_NOT_FOUND");
}

async fn the_guests_of_one_user_have_one_share_of_memory(backend: Backend) {
    let site =
        backend.deploy_with(|config| (config.jwt_secret, config.memory_bytes) = (Some(SECRET.into()), 4 << 20)).await;
    let open = async |claims| site.b.login(claims).request(Method::GET, "stream?cursor=pc-1").send().await.unwrap();
    // A share of 1 MiB holds fewer than 30 connections.
    let mut guests = Vec::new();
    for number in 0..40 {
        guests.push(open(with(guest_claims(), "sub", format!("guest {number}"))).await);
    }
    assert_eq!(guests[0].status(), 200);
    assert_eq!(guests[39].status(), 429);
    assert_eq!(open(json!({ "sub": "ana" })).await.status(), 200);
    assert_eq!(open(with(guest_claims(), "shared_by", "bo")).await.status(), 200);
}
