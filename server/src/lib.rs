//! The Paperclip server: an axum router for clips, sessions and channels.
//!
//! This crate joins `paperclip-core` with the optional parts. Each part is a feature, and all are on by default:
//! `analyzer`, `metrics`, `models`, `redis` and `s3`. With `default-features = false`, only the log, logins, workers and
//! SQLite remain.
//!
//! # Mounting the router
//!
//! Add this crate as a git dependency. A [`Handler`] produces a clip's output. The server queues, numbers, stores and
//! resumes it, and writes the last frame.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use paperclip_server::store::SqliteStore;
//! use paperclip_server::{Config, Error, Handler, Job, Server, Sink, async_trait, open_files};
//! use serde_json::{Value, json};
//!
//! struct Shout;
//!
//! #[async_trait]
//! impl Handler for Shout {
//!     async fn run(&self, job: Job, sink: &mut Sink) -> Result<Option<Value>, Error> {
//!         for message in &job.request.messages {
//!             sink.text(&message.content.to_uppercase()).await?;
//!         }
//!         Ok(Some(json!({ "messages": job.request.messages.len() })))
//!     }
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
//!     let config = Config { jwt_secret: Some(std::env::var("PAPERCLIP_JWT_SECRET")?), ..Config::default() };
//!     let store = Arc::new(SqliteStore::open("data".as_ref())?);
//!     let server = Server::start(config, store, open_files("data")?, Arc::new(Shout))?;
//!
//!     let app = axum::Router::new().merge(server.router());
//!     let listener = tokio::net::TcpListener::bind("127.0.0.1:8787").await?;
//!     let shutdown = async move {
//!         tokio::signal::ctrl_c().await.ok();
//!         server.drain().await;
//!         server.shutdown().await;
//!     };
//!     Ok(axum::serve(listener, app).with_graceful_shutdown(shutdown).await?)
//! }
//! ```
//!
//! [`Config`] has a field for each setting of the router. The listener is yours, so set `jwt_secret` unless it is on
//! loopback, and turn on `TCP_NODELAY`. Put a deadline on the shutdown, since a reader that has stopped reading never
//! closes. Set `public_url` if a worker fetches uploads or writes to clips.
//!
//! A cancel drops the future of [`Handler::run`], so clean up in `Drop`, and move long computation to `spawn_blocking`.
//! After a restart, a job that was queued runs, and one that had begun does not run again.
//!
//! [`handlers`] has the built-in handlers. To keep logs elsewhere, implement [`store::Store`].

mod files;
pub mod handlers;

pub use files::open_files;
pub use paperclip_core::{
    Attachment, Backend, Config, Delivery, Error, ErrorCode, Files, Handler, Job, JobEvent, JobObserver, Memory,
    NodeLoad, Reservation, Route, Server, Sink, SinkReceiver, Webhook, async_trait, copy_uploads, wire,
};

/// Where logs live.
pub mod store {
    pub use paperclip_core::store::*;
    #[cfg(feature = "redis")]
    pub use paperclip_redis::RedisStore;
}
