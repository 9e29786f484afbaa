//! The rules that hold for every token, and the words in which one is refused.

use jsonwebtoken::errors::{Error as JwtError, ErrorKind};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::de::DeserializeOwned;

use crate::error::{Error, ErrorCode};

/// The clock that signs a token may be this far ahead of ours.
const CLOCK_LEEWAY_SECONDS: u64 = 60;

/// The caller checks `exp`, which has no leeway and counts to the millisecond.
pub fn rules(algorithm: Algorithm) -> Validation {
    let mut rules = Validation::new(algorithm);
    (rules.leeway, rules.validate_nbf, rules.validate_exp) = (CLOCK_LEEWAY_SECONDS, true, false);
    rules
}

/// The claims of an HS256 JWT, which may have expired.
pub fn verify_with_secret<T: DeserializeOwned>(token: &str, secret: &str) -> Result<T, Error> {
    let mut rules = rules(Algorithm::HS256);
    rules.validate_aud = false;
    let decoded = jsonwebtoken::decode(token, &DecodingKey::from_secret(secret.as_bytes()), &rules);
    decoded.map(|token| token.claims).map_err(refusal)
}

pub fn refusal(cause: JwtError) -> Error {
    match cause.kind() {
        ErrorKind::ImmatureSignature => invalid_token("is not valid yet"),
        ErrorKind::InvalidSignature => invalid_token("was not signed with this server's secret"),
        ErrorKind::InvalidIssuer => invalid_token("is from another issuer"),
        ErrorKind::InvalidAudience => invalid_token("is for another audience"),
        ErrorKind::MissingRequiredClaim(claim) => invalid_token(&format!("has no `{claim}`")),
        ErrorKind::Json(cause) => invalid_token(&format!("is malformed ({cause})")),
        _ => invalid_token("is malformed"),
    }
}

pub fn expired() -> Error {
    Error::new(ErrorCode::Unauthorized, "Your sign-in has expired.")
}

pub fn invalid_token(problem: &str) -> Error {
    Error::new(ErrorCode::Unauthorized, format!("Your sign-in was not accepted, because its token {problem}."))
}
