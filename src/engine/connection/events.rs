//! From a connection's bytes to its streams: the hot path.

use super::query::Mode;
use super::shared::{SharedConnection, members};
use crate::boundary::StreamKind;
use crate::engine::context::Context;
use crate::engine::error::ClientError;
use crate::engine::json::Json;
use crate::engine::stream::{Hole, Link, Stream};
use crate::protocol::code::ErrorCode;
use crate::protocol::frame::{Frame, Stage, merge};
use crate::protocol::sse::{Item, Parser, TooLarge};

/// The handling of one read.
struct Read<'a> {
    connection: &'a mut SharedConnection,
    streams: &'a mut [Stream],
    cx: &'a mut Context,
    /// The stream that the last message was for.
    recent: Option<usize>,
    /// After a hole the rest of the connection is of no use.
    is_broken: bool,
    /// How many chunks in a row have moved the recent stream on.
    streak: u32,
}

impl SharedConnection {
    pub fn take_bytes(&mut self, bytes: &[u8], streams: &mut [Stream], cx: &mut Context) {
        let limit = usize::try_from(cx.config.max_event_bytes).unwrap_or(usize::MAX);
        if self.attempt.parser.is_none() && self.attempt.mode != Mode::Poll {
            cx.server.stop_polling();
        }
        let mut parser = self.attempt.parser.take().unwrap_or_else(|| Parser::new(limit));
        let mut read = Read::new(self, streams, cx);
        let (outcome, is_broken) = (read.feed(&mut parser, bytes), read.is_broken);
        self.attempt.parser = Some(parser);
        if is_broken {
            self.request.fail(ClientError::new(ErrorCode::Protocol, "A message was missing."), &mut cx.io);
            self.note_drop(streams, cx);
        }
        if outcome.is_err() {
            let message = format!("The server sent an event of more than {limit} bytes, the client's maxEventBytes.");
            let error = ClientError::new(ErrorCode::TooLarge, &message);
            members(self.id, streams).for_each(|stream| stream.halt(&error, &mut cx.io));
        }
    }
}

impl<'a> Read<'a> {
    fn new(connection: &'a mut SharedConnection, streams: &'a mut [Stream], cx: &'a mut Context) -> Self {
        connection.request.heard_at = cx.io.now;
        for stream in members(connection.id, streams).filter(|stream| stream.link == Link::Live) {
            stream.heard_at = cx.io.now;
        }
        Self { connection, streams, cx, recent: None, is_broken: false, streak: 0 }
    }

    fn feed(&mut self, parser: &mut Parser, mut bytes: &[u8]) -> Result<(), TooLarge> {
        let mut text = Vec::new();
        while !bytes.is_empty() && !self.is_broken {
            let (is_whole, streak) = (parser.is_between_events(), self.streak);
            let rest = parser.feed_event(bytes, &mut |item| self.take(item))?;
            let event = &bytes[..bytes.len() - rest.len()];
            bytes = rest;
            // Where frames do not merge, trying gets ever rarer.
            if is_whole
                && self.streak > streak.max(1)
                && self.streak.is_power_of_two()
                && let Some(place) = self.recent
                && let Some((merged, length)) = merge(event, rest, &mut text)
            {
                self.take_frame(place, &merged);
                (bytes, self.streak) = (&rest[length..], 1);
            }
        }
        Ok(())
    }

    fn take(&mut self, item: Item) {
        match item {
            _ if self.is_broken => {}
            Item::Event { name: b"", data } if self.connection.attempt.mode != Mode::Envelopes => {
                self.take_message(data, true)
            }
            Item::Event { name, data } => self.take_named(name, data),
            Item::Retry(ms) => self.connection.retry_ms = ms,
            Item::Field { .. } => {}
        }
    }

    /// With `is_ours`, data that is no frame is a fault.
    fn take_message(&mut self, data: &[u8], is_ours: bool) {
        let Some(frame) = Frame::decode(data).filter(|frame| is_ours || frame.seq > 0) else {
            if is_ours && !data.trim_ascii().is_empty() {
                self.blame_malformed(data);
            }
            return;
        };
        let recent = self.recent.filter(|&place| self.streams[place].remote_id().as_bytes() == &*frame.stream);
        let Some(place) = recent.or_else(|| self.route(&frame)) else { return };
        self.take_frame(place, &frame);
    }

    fn take_frame(&mut self, place: usize, frame: &Frame) {
        let stream = &mut self.streams[place];
        let is_chunk = frame.chunk.is_some() && stream.clip().is_some();
        match stream.take_frame(frame, &self.cx.io) {
            Ok(has_advanced) => {
                self.connection.attempt.has_advanced |= has_advanced;
                self.streak = if has_advanced && is_chunk { self.streak + 1 } else { 0 };
            }
            Err(Hole) => self.note_hole(place),
        }
    }

    fn is_asked_for(&self, stream: &Stream) -> bool {
        stream.subscription.is_some_and(|its| its.request == self.connection.request.operation())
    }

