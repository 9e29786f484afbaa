//! Whom the client belongs to, and whether the server still knows the caller as that user.
//!
//! The first user that the server names becomes the owner, and the cache records that. Every write names the owner, so
//! the server refuses it for anyone else, whatever the client believes at that moment.

use serde::{Deserialize, Serialize};

use super::action::{Change, Transaction, Written};
use super::cache::{CACHE_TIMEOUT_MS, Cache, keys};
use super::io::Io;
use super::json::{from_json, to_json};
use super::operation::{Operation, take_reply};
use crate::boundary::Event;

#[derive(Debug, Default)]
pub struct Identity {
    /// With a scope or a cache, the owner never changes. Otherwise the client passes to each new user, empty.
    pub is_fixed: bool,
    owner: Option<String>,
    /// Whom the server last named.
    caller: Option<String>,
    pub check: Check,
    record: Record,
    record_write: Option<Operation<Written>>,
    record_write_deadline: Option<u64>,
    /// The last owner and the last stranger that the app was told of.
    announced_owner: Option<String>,
    announced_stranger: Option<String>,
}

/// Whether the server has said who the caller is, since there was last a reason to doubt that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Check {
    #[default]
    Due,
    /// The caller is not signed in.
    Refused,
    Done,
}

/// The cache's entry for the owner.
#[derive(Debug, Default, PartialEq)]
enum Record {
    /// The cache is not in use, or has failed.
    #[default]
    Unread,
    Awaited {
        until: u64,
    },
    /// `text` is what is stored, and `names` what that says, unless it is missing or damaged.
    Read {
        text: Option<String>,
        names: Option<StoredUser>,
    },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct StoredUser {
    /// `None` for a server without logins.
    user: Option<String>,
}

/// The server has named another user than before.
pub struct UserChange {
    pub user: String,
    pub is_owner: bool,
}

impl Identity {
    pub fn new(has_scope: bool) -> Self {
        Self { is_fixed: has_scope, ..Self::default() }
    }

    pub fn owner(&self) -> Option<&str> {
        self.owner.as_deref()
    }

    /// Whether someone other than the owner was signed in when the server last said.
    pub fn is_stranger(&self) -> bool {
        self.owner.is_some() && self.caller.is_some() && self.owner != self.caller
    }

    /// The same, and no new check is due that could say otherwise.
    pub fn is_known_stranger(&self) -> bool {
        self.is_stranger() && self.check != Check::Due
    }

    pub fn is_confirmed(&self) -> bool {
        self.check == Check::Done && !self.is_stranger()
    }

    pub fn is_awaiting_record(&self) -> bool {
        matches!(self.record, Record::Awaited { .. })
    }

    /// Whether the cache may yet say that the owner is someone else: it is being read, or another tab may write first.
    pub fn is_unsettled(&self) -> bool {
        self.is_awaiting_record() || self.record_write_deadline.is_some()
    }

    /// Whether the server has to say who the caller is before a write goes out.
    pub fn needs_check(&self) -> bool {
        // A record that names nobody is of a server without logins.
        let may_have_logins = self.is_fixed && !self.has_stored_owner();
        self.check == Check::Due && (self.owner.is_some() || may_have_logins)
    }

    /// Whether what the server sends is known to belong in the cache.
    pub fn allows_caching(&self) -> bool {
        self.has_read_record() && self.record_write.is_none() && !self.is_stranger()
    }

    pub fn has_read_record(&self) -> bool {
        matches!(self.record, Record::Read { .. })
    }

    /// The text of the cache's entry for the owner.
    pub fn stored_record(&self) -> Option<String> {
        if let Record::Read { text, .. } = &self.record { text.clone() } else { None }
    }

    pub fn has_stored_owner(&self) -> bool {
        matches!(self.record, Record::Read { names: Some(_), .. })
    }

    /// `None` if the server has no logins.
    pub fn note_caller(&mut self, user: Option<String>) {
        (self.caller, self.check) = (user, Check::Done);
    }

    /// A read of the cache is under way, and will bring the record.
    pub fn await_record(&mut self, io: &Io) {
        self.is_fixed = true;
        if self.record == Record::Unread {
            self.record = Record::Awaited { until: io.now + CACHE_TIMEOUT_MS };
        }
    }

    pub fn note_failed_read(&mut self) {
        if self.is_awaiting_record() {
            self.record = Record::Unread;
        }
    }

    pub fn note_record(&mut self, text: Option<&str>) {
        // This read began before the write, and is out of date.
        if self.record_write.is_some() {
            return;
        }
        let names = text.and_then(from_json);
        if let Some(StoredUser { user: Some(user) }) = &names {
            self.owner = Some(user.clone());
        }
        self.record = Record::Read { text: text.map(String::from), names };
    }

    /// The cache is erased. A client with no scope belongs to nobody again.
    pub fn note_logout(&mut self) {
        (self.check, self.record_write) = (Check::Due, None);
        self.record = Record::Read { text: None, names: None };
        if !self.is_fixed {
            *self = Self::default();
        }
    }

    /// Hands a client that is not fixed to the new user.
    pub fn adopt_caller(&mut self) {
        (self.owner, self.announced_stranger) = (self.caller.clone(), None);
    }

    pub fn poll(&mut self, cache: &mut Cache, io: &mut Io) -> Option<UserChange> {
        if matches!(self.record, Record::Awaited { until } if io.reached(until)) {
            self.record = Record::Unread;
        }
        if self.owner.is_none() && !self.is_awaiting_record() {
            self.owner.clone_from(&self.caller);
        }
        self.poll_record_write(cache, io);
        if self.owner != self.announced_owner {
            self.announced_owner.clone_from(&self.owner);
            self.owner.iter().for_each(|user| io.emit(Event::UserKnown { user: user.clone() }));
        }
        let stranger = self.caller.as_ref().filter(|_| self.is_stranger());
        if stranger == self.announced_stranger.as_ref() {
            return None;
        }
        self.announced_stranger = stranger.cloned();
        let user = self.announced_stranger.as_ref().or(self.owner.as_ref())?.clone();
        Some(UserChange { user, is_owner: !self.is_stranger() })
    }

    fn poll_record_write(&mut self, cache: &mut Cache, io: &mut Io) {
        if take_reply(&mut self.record_write) == Some(Written::Conflict) {
            // Another tab has named the owner first. Any read brings its record.
            self.record = Record::Unread;
            self.await_record(io);
            cache.read(keys::query(keys::USER.into()), io);
        }
        self.record_write_deadline.take_if(|time| self.record_write.is_none() || io.reached(*time));
        let Record::Read { text: stored, names } = &self.record else { return };
        let is_current = names.as_ref().is_some_and(|names| names.user == self.owner);
        if is_current || !self.is_confirmed() || !cache.is_open() {
            return;
        }
        let names = StoredUser { user: self.owner.clone() };
        let text = to_json(&names);
        let transaction = Transaction {
            expected: vec![(keys::USER.into(), stored.clone())],
            changes: vec![Change::Text(keys::USER.into(), text.clone())],
        };
        self.record = Record::Read { text: Some(text), names: Some(names) };
        self.record_write = Some(cache.write(transaction, None, io));
        self.record_write_deadline = self.owner.is_some().then_some(io.now + CACHE_TIMEOUT_MS);
    }
}
