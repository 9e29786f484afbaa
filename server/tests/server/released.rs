//! What version 0.1.0 stored opens whole.
//!
//! `samples/0.1.0` has that server's data folder and Redis dump, taken after it was killed while `clp_running` ran. In the
//! dump, the leases' deadlines were set to 0 so that no clock matters. The JSON files hold what it was sent, what it
//! answered, and the messages that it served.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::erasing::erase;
use crate::support::*;
use crate::uploads::with_upload;

pub fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/0.1.0").join(name)
}

pub fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        fs::copy(from, to).unwrap();
        return;
    }
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        copy(&entry.path(), &to.join(entry.file_name()));
    }
}

async fn opens_whole(backend: Backend, recording: &str) {
    let site =
        backend.deploy_with(|config| (config.jwt_secret, config.retention_ms) = (Some(SECRET.into()), 1 << 50)).await;
    copy(&sample("data/paperclip-uploads-v1"), &site.files.path().join("paperclip-uploads-v1"));
    let ana = site.a.login(json!({ "sub": "ana", "read": ["chn_*"], "write": ["chn_*"] }));
    let recording: Value = serde_json::from_slice(&fs::read(sample(recording)).unwrap()).unwrap();

    for post in recording["posts"].as_array().unwrap() {
        let answer = ana.post_text(post["path"].as_str().unwrap(), post["body"].as_str().unwrap().into()).await;
        assert_eq!(answer.ok(), post["answer"]);
    }
    assert_eq!(site.script.started(), 0);
    assert_eq!(outcome(&ana.read("clp_running").await), "CLIP_INTERRUPTED");
    for (cursor, lines) in recording["streams"].as_object().unwrap() {
        let parse = |line: &Value| serde_json::from_str(line.as_str().unwrap()).unwrap();
        let served: Vec<Value> = lines.as_array().unwrap().iter().map(parse).collect();
        let mut messages = ana.read(&format!("{cursor}&live=false")).await;
        messages.pop_if(|_| cursor == "clp_running:0");
        assert!(!served.is_empty());
        assert_eq!(messages, served);
    }
    assert_eq!(ana.stream("chn_a:0").await.named("sync").await["snapshot"][0]["payload"]["state"], "ready");
    site.b.login(json!({ "sub": "bo" })).stream("clp_done").await.named("gone").await;

    let list = ana.list(50, "").await;
    assert_eq!(list.column("clip_id"), json!(["clp_running", "clp_done"]));
    assert_eq!(list.column("status"), json!(["error", "completed"]));
    let handshake = &ana.read("clp_done").await[0];
    assert_eq!((&list.rows[1]["created_at"], &list.rows[1]["meta"]), (&handshake["timestamp"], &handshake["meta"]));
    let shared = &site.b.login(json!({ "sub": "bo", "read": ["clp_done"] })).read("clp_done").await[0];
    assert_eq!((shared.get("meta"), handshake["meta"].is_null()), (None, false));

    assert_eq!(output(&ana.run(&with_upload(clip("clp_new", json!(["echo"])), 1, 8)).await), "uploaded");
    for id in ["clp_done", "clp_new"] {
        ana.delete(id).await.ok();
    }
    let store = site.backend.ends().0;
    erase(&site.b, "ana").await;
    for id in ["clp_running", "clp_cancelled", "pc-1"] {
        assert_eq!(store.log(id).await.unwrap(), None);
    }
    assert_eq!(store.stored_bytes("ana").await.unwrap(), 0);
}

#[tokio::test]
async fn a_data_folder() {
    let folder = TempDir::new().unwrap();
    copy(&sample("data"), folder.path());
    let backend = Backend::sqlite_in(folder.path());
    assert_eq!(backend.ends().0.stored_bytes("ana").await.unwrap(), 970);
    in_time(opens_whole(backend, "sqlite.json")).await
}

#[tokio::test]
async fn a_redis_dump() {
    let folder = TempDir::new().unwrap();
    copy(&sample("dump.rdb"), &folder.path().join("dump.rdb"));
    let redis = Redis::start_in(folder).await;
    in_time(opens_whole(Backend::on_redis(&redis).await, "redis.json")).await
}
