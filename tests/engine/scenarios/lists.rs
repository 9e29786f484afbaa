//! The server's list of clips, and the cache's list by tag.

use super::*;
use crate::support::wire::{control, hello_for, rows};

const LIST: &str = "list.50";

fn row(id: &str, status: &str) -> Value {
    json!({"clip_id": id, "status": status})
}

/// A page that shows two clips, at the list's epoch "two".
fn listing(storage: Storage) -> (Page, Request) {
    let mut page = Page::new();
    page.watch(LIST, storage);
    let connection = page.connect("cursor=list.50:0");
    page.send(&connection, rows(LIST, "one", 1, json!([row("a", "queued")])));
    page.send(&connection, rows(LIST, "two", 2, json!([row("b", "queued"), 0])));
    (page, connection)
}

impl Page {
    fn listed_ids(&self) -> Value {
        self.shown(LIST).rows().map(|rows| Value::from_iter(rows.iter().map(|row| row["clip_id"].clone()))).into()
    }
}

#[test]
fn a_list_shares_the_connection_and_keeps_its_rows_when_that_is_opened_again() {
    let (mut page, first) = listing(Storage::Memory);
    page.watch(CLIP, Storage::Memory);
    let second = page.connect("cursor=list.50:2:two&cursor=clp_a:0");
    assert!(page.has_closed(&first));
    page.send(&second, rows(LIST, "two", 1, json!([0, 1])));
    assert_eq!((page.operations(LIST).len(), page.shown(LIST).get("connection")), (2, &json!("live")));

    page.send(&second, rows(LIST, "three", 2, json!([row("a", "completed")])).repeat(2));
    assert_eq!(page.shown(LIST).rows().unwrap(), [row("a", "completed")]);

    page.command(Command::Unwatch(LIST.into()));
    page.send(&second, rows(LIST, "four", 3, json!([])));
    assert!(!page.request("cursor=clp_a").line.contains(LIST));
}

#[test]
fn a_missing_event_is_never_built_on() {
    let ping = control("ping", json!({"heads": {LIST: 3}}));
    for (event, cursor) in [
        (rows(LIST, "four", 4, json!([1])), "list.50:2:two"),
        (ping, "list.50:2:two"),
        (rows(LIST, "three", 3, json!([7])), "list.50:0"),
        (rows(LIST, "three", 3, json!(["b"])), "list.50:0"),
        (rows(LIST, "three", 3, json!(null)), "list.50:0"),
    ] {
        let (mut page, connection) = listing(Storage::Memory);
        page.send(&connection, event);
        assert_eq!(page.listed_ids(), json!(["b", "a"]));
        assert!(page.request("/stream").line.ends_with(cursor));
    }
}

#[test]
fn the_last_copy_is_shown_offline_and_is_not_sent_again() {
    let (mut page, _) = listing(Storage::Cached);
    page.wait(1000);
    page.reload();
    page.set(OFFLINE);
    page.watch(LIST, Storage::Cached);
    assert_eq!((page.listed_ids(), page.shown(LIST).get("connection")), (json!(["b", "a"]), &json!("offline")));

    page.set(Conditions::default());
    let connection = page.connect("cursor=list.50:2:two");
    page.send(&connection, rows(LIST, "two", 1, json!([0, 1])) + &rows(LIST, "three", 2, json!([1])));
    assert_eq!(page.listed_ids(), json!(["a"]));
    page.run(|tab| tab.call(0, Call::ListClips(ALL_CLIPS)));
    assert!(page.tab.listed.is_empty());
}

#[test]
fn a_tab_stores_its_list_over_that_of_another_but_not_after_a_logout() {
    let (mut page, connection) = listing(Storage::Cached);
    page.wait(1000);
    page.store = listing(Storage::Cached).0.store;
    page.send(&connection, rows(LIST, "three", 3, json!([1])));
    page.wait(1000);
    let mut next = Page { store: std::mem::take(&mut page.store), ..Page::new() };
    next.watch(LIST, Storage::Cached);
    assert_eq!(next.listed_ids(), json!(["a"]));

    page.send(&connection, rows(LIST, "four", 4, json!([0])));
    page.wait(1000);
    page.reload();
    page.watch(LIST, Storage::Cached);
    assert_eq!(page.listed_ids(), Value::Null);
}

fn delete(page: &mut Page, promise: u32, id: &str) {
    page.run(|tab| tab.call(promise, Call::Delete(id.into())));
    page.answer("DELETE", 204, "");
    assert_eq!(page.tab.settled[&promise], json!({}));
}

