//! A damaged log fails only itself, says so, and can be erased.

use futures_util::future::join_all;
use paperclip_server::store::{Append, Appended, Header, NewLog, StateRule, StoreFault};
use tempfile::TempDir;

use crate::support::*;

const IDS: [&str; 4] = ["clp_header", "clp_hole", "clp_garbage", "clp_intact"];

async fn write_clips(site: &Deployment) {
    for id in IDS {
        site.a.run(&clip(id, json!([{ "text": "a" }]))).await;
    }
}

/// Each damaged clip comes with the number of its frames that are still whole.
async fn only_the_damaged_fail(site: &Deployment, damaged: [(&str, usize); 3]) {
    let cursors = IDS.join(":0&cursor=");
    let jobs = join_all(
        (0..20).map(async |number| site.a.run(&clip(&format!("clp_{number}"), json!([{ "count": 9 }]))).await),
    );
    let readers = join_all((0..20).map(async |_| site.b.stream(&cursors).await.all().await));
    let (jobs, readers) = tokio::join!(jobs, readers);
    assert!(jobs.iter().all(|frames| outcome(frames) == "completed"));
    for events in readers {
        let frames_of = |id| events.iter().filter(|event| event.data["clip_id"] == id).count();
        assert_eq!(frames_of("clp_intact"), 4);
        for (id, whole) in damaged {
            let gone = events.iter().find(|event| event.name == "gone" && event.data["stream"] == id).expect(id);
            assert_eq!((frames_of(id), &gone.data["error"]["reason"]), (whole, &json!("STORAGE_DAMAGED")), "{id}");
        }
    }
    for (id, _) in damaged {
        site.a.delete(id).await.ok();
        assert_eq!(outcome(&site.a.run(&clip(id, json!([]))).await), "completed");
    }
}

/// Changes the database of a server that has been killed.
async fn edit_database(folder: &TempDir, write: impl AsyncFnOnce(&Client, &Worker), sql: &str) -> Backend {
    let worker = Worker::start().await;
    let server = Process::start(folder.path(), &worker.flags(&["--data-dir", "."])).await;
    write(&server.client, &worker).await;
    server.kill().await;
    rusqlite::Connection::open(folder.path().join("paperclip.sqlite")).unwrap().execute_batch(sql).unwrap();
    Backend::sqlite_in(folder.path())
}

#[tokio::test]
async fn in_sqlite() {
    in_time(async {
        let folder = TempDir::new().unwrap();
        let write = async |client: &Client, worker: &Worker| {
            worker.release();
            for id in IDS {
                client.run(&work(id, 1)).await;
            }
        };
        let sql = "UPDATE logs SET header = '{\"own' WHERE id = 'clp_header';
                   DELETE FROM segments WHERE first > 1 AND log = (SELECT key FROM logs WHERE id = 'clp_hole');
                   UPDATE segments SET lines = x'0a0a0a'
                   WHERE first > 1 AND log = (SELECT key FROM logs WHERE id = 'clp_garbage');
                   INSERT INTO leases VALUES ('not a lease', 0)";
        let site = edit_database(&folder, write, sql).await.deploy().await;
        only_the_damaged_fail(&site, [("clp_header", 0), ("clp_hole", 1), ("clp_garbage", 1)]).await;
    })
    .await
}

#[tokio::test]
async fn in_redis() {
    in_time(async {
        let redis = Redis::start().await;
        let site = Backend::on_redis(&redis).await.deploy().await;
        write_clips(&site).await;
        redis.command(&["HSET", "paperclip:v1:0:log:clp_header", "head", "x"]).await;
        redis.command(&["XDEL", "paperclip:v1:0:messages:clp_hole", "3-0"]).await;
        redis.command(&["SET", "paperclip:v1:0:messages:clp_garbage", "x"]).await;
        only_the_damaged_fail(&site, [("clp_header", 0), ("clp_hole", 2), ("clp_garbage", 0)]).await;

        site.a.start(&clip("clp_running", json!(["wait", { "text": "a" }]))).await.ok();
        let mut reader = site.b.stream("clp_running").await;
        reader.reach("processing").await;
        redis.command(&["SET", "paperclip:v1:0:messages:clp_running", "x"]).await;
        site.script.release();
        assert_eq!(reader.reach("error").await["error"]["reason"], "STORAGE_DAMAGED");
    })
    .await
}

#[tokio::test]
async fn a_damaged_clip_that_was_running_does_not_stop_the_recovery_of_others() {
    in_time(async {
        let folder = TempDir::new().unwrap();
        let write = async |client: &Client, _: &Worker| {
            for id in ["clp_header", "clp_intact"] {
                client.start(&work(id, 1)).await.ok();
                client.stream(id).await.reach("streaming").await;
            }
        };
        let site =
            edit_database(&folder, write, "UPDATE logs SET header = 7 WHERE id = 'clp_header'").await.deploy().await;
        let frames = site.a.read("clp_intact").await;
        assert_eq!((output(&frames).len(), outcome(&frames)), (1000, "CLIP_INTERRUPTED"));
        until(async || site.backend.ends().0.lapsed().await.unwrap().is_empty()).await;
    })
    .await
}

#[tokio::test]
async fn a_write_that_fails_half_way_is_undone_and_its_batch_is_not() {
    let folder = TempDir::new().unwrap();
    let sql =
        "CREATE TRIGGER bad BEFORE INSERT ON keys WHEN new.key = 'key 25' BEGIN SELECT raise(ABORT, 'bad row'); END";
    let backend = edit_database(&folder, async |_, _| {}, sql).await;
    let (store, _) = backend.ends();
    let log = store.create("x", NewLog { header: Header::default(), ..NewLog::default() }).await.unwrap().unwrap();
    let append = |number: u64| Append {
        epoch: log.epoch.clone(),
        messages: vec![format!("{{\"n\":{number}}}").into()],
        key: Some(format!("key {number}")),
        state: Some((format!("agent {number}"), StateRule::Reset(0))),
        ..Append::default()
    };
    let mut answers = join_all((0..50).map(|number| store.append("x", append(number)))).await;
    assert_eq!(StoreFault::of(&answers.remove(25).unwrap_err()), None);
    assert!(answers.into_iter().map(Result::unwrap).eq((1..50).map(Appended::At)));
    assert_eq!(store.snapshot("x").await.unwrap().unwrap().1.len(), 49);
}
