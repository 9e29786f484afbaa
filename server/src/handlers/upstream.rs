//! The handler for a backend of any kind.

use std::time::Duration;

use paperclip_core::upstream::{Endpoint, Worker};
use paperclip_core::wire::StartRequest;
use paperclip_core::{Error, Handler, Job, Route, Sink, async_trait};
#[cfg(feature = "models")]
use paperclip_models::{Api, ChatRoute, Model};
use serde_json::Value;
use url::Url;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum UpstreamKind {
    /// Any server with OpenAI's chat completions.
    #[cfg(feature = "models")]
    #[value(name = "openai")]
    OpenAi,
    /// Claude's Messages API.
    #[cfg(feature = "models")]
    Anthropic,
    /// An app's `useChat` endpoint.
    #[cfg(feature = "models")]
    AiSdk,
    /// Your own backend, answering in newline-delimited JSON.
    Worker,
}

/// Hands each job to a model server, or to your own backend.
pub struct Upstream(Backend);

enum Backend {
    #[cfg(feature = "models")]
    Model(Model),
    #[cfg(feature = "models")]
    Chat(ChatRoute),
    Worker(Worker),
}

impl Upstream {
    pub const DEFAULT_SILENCE: Duration = Endpoint::DEFAULT_SILENCE;

    /// `url` is the base that the maker's SDK takes, or the endpoint of a worker or a chat route.
    pub fn new(kind: UpstreamKind, url: &Url, key: Option<&str>) -> Result<Self, String> {
        Ok(Self(match kind {
            #[cfg(feature = "models")]
            UpstreamKind::OpenAi => Backend::Model(Model::new(Api::OpenAi, url, key)?),
            #[cfg(feature = "models")]
            UpstreamKind::Anthropic => Backend::Model(Model::new(Api::Anthropic, url, key)?),
            #[cfg(feature = "models")]
            UpstreamKind::AiSdk => Backend::Chat(ChatRoute::new(url, key)?),
            UpstreamKind::Worker => Backend::Worker(Worker::new(url, key)?),
        }))
    }

    /// How long the upstream may send nothing before its job ends as `CLIP_TIMEOUT`.
    pub fn with_silence(self, silence: Duration) -> Self {
        Self(match self.0 {
            #[cfg(feature = "models")]
            Backend::Model(model) => Backend::Model(model.with_silence(silence)),
            #[cfg(feature = "models")]
            Backend::Chat(route) => Backend::Chat(route.with_silence(silence)),
            Backend::Worker(worker) => Backend::Worker(worker.with_silence(silence)),
        })
    }

    fn handler(&self) -> &dyn Handler {
        match &self.0 {
            #[cfg(feature = "models")]
            Backend::Model(model) => model,
            #[cfg(feature = "models")]
            Backend::Chat(route) => route,
            Backend::Worker(worker) => worker,
        }
    }
}

#[async_trait]
impl Handler for Upstream {
    fn check(&self, request: &StartRequest) -> Result<(), Error> {
        self.handler().check(request)
    }

    fn route(&self, model: &str) -> Route {
        self.handler().route(model)
    }

    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        self.handler().run(job, sink).await
    }
}
