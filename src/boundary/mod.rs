//! Everything that crosses between Rust and TypeScript, but for content, which crosses as `engine::records`.
//! `js/bridge/boundary.ts` is generated from these types, so a rename here fails to compile there.

mod command;
mod event;
mod http;
mod json;
#[cfg(test)]
mod typescript;

pub use self::command::*;
pub use self::event::*;
pub use self::http::*;
pub use self::json::JsonText;
