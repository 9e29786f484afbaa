use std::time::{Duration, SystemTime};

use paperclip_server::ErrorCode::*;
use paperclip_server::handlers::UpstreamKind::{Anthropic, OpenAi, Worker};
use serde_json::json;

use crate::mock::{Answer, Ending, KEY, Mock, ask};
use crate::support::{job, run};

#[tokio::test]
async fn recorded_refusals_name_their_cause() {
    for (kind, file, code, words) in [
        (OpenAi, "openai-too-long.json", OutOfMemory, "2531 tokens"),
        (Anthropic, "anthropic-too-long.json", OutOfMemory, "2531 tokens"),
        (OpenAi, "openai-image-unsupported.json", Failed, "image input is not supported"),
    ] {
        ask(kind, Answer::recorded(file)).await.assert_error(code, words);
    }
}

#[tokio::test]
async fn each_status_has_its_code() {
    for (status, headers, code) in [
        (307, &["Location: /elsewhere"][..], Failed),
        (400, &[], Failed),
        (404, &[], Failed),
        (413, &[], TooLarge),
        (429, &[], RateLimited),
        (500, &[], UpstreamUnavailable),
        (500, &["Server: llama.cpp"], Failed),
        (504, &[], Timeout),
        (529, &[], UpstreamUnavailable),
    ] {
        ask(OpenAi, Answer::status(status, headers, "<html>")).await.assert_error(code, &status.to_string());
    }
}

#[tokio::test]
async fn the_wait_is_read_in_ms_then_seconds_or_a_date() {
    let wait = async |headers: &[&str]| {
        ask(OpenAi, Answer::status(429, headers, "")).await.assert_error(RateLimited, "").retry_after
    };
    assert_eq!(wait(&["Retry-After: 2", "retry-after-ms: 1500"]).await, Some(1500));
    assert_eq!(wait(&["Retry-After: 2"]).await, Some(2000));
    assert_eq!(wait(&["Retry-After: soon"]).await, None);
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    assert!((1..=3_600_000).contains(&wait(&[&format!("Retry-After: {in_an_hour}")]).await.unwrap()));
}

#[tokio::test]
async fn an_exhausted_quota_is_not_retried() {
    let body = r#"{"error":{"message":"You exceeded your quota","code":"insufficient_quota"}}"#;
    let error = ask(OpenAi, Answer::status(429, &["Retry-After: 2"], body)).await.assert_error(Failed, "quota");
    assert_eq!(error.retry_after, None);
}

#[tokio::test]
async fn no_error_shows_the_key() {
    let echo = json!({ "error": { "message": format!("bad key {KEY}"), "suggestion": KEY } }).to_string();
    let part = json!({ "error": { "message": format!("bad key {}***", &KEY[..7]) } }).to_string();
    for answer in [Answer::status(400, &[], &*echo), Answer::events(&[&echo]), Answer::status(401, &[], part)] {
        let error = ask(OpenAi, answer).await.assert_error(Failed, "model");
        assert!(!format!("{error:?}").contains(&KEY[..7]), "{error:?}");
    }
    let own = json!({ "error": { "code": KEY, "message": KEY, "suggestion": KEY, "details": [{ "sent": KEY }] } });
    let error = ask(Worker, Answer::ok(own.to_string())).await.assert_error(Failed, "[key]");
    assert!(!format!("{error:?}").contains(KEY), "{error:?}");
}

#[tokio::test]
async fn an_upstream_that_hangs_up_without_answering_is_unavailable() {
    let nothing = Answer { head: String::new(), ..Answer::ok("").then(Ending::Cut) };
    ask(OpenAi, nothing).await.assert_error(UpstreamUnavailable, "cannot be reached");
}

#[tokio::test]
async fn silence_before_or_after_the_head_is_a_timeout() {
    let stall = Answer::ok("").then(Ending::Stall);
    for answer in [Answer { head: String::new(), ..stall.clone() }, stall] {
        let upstream = Mock::start([answer]).await.upstream(Worker).with_silence(Duration::from_millis(100));
        run(&upstream, job("", json!({}))).await.assert_error(Timeout, "sent nothing");
    }
}

