//! How many starts and upload parts are under way, across all streams. Only a few of each may be.

/// Leaves the page some of HTTP/1.1's six connections.
const MAX_STARTS_AT_ONCE: u32 = 3;
/// One part is read while the other is on the wire.
pub const MAX_PARTS_AT_ONCE: u32 = 2;

#[derive(Debug, Default)]
pub struct UnderWay {
    pub connections: u32,
    pub starts: u32,
    pub parts: u32,
    /// Where the stream that is being polled has found no room.
    pub full_queue: Option<Queue>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Queue {
    Starts,
    Parts,
}

impl UnderWay {
    /// Whether a start would be the only request for a stream.
    pub fn is_empty(&self) -> bool {
        self.connections == 0 && self.starts == 0
    }

    pub fn has_room(&self, queue: Queue) -> bool {
        match queue {
            Queue::Starts => self.starts < MAX_STARTS_AT_ONCE,
            Queue::Parts => self.parts < MAX_PARTS_AT_ONCE,
        }
    }

    /// Whether there is no room. The stream that asks is then polled again when its turn has come.
    pub fn must_wait(&mut self, queue: Queue) -> bool {
        let is_full = !self.has_room(queue);
        if is_full {
            self.full_queue = Some(queue);
        }
        is_full
    }
}
