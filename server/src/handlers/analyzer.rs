//! The built-in model: a summary, key terms, their trend and a word index for text documents.

use std::time::Duration;

use paperclip_analysis::{Analysis, Prose, Reader};
use paperclip_core::wire::{Role, StartRequest};
use paperclip_core::{Attachment, Error, ErrorCode, Handler, Job, Sink, async_trait};
use serde::Deserialize;
use serde_json::{Map, Value, json};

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
        let memory = job.memory.clone();
        let documents = documents(job)?;
        let bytes: u64 = documents.iter().map(|document| document.size).sum();
        if bytes > MAX_INPUT_BYTES {
            let message = format!("The analyzer reads at most {} MiB in one job", MAX_INPUT_BYTES >> 20);
            return Err(Error::new(ErrorCode::TooLarge, message).suggest("Split the text into smaller jobs."));
        }
        let _memory = memory.reserve(3 * bytes as usize).await?;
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
    #[derive(Deserialize)]
    struct Options {
        pace_ms: Option<f64>,
    }
    let options = request.options.as_ref().map_or(Ok(Options { pace_ms: None }), |options| options.parse());
    let ms =
        options.ok().map(|options| options.pace_ms.unwrap_or(0.0)).filter(|ms| (0.0..=MAX_PACE_MS as f64).contains(ms));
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
