//! The handlers that come with the server, and the choice between them.

#[cfg(feature = "analyzer")]
mod analyzer;
mod routes;
mod upstream;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use paperclip_core::wire::StartRequest;
use paperclip_core::{Error, Handler, Job, Route, Sink, async_trait};
use serde_json::Value;
use url::Url;

use self::routes::ModelRoute;
#[cfg(feature = "analyzer")]
pub use analyzer::Analyzer;
pub use upstream::{Upstream, UpstreamKind};

const KEY_VARIABLE: &str = "PAPERCLIP_UPSTREAM_KEY";

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Upstream")]
pub struct Options {
    /// A TOML file that names several backends, and the models that each runs
    #[arg(long, env = "PAPERCLIP_ROUTES", value_name = "FILE", conflicts_with = "upstream")]
    pub routes: Option<PathBuf>,
    /// The base URL of a model server, or a worker's endpoint. Its key comes from PAPERCLIP_UPSTREAM_KEY
    #[arg(long, env = "PAPERCLIP_UPSTREAM", value_name = "URL", hide_env_values = true, requires = "upstream_kind")]
    #[arg(value_parser = paperclip_core::parse_address)]
    pub upstream: Option<Url>,
    /// What the upstream speaks
    #[arg(long, env = "PAPERCLIP_UPSTREAM_KIND", value_name = "KIND", ignore_case = true, requires = "upstream")]
    pub upstream_kind: Option<UpstreamKind>,
    /// A model that callers may name. With none listed, any; but with logins `analyzer` runs only if it is listed
    #[arg(long, env = "PAPERCLIP_ALLOW_MODEL", value_name = "NAME", value_delimiter = ',')]
    pub allow_model: Vec<String>,
    /// How long the upstream may send nothing before its job fails
    #[arg(long, env = "PAPERCLIP_UPSTREAM_SILENCE_MS", value_name = "MS", value_parser = clap::value_parser!(u64).range(1..))]
    #[arg(default_value_t = Upstream::DEFAULT_SILENCE.as_millis() as u64)]
    pub upstream_silence_ms: u64,
}

/// The analyzer under its own name, and the routes for every other model.
pub fn build(options: &Options, has_logins: bool) -> Result<Arc<dyn Handler>, String> {
    let silence = Duration::from_millis(options.upstream_silence_ms);
    let routes = match (&options.routes, &options.upstream, options.upstream_kind) {
        (Some(path), ..) => routes::read(path, silence)?,
        (None, Some(url), Some(kind)) => {
            let upstream = Upstream::new(kind, url, std::env::var(KEY_VARIABLE).ok().as_deref())?;
            vec![ModelRoute::for_every_model(upstream.with_silence(silence))]
        }
        _ => Vec::new(),
    };
    let allowed = options.allow_model.iter().map(|model| model.trim()).filter(|model| !model.is_empty());
    Ok(Arc::new(ByModel { routes, allowed: allowed.map(Into::into).collect(), has_logins }))
}

struct ByModel {
    routes: Vec<ModelRoute>,
    allowed: Vec<String>,
    has_logins: bool,
}

impl ByModel {
    fn choose(&self, model: &str) -> Result<&dyn Handler, Error> {
        self.find(model).ok_or_else(|| {
            tracing::info!(
                model,
                "a start names a model that is not offered: see --routes, --upstream and --allow-model"
            );
            let offered: Vec<_> = self.allowed.iter().filter(|model| self.find(model).is_some()).cloned().collect();
            let suggestion = if offered.is_empty() {
                "Choose another model.".into()
            } else {
                format!("Choose one of: {}.", offered.join(", "))
            };
            Error::invalid("/model", format!("This server has no model `{model}`.")).suggest(suggestion)
        })
    }

    fn find(&self, model: &str) -> Option<&dyn Handler> {
        if let Some(built_in) = built_in(model) {
            // A server with logins faces the public, whom its operator may not mean to give the machine's CPU.
            let is_named = self.allowed.iter().any(|allowed| allowed.eq_ignore_ascii_case(model.trim()));
            return (is_named || (self.allowed.is_empty() && !self.has_logins)).then_some(built_in);
        }
        let is_allowed = self.allowed.is_empty() || self.allowed.iter().any(|allowed| allowed == model);
        self.first_match(model).filter(|_| is_allowed).map(|route| &route.upstream as _)
    }

    fn first_match(&self, model: &str) -> Option<&ModelRoute> {
        self.routes.iter().find(|route| route.takes(model)).filter(|_| built_in(model).is_none())
    }
}

#[cfg(feature = "analyzer")]
fn built_in(model: &str) -> Option<&'static dyn Handler> {
    model.trim().eq_ignore_ascii_case(Analyzer::MODEL).then_some(&Analyzer)
}

#[cfg(not(feature = "analyzer"))]
fn built_in(_model: &str) -> Option<&'static dyn Handler> {
    None
}

#[async_trait]
impl Handler for ByModel {
    fn check(&self, request: &StartRequest) -> Result<(), Error> {
        self.choose(&request.model)?.check(request)
    }

    fn route(&self, model: &str) -> Route {
        match self.first_match(model) {
            Some(found) => Route { name: found.name(), ..found.route.clone() },
            None => Route { name: built_in(model).map_or("none", |_| "analyzer").into(), ..Route::default() },
        }
    }

    async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
        self.choose(&job.request.model)?.run(job, sink).await
    }
}
