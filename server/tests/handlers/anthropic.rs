use paperclip_server::ErrorCode;
use paperclip_server::handlers::UpstreamKind::Anthropic;
use serde_json::{Value, json};

use crate::mock::{Answer, Mock, ask};
use crate::support::{Output, job, run};

const HI: &str = r#"{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hi"}}"#;

#[tokio::test]
async fn a_recording_gives_text_and_usage_however_it_is_split() {
    for bytes in [1, 1 << 20] {
        let output = ask(Anthropic, Answer::recorded("anthropic-basic.sse").in_pieces_of(bytes)).await;
        assert_eq!(output.text, "The capital of France is Paris.");
        let usage = json!({ "cache_read_input_tokens": 24, "input_tokens": 13, "output_tokens": 8 });
        assert_eq!(output.result(), json!({ "finish_reason": "end_turn", "usage": usage }));
    }
}

#[tokio::test]
async fn every_kind_of_delta_comes_through_and_new_events_change_nothing() {
    let events = [
        r#"{"type":"ping"}"#,
        r#"{"type":"new_event","delta":7,"message":"any shape"}"#,
        r#"{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hm"}}"#,
        r#"{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"x"}}"#,
        HI,
        r#"{"type":"content_block_delta","index":0,"delta":{"type":"citations_delta","citation":{"cited_text":"c"}}}"#,
        r#"{"type":"content_block_start","index":1,"content_block":{"type":"server_tool_use","id":"s","name":"web"}}"#,
        r#"{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{}"}}"#,
        r#"{"type":"content_block_stop","index":1}"#,
        r#"{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"find"}}"#,
        r#"{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"q\""}}"#,
        r#"{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":":1}"}}"#,
        r#"{"type":"content_block_stop","index":2}"#,
        r#"{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"b","name":"now"}}"#,
        r#"{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":""}}"#,
        r#"{"type":"content_block_stop","index":3}"#,
        r#"{"type":"message_delta","delta":{"stop_reason":"tool_use"}}"#,
        r#"{"type":"message_stop"}"#,
    ];
    let output = ask(Anthropic, Answer::events(&events)).await;
    assert_eq!(output.result()["finish_reason"], "tool_use");
    assert_eq!([output.reasoning, output.text], ["Hm", "Hi"]);
    let items = [
        json!({ "type": "citation", "data": { "cited_text": "c" } }),
        json!({ "type": "server_tool_call", "data": { "id": "s", "name": "web", "arguments": {} } }),
        json!({ "type": "tool_call", "data": { "id": "a", "name": "find", "arguments": { "q": 1 } } }),
        json!({ "type": "tool_call", "data": { "id": "b", "name": "now", "arguments": {} } }),
    ];
    assert_eq!(output.items, items);
}

#[tokio::test]
async fn an_error_event_or_a_missing_stop_is_an_error_with_the_partial_text() {
    let overloaded = r#"data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}"#;
    for (ending, code) in [
        (&format!("event: error\n{overloaded}")[..], ErrorCode::UpstreamUnavailable),
        (overloaded, ErrorCode::UpstreamUnavailable),
        (r#"data: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}"#, ErrorCode::Interrupted),
    ] {
        let output = ask(Anthropic, Answer::ok(format!("data: {HI}\n\n{ending}\n\n"))).await;
        output.assert_error(code, "");
        assert_eq!(output.text, "Hi");
    }
}

fn start(index: u64, block: Value) -> Value {
    json!({ "type": "content_block_start", "index": index, "content_block": block })
}

fn delta(index: u64, delta: Value) -> Value {
    json!({ "type": "content_block_delta", "index": index, "delta": delta })
}

fn stop(index: u64) -> Value {
    json!({ "type": "content_block_stop", "index": index })
}

fn text(index: u64, text: &str) -> Value {
    delta(index, json!({ "type": "text_delta", "text": text }))
}

fn input(index: u64, json: &str) -> Value {
    delta(index, json!({ "type": "input_json_delta", "partial_json": json }))
}

fn tool_use(input: Value) -> Value {
    json!({ "type": "tool_use", "id": "a", "name": "find", "input": input })
}

fn message(events: &[Value], stop_reason: &str) -> Answer {
    let first = json!({ "type": "message_start", "message": { "content": [], "usage": { "input_tokens": 10 } } });
    let usage = json!({ "output_tokens": 5, "server_tool_use": { "web_search_requests": 1 } });
    let last = json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage });
    Answer::json_events(&[&[first], events, &[last, json!({ "type": "message_stop" })]].concat())
}

