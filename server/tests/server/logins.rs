//! Tokens, origins and hosts.

use reqwest::Method;

use crate::support::*;
use crate::uploads::with_upload;

on_every_backend!(
    every_endpoint_needs_a_valid_token,
    another_users_token_gets_nothing,
    patterns_grant_sessions_and_channels_but_never_clips,
    a_stream_closes_when_its_token_expires,
    pages_elsewhere_are_refused_unless_listed,
    a_request_meant_for_another_user_does_nothing,
    a_token_from_a_clock_slightly_ahead_is_taken,
);

pub const ENDPOINTS: [(Method, &str); 11] = [
    (Method::GET, "hello"),
    (Method::POST, "start"),
    (Method::GET, "stream?cursor=clp_1:0"),
    (Method::POST, "stream?cursor=clp_1:0"),
    (Method::POST, "clp_1/cancel"),
    (Method::DELETE, "clp_1"),
    (Method::PUT, "files/fil_1/0"),
    (Method::GET, "files/fil_1"),
    (Method::POST, "channels/chn_a/messages"),
    (Method::POST, "/api/agent/publish"),
    (Method::GET, "/api/agent/stream?pc_id=pc-1"),
];

pub async fn with_logins(backend: Backend) -> Deployment {
    backend.deploy_with(|config| config.jwt_secret = Some(SECRET.into())).await
}

async fn every_endpoint_needs_a_valid_token(backend: Backend) {
    let site = with_logins(backend).await;
    for (method, path) in ENDPOINTS {
        Answer::of(site.a.request(method, path)).await.refused(401, "CLIP_UNAUTHORIZED", "");
    }
    let exp = now_seconds() as u64 + 3600;
    let good = sign(&json!({ "sub": "ana", "exp": exp, "read": null }), SECRET);
    for (token, words) in [
        (sign(&json!({ "sub": "ana", "exp": exp }), "another secret"), "secret"),
        (sign(&json!({ "sub": "ana", "exp": exp - 3602 }), SECRET), "expired"),
        (sign(&json!({ "sub": "ana", "exp": exp, "nbf": exp - 1 }), SECRET), "not valid yet"),
        (sign(&json!({ "sub": "ana" }), SECRET), "exp"),
        (sign(&json!({ "exp": exp }), SECRET), "sub"),
        (sign(&json!({ "sub": "", "exp": exp }), SECRET), "sub"),
        // {"alg":"none"}
        (format!("eyJhbGciOiJub25lIn0.{}.", good.split('.').nth(1).unwrap()), ""),
    ] {
        site.a.header("authorization", &format!("Bearer {token}")).get("hello").await.refused(
            401,
            "CLIP_UNAUTHORIZED",
            words,
        );
    }
    for (name, value) in
        [("authorization", format!("bearer  {good}")), ("cookie", format!("a=é; paperclip_token={good}"))]
    {
        assert_eq!(site.a.header(name, &value).get("hello").await.ok()["user"], "ana");
    }
}

async fn another_users_token_gets_nothing(backend: Backend) {
    let site = with_logins(backend).await;
    let ana = site.a.login(json!({ "sub": "ana", "read": ["chn_a"], "write": ["chn_a"] }));
    let bo = site.b.login(json!({ "sub": "bo" }));
    let look = async || {
        let mut seen = Vec::new();
        for cursor in ["clp_1:0", "clp_done:3", "pc-1:0", "chn_a:0:0"] {
            seen.extend(bo.stream(&format!("{cursor}&live=false")).await.all().await);
        }
        seen.extend(Events::of(bo.request(Method::GET, "/api/agent/stream?pc_id=pc-1&live=false")).await.all().await);
        (seen, bo.delete("clp_1").await.body, bo.send(&message("ocr", 1, "note", json!({}))).await.body)
    };
    let before = look().await;
    let mut waiting = bo.stream("pc-1:0&cursor=pc-bo:0").await;

    let request = with_upload(clip("clp_1", json!(["wait", "echo"])), 1, 6);
    ana.upload("fil_1", 0, "secret").await.ok();
    ana.start(&request).await.ok();
    ana.run(&clip("clp_done", json!([]))).await;
    ana.publish(&envelope("pc-1", "secret")).await.ok();
    ana.send(&message("ocr", 1, "note", json!("secret"))).await.ok();

    assert_eq!(look().await, before);
    bo.start(&request).await.refused(409, "CLIP_CONFLICT", "");
    bo.start(&with(request, "clip_id", "clp_2")).await.refused(400, "VALIDATION_FAILED", "Part 0");
    bo.upload("fil_1", 0, "forged").await.ok();
    assert_eq!(bo.cancel("clp_1", None).await.status, bo.cancel("clp_missing", None).await.status);
    bo.publish(&envelope("pc-1", "forged")).await.refused(404, "CLIP_NOT_FOUND", "");
    bo.publish(&with(envelope("pc-2", "forged"), "owner", "ana")).await.refused(400, "VALIDATION_FAILED", "owner");
    bo.publish(&envelope("pc-bo", "own")).await.ok();
    assert_eq!(waiting.message().await["payload"]["data"], "own");

    site.script.release();
    let frames = ana.read("clp_1").await;
    assert_eq!((output(&frames).as_str(), &frames.last().unwrap()["result"]["user"]), ("secret", &json!("ana")));
    assert_eq!(ana.read("pc-1:0&cursor=chn_a:0:0&live=false").await.len(), 2);
}

