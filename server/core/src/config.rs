//! Every setting of the router. The binary takes each as a flag or a `PAPERCLIP_*` variable.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{Args, Command, FromArgMatches};
use url::Url;

use crate::ids::MAX_LIST_ROWS;
use crate::monitoring::JobObserver;
use crate::wire::Limits;

/// Unless a flag says otherwise, one user may take one of this many shares of a node's jobs, queue and memory.
pub(crate) const USER_SHARES: usize = 4;

#[derive(Args, Clone)]
#[command(about = None, long_about = None)]
pub struct Config {
    /// Turns logins on. The binary reads it from PAPERCLIP_JWT_SECRET.
    #[arg(skip)]
    pub jwt_secret: Option<String>,
    /// Hears of each job's events, for metrics.
    #[arg(skip)]
    pub observer: Option<Arc<dyn JobObserver>>,
    /// Turns logins on for an identity provider's RS256, ES256 and EdDSA tokens: the address of its public keys
    #[arg(long, env = "PAPERCLIP_JWKS_URL", value_name = "URL", value_parser = parse_address)]
    #[arg(requires_all = ["jwt_issuer", "jwt_audiences"])]
    pub jwks_url: Option<Url>,
    /// The `iss` of the identity provider's tokens, letter for letter
    #[arg(long, env = "PAPERCLIP_JWT_ISSUER", value_name = "ISSUER", requires = "jwks_url")]
    pub jwt_issuer: Option<String>,
    /// An `aud` that the identity provider gives to this app's tokens (repeatable)
    #[arg(long = "jwt-audience", env = "PAPERCLIP_JWT_AUDIENCE", value_name = "AUDIENCE", value_delimiter = ',')]
    #[arg(requires = "jwks_url")]
    pub jwt_audiences: Vec<String>,
    /// How often the keys are fetched again, and so how long one that the provider has withdrawn stays good
    #[arg(long, env = "PAPERCLIP_JWKS_REFRESH_MS", default_value_t = 300_000, value_parser = positive::<u64>())]
    pub jwks_refresh_ms: u64,
    /// Another origin whose pages may use the server, such as https://app.example.com (repeatable)
    #[arg(long = "allow-origin", env = "PAPERCLIP_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    #[arg(value_parser = parse_address)]
    pub allow_origins: Vec<Url>,
    /// Where a worker reaches this server to write to clips and fetch uploads [default: the listening address]
    #[arg(long, env = "PAPERCLIP_PUBLIC_URL", value_name = "URL", value_parser = parse_address)]
    pub public_url: Option<Url>,
    /// A folder of <agent id>.json files; only the agents in it may use channels
    #[arg(long, env = "PAPERCLIP_SCHEMAS", value_name = "DIR")]
    pub schemas: Option<PathBuf>,
    /// A folder from which envelopes are published to sessions
    #[arg(long, env = "PAPERCLIP_SESSIONS_DIR", value_name = "DIR")]
    pub sessions_dir: Option<PathBuf>,
    /// The time between pings; an agent that is away for two has failed
    #[arg(long, env = "PAPERCLIP_HEARTBEAT_MS", default_value_t = 10_000, value_parser = positive::<u64>())]
    pub heartbeat_ms: u64,
    /// How long after a node's death the other nodes take over its jobs
    #[arg(long, env = "PAPERCLIP_LEASE_MS", default_value_t = 15_000, value_parser = positive::<u64>())]
    pub lease_ms: u64,
    /// How long a worker that writes by HTTP may be silent before its run is lost
    #[arg(long, env = "PAPERCLIP_WORKER_LEASE_MS", default_value_t = 15_000, value_parser = positive::<u64>())]
    pub worker_lease_ms: u64,
    /// How long a job waits for a backend that cannot be reached
    #[arg(long, env = "PAPERCLIP_BACKEND_WAIT_MS", default_value_t = 600_000)]
    pub backend_wait_ms: u64,
    /// How long a shutdown waits for the jobs that would not outlive it
    #[arg(long, env = "PAPERCLIP_DRAIN_MS", default_value_t = 25_000)]
    pub drain_ms: u64,
    /// How long a question waits for its answer, at most
    #[arg(long, env = "PAPERCLIP_QUESTION_MS", default_value_t = 7 * 86_400_000, value_parser = positive::<u64>())]
    pub question_ms: u64,
    /// How long a job may sit in a worker's own queue
    #[arg(long, env = "PAPERCLIP_DETACHED_MS", default_value_t = 7 * 86_400_000, value_parser = positive::<u64>())]
    pub detached_ms: u64,
    /// Cancels every job that has had no reader for this long
    #[arg(long, env = "PAPERCLIP_CANCEL_IF_UNWATCHED_MS", value_parser = positive::<u64>())]
    pub cancel_if_unwatched_ms: Option<u64>,

