//! Runs a job on a model server that speaks OpenAI's or Anthropic's dialect, or on an app's AI SDK route.

mod ai_sdk;
mod answer;
mod anthropic;
mod chat_input;
mod ending;
mod errors;
mod events;
mod openai;
mod prompt;
mod quote;
mod request;
mod tool_calls;
mod usage;

use std::time::Duration;

use paperclip_core::upstream::{Endpoint, Failure, KeyHeader, Report, follow};
use paperclip_core::wire::StartRequest;
use paperclip_core::{Backend, Error, Handler, Job, Route, Sink, async_trait};
use reqwest::Response;
use reqwest::header::{HeaderMap, HeaderValue, SERVER};
use serde_json::Value;
use url::Url;

pub use crate::ai_sdk::ChatRoute;
use crate::answer::Answer;
use crate::events::{Dialect, Events};
use crate::prompt::Prompt;
use crate::request::Request;

/// How often a turn that Claude has paused is taken up again.
const MAX_CONTINUATIONS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    OpenAi,
    Anthropic,
}

pub struct Model {
    api: Api,
    endpoint: Endpoint,
}

impl Model {
    /// `base` is the URL that the maker's SDK takes.
    pub fn new(api: Api, base: &Url, key: Option<&str>) -> Result<Self, String> {
        let mut headers = HeaderMap::new();
        let key_header = match api {
            Api::OpenAi => KeyHeader::Bearer,
            Api::Anthropic => {
                headers.insert("anthropic-version", HeaderValue::from_static(anthropic::VERSION));
                KeyHeader::Named("x-api-key")
            }
        };
        Ok(Self { api, endpoint: Endpoint::new(endpoint_url(api, base), key, key_header, headers)? })
    }

    /// How long the model may send nothing before its job ends as `CLIP_TIMEOUT`.
    pub fn with_silence(mut self, silence: Duration) -> Self {
        self.endpoint.silence = silence;
        self
    }
}

#[async_trait]
impl Handler for Model {
    fn check(&self, request: &StartRequest) -> Result<(), Error> {
        chat_input::read(request).map(drop)
    }

    fn route(&self, _model: &str) -> Route {
        Route { backend: Backend::Model, ..Route::default() }
    }

    async fn run(&self, mut job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        if let Some((messages, options)) = chat_input::read(&job.request)? {
            job.request = StartRequest { messages, options, input: None, ..job.request };
        }
        let endpoint = &self.endpoint;
        let mut call = Call { endpoint, job: &job, sink, answer: Answer::default(), is_llama_cpp: false };
        let answered = match self.api {
            Api::OpenAi => call.ask_openai().await,
            Api::Anthropic => call.ask_anthropic().await,
        };
        let ending = answered.and_then(|()| Ok(ending::result(&call.answer, &endpoint.url)?));
        // Tool calls wait for the end, and those of an answer that failed have been paid for too.
        let written = call.write_tool_calls().await;
        let explain = |report| errors::explain(&report, &endpoint.url, call.is_llama_cpp);
        let result = ending.map_err(|failure| endpoint.error_for(failure, explain))?;
        written.map(|()| Some(result))
    }
}

/// One job's exchange with the model server.
struct Call<'a> {
    endpoint: &'a Endpoint,
    job: &'a Job,
    sink: &'a mut Sink,
    answer: Answer,
    /// Only its answer says so.
    is_llama_cpp: bool,
}

impl Call<'_> {
    async fn ask_openai(&mut self) -> Result<(), Failure> {
        let request = openai::request(Prompt::load(self.job).await?, &self.endpoint.url)?;
        let response = self.send(request, openai::amend).await?;
        self.read(response, &mut openai::Reply::default()).await
    }

    /// The API pauses a turn in which its own tools run for long, and goes on when it is sent the turn so far.
    async fn ask_anthropic(&mut self) -> Result<(), Failure> {
        let mut transcript = anthropic::Transcript::for_request(&self.job.request);
        for _ in 0..=MAX_CONTINUATIONS {
            self.answer.begin_response();
            let request = anthropic::request(Prompt::load(self.job).await?, &transcript);
            let response = self.send(request, anthropic::amend).await?;
            self.read(response, &mut anthropic::Reply::new(&mut transcript)).await?;
            if self.answer.finish_reason.as_deref() != Some(ending::PAUSED) || !transcript.can_continue() {
                break;
            }
        }
        Ok(())
    }

    /// Takes the request, so that its attachments are freed while the answer streams. `amend` changes a request that
    /// was refused, and says whether to send it again.
    async fn send(
        &mut self,
        mut request: Request<'_>,
        amend: fn(&mut Request<'_>, &Report) -> bool,
    ) -> Result<Response, Failure> {
        self.answer.least_input_tokens = request.prompt.least_tokens;
        loop {
            let response = self.endpoint.post(&request, &self.job.delivery).await?;
            let server = response.headers().get(SERVER);
            self.is_llama_cpp = server.is_some_and(|server| server.as_bytes().starts_with(b"llama.cpp"));
            if response.status().is_success() {
                // It drops a document without a word.
                if self.is_llama_cpp {
                    request.prompt.refuse_documents("llama.cpp")?;
                }
                return Ok(response);
            }
            let report = Report::from_response(response).await;
            if !amend(&mut request, &report) {
                return Err(report.into());
            }
        }
    }

    async fn read(&mut self, response: Response, dialect: &mut impl Dialect) -> Result<(), Failure> {
        let mut events = Events::new(dialect, &mut self.answer);
        follow(response, &mut events, self.endpoint.silence, &self.job.memory, self.sink).await
    }

    async fn write_tool_calls(&mut self) -> Result<(), Error> {
        for item in self.answer.take_tool_calls() {
            self.sink.json(&item).await?;
        }
        Ok(())
    }
}

/// People also paste the whole endpoint, or Anthropic's base with its version.
fn endpoint_url(api: Api, base: &Url) -> Url {
    let path = base.path().trim_end_matches('/');
    let path = match api {
        Api::OpenAi => format!("{}/chat/completions", path.trim_end_matches("/chat/completions")),
        Api::Anthropic => format!("{}/v1/messages", path.trim_end_matches("/messages").trim_end_matches("/v1")),
    };
    let mut url = base.clone();
    url.set_path(&path);
    url
}
