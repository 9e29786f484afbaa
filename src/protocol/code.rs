//! The error table: each code, what a person can do about it, and whether a retry is worth it.

/// Why a request was refused or a job failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorCode {
    ValidationFailed,
    Unauthorized,
    NotFound,
    Conflict,
    TooLarge,
    RateLimited,
    Timeout,
    OutOfMemory,
    UpstreamUnavailable,
    Interrupted,
    Cancelled,
    Failed,
    /// The request names one user, and another is signed in.
    WrongUser,
    /// Only the client raises this one.
    Protocol,
}

use ErrorCode::*;

/// In the order of the enum.
const TABLE: [(ErrorCode, &str, &str); 14] = [
    (ValidationFailed, "VALIDATION_FAILED", "Correct the request and send it again."),
    (Unauthorized, "CLIP_UNAUTHORIZED", "Sign in again."),
    (NotFound, "CLIP_NOT_FOUND", "Check the link and the account, or start the job again."),
    (Conflict, "CLIP_CONFLICT", "Start it as a new job."),
    (TooLarge, "CLIP_TOO_LARGE", "Send less, or split the job into smaller ones."),
    (RateLimited, "CLIP_RATE_LIMITED", "Wait a moment and try again."),
    (Timeout, "CLIP_TIMEOUT", "Try again, or split the job into smaller ones."),
    (OutOfMemory, "CLIP_OOM", "Shorten the input, or choose a larger model."),
    (UpstreamUnavailable, "OPENCLAW_UNAVAILABLE", "Try again in a few minutes."),
    (Interrupted, "CLIP_INTERRUPTED", "Try again."),
    (Cancelled, "CLIP_CANCELLED", "Start the job again if you still need it."),
    (Failed, "CLIP_FAILED", "Check the input and try again."),
    (WrongUser, "CLIP_WRONG_USER", "Sign in to the earlier account again, or reload the page."),
    (Protocol, "CLIP_PROTOCOL", "Reload the page. If that does not help, start the job again."),
];

impl ErrorCode {
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.0)
    }

    pub fn parse(name: &str) -> Option<Self> {
        TABLE.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// The code as it is written on the wire.
    pub fn as_str(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// What to tell a person when nothing more particular is known.
    pub fn suggestion(self) -> &'static str {
        TABLE[self as usize].2
    }

    /// The wait in ms before the next automatic retry, after `retries` of them. `None` leaves it to the user.
    pub fn retry_delay(self, retries: u32) -> Option<u64> {
        match self {
            RateLimited if retries < 3 => Some(1000 << retries),
            Timeout | Interrupted if retries < 2 => Some(1000 << retries),
            UpstreamUnavailable if retries < 3 => Some(5000),
            _ => None,
        }
    }
}
