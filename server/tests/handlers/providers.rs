//! What the servers that speak OpenAI's dialect add to it or leave out.

use paperclip_server::ErrorCode;
use paperclip_server::handlers::UpstreamKind::OpenAi;
use serde_json::{Value, json};

use crate::mock::{Answer, Mock, ask};
use crate::support::{Output, job, run};

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

fn text(text: &str) -> Value {
    delta(json!({ "content": text }))
}

fn finish(reason: &str) -> Value {
    json!({ "choices": [{ "delta": {}, "finish_reason": reason }] })
}

fn item(kind: &str, data: Value) -> Value {
    json!({ "type": kind, "data": data })
}

async fn answer(chunks: &[Value], finish_reason: &str) -> Output {
    ask(OpenAi, Answer::json_events(&[chunks, &[finish(finish_reason)]].concat())).await
}

/// An answer that must complete.
async fn whole(chunks: &[Value]) -> Output {
    let output = answer(chunks, "stop").await;
    assert_eq!(output.result().get("incomplete"), None);
    output
}

#[tokio::test]
async fn mistrals_parts_are_text_reasoning_and_items() {
    let reference = json!({ "type": "reference", "reference_ids": [1] });
    let file = json!({ "type": "file", "file_id": "f" });
    let thinking = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": "Hm" }, reference] });
    let parts = json!([thinking, { "type": "text", "text": "Blue." }, file]);
    let output = whole(&[delta(json!({ "content": parts })), text(" Yes.")]).await;
    assert_eq!([&output.reasoning, &output.text], ["Hm", "Blue. Yes."]);
    assert_eq!(output.items, [item("citation", reference), item("model_part", file)]);
}

#[tokio::test]
async fn perplexitys_sources_come_once_and_its_running_message_is_not_repeated() {
    let result = json!({ "title": "A", "url": "https://a.example" });
    let chunk = |piece: &str, so_far: &str, citations: &[&str]| {
        let choice = json!({ "delta": { "content": piece }, "message": { "content": so_far } });
        json!({ "choices": [choice], "citations": citations, "search_results": [result] })
    };
    let (a, b) = ("https://a.example", "https://b.example");
    let output =
        whole(&[chunk("Blue", "Blue", &[a]), chunk("[2]", "Blue[2]", &[a, b]), chunk("", "Blue[2]", &[a, b])]).await;
    assert_eq!(output.text, "Blue[2]");
    let cited = |url| item("citation", json!({ "url": url }));
    assert_eq!(output.items, [cited(a), item("search_result", result.clone()), cited(b)]);
}

#[tokio::test]
async fn annotations_and_azures_context_are_citations_also_after_the_finish() {
    let annotation = json!({ "type": "url_citation", "url_citation": { "url": "https://a.example", "title": "A" } });
    let context = delta(json!({ "context": { "citations": [{ "content": "c" }] } }));
    let output = whole(&[context, text("Blue."), finish("stop"), delta(json!({ "annotations": [annotation] }))]).await;
    let lifted = json!({ "type": "url_citation", "url": "https://a.example", "title": "A" });
    assert_eq!(output.items, [item("citation", json!({ "content": "c" })), item("citation", lifted)]);
}

#[tokio::test]
async fn openrouters_images_and_reasoning_details_come_through() {
    let image = |url| json!({ "type": "image_url", "image_url": { "url": url } });
    let details =
        |text| json!([{ "type": "reasoning.text", "text": text }, { "type": "reasoning.encrypted", "data": "x" }]);
    let output = whole(&[
        delta(json!({ "reasoning": "a", "reasoning_details": details("a") })),
        delta(json!({ "reasoning_details": details("b") })),
        delta(json!({ "images": [image("data:image/png;base64,cG5n"), image("https://a.example/b.png")] })),
    ])
    .await;
    assert_eq!(output.reasoning, "ab");
    assert_eq!(output.files, [("image-1.png".into(), b"png".into())]);
    assert_eq!(output.items, [item("image", json!({ "url": "https://a.example/b.png" }))]);
}

