//! Erasing all of one user's data.

use std::fs;

use futures_util::future::join_all;

use crate::support::*;
use crate::uploads::with_upload;

on_every_backend!(all_of_a_user_goes_under_live_readers_and_jobs_and_nothing_of_another, it_takes_a_token_that_says_so);

pub async fn erase(node: &Client, user: &str) {
    node.login(json!({ "sub": user, "erase_user": true })).delete("user/data").await.ok();
}

async fn all_of_a_user_goes_under_live_readers_and_jobs_and_nothing_of_another(backend: Backend) {
    let site = backend.deploy_with_logins().await;
    let [ana, bo] = ["ana", "x:ana"].map(|sub| site.a.login(json!({ "sub": sub })));
    for (user, name) in [(&ana, "ana"), (&bo, "bo")] {
        user.upload("fil_1", 0, "named").await.ok();
        user.upload("fil_2", 0, "never named").await.ok();
        let request = with_upload(clip(&format!("clp_{name}"), json!([{ "text": "a" }, "wait", "echo"])), 1, 5);
        user.start(&with(request, "tags", json!(["red"]))).await.ok();
        user.stream(&format!("clp_{name}")).await.reach("streaming").await;
        user.publish(&envelope(&format!("pc-{name}"), 1)).await.ok();
    }
    // More than are looked up at once.
    for batch in 0..12 {
        let ana = &ana;
        join_all((0..50).map(|n| async move { ana.cancel(&format!("clp_{batch}_{n}"), None).await.ok() })).await;
    }
    let (mut list, mut session, mut running) =
        (ana.list(50, "red").await, ana.stream("pc-ana").await, ana.stream("clp_ana").await);
    session.message().await;
    running.reach("streaming").await;

    erase(&site.b, "ana").await;
    let store = site.backend.ends().0;
    assert_eq!(store.stored_bytes("ana").await.unwrap(), 0);
    for id in ["clp_ana", "pc-ana", "clp_0_0", "clp_11_49"] {
        assert_eq!(store.log(id).await.unwrap(), None);
    }
    assert_eq!(fs::read_dir(site.files.path().join("paperclip-uploads-v1")).unwrap().count(), 1);
    list.reach("clip_id", json!([])).await;
    assert_eq!(session.named("sync").await["head"], 0);
    running.all().await;
    until(async || site.script.stopped() == 1).await;
    erase(&site.a, "ana").await;

    site.script.release();
    assert_eq!(output(&bo.read("clp_bo").await), "anamed");
    assert_eq!(bo.read("pc-bo&live=false").await.len(), 1);
    assert_eq!(bo.list(50, "red").await.column("clip_id"), json!(["clp_bo"]));
    assert!(store.stored_bytes("x:ana").await.unwrap() > 2 * 4096);
}

async fn it_takes_a_token_that_says_so(backend: Backend) {
    let site = backend.deploy_with_logins().await;
    let ana = site.a.login(json!({ "sub": "ana", "write": ["*"], "erase_user": false }));
    ana.run(&clip("clp_1", json!([]))).await;
    ana.delete("user/data").await.refused(403, "CLIP_UNAUTHORIZED", "erase_user");
    site.a.delete("user/data").await.refused(401, "CLIP_UNAUTHORIZED", "");
    assert_eq!(outcome(&ana.read("clp_1").await), "completed");

    let open = site.backend.deploy().await;
    open.a.delete("user/data").await.refused(403, "CLIP_UNAUTHORIZED", "erase_user");
}
