//! SHA-256 digests, in a form that is safe in a path.

use std::io::{self, BufWriter, Write};

use base64_simd::URL_SAFE_NO_PAD as BASE64;
use ring::digest::{Context, SHA256, digest};
use serde_json::Value;

use crate::error::Error;
use crate::json::{children, not_json, split_member};

pub fn of_bytes(bytes: &[u8]) -> String {
    BASE64.encode_to_string(digest(&SHA256, bytes))
}

/// The digest of compact JSON, which is the same for any key order and any way of escaping.
///
/// Stored logs hold these digests, so the text that is hashed must never change: it is what serde_json writes for the
/// value with every object sorted.
pub fn of_json(json: &str) -> Result<String, Error> {
    let mut hasher = Hasher(Context::new(&SHA256));
    write_sorted(json, &mut BufWriter::new(&mut hasher)).map_err(not_json)?;
    Ok(BASE64.encode_to_string(hasher.0.finish()))
}

fn write_sorted(json: &str, out: &mut impl Write) -> io::Result<()> {
    let separator = |index| if index == 0 { &b""[..] } else { b"," };
    if json.starts_with('{') {
        let mut members: Vec<_> = children(json).collect();
        // Of two members with one name, the later counts.
        members.reverse();
        members.sort_by_key(|member| split_member(member).0);
        members.dedup_by_key(|member| split_member(member).0);
        out.write_all(b"{")?;
        for (index, (name, value)) in members.into_iter().map(split_member).enumerate() {
            out.write_all(separator(index))?;
            serde_json::to_writer(&mut *out, &name)?;
            out.write_all(b":")?;
            write_sorted(value, out)?;
        }
        out.write_all(b"}")
    } else if json.starts_with('[') {
        out.write_all(b"[")?;
        for (index, element) in children(json).enumerate() {
            out.write_all(separator(index))?;
            write_sorted(element, out)?;
        }
        out.write_all(b"]")
    } else {
        Ok(serde_json::to_writer(out, &serde_json::from_str::<Value>(json)?)?)
    }
}

struct Hasher(Context);

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
