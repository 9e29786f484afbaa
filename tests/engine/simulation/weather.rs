//! What goes wrong in one schedule. Each has only some of the troubles, so that no kind drowns out the others.

use std::collections::BTreeSet;

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    DroppedEvent,
    RepeatedEvent,
    ReorderedEvents,
    GarbledEvent,
    Cut,
    Stall,
    Delay,
    LostRequest,
    LostAnswer,
    Refusal,
    Gateway,
    BufferingProxy,
    OtherUser,
    DeniedPermit,
    HungLock,
    FailedJob,
    LostLog,
    Question,
    KilledWorker,
    FailedRead,
    FailedWrite,
    FullCache,
    SmallQuota,
    SlowCache,
    HungCache,
    DamagedEntry,
    UnfinishedWrite,
    Reload,
    Offline,
    Hidden,
    Frozen,
    Unwatched,
    Cancel,
    Retry,
}

use Trouble::*;

impl Trouble {
    /// The highest chance of each, in percent of the occasions for it.
    pub const RATES: [(Self, u8); 34] = [
        (DroppedEvent, 12),
        (RepeatedEvent, 20),
        (ReorderedEvents, 12),
        (GarbledEvent, 8),
        (Cut, 15),
        (Stall, 5),
        (Delay, 20),
        (LostRequest, 30),
        (LostAnswer, 30),
        (Refusal, 30),
        (Gateway, 40),
        (BufferingProxy, 60),
        (OtherUser, 100),
        (DeniedPermit, 90),
        (HungLock, 30),
        (FailedJob, 80),
        (LostLog, 60),
        (Question, 100),
        (KilledWorker, 100),
        (FailedRead, 30),
        (FailedWrite, 30),
        (FullCache, 30),
        (SmallQuota, 50),
        (SlowCache, 15),
        (HungCache, 30),
        (DamagedEntry, 100),
        (UnfinishedWrite, 100),
        (Reload, 100),
        (Offline, 100),
        (Hidden, 100),
        (Frozen, 100),
        (Unwatched, 100),
        (Cancel, 60),
        (Retry, 100),
    ];
}

pub struct Weather {
    rng: Rng,
    rates: [u8; Trouble::RATES.len()],
    pub met: BTreeSet<Trouble>,
}

impl Weather {
    pub fn new(mut rng: Rng) -> Self {
        let share = rng.u8(20..80);
        let mut rates = Trouble::RATES.map(|(_, highest)| if rng.u8(..100) < share { rng.u8(1..=highest) } else { 0 });
        // A page that cannot read whose cache it is has no way to tell that the user has changed.
        if rng.bool() {
            rates[OtherUser as usize] = 0;
        } else if rates[OtherUser as usize] > 0 {
            [FailedRead, SlowCache, HungCache, DamagedEntry].iter().for_each(|&trouble| rates[trouble as usize] = 0);
        }
        Self { rng, rates, met: BTreeSet::new() }
    }

    pub fn may_bring(&self, trouble: Trouble) -> bool {
        self.rates[trouble as usize] > 0
    }

    pub fn brings(&mut self, trouble: Trouble) -> bool {
        let happens = self.rng.u8(..100) < self.rates[trouble as usize];
        if happens {
            self.met.insert(trouble);
        }
        happens
    }

    pub fn has_brought(&self, troubles: &[Trouble]) -> bool {
        troubles.iter().any(|trouble| self.met.contains(trouble))
    }

    pub fn has_harmed_the_cache(&self) -> bool {
        self.has_brought(&[
            FailedRead,
            FailedWrite,
            FullCache,
            SmallQuota,
            SlowCache,
            HungCache,
            DamagedEntry,
            UnfinishedWrite,
        ])
    }

    pub fn clear_up(&mut self) {
        self.rates.fill(0);
    }
}