#[tokio::test]
async fn groqs_tools_usage_and_early_stop_are_read() {
    let tool = json!({ "index": 0, "type": "search", "arguments": "{}", "output": "Blue." });
    let usage = json!({ "x_groq": { "usage": { "prompt_tokens": 3, "completion_tokens": 4 } } });
    let output = whole(&[delta(json!({ "executed_tools": [tool] })), text("Blue."), usage]).await;
    assert_eq!(output.items, [json!({ "type": "server_tool_call", "data": tool, "id": "0" })]);
    assert_eq!(output.result()["usage"]["output_tokens"], 4);
    let stopped = [text("Bl"), json!({ "x_groq": { "error": "over_capacity" } })];
    answer(&stopped, "stop").await.assert_error(ErrorCode::UpstreamUnavailable, "not available");
}

#[tokio::test]
async fn custom_legacy_and_unnumbered_tool_calls_keep_their_input() {
    let calls = |calls: Value| delta(json!({ "tool_calls": calls }));
    let data = async |chunks: &[Value]| -> Value {
        whole(chunks).await.items.iter().map(|item| item["data"].clone()).collect()
    };
    let custom = [
        calls(json!([{ "index": 0, "id": "a", "type": "custom", "custom": { "name": "sql", "input": "SELECT" } }])),
        calls(json!([{ "index": 0, "custom": { "input": " 1" } }])),
    ];
    assert_eq!(data(&custom).await, json!([{ "id": "a", "name": "sql", "arguments": null, "input": "SELECT 1" }]));

    let find = |id: Value, number| json!({ "id": id, "name": "find", "arguments": { "q": number } });
    let legacy = [json!({ "name": "find", "arguments": "{\"q\":" }), json!({ "arguments": "1}" })];
    assert_eq!(data(&legacy.map(|call| delta(json!({ "function_call": call })))).await, json!([find(Value::Null, 1)]));

    // Gemini and Mistral send whole calls with no id and no index of their own.
    let call =
        |id, number| json!({ "id": id, "function": { "name": "find", "arguments": format!("{{\"q\":{number}}}") } });
    for id in ["", "null"] {
        let expected = json!([find(Value::Null, 1), find(Value::Null, 2)]);
        assert_eq!(data(&[calls(json!([call(id, 1), call(id, 2)]))]).await, expected);
    }
    let new_id_each_time = [
        calls(json!([{ "index": 0, "id": "a", "function": { "name": "find", "arguments": "{\"q\":" } }])),
        calls(json!([{ "index": 0, "id": "b", "function": { "arguments": "1}" } }])),
    ];
    assert_eq!(data(&new_id_each_time).await, json!([find("a".into(), 1)]));
}

#[tokio::test]
async fn a_tool_call_from_before_a_failure_stays() {
    let call = json!({ "id": "a", "function": { "name": "find", "arguments": "{\"q\":" } });
    let output = ask(OpenAi, Answer::json_events(&[delta(json!({ "tool_calls": [call] }))])).await;
    output.assert_error(ErrorCode::Interrupted, "cut off");
    assert_eq!(output.items[0]["data"]["raw_arguments"], "{\"q\":");
}

#[tokio::test]
async fn unforeseen_shapes_in_parts_that_are_not_used_are_passed_over() {
    let output = whole(&[
        json!("keepalive"),
        json!({ "id": 7, "delta": { "novel": true }, "usage": [], "error": {}, "citations": 3, "choices": null }),
        json!({ "choices": [null, { "index": "0", "finish_reason": {}, "message": "x" }], "error": false }),
        delta(json!({ "content": "Hi", "refusal": false, "reasoning": { "effort": 1 } })),
        delta(json!({ "tool_calls": [{}], "annotations": {} })),
    ])
    .await;
    assert_eq!((output.text.as_str(), output.items.len()), ("Hi", 0));
}

