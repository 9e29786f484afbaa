//! The handlers that come with the server, and the choice between them.

#[cfg(feature = "analyzer")]
mod analyzer;
mod upstream;

use std::sync::Arc;
use std::time::Duration;

use paperclip_core::wire::StartRequest;
use paperclip_core::{Error, Handler, Job, Sink, async_trait};
use serde_json::Value;
use url::Url;

#[cfg(feature = "analyzer")]
pub use analyzer::Analyzer;
pub use upstream::{Upstream, UpstreamKind};

const KEY_VARIABLE: &str = "PAPERCLIP_UPSTREAM_KEY";

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Upstream")]
pub struct Options {
    /// The base URL of a model server, or a worker's endpoint. Its key comes from PAPERCLIP_UPSTREAM_KEY
    #[arg(long, env = "PAPERCLIP_UPSTREAM", value_name = "URL", hide_env_values = true, requires = "upstream_kind")]
    #[arg(value_parser = paperclip_core::parse_address)]
    pub upstream: Option<Url>,
    /// What the upstream speaks
    #[arg(long, env = "PAPERCLIP_UPSTREAM_KIND", value_name = "KIND", ignore_case = true, requires = "upstream")]
    pub upstream_kind: Option<UpstreamKind>,
    /// A model that callers may ask the upstream for. With none listed, any
    #[arg(long, env = "PAPERCLIP_ALLOW_MODEL", value_name = "NAME", value_delimiter = ',')]
    pub allow_model: Vec<String>,
    /// How long the upstream may send nothing before its job fails
    #[arg(long, env = "PAPERCLIP_UPSTREAM_SILENCE_MS", value_name = "MS", value_parser = clap::value_parser!(u64).range(1..))]
    #[arg(default_value_t = Upstream::DEFAULT_SILENCE.as_millis() as u64)]
    pub upstream_silence_ms: u64,
}

/// The analyzer under its own name, and the upstream for every other model.
pub fn build(options: &Options) -> Result<Arc<dyn Handler>, String> {
    let key = std::env::var(KEY_VARIABLE).ok();
    let upstream = options.upstream.as_ref().zip(options.upstream_kind);
    let upstream = upstream.map(|(url, kind)| Upstream::new(kind, url, key.as_deref())).transpose()?;
    Ok(Arc::new(ByModel {
        upstream: upstream.map(|upstream| upstream.with_silence(Duration::from_millis(options.upstream_silence_ms))),
        allowed: options.allow_model.iter().map(|model| model.trim().into()).collect(),
    }))
}

struct ByModel {
    upstream: Option<Upstream>,
    allowed: Vec<String>,
}

impl ByModel {
    fn choose(&self, model: &String) -> Result<&dyn Handler, Error> {
        let unknown = || Error::invalid("/model", format!("This server has no model `{model}`"));
        match &self.upstream {
            #[cfg(feature = "analyzer")]
            _ if model.trim().eq_ignore_ascii_case(Analyzer::MODEL) => Ok(&Analyzer),
            Some(upstream) if self.allowed.is_empty() || self.allowed.contains(model) => Ok(upstream),
            Some(_) => Err(unknown().suggest(format!("Use one of: {}.", self.allowed.join(", ")))),
            None => Err(unknown().suggest("Use `analyzer`, or start the server with --upstream.")),
        }
    }
}

#[async_trait]
impl Handler for ByModel {
    fn check(&self, request: &StartRequest) -> Result<(), Error> {
        self.choose(&request.model)?.check(request)
    }

    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        self.choose(&job.request.model)?.run(job, sink).await
    }
}
