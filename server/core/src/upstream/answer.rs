//! Follows a backend's answer to its end, in any dialect.

use std::pin::pin;
use std::time::Duration;

use paperclip_protocol::code::ErrorCode;
use paperclip_protocol::sse::MAX_EVENT_BYTES;
use paperclip_protocol::wire::RawJson;
use reqwest::Response;
use tokio::time::{Instant, sleep};

use super::failure::Failure;
use crate::error::Error;
use crate::memory::{Memory, Reservation};
use crate::sink::Sink;

/// How long to wait for usage figures once the answer itself is whole.
const USAGE_TIMEOUT: Duration = Duration::from_secs(5);

/// A decoder may hold the first of these sizes without a reservation. Past each, it reserves for the next.
const BUFFER_SIZES: [usize; 3] = [256 << 10, 2 << 20, MAX_EVENT_BYTES];

/// A line is held as it came, as an event's data, as decoded text, and as the part that is made of it.
const COPIES_OF_A_LINE: usize = 4;

/// A piece of output, on its way to the sink.
#[derive(Debug)]
pub enum Part {
    Progress { percent: Option<f64>, message: Option<String> },
    ExpectedChunks(u64),
    Text(String),
    Reasoning(String),
    Item(RawJson),
    FileStart { name: String, mime_type: String, size: Option<u64> },
    FileBytes { bytes: Vec<u8>, more: bool },
}

/// How far an answer has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Streaming,
    /// The answer is whole, but its usage figures may follow.
    AwaitingUsage,
    Done,
}

pub trait Decoder: Send {
    /// Adds the parts that `bytes` complete. Those from before a failure are still written.
    fn feed(&mut self, bytes: &[u8], parts: &mut Vec<Part>) -> Result<(), Failure>;

    /// No more bytes will come. Reads a last message that lacks only its line end.
    fn end(&mut self, parts: &mut Vec<Part>) -> Result<(), Failure>;

    fn state(&self) -> State;

    /// What it holds of unfinished lines and items.
    fn buffered_bytes(&self) -> usize;
}

/// Returns once the answer is whole. Dropping this future closes the request, which is how a backend learns of a
/// cancel.
pub async fn follow(
    mut response: Response,
    decoder: &mut impl Decoder,
    silence: Duration,
    memory: &Memory,
    sink: &mut Sink,
) -> Result<(), Failure> {
    let mut parts = Vec::new();
    let mut buffer = BufferBudget { memory, size: BUFFER_SIZES[0], reservation: None };
    // Moving one timer later is far cheaper than making one for each read.
    let mut timer = pin!(sleep(silence));
    while decoder.state() != State::Done {
        buffer.fit(decoder.buffered_bytes()).await?;
        let wait = if decoder.state() == State::AwaitingUsage { silence.min(USAGE_TIMEOUT) } else { silence };
        timer.as_mut().reset(Instant::now() + wait);
        let read = tokio::select! {
            biased;
            read = response.chunk() => read.ok().flatten().ok_or_else(cut_off),
            () = &mut timer => Err(silent(silence)),
        };
        let decoded = match &read {
            Ok(bytes) => decoder.feed(bytes, &mut parts),
            Err(_) => decoder.end(&mut parts),
        };
        for part in parts.drain(..) {
            part.write(sink).await?;
        }
        decoded?;
        if let Err(error) = read {
            return if decoder.state() == State::Streaming { Err(error.into()) } else { Ok(()) };
        }
    }
    Ok(())
}

impl Part {
    pub(crate) async fn write(self, sink: &mut Sink) -> Result<(), Error> {
        match self {
            Self::Progress { percent, message } => sink.progress(percent, message.as_deref()).await,
            Self::ExpectedChunks(count) => sink.expect_chunks(count).await,
            Self::Text(text) => sink.text(&text).await,
            Self::Reasoning(text) => sink.reasoning(&text).await,
            Self::Item(item) => sink.json_text(item.into_string().into()).await,
            Self::FileStart { name, mime_type, size } => sink.begin_file(&name, &mime_type, size),
            Self::FileBytes { bytes, more } => sink.file_bytes(&bytes, more).await,
        }
    }
}

/// Counts a decoder's buffers against the server's memory. While that is short the answer is not read, so the backend
/// waits and no job that has been paid for fails.
struct BufferBudget<'a> {
    memory: &'a Memory,
    size: usize,
    reservation: Option<Reservation>,
}

impl BufferBudget<'_> {
    async fn fit(&mut self, buffered: usize) -> Result<(), Error> {
        let size = BUFFER_SIZES.into_iter().find(|&size| buffered <= size).unwrap_or(MAX_EVENT_BYTES);
        if size == self.size {
            return Ok(());
        }
        // Jobs that wait while they hold a reservation could wait for each other for ever.
        (self.size, self.reservation) = (size, None);
        if size > BUFFER_SIZES[0] {
            let bytes = (COPIES_OF_A_LINE * size).min(self.memory.largest_reservation());
            self.reservation = Some(self.memory.reserve(bytes).await?);
        }
        Ok(())
    }
}

fn cut_off() -> Error {
    Error::new(ErrorCode::Interrupted, "The answer was cut off before its end.")
}

pub(super) fn silent(limit: Duration) -> Error {
    let seconds = limit.as_secs_f64();
    Error::new(ErrorCode::Timeout, format!("The service that runs this job sent nothing for {seconds} seconds."))
}
