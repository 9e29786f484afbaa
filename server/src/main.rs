//! The `paperclip-server` binary: the router with the built-in handlers and stores.

mod backup;
mod health;
mod listener;
#[cfg(feature = "metrics")]
mod metrics;
mod signals;

use std::io::IsTerminal;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::{Parser, Subcommand};
use paperclip_server::store::{SqliteStore, Store, StoreError};
use paperclip_server::{Config, Error, ErrorCode, Server, handlers, open_files};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;

use crate::health::Health;
use crate::signals::{Stop, StopSignals};

const SECRET_VARIABLE: &str = "PAPERCLIP_JWT_SECRET";
/// How long a shutdown waits for readers that have stopped reading, and for uploads.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

/// Resumable AI jobs, sessions and agent channels over server-sent events
#[derive(Parser)]
#[command(
    version,
    after_help = "PAPERCLIP_JWT_SECRET or --jwks-url turns logins on. Any address but loopback needs them."
)]
struct Options {
    /// The address to listen on
    #[arg(long, env = "PAPERCLIP_HOST", default_value = "127.0.0.1")]
    host: String,
    /// 0 picks a free port
    #[arg(long, env = "PAPERCLIP_PORT", default_value_t = 8787)]
    port: u16,
    /// Where logs and uploads are kept
    #[arg(long, env = "PAPERCLIP_DATA_DIR", value_name = "DIR", default_value = "paperclip-data", global = true)]
    data_dir: PathBuf,
    /// Keeps logs in Redis instead, so that several nodes can serve them: redis://… or rediss://…
    #[arg(long, env = "PAPERCLIP_REDIS", value_name = "URL", hide_env_values = true)]
    redis: Option<String>,
    /// Where uploads are kept instead: a folder, or s3://bucket/prefix. Several nodes must share it
    #[arg(long, env = "PAPERCLIP_FILES", value_name = "LOCATION")]
    files: Option<String>,
    /// Open connections; one more is refused
    #[arg(long, env = "PAPERCLIP_MAX_CONNECTIONS", default_value_t = 16_384)]
    max_connections: usize,
    /// Serves Prometheus's /metrics here, to anyone who reaches it, such as 127.0.0.1:9464
    #[cfg(feature = "metrics")]
    #[arg(long, env = "PAPERCLIP_METRICS_ADDRESS", value_name = "IP:PORT")]
    metrics_address: Option<SocketAddr>,
    /// off, error, warn, info or debug. Logs go to stderr, as JSON lines unless it is a terminal
    #[arg(long, env = "PAPERCLIP_LOG", value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,
    #[command(flatten)]
    config: Config,
    #[command(flatten)]
    handlers: handlers::Options,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Copies the data folder, also while its server runs. To restore, start a server on a copy of the backup
    Backup {
        /// A folder that does not exist yet
        target: PathBuf,
    },
}