#[tokio::test]
async fn keep_alives_carry_a_stream_past_the_limit_on_silence() {
    // The mock shares this test's thread, so a slow machine delays both alike.
    let mut answer = Answer { pause: Duration::from_millis(20), ..Answer::ok("\n".repeat(120)).in_pieces_of(1) };
    answer.pieces.push(br#"{"done": true}"#.into());
    let upstream = Mock::start([answer]).await.upstream(Worker).with_silence(Duration::from_secs(2));
    assert_eq!(run(&upstream, job("", json!({}))).await.end, Ok(None));
}

#[tokio::test]
async fn dropping_the_job_closes_the_request() {
    for kind in [OpenAi, Anthropic, Worker] {
        let mock = Mock::start([Answer::ok("\n").then(Ending::Stall)]).await;
        let upstream = mock.upstream(kind);
        tokio::select! {
            output = run(&upstream, job("", json!({}))) => panic!("ended by itself: {output:?}"),
            () = mock.stalled.notified() => {}
        }
        tokio::time::timeout(Duration::from_secs(60), mock.closed.notified()).await.unwrap();
    }
}

#[tokio::test]
async fn each_providers_error_has_its_class_and_a_true_message() {
    let error = |fields| json!({ "error": fields });
    let too_large = "Request too large for gpt-4o in organization org-AbC123 on tokens per min (TPM): Limit 30000, \
        Requested 50000. The input or output tokens must be reduced. \
        Visit https://platform.openai.com/limits to learn more.";
    let busy =
        "Rate limit reached in organization `org_01h`. Please try again in 2s. Upgrade at https://groq.com/billing";
    let flagged = "openai/gpt-4o requires moderation on OpenAI. Your input was flagged for harassment";
    let spent = json!({ "type": "rate_limit_error", "details": { "error_code": "enforced_spend_limit_reached" } });
    let on_hold = json!({ "type": "invalid_request_error", "details": { "error_code": "organization_on_hold" } });
    let overloaded =
        json!({ "message": "Provider returned error", "metadata": { "error_type": "provider_overloaded" } });
    let gemini = |fields| json!([error(fields)]);
    // The status 200 stands for an error inside the stream.
    for (status, body, code, words) in [
        (200, error(json!({ "type": "server_error", "message": "It broke" })), UpstreamUnavailable, "It broke"),
        (200, error(json!({ "code": 500, "message": "It broke" })), UpstreamUnavailable, "It broke"),
        (200, json!({ "type": "error", "error": { "type": "api_error" } }), UpstreamUnavailable, "not available"),
        (200, error(overloaded), UpstreamUnavailable, "not available"),
        (200, error(json!({ "type": "insufficient_quota" })), Failed, "quota"),
        (429, error(spent), Failed, "spend limit"),
        (429, error(json!({ "code": "project_spend_limit_exceeded" })), Failed, "spend limit"),
        (
            400,
            error(json!({ "message": "You have reached your specified workspace API usage limits." })),
            Failed,
            "quota",
        ),
        (402, error(json!({ "message": "Insufficient Balance" })), Failed, "quota"),
        (429, error(json!({ "message": too_large, "code": "rate_limit_exceeded" })), TooLarge, "must be reduced"),
        (429, error(json!({ "message": busy })), RateLimited, "try again in 2s"),
        (429, gemini(json!({ "message": "Check your plan and billing details." })), RateLimited, "too many requests"),
        (498, error(json!({ "message": "Flex tier capacity exceeded" })), UpstreamUnavailable, "capacity"),
        (403, error(json!({ "code": 403, "message": flagged })), Failed, "flagged for harassment"),
        (400, error(json!({ "code": "content_filter", "message": "It was filtered." })), Failed, "content filter"),
        (
            400,
            gemini(json!({ "message": "API key not valid. Please pass a valid API key." })),
            Failed,
            "this app's key",
        ),
        (400, error(on_hold), Failed, "this app's key"),
        (400, gemini(json!({ "message": "The input token count (9) exceeds the maximum" })), OutOfMemory, "too long"),
        (400, json!({ "code": "invalid", "error": "This model's maximum prompt length is 9" }), OutOfMemory, "is 9"),
        (400, error(json!({ "message": "thinking.budget_tokens: too low" })), Failed, "thinking.budget_tokens"),
    ] {
        for kind in [OpenAi, Anthropic] {
            let body = body.to_string();
            let answer = if status == 200 { Answer::events(&[&body]) } else { Answer::status(status, &[], body) };
            let error = ask(kind, answer).await.assert_error(code, words);
            assert!(
                ["org-", "org_", "https:", "billing"].iter().all(|word| !error.message.contains(word)),
                "{error:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_500_inside_the_stream_of_llama_cpp_is_final() {
    let error = r#"data: {"error":{"code":500,"type":"server_error","message":"Failed to parse input"}}"#;
    ask(OpenAi, Answer::status(200, &["Server: llama.cpp"], error)).await.assert_error(Failed, "Failed to parse");
}

#[tokio::test]
async fn a_quote_leaves_out_the_sentences_that_name_the_operators_things() {
    for private in [
        "No route to 10.0.3.7",
        "Cannot connect to gpu-3:8000",
        "Cannot connect to [fd00::1]:8000",
        "The host (llm.acme.internal) is down",
        "Cannot open /srv/models/acme.gguf",
        "Write to ops@acme.example",
        "Not allowed for proj_Ab3",
        "Deployment 7f3a9c2e41b84d6f has no such model",
        "Key abc***xyz is paused",
    ] {
        let body = json!({ "error": { "message": format!("It went wrong. {private}. Try later") } }).to_string();
        let error = ask(OpenAi, Answer::status(400, &[], body)).await.assert_error(Failed, "");
        assert_eq!(
            error.message,
            r#"The model did not accept the request. Its provider says: "It went wrong. Try later.""#
        );
    }
    let error = ask(OpenAi, Answer::recorded("openai-image-unsupported.json")).await.assert_error(Failed, "");
    assert!(!error.message.contains("mmproj"), "{error:?}");
}