    fn find(&self, id: &[u8]) -> Option<usize> {
        self.streams.iter().position(|stream| self.is_asked_for(stream) && stream.remote_id().as_bytes() == id)
    }

    fn only_stream(&self) -> Option<usize> {
        self.streams
            .iter()
            .position(|stream| self.is_asked_for(stream))
            .filter(|_| self.connection.attempt.cursors == 1)
    }

    fn route(&mut self, frame: &Frame) -> Option<usize> {
        // A bare server may name its one stream as it likes, or not at all.
        let is_loose = |&place: &usize| frame.stream.is_empty() || self.streams[place].sequencer.epoch.is_empty();
        let place = self.find(&frame.stream).or_else(|| self.only_stream().filter(is_loose));
        if std::mem::replace(&mut self.recent, place) != place {
            self.streak = 0;
        }
        let Some(place) = self.recent else {
            // The server is still sending a stream that was let go of.
            self.connection.is_outdated = true;
            return None;
        };
        let stream = &mut self.streams[place];
        if self.connection.attempt.mode == Mode::Start && frame.stage() == Stage::Handshake && stream.sequencer.seq == 0
        {
            let ours = stream.id.clone();
            stream.clip_mut()?.job.adopt_id(&ours, std::str::from_utf8(&frame.stream).ok());
        }
        Some(place)
    }

    /// If no stream can be blamed, the next `seq` or `ping` will show whose frame it was.
    fn blame_malformed(&mut self, data: &[u8]) {
        let is_named = |stream: &Stream| {
            let id = stream.remote_id().as_bytes();
            self.is_asked_for(stream) && data.split(|&byte| byte == b'"').any(|piece| piece == id)
        };
        if let Some(place) = self.only_stream().or_else(|| self.streams.iter().position(is_named))
            && self.streams[place].expects_messages()
        {
            self.note_hole(place);
        }
    }

    fn note_hole(&mut self, place: usize) {
        self.streams[place].note_hole(&mut self.cx.io);
        self.is_broken = true;
    }

    fn take_named(&mut self, name: &[u8], data: &[u8]) {
        let is_unnumbered = self.connection.attempt.mode == Mode::Envelopes;
        if is_unnumbered && name != b"sync" {
            if let Some((frame, place)) = Frame::parse(data).zip(self.only_stream()) {
                self.connection.attempt.has_advanced |= self.streams[place].take_unnumbered(&frame, &self.cx.io);
            }
            return;
        }
        if !matches!(name, b"sync" | b"ping" | b"gone") {
            return self.take_message(data, name == b"message");
        }
        let keys = ["stream", "epoch", "from", "head", "user", "snapshot", "heads", "error", "rows"];
        let Some([id, epoch, from, head, user, snapshot, heads, error, rows]) = Json::object(data, keys) else {
            return;
        };
        if name == b"ping" {
            return self.take_ping(heads);
        }
        self.cx.server.dialect.note_paperclip();
        let Some(place) = self.find(id.string().as_bytes()) else {
            // The server is still sending a list that was let go of.
            self.connection.is_outdated |= rows.is_array();
            return;
        };
        if name == b"sync" || user.is_string() {
            self.cx.identity.note_caller(user.text().map(String::from));
        } else if self.cx.identity.owner().is_some() {
            // Someone else's clip reads like a missing one, and then only `hello` tells that the caller has changed.
            self.cx.check_user();
        }
        // A server that sends `sync` has cursors, and is read again with one.
        if self.cx.identity.is_stranger() || is_unnumbered {
            self.is_broken = true;
            return;
        }
        let stream = &mut self.streams[place];
        if name == b"gone" {
            self.recent = None;
            let error = ClientError::read(error, ErrorCode::NotFound, "The stream is gone.", None);
            return stream.halt(&error, &mut self.cx.io);
        }
        stream.heard_at = self.cx.io.now;
        let (kind, epoch) = (stream.fold.kind(), epoch.string());
        let joins_channel = kind == StreamKind::Channel && stream.sequencer.epoch.is_empty();
        let changes_list = kind == StreamKind::List && stream.sequencer.epoch != epoch;
        let outcome = match kind {
            StreamKind::List => stream.take_rows(&epoch, head.count(), rows),
            _ => stream.take_sync(&epoch, from.count(), head.count(), snapshot),
        };
        self.connection.attempt.has_advanced |= joins_channel || changes_list && outcome.is_ok();
        if outcome.is_err() {
            self.note_hole(place);
        }
    }

    fn take_ping(&mut self, heads: Json) {
        // The connection has lasted, so whatever ends it is a new matter.
        self.connection.request.reset_backoff();
        Json::members(heads.raw().as_bytes(), &mut |id, head| {
            if let Some(place) = self.find(id.as_bytes())
                && self.streams[place].is_behind(head.count())
            {
                self.note_hole(place);
            }
        });
    }
}
