//! A scope belongs to one of the server's users.

use super::*;
use crate::support::wire::hello_for;

impl Page {
    fn sign_in(&mut self, user: &str) {
        self.hello = Some((200, hello_for(Some(user), 10_000, 64)));
    }
}

/// A page of Alice's scope whose job shows "a".
fn page_of_alice() -> Page {
    let mut page = Page::with(Config { has_scope: true, has_cache: true, is_page: true, ..CONFIG });
    page.sign_in("alice");
    page.command(Command::ActivateCache);
    page.start(CLIP, &[]);
    let start = page.connect("/start");
    assert_eq!(start.user.as_deref(), Some("alice"));
    page.send(&start, opening(CLIP, "e") + &text(2, "a"));
    page.wait(2_000);
    page
}

#[test]
fn a_cancel_waits_for_its_own_user_and_shows_no_content_meanwhile() {
    let mut page = page_of_alice();
    page.sign_in("bob");
    page.command(Command::Cancel(CLIP.into()));
    assert_eq!(page.refuse("/cancel", 409, "CLIP_WRONG_USER").user.as_deref(), Some("alice"));
    page.expect_no_request_for(MINUTE);
    assert_eq!((&*page.text(), page.field("pending")), ("", &json!(true)));
    assert_eq!(page.field("connectionError")["code"], "CLIP_WRONG_USER");
    assert!(page.tab.events.contains(&Event::UserChanged { user: "bob".into(), is_owner: false }));

    page.sign_in("alice");
    page.answer("/cancel", 204, "");
    page.watch(CLIP, Storage::Cached);
    assert_eq!((&*page.text(), page.shown(CLIP).status()), ("a", "cancelled"));
}

#[test]
fn a_new_start_of_another_user_is_neither_sent_nor_stored() {
    let mut page = page_of_alice();
    page.reload();
    page.sign_in("bob");
    page.start("clp_b", &[]);
    page.expect_no_request_for(MINUTE);
    assert_eq!(page.shown("clp_b").code(), "CLIP_WRONG_USER");
    assert!(!page.store.0.keys().any(|key| key.contains("clp_b")), "{:?}", page.store.0.keys());
}
