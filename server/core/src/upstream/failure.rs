//! The ways in which a backend can fail a job.

use super::report::Report;
use crate::error::Error;

/// The suggestion for a failure that only the app's operator can mend. The cause is in the server's log.
pub const TELL_THE_APP: &str = "Try again later. If it keeps happening, tell the people who run this app.";

#[derive(Debug)]
pub enum Failure {
    /// The backend says that it failed. Its words are not yet fit to be shown.
    Reported(Box<Report>),
    /// The answer breaks its format. This is a whole sentence that says how.
    Malformed(String),
    /// An error that is ready for the user.
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Report> for Failure {
    fn from(report: Report) -> Self {
        Self::Reported(Box::new(report))
    }
}
