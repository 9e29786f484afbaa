//! The client with no I/O, clock or JavaScript. The caller sets the time, gives one input, calls `poll`, carries out
//! the actions that it returns, and comes back by `deadline` at the latest.

pub mod action;
pub mod cache;
mod calls;
mod channel;
mod clip;
mod commands;
mod connection;
mod context;
mod dialect;
mod error;
mod identity;
mod index;
mod io;
mod json;
mod list;
mod operation;
pub mod records;
mod request;
mod request_queue;
mod server;
mod session;
mod stream;
mod streams;
mod under_way;
mod users;

use self::action::{Action, HttpReply, Stored, Written};
use self::calls::CacheCalls;
use self::connection::Connections;
use self::context::Context;
use self::identity::Check;
use self::index::{BackgroundWork, Index, evict};
pub use self::io::Conditions;
pub use self::operation::OperationId;
use self::request_queue::RequestQueue;
use self::stream::Stream;
use self::streams::Streams;
use self::under_way::UnderWay;
use crate::boundary::{CacheDiagnostics, CacheStatus, Config, Diagnostics, Event};

#[derive(Debug)]
pub struct Engine {
    cx: Context,
    streams: Streams,
    connections: Connections,
    requests: RequestQueue,
    index: Index,
    background: BackgroundWork,
    calls: CacheCalls,
    /// A row, or what is on screen, has changed since the cache's limits were last checked.
    needs_eviction: bool,
    shown_cache_status: CacheStatus,
    last_published_at: u64,
}

impl Engine {
    pub fn new(config: Config) -> Self {
        Self {
            cx: Context::new(config),
            streams: Streams::default(),
            connections: Connections::default(),
            requests: RequestQueue::default(),
            index: Index::default(),
            background: BackgroundWork::default(),
            calls: CacheCalls::default(),
            needs_eviction: false,
            shown_cache_status: CacheStatus::Off,
            last_published_at: 0,
        }
    }

    /// In Unix ms.
    pub fn set_time(&mut self, now: u64) {
        self.cx.io.set_time(now);
    }

    /// In how many ms to call `poll` again, if nothing happens sooner.
    pub fn deadline(&self) -> Option<u64> {
        self.cx.io.deadline.map(|time| time.saturating_sub(self.cx.io.now))
    }

    pub fn handle_http(&mut self, operation: OperationId, reply: HttpReply) {
        self.cx.io.deliver_http(operation, reply);
    }

    pub fn handle_bytes(&mut self, operation: OperationId, bytes: &[u8]) {
        self.connections.take_bytes(operation, bytes, &mut self.streams.active, &mut self.cx);
    }

    pub fn handle_permit(&mut self, operation: OperationId, permit: Option<u8>) {
        self.cx.io.deliver_permit(operation, permit);
    }

    /// `stored` is `None` if the cache could not be read.
    pub fn handle_read(&mut self, operation: OperationId, stored: Option<Stored>) {
        let cx = &mut self.cx;
        let Some(reader) = cx.cache.finish_read(operation, stored.is_some()) else { return };
        match &stored {
            Some(stored) => cx.identity.note_record(stored.user.as_deref()),
            None => cx.identity.note_failed_read(),
        }
        // Only a Paperclip server has users.
        if cx.identity.owner().is_some() {
            cx.server.dialect.note_paperclip();
        }
        cx.io.reply(&reader, stored);
    }

    pub fn handle_written(&mut self, operation: OperationId, written: Written) {
        self.cx.cache.finish_write(operation, written, &mut self.cx.io);
        self.cx.io.needs_another_poll = true;
    }

    pub fn handle_conditions(&mut self, page: Conditions) {
        self.set_conditions(page, self.cx.io.is_disconnected);
    }

    fn set_conditions(&mut self, page: Conditions, is_disconnected: bool) {
        let io = &mut self.cx.io;
        let (was, was_paused) = (io.page, io.is_paused());
        (io.page, io.is_disconnected) = (page, is_disconnected);
        self.cx.is_leaving = page.hidden || io.is_paused();
        let streams = self.streams.all_mut();
        if was.offline != page.offline {
            self.connections.reopen();
            // Hours may pass offline, and anyone may be signed in after them.
            self.cx.identity.check = Check::Due;
        }
        let is_back_in_sight = was.hidden && !page.hidden || was.frozen && !page.frozen;
        if is_back_in_sight {
            self.index.reload(&mut self.cx);
        }
        if is_back_in_sight || was.offline && !page.offline || was_paused && !self.cx.io.is_paused() {
            self.cx.io.wakes += 1;
            streams.iter_mut().for_each(Stream::check_for_retry);
            self.background.reset_backoff();
            if self.cx.identity.is_stranger() {
                self.cx.check_user();
            }
        }
    }

