//! Follows an upstream's answer to its end, in any dialect.

use std::pin::pin;
use std::time::Duration;

use reqwest::Response;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::failure;
use crate::{Error, ErrorCode, Sink};

/// How long to wait for usage figures once the answer itself is whole.
const AFTERWORD: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub enum Part {
    Progress { percent: Option<f64>, message: Option<String> },
    ExpectedChunks(u64),
    Text(String),
    Reasoning(String),
    Item(Value),
    FileStart { name: String, mime_type: String, size: Option<u64> },
    FileBytes { bytes: Vec<u8>, more: bool },
    Done(Option<Value>),
    Failed(Error),
}

pub trait Decoder: Send {
    /// Adds the parts that `bytes` complete. An error means that the answer is malformed.
    fn feed(&mut self, bytes: &[u8], parts: &mut Vec<Part>) -> Result<(), Error>;

    /// No more bytes will come. Adds the parts of a last message that lacks only its line end.
    fn end(&mut self, parts: &mut Vec<Part>);

    /// Whether the answer would be a success if it ended now.
    fn is_whole(&self) -> bool {
        false
    }
}

/// Dropping this future closes the request, which is how an upstream learns of a cancel.
pub async fn follow(
    mut response: Response,
    mut decoder: Box<dyn Decoder>,
    silence: Duration,
    sink: &mut Sink,
) -> Result<Option<Value>, Error> {
    let mut parts = Vec::new();
    // Moving one timer later is far cheaper than making one for each read.
    let mut timer = pin!(sleep(silence));
    loop {
        let patience = if decoder.is_whole() { silence.min(AFTERWORD) } else { silence };
        timer.as_mut().reset(Instant::now() + patience);
        let read = tokio::select! {
            biased;
            read = response.chunk() => Some(read),
            () = &mut timer => None,
        };
        let outcome = match read {
            Some(Ok(Some(bytes))) => decoder.feed(&bytes, &mut parts),
            ended => {
                decoder.end(&mut parts);
                let cut = || Error::new(ErrorCode::Interrupted, "The upstream's answer was cut off before its end");
                Err(if ended.is_some() { cut() } else { failure::silent(silence) })
            }
        };
        for part in parts.drain(..) {
            match part {
                Part::Progress { percent, message } => sink.progress(percent, message.as_deref()).await?,
                Part::ExpectedChunks(count) => sink.expect_chunks(count).await?,
                Part::Text(text) => sink.text(&text).await?,
                Part::Reasoning(text) => sink.reasoning(&text).await?,
                Part::Item(item) => sink.json(&item).await?,
                Part::FileStart { name, mime_type, size } => sink.begin_file(&name, &mime_type, size)?,
                Part::FileBytes { bytes, more } => sink.file_bytes(&bytes, more).await?,
                Part::Done(result) => return Ok(result),
                Part::Failed(error) => return Err(error),
            }
        }
        outcome?;
    }
}