#[test]
fn a_deleted_clip_leaves_every_stored_list_and_a_locally_removed_one_stays() {
    let (mut page, _) = listing(Storage::Cached);
    page.wait(1000);
    page.reload();
    page.watch("list.1", Storage::Cached);
    let connection = page.connect("/stream");
    page.send(&connection, rows("list.1", "one", 1, json!([row("b", "queued")])));
    page.wait(1000);
    page.reload();
    page.command(Command::ActivateCache);
    page.run(|tab| tab.call(1, Call::Remove("a".into())));
    delete(&mut page, 2, "b");

    page.reload();
    page.set(OFFLINE);
    [LIST, "list.1"].into_iter().for_each(|id| page.watch(id, Storage::Cached));
    assert_eq!((page.listed_ids(), page.shown("list.1").rows()), (json!(["a"]), Some(vec![])));
    page.set(Conditions::default());
    page.connect("cursor=list.50:2:edited");
}

#[test]
fn a_live_list_waits_for_the_server_to_drop_a_deleted_clip_and_a_closed_one_does_not() {
    let (mut page, connection) = listing(Storage::Cached);
    delete(&mut page, 1, "b");
    page.send(&connection, rows(LIST, "three", 3, json!([row("c", "queued"), 1])));
    assert_eq!(page.listed_ids(), json!(["c", "a"]));

    delete(&mut page, 2, "c");
    page.command(Command::Unwatch(LIST.into()));
    assert_eq!(page.listed_ids(), json!(["a"]));
    page.reload();
    page.set(OFFLINE);
    page.watch(LIST, Storage::Cached);
    assert_eq!(page.listed_ids(), json!(["a"]));
}

#[test]
fn another_user_s_rows_are_neither_shown_nor_stored() {
    let mut page = Page::with(Config { has_scope: true, has_cache: true, ..CONFIG });
    page.hello = Some((200, hello_for(Some("ana"), 10_000, 64)));
    page.watch(LIST, Storage::Cached);
    let connection = page.connect("/stream");
    let event = json!({"stream": LIST, "epoch": "e", "head": 1, "user": "bo", "rows": [row("secret", "queued")]});
    page.send(&connection, control("sync", event));
    page.wait(1000);
    assert!(!page.tab.shown.contains_key(LIST));
    page.reload();
    page.watch(LIST, Storage::Cached);
    assert_eq!(page.listed_ids(), Value::Null);
}

#[test]
fn a_server_without_lists_is_not_asked_for_one() {
    let released = json!({"version": "1.2", "heartbeat_ms": 10_000, "max_streams": 64, "limits": {}}).to_string();
    for hello in [(404, String::new()), (200, released)] {
        let mut page = Page { hello: Some(hello), ..Page::new() };
        page.watch(LIST, Storage::Memory);
        assert_eq!(page.shown(LIST).get("error")["message"], "This server cannot list clips.");
        page.expect_rest();
    }
}

#[test]
fn a_list_says_what_keeps_hello_from_the_server() {
    let mut page = Page { hello: None, ..Page::new() };
    page.watch(LIST, Storage::Memory);
    assert_eq!(page.shown(LIST).get("connection"), "connecting");
    page.answer("/hello", 0, "");
    assert_eq!(page.shown(LIST).get("connection"), "reconnecting");
    (0..2).for_each(|_| drop(page.refuse("/hello", 401, "CLIP_UNAUTHORIZED")));
    assert_eq!(page.shown(LIST).code(), "CLIP_UNAUTHORIZED");
    page.expect_rest();
}

#[test]
fn the_cache_lists_by_tag_and_adds_waiting_starts_to_a_server_s_ids() {
    let mut page = Page::new();
    page.watch(CLIP, Storage::Cached);
    let connection = page.connect("/stream");
    page.send(&connection, sync(CLIP, "e", 1, 1) + &frame(CLIP, 1, &format!(r#"{HANDSHAKE},"stored":true"#)));
    page.answer("/request", 200, r#"{"model":"m","tags":["red"]}"#);
    page.wait(1000);
    page.set(OFFLINE);
    for (id, tag) in [("clp_b", "red"), ("clp_c", "blue")] {
        page.wait(1);
        let start = PreparedStart { id: id.into(), is_cached: true, tags: vec![tag.into()], ..Default::default() };
        page.run(|tab| tab.start(start));
    }
    page.reload();
    page.set(OFFLINE);
    page.command(Command::ActivateCache);
    let mut list = |tag: &str, ids: Option<Vec<String>>| {
        page.run(|tab| tab.call(0, Call::ListClips(ClipQuery { tag: Some(tag.into()), ids, ..ALL_CLIPS })));
        Vec::from_iter(page.tab.listed.iter().map(|row| row.clip_id.to_string()))
    };
    assert_eq!(list("red", None), ["clp_b", CLIP]);
    assert_eq!(list("red", Some(vec![])), ["clp_b"]);
    assert_eq!(list("blue", Some(vec![CLIP.into()])), ["clp_c", CLIP]);
}