    /// Does whatever has become possible or due. The parts are polled until none of them has anything new for another.
    pub fn poll(&mut self) -> Vec<Action> {
        loop {
            self.cx.io.deadline = None;
            self.poll_parts();
            self.cx.io.abort_dropped();
            if !std::mem::take(&mut self.cx.io.needs_another_poll) {
                self.cx.is_leaving = false;
                self.streams.active.iter_mut().for_each(|stream| stream.show_fields(&mut self.cx));
                self.streams.set_idle_aside();
                return std::mem::take(&mut self.cx.io.actions);
            }
        }
    }

    /// As `poll`, with the idle streams too. The simulation checks that this finds nothing more to do.
    pub fn poll_every_stream(&mut self) -> Vec<Action> {
        self.streams.all_mut();
        self.poll()
    }

    fn poll_parts(&mut self) {
        self.cx.poll_hello();
        self.poll_identity();
        self.connections.poll_outcomes(&mut self.streams.active, &mut self.cx);
        self.poll_requests();
        self.connections.poll_requests(&mut self.streams.active, &mut self.cx);
        // A start may have been waiting to be alone.
        self.cx.io.needs_another_poll |= self.connections.count() < self.cx.under_way.connections;
        self.streams.active.iter_mut().for_each(|stream| stream.flush(&mut self.cx));
        self.poll_cache();
    }

    fn poll_requests(&mut self) {
        let cx = &mut self.cx;
        cx.under_way = UnderWay { connections: self.connections.count(), ..UnderWay::default() };
        for start in self.streams.active.iter().filter_map(|stream| stream.clip()?.job.start()) {
            cx.under_way.starts += u32::from(start.request.is_under_way());
            cx.under_way.parts += start.parts.iter().filter(|part| part.is_under_way()).count() as u32;
        }
        self.streams.activate_due(cx);
        for stream in &mut self.streams.active {
            if let Some(request) = stream.poll_requests(cx) {
                self.connections.adopt(request, stream, cx);
            }
        }
        if let Some((promise, id)) = self.requests.poll(cx) {
            self.remove_deleted(promise, &id);
        }
    }

    fn poll_cache(&mut self) {
        let Self { cx, streams, index, background, .. } = self;
        cx.cache.poll(&mut cx.io);
        index.poll(cx);
        for id in std::mem::take(&mut index.updated) {
            background.note_row(&id, index);
            self.needs_eviction = true;
        }
        if cx.may_use_cache() && (std::mem::take(&mut self.needs_eviction) || !cx.cache.failed.is_empty()) {
            evict(index, streams, cx);
        }
        for stream in &mut streams.active {
            if let Some(reason) = stream.take_cache_gap() {
                background.note_gap(&stream.id, reason);
            }
        }
        self.calls.poll(index, background, streams, cx);
        for stream in streams.active.extract_if(.., |stream| stream.is_disposable()) {
            background.note_end(&stream, cx.io.now);
            if stream.caching.is_background() {
                index.mark_outdated(stream.id, cx);
            } else {
                cx.io.act(Action::Release(stream.id));
            }
            cx.io.needs_another_poll = true;
        }
        background.poll(index, streams, cx);
        let status = self.cache_status();
        if std::mem::replace(&mut self.shown_cache_status, status) != status {
            self.cx.io.emit(Event::CacheStatusChanged { status });
        }
    }

    pub fn cache_status(&self) -> CacheStatus {
        if self.cx.identity.is_stranger() { CacheStatus::Off } else { self.cx.cache.status() }
    }

    pub fn is_restoring_key(&self) -> bool {
        self.calls.is_restoring_key()
    }

    pub fn diagnostics(&self, wasm_bytes: f64) -> Diagnostics {
        let shown = self.streams.iter().filter(|stream| stream.is_shown());
        Diagnostics {
            streams: shown.map(|stream| stream.diagnostics(&self.cx)).collect(),
            cache: CacheDiagnostics { status: self.cache_status(), bytes: self.index.bytes() as f64 },
            wasm_bytes,
        }
    }
}
