//! The framing that both model dialects share: server-sent events with JSON in them.

use paperclip_core::Error;
use paperclip_core::upstream::answer::{Decoder, Part};
use paperclip_core::upstream::failure::Failure;
use paperclip_protocol::sse::{Item, MAX_EVENT_BYTES, Parser};

use crate::malformed::malformed;

pub trait Dialect: Default + Send {
    fn event(&mut self, data: &[u8], parts: &mut Vec<Part>) -> Result<(), Error>;

    /// The stream is over. Adds `Done` if that is a success.
    fn end(&mut self, _parts: &mut Vec<Part>) {}

    fn is_whole(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct Events<D> {
    dialect: D,
    parser: Parser,
    /// The answer's first byte but white space, which tells a stream from a web page or from one JSON object.
    first: Option<u8>,
    object: Vec<u8>,
}

impl<D: Dialect> Decoder for Events<D> {
    fn feed(&mut self, bytes: &[u8], parts: &mut Vec<Part>) -> Result<(), Error> {
        let too_large = || malformed(format_args!("an event is over {} MiB", MAX_EVENT_BYTES >> 20));
        self.first = self.first.or(bytes.trim_ascii_start().first().copied());
        match self.first {
            Some(b'<') => return Err(malformed("it is a web page")),
            Some(b'{') if self.object.len() + bytes.len() > MAX_EVENT_BYTES => return Err(too_large()),
            Some(b'{') => self.object.extend_from_slice(bytes),
            _ => {
                let mut outcome = Ok(());
                let fed = self.parser.feed(bytes, &mut |item| match item {
                    _ if outcome.is_err() => {}
                    // The field is older llama.cpp's way.
                    Item::Event { name: b"error", data } | Item::Field { name: b"error", value: data } => {
                        parts.push(Failure::inside_stream(data));
                    }
                    Item::Event { data, .. } if !data.trim_ascii().is_empty() => {
                        outcome = self.dialect.event(data.trim_ascii(), parts);
                    }
                    _ => {}
                });
                outcome?;
                fed.map_err(|_| too_large())?;
            }
        }
        Ok(())
    }

    fn end(&mut self, parts: &mut Vec<Part>) {
        // What cannot be read here was cut short, and the missing `Done` says so.
        let _ =
            if self.object.is_empty() { self.feed(b"\n\n", parts) } else { self.dialect.event(&self.object, parts) };
        self.dialect.end(parts);
    }

    fn is_whole(&self) -> bool {
        self.dialect.is_whole()
    }
}
