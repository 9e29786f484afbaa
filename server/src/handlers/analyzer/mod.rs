//! The built-in model: a summary, key terms, their trend and a word index for text documents.

mod refusals;

use std::sync::Arc;
use std::time::Duration;

use paperclip_analysis::{Analysis, Prose, Reader};
use paperclip_core::wire::{Role, StartRequest};
use paperclip_core::{Attachment, Error, ErrorCode, Handler, Job, Reservation, Sink, async_trait};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::refusals::{no_words, not_text, too_varied};

/// The text is held in memory while it is read.
const MAX_INPUT_BYTES: u64 = 128 << 20;
const MAX_PACE_MS: u64 = 60_000;

/// A job may use this many times its input in memory. Prose takes less than half of that, and the allocator adds to it.
const MEMORY_PER_BYTE: usize = 6;
/// A small job may use enough for any text at all, as long as that stays below `SMALL_JOB_MEMORY`.
const WORST_MEMORY_PER_BYTE: usize = 24;
const SMALL_JOB_MEMORY: usize = 24 << 20;
/// A document is held as it was read, and as the text that is made of it.
const LOADING_MEMORY_PER_BYTE: usize = 3;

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
        pace(request).and(wants_quotes(request)).map(drop)
    }

    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        let mut output = Output { sink, pace: pace(&job.request)? };
        let wants_quotes = wants_quotes(&job.request)?;
        let memory = job.memory.clone();
        let documents = documents(job)?;
        let names: Vec<String> = documents.iter().map(|document| document.name.clone()).collect();
        let bytes: u64 = documents.iter().map(|document| document.size).sum();
        if bytes > MAX_INPUT_BYTES {
            let message = format!("The analyzer reads at most {} MiB in one job.", MAX_INPUT_BYTES >> 20);
            return Err(Error::new(ErrorCode::TooLarge, message).suggest("Split the text into smaller jobs."));
        }
        let memory_limit = memory_limit(bytes as usize, memory.largest_reservation());
        let reservation = Arc::new(memory.reserve(memory_limit).await?);
        let analysis = output.read(documents, memory_limit, &reservation).await?;
        // A paced job takes long to write its output, and needs far less for that.
        let _memory = memory.charge(analysis.memory_bytes());
        drop(reservation);
        let (words, unique_words, sentences) = (analysis.words(), analysis.unique_words(), analysis.sentences());
        if words == 0 {
            return Err(no_words(&names, bytes));
        }
        output.summary(&analysis).await?;
        output.table(&analysis).await?;
        output.chart(&analysis).await?;
        if wants_quotes {
            output.quotes(&analysis).await?;
        }
        output.word_index(&analysis).await?;
        Ok(Some(json!({ "words": words, "unique_words": unique_words, "sentences": sentences, "bytes": bytes })))
    }
}

/// What the job may use. A result above `available` is refused when it is reserved.
fn memory_limit(input_bytes: usize, available: usize) -> usize {
    let for_any_text = (WORST_MEMORY_PER_BYTE * input_bytes + 1024).min(SMALL_JOB_MEMORY);
    let wanted = (MEMORY_PER_BYTE * input_bytes).max(for_any_text);
    wanted.min(available).max(LOADING_MEMORY_PER_BYTE * input_bytes)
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
        Error::invalid("/options/pace_ms", format!("`pace_ms` must be a number from 0 to {MAX_PACE_MS}."))
    })
}

fn wants_quotes(request: &StartRequest) -> Result<bool, Error> {
    #[derive(Deserialize)]
    struct Options {
        quotes: Option<bool>,
    }
    let Some(options) = &request.options else { return Ok(false) };
    let parsed = options.parse().map(|options: Options| options.quotes.unwrap_or(false));
    parsed.map_err(|_| Error::invalid("/options/quotes", "`quotes` must be true or false."))
}

fn documents(job: Job) -> Result<Vec<Attachment>, Error> {
    if !job.attachments.is_empty() {
        return Ok(job.attachments);
    }
    match job.request.messages.into_iter().rfind(|message| message.role == Role::User) {
        Some(message) => Ok(vec![Attachment::inline("the message", "text/plain", message.content)]),
        None => Err(Error::invalid("/messages", "The analyzer needs an attachment or a user message.")),
    }
}

/// Keeps long computations off the threads that serve readers. One that has begun outlives a cancel, so it holds on to
/// the job's memory.
async fn compute<T: Send + 'static>(memory: &Arc<Reservation>, work: impl FnOnce() -> T + Send + 'static) -> T {
    let memory = memory.clone();
    let work = move || {
        let _memory = memory;
        work()
    };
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
    async fn read(
        &mut self,
        documents: Vec<Attachment>,
        memory_limit: usize,
        memory: &Arc<Reservation>,
    ) -> Result<Analysis, Error> {
        let mut prose = Prose::default();
        for document in documents {
            self.stage(0.0, &format!("Opening {}", document.name)).await?;
            let bytes = document.bytes().await?;
            let added = compute(memory, move || prose.add(&bytes).map(|()| prose)).await;
            prose = added.map_err(|found| not_text(&document.name, found))?;
        }
        let mut reader = Reader::new(prose, memory_limit);
        let mut reported = 0.0;
        while !reader.is_done() {
            reader = compute(memory, move || reader.step().map(|()| reader)).await.map_err(too_varied)?;
            let read = (reader.fraction_read() * READING_REPORTS).floor() / READING_REPORTS;
            if read > std::mem::replace(&mut reported, read) {
                let noun = if reader.words() == 1 { "word" } else { "words" };
                self.stage(read * PERCENT_WHEN_READ, &format!("Read {} {noun}", reader.words())).await?;
            }
        }
        compute(memory, || Analysis::new(reader)).await.map_err(too_varied)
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

    async fn quotes(&mut self, analysis: &Analysis) -> Result<(), Error> {
        let rows = analysis.quotes().iter().map(|quotes| json!({ "term": quotes.term, "sentences": quotes.sentences }));
        self.sink.json(&json!({ "type": "quotes", "data": rows.collect::<Vec<_>>() })).await
    }

    async fn word_index(&mut self, analysis: &Analysis) -> Result<(), Error> {
        self.stage(95.0, "Writing the word index").await?;
        self.sink.begin_file("word-index.csv", "text/csv", None)?;
        let mut pieces = analysis.word_index_csv().peekable();
        while let Some(piece) = pieces.next() {
            self.sink.file_bytes(piece.as_bytes(), pieces.peek().is_some()).await?;
        }
        Ok(())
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
