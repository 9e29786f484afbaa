//! The built-in model: a summary, key terms, their trend and a word index for text documents.

use std::time::Duration;

use async_trait::async_trait;
use paperclip_analysis::{Analysis, Prose, Reader};
use serde_json::{Map, Value, json};

use super::room::make_room;
use crate::wire::{Role, StartRequest};
use crate::{Attachment, Error, ErrorCode, Handler, Job, Sink};

/// The text is held in memory while it is read.
const MAX_INPUT_BYTES: u64 = 128 << 20;
const MAX_PACE_MS: u64 = 60_000;

const TABLE_TERMS: usize = 20;
const ROWS_PER_PIECE: usize = 2;
const CHART_TERMS: usize = 5;
const CHART_POINTS: usize = 20;

/// Reading takes the progress to this percentage, in at most so many reports.
const PERCENT_WHEN_READ: f64 = 40.0;
const READING_REPORTS: f64 = 10.0;

/// Analyses a job's attachments, or its last user message if it has none.
pub struct Analyzer;

impl Analyzer {
    pub const MODEL: &str = "analyzer";
}

#[async_trait]
impl Handler for Analyzer {
    fn check(&self, request: &StartRequest) -> Result<(), Error> {
        pace(request).map(drop)
    }

    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        let mut output = Output { sink, pace: pace(&job.request)? };
        let documents = documents(job)?;
        let bytes: u64 = documents.iter().map(|document| document.size).sum();
        if bytes > MAX_INPUT_BYTES {
            let message = format!("The analyzer reads at most {} MiB in one job", MAX_INPUT_BYTES >> 20);
            return Err(Error::new(ErrorCode::TooLarge, message).suggest("Split the text into smaller jobs."));
        }
        let _room = make_room(&documents).await;
        let analysis = output.read(documents).await?;
        let (words, unique_words, sentences) = (analysis.words(), analysis.unique_words(), analysis.sentences());
        output.summary(&analysis).await?;
        output.table(&analysis).await?;
        output.chart(&analysis).await?;
        output.word_index(analysis).await?;
        Ok(Some(json!({ "words": words, "unique_words": unique_words, "sentences": sentences, "bytes": bytes })))
    }
}

fn pace(request: &StartRequest) -> Result<Duration, Error> {
    let Some(pace) = request.options.as_ref().and_then(|options| options.get("pace_ms")).filter(|ms| !ms.is_null())
    else {
        return Ok(Duration::ZERO);
    };
    let ms = pace.as_f64().filter(|ms| (0.0..=MAX_PACE_MS as f64).contains(ms));
    ms.map(|ms| Duration::from_secs_f64(ms / 1000.0)).ok_or_else(|| {
        Error::invalid("/options/pace_ms", format!("`pace_ms` must be a number from 0 to {MAX_PACE_MS}"))
    })
}

fn documents(job: Job) -> Result<Vec<Attachment>, Error> {
    if !job.attachments.is_empty() {
        return Ok(job.attachments);
    }
    match job.request.messages.into_iter().rfind(|message| message.role == Role::User) {
        Some(message) => Ok(vec![Attachment::inline("the message", "text/plain", message.content)]),
        None => Err(Error::invalid("/messages", "The analyzer needs an attachment or a user message")),
    }
}

/// Keeps long computations off the threads that serve readers.
async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops this job next.
        Err(Err(_)) => std::future::pending().await,
    }
}

struct Output<'a> {
    sink: &'a mut Sink,
    pace: Duration,
}

