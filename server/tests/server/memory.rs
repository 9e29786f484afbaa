//! What callers and backends can make the server hold.

use futures_util::future::join_all;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::support::*;

on_every_backend!(
    stalled_bodies_count_from_their_first_byte,
    a_body_of_no_declared_length_counts_as_it_grows,
    readers_take_turns_when_their_pages_do_not_fit,
    endless_progress_is_thinned_or_counted,
);

/// Begins a start of this length, and never finishes it.
pub async fn stall(client: &Client, bytes: usize) -> TcpStream {
    let request = client.request(reqwest::Method::POST, "start").build().unwrap();
    let login = request.headers().get("authorization").map_or("", |value| value.to_str().unwrap());
    let mut socket = TcpStream::connect(client.url.strip_prefix("http://").unwrap()).await.unwrap();
    let head = format!(
        "POST /api/v1/clip/start HTTP/1.1\r\nhost: localhost\r\nauthorization: {login}\r\n\
         content-type: application/json\r\ncontent-length: {bytes}\r\n\r\n{{"
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    socket
}

pub fn large(id: &str, bytes: usize) -> Value {
    with(clip(id, json!([])), "padding", "x".repeat(bytes))
}

async fn stalled_bodies_count_from_their_first_byte(backend: Backend) {
    let site = backend.deploy_with(|config| config.memory_bytes = 8 << 20).await;
    let stalled = join_all((0..40).map(|_| stall(&site.a, 1 << 20))).await;
    let request = large("clp_large", 2 << 20);
    until(async || site.a.start(&request).await.status == 429).await;
    site.a.start(&request).await.refused(429, "CLIP_RATE_LIMITED", "memory_bytes");
    assert_eq!(outcome(&site.a.run(&clip("clp_small", json!([{ "count": 100 }]))).await), "completed");
    drop(stalled);
    until(async || site.a.start(&request).await.status == 202).await;
}

async fn a_body_of_no_declared_length_counts_as_it_grows(backend: Backend) {
    let site = backend.deploy_with(|config| config.memory_bytes = 8 << 20).await;
    let send = async |bytes| {
        let body = reqwest::Body::wrap_stream(futures_util::stream::iter([Ok::<_, std::io::Error>(
            large("clp_1", bytes).to_string(),
        )]));
        let request = site.a.request(reqwest::Method::POST, "start").header("content-type", "application/json");
        Answer::of(request.header("accept", "application/json").body(body)).await
    };
    site.a.start(&with(large("clp_held", 4 << 20), "options", json!({ "steps": ["wait"] }))).await.ok();
    send(4 << 20).await.refused(429, "CLIP_RATE_LIMITED", "memory_bytes");
    send(1 << 20).await.ok();
}

async fn readers_take_turns_when_their_pages_do_not_fit(backend: Backend) {
    let site = backend.deploy_with(|config| config.memory_bytes = 16 << 20).await;
    for number in 0..3 {
        site.a.publish(&envelope("pc-1", number.to_string().repeat(1_000_000))).await.ok();
    }
    let read = async |_| site.b.stream("pc-1:0&live=false").await.response.bytes().await.unwrap();
    let bodies = join_all((0..30).map(read)).await;
    assert!(bodies[0].len() > 3_000_000 && bodies.iter().all(|body| *body == bodies[0]));
}

async fn endless_progress_is_thinned_or_counted(backend: Backend) {
    let site = backend.deploy_with(|config| config.output_bytes = 1000).await;
    for (id, step, ending) in [("clp_1", "same_progress", "completed"), ("clp_2", "new_progress", "CLIP_TOO_LARGE")] {
        let frames = site.a.run(&clip(id, json!([{ step: 100_000 }]))).await;
        assert!(frames.len() < 1100 && outcome(&frames) == ending, "{} frames", frames.len());
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn json_that_is_only_passed_on_takes_a_few_times_its_size() {
    let objects = format!("[{}]", vec![r#"{"a":1}"#; 490_000].join(","));
    for (path, request) in [
        ("start", with(work("clp_ID", 0), "options", json!({ "rows": "DATA" }))),
        ("/api/agent/publish", envelope("pc-ID", "DATA")),
        ("channels/chn_a/messages", message("ID", 1, "note", json!("DATA"))),
    ] {
        let (folder, worker) = (TempDir::new().unwrap(), Worker::start().await);
        worker.release();
        let flags = ["--envelope-bytes", "4000000", "--message-bytes", "4000000"];
        let server = Process::start(folder.path(), &worker.flags(&flags)).await;
        let send = async |id: &str, data: &str| {
            let body = request.to_string().replace("ID", id).replace("\"DATA\"", data);
            server.client.post_text(path, body).await.ok();
            server.client.read(&format!("clp_{id}")).await;
        };
        // The first request also loads the code that handles it.
        send("small", "[]").await;
        let before = server.peak_memory();
        in_time(send("large", &objects)).await;
        // SQLite makes copies of its own: of a request in its cache, and more of a message. A tree would take fifty times.
        let factor = if path == "start" { 6 } else { 8 };
        let added = server.peak_memory() - before;
        assert!(added <= factor * objects.len(), "{path} took {added} bytes");
    }
}

#[tokio::test]
async fn a_connection_past_the_limit_is_refused() {
    in_time(async {
        let folder = TempDir::new().unwrap();
        let server = Process::start(folder.path(), &["--max-connections", "2"]).await;
        let open = (server.client.stream("pc-1").await, server.client.stream("pc-2").await);
        server.client.get("hello").await.refused(429, "CLIP_RATE_LIMITED", "max_connections");
        drop(open);
        until(async || server.client.get("hello").await.status == 200).await;
    })
    .await
}
