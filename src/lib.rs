//! The Paperclip client. Imports run one way: `browser` → `engine` → `boundary` → `protocol`.

pub mod boundary;
#[cfg(target_arch = "wasm32")]
mod browser;
pub mod engine;

pub use paperclip_protocol as protocol;