    /// Jobs that run at once on this node
    #[arg(long, env = "PAPERCLIP_MAX_JOBS", default_value_t = 128, value_parser = positive::<usize>())]
    pub max_jobs: usize,
    /// Jobs that wait on this node
    #[arg(long, env = "PAPERCLIP_MAX_QUEUED", default_value_t = 1024)]
    pub max_queued: u32,
    /// The requests of this node's running and waiting jobs together
    #[arg(long, env = "PAPERCLIP_QUEUE_BYTES", default_value_t = 256 << 20, value_parser = positive::<usize>())]
    pub queue_bytes: usize,
    /// Memory for all that callers and backends send
    #[arg(long, env = "PAPERCLIP_MEMORY_BYTES", default_value_t = 1 << 30, value_parser = positive::<usize>())]
    pub memory_bytes: usize,
    /// With logins, one user's running jobs on this node [default: a quarter of --max-jobs]
    #[arg(long, env = "PAPERCLIP_USER_JOBS", value_parser = positive::<usize>())]
    pub user_jobs: Option<usize>,
    /// With logins, one user's waiting jobs on this node [default: a quarter of --max-queued]
    #[arg(long, env = "PAPERCLIP_USER_QUEUED")]
    pub user_queued: Option<u32>,
    /// With logins, what one user may store: clips, sessions and uploads together
    #[arg(long, env = "PAPERCLIP_USER_BYTES", default_value_t = 2 << 30, value_parser = positive::<u64>())]
    pub user_bytes: u64,
    /// Streams on one connection
    #[arg(long, env = "PAPERCLIP_MAX_STREAMS", default_value_t = 64, value_parser = positive::<usize>())]
    pub max_streams: usize,
    /// The payload of one frame; longer output is split
    #[arg(long, env = "PAPERCLIP_FRAME_BYTES", default_value_t = 48 << 10)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=8 << 20))]
    pub frame_bytes: usize,
    /// A start request
    #[arg(long, env = "PAPERCLIP_REQUEST_BYTES", default_value_t = 32 << 20, value_parser = positive::<usize>())]
    pub request_bytes: usize,
    /// One part of an upload
    #[arg(long, env = "PAPERCLIP_PART_BYTES", default_value_t = 4 << 20, value_parser = positive::<usize>())]
    pub part_bytes: usize,
    /// One attachment
    #[arg(long, env = "PAPERCLIP_ATTACHMENT_BYTES", default_value_t = 1 << 30, value_parser = positive::<u64>())]
    pub attachment_bytes: u64,
    /// A session's envelope
    #[arg(long, env = "PAPERCLIP_ENVELOPE_BYTES", default_value_t = 1 << 20, value_parser = positive::<usize>())]
    pub envelope_bytes: usize,
    /// A channel message
    #[arg(long, env = "PAPERCLIP_MESSAGE_BYTES", default_value_t = 64 << 10, value_parser = positive::<usize>())]
    pub message_bytes: usize,
    /// Nesting in a JSON body
    #[arg(long, env = "PAPERCLIP_JSON_DEPTH", default_value_t = 64)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(3..=120))]
    pub json_depth: usize,
    /// A clip's output
    #[arg(long, env = "PAPERCLIP_OUTPUT_BYTES", default_value_t = 1 << 30, value_parser = positive::<u64>())]
    pub output_bytes: u64,
    /// A job's checkpoints together
    #[arg(long, env = "PAPERCLIP_CHECKPOINT_BYTES", default_value_t = 64 << 20, value_parser = positive::<usize>())]
    pub checkpoint_bytes: usize,
    /// A job's running time
    #[arg(long, env = "PAPERCLIP_JOB_MS", default_value_t = 2 * 3_600_000, value_parser = positive::<u64>())]
    pub job_ms: u64,
    /// Messages kept in a channel
    #[arg(long, env = "PAPERCLIP_CHANNEL_MESSAGES", default_value_t = 10_000, value_parser = positive::<u64>())]
    pub channel_messages: u64,
    /// How long clips, files and sessions are kept after their last write
    #[arg(long, env = "PAPERCLIP_RETENTION_MS", default_value_t = 7 * 86_400_000, value_parser = positive::<u64>())]
    pub retention_ms: u64,
}

