//! The Paperclip server: an axum router for clips, sessions and channels.
//!
//! This crate joins `paperclip-core` with the optional parts. Each part is a feature, and all are on by default:
//! `analyzer`, `models`, `redis` and `s3`.

mod files;
pub mod handlers;

pub use files::open_files;
pub use paperclip_core::{
    Attachment, Backend, Config, Delivery, Error, ErrorCode, Files, Handler, Job, Memory, Reservation, Route, Server,
    Sink, SinkReceiver, Webhook, async_trait, wire,
};

/// Where logs live.
pub mod store {
    pub use paperclip_core::store::*;
    #[cfg(feature = "redis")]
    pub use paperclip_redis::RedisStore;
}

/// Compiles the manual's example.
#[cfg(doctest)]
#[doc = include_str!("../../docs/server.md")]
struct Manual;
