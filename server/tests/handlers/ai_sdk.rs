//! An app's `useChat` route, a worker that pipes the same chunks, and a model that is given a `useChat` body.

use paperclip_server::handlers::UpstreamKind;
use paperclip_server::{ErrorCode, Handler, Job};
use serde_json::{Value, json};

use crate::mock::{Answer, Ending, Mock};
use crate::support::{Output, job, run};

const EVENTS: &str = "Content-Type: text/event-stream";

fn chat_job(input: Value) -> Job {
    Job { request: serde_json::from_value(json!({ "model": "m", "input": input })).unwrap(), ..job("", json!({})) }
}

async fn ask(answer: Answer) -> Output {
    run(&Mock::start([answer]).await.upstream(UpstreamKind::AiSdk), chat_job(json!({}))).await
}

fn stream(chunks: &[Value], ending: &str) -> Answer {
    let events: String = chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect();
    Answer::status(200, &[EVENTS], events + ending)
}

fn delta(id: &str, delta: &str) -> Value {
    json!({ "type": "text-delta", "id": id, "delta": delta })
}

#[tokio::test]
async fn the_route_gets_the_input_as_its_body() {
    let (mock, input) = (Mock::start([stream(&[], "data: [DONE]\n\n")]).await, json!({ "id": "c", "messages": [1] }));
    run(&mock.upstream(UpstreamKind::AiSdk), chat_job(input.clone())).await.result();
    assert_eq!(mock.body(0), input);
}

#[tokio::test]
async fn deltas_become_text_and_other_chunks_items_from_a_route_and_from_a_worker() {
    let start = |id| json!({ "type": "text-start", "id": id });
    let signed =
        |delta| json!({ "type": "reasoning-delta", "id": "r", "delta": delta, "providerMetadata": { "a": {} } });
    let chunks = [start("a"), delta("a", "One "), start("b"), delta("b", "two "), delta("a", "three"), signed("Hm")];
    let lines: String = chunks.iter().map(|chunk| format!("{}\n", json!({ "ui_chunk": chunk }))).collect();
    let piped = crate::mock::ask(UpstreamKind::Worker, Answer::ok(lines + "{\"done\":true}\n")).await;
    for output in [ask(stream(&chunks, "data: [DONE]\r\n\r\n").in_pieces_of(7)).await, piped] {
        output.result();
        assert_eq!((&*output.text, &*output.reasoning), ("One two three", "Hm"));
        let kept = [start("a"), start("b"), delta("a", ""), signed("")];
        assert_eq!(output.items, kept.map(|chunk| json!({ "type": "ui_chunk", "data": chunk })));
    }
}

#[tokio::test]
async fn a_character_that_is_cut_between_two_deltas_is_joined() {
    let half = |half| format!("data: {{\"type\":\"text-delta\",\"id\":\"a\",\"delta\":\"\\u{half}\"}}\n\n");
    assert_eq!(ask(stream(&[], &(half("d83d") + &half("de80") + "data: [DONE]\n\n"))).await.text, "🚀");
}

#[tokio::test]
async fn a_stream_is_whole_only_if_it_ends_at_its_marker_or_after_its_finish() {
    let (finish, text) = (json!({ "type": "finish" }), delta("a", "Half"));
    ask(stream(&[text.clone(), finish.clone()], "")).await.result();
    for cut in [
        stream(std::slice::from_ref(&text), ""),
        stream(std::slice::from_ref(&text), "").then(Ending::Cut),
        stream(&[finish.clone(), text.clone()], ""),
        stream(&[text, finish], "data: {\"type\":\"data-ti"),
    ] {
        let output = ask(cut).await;
        output.assert_error(ErrorCode::Interrupted, "cut off");
        assert_eq!(output.text, "Half");
    }
}

#[tokio::test]
async fn a_refusal_and_an_error_chunk_keep_their_own_words() {
    for (status, code) in [(401, ErrorCode::Failed), (402, ErrorCode::Failed), (429, ErrorCode::RateLimited)] {
        let error = ask(Answer::status(status, &[], r#"{"error":"No."}"#)).await.assert_error(code, "");
        assert_eq!(error.message, r#"{"error":"No."}"#);
        assert_eq!(error.details.as_deref(), Some(&json!({ "status": status })));
    }
    let page = Answer::status(502, &["Content-Type: text/html"], "<p>inner-host is down");
    ask(page).await.assert_error(ErrorCode::UpstreamUnavailable, "status 502");
    let failed = stream(&[json!({ "type": "error", "errorText": "Too tired." })], "data: [DONE]\n\n");
    ask(failed).await.assert_error(ErrorCode::Failed, "Too tired.");
}

#[tokio::test]
async fn another_kind_of_answer_is_named() {
    ask(Answer::ok("Plain text.")).await.assert_error(ErrorCode::Failed, "not a UI message stream");
    ask(Answer::ok(r#"{"text":"Hi"}"#)).await.assert_error(ErrorCode::Failed, "not a UI message chunk");
    let full_stream = stream(&[json!({ "type": "text-delta", "id": "a", "text": "Hi" })], "");
    ask(full_stream).await.assert_error(ErrorCode::Failed, "lacks `id` or `delta`");
}

#[tokio::test]
async fn a_request_that_the_route_would_not_see_is_refused() {
    let route = Mock::start([]).await.upstream(UpstreamKind::AiSdk);
    assert!(route.check(&job("Hello", json!({})).request).unwrap_err().0.message.contains("`messages`"));
}

#[tokio::test]
async fn a_model_reads_the_text_of_ui_messages_and_refuses_their_files() {
    let message = |role, part| json!({ "id": "1", "role": role, "parts": [{ "type": "step-start" }, part] });
    let text = |kind| json!({ "type": kind, "text": "Hello" });
    let messages = [message("user", text("text")), message("assistant", text("reasoning"))];
    let mock = Mock::start([Answer::events(&[r#"{"choices":[{"delta":{"content":"Hi"}}]}"#, "[DONE]"])]).await;
    let model = mock.upstream(UpstreamKind::OpenAi);
    let output = run(&model, chat_job(json!({ "messages": messages, "options": { "seed": 7 } }))).await;
    assert_eq!(output.text, "Hi");
    assert_eq!(mock.body(0)["messages"], json!([{ "role": "user", "content": "Hello" }]));
    assert_eq!(mock.body(0)["seed"], 7);
    let with_file = chat_job(json!({ "messages": [message("user", json!({ "type": "file", "url": "data:," }))] }));
    assert!(model.check(&with_file.request).unwrap_err().0.message.contains("no files"));
}
