//! Prometheus metrics. Events are counted as they happen, and levels are read at each scrape.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use paperclip_server::{Config, ErrorCode, Handler, JobEvent, JobObserver, Server};
use prometheus_client::encoding::text::{encode, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::health::Health;
use crate::listener;

const MAX_CONNECTIONS: usize = 256;
const PREFIX: &str = "paperclip";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const FIRST_OUTPUT_SECONDS: [f64; 13] = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0];

type Labels<const N: usize> = [(&'static str, String); N];

/// The metrics, and the socket on which they will be served.
pub struct Endpoint {
    metrics: Arc<Metrics>,
    listener: TcpListener,
}

impl Endpoint {
    /// Makes the server that `config` starts report to these metrics.
    pub fn bind(address: SocketAddr, handler: &Arc<dyn Handler>, config: &mut Config) -> Result<Self, String> {
        let unusable = |cause| format!("cannot serve metrics on {address}: {cause}");
        let listener = listener::bind(address).map_err(unusable)?;
        tracing::info!(address = %listener.local_addr().map_err(unusable)?, "serving metrics");
        let metrics = Arc::new(Metrics::new(handler.clone()));
        config.observer = Some(metrics.clone());
        Ok(Self { metrics, listener })
    }

    /// The probes are here too, where they still answer when the main address has all the connections that it takes.
    pub fn serve(self, server: Arc<Server>, health: Health) {
        let (Self { metrics, listener }, probes) = (self, health.router());
        let scrape = async move || ([(CONTENT_TYPE, OPEN_METRICS)], metrics.scrape(&server, &health).await);
        let router = probes.route("/metrics", get(scrape));
        tokio::spawn(listener::serve(listener, router, MAX_CONNECTIONS, CancellationToken::new()));
    }
}

struct Metrics {
    /// It names each model's route. A model itself would let callers make up labels without end.
    handler: Arc<dyn Handler>,
    events: Registry,
    accepted: Family<Labels<1>, Counter>,
    ended: Family<Labels<2>, Counter>,
    first_output: Family<Labels<1>, Histogram>,
}

impl Metrics {
    fn new(handler: Arc<dyn Handler>) -> Self {
        let (accepted, ended) = (Family::default(), Family::default());
        let first_output = Family::new_with_constructor((|| Histogram::new(FIRST_OUTPUT_SECONDS)) as fn() -> _);
        let mut events = Registry::with_prefix(PREFIX);
        events.register("jobs_accepted", "Starts and retries that this node has accepted", accepted.clone());
        events.register("jobs_ended", "Jobs that this node has ended", ended.clone());
        events.register("first_output_seconds", "From a job's acceptance to its first output", first_output.clone());
        Self { handler, events, accepted, ended, first_output }
    }

    async fn scrape(&self, server: &Server, health: &Health) -> String {
        let (storage, load) = (health.storage().await, server.load());
        let mut levels = Registry::with_prefix(PREFIX);
        let mut gauge = |name, help, value: u64| levels.register(name, help, ConstGauge::new(value as i64));
        gauge("jobs_running", "Jobs that count among --max-jobs", load.running_jobs as u64);
        gauge("jobs_queued", "Jobs that wait for their turn or for a backend", load.queued_jobs as u64);
        gauge("readers", "Open streaming responses", load.readers as u64);
        gauge("memory_bytes", "The part of --memory-bytes that is reserved", load.memory_bytes as u64);
        gauge("storage_up", "Whether the store answers", storage.is_some().into());
        if let Some(storage) = storage {
            gauge("storage_bytes", "The size of the database or of Redis, without uploads", storage.bytes);
            gauge("storage_full", "Whether the store refuses new data", storage.is_full.into());
        }
        let mut text = String::new();
        encode_registry(&mut text, &self.events).and_then(|()| encode(&mut text, &levels)).expect("a string takes all");
        text
    }
}

impl JobObserver for Metrics {
    fn observe(&self, model: &str, event: JobEvent) {
        let route = ("route", self.handler.route(model).name);
        match event {
            JobEvent::Accepted => _ = self.accepted.get_or_create(&[route]).inc(),
            JobEvent::FirstOutput(wait) => self.first_output.get_or_create(&[route]).observe(wait.as_secs_f64()),
            JobEvent::Ended(error) => {
                let outcome = ("outcome", error.map_or("completed", ErrorCode::as_str).into());
                self.ended.get_or_create(&[route, outcome]).inc();
            }
        }
    }
}
