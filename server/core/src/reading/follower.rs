//! Follows one log from a cursor.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use bytes::Bytes;
use futures_util::Stream;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, sleep_until};
use tokio_util::sync::CancellationToken;

use super::cursor::{Cursor, ReadOptions};
use super::events::{self, Style};
use super::loader::{Loader, memory_for};
use crate::auth::{Caller, not_granted};
use crate::error::Error;
use crate::frames::{is_text, without_owner_input};
use crate::ids::StreamKind;
use crate::leases::{LeaseGuard, Leases};
use crate::memory::{Memory, Reservation};
use crate::store::{End, Lease, Log, MAX_PACED_BYTES, Page, Store, StoreError, StoreFault, Watch};
use crate::wire::{GoneEvent, SyncEvent};

/// The epoch of a session or channel that has no log yet. A reader that has seen it is owed every message from 1.
const NO_LOG: &str = "0";

/// What the followers of one connection share.
pub struct Connection {
    pub store: Arc<dyn Store>,
    pub loader: Loader,
    pub leases: Leases,
    pub memory: Memory,
    pub caller: Caller,
    pub options: ReadOptions,
    pub style: Style,
    pub page_bytes: usize,
    pub heartbeat: Duration,
    /// The server is stopping, so each follower ends once it has sent what is stored.
    pub closing: CancellationToken,
}

impl Connection {
    pub fn gone(&self, stream: &str, error: Error) -> Batch {
        let gone = GoneEvent { stream: stream.into(), error: error.0, user: self.caller.user().map(Into::into) };
        Batch { events: events::control("gone", &gone), ..Batch::default() }
    }
}

/// Events to send.
#[derive(Default)]
pub struct Batch {
    pub events: Vec<u8>,
    /// The stream's last `seq` after them. A stream that is gone has none.
    pub seq: Option<u64>,
    /// It lasts until the socket has taken the events.
    pub _memory: Option<Reservation>,
}

impl AsRef<[u8]> for Batch {
    fn as_ref(&self) -> &[u8] {
        &self.events
    }
}

pub struct Follower {
    connection: Arc<Connection>,
    cursor: Cursor,
    kind: StreamKind,
    /// The head that the last `sync` stated, once this connection has had one.
    synced_head: Option<u64>,
    /// The newest `seq` known to be stored.
    head: u64,
    /// Nothing comes after `head`.
    ended: bool,
    /// Until then, new text waits.
    next_text_at: Instant,
    watching: Option<LeaseGuard>,
}

/// Whether a reader with these options has nothing more to wait for.
pub fn has_ended(log: &Log, options: ReadOptions) -> bool {
    log.end.is_some_and(|end| end == End::Completed || !options.retries)
}

impl Follower {
    pub fn new(connection: Arc<Connection>, cursor: Cursor) -> Self {
        let (kind, next_text_at) = (StreamKind::of(&cursor.id), Instant::now());
        Self { connection, cursor, kind, synced_head: None, head: 0, ended: false, next_text_at, watching: None }
    }

    pub fn follow(mut self) -> impl Stream<Item = Result<Batch, Error>> {
        try_stream! {
            let Connection { store, options, heartbeat, .. } = &*self.connection;
            let mut watch = if options.live { Some(store.watch(&self.cursor.id).await?) } else { None };
            let _counted = watch.as_ref().map(|watch| watch.pace().add_reader(options.pace));
            // A read now and then makes up for an announcement that a store has lost.
            let mut checks = interval_at(Instant::now() + *heartbeat, *heartbeat);
            checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            let mut announced: Option<Arc<Page>> = None;
            let mut closing = pin!(self.connection.closing.clone().cancelled_owned());
            let mut is_closing = false;
            loop {
                let batch = match announced.take().and_then(|page| self.advance_if_it_fits(&page)) {
                    Some(batch) => batch,
                    None => {
                        watch.iter_mut().for_each(Watch::skip);
                        self.read_or_report_damage().await?
                    }
                };
                if batch.events.is_empty() {
                    drop(batch);
                } else {
                    yield batch;
                }
                match &mut watch {
                    None if self.cursor.seq >= self.synced_head.unwrap_or(0) => break,
                    _ if self.cursor.seq < self.head => {}
                    Some(watch) if !self.ended && !is_closing => tokio::select! {
                        biased;
                        page = self.wait(watch, &mut checks) => announced = page,
                        // One more read follows, since the announcement of a job's last frame may still be on its way.
                        () = &mut closing => is_closing = true,
                    },
                    _ => break,
                }
            }
        }
    }

