//! What is known of the server, from `hello` and from what it sends.

use super::action::Response;
use super::dialect::Dialect;
use super::error::ClientError;
use super::io::Io;
use super::json::Json;
use super::request::{API, Outcome, REQUEST_TIMEOUT_MS, RetryingRequest};
use crate::boundary::{Accept, Body, HttpRequest};

const MAX_PART_BYTES: u64 = 4 << 20;
/// More cursors than this would pass the 8 kB that proxies allow a request line.
const MAX_STREAMS: u64 = 64;

/// How long the client polls after a stream was held back. Each time in a row makes it four times as long.
const FIRST_POLLING_MS: u64 = 10_000;
const MAX_POLLING_MS: u64 = 600_000;

#[derive(Debug, Default)]
pub struct Server {
    pub dialect: Dialect,
    /// `None` until `hello` has stated them.
    pub limits: Option<Limits>,
    pub hello: RetryingRequest,
    /// Why the last `hello` was refused.
    refusal: Option<ClientError>,
    polling_ms: u64,
    polling_until: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long a connection may bring nothing, if the server promised heartbeats.
    pub silence_ms: Option<u64>,
    pub max_streams: usize,
    pub part_bytes: u64,
    pub attachment_bytes: u64,
    has_lists: bool,
}

/// What `hello` has said of the caller.
pub enum Caller {
    /// `None` if the server has no logins.
    Known(Option<String>),
    /// The caller is not signed in.
    Refused,
}

impl Server {
    pub fn supports_resume(&self) -> bool {
        self.dialect.supports_resume()
    }

    /// `None` until `hello` has stated them. A refusal is told once, so that the next caller waits for a new try.
    pub fn take_limits(&mut self) -> Result<Option<Limits>, ClientError> {
        self.refusal.take().map_or(Ok(self.limits), Err)
    }

    /// Whether `hello` has said so. Any other server would refuse a list together with every stream beside it.
    pub fn has_lists(&self) -> bool {
        self.limits.is_some_and(|limits| limits.has_lists)
    }

    pub fn streams_per_connection(&self) -> usize {
        self.limits.map_or(1, |limits| limits.max_streams)
    }

    /// Asks for `hello` unless that is answered, under way or backing off.
    pub fn request_hello(&mut self, io: &mut Io) {
        if self.limits.is_none() && self.dialect != Dialect::Bare {
            self.repeat_hello(io);
        }
    }

    /// Asks for `hello` unless that is under way or backing off.
    pub fn repeat_hello(&mut self, io: &mut Io) {
        if self.hello.is_due(io) {
            self.refusal = None;
            let path = format!("{API}/hello");
            self.hello
                .send(io, HttpRequest { method: "GET", path, accept: Accept::Json, user: None, body: Body::None });
        }
    }

    pub fn poll(&mut self, io: &mut Io) -> Option<Caller> {
        match self.hello.poll(io, &mut self.dialect, Some(REQUEST_TIMEOUT_MS))? {
            Outcome::Answered(response) => return self.take_hello(&response, io),
            Outcome::Refused(refusal) if refusal.needs_login() && self.dialect != Dialect::Bare => {
                self.dialect.note_paperclip();
                self.refusal = Some(refusal.error);
                return Some(Caller::Refused);
            }
            Outcome::Refused(refusal) | Outcome::Foreign(refusal) if refusal.status == 404 => {
                self.dialect.note_missing_hello();
            }
            Outcome::Refused(refusal) if !refusal.is_transient() => {
                self.refusal = Some(refusal.error);
                return Some(Caller::Refused);
            }
            Outcome::Streaming => self.hello.reject_answer(io),
            Outcome::Challenged => self.repeat_hello(io),
            _ => {}
        }
        None
    }

    fn take_hello(&mut self, response: &Response, io: &mut Io) -> Option<Caller> {
        let keys = ["version", "heartbeat_ms", "max_streams", "limits", "user"];
        let hello = Json::object(response.text().as_bytes(), keys).filter(|[version, ..]| !version.is_null());
        let Some([_, heartbeat, max_streams, limits, user]) = hello else {
            self.hello.reject_answer(io);
            return None;
        };
        let positive = |json: Json| Some(json.count()).filter(|&count| count > 0);
        let [part_bytes, attachment_bytes, list_rows] = limits.fields(["part_bytes", "attachment_bytes", "list_rows"]);
        self.dialect = if response.is_marked { Dialect::Marked } else { Dialect::Unmarked };
        self.limits = Some(Limits {
            silence_ms: positive(heartbeat).map(|ms| ms * 5 / 2),
            max_streams: positive(max_streams).unwrap_or(1).min(MAX_STREAMS) as usize,
            part_bytes: positive(part_bytes).unwrap_or(u64::MAX).min(MAX_PART_BYTES),
            attachment_bytes: positive(attachment_bytes).unwrap_or(u64::MAX),
            has_lists: positive(list_rows).is_some(),
        });
        Some(Caller::Known(user.text().map(String::from)))
    }

    /// Whether streams do not get through just now, so that only answers which end are asked for.
    pub fn needs_polling(&self, io: &Io) -> bool {
        io.now < self.polling_until
    }

    pub fn note_stream_held_back(&mut self, io: &Io) {
        if !self.needs_polling(io) {
            self.polling_ms = (self.polling_ms * 4).clamp(FIRST_POLLING_MS, MAX_POLLING_MS);
            self.polling_until = io.now + self.polling_ms;
        }
    }

    /// A stream has passed, or a poll has failed too, so no proxy is to blame.
    pub fn stop_polling(&mut self) {
        (self.polling_ms, self.polling_until) = (0, 0);
    }
}
