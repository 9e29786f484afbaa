use paperclip_server::ErrorCode;
use paperclip_server::handlers::UpstreamKind::Anthropic;
use serde_json::json;

use crate::mock::{Answer, ask};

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
