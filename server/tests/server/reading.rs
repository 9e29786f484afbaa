//! Cursors, resuming, merging and slow readers.

use base64_simd::STANDARD as BASE64;
use futures_util::future::join_all;
use reqwest::Method;

use crate::logins::ENDPOINTS;
use crate::support::*;

on_every_backend!(
    a_cursor_resumes_its_own_history_and_restarts_any_other,
    an_event_source_resumes_by_its_last_id_and_stops_at_204,
    merging_joins_only_neighbours_of_one_kind,
    streams_share_a_connection_and_pings_state_their_heads,
    a_malformed_query_is_refused,
    every_answer_says_whose_it_is_and_a_post_reads_like_a_get,
    a_passive_reader_keeps_no_job_alive,
    a_reader_of_retries_stays_until_the_clip_completes_or_is_erased,
    paced_text_arrives_whole_and_in_few_writes,
    readers_of_one_pace_get_all_text_whether_or_not_the_job_goes_on,
    a_shutdown_stores_the_text_that_a_job_holds_back,
    a_paused_reader_and_fifty_late_ones_get_every_frame_once,
);

async fn a_cursor_resumes_its_own_history_and_restarts_any_other(backend: Backend) {
    let site = backend.deploy().await;
    let frames = site.a.run(&clip("clp_1", json!([{ "count": 5 }]))).await;
    let mut events = site.b.stream("clp_1:0").await;
    assert_eq!(events.response.headers()["cache-control"], "no-cache, no-transform");
    assert_eq!(events.response.headers()["x-accel-buffering"], "no");
    let epoch = events.named("sync").await["epoch"].as_str().unwrap().to_owned();
    for (position, from) in
        [(format!("3:{epoch}"), 4), ("3".into(), 4), ("3:other".into(), 1), (format!("99:{epoch}"), 1)]
    {
        let mut events = site.b.stream(&format!("clp_1:{position}")).await;
        let sync = events.next().await.unwrap().data;
        assert_eq!(sync, json!({ "stream": "clp_1", "epoch": epoch, "from": from, "head": 8 }));
        assert_eq!(events.messages().await, frames[from - 1..]);
    }
}

async fn an_event_source_resumes_by_its_last_id_and_stops_at_204(backend: Backend) {
    let site = backend.deploy().await;
    site.a.run(&clip("clp_1", json!([{ "count": 5 }]))).await;
    let events = site.b.stream("clp_1:0&merge=true").await.all().await;
    let after = |event: &Event| site.b.header("last-event-id", event.id.as_ref().unwrap());
    assert_eq!(events[3].data["span"], 5);
    assert_eq!(column(&after(&events[3]).read("clp_1:0").await, "seq"), json!([8]));
    assert_eq!(after(&events[4]).get("stream?cursor=clp_1:0").await.status, 204);
    assert_eq!(site.b.read("clp_1:8:other").await.len(), 8);
}

async fn merging_joins_only_neighbours_of_one_kind(backend: Backend) {
    let site = backend.deploy_with(|config| config.frame_bytes = 64).await;
    let (text, reasoning, item) =
        (json!({ "text": "é" }), json!({ "reasoning": "r" }), json!({ "json": { "type": "t" } }));
    let steps = json!([reasoning, reasoning, text, text, text, item, item, text, { "progress": 5 }, { "count": 100 }]);
    let plain = site.a.run(&clip("clp_1", steps)).await;
    let merged = site.b.read("clp_1:0&merge=true").await;
    assert_eq!(output(&merged), output(&plain));
    assert_eq!(column(&merged[2..8], "span"), json!([2, 3, null, null, null, null]));
    assert_eq!(column(&merged[2..4], "kind"), json!(["reasoning", null]));
    assert_eq!(merged[3]["timestamp"], plain[6]["timestamp"]);
    let chunks = merged.iter().filter_map(|frame| frame["chunk"].as_str());
    assert!(merged.len() < 16 && chunks.into_iter().all(|chunk| BASE64.decode_to_vec(chunk).unwrap().len() <= 64));
}

