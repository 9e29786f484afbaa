//! Connections. A request is a function of a set of cursors: when the set changes, a new one is sent.

mod events;
mod permit;
mod query;
mod shared;

use std::rc::Rc;

use self::shared::{SharedConnection, members};
use super::context::Context;
use super::operation::OperationId;
use super::request::RetryingRequest;
use super::stream::Stream;
use crate::boundary::StreamKind;

/// As few as the server allows: one, unless it is bare or a tab has more streams than `max_streams`.
#[derive(Debug, Default)]
pub struct Connections {
    all: Vec<SharedConnection>,
    last_id: u32,
}

impl Connections {
    pub fn count(&self) -> u32 {
        self.all.len() as u32
    }

    fn add(&mut self) -> &mut SharedConnection {
        self.last_id += 1;
        self.all.push_mut(SharedConnection::new(self.last_id))
    }

    /// Reads `stream` from the answer to its start request.
    pub fn adopt(&mut self, request: RetryingRequest, stream: &mut Stream, cx: &Context) {
        self.add().adopt(request, stream, cx);
    }

    pub fn take_bytes(&mut self, operation: OperationId, bytes: &[u8], streams: &mut [Stream], cx: &mut Context) {
        if let Some(connection) = self.all.iter_mut().find(|its| its.request.operation() == Some(operation)) {
            connection.take_bytes(bytes, streams, cx);
        }
    }

    /// The network has changed, so sockets that look open may be dead.
    pub fn reopen(&mut self) {
        self.all.iter_mut().for_each(|connection| connection.is_outdated = true);
    }

    pub fn close(&mut self) {
        self.all.clear();
    }

    pub fn poll_outcomes(&mut self, streams: &mut [Stream], cx: &mut Context) {
        self.all.iter_mut().for_each(|connection| connection.poll_outcome(streams, cx));
    }

    /// Gives a connection to each stream that wants reading, and sends and ends requests to match.
    pub fn poll_requests(&mut self, streams: &mut [Stream], cx: &mut Context) {
        let doubled = doubled_clips(streams);
        let needs_own = |stream: &Stream| stream.caching.is_background() && doubled.contains(&stream.id);
        self.all.iter_mut().for_each(|connection| connection.members = 0);
        for stream in &mut *streams {
            let Some(subscription) = stream.subscription else { continue };
            let connection = self.all.iter_mut().find(|connection| connection.id == subscription.connection);
            match connection.filter(|its| stream.wants_reading() && its.is_exclusive == needs_own(stream)) {
                Some(connection) => {
                    connection.members += 1;
                    connection.is_outdated |=
                        subscription.request.is_some() && subscription.is_passive != stream.is_passive();
                }
                None => stream.subscription = None,
            }
        }
        let capacity = cx.server.streams_per_connection();
        self.merge_last(capacity, streams);
        let is_readable = |stream: &Stream| stream.fold.kind() != StreamKind::List || cx.server.has_lists();
        let needs_connection = |stream: &Stream| stream.subscription.is_none() && stream.wants_reading();
        for stream in streams.iter_mut().filter(|stream| needs_connection(stream) && is_readable(stream)) {
            let is_exclusive = needs_own(stream);
            let has_room =
                |its: &SharedConnection| its.is_exclusive == is_exclusive && (1..capacity).contains(&its.members);
            let connection = match self.all.iter().position(has_room) {
                Some(place) => &mut self.all[place],
                None => self.add(),
            };
            connection.is_exclusive = is_exclusive;
            connection.add(stream);
        }
        self.all.retain(|connection| connection.members > 0);
        for (place, connection) in self.all.iter_mut().enumerate() {
            connection.poll_request(place == 0, streams, cx);
        }
    }

    /// Empties the last connections into earlier ones, while they fit.
    fn merge_last(&mut self, capacity: usize, streams: &mut [Stream]) {
        for count in (1..self.all.len()).rev() {
            let (earlier, [last, ..]) = self.all.split_at_mut(count) else { return };
            let has_room = |its: &&mut SharedConnection| {
                its.is_exclusive == last.is_exclusive && its.members > 0 && its.members + last.members <= capacity
            };
            let Some(connection) = earlier.iter_mut().find(has_room) else { return };
            members(last.id, streams).for_each(|stream| connection.add(stream));
            last.members = 0;
        }
    }
}

/// The clips that are read both for the page and in the background. One request cannot carry a stream twice.
fn doubled_clips(streams: &[Stream]) -> Vec<Rc<str>> {
    let is_read_for_page =
        |id: &Rc<str>| streams.iter().any(|its| its.id == *id && !its.caching.is_background() && its.wants_reading());
    let background = streams.iter().filter(|stream| stream.caching.is_background());
    background.map(|stream| &stream.id).filter(|id| is_read_for_page(id)).cloned().collect()
}
