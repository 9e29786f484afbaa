//! Turns what a handler produces into numbered frames.

use std::sync::Arc;

use base64_simd::STANDARD as BASE64;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Number, Value};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, timeout_at};

use crate::config::Config;
use crate::error::{Error, ErrorCode};
use crate::memory::{Memory, Reservation};
use crate::store::MAX_PACED_BYTES;
use crate::wire::{Chunk, ChunkKind, FrameBody, FrameContent, RawJson};
use crate::{digest, frames, json};

/// How far a job may run ahead of the store.
const BUFFER_BYTES: usize = 512 << 10;
/// A result travels in one frame, which must stay well within what a client reads as one event.
const MAX_RESULT_BYTES: usize = 8 << 20;
/// A file's name and type travel in one frame too.
const MAX_FILE_LABEL_BYTES: usize = 8 << 10;
/// Common JSON parsers stop at about this depth.
const MAX_DEPTH: usize = 126;
/// A job may write this many frames without output, such as reports of progress. After that a report that says nothing
/// new is dropped, and any other such frame counts as output.
const FREE_EMPTY_FRAMES: u64 = 1000;
const EMPTY_FRAME_BYTES: usize = 64;

/// Where a handler writes. Output of any size is split into frames. A call waits only for the store, never for a
/// reader, and its error ends the job: pass it on with `?`.
pub struct Sink {
    frames: mpsc::UnboundedSender<Bytes>,
    /// Tells the receiver that the frames so far must not wait for the readers' pace.
    urgent: mpsc::Sender<()>,
    capacity: Arc<Semaphore>,
    frame_bytes: usize,
    output_bytes: u64,
    state: SinkState,
    expects_writes: bool,
    result: Option<(RawJson, Reservation)>,
    memory: Memory,
}

/// How far a job's output has come.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SinkState {
    written: u64,
    pub chunks: u64,
    empty_frames: u64,
    pub progress: f64,
    /// A digest of the last report of progress, without its time.
    last_report: Option<String>,
    /// The fields for the open file's next chunk.
    pub file: Option<Chunk>,
}

impl SinkState {
    pub fn is_empty(&self) -> bool {
        self.chunks == 0 && self.empty_frames == 0
    }
}

/// The other end of a sink.
pub struct SinkReceiver {
    frames: mpsc::UnboundedReceiver<Bytes>,
    urgent: mpsc::Receiver<()>,
    /// The frames that have been received and not yet taken.
    batch: Vec<Bytes>,
    capacity: Arc<Semaphore>,
}

/// A handler's JSON as a log can hold it.
fn storable_text(mut text: Vec<u8>) -> Result<Vec<u8>, Error> {
    if json::measure(&text).depth > MAX_DEPTH {
        return Err(Error::too_large("The nesting of the job's JSON", "the most levels", MAX_DEPTH));
    }
    json::compact(&mut text);
    Ok(text)
}

pub(crate) fn storable(json: RawJson) -> Result<RawJson, Error> {
    let text = String::from_utf8(storable_text(json.into_string().into())?).expect("compacting keeps text valid");
    Ok(RawValue::from_string(text).expect("compacting keeps JSON valid").into())
}

fn cost(frame: &Bytes) -> usize {
    frame.len().min(BUFFER_BYTES)
}

impl SinkReceiver {
    /// All the frames that wait, or `None` once the sink is gone.
    pub async fn next(&mut self) -> Option<Vec<Bytes>> {
        self.wait_for_frames().await;
        self.take_batch()
    }

    /// Returns once a frame waits or the sink is gone. Cancel-safe.
    pub(crate) async fn wait_for_frames(&mut self) {
        if self.batch.is_empty() {
            self.frames.recv_many(&mut self.batch, usize::MAX).await;
        }
    }

    /// Returns at that time, or as soon as more than a trickle of text waits or the sink is gone. Cancel-safe.
    pub(crate) async fn gather_text(&mut self, until: Instant) {
        let _ = timeout_at(until, self.urgent.recv()).await;
    }

    /// The frames that wait now, if there are any.
    pub(crate) fn take_batch(&mut self) -> Option<Vec<Bytes>> {
        // The signal is cleared first, so that a frame which is left behind keeps its own.
        let _ = self.urgent.try_recv();
        let mut batch = std::mem::take(&mut self.batch);
        batch.extend(std::iter::from_fn(|| self.frames.try_recv().ok()));
        self.capacity.add_permits(batch.iter().map(cost).sum());
        (!batch.is_empty()).then_some(batch)
    }
}

impl Sink {
    /// The server makes one for each job. A test can too, to run a handler by itself.
    pub fn new(config: &Config, memory: Memory) -> (Self, SinkReceiver) {
        Self::with_buffer(config, memory, SinkState::default(), BUFFER_BYTES)
    }

    /// Goes on where another sink stopped. It never waits, so the caller takes its frames as it goes.
    pub(crate) fn resume(config: &Config, memory: Memory, state: SinkState) -> (Self, SinkReceiver) {
        Self::with_buffer(config, memory, state, Semaphore::MAX_PERMITS)
    }

