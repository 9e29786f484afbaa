//! A route's `notify`.

use base64_simd::STANDARD as BASE64;
use ring::hmac;

use super::app::{App, Call};
use super::cluster::*;
use crate::support::*;

on_every_store!(a_notice_is_signed_and_sent_until_it_is_taken, every_ending_is_told_also_where_no_worker_had_the_job);

pub fn assert_signed(call: &Call, secret: &[u8]) {
    let header = |name: &str| call.headers[name].to_str().unwrap();
    let signed =
        [format!("{}.{}.", header("webhook-id"), header("webhook-timestamp")).as_bytes(), &call.bytes].concat();
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), &signed);
    assert_eq!(header("webhook-signature"), format!("v1,{}", BASE64.encode_to_string(signature)));
    assert!((header("webhook-timestamp").parse::<f64>().unwrap() - now_seconds()).abs() < 300.0);
}

fn told(id: &str) -> Value {
    with(with(job(id), "model", "told"), "meta", json!({ "order": 7 }))
}

async fn a_notice_is_signed_and_sent_until_it_is_taken(storage: Storage) {
    let mut site = Cluster::start(storage, &[]).await;
    site.a.start(&told("clp_1")).await.ok();
    site.next_run().await.write(json!([{ "done": true, "result": { "sent": true } }])).await;
    let first = site.hook.call().await;
    assert_signed(&first, KEY.as_bytes());
    let (id, event) = (first.headers["webhook-id"].clone(), first.body.clone());
    let data = json!({ "clip_id": "clp_1", "attempt": 1, "model": "told", "user": "ana", "meta": { "order": 7 },
        "result": { "sent": true } });
    assert_eq!((&event["type"], &event["data"]), (&json!("job.completed"), &data));
    assert!(event["timestamp"].as_str().unwrap().ends_with('Z'));
    first.reply(500, "");

    let log = site.folder.path().join("server.log");
    until(async || std::fs::read_to_string(&log).unwrap().contains("a notice was not taken")).await;
    site.kill_and_boot().await;
    let again = site.hook.call().await;
    assert_eq!((&again.headers["webhook-id"], &again.body), (&id, &event));
    again.reply(204, "");
}

async fn every_ending_is_told_also_where_no_worker_had_the_job(storage: Storage) {
    let site = Cluster::with_worker(storage, &["--backend-wait-ms", &SHORT_LEASE_MS.to_string()], App::down()).await;
    site.a.cancel("clp_early", None).await.ok();
    for id in ["clp_early", "clp_cancelled", "clp_erased", "clp_unreached"] {
        site.a.start(&told(id)).await.ok();
    }
    site.b.cancel("clp_cancelled", None).await.ok();
    site.b.delete("clp_erased").await.ok();
    site.a.read("clp_unreached").await;
    site.retry("clp_unreached", 2).await.ok();

    let mut endings = Vec::new();
    for _ in 0..5 {
        let call = site.hook.call().await;
        let data = &call.body["data"];
        endings.push(json!([data["clip_id"], data["attempt"], call.body["type"], data["error"]["code"]]));
        call.reply(200, "");
    }
    endings.sort_by_key(Value::to_string);
    let expected = json!([
        ["clp_cancelled", 1, "job.cancelled", "CLIP_CANCELLED"],
        ["clp_early", 1, "job.cancelled", "CLIP_CANCELLED"],
        ["clp_erased", 1, "job.cancelled", "CLIP_CANCELLED"],
        ["clp_unreached", 1, "job.failed", "OPENCLAW_UNAVAILABLE"],
        ["clp_unreached", 2, "job.failed", "OPENCLAW_UNAVAILABLE"],
    ]);
    assert_eq!(Value::from(endings), expected);
}