async fn answer(events: &[Value], stop_reason: &str) -> Output {
    ask(Anthropic, message(events, stop_reason)).await
}

#[tokio::test]
async fn a_tool_call_keeps_an_input_that_is_whole_from_its_start() {
    let whole = tool_use(json!({ "q": 1 }));
    let in_the_message = json!({ "type": "message", "content": [whole], "stop_reason": "tool_use" });
    let message_start = json!({ "type": "message_start", "message": in_the_message });
    for answer in [
        message(&[start(0, whole.clone()), stop(0)], "tool_use"),
        message(&[start(0, whole.clone()), input(0, ""), stop(0)], "tool_use"),
        message(&[start(0, whole.clone()), input(0, r#"{"q":"#), input(0, "1}"), stop(0)], "tool_use"),
        Answer::json_events(&[message_start, json!({ "type": "message_stop" })]),
        Answer::ok(in_the_message.to_string()),
    ] {
        let output = ask(Anthropic, answer).await;
        assert_eq!(output.result()["finish_reason"], "tool_use");
        let call = json!({ "id": "a", "name": "find", "arguments": { "q": 1 } });
        assert_eq!(output.items, [json!({ "type": "tool_call", "data": call })]);
    }
}

#[tokio::test]
async fn a_tool_call_that_was_cut_before_its_input_does_not_pass_for_one_without_arguments() {
    let output = answer(&[start(0, tool_use(json!({}))), stop(0)], "max_tokens").await;
    assert_eq!(output.result()["incomplete"], true);
    assert_eq!(output.items[0]["data"], json!({ "id": "a", "name": "find", "arguments": null, "raw_arguments": "" }));
}

#[tokio::test]
async fn results_citations_and_unknown_blocks_become_items() {
    let result =
        json!({ "type": "web_search_tool_result", "tool_use_id": "s", "content": [{ "url": "https://a.example" }] });
    let cited = json!({ "type": "text", "text": "Blue.", "citations": [{ "cited_text": "c" }] });
    let (novel, novel_delta) = (json!({ "type": "compaction", "text": 7 }), json!({ "type": "compaction_delta" }));
    let events = [
        start(0, json!({ "type": "redacted_thinking", "data": "x" })),
        start(1, result.clone()),
        start(2, cited),
        delta(2, json!({ "type": "novel_delta", "text": {} })),
        start(3, novel.clone()),
        delta(3, novel_delta.clone()),
        json!({ "type": "message_delta", "delta": { "stop_reason": null, "id": 7 }, "usage": [] }),
        json!({ "keepalive": true }),
    ];
    let output = answer(&events, "end_turn").await;
    assert_eq!((output.text.as_str(), &output.result()["finish_reason"]), ("Blue.", &json!("end_turn")));
    let items = [
        json!({ "type": "server_tool_result", "data": result }),
        json!({ "type": "citation", "data": { "cited_text": "c" } }),
        json!({ "type": "model_part", "data": novel }),
        json!({ "type": "model_part", "data": novel_delta }),
    ];
    assert_eq!(output.items, items);
}

#[tokio::test]
async fn events_that_cannot_belong_to_one_answer_are_an_error() {
    let text_block = || start(0, json!({ "type": "text", "text": "" }));
    let finish = json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } });
    for stray in [
        vec![json!({ "type": "message_start", "message": { "id": "other" } }), text(0, "Ho")],
        vec![text_block(), text(0, "Ho")],
        vec![stop(0), text(0, "Ho")],
        vec![finish, text(0, "Ho")],
        vec![input(0, "{}")],
        vec![input(5, "{}")],
        vec![start(1, tool_use(json!({}))), text(1, "Ho")],
    ] {
        let output = answer(&[vec![text_block(), text(0, "Hi")], stray].concat(), "end_turn").await;
        output.assert_error(ErrorCode::Failed, "one answer");
        assert_eq!(output.text, "Hi");
    }
}

