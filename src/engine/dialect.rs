//! What kind of server this is, and which answers are its own. Every rule for bare servers is here.
//!
//! An answer from anything else, such as a login page or a gateway, counts as a fault of the network.

use super::action::{Response, ResponseBody};
use super::error::ClientError;
use super::json::Json;
use crate::protocol::code::ErrorCode;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// `hello` has not answered. On another origin a bare server's 404 may never be readable, so nothing waits on it
    /// that a bare server can do.
    #[default]
    Unknown,
    /// `hello` answered 404. The server may have nothing but `POST /start`.
    Bare,
    /// A Paperclip server that has not shown yet whether it marks its answers.
    Paperclip,
    /// A Paperclip server whose `hello` came without the header `Paperclip-Protocol`.
    Unmarked,
    /// A Paperclip server that marks its answers. It also takes `retries`, `passive`, and POST for reading.
    Marked,
}

impl Dialect {
    /// Whether the server goes on from a cursor, can be polled, takes parts, and joins a repeated start to its job.
    pub fn supports_resume(self) -> bool {
        !matches!(self, Self::Unknown | Self::Bare)
    }

    /// The server has done something that only a Paperclip server does.
    pub fn note_paperclip(&mut self) {
        if !self.supports_resume() {
            *self = Self::Paperclip;
        }
    }

    pub fn note_missing_hello(&mut self) {
        if *self == Self::Unknown {
            *self = Self::Bare;
        }
    }

    /// A bare server may hold back its headers until its first frame, so its answer has no timeout.
    pub fn answers_start_at_once(self) -> bool {
        self != Self::Bare
    }

    /// Whether a start that may have arrived can be sent again without running twice. `None` until that is known.
    pub fn may_repeat_start(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self.supports_resume())
    }

    /// Whether a cancel has failed because the server has no such endpoint. Closing the stream then has to do.
    /// `is_unsynced` says that the clip's frames came with no `sync`, as only a bare server sends them.
    pub fn lacks_cancel(self, is_unsynced: bool, failures: u32) -> bool {
        match self {
            Self::Bare => failures > 0,
            Self::Unknown => is_unsynced && failures > 1,
            _ => false,
        }
    }

    /// The error that ends a stream whose read was answered with `status`, if that shows that it cannot be resumed.
    pub fn resume_error(self, is_unsynced: bool, status: u16) -> Option<ClientError> {
        let is_bare = self == Self::Bare || self == Self::Unknown && is_unsynced;
        (is_bare && matches!(status, 200..300 | 404 | 405)).then(|| {
            ClientError::new(ErrorCode::Interrupted, "The connection dropped, and this server cannot resume a stream.")
        })
    }

    pub fn is_own_answer(self, response: &Response) -> bool {
        let text = match &response.body {
            _ if response.is_marked => return true,
            ResponseBody::EventStream => return true,
            ResponseBody::UntypedStream => return !self.supports_resume(),
            ResponseBody::Text(text) => text,
        };
        match response.status {
            200..300 if self == Self::Bare => !is_web_page(text),
            // A gateway says these of a server that is missing or down.
            404 | 405 | 408 | 502..=504 | 511.. if self == Self::Bare => has_known_error_code(text),
            _ if self == Self::Bare => true,
            204 => self == Self::Unmarked,
            200..300 => has_answer_field(text),
            _ => has_known_error_code(text),
        }
    }
}

pub fn is_web_page(text: &str) -> bool {
    text.trim_start().starts_with('<')
}

/// Whether `text` has the shape of an answer to a start, to a message or to `hello`.
fn has_answer_field(text: &str) -> bool {
    Json::object(text.as_bytes(), ["clip_id", "seq", "heartbeat_ms"])
        .is_some_and(|fields| fields.iter().any(|field| !field.is_null()))
}

fn has_known_error_code(text: &str) -> bool {
    let [error] = Json::object(text.as_bytes(), ["error"]).unwrap_or([Json::NULL]);
    error.fields(["code"])[0].text().is_some_and(|code| ErrorCode::parse(&code).is_some())
}