#[tokio::test]
async fn output_that_cannot_be_read_is_not_passed_over() {
    for chunk in [delta(json!({ "content": 7 })), json!({ "choices": { "delta": { "content": "Hi" } } })] {
        answer(&[chunk], "stop").await.assert_error(ErrorCode::Failed, "cannot be read");
    }
    let other_api = [r#"{"type":"response.output_text.done","text":"Hi"}"#, "[DONE]"];
    ask(OpenAi, Answer::events(&other_api)).await.assert_error(ErrorCode::Failed, "no answer");
    answer(&[delta(json!({ "content": vec![json!({ "a": 1 }); 100_001] }))], "stop")
        .await
        .assert_error(ErrorCode::Failed, "parts");
}

#[tokio::test]
async fn chunks_of_several_answers_are_an_error() {
    let of = |id: &str, index: u64, text: &str| {
        let choice = json!({ "index": index, "delta": { "content": text } });
        json!({ "id": id, "choices": [choice] })
    };
    for chunks in [
        vec![of("a", 0, "H"), of("a", 0, "i"), of("b", 0, "Ho")],
        vec![of("a", 0, ""), of("a", 0, "Hi"), of("b", 0, "Ho")],
        vec![of("a", 0, "H"), of("b", 0, "i"), of("a", 0, "Ho")],
        vec![of("a", 0, "H"), of("a", 0, "i"), of("a", 1, "Ho")],
        vec![text("Hi"), finish("stop"), text("Ho")],
    ] {
        let output = answer(&chunks, "stop").await;
        output.assert_error(ErrorCode::Failed, "one answer");
        assert_eq!(output.text, "Hi");
    }
}

#[tokio::test]
async fn servers_that_label_each_chunk_anew_still_give_one_answer() {
    let chunk = |id: &str, created: u64, reason: Value| {
        let choice = json!({ "delta": { "content": "a" }, "finish_reason": reason });
        json!({ "id": id, "created": created, "choices": [choice] })
    };
    let new_ids = ["a", "b", "c"].map(|id| chunk(id, 1, Value::Null));
    let clock_ids =
        [1_800_000_000, 1_800_000_000, 1_800_000_001].map(|time| chunk(&format!("c-{time}"), time, Value::Null));
    let always_finished = ["a"; 3].map(|id| chunk(id, 1, "stop".into()));
    for chunks in [new_ids, clock_ids, always_finished] {
        assert_eq!(whole(&chunks).await.text, "aaa");
    }
}

#[tokio::test]
async fn an_early_stop_marks_an_answer_as_incomplete_and_is_an_error_without_one() {
    for (reason, code, words) in [
        ("length", ErrorCode::Failed, "length limit"),
        ("content_filter", ErrorCode::Failed, "content filter"),
        ("content_filter: RECITATION", ErrorCode::Failed, "content filter"),
        ("refusal", ErrorCode::Failed, "refused"),
        ("model_length", ErrorCode::OutOfMemory, "no room"),
    ] {
        let nothing = [delta(json!({ "reasoning": "Hm", "content": "\n" }))];
        assert_eq!(answer(&nothing, reason).await.assert_error(code, words).reason.as_deref(), Some(reason));
        // Azure's filter may speak after the model has stopped, and a gateway may add a stop of its own.
        let result = answer(&[text("Bl"), finish("stop"), finish(reason)], "stop").await.result();
        assert_eq!([&result["finish_reason"], &result["incomplete"]], [&json!(reason), &json!(true)]);
    }
    assert_eq!(whole(&[]).await.text, "");
}

#[tokio::test]
async fn a_finish_reason_that_means_a_failure_is_one() {
    for (reason, code) in [
        ("insufficient_system_resource", ErrorCode::UpstreamUnavailable),
        ("abort", ErrorCode::Interrupted),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", ErrorCode::Failed),
    ] {
        let output = answer(&[text("Bl")], reason).await;
        output.assert_error(code, "The model");
        assert_eq!(output.text, "Bl");
    }
}

#[tokio::test]
async fn input_that_the_server_cut_is_an_error_with_the_usage() {
    for (words, fingerprint, usage, was_cut) in [
        (20_000, "", json!({ "prompt_tokens": 4000 }), true),
        (4000, "fp_ollama", json!({ "prompt_tokens": 4096 }), true),
        (2000, "fp_ollama", json!({ "prompt_tokens": 2050 }), true),
        (2000, "fp_ollama", json!({ "prompt_tokens": 2500 }), false),
        (4000, "", json!({ "prompt_tokens": 4096 }), false),
        (20_000, "", json!({ "prompt_tokens": 0 }), false),
        (20_000, "", json!({ "prompt_tokens": 4000, "prompt_tokens_details": { "cached_tokens": 17_000 } }), false),
    ] {
        let last = json!({ "system_fingerprint": fingerprint, "choices": [], "usage": usage });
        let mock = Mock::start([Answer::json_events(&[text("A summary."), finish("stop"), last])]).await;
        let output = run(&mock.upstream(OpenAi), job(&"word ".repeat(words), json!({}))).await;
        assert_eq!(output.end.is_err(), was_cut, "{words} {usage}");
        if was_cut {
            let error = output.assert_error(ErrorCode::OutOfMemory, "only a part");
            assert_eq!(error.details.unwrap()["usage"]["input_tokens"], usage["prompt_tokens"]);
        }
    }
}
