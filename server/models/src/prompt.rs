//! A job's input as a model is to see it, in neither dialect yet.

use base64_simd::STANDARD as BASE64;
use paperclip_core::upstream::{JsonRef, encoded_len};
use paperclip_core::wire::StartRequest;
use paperclip_core::{Attachment, Error, ErrorCode, Job, Reservation};
use serde_json::Value;

/// What the makers' APIs take in one request, base64 included.
const MAX_REQUEST_BYTES: u64 = 32_000_000;

/// A file is held as it was read, as text or base64, in its block, and in the body that is sent.
const COPIES_OF_THE_INPUT: usize = 4;

/// Next to no token holds more of a word than this.
const MAX_TOKEN_BYTES: usize = 16;

pub enum File {
    Text { name: String, text: String },
    Image { mime_type: &'static str, base64: String },
    Pdf { name: String, base64: String },
}

/// A text file as a part of a message.
pub fn tagged(name: &str, text: &str) -> String {
    format!("<file name={}>\n{text}\n</file>", Value::from(name))
}

pub struct Prompt<'a> {
    pub request: &'a StartRequest,
    pub files: Vec<File>,
    /// The name of a file that is sent as a document, which not every server can read.
    pub document: Option<String>,
    /// The fewest tokens that a model can make of the text.
    pub least_tokens: u64,
    /// Of the messages and the files, once encoded.
    bytes: u64,
    _memory: Reservation,
}

impl<'a> Prompt<'a> {
    pub async fn load(Job { request, attachments, memory, .. }: &'a Job) -> Result<Self, Error> {
        let message_bytes = encoded_len(&request.messages) as u64;
        let sizes = attachments.iter().map(|file| media_type(file).map_or(file.size, |_| file.size.div_ceil(3) * 4));
        let expected_bytes = message_bytes + sizes.sum::<u64>();
        refuse_over(expected_bytes, MAX_REQUEST_BYTES, "A model")?;
        let option_bytes = request.options.as_ref().map_or(0, |options| options.as_str().len());
        let reservation = memory.reserve(COPIES_OF_THE_INPUT * expected_bytes as usize + option_bytes).await?;

        let mut prompt = Self {
            request,
            files: Vec::new(),
            document: None,
            least_tokens: request.messages.iter().map(|message| least_tokens(&message.content)).sum(),
            bytes: message_bytes,
            _memory: reservation,
        };
        for attachment in attachments {
            prompt.add(read(attachment).await?);
            // Text grows as it is decoded and escaped.
            prompt.refuse_over(MAX_REQUEST_BYTES, "A model")?;
        }
        Ok(prompt)
    }

    fn add(&mut self, file: File) {
        match &file {
            File::Text { text, .. } => {
                self.bytes += encoded_len(text) as u64;
                self.least_tokens += least_tokens(text);
            }
            File::Image { base64, .. } => self.bytes += base64.len() as u64,
            File::Pdf { name, base64 } => {
                self.bytes += base64.len() as u64;
                self.document.get_or_insert_with(|| name.clone());
            }
        }
        self.files.push(file);
    }

    pub fn refuse_over(&self, limit: u64, who: &str) -> Result<(), Error> {
        refuse_over(self.bytes, limit, who)
    }

    pub fn refuse_documents(&self, who: &str) -> Result<(), Error> {
        let Some(name) = &self.document else { return Ok(()) };
        Err(Error::new(ErrorCode::Failed, format!("The model server {who} cannot read {name}."))
            .suggest("Attach its content as plain text or as images, or choose another model."))
    }
}

/// The caller's options, or `null`.
pub fn options(request: &StartRequest) -> JsonRef<'_> {
    request.options.as_ref().map_or(JsonRef::NULL, JsonRef::from)
}

fn refuse_over(bytes: u64, limit: u64, who: &str) -> Result<(), Error> {
    if bytes <= limit {
        return Ok(());
    }
    let message = format!("{who} takes at most {} MB in one request, once encoded.", limit / 1_000_000);
    Err(Error::new(ErrorCode::TooLarge, message).suggest("Send fewer or smaller attachments."))
}

/// Tokenizers split at spaces, so each word is a token at least. A tenth is taken off for the rare exceptions.
fn least_tokens(text: &str) -> u64 {
    let letter_bytes = |word: &str| word.matches(char::is_alphanumeric).map(str::len).sum::<usize>();
    let word_tokens = |bytes: usize| bytes.min(1).max(bytes / MAX_TOKEN_BYTES);
    let tokens: usize = text.split_whitespace().map(letter_bytes).map(word_tokens).sum();
    tokens as u64 * 9 / 10
}

/// The type of a file that models take as it is. Its name counts where the sender did not know the type.
fn media_type(file: &Attachment) -> Option<&'static str> {
    let stated = file.mime_type.split(';').next().unwrap_or_default().trim().to_lowercase();
    let name = file.name.to_lowercase();
    let unknown = matches!(stated.as_str(), "" | "application/octet-stream");
    match if unknown { name.rsplit_once('.')?.1 } else { stated.split_once('/')?.1 } {
        "pdf" => Some("application/pdf"),
        "png" => Some("image/png"),
        "jpeg" | "jpg" => Some("image/jpeg"),
        "gif" => Some("image/gif"),
        "webp" => Some("image/webp"),
        _ => None,
    }
}

async fn read(file: &Attachment) -> Result<File, Error> {
    let (name, bytes) = (file.name.clone(), file.bytes().await?);
    Ok(match media_type(file) {
        Some("application/pdf") => File::Pdf { name, base64: BASE64.encode_to_string(bytes) },
        Some(mime_type) => File::Image { mime_type, base64: BASE64.encode_to_string(bytes) },
        None => {
            let text = paperclip_analysis::decode(&bytes).map_err(|_| {
                Error::new(ErrorCode::Failed, format!("The model cannot read {name}."))
                    .suggest("Attach UTF-8 text, a PDF, or a PNG, JPEG, GIF or WebP image.")
            })?;
            File::Text { name, text: text.into() }
        }
    })
}
