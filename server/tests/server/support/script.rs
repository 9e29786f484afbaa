use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use paperclip_server::{Error, ErrorCode, Handler, Job, Sink, async_trait};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

/// A handler that does what the request's `options.steps` say.
pub struct Script {
    gate: Semaphore,
    waits: AtomicUsize,
    started: AtomicUsize,
    stopped: AtomicUsize,
}

impl Default for Script {
    fn default() -> Self {
        Self { gate: Semaphore::new(0), waits: 0.into(), started: 0.into(), stopped: 0.into() }
    }
}

impl Script {
    /// Lets one job past a `wait` step.
    pub fn release(&self) {
        self.gate.add_permits(1);
    }

    /// How many `wait` steps the jobs have reached.
    pub fn waits(&self) -> usize {
        self.waits.load(SeqCst)
    }

    pub fn started(&self) -> usize {
        self.started.load(SeqCst)
    }

    /// The jobs that have returned or been dropped.
    pub fn stopped(&self) -> usize {
        self.stopped.load(SeqCst)
    }
}

struct CountOnDrop<'a>(&'a AtomicUsize);

impl Drop for CountOnDrop<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, SeqCst);
    }
}

#[async_trait]
impl Handler for Script {
    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        self.started.fetch_add(1, SeqCst);
        let _stopped = CountOnDrop(&self.stopped);
        let options: Value = job.request.options.unwrap().parse().unwrap();
        for step in options["steps"].as_array().unwrap() {
            let (name, value) = step.as_object().and_then(|step| step.iter().next()).unzip();
            let text = value.and_then(Value::as_str).unwrap_or_default();
            match step.as_str().or(name.map(String::as_str)).unwrap() {
                "text" => sink.text(text).await?,
                "reasoning" => sink.reasoning(text).await?,
                "json" => sink.json(value.unwrap()).await?,
                "progress" => sink.progress(value.unwrap().as_f64(), None).await?,
                "count" => {
                    for number in 0..value.unwrap().as_u64().unwrap() {
                        sink.text(&format!("{number} ")).await?;
                    }
                }
                kind @ ("same_progress" | "new_progress") => {
                    for number in 0..value.unwrap().as_u64().unwrap() {
                        let percent = if kind == "new_progress" { number as f64 / 1e6 } else { 1.0 };
                        sink.progress(Some(percent), None).await?;
                    }
                }
                "echo" => {
                    for file in &job.attachments {
                        sink.begin_file(&file.name, &file.mime_type, Some(file.size))?;
                        sink.file_bytes(&file.bytes().await?, false).await?;
                    }
                }
                "open_file" => sink.begin_file("a.bin", "application/octet-stream", None)?,
                "url" => sink.text(&job.attachments[0].url().unwrap()).await?,
                "wait" => {
                    self.waits.fetch_add(1, SeqCst);
                    self.gate.acquire().await.unwrap().forget();
                }
                "fail_once" if job.request.attempt == Some(1) => {
                    return Err(Error::new(ErrorCode::Timeout, "Too slow"));
                }
                "fail_once" => {}
                other => panic!("{other}"),
            }
        }
        Ok(Some(json!({ "user": job.user })))
    }
}
