//! From an event's bytes to the fields that sequencing and reassembly need.

mod run;
mod scanner;

use std::borrow::Cow;

pub use run::merge;
pub use scanner::scan;

use super::json::{Json, to_count};

/// A message of any kind of stream. Rarer fields are read from `raw` by the fold that wants them.
#[derive(Debug, Default, PartialEq)]
pub struct Frame<'a> {
    /// One valid JSON object.
    pub raw: &'a [u8],
    pub stream: Cow<'a, [u8]>,
    has_clip_id: bool,
    /// Counts and times are 0 where the frame has none.
    pub seq: u64,
    span: u64,
    pub timestamp: u64,
    pub chunk_id: u64,
    pub expected_chunks: u64,
    stage: Option<Stage>,
    status: Option<Stage>,
    has_error: bool,
    pub progress: Option<f64>,
    pub message: Option<Cow<'a, [u8]>>,
    pub chunk: Option<Chunk<'a>>,
    pub kind: Option<ChunkKind>,
    pub more: bool,
}

#[derive(Debug, PartialEq)]
pub enum Chunk<'a> {
    Base64(Cow<'a, [u8]>),
    Decoded(&'a [u8]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Handshake,
    Queued,
    Processing,
    Progress,
    Streaming,
    Question,
    Answered,
    Completed,
    Error,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChunkKind {
    Text,
    Reasoning,
    Json,
    File,
    Unknown,
}

enum Value<'a> {
    Text(Cow<'a, [u8]>),
    Count(u64),
    Number(f64),
    True,
    Null,
    Other,
}

impl<'a> Frame<'a> {
    /// `None` unless `data` is one JSON object.
    pub fn decode(data: &'a [u8]) -> Option<Self> {
        scan(data).or_else(|| Self::parse(data))
    }

    /// The general path, for any valid JSON.
    #[inline(never)]
    pub fn parse(data: &'a [u8]) -> Option<Self> {
        let raw = data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(data);
        let mut frame = Frame { raw, ..Frame::default() };
        Json::members(data, &mut |key, json| {
            let value = match (json.text(), json.number()) {
                (Some(Cow::Borrowed(text)), _) => Value::Text(text.as_bytes().into()),
                (Some(Cow::Owned(text)), _) => Value::Text(text.into_bytes().into()),
                (_, Some(number)) => Value::Number(number),
                _ if json.is_true() => Value::True,
                _ if json.is_null() => Value::Null,
                _ => Value::Other,
            };
            frame.set(key.as_bytes(), value);
        })?;
        Some(frame)
    }

    /// How many numbers of the sequence this frame uses up.
    #[inline(always)]
    pub fn span(&self) -> u64 {
        self.span.max(1)
    }

    /// A bare server may write `status` for `type`, or neither.
    #[inline(always)]
    pub fn stage(&self) -> Stage {
        match self.stage.or(self.status) {
            Some(stage) => stage,
            None if self.has_error => Stage::Error,
            None if self.chunk.is_some() => Stage::Streaming,
            None => Stage::Unknown,
        }
    }

    pub fn fields<const N: usize>(&self, keys: [&str; N]) -> [Json<'a>; N] {
        Json::object(self.raw, keys).unwrap_or([Json::NULL; N])
    }

    pub fn json(&self) -> &'a str {
        std::str::from_utf8(self.raw).unwrap_or("null")
    }

    #[inline(never)]
    fn set(&mut self, key: &[u8], value: Value<'a>) {
        match (key, value) {
            (b"clip_id", Value::Text(id)) => (self.stream, self.has_clip_id) = (id, true),
            (b"paperclip_id" | b"channel", Value::Text(id)) if !self.has_clip_id => self.stream = id,
            (b"seq", value) => self.seq = value.count(),
            (b"span", value) => self.span = value.count(),
            (b"timestamp", value) => self.timestamp = value.count(),
            (b"chunk_id", value) => self.chunk_id = value.count(),
            (b"expected_chunks", value) => self.expected_chunks = value.count(),
            (b"type", Value::Text(name)) => self.stage = Some(Stage::named(&name)),
            (b"status", Value::Text(name)) => self.status = Some(Stage::named(&name)),
            (b"error", value) => self.has_error = !matches!(value, Value::Null),
            (b"progress", value) => self.progress = value.number(),
            (b"message", Value::Text(text)) => self.message = Some(text),
            (b"chunk", Value::Text(base64)) => self.chunk = Some(Chunk::Base64(base64)),
            (b"kind", Value::Text(name)) => self.kind = Some(ChunkKind::named(&name)),
            (b"more", value) => self.more = matches!(value, Value::True),
            _ => {}
        }
    }
}

impl Chunk<'_> {
    /// Adds the chunk's bytes to `bytes`. It takes what `atob` takes: line breaks, and no padding.
    pub fn append_to(&self, bytes: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Decoded(decoded) => bytes.extend_from_slice(decoded),
            Self::Base64(base64) if append_base64(base64, bytes).is_some() => {}
            Self::Base64(base64) => bytes.extend(&*base64_simd::forgiving_decode_inplace(&mut base64.to_vec()).ok()?),
        }
        Some(())
    }
}

/// Decodes strict base64. If it is not that, `bytes` stays as it was.
#[inline(always)]
pub fn append_base64(base64: &[u8], bytes: &mut Vec<u8>) -> Option<()> {
    // The decoder would grow it by exactly one chunk at a time.
    bytes.reserve(base64_simd::STANDARD.estimated_decoded_length(base64.len()));
    base64_simd::STANDARD.decode_append(base64, bytes).ok()
}

/// A bare server's chunk of no stated kind is text unless it is one whole JSON item.
#[inline(always)]
pub fn may_be_object(chunk: &[u8]) -> bool {
    matches!(chunk.trim_ascii(), [b'{', .., b'}'])
}

impl Value<'_> {
    #[inline(always)]
    fn number(&self) -> Option<f64> {
        match *self {
            Value::Count(count) => Some(count as f64),
            Value::Number(number) => Some(number),
            _ => None,
        }
    }

    #[inline(always)]
    fn count(&self) -> u64 {
        match *self {
            Value::Count(count) => count,
            Value::Number(number) => to_count(number),
            _ => 0,
        }
    }
}

impl Stage {
    #[inline(always)]
    fn named(name: &[u8]) -> Self {
        const NAMES: [(&str, Stage); 9] = [
            ("handshake", Stage::Handshake),
            ("queued", Stage::Queued),
            ("processing", Stage::Processing),
            ("progress", Stage::Progress),
            ("streaming", Stage::Streaming),
            ("question", Stage::Question),
            ("answered", Stage::Answered),
            ("completed", Stage::Completed),
            ("error", Stage::Error),
        ];
        if name == b"streaming" { Stage::Streaming } else { look_up(&NAMES, name).unwrap_or(Stage::Unknown) }
    }
}

impl ChunkKind {
    #[inline(always)]
    fn named(name: &[u8]) -> Self {
        const NAMES: [(&str, ChunkKind); 4] = [
            ("text", ChunkKind::Text),
            ("reasoning", ChunkKind::Reasoning),
            ("json", ChunkKind::Json),
            ("file", ChunkKind::File),
        ];
        if name == b"text" { ChunkKind::Text } else { look_up(&NAMES, name).unwrap_or(ChunkKind::Unknown) }
    }
}

fn look_up<T: Copy>(names: &[(&str, T)], name: &[u8]) -> Option<T> {
    names.iter().find(|row| row.0.as_bytes().eq_ignore_ascii_case(name)).map(|row| row.1)
}
