//! Tells plain text from the other files that people have, so that a refusal can say what a file is.

use std::borrow::Cow;

use infer::MatcherType;

/// A format shows within this many bytes of a file's start.
const HEAD_BYTES: usize = 32 << 10;

/// These can be valid UTF-8, and their commands would be counted as words.
const ASCII_FORMATS: [(&str, &str); 3] = [("{\\rtf", "rtf"), ("%PDF-", "pdf"), ("%!PS", "ps")];

/// Why bytes cannot be read as plain text. A format is given by its usual file extension.
#[derive(Debug, PartialEq, Eq)]
pub enum NotText {
    /// It holds text, inside a format of its own.
    Document(&'static str),
    Image(&'static str),
    OtherFormat(&'static str),
    /// It looks like text, but is neither UTF-8 nor UTF-16 with a byte order mark.
    OtherEncoding,
    Unknown,
}

/// The bytes as UTF-8, or as UTF-16 if they have its byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') { Err(identify(bytes)) } else { Ok(text) }
}

/// As `decode`, but it also refuses a document format that happens to be valid text.
pub(crate) fn plain_text(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let start = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    match ASCII_FORMATS.iter().find(|(signature, _)| start.starts_with(signature.as_bytes())) {
        Some((_, extension)) => Err(NotText::Document(extension)),
        None => decode(bytes),
    }
}

fn identify(bytes: &[u8]) -> NotText {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    // This comes first, since some signatures are letters that a text may begin with, such as a bitmap's "BM".
    if !head.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) {
        return NotText::OtherEncoding;
    }
    match infer::get(head).map(|format| (format.matcher_type(), format.extension())) {
        Some((MatcherType::Doc | MatcherType::Book, extension)) => NotText::Document(extension),
        Some((MatcherType::Image, extension)) => NotText::Image(extension),
        Some((MatcherType::Text, _)) | None => NotText::Unknown,
        Some((_, extension)) => NotText::OtherFormat(extension),
    }
}
