//! Quotes a provider to the user, without the sentences that are the operator's business. The log has them all.

use std::net::{IpAddr, SocketAddr};

use url::Url;

/// A sentence with one of these is about the operator's account or machines.
const PRIVATE_TOPICS: [&str; 11] = [
    "organization",
    "organisation",
    "workspace",
    "project",
    "account",
    "billing",
    "api key",
    "api-key",
    "api_key",
    "subscription",
    "upstream",
];

/// How the providers' keys and ids begin.
const ID_PREFIXES: [&str; 9] = ["sk-", "gsk_", "xai-", "pplx-", "aiza", "org-", "org_", "proj_", "wrkspc_"];

/// The last labels of host names. A list tells them from the paths of fields, such as `thinking.budget_tokens`.
const DOMAIN_ENDINGS: [&str; 14] =
    ["com", "net", "org", "io", "ai", "co", "dev", "app", "cloud", "internal", "local", "lan", "corp", "svc"];

/// What llama.cpp adds to a sentence for the operator.
const ADVICE: [&str; 2] = [" - hint:", ", try increasing"];

/// `message`, followed by what may be shown of the provider's words.
pub fn with_quote(message: &str, said: &str, endpoint: &Url) -> String {
    let said = ADVICE.iter().fold(said, |said, advice| said.split_once(advice).map_or(said, |(start, _)| start));
    let sentences = said.lines().flat_map(|line| line.split_inclusive(". ")).map(str::trim);
    let public: Vec<_> = sentences.filter(|sentence| !sentence.is_empty() && !is_private(sentence, endpoint)).collect();
    if public.is_empty() {
        return message.into();
    }
    let quote = public.join(" ");
    let full_stop = if quote.ends_with(['.', '!', '?']) { "" } else { "." };
    format!("{message} Its provider says: \"{quote}{full_stop}\"")
}

fn is_private(sentence: &str, endpoint: &Url) -> bool {
    let sentence = sentence.to_lowercase();
    let words = sentence.split(|character: char| character.is_whitespace() || "\"'`()<>{},;=".contains(character));
    let mut words = words.map(|word| word.trim_end_matches(['.', ':', '!', '?']));
    PRIVATE_TOPICS.iter().any(|topic| sentence.contains(topic))
        || words.any(|word| is_id(word) || is_address(word) || Some(word) == endpoint.host_str())
}

/// A key that is partly masked still shows its ends.
fn is_id(word: &str) -> bool {
    let is_random = |run: &str| run.len() >= 12 && run.contains(|character: char| character.is_ascii_digit());
    ID_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        || word.contains("***")
        || word.split(|character: char| !character.is_ascii_alphanumeric()).any(is_random)
}

/// A URL, an e-mail address, a file's path, or a host with or without a port.
fn is_address(word: &str) -> bool {
    let host_and_port = word.split('/').next().unwrap_or_default();
    let (host, port) = host_and_port.rsplit_once(':').unwrap_or((host_and_port, ""));
    let has_port = port.len() >= 2 && port.parse::<u16>().is_ok() && host.contains(char::is_alphabetic);
    word.contains(['@', '\\'])
        || word.contains("://")
        || (word.starts_with('/') && word.len() > 1)
        || has_port
        || host_and_port.parse::<IpAddr>().is_ok()
        || host_and_port.parse::<SocketAddr>().is_ok()
        || host.rsplit_once('.').is_some_and(|(_, ending)| DOMAIN_ENDINGS.contains(&ending))
}
