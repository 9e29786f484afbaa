use paperclip_server::handlers::{Options, UpstreamKind, build};
use paperclip_server::wire::StartRequest;

fn accepted(upstream: Option<&str>, allowed: &[&str]) -> Vec<&'static str> {
    let options = Options {
        upstream: upstream.map(|url| url.parse().unwrap()),
        upstream_kind: Some(UpstreamKind::OpenAi),
        allow_model: allowed.iter().map(|model| model.to_string()).collect(),
        upstream_silence_ms: 1,
    };
    let handler = build(&options).unwrap();
    let accepts =
        |model: &&str| handler.check(&StartRequest { model: model.to_string(), ..Default::default() }).is_ok();
    ["analyzer", "small", "large"].into_iter().filter(accepts).collect()
}

#[test]
fn only_allowed_models_reach_the_upstream() {
    assert_eq!(accepted(None, &[]), ["analyzer"]);
    assert_eq!(accepted(Some("http://127.0.0.1"), &[]), ["analyzer", "small", "large"]);
    assert_eq!(accepted(Some("http://127.0.0.1"), &["small"]), ["analyzer", "small"]);
}
