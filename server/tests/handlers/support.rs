//! Runs a handler with no server, and folds its frames as a client would.

use base64_simd::STANDARD as BASE64;
use paperclip_server::wire::{ChunkKind, ErrorBody, FrameBody, FrameContent};
use paperclip_server::{Config, Error, ErrorCode, Handler, Job, Memory, Sink};
use serde_json::{Value, json};

#[derive(Debug)]
pub struct Output {
    pub text: String,
    pub reasoning: String,
    pub items: Vec<Value>,
    pub files: Vec<(String, Vec<u8>)>,
    pub messages: Vec<String>,
    pub end: Result<Option<Value>, Error>,
}

impl Output {
    #[track_caller]
    pub fn result(&self) -> Value {
        self.end.clone().unwrap().unwrap_or_default()
    }

    #[track_caller]
    pub fn assert_error(&self, code: ErrorCode, words: &str) -> ErrorBody {
        let error = self.end.clone().unwrap_err().0;
        assert!(error.code == code && error.message.contains(words) && error.suggestion.is_some(), "{error:?}");
        // An end user reads these.
        let shown = format!("{} {}", error.message, error.suggestion.as_ref().unwrap());
        assert!(["upstream", " --", "PAPERCLIP_"].iter().all(|word| !shown.contains(word)), "{shown}");
        error
    }
}

pub fn job(content: &str, options: Value) -> Job {
    let request = json!({ "model": "m", "messages": [{ "role": "user", "content": content }], "options": options });
    let memory = Memory::new(Config::default().memory_bytes);
    let request = serde_json::from_value(request).unwrap();
    Job { request, user: None, attachments: Vec::new(), memory, delivery: Default::default() }
}

pub async fn run(handler: &dyn Handler, job: Job) -> Output {
    let (mut sink, mut receiver) = Sink::new(&Config::default(), job.memory.clone());
    let mut frames = Vec::new();
    let running = async move {
        let returned = handler.run(job, &mut sink).await?;
        Ok(sink.finish(returned)?.map(|result| result.parse().unwrap()))
    };
    let (end, ()) = tokio::join!(running, async {
        while let Some(batch) = receiver.next().await {
            frames.extend(batch);
        }
    });
    let (mut text, mut reasoning, mut items) = (Vec::new(), Vec::new(), Vec::new());
    let (mut files, mut messages) = (Vec::new(), Vec::new());
    for frame in frames {
        let frame: FrameContent = serde_json::from_slice(&frame).unwrap();
        messages.extend(frame.message);
        let FrameBody::Streaming(chunk) = frame.body else { continue };
        files.extend(chunk.name.map(|name| (name, Vec::new())));
        let bytes = match chunk.kind.unwrap_or(ChunkKind::Text) {
            ChunkKind::Text => &mut text,
            ChunkKind::Reasoning => &mut reasoning,
            ChunkKind::Json => &mut items,
            ChunkKind::File => &mut files.last_mut().unwrap().1,
        };
        BASE64.decode_append(chunk.chunk, bytes).unwrap();
    }
    let items = serde_json::Deserializer::from_slice(&items).into_iter().map(Result::unwrap).collect();
    let (text, reasoning) = (String::from_utf8(text).unwrap(), String::from_utf8(reasoning).unwrap());
    Output { text, reasoning, items, files, messages, end }
}
