//! `paperclip-server backup`, and a server that starts on its copy.

use std::fs;
use std::path::Path;

use reqwest::Method;
use tempfile::TempDir;

use super::cluster::*;
use crate::released::{copy, sample};
use crate::support::*;
use crate::uploads::with_upload;

/// What the command complains of, if it fails.
async fn back_up(folder: &Path, args: &[&str]) -> Result<(), String> {
    let output = binary(folder, &[&["backup"], args].concat()).output().await.unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

async fn restore(site: &mut Cluster) {
    site.kill().await;
    let data = site.folder.path().join("paperclip-data");
    fs::remove_dir_all(&data).unwrap();
    copy(&site.folder.path().join("backups/first"), &data);
    site.boot().await;
}

async fn epoch(site: &Cluster, id: &str) -> Value {
    site.a.stream(id).await.named("sync").await["epoch"].take()
}

#[tokio::test]
async fn a_backup_that_is_made_under_writes_has_all_that_came_before_it() {
    in_time(async {
        let mut site = Cluster::start(Storage::Sqlite, &[]).await;
        site.a.upload("fil_1", 0, "[1,").await.ok();
        site.a.upload("fil_1", 1, "2]").await.ok();
        site.a.start(&with_upload(job("clp_done"), 2, 5)).await.ok();
        // Large enough for the copy to take several steps.
        let text = "0123456789".repeat(200_000);
        site.next_run().await.write(json!([{ "text": text }, { "done": true }])).await;
        site.begin("clp_asking").await.write(json!([{ "ask": "go" }])).await;
        let mut writer = site.begin("clp_running").await;
        writer.write(json!([{ "text": "0 " }])).await;
        let mut epochs = vec![epoch(&site, "clp_running").await];
        let finished_epoch = epoch(&site, "clp_done").await;

        let mut written = String::from("0 ");
        let folder = site.folder.path().to_owned();
        let backup = tokio::spawn(async move { back_up(&folder, &["backups/first"]).await });
        while !backup.is_finished() {
            let word = format!("{} ", written.len());
            writer.write(json!([{ "text": word }])).await;
            written += &word;
        }
        assert_eq!(backup.await.unwrap(), Ok(()));
        writer.write(json!([{ "text": "later" }])).await;
        assert!(back_up(site.folder.path(), &["backups/first"]).await.unwrap_err().contains("exists already"));
        assert_eq!(fs::read_dir(site.folder.path().join("backups")).unwrap().count(), 1);

        // Each restore begins another history, and a plain restart does not.
        for _ in 0..2 {
            restore(&mut site).await;
            let restored = epoch(&site, "clp_running").await;
            assert!(!epochs.contains(&restored));
            site.kill_and_boot().await;
            assert_eq!(epoch(&site, "clp_running").await, restored);
            epochs.push(restored);
        }
        assert_eq!(epoch(&site, "clp_done").await, finished_epoch);
        assert!(output(&site.a.read("clp_done").await) == text);
        let attachment = site.a.request(Method::GET, "clp_done/attachments/0").send().await.unwrap();
        assert_eq!(attachment.text().await.unwrap(), "[1,2]");
        let kept = output(&site.so_far("clp_running").await);
        assert!(kept.starts_with("0 ") && written.starts_with(&kept), "{kept}");
        site.answer("clp_asking", "go", json!(1)).await.ok();
        assert_eq!(site.next_run().await.checkpoints, json!([{ "ask": "go", "value": 1 }]));

        site.kill().await;
        let database = rusqlite::Connection::open(site.folder.path().join("paperclip-data/paperclip.sqlite")).unwrap();
        assert_eq!(database.pragma_query_value(None, "integrity_check", |row| row.get::<_, String>(0)).unwrap(), "ok");
    })
    .await
}

#[tokio::test]
async fn a_stopped_folder_of_the_first_release_is_backed_up_without_being_migrated() {
    in_time(async {
        let folder = TempDir::new().unwrap();
        let folder = folder.path();
        assert!(back_up(folder, &["copy", "--data-dir", "."]).await.unwrap_err().contains("no paperclip.sqlite"));
        copy(&sample("data"), &folder.join("old"));
        assert_eq!(back_up(folder, &["copy", "--data-dir", "old"]).await, Ok(()));

        for name in ["old", "copy"] {
            let database = rusqlite::Connection::open(folder.join(name).join("paperclip.sqlite")).unwrap();
            assert_eq!(database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).unwrap(), 1);
        }
        let server = Process::start(folder, &["--data-dir", "copy", "--retention-ms", "1000000000000000"]).await;
        assert_eq!(outcome(&server.client.read("clp_running").await), "CLIP_INTERRUPTED");
    })
    .await
}
