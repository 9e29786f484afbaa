//! Lets a clip's job keep the pace that all of its readers ask for.
//!
//! Text that no reader wants yet need not be stored yet. If it waits before the store, each group of tokens costs one
//! append and wakes each reader once. It reaches the readers no later, since they then do not hold it back again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// A job keeps no slower pace, because a reader that joins has to wait for the text that the job is holding back.
const MAX_JOB_PACE: Duration = Duration::from_millis(100);

/// Text that has grown to this size is a backlog, and does not wait for any pace.
pub const MAX_PACED_BYTES: usize = 64 << 10;

/// What the job and the readers of one clip know of each other.
#[derive(Clone, Default)]
pub struct SharedPace(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// How many readers on this node ask for each pace.
    readers: BTreeMap<Duration, usize>,
    are_all_readers_local: bool,
    next_text_at: Option<Instant>,
}

/// Counts a reader until it is dropped.
pub struct PacedReader {
    shared: SharedPace,
    pace: Duration,
}

impl SharedPace {
    /// Every reader must be added, also one whose pace is zero.
    pub fn add_reader(&self, pace: Duration) -> PacedReader {
        *self.0.lock().readers.entry(pace).or_default() += 1;
        PacedReader { shared: self.clone(), pace }
    }

    pub fn set_all_readers_local(&self, are_local: bool) {
        let mut state = self.0.lock();
        state.are_all_readers_local = are_local;
        // A reader on another node holds text back by itself, and would wait twice.
        state.next_text_at.take_if(|_| !are_local);
    }

    /// The job is about to store some text. If the readers agree on a pace, its next text waits for that long.
    pub fn note_text(&self, now: Instant) {
        let mut state = self.0.lock();
        let do_all_agree = state.are_all_readers_local && state.readers.len() == 1;
        let agreed = state.readers.keys().next().filter(|&&pace| do_all_agree && pace <= MAX_JOB_PACE);
        state.next_text_at = agreed.map(|&pace| now + pace);
    }

    /// Until when the job holds text back, if it does so now.
    pub fn job_waits_until(&self, now: Instant) -> Option<Instant> {
        self.0.lock().next_text_at.filter(|&next_text_at| now < next_text_at)
    }
}

impl Drop for PacedReader {
    fn drop(&mut self) {
        let readers = &mut self.shared.0.lock().readers;
        if let Some(count @ 2..) = readers.remove(&self.pace) {
            readers.insert(self.pace, count - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: Duration = Duration::from_millis(50);

    fn on_one_node() -> SharedPace {
        let shared = SharedPace::default();
        shared.set_all_readers_local(true);
        shared
    }

    fn wait_after_text(shared: &SharedPace) -> Option<Duration> {
        let now = Instant::now();
        shared.note_text(now);
        shared.job_waits_until(now).map(|until| until - now)
    }

    #[test]
    fn a_job_waits_only_while_all_readers_ask_for_one_short_pace() {
        let shared = on_one_node();
        assert_eq!(wait_after_text(&shared), None);
        let (first, second) = (shared.add_reader(PAGE), shared.add_reader(PAGE));
        assert_eq!(wait_after_text(&shared), Some(PAGE));
        for other_pace in [Duration::ZERO, PAGE / 2, PAGE * 2] {
            let _other = shared.add_reader(other_pace);
            assert_eq!(wait_after_text(&shared), None);
        }
        drop(first);
        assert_eq!(wait_after_text(&shared), Some(PAGE));
        drop(second);
        for lone_pace in [Duration::ZERO, Duration::from_secs(1)] {
            let _alone = shared.add_reader(lone_pace);
            assert_eq!(wait_after_text(&shared), None);
        }
    }

    #[test]
    fn a_job_does_not_wait_where_another_node_may_have_readers() {
        let shared = SharedPace::default();
        let _reader = shared.add_reader(PAGE);
        assert_eq!(wait_after_text(&shared), None);

        shared.set_all_readers_local(true);
        let now = Instant::now();
        shared.note_text(now);
        shared.set_all_readers_local(false);
        assert_eq!(shared.job_waits_until(now), None);
    }

    #[test]
    fn the_first_text_and_text_after_a_quiet_spell_do_not_wait() {
        let (shared, now) = (on_one_node(), Instant::now());
        let _reader = shared.add_reader(PAGE);
        assert_eq!(shared.job_waits_until(now), None);
        shared.note_text(now);
        assert_eq!(shared.job_waits_until(now + PAGE), None);
    }
}
