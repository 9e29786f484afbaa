use paperclip_server::ErrorCode;
use paperclip_server::handlers::UpstreamKind::OpenAi;
use serde_json::json;

use crate::mock::{Answer, Ending, ask};
use crate::support::Output;

const HI: &str = r#"{"choices":[{"delta":{"content":"Hi"}}]}"#;
const STOP: &str = r#"{"choices":[{"delta":{},"finish_reason":"stop"}]}"#;

async fn deltas(deltas: &[&str]) -> Output {
    let events: Vec<_> = deltas.iter().map(|delta| format!(r#"{{"choices":[{{"delta":{delta}}}]}}"#)).collect();
    ask(OpenAi, Answer::events(&events.iter().map(String::as_str).chain([STOP]).collect::<Vec<_>>())).await
}

#[tokio::test]
async fn a_recording_gives_text_and_the_usage_that_follows_it_however_it_is_split() {
    for bytes in [1, 7, 1 << 20] {
        let output = ask(OpenAi, Answer::recorded("openai-usage.sse").in_pieces_of(bytes)).await;
        assert_eq!(output.text, "The capital of France is Paris.");
        let result = output.result();
        assert_eq!(result["finish_reason"], "stop");
        assert_eq!([&result["usage"]["input_tokens"], &result["usage"]["output_tokens"]], [37, 8]);
    }
    assert_eq!(ask(OpenAi, Answer::recorded("openai-max-tokens.sse")).await.result()["finish_reason"], "length");
}

#[tokio::test]
async fn empty_missing_and_null_fields_change_nothing() {
    let events = [
        r#"{"choices":[],"usage":null,"error":null}"#,
        r#"{"choices":[{"finish_reason":""}]}"#,
        r#"{"choices":[{"delta":{"content":null,"refusal":null,"tool_calls":null}}]}"#,
        r#"{"delta":"from a relay"}"#,
        r#"{"choices":[{"delta":{"content":", at last"},"finish_reason":"stop"}]}"#,
    ];
    let output = ask(OpenAi, Answer::events(&events)).await;
    assert_eq!((output.text.as_str(), &output.result()["finish_reason"]), ("from a relay, at last", &json!("stop")));
}

#[tokio::test]
async fn reasoning_under_both_names_comes_once() {
    let both = r#"{"reasoning_content":"b","reasoning":"b"}"#;
    let output = deltas(&[r#"{"reasoning_content":"a"}"#, both, r#"{"reasoning":"c","content":"d"}"#]).await;
    assert_eq!([output.reasoning, output.text], ["abc", "d"]);
}

#[tokio::test]
async fn a_refusal_is_shown_and_named() {
    let output = deltas(&[r#"{"refusal":"I cannot."}"#]).await;
    assert_eq!((output.text.as_str(), &output.result()["finish_reason"]), ("I cannot.", &json!("refusal")));
}

#[tokio::test]
async fn a_finish_reason_or_done_alone_is_a_clean_end() {
    let unterminated = Answer::ok(format!("data: {HI}\r\n\r\ndata: [DONE]"));
    let done = Answer::events(&[HI, "[DONE]"]).then(Ending::Stall);
    for answer in [Answer::events(&[HI, STOP]), Answer::events(&[HI, STOP]).then(Ending::Cut), done, unterminated] {
        let output = ask(OpenAi, answer).await;
        assert!(output.end.is_ok() && output.text == "Hi", "{output:?}");
    }
}

#[tokio::test]
async fn a_stream_with_neither_is_cut_and_keeps_its_text() {
    let inside_an_event = Answer::ok(format!("data: {HI}\n\ndata: {{\"choi"));
    let empty_reason = Answer::events(&[HI, r#"{"choices":[{"finish_reason":""}]}"#]);
    for answer in [Answer::events(&[HI]), Answer::events(&[HI]).then(Ending::Cut), inside_an_event, empty_reason] {
        let output = ask(OpenAi, answer).await;
        output.assert_error(ErrorCode::Interrupted, "cut off");
        assert_eq!(output.text, "Hi");
    }
}

#[tokio::test]
async fn an_error_inside_a_200_is_an_error_with_the_partial_text() {
    for (error, code, words) in [
        (r#"data: {"choices":[],"error":{"code":429,"message":"slow down"}}"#, ErrorCode::RateLimited, "slow down"),
        (r#"data: {"error":"it broke"}"#, ErrorCode::Failed, "it broke"),
        ("event: error\ndata: plain words", ErrorCode::Failed, "plain words"),
        (r#"data: {"choices":[{"delta":{},"finish_reason":"error"}]}"#, ErrorCode::Failed, "reported an error"),
        (r#"error: {"code":400,"message":"past the context size"}"#, ErrorCode::OutOfMemory, "context size"),
    ] {
        let output = ask(OpenAi, Answer::ok(format!("data: {HI}\n\n{error}\n\ndata: {HI}\n\ndata: [DONE]\n\n"))).await;
        output.assert_error(code, words);
        assert_eq!(output.text, "Hi");
    }
}

#[tokio::test]
async fn tool_calls_are_told_apart_with_any_index() {
    let call = |index: &str, id: &str, function: &str| {
        format!(r#"{{"tool_calls":[{{{index}"id":"{id}","function":{function}}}]}}"#)
    };
    let (open, close) = (r#"{"name":"find","arguments":"{\"q\":"}"#, r#"{"arguments":"1}"}"#);
    let (zero, one, bare) = (r#""index":0,"#, r#""index":1,"#, r#"{"name":"now"}"#);
    for fragments in [
        [call(zero, "a", open), call(one, "b", bare), call(zero, "", close)],
        [call(zero, "a", open), call(zero, "", close), call(zero, "b", bare)],
        [call("", "a", open), call("", "", close), call("", "b", bare)],
        [call("", "a", open), call("", "b", r#"{"name":"now","arguments":{}}"#), call("", "a", close)],
    ] {
        let expected = [
            json!({ "type": "tool_call", "data": { "id": "a", "name": "find", "arguments": { "q": 1 } } }),
            json!({ "type": "tool_call", "data": { "id": "b", "name": "now", "arguments": {} } }),
        ];
        assert_eq!(deltas(&fragments.each_ref().map(String::as_str)).await.items, expected);
    }
    let cut_short = &deltas(&[&call(zero, "a", open)]).await.items[0]["data"];
    assert_eq!([&cut_short["arguments"], &cut_short["raw_arguments"]], [&json!(null), &json!("{\"q\":")]);
}

#[tokio::test]
async fn an_emoji_cut_between_its_halves_is_joined() {
    let pieces = [r#"{"content":"é\ud83d"}"#, r#"{"content":""}"#, r#"{"content":"\ude00한\ude00\ud83d\ude01"}"#];
    assert_eq!(deltas(&pieces).await.text, "é😀한\u{FFFD}😁");
}

#[tokio::test]
async fn a_server_that_does_not_stream_still_answers() {
    let whole = r#"{"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}"#;
    let output = ask(OpenAi, Answer::ok(whole).in_pieces_of(9)).await;
    assert!(output.end.is_ok() && output.text == "Hi", "{output:?}");
    ask(OpenAi, Answer::ok(r#"{"error":{"message":"no"}}"#)).await.assert_error(ErrorCode::Failed, "no");
}

#[tokio::test]
async fn what_is_not_the_dialect_is_refused() {
    let endless = format!("data: {}", "x".repeat(17 << 20));
    for (body, words) in [("<!doctype html>", "web page"), ("data: {oops\n\n", "cannot be read"), (&endless, "16 MiB")]
    {
        ask(OpenAi, Answer::ok(body)).await.assert_error(ErrorCode::Failed, words);
    }
}
