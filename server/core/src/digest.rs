use base64_simd::URL_SAFE_NO_PAD as BASE64;
use ring::digest::{SHA256, digest};
use serde_json::Value;

use crate::frames::encode;

/// SHA-256, safe in a path.
pub fn of_bytes(bytes: &[u8]) -> String {
    BASE64.encode_to_string(digest(&SHA256, bytes))
}

/// The same for any key order and spacing.
pub fn of_json(mut value: Value) -> String {
    value.sort_all_objects();
    of_bytes(&encode(&value))
}