    /// The page that continues the cursor, or `None` when it takes a read to go on.
    async fn wait(&self, watch: &mut Watch, checks: &mut Interval) -> Option<Arc<Page>> {
        loop {
            let page = tokio::select! {
                biased;
                page = watch.changed() => page?,
                _ = checks.tick() => return None,
            };
            if !self.cursor.may_be_in(&page.log.epoch) {
                // Someone else's session must stay as quiet as a missing one, and cost as little.
                if self.may_read(&page.log) {
                    return None;
                }
            } else if page.log.head > self.cursor.seq {
                return if page.from == self.cursor.seq + 1 { self.gather_text(page, watch).await } else { None };
            }
        }
    }

    /// Holds text back until the reader wants it, and adds what follows. Any other frame ends the wait.
    async fn gather_text(&self, first: Arc<Page>, watch: &mut Watch) -> Option<Arc<Page>> {
        let now = Instant::now();
        // Text that the job has held back must not wait a second time.
        if !self.is_paced() || now >= self.next_text_at || watch.pace().job_waits_until(now).is_some() {
            return Some(first);
        }
        let mut gathered = Arc::unwrap_or_clone(first);
        let (mut bytes, mut newest) = (0, 0);
        loop {
            let added = &gathered.messages[newest..];
            bytes += added.iter().map(Bytes::len).sum::<usize>();
            if bytes > MAX_PACED_BYTES || !added.iter().all(|message| is_text(message)) {
                break;
            }
            let page = tokio::select! {
                biased;
                () = sleep_until(self.next_text_at) => break,
                page = watch.changed() => page?,
            };
            if page.log.epoch != gathered.log.epoch || page.from != gathered.log.head + 1 {
                return None;
            }
            newest = gathered.messages.len();
            gathered.messages.extend_from_slice(&page.messages);
            gathered.log = page.log.clone();
        }
        Some(Arc::new(gathered))
    }

    fn is_paced(&self) -> bool {
        self.kind == StreamKind::Clip && !self.connection.options.pace.is_zero()
    }

    fn may_read(&self, log: &Log) -> bool {
        let caller = &self.connection.caller;
        match self.kind {
            StreamKind::Clip => caller.may_read_clip(&self.cursor.id, log),
            StreamKind::Session => caller.owns(log) || caller.may_read(&self.cursor.id),
            StreamKind::Channel => caller.may_read(&self.cursor.id),
        }
    }

    /// Damage ends only this stream. Any other failure of the store closes the connection, and the client resumes.
    async fn read_or_report_damage(&mut self) -> Result<Batch, Error> {
        match self.read().await {
            Err(cause) if StoreFault::is_damage(&cause) => Ok(self.gone(cause.into())),
            outcome => Ok(outcome?),
        }
    }

    async fn read(&mut self) -> Result<Batch, StoreError> {
        let Connection { loader, memory, caller, page_bytes, .. } = &*self.connection;
        let is_channel = self.kind == StreamKind::Channel;
        if is_channel && !caller.may_read(&self.cursor.id) {
            return Ok(self.gone(not_granted("read", &self.cursor.id)));
        }
        if is_channel && self.cursor.seq == 0 && self.cursor.epoch.is_none() {
            return self.snapshot().await;
        }
        let (page, memory) = loader.page(memory, &self.cursor.id, self.cursor.seq, *page_bytes).await?;
        let Some(page) = page.filter(|page| self.may_read(&page.log)) else { return Ok(self.missing()) };
        let Page { log, from, .. } = &page;
        let same_history = self.cursor.may_be_in(&log.epoch);
        let saw_no_log = self.cursor.seq == 0 && self.cursor.may_be_in(NO_LOG);
        let continues = (saw_no_log || same_history) && *from == self.cursor.seq + 1 && self.cursor.seq <= log.head;
        if continues && same_history && self.synced_head.is_some() {
            return Ok(self.advance(&page, memory));
        }
        if is_channel && !continues {
            // Waiting for more memory while holding this could wait for ever.
            drop((page, memory));
            return self.snapshot().await;
        }
        self.watch_clip(log).await;
        if !continues {
            return Ok(self.sync(&log.epoch, 0, log.head, None));
        }
        let sync = self.sync(&log.epoch, self.cursor.seq, log.head, None);
        let mut batch = self.advance(&page, memory);
        batch.events.splice(..0, sync.events);
        Ok(batch)
    }

