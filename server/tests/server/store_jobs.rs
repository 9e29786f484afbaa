//! The contract of the `Store` trait for jobs.

use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use paperclip_server::store::{End, Header, History, JobChange, LOG_OVERHEAD_BYTES, Lease, Log, Store};

use crate::support::Backend;

on_every_backend!(
    a_change_needs_the_epoch_and_the_version_and_happens_whole,
    any_run_of_appends_rewinds_and_retries_reads_back_and_counts_right,
    a_lapsed_lease_is_taken_once,
);

fn header(attempt: u32) -> Header {
    Header { owner: Some("ana".into()), attempt, expires: true, ..Header::default() }
}

fn message(number: u32, length: usize) -> Bytes {
    format!(r#"{{"n":{number},"text":"{}"}}"#, "x".repeat(length)).into()
}

async fn begin(store: &dyn Store) -> Log {
    let change =
        JobChange { history: History::Begin(header(1)), messages: vec![message(0, 0)], ..JobChange::default() };
    store.change_job("clp_1", change).await.unwrap().unwrap()
}

async fn a_change_needs_the_epoch_and_the_version_and_happens_whole(backend: Backend) {
    let (a, b) = backend.ends();
    let (log, lease) = (begin(a).await, Lease::Deadline { clip: "clp_1".into(), until: 1 });
    let change = JobChange {
        epoch: Some(log.epoch.clone()),
        version: 1,
        messages: vec![message(1, 0)],
        state: "state".into(),
        entries: vec![("name".into(), Bytes::from_static(b"\0\xff"))],
        hold: vec![(lease.clone(), Duration::ZERO)],
        ..JobChange::default()
    };
    for wrong in [JobChange { version: 2, ..change.clone() }, JobChange { epoch: None, ..change.clone() }] {
        assert_eq!(a.change_job("clp_1", wrong).await.unwrap(), None);
    }
    let names = ["missing".into(), "name".into()];
    assert_eq!((b.job_entries("clp_1", &names).await.unwrap(), b.lapsed().await.unwrap()), (vec![None, None], vec![]));

    let outcomes = join_all([a, b, a].map(|store| store.change_job("clp_1", change.clone()))).await;
    assert_eq!(outcomes.into_iter().filter_map(Result::unwrap).count(), 1);
    let record = b.job("clp_1").await.unwrap().unwrap();
    assert_eq!((record.log.head, record.version, record.state), (2, 2, change.state.clone()));
    assert_eq!(b.job_entries("clp_1", &names).await.unwrap(), [None, Some(change.entries[0].1.clone())]);
    assert_eq!(b.lapsed().await.unwrap(), std::slice::from_ref(&lease));

    let end = JobChange { version: 2, end: Some(End::Failed), hold: vec![], release: vec![lease], ..change.clone() };
    a.change_job("clp_1", end).await.unwrap().unwrap();
    assert!(b.lapsed().await.unwrap().is_empty());
    for history in [History::Continue, History::Rewind { keep: 1 }] {
        assert_eq!(a.change_job("clp_1", JobChange { version: 3, history, ..change.clone() }).await.unwrap(), None);
    }
    a.delete("clp_1").await.unwrap();
    begin(a).await;
    assert_eq!(b.job_entries("clp_1", &names).await.unwrap(), [None, None]);
}

async fn any_run_of_appends_rewinds_and_retries_reads_back_and_counts_right(backend: Backend) {
    let ((a, b), mut random) = (backend.ends(), fastrand::Rng::with_seed(7));
    let (mut log, mut expected) = (begin(a).await, vec![message(0, 0)]);
    for step in 1..=150 {
        let keep = log.head - random.u64(..log.head.min(400));
        let history = match random.u32(..6) {
            0 => History::Retry { keep, header: header(step), handshake: message(step, random.usize(..99)) },
            1 | 2 => History::Rewind { keep },
            _ => History::Continue,
        };
        let is_same_history = matches!(history, History::Continue);
        expected.truncate(if is_same_history { usize::MAX } else { keep as usize });
        if let History::Retry { handshake, .. } = &history {
            expected[0] = handshake.clone();
        }
        let count = *random.choice(&[0, 1, 5, 300]).unwrap();
        let messages = Vec::from_iter((0..count).map(|_| message(step, random.usize(..99))));
        expected.extend(messages.clone());
        let (epoch, entries) = (Some(log.epoch.clone()), vec![("entry".into(), message(step, random.usize(..99)))]);
        let change = JobChange { epoch, version: step.into(), history, messages, entries, ..JobChange::default() };
        let changed = a.change_job("clp_1", change).await.unwrap().unwrap();
        assert_eq!((changed.epoch == log.epoch, changed.head), (is_same_history, expected.len() as u64));
        log = changed;

        let after = if step % 5 == 0 { 0 } else { random.usize(..expected.len()) };
        let mut read = Vec::new();
        while after + read.len() < expected.len() {
            read.extend(b.read("clp_1", (after + read.len()) as u64, 20_000).await.unwrap().unwrap().messages);
        }
        assert!(read == expected[after..], "step {step}");
    }
    // A rewind brings the count up to date. A store may count a line end for each message, and a replaced handshake.
    let last = JobChange {
        epoch: Some(log.epoch),
        version: 151,
        history: History::Rewind { keep: 1 },
        ..JobChange::default()
    };
    a.change_job("clp_1", last).await.unwrap().unwrap();
    assert!((1..400).contains(&(b.stored_bytes("ana").await.unwrap() - LOG_OVERHEAD_BYTES)));
    a.delete("clp_1").await.unwrap();
    assert_eq!(b.stored_bytes("ana").await.unwrap(), 0);
}

async fn a_lapsed_lease_is_taken_once(backend: Backend) {
    let ((a, b), lease) = (backend.ends(), Lease::Deadline { clip: "clp_1".into(), until: 1 });
    let hour = Duration::from_secs(3600);
    assert!(!a.take(&lease, hour).await.unwrap());
    a.hold(&lease, Duration::ZERO).await.unwrap();
    let taken = join_all([a, b, a].map(|store| store.take(&lease, hour))).await;
    assert_eq!(taken.into_iter().filter(|taken| *taken.as_ref().unwrap()).count(), 1);
    a.hold(&lease, Duration::ZERO).await.unwrap();
    b.release(&lease).await.unwrap();
    assert!(a.lapsed().await.unwrap().is_empty());
}
