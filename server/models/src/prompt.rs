//! A job as a model is to see it, in neither dialect yet.

use base64_simd::STANDARD as BASE64;
use paperclip_core::wire::{Message, Role, StartRequest};
use paperclip_core::{Attachment, Error, ErrorCode, Job, Reservation};
use serde_json::{Map, Value, json};

/// What the makers' APIs take in one request, base64 included.
const MAX_REQUEST_BYTES: u64 = 32_000_000;

pub enum Content {
    Text(String),
    Image { mime_type: String, base64: String },
    Pdf { name: String, base64: String },
}

pub struct Prompt {
    pub request: StartRequest,
    pub files: Vec<Content>,
    /// Of the text and the encoded files.
    bytes: u64,
    _memory: Option<Reservation>,
}

impl Prompt {
    pub async fn load(Job { request, attachments, memory, .. }: Job) -> Result<Self, Error> {
        let text = request.messages.iter().map(|message| message.content.len() as u64);
        let files = attachments.iter().map(|file| media_type(file).map_or(file.size, |_| file.size.div_ceil(3) * 4));
        let mut prompt = Self { bytes: text.chain(files).sum(), request, files: Vec::new(), _memory: None };
        prompt.refuse_over(MAX_REQUEST_BYTES, "A model")?;
        // The files are held as read, as base64, in the body, and as the text that is sent.
        prompt._memory = Some(memory.reserve(4 * prompt.bytes as usize).await?);
        for file in attachments {
            prompt.files.push(content(file).await?);
        }
        if !prompt.files.is_empty() && prompt.request.messages.iter().all(|message| message.role != Role::User) {
            prompt.request.messages.push(Message { role: Role::User, content: String::new() });
        }
        Ok(prompt)
    }

    /// The model and those of the caller's options that the dialect knows. Nothing else reaches the upstream.
    pub fn settings(&self, known: &[&str]) -> Value {
        let options: Option<Map<_, _>> = self.request.options.as_ref().and_then(|options| options.parse().ok());
        let options = options.iter().flatten();
        let options = options.filter(|(name, value)| known.contains(&name.as_str()) && !value.is_null());
        let mut body: Value = options.map(|(name, value)| (name.clone(), value.clone())).collect::<Map<_, _>>().into();
        body["model"] = self.request.model.as_str().into();
        body["stream"] = true.into();
        body
    }

    /// The conversation, with the files before the text of the last user message.
    pub fn messages(&self, block: fn(&Content) -> Value) -> Vec<Value> {
        let messages = &self.request.messages;
        let last_user = messages.iter().rposition(|message| message.role == Role::User);
        let turns = messages.iter().enumerate().map(|(number, Message { role, content })| {
            if Some(number) != last_user || self.files.is_empty() {
                return json!({ "role": role, "content": content });
            }
            let text = (!content.trim().is_empty()).then(|| Content::Text(content.clone()));
            json!({ "role": role, "content": self.files.iter().chain(&text).map(block).collect::<Value>() })
        });
        turns.collect()
    }

    pub fn refuse_over(&self, limit: u64, who: &str) -> Result<(), Error> {
        if self.bytes <= limit {
            return Ok(());
        }
        let message = format!("{who} takes at most {} MB in one request, once encoded", limit / 1_000_000);
        Err(Error::new(ErrorCode::TooLarge, message).suggest("Send fewer or smaller attachments."))
    }

    pub fn refuse_pdfs(&self, who: &str) -> Result<(), Error> {
        match self.files.iter().find(|file| matches!(file, Content::Pdf { .. })) {
            Some(Content::Pdf { name, .. }) => Err(Error::new(ErrorCode::Failed, format!("{who} cannot read {name}"))
                .suggest("Attach the PDF's text, or its pages as images.")),
            _ => Ok(()),
        }
    }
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

async fn content(file: Attachment) -> Result<Content, Error> {
    let bytes = file.bytes().await?;
    Ok(match media_type(&file) {
        Some("application/pdf") => Content::Pdf { name: file.name, base64: BASE64.encode_to_string(bytes) },
        Some(image) => Content::Image { mime_type: image.into(), base64: BASE64.encode_to_string(bytes) },
        None => {
            let text = paperclip_analysis::decode(&bytes).map_err(|_| {
                Error::new(ErrorCode::Failed, format!("The model cannot read {}", file.name))
                    .suggest("Attach UTF-8 text, a PDF, or a PNG, JPEG, GIF or WebP image.")
            })?;
            Content::Text(format!("<file name={}>\n{text}\n</file>", Value::from(file.name)))
        }
    })
}