async fn streams_share_a_connection_and_pings_state_their_heads(backend: Backend) {
    let site = backend.deploy_with(|config| config.heartbeat_ms = 50).await;
    site.a.run(&clip("clp_1", json!([]))).await;
    site.a.start(&clip("clp_2", json!(["wait"]))).await.ok();
    let mut events = site.b.stream("clp_1:0&cursor=clp_2:0&cursor=clp_3:0").await;
    let mut heads = json!({});
    let mut gone = Value::Null;
    loop {
        let Event { name, id, data } = events.next().await.unwrap();
        assert_eq!(id, None);
        match name.as_str() {
            "sync" => heads[data["stream"].as_str().unwrap()] = json!(0),
            "gone" => gone = data["stream"].clone(),
            "ping" if data["heads"] == json!({ "clp_1": 3, "clp_2": 2 }) && gone == "clp_3" => break,
            "ping" => assert_eq!(data["heads"], heads),
            _ => heads[data["clip_id"].as_str().unwrap()] = data["seq"].clone(),
        }
    }
    assert_eq!(heads, json!({ "clp_1": 3, "clp_2": 2 }));
    site.script.release();
    assert_eq!(column(&events.messages().await, "type"), json!(["completed"]));
}

async fn a_malformed_query_is_refused(backend: Backend) {
    let site = backend.deploy().await;
    for query in [
        "",
        "cursor=",
        "cursor=a:-1",
        "cursor=a%0Ab:0",
        "cursor=a:0&cursor=a:1",
        "cursor=a:0&live=maybe",
        "cursor=a:0&pace_ms=1001",
    ] {
        site.a.get(&format!("stream?{query}")).await.refused(400, "VALIDATION_FAILED", "");
    }
    site.a.get("/api/agent/stream?pc_id=clp_1").await.refused(400, "VALIDATION_FAILED", "pc-");
}

async fn a_paused_reader_and_fifty_late_ones_get_every_frame_once(backend: Backend) {
    let site = backend.deploy().await;
    site.a.start(&clip("clp_1", json!(["wait", { "count": 100_000 }]))).await.ok();
    let paused = site.b.stream("clp_1:0").await;
    site.script.release();
    // The job ends although the first reader has taken nothing.
    until(async || site.script.stopped() == 1).await;
    let expected: String = (0..100_000).map(|number| format!("{number} ")).collect();
    let frames = paused.messages().await;
    assert_eq!((frames.len(), outcome(&frames)), (100_003, "completed"));
    assert!(output(&frames) == expected);
    assert!(output(&site.b.read("clp_1:0&merge=true").await) == expected);

    // Equal bytes are equal frames, and far quicker to compare than five million parsed ones.
    let body = async || site.b.stream("clp_1:0").await.response.bytes().await.unwrap();
    let first = body().await;
    assert_eq!(memchr::memmem::find_iter(&first, b"\"seq\":").count(), 100_003);
    assert!(join_all((1..50).map(async |_| body().await == first)).await.into_iter().all(|same| same));
}

async fn every_answer_says_whose_it_is_and_a_post_reads_like_a_get(backend: Backend) {
    let site = backend.deploy().await;
    for client in [site.a.header("paperclip-user", "passed-over"), site.a.header("origin", "https://other.example")] {
        for (method, path) in ENDPOINTS.into_iter().chain([(Method::PUT, "hello"), (Method::OPTIONS, "start")]) {
            let response = client.request(method.clone(), path).send().await.unwrap();
            assert_eq!(response.headers()["paperclip-protocol"], "1.2", "{method} {path}");
            assert_eq!(response.headers().get("vary").is_some_and(|vary| vary == "*"), method == Method::GET);
            assert_ne!(response.status(), 409);
        }
    }
    let frames = site.a.run(&clip("clp_2", json!([{ "count": 3 }]))).await;
    assert_eq!(Events::of(site.b.request(Method::POST, "stream?cursor=clp_2:0")).await.messages().await, frames);
}

async fn a_passive_reader_keeps_no_job_alive(backend: Backend) {
    let site = backend.deploy().await;
    site.a.start(&with(clip("clp_1", json!(["wait"])), "cancel_if_unwatched_ms", 1000)).await.ok();
    assert_eq!(outcome(&site.b.read("clp_1:0&passive=clp_0&passive=clp_1").await), "CLIP_CANCELLED");
}

