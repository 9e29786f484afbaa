//! What must hold at every step.

use super::list::LIST;
use super::server::{FROM_THE_LOG, History};
use super::weather::Trouble::*;
use super::world::World;
use crate::support::shown::Shown;

/// Whether `shown` is all of this history, its end included.
pub fn shows_all_of(shown: &Shown, history: &History) -> bool {
    let ending = if shown.status() == "completed" { "completed" } else { shown.code() };
    history.is_whole() && history.ending == ending && history.content == shown.content
}

pub fn shows_end_of_log(shown: &Shown) -> bool {
    shown.status() == "completed" || shown.get("error")["message"] == FROM_THE_LOG
}

impl World {
    pub fn check_shown(&self, id: &str, shown: &Shown) {
        if id == LIST {
            assert!(self.server.has_listed(shown), "the list was never so: {shown}");
            return assert!(self.has_reason_for(shown.code()), "the list has stopped for no reason: {shown}");
        }
        let mut histories = self.server.logs[id].histories.iter();
        if shows_end_of_log(shown) {
            assert!(histories.any(|history| shows_all_of(shown, history)), "{id} ended as no history does: {shown}");
            return;
        }
        let is_true =
            shown.content.0.is_empty() || histories.any(|history| shown.content.is_prefix_of(&history.content));
        assert!(is_true, "{id} is a prefix of no history: {shown}");
        // Output that is taken back never leaves the page empty meanwhile. A slow cache may bring an old start late.
        let may_begin_again =
            self.weather.has_brought(&[LostLog, FailedJob, Cancel, OtherUser, DamagedEntry, SlowCache])
                || self.wishes.get(id).is_some_and(|wish| wish.retries > 0);
        let is_emptied = shown.resets > 0 && matches!(shown.status(), "idle" | "starting");
        assert!(!is_emptied || may_begin_again || !self.server.logs[id].is_durable, "{id} flashed empty: {shown}");
        let has_reason =
            self.has_reason_for(shown.code()) && (shown.status() != "cancelled" || self.wishes[id].was_cancelled);
        assert!(has_reason, "{id} has stopped for no reason: {shown}");
        // A record that is damaged, or that is the last one which could be written, may say anything.
        if shown.get("pending") == false && !self.weather.has_harmed_the_cache() {
            let log = &self.server.logs[id];
            assert!(shown.status() != "cancelled" || log.has_had_cancel, "the server never had the cancel of {id}");
            assert!(
                shown.status() != "starting" || !log.histories.is_empty(),
                "the server never had the start of {id}"
            );
        }
    }

    fn has_reason_for(&self, error_code: &str) -> bool {
        match error_code {
            "" => true,
            "CLIP_PROTOCOL" => self.weather.has_brought(&[DroppedEvent, ReorderedEvents, GarbledEvent]),
            "CLIP_WRONG_USER" => self.weather.has_brought(&[OtherUser]),
            code => self.excuses.contains(code),
        }
    }

    pub fn check_promises(&self, number: usize) {
        for (promise, outcome) in &self.windows[&number].tab.settled {
            let is_done = self.server.done.contains(&self.promises[promise]);
            assert!(is_done || outcome.get("error").is_some(), "{} resolved with nothing done", self.promises[promise]);
        }
    }

    /// A job runs again only when the user asks, or after a failure that cost no output.
    pub fn check_runs(&self, id: &str) {
        let log = &self.server.logs[id];
        let free_retries = log.histories.iter().filter(|history| history.invites_retry()).count();
        assert!(log.runs <= 1 + self.wishes[id].retries + free_retries, "{id} ran {} times", log.runs);
    }
}
