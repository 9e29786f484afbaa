//! A page with more clips than may start, upload or connect at once.

use super::*;

fn ids(count: usize) -> Vec<String> {
    // Against the order of their names, so that only the order of the calls can explain the result.
    (0..count).rev().map(|number| format!("clp_{number:02}")).collect()
}

/// Accepts every part and start, and returns the clips in the order of their starts.
fn accept_all(page: &mut Page, count: usize) -> Vec<String> {
    let mut started = Vec::new();
    while started.len() < count {
        let request = page.request("/api/v1/clip/");
        match &request.body {
            Body::Start { id, .. } => started.push(id.to_string()),
            Body::Part { .. } => {}
            _ => continue,
        }
        let is_same_kind =
            |other: &&Request| std::mem::discriminant(&other.body) == std::mem::discriminant(&request.body);
        assert!(
            page.requests.iter().filter(is_same_kind).filter(|other| !page.has_closed(other)).count() < 3,
            "{:#?}",
            page.requests
        );
        page.reply(&request, page.response(202, Some("{}")));
    }
    started
}

#[test]
fn starts_go_three_at_a_time_in_the_order_of_their_calls() {
    let (mut page, ids) = (Page::new(), ids(40));
    ids.iter().for_each(|id| page.start(id, &[]));
    assert_eq!(page.requests.len(), 3);
    assert_eq!(accept_all(&mut page, 10), ids[..10]);
    page.set(Conditions { hidden: true, ..Conditions::default() });
    assert_eq!(accept_all(&mut page, 30), ids[10..]);
}

#[test]
fn starts_that_waited_for_the_network_keep_their_order() {
    let (mut page, ids) = (Page::new(), ids(10));
    page.command(Command::SetDisconnected(true));
    ids.iter().for_each(|id| page.start(id, &[]));
    page.expect_no_request_for(MINUTE);
    page.command(Command::SetDisconnected(false));
    assert_eq!(accept_all(&mut page, 10), ids);
}

#[test]
fn a_cancelled_start_leaves_its_place_to_the_next() {
    let (mut page, ids) = (Page::new(), ids(6));
    ids.iter().for_each(|id| page.start(id, &[]));
    page.command(Command::Cancel(ids[3].clone()));
    page.command(Command::Cancel(ids[0].clone()));
    assert_eq!(accept_all(&mut page, 4), [1, 2, 4, 5].map(|place| ids[place].clone()));
}

#[test]
fn uploads_take_turns_and_hold_up_no_start_without_files() {
    let (mut page, ids) = (Page::new(), ids(5));
    ids.iter().for_each(|id| page.start(id, &[(&id.replace("clp", "fil"), 2_500)]));
    page.start(CLIP, &[]);
    assert_eq!(page.requests.len(), 3);
    page.answer("/start", 202, "{}");
    assert_eq!(accept_all(&mut page, 5), ids);
}

#[test]
fn streams_that_keep_joining_do_not_keep_a_slow_connection_from_opening() {
    let mut page = Page::new();
    let join = |page: &mut Page, id: &String| {
        page.watch(id, Storage::Memory);
        page.wait(100);
    };
    ids(10).iter().for_each(|id| join(&mut page, id));
    let connection = page.connect("/stream");
    assert!(page.now - connection.at >= 800, "{connection:?}");
    page.send(&connection, opening("clp_09", "e"));
    assert_eq!(page.request("/stream").line.matches("cursor=").count(), 10);
}

#[test]
fn streams_that_keep_joining_do_not_hide_a_buffering_proxy() {
    let mut page = Page::new();
    for id in ids(8) {
        page.watch(&id, Storage::Memory);
        page.wait(1_000);
    }
    assert!(page.requests.iter().any(|request| request.line.contains("live=false")));
}