    fn with_buffer(config: &Config, memory: Memory, state: SinkState, buffer_bytes: usize) -> (Self, SinkReceiver) {
        let Config { frame_bytes, output_bytes, .. } = *config;
        let (frames, receiver) = mpsc::unbounded_channel();
        let capacity = Arc::new(Semaphore::new(buffer_bytes));
        let (urgent, urgent_receiver) = mpsc::channel(1);
        let receiver =
            SinkReceiver { frames: receiver, urgent: urgent_receiver, batch: Vec::new(), capacity: capacity.clone() };
        let sink = Self {
            frames,
            urgent,
            capacity,
            frame_bytes,
            output_bytes,
            state,
            expects_writes: false,
            result: None,
            memory,
        };
        (sink, receiver)
    }

    pub(crate) fn state(&self) -> &SinkState {
        &self.state
    }

    /// Says that the output will come in a worker's own requests, and not through this sink.
    pub(crate) fn expect_writes(&mut self) {
        self.expects_writes = true;
    }

    pub(crate) fn expects_writes(&self) -> bool {
        self.expects_writes
    }

    /// Reports a percentage, a status line, or both. The percentage is held between its last value and 100.
    pub async fn progress(&mut self, percent: Option<f64>, message: Option<&str>) -> Result<(), Error> {
        let progress = percent.and_then(|percent| {
            self.state.progress = self.state.progress.max(percent).min(100.0);
            if self.state.progress.fract() == 0.0 {
                Some((self.state.progress as u8).into())
            } else {
                Number::from_f64(self.state.progress)
            }
        });
        let message = message.map(|text| text[..text.floor_char_boundary(self.frame_bytes)].to_owned());
        self.report(FrameContent { progress, message, ..frames::content(FrameBody::Progress) }).await
    }

    /// Says how many chunks to expect, from which a client derives progress.
    pub async fn expect_chunks(&mut self, count: u64) -> Result<(), Error> {
        self.report(FrameContent { expected_chunks: Some(count), ..frames::content(FrameBody::Progress) }).await
    }

    pub async fn text(&mut self, text: &str) -> Result<(), Error> {
        self.item(None, text.as_bytes()).await
    }

    pub async fn reasoning(&mut self, text: &str) -> Result<(), Error> {
        self.item(Some(ChunkKind::Reasoning), text.as_bytes()).await
    }

    /// One item: an object with `type` and `data`, and optionally `id` and `append`.
    pub async fn json(&mut self, item: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        self.json_text(serde_json::to_vec(item).unwrap_or_default()).await
    }

    /// An item that is valid JSON already, and is not copied.
    pub(crate) async fn json_text(&mut self, item: Vec<u8>) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Item {
            r#type: String,
        }
        let item = storable_text(item)?;
        let flaw = match serde_json::from_slice::<Item>(&item).ok().filter(|_| item.starts_with(b"{")) {
            // A client gives these types to text and files, whose `data` has a shape that apps rely on.
            Some(Item { r#type }) if matches!(&*r#type, "text" | "reasoning" | "file") => {
                format!("the reserved type `{type}`")
            }
            Some(_) => return self.item(Some(ChunkKind::Json), &item).await,
            None => "no `type`".into(),
        };
        Err(Error::new(ErrorCode::Failed, format!("The job wrote a JSON item that has {flaw}.")))
    }

    /// Sets the clip's `result` from JSON text, for a handler that then returns `None`.
    pub fn set_result(&mut self, result: RawJson) {
        let memory = self.memory.charge(result.as_str().len());
        self.result = Some((result, memory));
    }

    /// Opens a file, whose content follows through [`Self::file_bytes`].
    pub fn begin_file(&mut self, name: &str, mime_type: &str, size: Option<u64>) -> Result<(), Error> {
        self.check_no_open_file()?;
        if name.len() + mime_type.len() > MAX_FILE_LABEL_BYTES {
            return Err(Error::too_large(
                "The name of the job's file",
                "the most bytes in a name and type",
                MAX_FILE_LABEL_BYTES,
            ));
        }
        let (name, mime_type) = (Some(name.into()), Some(mime_type.into()));
        self.state.file = Some(Chunk { kind: Some(ChunkKind::File), name, mime_type, size, ..Chunk::default() });
        Ok(())
    }

    /// The open file's next bytes. `more: false` closes it; until then only progress may come between.
    pub async fn file_bytes(&mut self, bytes: &[u8], more: bool) -> Result<(), Error> {
        let Some(first) = self.state.file.take() else {
            return Err(Error::new(ErrorCode::Failed, "The job wrote a file's bytes before its name."));
        };
        self.state.file = more.then(|| Chunk { kind: first.kind, ..Chunk::default() });
        self.chunks(first, bytes, more).await
    }

