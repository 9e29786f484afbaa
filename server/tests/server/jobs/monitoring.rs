//! Probes and metrics.

use reqwest::Method;

use super::cluster::*;
use crate::support::*;

on_every_store!(metrics_count_jobs_by_route_and_show_what_the_node_does);

const METRICS: [&str; 2] = ["--metrics-address", "127.0.0.1:0"];

/// The first node's address for metrics.
fn metrics_of(site: &Cluster) -> Client {
    let log = site.log();
    let line: Value = serde_json::from_str(log.lines().find(|line| line.contains("serving metrics")).unwrap()).unwrap();
    Client::new(format!("http://{}", line["address"].as_str().unwrap()))
}

/// Waits for a scrape that has all of these lines, and returns it.
async fn scrape_with(metrics: &Client, lines: &[&str]) -> String {
    let mut text = String::new();
    until(async || {
        text = metrics.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
        lines.iter().all(|wanted| text.lines().any(|line| line.strip_prefix("paperclip_") == Some(wanted)))
    })
    .await;
    text
}

async fn metrics_count_jobs_by_route_and_show_what_the_node_does(storage: Storage) {
    let mut site =
        Cluster::start(storage, &[&METRICS[..], &["--max-jobs", "1", "--lease-ms", "600000"]].concat()).await;
    // Each node counts what it has done itself.
    site.b = site.a.clone();
    let metrics = metrics_of(&site);
    let mut writer = site.begin("clp_written").await;
    for id in ["clp_answered", "clp_cancelled"] {
        site.a.start(&with(job(id), "model", "other")).await.ok();
    }
    let reader = site.a.stream("clp_written").await;
    scrape_with(&metrics, &["jobs_running 1", "jobs_queued 2", "readers 1", "storage_up 1", "storage_full 0"]).await;

    site.a.cancel("clp_cancelled", None).await.ok();
    for lines in [json!([{ "text": "a" }]), json!([{ "text": "b" }]), json!([{ "done": true }])] {
        writer.write(lines).await;
    }
    reader.all().await;
    site.hook.call().await.reply(200, r#"{"text": "a", "done": true}"#);
    site.a.start(&with(job("clp_refused"), "model", "made-up")).await.refused(400, "VALIDATION_FAILED", "made-up");
    let lines = [
        r#"jobs_accepted_total{route="research"} 1"#,
        r#"jobs_accepted_total{route="other"} 2"#,
        r#"jobs_ended_total{route="research",outcome="completed"} 1"#,
        r#"jobs_ended_total{route="other",outcome="completed"} 1"#,
        r#"jobs_ended_total{route="other",outcome="CLIP_CANCELLED"} 1"#,
        r#"first_output_seconds_count{route="research"} 1"#,
        r#"first_output_seconds_count{route="other"} 1"#,
        "jobs_running 0",
        "jobs_queued 0",
        "readers 0",
    ];
    let text = scrape_with(&metrics, &lines).await;
    let bytes = text.lines().find_map(|line| line.strip_prefix("paperclip_storage_bytes ")).unwrap();
    assert!(bytes.parse::<u64>().unwrap() > 0 && text.ends_with("# EOF\n") && !text.contains("made-up"), "{text}");
    assert_eq!(site.a.get("/metrics").await.status, 404);
}

#[tokio::test]
async fn a_node_without_storage_is_alive_but_not_ready_until_that_is_back() {
    in_time(async {
        let mut site = Cluster::start(Storage::Redis, &METRICS).await;
        let (anyone, metrics) = (site.nodes[0].client.clone(), metrics_of(&site));
        until(async || anyone.get("/readyz").await.status == 200).await;

        let redis = site.redis.take().unwrap();
        redis.command(&["CONFIG", "SET", "maxmemory", "1"]).await;
        scrape_with(&metrics, &["storage_full 1"]).await;
        until(async || anyone.get("/readyz").await.status == 200).await;

        let folder = redis.kill().await;
        assert_eq!((anyone.get("/healthz").await.status, anyone.get("/readyz").await.status), (200, 503));
        scrape_with(&metrics, &["storage_up 0"]).await;
        let _redis = Redis::start_in(folder).await;
        until(async || metrics.get("/readyz").await.status == 200).await;
    })
    .await
}
