//! Runs a job on a model server that speaks OpenAI's or Anthropic's dialect.

mod anthropic;
mod events;
mod malformed;
mod openai;
mod prompt;
mod tool_calls;

use std::time::Duration;

use paperclip_core::upstream::answer::{self, Decoder};
use paperclip_core::upstream::failure::{Failure, is_llama_cpp};
use paperclip_core::upstream::{Endpoint, KeyHeader};
use paperclip_core::{Error, Handler, Job, Sink, async_trait};
use reqwest::Response;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;
use url::Url;

use crate::events::Events;
use crate::prompt::Prompt;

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

    /// Takes the job, so that its attachments are freed while the answer streams.
    async fn ask(&self, job: Job) -> Result<(Response, Box<dyn Decoder>), Error> {
        let prompt = Prompt::load(job).await?;
        let (body, decoder): (_, Box<dyn Decoder>) = match self.api {
            Api::OpenAi => (openai::request(&prompt, &self.endpoint.url)?, Box::<Events<openai::Reply>>::default()),
            Api::Anthropic => (anthropic::request(&prompt), Box::<Events<anthropic::Reply>>::default()),
        };
        let response = self.post(body).await?;
        // It drops a PDF without a word, and only its answer says who it is.
        if is_llama_cpp(response.headers()) {
            prompt.refuse_pdfs("llama.cpp")?;
        }
        Ok((response, decoder))
    }

    async fn post(&self, mut body: Value) -> Result<Response, Error> {
        loop {
            let response = self.endpoint.post(&body).await?;
            if response.status().is_success() {
                return Ok(response);
            }
            let failure = Failure::read(response).await;
            if self.api != Api::OpenAi || !openai::amend(&mut body, &failure) {
                return Err(failure.into_model_error());
            }
        }
    }
}

#[async_trait]
impl Handler for Model {
    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        let answer = async {
            let (response, decoder) = self.ask(job).await?;
            answer::follow(response, decoder, self.endpoint.silence, sink).await
        };
        answer.await.map_err(|error| self.endpoint.without_key(error))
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