    /// Checks that the output is whole, and gives the clip's `result`. `returned` is what the handler returned.
    pub fn finish(&mut self, returned: Option<Value>) -> Result<Option<RawJson>, Error> {
        self.count(0)?;
        self.check_no_open_file()?;
        let result = match (returned, self.result.take()) {
            (Some(returned), _) => returned.into(),
            (None, Some((result, _))) => result,
            (None, None) => return Ok(None),
        };
        let result = storable(result)?;
        if result.as_str().len() > MAX_RESULT_BYTES {
            return Err(Error::too_large("The job's result", "the most bytes in a result", MAX_RESULT_BYTES));
        }
        Ok(Some(result))
    }

    async fn report(&mut self, report: FrameContent) -> Result<(), Error> {
        let said = Some(digest::of_bytes(&frames::encode(&FrameContent { timestamp: 0, ..report.clone() })));
        if self.state.empty_frames >= FREE_EMPTY_FRAMES && self.state.last_report == said {
            return Ok(());
        }
        self.state.last_report = said;
        self.count_empty_frame(0)?;
        self.count(report.message.as_ref().map_or(0, String::len))?;
        self.send(report).await
    }

    fn check_no_open_file(&self) -> Result<(), Error> {
        match self.state.file {
            Some(_) => Err(Error::new(ErrorCode::Failed, "The job left a file unfinished.")),
            None => Ok(()),
        }
    }

    async fn item(&mut self, kind: Option<ChunkKind>, bytes: &[u8]) -> Result<(), Error> {
        if bytes.is_empty() {
            return Ok(());
        }
        self.check_no_open_file()?;
        self.chunks(Chunk { kind, ..Chunk::default() }, bytes, false).await
    }

    /// Writes at least one chunk, since a file may be empty.
    async fn chunks(&mut self, mut fields: Chunk, mut bytes: &[u8], more: bool) -> Result<(), Error> {
        let label_bytes = fields.name.iter().chain(&fields.mime_type).map(String::len).sum();
        if bytes.is_empty() || label_bytes > 0 {
            self.count_empty_frame(label_bytes)?;
        }
        self.count(bytes.len())?;
        let kind = fields.kind;
        loop {
            let (piece, rest) = bytes.split_at(bytes.len().min(self.frame_bytes));
            self.state.chunks += 1;
            let more = matches!(kind, Some(ChunkKind::Json | ChunkKind::File)) && (more || !rest.is_empty());
            let chunk = Chunk { chunk_id: self.state.chunks, chunk: BASE64.encode_to_string(piece), more, ..fields };
            self.send(frames::content(FrameBody::Streaming(chunk))).await?;
            if rest.is_empty() {
                return Ok(());
            }
            (fields, bytes) = (Chunk { kind, ..Chunk::default() }, rest);
        }
    }

    fn count_empty_frame(&mut self, label_bytes: usize) -> Result<(), Error> {
        self.state.empty_frames += 1;
        self.count(if self.state.empty_frames > FREE_EMPTY_FRAMES { EMPTY_FRAME_BYTES + label_bytes } else { 0 })
    }

    fn count(&mut self, bytes: usize) -> Result<(), Error> {
        self.state.written += bytes as u64;
        if self.state.written > self.output_bytes {
            return Err(Error::too_large("The job's output", "output_bytes", self.output_bytes));
        }
        Ok(())
    }

    async fn send(&mut self, content: FrameContent) -> Result<(), Error> {
        let ended = || Error::new(ErrorCode::Cancelled, "The job has ended.");
        let frame = frames::encode(&content);
        self.capacity.acquire_many(cost(&frame) as u32).await.map_err(|_| ended())?.forget();
        let is_backlog = self.capacity.available_permits() < BUFFER_BYTES - MAX_PACED_BYTES;
        let is_urgent = is_backlog || !frames::is_text(&frame);
        self.frames.send(frame).map_err(|_| ended())?;
        if is_urgent {
            let _ = self.urgent.try_send(());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;

    fn would_hold_back(output: &mut SinkReceiver) -> bool {
        output.gather_text(Instant::now() + Duration::from_secs(3600)).now_or_never().is_none()
    }

    #[tokio::test]
    async fn only_a_trickle_of_text_is_held_back() {
        let (mut sink, mut output) = Sink::new(&Config::default(), Memory::new(1 << 30));
        sink.text("a").await.unwrap();
        sink.reasoning("b").await.unwrap();
        assert!(would_hold_back(&mut output));
        sink.progress(Some(1.0), None).await.unwrap();
        assert!(!would_hold_back(&mut output));
        assert_eq!(output.take_batch().unwrap().len(), 3);

        sink.text(&"a".repeat(MAX_PACED_BYTES)).await.unwrap();
        assert!(!would_hold_back(&mut output));
        output.take_batch();

        sink.text("last").await.unwrap();
        assert!(would_hold_back(&mut output));
        drop(sink);
        assert!(!would_hold_back(&mut output));
        assert_eq!(output.take_batch().unwrap().len(), 1);
        assert_eq!(output.next().await, None);
    }
}
