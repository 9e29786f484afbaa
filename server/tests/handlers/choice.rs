use paperclip_server::handlers::{Options, UpstreamKind, build};
use paperclip_server::wire::StartRequest;

const URL: Option<&str> = Some("http://127.0.0.1");

fn accepted(upstream: Option<&str>, allowed: &[&str], has_logins: bool) -> Vec<&'static str> {
    let options = Options {
        routes: None,
        upstream: upstream.map(|url| url.parse().unwrap()),
        upstream_kind: Some(UpstreamKind::OpenAi),
        allow_model: allowed.iter().map(|model| model.to_string()).collect(),
        upstream_silence_ms: 1,
    };
    let handler = build(&options, has_logins).unwrap();
    let accepts =
        |model: &&str| handler.check(&StartRequest { model: model.to_string(), ..Default::default() }).is_ok();
    assert_eq!(accepts(&" Analyzer"), accepts(&"analyzer"));
    ["analyzer", "small", "large"].into_iter().filter(accepts).collect()
}

#[test]
fn only_allowed_models_run() {
    assert_eq!(accepted(None, &[], false), ["analyzer"]);
    assert_eq!(accepted(URL, &[], false), ["analyzer", "small", "large"]);
    assert_eq!(accepted(URL, &["small"], false), ["small"]);
    assert_eq!(accepted(URL, &["small", " Analyzer"], false), ["analyzer", "small"]);
    assert!(accepted(None, &["small"], false).is_empty());
}

#[test]
fn with_logins_the_analyzer_runs_only_where_it_is_named() {
    assert!(accepted(None, &[], true).is_empty());
    assert_eq!(accepted(URL, &[], true), ["small", "large"]);
    assert_eq!(accepted(URL, &["analyzer"], true), ["analyzer"]);
}