    /// Keeps a clip with `cancel_if_unwatched_ms` alive.
    async fn watch_clip(&mut self, log: &Log) {
        if let Some(ms) = log.header.cancel_if_unwatched_ms.filter(|_| log.end.is_none() && !self.cursor.passive) {
            let lease = Lease::Reader { clip: self.cursor.id.clone(), attempt: log.header.attempt };
            self.watching = Some(self.connection.leases.hold_when_possible(lease, Duration::from_millis(ms)).await);
        }
    }

    async fn snapshot(&mut self) -> Result<Batch, StoreError> {
        let (snapshot, memory) = self.connection.loader.snapshot(&self.connection.memory, &self.cursor.id).await?;
        let Some((log, states)) = snapshot else { return Ok(self.missing()) };
        Ok(Batch { _memory: Some(memory), ..self.sync(&log.epoch, log.head, log.head, Some(&states)) })
    }

    fn missing(&mut self) -> Batch {
        match self.kind {
            StreamKind::Clip => self.gone(Error::clip_not_found()),
            _ if self.synced_head.is_some() && self.cursor.may_be_in(NO_LOG) => Batch::default(),
            kind => self.sync(&NO_LOG.into(), 0, 0, (kind == StreamKind::Channel).then_some(&[])),
        }
    }

    fn gone(&mut self, error: Error) -> Batch {
        (self.synced_head, self.head, self.ended) = (None, 0, true);
        self.connection.gone(&self.cursor.id, error)
    }

    /// Puts the cursor at `seq` of this history, and tells the reader.
    fn sync(&mut self, epoch: &Arc<str>, seq: u64, head: u64, states: Option<&[(u64, Bytes)]>) -> Batch {
        (self.cursor.seq, self.cursor.epoch) = (seq, Some(epoch.clone()));
        (self.synced_head, self.head, self.ended) = (Some(head), head, false);
        let (stream, user) = (self.cursor.id.clone(), self.user());
        let sync =
            SyncEvent { stream, epoch: epoch.to_string(), from: seq + 1, head, user, snapshot: None, rows: None };
        Batch { events: events::sync(&sync, states, self.connection.style), seq: Some(seq), _memory: None }
    }

    fn advance_if_it_fits(&mut self, page: &Page) -> Option<Batch> {
        let memory = self.connection.memory.try_reserve(memory_for(page.messages.iter())).ok()?;
        Some(self.advance(page, memory))
    }

    fn advance(&mut self, page: &Page, memory: Reservation) -> Batch {
        let Connection { options, style, ref caller, .. } = *self.connection;
        self.cursor.seq += page.messages.len() as u64;
        (self.head, self.ended) = (page.log.head, has_ended(&page.log, options));
        if self.is_paced() && page.messages.iter().any(|message| is_text(message)) {
            self.next_text_at = Instant::now() + options.pace;
        }
        let clip_id = (self.kind == StreamKind::Clip).then_some(self.cursor.id.as_str());
        let events = if clip_id.is_some() && !caller.owns(&page.log) {
            // A clip is shared for what its job writes, so what its owner sent stays private.
            let messages =
                page.messages.iter().map(|frame| without_owner_input(frame, caller.sees_shared_meta())).collect();
            events::messages(&Page { log: page.log.clone(), from: page.from, messages }, clip_id, style)
        } else {
            events::messages(page, clip_id, style)
        };
        Batch { events, seq: Some(self.cursor.seq), _memory: Some(memory) }
    }

    fn user(&self) -> Option<String> {
        self.connection.caller.user().map(Into::into)
    }
}