fn main() -> ExitCode {
    let options = Options::parse();
    let logs = tracing_subscriber::fmt().with_max_level(options.log).with_writer(std::io::stderr).with_target(false);
    if std::io::stderr().is_terminal() {
        logs.init();
    } else {
        logs.json().flatten_event(true).init();
    }
    // Each reader is a socket, and the usual soft limit is 1,024.
    if let Err(cause) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%cause, "cannot raise the limit on open files");
    }
    let outcome = runtime().map_err(|cause| cause.to_string()).and_then(|runtime| {
        let outcome = match &options.command {
            Some(Command::Backup { target }) => runtime.block_on(backup::run(&options.data_dir, target)),
            None => runtime.block_on(run(options)),
        };
        // A handler that is still computing must not delay the exit.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    // Left alone, each upload under way gets a thread of its own to write with, and that thread's memory.
    let threads = 8 + std::thread::available_parallelism()?.get();
    tokio::runtime::Builder::new_multi_thread().max_blocking_threads(threads).enable_all().build()
}

async fn run(options: Options) -> Result<(), String> {
    let mut config = options.config.clone();
    config.jwt_secret = match std::env::var_os(SECRET_VARIABLE) {
        Some(secret) => Some(secret.into_string().map_err(|_| format!("{SECRET_VARIABLE} is not UTF-8"))?),
        None => None,
    };
    let handler = handlers::build(&options.handlers, config.has_logins())?;
    let listener = listen(&options.host, options.port, config.has_logins())
        .await
        .map_err(|cause| format!("cannot listen on {}:{}: {cause}", options.host, options.port))?;
    let address = listener.local_addr().map_err(|cause| cause.to_string())?;
    let reachable = if address.ip().is_unspecified() { IpAddr::V4(Ipv4Addr::LOCALHOST) } else { address.ip() };
    config.public_url =
        config.public_url.or(format!("http://{}", SocketAddr::new(reachable, address.port())).parse().ok());

    let store = open_store(&options).await?;
    let location = options.files.unwrap_or_else(|| options.data_dir.to_string_lossy().into());
    let unusable = |cause| format!("cannot keep uploads in {location}: {cause}");
    let files = open_files(&location).map_err(unusable)?;
    files.check().await.map_err(unusable)?;
    let health = Health { store: store.clone(), draining: CancellationToken::new() };
    #[cfg(feature = "metrics")]
    let endpoint =
        options.metrics_address.map(|address| metrics::Endpoint::bind(address, &handler, &mut config)).transpose()?;
    let server = Arc::new(Server::start(config, store, files, handler)?);
    #[cfg(feature = "metrics")]
    if let Some(endpoint) = endpoint {
        endpoint.serve(server.clone(), health.clone());
    }
    let router = server.router().merge(health.router()).fallback(async || {
        Error::new(ErrorCode::NotFound, "This server has nothing at this address.").suggest("Check the address.")
    });

    let mut signals = StopSignals::new().map_err(|cause| format!("cannot listen for signals: {cause}"))?;
    let stopping = CancellationToken::new();
    let serving = tokio::spawn(listener::serve(listener, router, options.max_connections, stopping.clone()));
    println!("listening on http://{address}");

    let signal = signals.next().await;
    health.draining.cancel();
    tracing::info!("shutting down");
    // Whoever presses Ctrl-C does not want to wait. A second SIGTERM says no such thing: one for a whole group of
    // processes also arrives through the launcher.
    if signal == Stop::Terminate {
        tokio::select! {
            () = server.drain() => {}
            () = async { while signals.next().await != Stop::Interrupt {} } => {}
        }
    }
    stopping.cancel();
    let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, async { tokio::join!(server.shutdown(), serving) }).await;
    Ok(())
}

async fn open_store(options: &Options) -> Result<Arc<dyn Store>, String> {
    if let Some(url) = &options.redis {
        if options.files.is_none() {
            tracing::warn!("uploads stay on this node: give every node the same --files");
        }
        return open_redis(url).await.map_err(|cause| format!("cannot use Redis: {cause}"));
    }
    let folder = &options.data_dir;
    let store = SqliteStore::open(folder).map_err(|cause| format!("cannot open {}: {cause}", folder.display()))?;
    let store = Arc::new(store);
    #[cfg(unix)]
    backup::socket::serve(folder.clone(), store.clone());
    Ok(store)
}

#[cfg(feature = "redis")]
async fn open_redis(url: &str) -> Result<Arc<dyn Store>, StoreError> {
    Ok(Arc::new(paperclip_server::store::RedisStore::connect(url).await?))
}

#[cfg(not(feature = "redis"))]
async fn open_redis(_url: &str) -> Result<Arc<dyn Store>, StoreError> {
    Err("this server was built without the `redis` feature".into())
}

async fn listen(host: &str, port: u16, has_logins: bool) -> std::io::Result<TcpListener> {
    let address = listener::resolve(host, port).await?;
    if !address.ip().is_loopback() && !has_logins {
        return Err(std::io::Error::other(format!(
            "any address but loopback needs logins: set {SECRET_VARIABLE} or --jwks-url"
        )));
    }
    listener::bind(address)
}
