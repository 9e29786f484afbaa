//! Runs a job on an app's own `useChat` endpoint, which answers with a UI message stream.

use std::time::Duration;

use paperclip_core::upstream::{
    Endpoint, Failure, JsonRef, KeyHeader, Report, TELL_THE_APP, UiChunks, app_error, encoded_len, follow, read_refusal,
};
use paperclip_core::wire::StartRequest;
use paperclip_core::{Backend, Error, ErrorCode, Handler, Job, Route, Sink, async_trait};
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, COOKIE, HeaderMap};
use serde_json::{Value, json};
use url::Url;

use crate::answer::Answer;
use crate::events::{Dialect, Events};

/// The `reason` of a refusal by the route, whose `details` have its `status`.
const REFUSED: &str = "ROUTE_REFUSED";

pub struct ChatRoute(Endpoint);

impl ChatRoute {
    pub fn new(url: &Url, key: Option<&str>) -> Result<Self, String> {
        Endpoint::new(url.clone(), key, KeyHeader::Bearer, HeaderMap::new()).map(Self)
    }

    /// How long the route may send nothing before its job ends as `CLIP_TIMEOUT`.
    pub fn with_silence(mut self, silence: Duration) -> Self {
        self.0.silence = silence;
        self
    }

    async fn run_job(&self, job: Job, sink: &mut Sink) -> Result<(), Failure> {
        let memory = job.memory.clone();
        let response = self.send(job).await?;
        if !response.status().is_success() {
            return Err(refusal(response).await.into());
        }
        let is_event_stream = has_type(&response, "text/event-stream");
        let (mut reply, mut answer) = (Reply::default(), Answer::default());
        match follow(response, &mut Events::new(&mut reply, &mut answer), self.0.silence, &memory, sink).await {
            Err(Failure::Other(_)) if !is_event_stream && !reply.has_chunks => {
                Err(Failure::Malformed("It is not a UI message stream.".into()))
            }
            followed => followed,
        }
    }

    /// Takes the job, so that the conversation is freed while the answer streams.
    async fn send(&self, Job { request, memory, delivery, .. }: Job) -> Result<Response, Error> {
        let _memory = memory.reserve(encoded_len(&request.input)).await?;
        self.0.post(&request.input, &delivery).await
    }
}

#[async_trait]
impl Handler for ChatRoute {
    fn check(&self, request: &StartRequest) -> Result<(), Error> {
        let unseen = |field| {
            let message =
                format!("This model is a chat route, which gets `input` as its body and would not see `{field}`.");
            Err(Error::invalid(format!("/{field}"), message))
        };
        if !request.messages.is_empty() || request.input.is_none() {
            return unseen("messages");
        }
        if request.file_attachments.as_ref().is_some_and(|files| !files.is_empty()) {
            return unseen("file_attachments");
        }
        Ok(())
    }

    /// The route is the app's own, and expects the cookie that the browser would have sent it.
    fn route(&self, _model: &str) -> Route {
        Route { backend: Backend::Model, forward_headers: vec![COOKIE], needs_headers: true, ..Route::default() }
    }

    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        let explain = |report: Report| app_error(ErrorCode::Failed, &report.message);
        self.run_job(job, sink).await.map(|()| None).map_err(|failure| self.0.error_for(failure, explain))
    }
}

#[derive(Default)]
struct Reply {
    chunks: UiChunks,
    has_chunks: bool,
    /// The last chunk was `finish` or `abort`. More may follow either, so only the stream's end settles it.
    is_finished: bool,
}

impl Dialect for Reply {
    const END_MARKER: Option<&[u8]> = Some(b"[DONE]");

    fn read_event(&mut self, chunk: JsonRef<'_>, answer: &mut Answer) -> Result<(), Failure> {
        self.has_chunks = true;
        self.is_finished = matches!(chunk.get("type").as_json(), r#""finish""# | r#""abort""#);
        self.chunks.read(chunk, &mut answer.parts)
    }

    fn may_end_here(&self) -> bool {
        self.is_finished
    }
}

/// `useChat` makes a refusal's whole body its error's message, and apps parse that, so it is passed on as it came.
async fn refusal(response: Response) -> Error {
    let status = response.status().as_u16();
    // A web page is a proxy's or a framework's, and may name hosts that users should not see.
    let body = if has_type(&response, "text/html") { Vec::new() } else { read_refusal(response).await };
    let code = Report::code_for_status(Some(status));
    let mut error = if body.is_empty() {
        tracing::warn!(status, "the chat route refused a request without saying why");
        Error::new(code, format!("The service that runs this chat answered with status {status}."))
            .suggest(TELL_THE_APP)
    } else {
        app_error(code, &String::from_utf8_lossy(&body))
    };
    (error.0.reason, error.0.details) = (Some(REFUSED.into()), Some(Box::new(json!({ "status": status }))));
    error
}

fn has_type(response: &Response, media_type: &str) -> bool {
    let given = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    given.is_some_and(|given| given.to_ascii_lowercase().starts_with(media_type))
}
