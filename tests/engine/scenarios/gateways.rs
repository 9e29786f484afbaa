//! Something other than the server answers.

use super::*;

const LOGIN_PAGE: &str = "<!doctype html><title>Sign in</title>";

#[test]
fn a_cancel_is_repeated_until_the_server_itself_confirms_it() {
    let (mut page, _) = reading(Storage::Memory);
    page.command(Command::Cancel(CLIP.into()));
    for (status, body) in [(200, LOGIN_PAGE), (404, "Not found"), (403, LOGIN_PAGE), (204, "")] {
        page.intercept("/cancel", status, body);
        assert_eq!(page.field("pending"), true, "after {status}");
    }
    assert_eq!(page.field("connectionError")["code"], "CLIP_INTERRUPTED");
    page.answer("/cancel", 204, "");
    assert_eq!((page.field("pending"), page.field("connectionError")), (&json!(false), &Value::Null));
}

#[test]
fn a_start_goes_on_as_the_same_attempt() {
    let (mut page, _) = reading(Storage::Memory);
    page.start("clp_b", &[]);
    for status in [200, 404, 500, 524] {
        assert_eq!(page.intercept("/start", status, LOGIN_PAGE).attempt(), 1);
        assert_eq!(page.shown("clp_b").status(), "starting", "after {status}");
    }
    page.answer("/start", 202, r#"{"clip_id":"clp_b"}"#);
    assert_eq!(page.shown("clp_b").get("pending"), false);
}
