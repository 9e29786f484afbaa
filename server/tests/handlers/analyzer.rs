use paperclip_server::handlers::Analyzer;
use paperclip_server::{Attachment, ErrorCode, Handler, Job, Memory};
use serde_json::json;

use crate::support::{job, run};

const TEXT: &str = "The harbour opened in May. Ships came to the harbour, and the ships brought salt.";

#[tokio::test]
async fn streams_a_summary_a_table_a_chart_and_an_index() {
    let mut job = job("ignored", json!({ "pace_ms": 1 }));
    job.attachments = vec![Attachment::inline("a.txt", "text/plain", TEXT), Attachment::inline("b", "", "Harbour")];
    let output = run(&Analyzer, job).await;
    assert_eq!(output.result(), json!({ "words": 16, "unique_words": 11, "sentences": 3, "bytes": 88 }));
    assert_eq!(output.text, "Ships came to the harbour, and the ships brought salt.");
    assert_eq!(output.messages[..3], ["Opening a.txt", "Opening b", "Read 16 words"]);
    let rows = json!([{ "term": "harbour", "count": 3 }, { "term": "ships", "count": 2 }]);
    assert_eq!(output.items[0], json!({ "type": "table", "id": "terms", "data": rows }));
    assert_eq!(output.items[1]["append"], true);
    let points: Vec<_> = output.items.iter().filter(|item| item["id"] == "trend").map(|at| &at["data"][0]).collect();
    assert_eq!(points.iter().map(|at| at["counts"]["harbour"].as_u64().unwrap()).sum::<u64>(), 3);
    assert_eq!(points.last().unwrap()["position"], 100);
    assert_eq!(output.files[0].0, "word-index.csv");
    assert!(String::from_utf8_lossy(&output.files[0].1).contains("\r\nharbour,3,1\r\n"));
}

#[tokio::test]
async fn reads_the_message_where_there_is_no_file() {
    assert_eq!(run(&Analyzer, job(TEXT, json!({}))).await.result()["words"], 15);
    assert!(run(&Analyzer, job("Harbour", json!({}))).await.messages.contains(&"Read 1 word".into()));
}

#[tokio::test]
async fn quotes_the_top_terms_if_it_is_asked_to() {
    let output = run(&Analyzer, job(TEXT, json!({ "quotes": true }))).await;
    let ships = json!({ "term": "ships", "sentences": ["Ships came to the harbour, and the ships brought salt."] });
    assert_eq!(output.items.last().unwrap()["data"][1], ships);
    assert!(Analyzer.check(&job(TEXT, json!({ "quotes": "yes" })).request).is_err());
}

#[tokio::test]
async fn says_why_it_cannot_read_a_file() {
    for (bytes, words) in [
        (&br"{\rtf1\ansi Ships came.}"[..], "a.txt is an RTF document"),
        (b"%PDF-1.4\n1 0 obj", "a.txt is a PDF document"),
        (b"\x89PNG\r\n\x1a\n", "a.txt is an image (PNG)"),
        (b"PK\x03\x04\0\0", "a.txt is in the format ZIP"),
        (b"caf\xE9", "a.txt is not saved as UTF-8"),
        (b"", "a.txt is empty"),
        (b" ?! \r\n", "There are no words in a.txt"),
    ] {
        let attachments = vec![Attachment::inline("a.txt", "text/plain", bytes)];
        run(&Analyzer, Job { attachments, ..job("", json!({})) }).await.assert_error(ErrorCode::Failed, words);
    }
}

#[tokio::test]
async fn refuses_a_file_that_is_too_large() {
    let mut huge = Attachment::inline("huge.txt", "text/plain", TEXT);
    huge.size = (128 << 20) + 1;
    let output = run(&Analyzer, Job { attachments: vec![huge], ..job("", json!({})) }).await;
    output.assert_error(ErrorCode::TooLarge, "128 MiB");
}

#[test]
fn refuses_a_bad_pace() {
    for pace in [json!(-1), json!("fast"), json!(1e300)] {
        let error = Analyzer.check(&job("", json!({ "pace_ms": pace })).request).unwrap_err();
        assert_eq!(error.0.details.unwrap()[0]["path"], "/options/pace_ms");
    }
}

#[tokio::test]
async fn a_text_that_would_take_more_memory_than_there_is_gets_a_clear_refusal() {
    let distinct: String = (0..150_000).map(|number| format!("w{number} ")).collect();
    let with_memory = |text: &str, bytes| Job { memory: Memory::new(bytes), ..job(text, json!({})) };
    for text in [&distinct, &"A! ".repeat(370_000)] {
        run(&Analyzer, with_memory(text, 7 << 20)).await.assert_error(ErrorCode::OutOfMemory, "too many different");
    }
    run(&Analyzer, with_memory(&TEXT.repeat(14_000), 7 << 20)).await.result();
    run(&Analyzer, with_memory(&distinct, 1 << 20)).await.assert_error(ErrorCode::TooLarge, "memory");

    let output = run(&Analyzer, job(&distinct, json!({}))).await;
    assert_eq!(output.result()["unique_words"], 150_000);
    assert_eq!(output.files[0].1.iter().filter(|&&byte| byte == b'\n').count(), 150_001);
}
