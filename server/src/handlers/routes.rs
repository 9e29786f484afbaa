//! The file that `--routes` names.

use std::path::Path;
use std::time::Duration;

use axum::http::HeaderName;
use clap::ValueEnum;
use paperclip_core::{Handler, Route, Webhook, matches_pattern, parse_address};
use serde::Deserialize;
use url::Url;

use super::upstream::{Upstream, UpstreamKind};

/// The server sets these itself, or they describe only the connection that they came on.
const OWN_HEADERS: [&str; 10] = [
    "host",
    "content-type",
    "content-length",
    "content-encoding",
    "accept-encoding",
    "connection",
    "transfer-encoding",
    "expect",
    "upgrade",
    "te",
];
const KEY_HEADERS: [&str; 2] = ["authorization", "x-api-key"];

/// One backend, and the models that it runs.
pub struct ModelRoute {
    /// In each, `*` is any run of characters.
    models: Vec<String>,
    pub upstream: Upstream,
    pub route: Route,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    route: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    models: Vec<String>,
    kind: String,
    url: String,
    key_env: Option<String>,
    notify: Option<String>,
    notify_key_env: Option<String>,
    /// Without it, the kind decides.
    forward_headers: Option<Vec<String>>,
}

impl ModelRoute {
    pub fn for_every_model(upstream: Upstream) -> Self {
        Self { models: vec!["*".into()], route: upstream.route(""), upstream }
    }

    pub fn name(&self) -> String {
        self.models.join(",")
    }

    pub fn takes(&self, model: &str) -> bool {
        self.models.iter().any(|pattern| matches_pattern(pattern, model))
    }
}

pub fn read(path: &Path, silence: Duration) -> Result<Vec<ModelRoute>, String> {
    let in_file = |problem: String| format!("cannot use the routes in {}: {problem}", path.display());
    let text = std::fs::read_to_string(path).map_err(|cause| in_file(cause.to_string()))?;
    let file: File = toml::from_str(&text).map_err(|cause| in_file(cause.to_string()))?;
    if file.route.is_empty() {
        return Err(in_file("it has no [[route]]".into()));
    }
    let build = |(index, entry): (usize, Entry)| {
        entry.build(silence).map_err(|problem| in_file(format!("route {}: {problem}", index + 1)))
    };
    file.route.into_iter().enumerate().map(build).collect()
}

impl Entry {
    fn build(self, silence: Duration) -> Result<ModelRoute, String> {
        let models: Vec<String> = self.models.iter().map(|model| model.trim().into()).collect();
        if models.is_empty() || models.iter().any(String::is_empty) {
            return Err("`models` needs one name or more, and none may be empty".into());
        }
        let key = self.key_env.as_deref().map(variable).transpose()?;
        let upstream = Upstream::new(self.kind()?, &address("url", &self.url)?, key.as_deref())?.with_silence(silence);
        let mut route = upstream.route("");
        if let Some(names) = &self.forward_headers {
            let headers = names.iter().map(|name| forwarded_header(name, key.is_some()));
            route.forward_headers = headers.collect::<Result<_, _>>()?;
        }
        route.notify = self.notify.as_deref().map(|url| self.webhook(url, key)).transpose()?;
        Ok(ModelRoute { models, upstream, route })
    }

    fn kind(&self) -> Result<UpstreamKind, String> {
        UpstreamKind::from_str(self.kind.trim(), true).map_err(|_| {
            let kinds = UpstreamKind::value_variants().iter().filter_map(ValueEnum::to_possible_value);
            let kinds: Vec<_> = kinds.map(|kind| kind.get_name().to_owned()).collect();
            format!("this server does not support the kind `{}`: use one of {}", self.kind, kinds.join(", "))
        })
    }

    fn webhook(&self, url: &str, key: Option<String>) -> Result<Webhook, String> {
        let secret = self.notify_key_env.as_deref().map(variable).transpose()?.or(key);
        let secret = secret.ok_or("`notify` needs `notify_key_env` or `key_env`, for the secret that signs it")?;
        Webhook::new(address("notify", url)?, &secret).map_err(|problem| format!("`notify`: {problem}"))
    }
}

/// The error quotes only what looks like a name, since a key may have been pasted in its place.
fn variable(name: &str) -> Result<String, String> {
    let is_name = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    std::env::var(name).ok().filter(|value| !value.trim().is_empty()).ok_or_else(|| match is_name {
        true => format!("the variable {name} is not set"),
        false => "`key_env` and `notify_key_env` take the name of a variable that is set, and not the key".into(),
    })
}

fn address(field: &str, text: &str) -> Result<Url, String> {
    parse_address(text).map_err(|problem| format!("`{field}`: {problem}"))
}

fn forwarded_header(name: &str, has_key: bool) -> Result<HeaderName, String> {
    let header = HeaderName::try_from(name.trim()).map_err(|_| format!("`{name}` is not the name of a header"))?;
    if OWN_HEADERS.contains(&header.as_str()) {
        return Err(format!("the header {header} cannot be forwarded"));
    }
    if has_key && KEY_HEADERS.contains(&header.as_str()) {
        return Err(format!("the header {header} cannot be forwarded beside `key_env`, whose key it would replace"));
    }
    Ok(header)
}
