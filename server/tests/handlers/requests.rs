use paperclip_server::handlers::Upstream;
use paperclip_server::handlers::UpstreamKind::{Anthropic, OpenAi, Worker};
use paperclip_server::wire::{Message, Role};
use paperclip_server::{Attachment, ErrorCode, Job};
use serde_json::json;

use crate::mock::{Answer, KEY, Mock};
use crate::support::{job, run};

fn image() -> Attachment {
    Attachment::inline("a.png", "Image/PNG", "png")
}

fn pdf() -> Attachment {
    Attachment::inline("b.PDF", "", "pdf")
}

fn with_files(model: &str, attachments: Vec<Attachment>) -> Job {
    let mut job = job("Look", json!({ "temperature": 0.5, "base_url": "elsewhere", "stream": false }));
    job.request.messages.insert(0, Message { role: Role::System, content: "Be brief".into() });
    (job.request.model, job.request.meta) = (model.into(), Some(json!("private").into()));
    Job { attachments, user: Some("u1".into()), ..job }
}

fn claude_answer() -> Answer {
    Answer::ok(r#"{"type":"message","content":[{"type":"text","text":"Hi"}],"stop_reason":"end_turn"}"#)
}

fn refusal(words: &str) -> Answer {
    Answer::status(400, &[], json!({ "error": { "message": words } }).to_string())
}

fn one_of_each() -> Job {
    with_files("m", vec![image(), pdf(), Attachment::inline("c.csv", "application/vnd.ms-excel", "\u{FEFF}1,2")])
}

#[tokio::test]
async fn openai_gets_the_known_fields_and_nothing_else() {
    let mock = Mock::start([Answer::events(&[r#"{"delta":"Hi"}"#, "[DONE]"])]).await;
    run(&mock.upstream(OpenAi), one_of_each()).await.result();
    let content = json!([
        { "type": "image_url", "image_url": { "url": "data:image/png;base64,cG5n" } },
        { "type": "file", "file": { "filename": "b.PDF", "file_data": "data:application/pdf;base64,cGRm" } },
        { "type": "text", "text": "<file name=\"c.csv\">\n1,2\n</file>" },
        { "type": "text", "text": "Look" },
    ]);
    let expected = json!({
        "model": "m", "stream": true, "stream_options": { "include_usage": true }, "temperature": 0.5,
        "messages": [{ "role": "system", "content": "Be brief" }, { "role": "user", "content": content }],
    });
    assert_eq!(mock.body(0), expected);
    assert!(mock.requests.lock()[0].0.contains(&format!("authorization: bearer {KEY}\r\n")));
}

#[tokio::test]
async fn anthropic_gets_its_required_fields_and_a_version_that_takes_temperature() {
    let mock = Mock::start([claude_answer()]).await;
    run(&mock.upstream(Anthropic), one_of_each()).await.result();
    let source = |mime_type, data| json!({ "type": "base64", "media_type": mime_type, "data": data });
    let content = json!([
        { "type": "image", "source": source("image/png", "cG5n") },
        { "type": "document", "title": "b.PDF", "source": source("application/pdf", "cGRm"),
          "citations": { "enabled": true } },
        { "type": "text", "text": "<file name=\"c.csv\">\n1,2\n</file>" },
        { "type": "text", "text": "Look" },
    ]);
    let expected = json!({
        "model": "m", "stream": true, "max_tokens": 64000, "temperature": 0.5, "system": "Be brief",
        "messages": [{ "role": "user", "content": content }],
    });
    assert_eq!(mock.body(0), expected);
    let head = &mock.requests.lock()[0].0;
    assert!(head.contains(&format!("x-api-key: {KEY}\r\n")) && head.contains("anthropic-version: 2023-06-01\r\n"));
}

#[tokio::test]
async fn a_request_refused_over_its_wording_is_reworded_once() {
    let tokens = refusal("Use 'max_completion_tokens' instead");
    let mock = Mock::start([tokens.clone(), refusal("unknown field stream_options"), tokens]).await;
    let output = run(&mock.upstream(OpenAi), job("", json!({ "max_tokens": 9 }))).await;
    output.assert_error(ErrorCode::Failed, "max_completion_tokens");
    assert_eq!([&mock.body(0)["max_tokens"], &mock.body(1)["max_completion_tokens"]], [9, 9]);
    assert_eq!([mock.body(2).get("max_tokens"), mock.body(2).get("stream_options")], [None, None]);
}

#[tokio::test]
async fn an_attachment_that_would_be_ignored_is_refused_before_any_request() {
    let mock = Mock::start([Answer::events(&["[DONE]"])]).await;
    let sized = |size| {
        let mut image = image();
        image.size = size;
        vec![image]
    };
    for (model, files, code, words) in [
        ("m", vec![Attachment::inline("a.zip", "application/zip", "PK\0")], ErrorCode::Failed, "a.zip"),
        ("m", sized(25_000_000), ErrorCode::TooLarge, "32 MB"),
        ("openclaw/default", vec![pdf()], ErrorCode::Failed, "OpenClaw cannot read b.PDF"),
        ("openclaw/default", vec![image(); 9], ErrorCode::TooLarge, "8 images"),
        ("m", vec![Attachment::inline("a.txt", "", "\u{1}".repeat(5_400_000))], ErrorCode::TooLarge, "32 MB"),
        ("openclaw/default", vec![Attachment::inline("a.png", "", vec![0; 16_000_000])], ErrorCode::TooLarge, "20 MB"),
    ] {
        run(&mock.upstream(OpenAi), with_files(model, files)).await.assert_error(code, words);
    }
    assert!(mock.requests.lock().is_empty());
}

#[tokio::test]
async fn an_answer_from_llama_cpp_that_ignored_a_pdf_is_never_shown() {
    let mock = Mock::start([Answer::recorded("anthropic-basic.sse")]).await;
    let output = run(&mock.upstream(Anthropic), with_files("m", vec![pdf()])).await;
    output.assert_error(ErrorCode::Failed, "llama.cpp cannot read b.PDF");
    assert_eq!(output.text, "");
}

#[tokio::test]
async fn a_base_url_is_taken_as_people_write_it() {
    for (kind, given, path) in [
        (OpenAi, "/v1", "/v1/chat/completions"),
        (OpenAi, "/v1/?api-version=1", "/v1/chat/completions?api-version=1"),
        (OpenAi, "/v1/chat/completions", "/v1/chat/completions"),
        (Anthropic, "", "/v1/messages"),
        (Anthropic, "/v1/", "/v1/messages"),
        (Worker, "/jobs/", "/jobs/"),
    ] {
        let mock = Mock::start([Answer::ok("")]).await;
        let upstream = Upstream::new(kind, &format!("{}{given}", mock.url).parse().unwrap(), None).unwrap();
        run(&upstream, job("Hello", json!({}))).await;
        assert_eq!(mock.requests.lock()[0].0.split(' ').nth(1), Some(path));
    }
    assert!(Upstream::new(OpenAi, &"localhost:8080".parse().unwrap(), None).is_err());
}

#[tokio::test]
async fn mistral_names_the_refused_field_beside_its_message() {
    let detail = json!([{ "loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted" }]);
    let refused = Answer::status(422, &[], json!({ "object": "error", "message": { "detail": detail } }).to_string());
    let mock = Mock::start([refused.clone(), refused]).await;
    run(&mock.upstream(OpenAi), job("", json!({}))).await.assert_error(ErrorCode::Failed, "Extra inputs");
    assert_eq!(mock.body(1).get("stream_options"), None);
}

#[tokio::test]
async fn the_default_max_tokens_is_lowered_until_it_is_taken_but_the_callers_own_is_not() {
    let too_many = || refusal("max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens");
    let mock = Mock::start([too_many(), too_many(), claude_answer(), too_many(), claude_answer()]).await;
    let claude = mock.upstream(Anthropic);
    assert_eq!(run(&claude, job("Hello", json!({}))).await.text, "Hi");
    run(&claude, job("Hello", json!({ "max_tokens": 9999 }))).await.assert_error(ErrorCode::Failed, "max_tokens");
    run(&claude, job("Hello", json!({ "thinking": { "budget_tokens": 100_000 } }))).await.result();
    let sent: Vec<_> = (0..5).map(|number| mock.body(number)["max_tokens"].clone()).collect();
    assert_eq!(sent, [64_000, 32_000, 8192, 9999, 104_096]);
}

#[tokio::test]
async fn citations_are_on_for_pdfs_unless_the_api_would_refuse_them_and_for_text_on_request() {
    let structured = json!({ "output_config": { "format": { "type": "json_schema" } } });
    for (options, cited) in [
        (json!({}), [true, false]),
        (structured, [false, false]),
        (json!({ "citations": false }), [false, false]),
        (json!({ "citations": true }), [true, true]),
        (json!({ "citations": { "enabled": true } }), [true, true]),
    ] {
        let mock = Mock::start([claude_answer()]).await;
        let attachments = vec![pdf(), Attachment::inline("c.txt", "text/plain", "Cats purr.")];
        run(&mock.upstream(Anthropic), Job { attachments, ..job("Look", options) }).await.result();
        let content = &mock.body(0)["messages"][0]["content"];
        assert_eq!([0, 1].map(|file| content[file]["citations"]["enabled"] == true), cited);
        let text_source = json!({ "type": "text", "media_type": "text/plain", "data": "Cats purr." });
        assert_eq!(content[1]["source"] == text_source, cited[1]);
        assert_eq!(mock.body(0).get("citations"), None);
    }
}
