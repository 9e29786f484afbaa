//! The protocol's own headers.

use axum::http::HeaderName;

pub const CLIP_ID: HeaderName = HeaderName::from_static("x-clip-id");
/// It tells the client that an answer is this server's, and not a gateway's.
pub const PROTOCOL: HeaderName = HeaderName::from_static("paperclip-protocol");
pub const SIGNATURE: HeaderName = HeaderName::from_static("paperclip-signature");