async fn patterns_grant_sessions_and_channels_but_never_clips(backend: Backend) {
    let site = with_logins(backend).await;
    let service = site.a.login(json!({ "sub": "service", "write": ["pc-*", "chn_*-team-*"] }));
    let ana = site.b.login(json!({ "sub": "ana" }));
    let auditor = site.b.login(json!({ "sub": "auditor", "read": ["*"] }));
    service.publish(&with(envelope("pc-1", 1), "owner", "ana")).await.ok();
    service.publish(&with(envelope("pc-1", 2), "owner", "service")).await.ok();
    for (client, count) in [(&ana, 2), (&auditor, 2), (&service, 0)] {
        assert_eq!(client.read("pc-1:0&live=false").await.len(), count);
    }
    auditor.publish(&envelope("pc-1", 3)).await.refused(404, "CLIP_NOT_FOUND", "");

    let note = |channel| with(message("ocr", 1, "note", json!({})), "channel", channel);
    service.send(&note("chn_eu-team-1")).await.ok();
    service.send(&note("chn_eu-team")).await.refused(404, "CLIP_NOT_FOUND", "`write`");
    assert_eq!(auditor.read("chn_eu-team-1:0:0&live=false").await.len(), 1);
    ana.run(&clip("clp_1", json!([]))).await;
    auditor.stream("clp_1:0").await.named("gone").await;
}

async fn a_stream_closes_when_its_token_expires(backend: Backend) {
    let site = with_logins(backend).await;
    // A stalled machine can outlast the token before the stream opens.
    until(async || {
        let brief = site.a.login(json!({ "sub": "ana", "exp": now_seconds() + 1.0 }));
        let response = brief.request(Method::GET, "stream?cursor=pc-1:0").send().await.unwrap();
        let closed = response.text().await.unwrap().contains(r#""user":"ana""#);
        brief.get("hello").await.refused(401, "CLIP_UNAUTHORIZED", "expired");
        closed
    })
    .await;
}

async fn pages_elsewhere_are_refused_unless_listed(backend: Backend) {
    let site = backend.deploy_with(|config| config.allow_origins = vec!["HTTPS://App.example/".parse().unwrap()]).await;
    let (request, a) = (clip("clp_1", json!([])), &site.a);
    for origin in ["https://other.example", "https://app.example.other.example", "http://localhost:1", "null"] {
        let answer = a.header("origin", origin).start(&request).await;
        answer.refused(403, "CLIP_UNAUTHORIZED", origin);
        assert!(!answer.headers.contains_key("access-control-allow-origin"));
    }
    for name in ["host", "x-forwarded-host"] {
        a.header(name, "rebound.example:80").start(&request).await.refused(403, "CLIP_UNAUTHORIZED", "rebound.example");
    }
    let form = a.request(Method::POST, "start").header("content-type", "text/plain").body(request.to_string());
    Answer::of(form).await.refused(415, "VALIDATION_FAILED", "application/json");
    assert_eq!(site.script.started(), 0);

    a.header("origin", &a.url).start(&request).await.ok();
    a.header("origin", "http://localhost:3000").header("sec-fetch-site", "same-origin").start(&request).await.ok();
    a.header("host", "[::1]:8787").get("hello").await.ok();
    let listed = a.header("origin", "https://app.example");
    let preflight = listed
        .header("access-control-request-method", "POST")
        .header("access-control-request-headers", "authorization");
    let preflight = Answer::of(preflight.request(Method::OPTIONS, "start")).await;
    assert_eq!(
        (preflight.status, &preflight.headers["access-control-allow-headers"]),
        (200, &"authorization".parse().unwrap())
    );
    let answer = listed.start(&request).await;
    assert_eq!(answer.headers["access-control-allow-origin"], "https://app.example");
    assert_eq!(answer.headers["access-control-allow-credentials"], "true");
    assert_eq!(answer.headers["access-control-expose-headers"], "x-clip-id,retry-after,paperclip-protocol");
}

async fn a_request_meant_for_another_user_does_nothing(backend: Backend) {
    let site = with_logins(backend).await;
    let zoe = site.a.login(json!({ "sub": "zoë+1@example.com" }));
    let stale = zoe.header("paperclip-user", "ana");
    // A download has a grant in place of a login.
    for (method, path) in ENDPOINTS.into_iter().filter(|(_, path)| *path != "files/fil_1") {
        Answer::of(stale.request(method, path)).await.refused(409, "CLIP_WRONG_USER", "Someone else");
    }
    stale.start(&clip("clp_1", json!([]))).await.refused(409, "CLIP_WRONG_USER", "");
    site.a.header("paperclip-user", "ana").get("hello").await.refused(401, "CLIP_UNAUTHORIZED", "");

    let current = zoe.header("paperclip-user", "zo%C3%AB%2B1%40example.com");
    assert_eq!(current.stream("clp_1:0").await.named("gone").await["user"], "zoë+1@example.com");
}

async fn a_token_from_a_clock_slightly_ahead_is_taken(backend: Backend) {
    let site = with_logins(backend).await;
    site.a.login(json!({ "sub": "ana", "nbf": now_seconds() as u64 + 55 })).get("hello").await.ok();
}
