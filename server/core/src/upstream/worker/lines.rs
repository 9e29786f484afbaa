//! Decodes a worker's answer or its writes, which are one JSON object a line.

use paperclip_protocol::sse::MAX_EVENT_BYTES;
use paperclip_protocol::wire::RawJson;
use serde::{Deserialize, Serialize};

use super::commands::{self, Command};
use super::fields::Fields;
use crate::upstream::answer::{Decoder, Part, State};
use crate::upstream::failure::Failure;
use crate::upstream::fragment::Joiner;
use crate::upstream::json::JsonRef;
use crate::upstream::report::Report;
use crate::upstream::ui_chunks::UiChunks;

/// Between a worker's writes it is stored with the job.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Lines {
    #[serde(skip)]
    pub result: Option<RawJson>,
    #[serde(skip)]
    state: State,
    /// The start of a line that an earlier read left unfinished.
    #[serde(skip)]
    unfinished: Vec<u8>,
    /// An answer's empty lines count, and a write's do not.
    pub lines_read: u64,
    #[serde(skip)]
    has_read_object: bool,
    text: Joiner,
    reasoning: Joiner,
    #[serde(default)]
    ui_chunks: UiChunks,
    /// The name of a file that goes on in the next `file` line.
    open_file: Option<String>,
    has_logged_unused_field: bool,
}

impl Decoder for Lines {
    fn feed(&mut self, bytes: &[u8], parts: &mut Vec<Part>) -> Result<(), Failure> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.state == State::Done {
                break;
            }
            if self.unfinished.len() + piece.len() > MAX_EVENT_BYTES {
                return Err(self.malformed(format!("is over {} MiB", MAX_EVENT_BYTES >> 20)));
            }
            let ends_line = piece.ends_with(b"\n");
            if !ends_line || !self.unfinished.is_empty() {
                self.unfinished.extend_from_slice(piece);
            }
            if ends_line {
                let joined = std::mem::take(&mut self.unfinished);
                match parse(if joined.is_empty() { piece } else { &joined }) {
                    Some(Ok(line)) => self.read_line(line, parts)?,
                    Some(Err(_)) => return Err(self.malformed("is not JSON".into())),
                    None => {}
                }
                self.lines_read += 1;
            }
        }
        Ok(())
    }

    fn end(&mut self, parts: &mut Vec<Part>) -> Result<(), Failure> {
        match parse(&std::mem::take(&mut self.unfinished)) {
            Some(Ok(line)) => self.read_line(line, parts),
            // What is not JSON here was cut short, which the state shows.
            _ => Ok(()),
        }
    }

    fn state(&self) -> State {
        self.state
    }

    fn buffered_bytes(&self) -> usize {
        self.unfinished.len()
    }
}

fn trim(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii()
}

pub fn is_blank(line: &[u8]) -> bool {
    trim(line).is_empty()
}

/// `None` for an empty line, which keeps a silent job alive.
fn parse(line: &[u8]) -> Option<serde_json::Result<JsonRef<'_>>> {
    (!is_blank(line)).then(|| JsonRef::parse(trim(line)))
}

impl Lines {
    /// Whether an answer has had nothing but empty lines.
    pub fn is_empty(&self) -> bool {
        !self.has_read_object
    }

    /// Reads one whole line of a write. The caller counts it in `lines_read`.
    pub fn read_written(&mut self, line: &[u8], parts: &mut Vec<Part>) -> Result<Option<Command>, Failure> {
        let line = JsonRef::parse(trim(line)).map_err(|_| self.malformed("is not JSON".into()))?;
        if let Some(command) = commands::read(line).map_err(|problem| self.malformed(problem))? {
            return Ok(Some(command));
        }
        self.read_line(line, parts)?;
        Ok((self.state == State::Done).then(|| Command::Done { result: self.result.take() }))
    }

    fn read_line(&mut self, line: JsonRef<'_>, parts: &mut Vec<Part>) -> Result<(), Failure> {
        self.has_read_object = true;
        let fields = Fields::read(line).map_err(|problem| self.malformed(problem))?;
        self.read_output(line, &fields, parts).map_err(|problem| self.malformed(problem))?;
        if !fields.get("ui_chunk").is_null() {
            self.ui_chunks.read(fields.get("ui_chunk"), parts)?;
        }
        let error = fields.get("error");
        if !matches!(error.as_json(), "null" | "false") {
            return Err(Report::new(error).into());
        }
        if fields.flag("done").map_err(|problem| self.malformed(problem))? {
            self.result = Some(fields.get("result")).filter(|result| !result.is_null()).map(JsonRef::to_raw);
            self.state = State::Done;
        }
        Ok(())
    }

    fn read_output(&mut self, line: JsonRef<'_>, fields: &Fields<'_>, parts: &mut Vec<Part>) -> Result<(), String> {
        let (percent, message) = (fields.value("progress", "a number")?, fields.text("message")?);
        if percent.is_some() || message.is_some() {
            parts.push(Part::Progress { percent, message: message.map(Into::into) });
        }
        parts.extend(fields.value("expected_chunks", "a whole number")?.map(Part::ExpectedChunks));
        parts.extend(fields.value("reasoning", "a string")?.map(|text| Part::Reasoning(self.reasoning.join(text))));
        parts.extend(fields.value("text", "a string")?.map(|text| Part::Text(self.text.join(text))));
        if fields.text("type")?.is_some() {
            check_item(fields)?;
            parts.push(Part::Item(line.to_raw()));
        } else if !self.has_logged_unused_field
            && let Some(problem) = fields.unused_field()
        {
            self.has_logged_unused_field = true;
            tracing::warn!(problem, "a field of a worker's line is passed over");
        }
        match fields.text("file")? {
            Some(base64) => self.read_file(&base64, fields, parts),
            None => Ok(()),
        }
    }

    fn read_file(&mut self, base64: &str, fields: &Fields<'_>, parts: &mut Vec<Part>) -> Result<(), String> {
        let bytes = base64_simd::forgiving_decode_to_vec(base64.as_bytes());
        let bytes = bytes.map_err(|_| "has a `file` that is not base64")?;
        let name = match (self.open_file.take(), fields.text("name")?) {
            (Some(open), Some(name)) if !name.is_empty() && open != name => {
                return Err("begins a file before the one with `more` has ended".into());
            }
            (Some(open), _) => open,
            (None, Some(name)) => {
                let mime_type = fields.text("mime_type")?.unwrap_or("application/octet-stream".into()).into();
                let size = fields.value("size", "a whole number")?;
                parts.push(Part::FileStart { name: name.to_string(), mime_type, size });
                name.into()
            }
            (None, None) => return Err("begins a file, which needs `name`".into()),
        };
        let more = fields.flag("more")?;
        self.open_file = more.then_some(name);
        parts.push(Part::FileBytes { bytes, more });
        Ok(())
    }

    /// `problem` is a clause about the line that is being read.
    pub fn malformed(&self, problem: String) -> Failure {
        Failure::Malformed(format!("Its line {} {problem}.", self.lines_read + 1))
    }
}

fn check_item(fields: &Fields<'_>) -> Result<(), String> {
    if !fields.has("data") && !fields.has("config") {
        return Err("has `type`, which needs `data` or `config`".into());
    }
    // A client would put anything but a list in the place of the earlier rows.
    if fields.get("append").is_true() && !fields.get("data").or(fields.get("config")).is_array() {
        return Err("has `append`, which needs a list as its `data`".into());
    }
    Ok(())
}
