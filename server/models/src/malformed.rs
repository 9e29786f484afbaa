use paperclip_core::{Error, ErrorCode};

/// The answer does not follow its dialect.
pub fn malformed(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Failed, format!("The upstream's answer cannot be read: {what}"))
        .suggest("Check the server's --upstream and --upstream-kind.")
}
