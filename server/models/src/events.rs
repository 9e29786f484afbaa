//! The framing that all the dialects share: server-sent events with JSON in them.

use paperclip_core::upstream::{Decoder, Failure, JsonRef, Part, Report, State};
use paperclip_protocol::sse::{Item, MAX_EVENT_BYTES, Parser};

use crate::answer::Answer;

/// The parser keeps its buffers for the next event. After an event of this size they are freed.
const LARGE_EVENT_BYTES: usize = 64 << 10;

pub trait Dialect: Send {
    /// The data of an event that ends the answer, if the dialect has one that is not JSON.
    const END_MARKER: Option<&[u8]> = None;

    /// Reads one event, or the whole answer of a server that does not stream.
    fn read_event(&mut self, event: JsonRef<'_>, answer: &mut Answer) -> Result<(), Failure>;

    /// Whether the answer is whole if its stream ends now, without `END_MARKER`.
    fn may_end_here(&self) -> bool {
        false
    }

    fn buffered_bytes(&self) -> usize {
        0
    }
}

/// What the answer's first byte shows it to be.
enum Framing {
    Unknown,
    Events {
        parser: Parser,
        event_bytes: usize,
    },
    /// One JSON value, from a server that ignored `stream` or that failed after its 200.
    Json(Vec<u8>),
}

pub struct Events<'a, D> {
    dialect: &'a mut D,
    answer: &'a mut Answer,
    framing: Framing,
}

impl<'a, D: Dialect> Events<'a, D> {
    pub fn new(dialect: &'a mut D, answer: &'a mut Answer) -> Self {
        Self { dialect, answer, framing: Framing::Unknown }
    }

    fn read(&mut self, mut bytes: &[u8]) -> Result<(), Failure> {
        let too_large = || Failure::Malformed(format!("One of its events is over {} MiB.", MAX_EVENT_BYTES >> 20));
        if let Framing::Unknown = self.framing {
            bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
            self.framing = match bytes.first() {
                None => Framing::Unknown,
                Some(b'<') => return Err(Failure::Malformed("It is a web page.".into())),
                Some(b'{' | b'[') => Framing::Json(Vec::new()),
                Some(_) => Framing::Events { parser: Parser::default(), event_bytes: 0 },
            };
        }
        match &mut self.framing {
            Framing::Unknown => {}
            Framing::Json(json) if json.len() + bytes.len() > MAX_EVENT_BYTES => return Err(too_large()),
            Framing::Json(json) => json.extend_from_slice(bytes),
            Framing::Events { parser, event_bytes } => {
                while !bytes.is_empty() && self.answer.state != State::Done {
                    let mut outcome = Ok(());
                    let rest = parser.feed_event(bytes, &mut |item| {
                        if outcome.is_ok() && self.answer.state != State::Done {
                            outcome = read_item(item, self.dialect, self.answer);
                        }
                    });
                    outcome?;
                    let rest = rest.map_err(|_| too_large())?;
                    *event_bytes += bytes.len() - rest.len();
                    bytes = rest;
                    if parser.is_between_events() && std::mem::take(event_bytes) > LARGE_EVENT_BYTES {
                        *parser = Parser::default();
                    }
                }
            }
        }
        if self.answer.buffered_bytes() + self.dialect.buffered_bytes() > MAX_EVENT_BYTES {
            return Err(Failure::Malformed(format!(
                "Its tool calls and sources are over {} MiB.",
                MAX_EVENT_BYTES >> 20
            )));
        }
        Ok(())
    }

    fn read_to_end(&mut self) -> Result<(), Failure> {
        let Framing::Json(json) = &self.framing else {
            // A last event that is not JSON was cut short, which the state shows.
            match self.read(b"\n\n") {
                Ok(()) if self.dialect.may_end_here() => self.answer.state = State::Done,
                Err(failure) if !is_not_json(&failure) => return Err(failure),
                _ => {}
            }
            return Ok(());
        };
        let body = match JsonRef::parse(json) {
            Err(cause) if cause.is_eof() => return Ok(()),
            parsed => parsed.map_err(|_| Failure::Malformed(NOT_JSON.into()))?,
        };
        self.dialect.read_event(body.first().or(body), self.answer)?;
        if self.answer.state == State::Streaming && self.answer.is_empty() {
            return Err(Report::new(body).into());
        }
        // Whole JSON cannot have been cut short.
        self.answer.state = State::Done;
        Ok(())
    }
}

const NOT_JSON: &str = "A part of it is not JSON.";

fn is_not_json(failure: &Failure) -> bool {
    matches!(failure, Failure::Malformed(problem) if problem == NOT_JSON)
}

fn read_item<D: Dialect>(item: Item<'_>, dialect: &mut D, answer: &mut Answer) -> Result<(), Failure> {
    let data = match item {
        // The field is older llama.cpp's way.
        Item::Event { name: b"error", data } | Item::Field { name: b"error", value: data } => {
            return Err(Report::from_event(data).into());
        }
        Item::Event { name, data } if name != b"ping" => data.trim_ascii(),
        _ => return Ok(()),
    };
    if D::END_MARKER == Some(data) {
        answer.state = State::Done;
    } else if !data.is_empty() {
        dialect.read_event(JsonRef::parse(data).map_err(|_| Failure::Malformed(NOT_JSON.into()))?, answer)?;
    }
    Ok(())
}

impl<D: Dialect> Decoder for Events<'_, D> {
    fn feed(&mut self, bytes: &[u8], parts: &mut Vec<Part>) -> Result<(), Failure> {
        let outcome = self.read(bytes);
        parts.append(&mut self.answer.parts);
        outcome
    }

    fn end(&mut self, parts: &mut Vec<Part>) -> Result<(), Failure> {
        let outcome = self.read_to_end();
        self.framing = Framing::Unknown;
        parts.append(&mut self.answer.parts);
        outcome
    }

    fn state(&self) -> State {
        self.answer.state
    }

    fn buffered_bytes(&self) -> usize {
        let framing = match &self.framing {
            Framing::Unknown => 0,
            Framing::Events { event_bytes, .. } => *event_bytes,
            Framing::Json(json) => json.len(),
        };
        framing + self.dialect.buffered_bytes() + self.answer.buffered_bytes()
    }
}
