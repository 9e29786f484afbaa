//! The binary: how it starts, dies and stops.

use std::fs;

use tempfile::TempDir;

use crate::sessions::drop_file;
use crate::support::*;

/// A job of the analyzer that takes `pace_ms` over each frame.
fn analysis(id: &str, pace_ms: u64) -> Value {
    let text: String =
        (0..200).map(|number| format!("Sentence {number} tells of topic{} at some length. ", number % 17)).collect();
    json!({ "clip_id": id, "model": "analyzer", "messages": [{ "role": "user", "content": text }], "options": { "pace_ms": pace_ms } })
}

#[tokio::test]
async fn after_sigkill_all_that_was_seen_is_there_and_running_clips_are_interrupted() {
    in_time(async {
        let folder = TempDir::new().unwrap();
        let args = ["--sessions-dir", "inbox", "--lease-ms", "600000"];
        let server = Process::start(folder.path(), &args).await;
        let finished = server.client.run(&analysis("clp_done", 0)).await;
        server.client.publish(&envelope("pc-1", "before")).await.ok();
        server.client.start(&analysis("clp_1", 1000)).await.ok();
        let mut reader = server.client.stream("clp_1:0").await;
        let epoch = reader.named("sync").await["epoch"].take();
        let mut seen = vec![reader.message().await, reader.message().await, reader.message().await];
        server.kill().await;
        seen.extend(reader.messages().await);
        drop_file(&folder.path().join("inbox"), "pc-1.a.json", envelope("pc-1", "while down"));

        let server = Process::start(folder.path(), &args).await;
        let mut reader = server.client.stream("clp_1:0").await;
        assert_eq!(reader.named("sync").await["epoch"], epoch);
        let frames = reader.messages().await;
        assert_eq!((&frames[..seen.len()], outcome(&frames)), (&seen[..], "CLIP_INTERRUPTED"));
        assert_eq!(server.client.read("clp_done:0").await, finished);
        assert_eq!(server.client.publish(&envelope("pc-1", "before")).await.ok()["seq"], 1);
        assert_eq!(server.client.stream("pc-1:1").await.message().await["payload"]["data"], "while down");
    })
    .await
}

#[tokio::test]
async fn sigterm_with_streams_open_exits_after_its_drain_and_no_client_reads_a_success() {
    in_time(async {
        let folder = TempDir::new().unwrap();
        let server = Process::start(folder.path(), &["--max-jobs", "1", "--drain-ms", "100"]).await;
        let mut readers = Vec::new();
        for (id, status) in [("clp_1", "processing"), ("clp_2", "queued")] {
            server.client.start(&analysis(id, 1000)).await.ok();
            let mut reader = server.client.stream(id).await;
            reader.reach(status).await;
            readers.push(reader);
        }
        let endless = server.client.stream("chn_a:0").await;
        for number in 0..12 {
            server.client.publish(&envelope("pc-1", number.to_string().repeat(500_000))).await.ok();
        }
        let _paused = server.client.stream("pc-1:0").await;

        assert!(server.terminate().await);
        // The queued job is left to the next process.
        assert!(readers.pop().unwrap().messages().await.is_empty());
        assert_eq!(outcome(&readers.pop().unwrap().messages().await), "CLIP_INTERRUPTED");
        assert!(endless.messages().await.is_empty());
        let log = fs::read_to_string(folder.path().join("server.log")).unwrap();
        let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(lines.iter().any(|line| line["clip_id"] == "clp_1" && line["outcome"] == "CLIP_INTERRUPTED"), "{log}");
    })
    .await
}

#[tokio::test]
async fn a_wrong_setting_stops_the_start_and_says_why() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let complaint = async |command: &mut tokio::process::Command, words: &str| {
        let output = in_time(command.output()).await.unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && output.stdout.is_empty() && stderr.contains(words), "{stderr}");
    };
    complaint(&mut binary(folder, &["--host", "0.0.0.0"]), "set PAPERCLIP_JWT_SECRET").await;
    complaint(binary(folder, &[]).env("PAPERCLIP_JWT_SECRET", ""), "secret is empty").await;
    complaint(binary(folder, &[]).env("PAPERCLIP_HEARTBEAT_MS", "0"), "--heartbeat-ms").await;
    for (flag, address) in [("--allow-origin", "*"), ("--public-url", "localhost:3000"), ("--upstream", "127.0.0.1:1")]
    {
        complaint(&mut binary(folder, &[flag, address]), "needs a scheme").await;
    }
    complaint(&mut binary(folder, &["--allow-origin", "https://*.example.com"]), "wildcard").await;
    complaint(&mut binary(folder, &["--schemas", "missing"]), "schemas folder missing").await;

    let server = Process::start(folder, &[]).await;
    complaint(&mut binary(folder, &[]), "another server is using it").await;
    fs::create_dir(folder.join("agents")).unwrap();
    let remote = json!({ "emits": { "note": { "$ref": format!("{}/api/v1/clip/hello", server.client.url) } } });
    fs::write(folder.join("agents/ocr.json"), remote.to_string()).unwrap();
    complaint(&mut binary(folder, &["--data-dir", "other", "--schemas", "agents"]), "ocr.json: emits.note").await;
    for (field, words) in [("publicKey", "write `public_key`"), ("accept", "write `accepts`")] {
        fs::write(folder.join("agents/ocr.json"), json!({ field: {} }).to_string()).unwrap();
        complaint(&mut binary(folder, &["--data-dir", "other", "--schemas", "agents"]), words).await;
    }

    server.kill().await;
    let database = rusqlite::Connection::open(folder.join("paperclip-data/paperclip.sqlite")).unwrap();
    database.pragma_update(None, "user_version", 99).unwrap();
    drop(database);
    complaint(&mut binary(folder, &[]), "format 99").await;
}

#[tokio::test]
async fn the_log_names_a_refused_origin_once_with_its_cure() {
    let folder = TempDir::new().unwrap();
    let server = Process::start(folder.path(), &[]).await;
    let page = server.client.header("origin", "https://app.example").header("access-control-request-method", "POST");
    for _ in 0..3 {
        let preflight = Answer::of(page.request(reqwest::Method::OPTIONS, "start")).await;
        assert!(!preflight.body.to_string().contains("--allow-origin"));
    }
    let log = fs::read_to_string(folder.path().join("server.log")).unwrap();
    let warnings: Vec<_> = log.lines().filter(|line| line.contains("https://app.example")).collect();
    assert!(matches!(warnings[..], [line] if line.contains("WARN") && line.contains("--allow-origin")), "{log}");
}
