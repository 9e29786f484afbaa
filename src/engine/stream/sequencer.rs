//! A reader's place in one history of a log. Order comes from `seq` alone.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Next,
    Duplicate,
    Hole,
}

#[derive(Debug, Default)]
pub struct Sequencer {
    /// The last message taken, 0 for none.
    pub seq: u64,
    /// Empty until a server names the history.
    pub epoch: String,
    /// The newest `seq` of this history at the last `sync`.
    pub head: Option<u64>,
    last_timestamp: u64,
    /// Holes met since the cursor last moved.
    holes: u32,
    pub counts: Counts,
}

/// For diagnostics.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub frames: u64,
    pub gaps: u32,
    pub duplicates: u32,
    pub clock_skews: u32,
    pub reconnects: u32,
    pub last_frame_at: u64,
}

impl Sequencer {
    /// Where a message that covers `span` numbers from `seq` stands.
    pub fn admit(&mut self, seq: u64, span: u64) -> Admission {
        if seq == self.seq + 1 {
            Admission::Next
        } else if seq > 0 && seq + span - 1 <= self.seq {
            self.counts.duplicates += 1;
            Admission::Duplicate
        } else {
            Admission::Hole
        }
    }

    /// Whether all that the log held at the last `sync` has been taken. `None` before the first `sync`.
    pub fn has_reached_head(&self) -> Option<bool> {
        self.head.map(|head| self.seq >= head)
    }

    /// Moves past a message that the fold has taken.
    pub fn advance(&mut self, span: u64, timestamp: u64, now: u64) {
        self.seq += span;
        self.holes = 0;
        self.counts.frames += span;
        self.counts.last_frame_at = now;
        if timestamp > 0 {
            self.counts.clock_skews += u32::from(timestamp < self.last_timestamp);
            self.last_timestamp = timestamp;
        }
    }

    /// For a list, whose every change has an epoch of its own.
    pub fn move_to(&mut self, seq: u64, epoch: &str) {
        (self.seq, self.holes) = (seq, 0);
        epoch.clone_into(&mut self.epoch);
    }

    /// Notes a hole after the cursor, and tells whether reading again is still worth it.
    pub fn note_hole(&mut self) -> bool {
        self.counts.gaps += 1;
        self.holes = (self.holes + 1) % 3;
        self.holes > 0
    }

    pub fn rewind(&mut self) {
        *self = Self { counts: self.counts, ..Self::default() };
    }
}
