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
        let error = ask(OpenAi, answer).await.assert_error(Failed, "key");
        assert!(!format!("{error:?}").contains(&KEY[..7]), "{error:?}");
    }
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