#[tokio::test]
async fn an_answer_that_is_only_thinking_is_an_error_that_says_why() {
    let thinking = [delta(0, json!({ "type": "thinking_delta", "thinking": "Hm" }))];
    for (reason, code, words) in [
        ("max_tokens", ErrorCode::Failed, "length limit"),
        ("refusal", ErrorCode::Failed, "refused"),
        ("model_context_window_exceeded", ErrorCode::OutOfMemory, "no room"),
    ] {
        let output = answer(&thinking, reason).await;
        let error = output.assert_error(code, words);
        assert_eq!((output.reasoning.as_str(), error.reason.as_deref()), ("Hm", Some(reason)));
        assert_eq!(error.details.unwrap()["usage"]["output_tokens"], 5);
    }
    let details = json!({ "type": "message_delta", "delta": { "stop_details": { "explanation": "It is unsafe." } } });
    answer(&[details], "refusal").await.assert_error(ErrorCode::Failed, "It is unsafe.");
}

#[tokio::test]
async fn an_answer_that_broke_its_schema_fails_and_offers_no_call_to_run() {
    let events = [text(0, "Hi"), start(1, tool_use(json!({ "q": 1 }))), stop(1)];
    let output = answer(&events, "schema_enforcement_failed").await;
    output.assert_error(ErrorCode::Failed, "required format");
    assert_eq!(output.items.iter().map(|item| &item["type"]).collect::<Vec<_>>(), ["invalid_tool_call"]);
}

#[tokio::test]
async fn a_paused_turn_is_sent_back_as_it_was_and_goes_on() {
    let call = |input| json!({ "type": "server_tool_use", "id": "s", "name": "web_search", "input": input });
    let paused = [
        start(0, json!({ "type": "thinking", "thinking": "", "signature": "" })),
        delta(0, json!({ "type": "thinking_delta", "thinking": "Hm" })),
        delta(0, json!({ "type": "signature_delta", "signature": "sig" })),
        start(1, json!({ "type": "text", "text": "I will ", "citations": null })),
        text(1, "look. "),
        delta(1, json!({ "type": "citations_delta", "citation": { "cited_text": "c" } })),
        start(2, call(json!({}))),
        input(2, r#"{"query":"sky"}"#),
        json!({ "type": "message_delta", "delta": { "container": { "id": "box" } } }),
    ];
    let mock = Mock::start([message(&paused, "pause_turn"), message(&[text(0, "Blue.")], "end_turn")]).await;
    let output = run(&mock.upstream(Anthropic), job("Sky?", json!({ "tools": [{ "name": "web_search" }] }))).await;

    assert_eq!(output.text, "I will look. Blue.");
    let usage = json!({ "input_tokens": 20, "output_tokens": 10, "server_tool_use": { "web_search_requests": 2 } });
    assert_eq!(output.result(), json!({ "finish_reason": "end_turn", "usage": usage }));
    let content = json!([
        { "type": "thinking", "thinking": "Hm", "signature": "sig" },
        { "type": "text", "text": "I will look. ", "citations": [{ "cited_text": "c" }] },
        call(json!({ "query": "sky" })),
    ]);
    let messages = json!([{ "role": "user", "content": "Sky?" }, { "role": "assistant", "content": content }]);
    assert_eq!([&mock.body(1)["messages"], &mock.body(1)["container"]], [&messages, &json!("box")]);
}

#[tokio::test]
async fn a_turn_that_stays_paused_is_an_error() {
    let paused = message(&[start(0, json!({ "type": "text", "text": "a" }))], "pause_turn");
    let mock = Mock::start(vec![paused.clone(); 7]).await;
    let output = run(&mock.upstream(Anthropic), job("Sky?", json!({ "tools": [{ "name": "web_search" }] }))).await;
    output.assert_error(ErrorCode::Failed, "paused");
    assert_eq!(mock.requests.lock().len(), 6);
    ask(Anthropic, paused).await.assert_error(ErrorCode::Failed, "paused");
}