impl Output<'_> {
    async fn read(&mut self, documents: Vec<Attachment>) -> Result<Analysis, Error> {
        let mut prose = Prose::default();
        for document in documents {
            self.stage(0.0, &format!("Opening {}", document.name)).await?;
            let bytes = document.bytes().await?;
            prose = compute(move || prose.add(&bytes).map(|()| prose)).await.map_err(|_| {
                Error::new(ErrorCode::Failed, format!("{} is not text, or not in UTF-8", document.name))
                    .suggest("Choose a plain text file, or save this one as UTF-8 text.")
            })?;
        }
        let mut reader = Reader::new(prose);
        let mut reported = 0.0;
        while !reader.is_done() {
            reader = compute(move || {
                reader.step();
                reader
            })
            .await;
            let read = (reader.fraction_read() * READING_REPORTS).floor() / READING_REPORTS;
            if read > std::mem::replace(&mut reported, read) {
                self.stage(read * PERCENT_WHEN_READ, &format!("Read {} words", reader.words())).await?;
            }
        }
        Ok(compute(|| reader.finish()).await)
    }

    async fn summary(&mut self, analysis: &Analysis) -> Result<(), Error> {
        self.stage(45.0, "Writing the summary").await?;
        for piece in analysis.summary() {
            self.sink.text(&piece).await?;
            self.pause().await;
        }
        Ok(())
    }

    async fn table(&mut self, analysis: &Analysis) -> Result<(), Error> {
        self.stage(70.0, "Ranking terms").await?;
        let terms = analysis.top_terms(TABLE_TERMS);
        let rows = terms.iter().map(|term| json!({ "term": term.term, "count": term.count }));
        self.grow("table", "terms", rows.collect(), ROWS_PER_PIECE).await
    }

    async fn chart(&mut self, analysis: &Analysis) -> Result<(), Error> {
        self.stage(80.0, "Following terms through the text").await?;
        let points = analysis.trend(CHART_TERMS, CHART_POINTS).into_iter().map(|point| {
            let counts: Map<_, _> = point.counts.iter().map(|term| (term.term.into(), term.count.into())).collect();
            json!({ "position": point.position, "counts": counts })
        });
        self.grow("chart", "trend", points.collect(), 1).await
    }

    async fn word_index(&mut self, analysis: Analysis) -> Result<(), Error> {
        self.stage(95.0, "Writing the word index").await?;
        let csv = compute(move || analysis.word_index_csv()).await;
        self.sink.begin_file("word-index.csv", "text/csv", Some(csv.len() as u64))?;
        self.sink.file_bytes(csv.as_bytes(), false).await
    }

    /// Writes an item with its first rows, even if it has none, and appends the rest.
    async fn grow(&mut self, kind: &str, id: &str, rows: Vec<Value>, per_piece: usize) -> Result<(), Error> {
        let mut pieces = rows.chunks(per_piece);
        self.sink.json(&json!({ "type": kind, "id": id, "data": pieces.next().unwrap_or_default() })).await?;
        for piece in pieces {
            self.pause().await;
            self.sink.json(&json!({ "type": kind, "id": id, "append": true, "data": piece })).await?;
        }
        Ok(())
    }

    async fn stage(&mut self, percent: f64, message: &str) -> Result<(), Error> {
        self.sink.progress(Some(percent.round()), Some(message)).await?;
        self.pause().await;
        Ok(())
    }

    async fn pause(&self) {
        if !self.pace.is_zero() {
            tokio::time::sleep(self.pace).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::handlers::testing::{job, run};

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
        let points: Vec<_> =
            output.items.iter().filter(|item| item["id"] == "trend").map(|at| &at["data"][0]).collect();
        assert_eq!(points.iter().map(|at| at["counts"]["harbour"].as_u64().unwrap()).sum::<u64>(), 3);
        assert_eq!(points.last().unwrap()["position"], 100);
        assert_eq!(output.files[0].0, "word-index.csv");
        assert!(String::from_utf8_lossy(&output.files[0].1).contains("\r\nharbour,3,1\r\n"));
    }

    #[tokio::test]
    async fn reads_the_message_where_there_is_no_file() {
        assert_eq!(run(&Analyzer, job(TEXT, json!({}))).await.result()["words"], 15);
        assert_eq!(run(&Analyzer, job("", json!({}))).await.items[0]["data"], json!([]));
    }

    #[tokio::test]
    async fn refuses_a_file_that_is_not_text_or_is_too_large() {
        let picture = Attachment::inline("photo.png", "image/png", &b"\x89PNG"[..]);
        let huge = Attachment { size: MAX_INPUT_BYTES + 1, ..picture.clone() };
        for (file, code, words) in [(picture, ErrorCode::Failed, "photo.png"), (huge, ErrorCode::TooLarge, "128 MiB")] {
            run(&Analyzer, Job { attachments: vec![file], ..job("", json!({})) }).await.assert_error(code, words);
        }
    }

    #[test]
    fn refuses_a_bad_pace() {
        for pace in [json!(-1), json!("fast"), json!(1e300)] {
            let error = Analyzer.check(&job("", json!({ "pace_ms": pace })).request).unwrap_err();
            assert_eq!(error.0.details.unwrap()[0]["path"], "/options/pace_ms");
        }
    }
}