/// The upper bound keeps every limit exact in JavaScript, and sums of limits from overflowing.
fn positive<T: TryFrom<u64> + Clone + Send + Sync>() -> RangedU64ValueParser<T> {
    RangedU64ValueParser::new().range(1..=1 << 50)
}

/// To a URL parser, `localhost:3000` has the scheme `localhost`.
pub fn parse_address(text: &str) -> Result<Url, &'static str> {
    Url::parse(text).ok().filter(Url::has_host).ok_or("it needs a scheme and a host, as in https://app.example.com")
}

impl Default for Config {
    /// The flags' defaults, whatever the environment says.
    fn default() -> Self {
        let command = Self::augment_args(Command::new("paperclip").no_binary_name(true)).mut_args(|arg| arg.env(None));
        Self::from_arg_matches(&command.get_matches_from([""; 0])).expect("every setting has a default")
    }
}

impl Config {
    pub fn has_logins(&self) -> bool {
        self.jwt_secret.is_some() || self.jwks_url.is_some()
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        match self.jwt_secret.as_ref().map(String::len) {
            Some(0) => return Err("the JWT secret is empty".into()),
            Some(..32) => tracing::warn!("the JWT secret is short enough to guess: use 32 random bytes or more"),
            _ => {}
        }
        match self.allow_origins.iter().find(|url| url.host_str().is_none_or(|host| host.contains('*'))) {
            Some(origin) => Err(format!("the origin {origin} must name one host, with no wildcard")),
            None => Ok(()),
        }
    }

    /// Without its last slash.
    pub(crate) fn public_base(&self) -> Option<&str> {
        self.public_url.as_ref().map(|url| url.as_str().trim_end_matches('/'))
    }

    pub(crate) fn lease(&self) -> Duration {
        Duration::from_millis(self.lease_ms)
    }

    pub(crate) fn heartbeat(&self) -> Duration {
        Duration::from_millis(self.heartbeat_ms)
    }

    pub(crate) fn retention(&self) -> Duration {
        Duration::from_millis(self.retention_ms)
    }

    pub(crate) fn limits(&self) -> Limits {
        Limits {
            frame_bytes: self.frame_bytes,
            request_bytes: self.request_bytes,
            part_bytes: self.part_bytes,
            attachment_bytes: self.attachment_bytes,
            envelope_bytes: self.envelope_bytes,
            message_bytes: self.message_bytes,
            json_depth: self.json_depth,
            output_bytes: self.output_bytes,
            job_ms: self.job_ms,
            channel_messages: self.channel_messages,
            retention_ms: self.retention_ms,
            list_rows: MAX_LIST_ROWS,
        }
    }
}
