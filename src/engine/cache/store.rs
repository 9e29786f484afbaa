//! Reads and writes of a transactional store of keys and values, and how that store fares.

use std::rc::Rc;

use crate::boundary::{CacheStatus, Event};
use crate::engine::action::{Action, Query, Stored, Transaction, Written};
use crate::engine::io::Io;
use crate::engine::operation::{Operation, OperationId, ReplySender};

/// How long a stream waits for the cache before it goes on without.
pub const CACHE_TIMEOUT_MS: u64 = 1_500;

#[derive(Debug, Default)]
pub struct Cache {
    access: Access,
    health: CacheStatus,
    /// The store has committed a write for this page.
    pub has_committed: bool,
    pending: Vec<Pending>,
    /// The streams whose entries this tab has changed, or found changed. The index takes them.
    pub changed: Vec<Rc<str>>,
    /// The streams whose writes have failed, and how. Eviction takes them.
    pub failed: Vec<(Rc<str>, Written)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Access {
    #[default]
    Unused,
    Open,
    /// After a logout, so that nothing is written back.
    Closed,
    /// A job was started since. The cache opens once the server has confirmed the user.
    Reopening,
}

/// The stream that a write is for.
#[derive(Debug)]
pub struct Subject {
    pub id: Rc<str>,
    /// The write changes the stream's row in the list of clips.
    pub is_listed_change: bool,
}

impl Subject {
    pub fn listed(id: &Rc<str>) -> Option<Self> {
        Some(Self { id: id.clone(), is_listed_change: true })
    }
}

#[derive(Debug)]
struct Pending {
    since: u64,
    kind: PendingKind,
}

#[derive(Debug)]
enum PendingKind {
    Read(ReplySender<Option<Stored>>),
    Write(ReplySender<Written>, Option<Subject>),
}

impl Cache {
    pub fn status(&self) -> CacheStatus {
        if self.is_open() { self.health } else { CacheStatus::Off }
    }

    pub fn is_open(&self) -> bool {
        self.access == Access::Open
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.access, Access::Closed | Access::Reopening)
    }

    pub fn is_reopening(&self) -> bool {
        self.access == Access::Reopening
    }

    pub fn activate(&mut self) {
        if self.access == Access::Unused {
            self.reopen();
        }
    }

    pub fn reopen(&mut self) {
        (self.access, self.health) = (Access::Open, CacheStatus::Ready);
    }

    /// Touches the store no more until a job is started.
    pub fn deactivate(&mut self, io: &mut Io) {
        *self = Self { access: Access::Closed, ..Self::default() };
        io.act(Action::CloseDatabase);
    }

    /// A job is started, so a cache that was closed or has failed gets another chance.
    pub fn note_start(&mut self, io: &mut Io) {
        match self.access {
            Access::Unused => self.activate(),
            Access::Closed => self.access = Access::Reopening,
            Access::Open if self.health == CacheStatus::Unavailable => io.act(Action::CloseDatabase),
            _ => {}
        }
    }

    pub fn note_damage(&mut self) {
        self.health = CacheStatus::Damaged;
    }

    /// A whole clip has been stored, so there is room again.
    pub fn note_room(&mut self) {
        if self.health == CacheStatus::Full {
            self.health = CacheStatus::Ready;
        }
    }

    pub fn read(&mut self, query: Query, io: &mut Io) -> Operation<Option<Stored>> {
        let (operation, sender) = io.begin_operation();
        self.activate();
        self.pending.push(Pending { since: io.now, kind: PendingKind::Read(sender) });
        io.act(Action::Read { operation: operation.id, query });
        operation
    }

    /// The write goes on if its operation is dropped.
    pub fn write(&mut self, transaction: Transaction, subject: Option<Subject>, io: &mut Io) -> Operation<Written> {
        let (operation, sender) = io.begin_operation();
        self.activate();
        self.pending.push(Pending { since: io.now, kind: PendingKind::Write(sender, subject) });
        io.act(Action::Write { operation: operation.id, transaction });
        operation
    }

    /// The streams whose rows will change when the writes under way are committed.
    pub fn changing(&self) -> impl Iterator<Item = &Rc<str>> {
        self.pending.iter().filter_map(|pending| match &pending.kind {
            PendingKind::Write(_, Some(Subject { id, is_listed_change: true })) => Some(id),
            _ => None,
        })
    }

    /// `None` if the operation is from before a logout.
    fn take_pending(&mut self, operation: OperationId) -> Option<PendingKind> {
        let is_meant = |pending: &Pending| match &pending.kind {
            PendingKind::Read(sender) => sender.id == operation,
            PendingKind::Write(sender, _) => sender.id == operation,
        };
        Some(self.pending.remove(self.pending.iter().position(is_meant)?).kind)
    }

    /// Returns where the answer to a read goes.
    pub fn finish_read(&mut self, operation: OperationId, has_worked: bool) -> Option<ReplySender<Option<Stored>>> {
        let PendingKind::Read(sender) = self.take_pending(operation)? else { return None };
        self.note_answer(has_worked);
        Some(sender)
    }

    pub fn finish_write(&mut self, operation: OperationId, written: Written, io: &mut Io) {
        let Some(PendingKind::Write(sender, subject)) = self.take_pending(operation) else { return };
        io.reply(&sender, written);
        self.note_answer(!matches!(written, Written::Failed | Written::NoStorage));
        self.has_committed |= written == Written::Committed;
        if written == Written::Full {
            self.health = CacheStatus::Full;
        }
        let Some(Subject { id, is_listed_change }) = subject else { return };
        match written {
            Written::Committed if is_listed_change => {
                self.changed.push(id.clone());
                io.emit(Event::CacheWritten { id });
            }
            Written::Conflict => self.changed.push(id),
            Written::Full | Written::Failed => self.failed.push((id, written)),
            _ => {}
        }
    }

    fn note_answer(&mut self, has_worked: bool) {
        if !has_worked {
            self.health = CacheStatus::Unavailable;
        } else if self.health == CacheStatus::Unavailable {
            self.health = CacheStatus::Ready;
        }
    }

    pub fn poll(&mut self, io: &mut Io) {
        if self.pending.first().is_some_and(|oldest| io.reached(oldest.since + CACHE_TIMEOUT_MS)) {
            self.health = CacheStatus::Unavailable;
        }
    }
}
