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

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::json::clean;

    const STRINGS: [&str; 10] = [
        r#""""#,
        r#""a""#,
        r#""\u0061""#,
        r#""a b""#,
        r#""a\"""#,
        r#""a\\""#,
        r#""é""#,
        r#""\n\/""#,
        r#""[,{ :""#,
        r#""\ud83d\ude00""#,
    ];
    const OTHERS: [&str; 9] = ["0", "-0", "1.0", "1E2", "0.1", "-7", "12345678901234567890123", "null", "true"];

    fn random_json(rng: &mut Rng, depth: u32) -> String {
        let space = rng.choice(["", " ", "\r\n\t"]).unwrap();
        let (kind, length) = (rng.u32(0..if depth == 0 { 2 } else { 5 }), rng.usize(0..5));
        let value = match kind {
            0 => rng.choice(STRINGS).unwrap().into(),
            1 => rng.choice(OTHERS).unwrap().into(),
            2 => format!("[{space}{}]", Vec::from_iter((0..length).map(|_| random_json(rng, depth - 1))).join(",")),
            _ => {
                let member = |_| format!("{}{space}:{}", rng.choice(STRINGS).unwrap(), random_json(rng, depth - 1));
                format!("{{{space}{}}}", Vec::from_iter((0..length).map(member)).join(","))
            }
        };
        format!("{space}{value}{space}")
    }

    #[test]
    fn the_digest_of_text_is_that_of_its_sorted_tree() {
        for seed in 0..2000 {
            let text = random_json(&mut Rng::with_seed(seed), 4);
            let mut tree: Value = serde_json::from_str(&text).unwrap();
            tree.sort_all_objects();
            let compact = clean(text.clone().into(), 64).unwrap();
            assert_eq!(of_json(&compact).unwrap(), of_bytes(tree.to_string().as_bytes()), "{text}");
        }
    }

    #[test]
    fn broken_text_is_refused_or_read_and_never_panics() {
        for seed in 0..5000 {
            let mut rng = Rng::with_seed(seed);
            let mut text = random_json(&mut rng, 3).into_bytes();
            let at = rng.usize(..text.len());
            text[at] = *rng.choice(b"\"\\{}[],: 1\xff").unwrap();
            let is_valid = serde_json::from_slice::<Value>(&text).is_ok();
            let digest = clean(text, 64).and_then(|compact| of_json(&compact));
            assert!(digest.is_ok() || !is_valid, "seed {seed}");
        }
    }
}
