//! The core of the Paperclip server: routes, logins, the log, workers and the embedded store.

mod attachment;
mod auth;
mod channels;
mod clips;
mod clock;
mod config;
mod digest;
mod error;
mod files;
mod frames;
mod handler;
mod http;
mod memory;
mod reading;
mod server;
mod sessions;
mod sink;
pub mod store;
pub mod tls;
mod upkeep;
mod uploads;
pub mod upstream;
mod validation;

pub use async_trait::async_trait;
pub use attachment::Attachment;
pub use config::{Config, parse_address};
pub use error::Error;
pub use files::Files;
pub use handler::{Handler, Job};
pub use memory::{Memory, Reservation};
pub use paperclip_protocol::{code::ErrorCode, wire};
pub use server::Server;
pub use sink::{Sink, SinkReceiver};
