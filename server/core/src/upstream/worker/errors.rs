//! A worker's errors. The worker is the app itself, so its words reach the user as they are.

use paperclip_protocol::code::ErrorCode;
use paperclip_protocol::wire::ErrorBody;

use crate::error::Error;
use crate::upstream::failure::TELL_THE_APP;
use crate::upstream::report::Report;

pub fn explain(report: Report) -> Error {
    let protocol_code = report.code.as_deref().and_then(ErrorCode::parse);
    let protocol_code = protocol_code.filter(|code| !matches!(code, ErrorCode::Protocol | ErrorCode::WrongUser));
    let own_code = report.code.clone().filter(|_| protocol_code.is_none());
    let reason = report.reason.clone().or(own_code);
    let code = match (protocol_code, &reason) {
        (Some(code), _) => code,
        // Nothing is guessed from an app's own words: its TRIAL_TIMEOUT is no reason to retry.
        (None, Some(_)) => Report::code_for_status(report.http_status),
        // This is not CLIP_UNAUTHORIZED, since it is about the server's key and the user's login is good.
        (None, None) if matches!(report.http_status, Some(401 | 403)) => {
            let message = "The service that runs this job did not accept the server's key.";
            return Error::new(ErrorCode::Failed, message).suggest(TELL_THE_APP);
        }
        (None, None) => report.infer_code(),
    };
    let usual = match report.http_status {
        _ if !report.message.is_empty() => Error::new(code, report.message),
        Some(status) => Error::new(code, format!("The service that runs this job answered with status {status}."))
            .suggest(TELL_THE_APP),
        None => Error::new(code, "The service that runs this job reported an error."),
    };
    Error(ErrorBody {
        suggestion: report.suggestion.or(usual.0.suggestion),
        retry_after: report.retry_after.filter(|_| protocol_code.is_some() || code.retry_delay(0).is_some()),
        reason,
        details: report.details.map(Box::new),
        ..usual.0
    })
}