async fn a_reader_of_retries_stays_until_the_clip_completes_or_is_erased(backend: Backend) {
    let site = backend.deploy().await;
    let request = clip("clp_1", json!(["fail_once", { "text": "again" }]));
    let mut starter = Events::of(site.a.request(Method::POST, "start?retries=true").json(&request)).await;
    let head = starter.reach("error").await["seq"].take();
    assert_eq!(outcome(&site.b.read("clp_1:0&retries=true&live=false").await), "CLIP_TIMEOUT");
    let mut late = site.b.stream(&format!("clp_1:{head}&retries=true")).await;
    let epoch = late.named("sync").await["epoch"].take();

    site.a.start(&with(request, "attempt", 2)).await.ok();
    for mut reader in [starter, late] {
        assert_ne!(reader.named("sync").await["epoch"], epoch);
        assert_eq!(output(&reader.messages().await), "again");
    }
    assert_eq!(site.b.get("stream?cursor=clp_1:4&retries=true").await.status, 204);

    site.a.cancel("clp_2", None).await.ok();
    let mut reader = site.b.stream("clp_2:0&retries=true").await;
    reader.reach("error").await;
    site.a.delete("clp_2").await.ok();
    reader.named("gone").await;
}

async fn paced_text_arrives_whole_and_in_few_writes(backend: Backend) {
    let site = backend.deploy().await;
    let mut steps = vec![[json!("wait"), json!({ "text": "a" })]; 30].concat();
    steps.push(json!("wait"));
    site.a.start(&clip("clp_1", steps.into())).await.ok();
    let mut paced = site.b.stream("clp_1:0&merge=true&pace_ms=1000").await;
    let mut prompt = site.b.stream("clp_1:0&merge=true").await;
    paced.reach("processing").await;
    // Each token is stored by itself, since the next waits until this one has been read.
    for _ in 0..30 {
        site.script.release();
        prompt.reach("streaming").await;
    }
    // The text that waits comes without any later frame.
    let (mut tokens, mut frames) = (0, 0);
    while tokens < 30 {
        tokens += paced.reach("streaming").await["span"].as_u64().unwrap_or(1);
        frames += 1;
    }
    assert!(tokens == 30 && frames < 30, "{tokens} tokens in {frames} frames");
    site.script.release();
    assert_eq!(column(&paced.messages().await, "type"), json!(["completed"]));
}

/// They read from the job's own node, so the job itself holds the text back for them.
async fn readers_of_one_pace_get_all_text_whether_or_not_the_job_goes_on(backend: Backend) {
    let site = backend.deploy().await;
    let steps = json!(["wait", { "text": "a" }, "wait", { "count": 3 }, "wait", { "text": "z" }]);
    site.a.start(&clip("clp_1", steps)).await.ok();
    let mut leading = site.a.stream("clp_1:0&pace_ms=100").await;
    let other = site.a.stream("clp_1:0&pace_ms=100&merge=true").await;
    leading.reach("processing").await;
    for tokens in [1, 3] {
        site.script.release();
        for _ in 0..tokens {
            leading.reach("streaming").await;
        }
    }
    site.script.release();
    assert_eq!(column(&leading.messages().await, "type"), json!(["streaming", "completed"]));
    assert_eq!(output(&other.messages().await), "a0 1 2 z");
}

async fn a_shutdown_stores_the_text_that_a_job_holds_back(backend: Backend) {
    let site = backend.deploy().await;
    let steps = json!(["wait", { "text": "a" }, "wait", { "text": "b" }, "wait", { "text": "c" }, "wait"]);
    site.a.start(&clip("clp_1", steps)).await.ok();
    let mut reader = site.a.stream("clp_1:0&pace_ms=100").await;
    reader.reach("processing").await;
    for _ in ["a", "b"] {
        site.script.release();
        reader.reach("streaming").await;
    }
    site.script.release();
    until(async || site.script.waits() == 4).await;
    site.servers[0].shutdown().await;
    let frames = site.b.read("clp_1").await;
    assert_eq!((output(&frames).as_str(), outcome(&frames)), ("abc", "CLIP_INTERRUPTED"));
}
