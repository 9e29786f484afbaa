//! The contract of the `Store` trait.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use paperclip_server::store::{
    Append, Appended, End, Header, Lease, Log, NewLog, SqliteStore, StateRule, Store, UploadPart,
};

use crate::support::{Backend, until};

on_every_backend!(
    a_history_is_replaced_only_by_one_who_names_it,
    appends_stop_at_the_end_and_at_another_epoch,
    reads_give_every_message_once_from_any_position,
    concurrent_appends_get_one_seq_each,
    a_key_is_stored_once_until_it_is_trimmed,
    the_snapshot_follows_its_rules_and_outlives_trimming,
    watchers_hear_of_every_kind_of_change,
    expiry_spares_channels_running_clips_and_the_young,
    a_lease_is_listed_from_its_lapse_until_it_is_held_or_forgotten,
    what_a_user_stores_counts_until_it_is_replaced_or_expires,
);

fn text(number: u64) -> Bytes {
    format!(r#"{{"n":{number},"text":"é {}"}}"#, "x".repeat(number as usize % 300)).into()
}

fn clip() -> Header {
    Header { attempt: 1, expires: true, ..Header::default() }
}

async fn create(store: &dyn Store, id: &str, header: Header) -> Log {
    store.create(id, NewLog { header, ..NewLog::default() }).await.unwrap().unwrap()
}

fn one(log: &Log, number: u64) -> Append {
    Append { epoch: log.epoch.clone(), messages: vec![text(number)], ..Append::default() }
}

async fn a_history_is_replaced_only_by_one_who_names_it(backend: Backend) {
    let (a, b) = backend.ends();
    let header = Header { owner: Some("ana".into()), files: vec!["fil_1".into()], ..clip() };
    let new = |replaces| NewLog { replaces, header: header.clone(), messages: vec![text(1), text(2)], end: None };
    assert_eq!(a.create("x", new(Some("other".into()))).await.unwrap(), None);
    let rivals = join_all([a, b, a, b].map(|store| store.create("x", new(None)))).await;
    let [first] = &rivals.into_iter().filter_map(Result::unwrap).collect::<Vec<_>>()[..] else {
        panic!("not one winner")
    };
    assert_eq!((&*first.header, first.first, first.head, first.end), (&header, 1, 2, None));
    assert_eq!(b.log("x").await.unwrap().as_ref(), Some(first));
    a.append("x", Append { key: Some("k".into()), ..one(first, 3) }).await.unwrap();

    let ended = NewLog { messages: vec![text(9)], end: Some(End::Failed), ..new(Some(first.epoch.clone())) };
    let second = b.create("x", ended.clone()).await.unwrap().unwrap();
    assert_ne!(second.epoch, first.epoch);
    assert_eq!(a.create("x", ended).await.unwrap(), None);
    let page = a.read("x", 0, 1 << 20).await.unwrap().unwrap();
    assert_eq!((page.log.end, page.log.head, page.messages), (Some(End::Failed), 1, vec![text(9)]));

    a.delete("x").await.unwrap();
    a.delete("x").await.unwrap();
    assert_eq!(b.read("x", 0, 100).await.unwrap(), None);
    let third = create(b, "x", clip()).await;
    assert_eq!(a.append("x", Append { key: Some("k".into()), ..one(&third, 1) }).await.unwrap(), Appended::At(1));
}

async fn appends_stop_at_the_end_and_at_another_epoch(backend: Backend) {
    let (a, b) = backend.ends();
    let log = create(a, "x", clip()).await;
    assert_eq!(a.append("missing", one(&log, 1)).await.unwrap(), Appended::Refused);
    assert_eq!(a.append("x", Append { epoch: Arc::from("other"), ..one(&log, 1) }).await.unwrap(), Appended::Refused);
    assert_eq!(a.append("x", one(&log, 1)).await.unwrap(), Appended::At(1));
    assert_eq!(a.append("x", Append { after: Some(0), ..one(&log, 1) }).await.unwrap(), Appended::Refused);
    assert_eq!(b.append("x", Append { end: Some(End::Completed), ..one(&log, 2) }).await.unwrap(), Appended::At(2));
    assert_eq!(a.append("x", one(&log, 3)).await.unwrap(), Appended::Refused);
    assert_eq!(a.log("x").await.unwrap(), Some(Log { head: 2, end: Some(End::Completed), ..log }));
}

async fn reads_give_every_message_once_from_any_position(backend: Backend) {
    let (a, b) = backend.ends();
    let log = create(a, "x", clip()).await;
    let all: Vec<_> = (1..=1000).map(text).collect();
    for batch in all.chunks(7) {
        a.append("x", Append { messages: batch.to_vec(), ..one(&log, 0) }).await.unwrap();
    }
    for (start, max_bytes) in [(0, 1 << 20), (0, 5000), (333, 700), (950, 1), (999, 1)] {
        let mut seen = Vec::new();
        while start + seen.len() < all.len() {
            let after = (start + seen.len()) as u64;
            let page = b.read("x", after, max_bytes).await.unwrap().unwrap();
            assert_eq!((page.from, page.log.head), (after + 1, 1000));
            assert!(!page.messages.is_empty() && page.messages.concat().len() < max_bytes + (64 << 10));
            seen.extend(page.messages);
        }
        assert_eq!(seen, all[start..]);
    }
    for (after, max_bytes) in [(0, 0), (1000, 100), (1 << 53, 100)] {
        assert!(b.read("x", after, max_bytes).await.unwrap().unwrap().messages.is_empty());
    }
}

async fn concurrent_appends_get_one_seq_each(backend: Backend) {
    let (a, b) = backend.ends();
    let log = create(a, "x", Header::default()).await;
    let answers = join_all((0..200).map(|number| [a, b][number as usize % 2].append("x", one(&log, number)))).await;
    let stored = b.read("x", 0, 1 << 20).await.unwrap().unwrap().messages;
    assert_eq!(stored.len(), 200);
    for (number, answer) in (0..).zip(answers) {
        let Appended::At(seq) = answer.unwrap() else { panic!("refused") };
        assert_eq!(stored[seq as usize - 1], text(number));
    }
}

async fn a_key_is_stored_once_until_it_is_trimmed(backend: Backend) {
    let (a, b) = backend.ends();
    let log = create(a, "x", Header::default()).await;
    let keyed = |number: u64| Append { key: Some(format!("key {number}")), keep: Some(3), ..one(&log, number) };
    for number in 1..=5 {
        assert_eq!(a.append("x", keyed(number)).await.unwrap(), Appended::At(number));
    }
    assert_eq!(b.append("x", keyed(3)).await.unwrap(), Appended::At(3));
    let page = b.read("x", 0, 1 << 20).await.unwrap().unwrap();
    assert_eq!((page.log.first, page.from, page.messages), (3, 3, vec![text(3), text(4), text(5)]));
    assert_eq!(b.append("x", keyed(2)).await.unwrap(), Appended::At(6));
}

async fn the_snapshot_follows_its_rules_and_outlives_trimming(backend: Backend) {
    let (a, b) = backend.ends();
    assert_eq!(b.snapshot("x").await.unwrap(), None);
    let log = create(a, "x", Header::default()).await;
    let steps = [
        ("ocr", StateRule::Succeed(0), Appended::Refused, vec![]),
        ("ocr", StateRule::Advance(5), Appended::At(1), vec![1]),
        ("mail", StateRule::Reset(1), Appended::At(2), vec![1, 2]),
        ("ocr", StateRule::Advance(4), Appended::At(3), vec![1, 2]),
        ("ocr", StateRule::Advance(5), Appended::At(4), vec![2, 4]),
        ("ocr", StateRule::Succeed(1), Appended::Refused, vec![2, 4]),
        ("ocr", StateRule::Succeed(4), Appended::At(5), vec![2, 5]),
        ("ocr", StateRule::Advance(4), Appended::At(6), vec![2, 5]),
        ("ocr", StateRule::Reset(1), Appended::At(7), vec![2, 7]),
        ("ocr", StateRule::Advance(2), Appended::At(8), vec![2, 8]),
    ];
    let mut head = 0;
    for (agent, rule, answer, entries) in steps {
        let append = Append { state: Some((agent.into(), rule)), keep: Some(2), ..one(&log, head + 1) };
        assert_eq!(a.append("x", append).await.unwrap(), answer, "{rule:?}");
        head += u64::from(answer != Appended::Refused);
        let (log, states) = b.snapshot("x").await.unwrap().unwrap();
        assert_eq!((log.head, states), (head, entries.into_iter().map(|seq| (seq, text(seq))).collect()));
    }
}

async fn watchers_hear_of_every_kind_of_change(backend: Backend) {
    let (a, b) = backend.ends();
    let mut watch = b.watch("x").await.unwrap();
    let log = create(a, "x", clip()).await;
    watch.changed().await;
    a.append("x", Append { end: Some(End::Failed), ..one(&log, 1) }).await.unwrap();
    let page = match watch.changed().await {
        Some(page) => (*page).clone(),
        None => b.read("x", 0, 100).await.unwrap().unwrap(),
    };
    assert_eq!((page.from, page.log.end, page.messages), (1, Some(End::Failed), vec![text(1)]));
    a.delete("x").await.unwrap();
    assert_eq!(watch.changed().await, None);
}

async fn expiry_spares_channels_running_clips_and_the_young(backend: Backend) {
    let (a, b) = backend.ends();
    create(a, "channel", Header::default()).await;
    create(a, "running", clip()).await;
    create(a, "session", Header { expires: true, ..Header::default() }).await;
    let log = create(a, "finished", clip()).await;
    a.append("finished", Append { end: Some(End::Completed), ..one(&log, 1) }).await.unwrap();
    let left = async |age| {
        b.expire(age).await.unwrap();
        let logs = join_all(["channel", "running", "session", "finished"].map(|id| a.log(id))).await;
        logs.into_iter().map(|log| log.unwrap().is_some()).collect::<Vec<_>>()
    };
    assert_eq!(left(Duration::from_secs(3600)).await, [true; 4]);
    until(async || left(Duration::from_millis(1)).await == [true, true, false, false]).await;
}

async fn a_lease_is_listed_from_its_lapse_until_it_is_held_or_forgotten(backend: Backend) {
    let (a, b) = backend.ends();
    let (short, long) = (Duration::from_millis(1), Duration::from_secs(3600));
    let job = Lease::Job { clip: "x".into(), attempt: 1 };
    a.hold(&Lease::Agent { channel: "chn_a".into(), agent: "ocr".into() }, long).await.unwrap();
    let lapse = async || {
        a.hold(&job, short).await.unwrap();
        until(async || b.lapsed().await.unwrap() == [job.clone()]).await;
    };
    lapse().await;
    assert_eq!(a.lapsed().await.unwrap().len(), 1);
    a.hold(&job, long).await.unwrap();
    assert_eq!(b.lapsed().await.unwrap(), []);
    lapse().await;
    b.forget(&job).await.unwrap();
    assert_eq!(a.lapsed().await.unwrap(), []);

    // A lease that is held when it is forgotten still lapses later.
    a.hold(&job, Duration::from_secs(3)).await.unwrap();
    b.forget(&job).await.unwrap();
    until(async || b.lapsed().await.unwrap() == [job.clone()]).await;
}

async fn what_a_user_stores_counts_until_it_is_replaced_or_expires(backend: Backend) {
    let (a, b) = backend.ends();
    let (owner, stored) = ("auth0:ana", async || b.stored_bytes("auth0:ana").await.unwrap());
    let part = |file_id: &str, bytes| UploadPart { owner: owner.into(), file_id: file_id.into(), number: 0, bytes };
    for (file_id, bytes, fits) in [("a", 60, true), ("a", 10, true), ("b", 41, false), ("b", 40, true), ("a", 60, true)]
    {
        assert_eq!(a.count_upload(part(file_id, bytes), 100).await.unwrap(), fits);
    }
    assert_eq!((stored().await, b.stored_bytes("bo").await.unwrap()), (100, 0));
    a.forget_upload(owner, "a").await.unwrap();
    assert_eq!(stored().await, 40);

    let header = Header { owner: Some(owner.into()), ..clip() };
    let new = NewLog { header, messages: vec![text(299); 10], end: Some(End::Failed), replaces: None };
    let log = a.create("x", new.clone()).await.unwrap().unwrap();
    let with_log = stored().await;
    assert!(with_log > 3000);
    a.create("x", NewLog { replaces: Some(log.epoch), ..new }).await.unwrap().unwrap();
    assert_eq!(stored().await, with_log);
    until(async || b.expire(Duration::from_millis(1)).await.is_ok() && stored().await == 0).await;
}

/// Closing writes no tail, so each reopening recovers from the journal as it would after a crash.
#[tokio::test]
async fn the_embedded_store_recovers_interleaved_clips() {
    let folder = tempfile::TempDir::new().unwrap();
    let ids = ["a", "b", "replaced"];
    for round in 0..3 {
        let store = SqliteStore::open(folder.path()).unwrap();
        for id in ids {
            let log = store.log_or_create(id, &clip()).await.unwrap();
            let kept = if id == "replaced" { 0 } else { round * 150 };
            let page = store.read(id, 0, 1 << 20).await.unwrap().unwrap();
            assert_eq!((log.head, page.messages), (kept, (1..=kept).map(text).collect()));
        }
        let fill = async |id| {
            let log = store.log(id).await.unwrap().unwrap();
            for number in log.head + 1..=log.head + 150 {
                store.append(id, one(&log, number)).await.unwrap();
            }
            log.epoch
        };
        let replaces = join_all(ids.map(fill)).await.pop();
        store.create("replaced", NewLog { replaces, header: clip(), ..NewLog::default() }).await.unwrap().unwrap();
    }
}
