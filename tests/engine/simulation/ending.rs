//! What must hold once the troubles are over.

use std::collections::BTreeSet;

use paperclip::boundary::CacheStatus;
use paperclip::engine::Conditions;

use super::checks::{shows_all_of, shows_end_of_log};
use super::list::LIST;
use super::server::{History, OWNER, SESSION};
use super::weather::Trouble;
use super::world::{Event, Window, World};
use crate::support::shown::Shown;
use crate::support::tab::Storage;

/// Longer than any backoff, patience and job together.
const LONGEST_RECOVERY_MS: u64 = 120_000;
/// Longer than a tab leaves a clip to another that has just written it, and than a request's timeout.
const HANDOVER_MS: u64 = 17_000;

impl World {
    /// Returns how many finished clips then opened with no network.
    pub fn end(&mut self) -> u64 {
        self.weather.clear_up();
        (self.user, self.quota) = (self.user.map(|_| OWNER), None);
        self.agenda.retain(|_, event| !matches!(event, Event::Deed(_)));
        // A buffering proxy stays, so that the tabs have to get by with it.
        self.bring_all_up_to_date();
        self.is_buffering = false;
        let survivors: Vec<_> = self.windows.keys().copied().collect();
        for id in [SESSION, LIST] {
            if self.watched().any(|(_, watched, _)| watched == id) {
                survivors.iter().for_each(|&number| self.unwatch(number, id));
                self.wait_for_quiet();
            }
        }
        // A tab that waits for news counts as quiet, though it may be about to take over another tab's caching.
        if self.windows.values().any(waits_for_news) {
            self.wait(HANDOVER_MS);
            self.wait_for_quiet();
        }
        let cache_was_sound = !self.weather.has_harmed_the_cache();
        let finished = &self.finished_in_cached_tabs() | &self.finished_unwatched();
        let forgetful = self.forgetful.clone();
        let could_keep = |window| survivors.contains(&window) || cache_was_sound && !forgetful.contains(&window);
        // Such a tab may also have a request that is timing out, of a clip that it does not show.
        let end = self.now + LONGEST_RECOVERY_MS;
        while let Some(request) = self.unheard_request(could_keep) {
            assert!(self.now < end, "the server never had {request}");
            self.wait(1_000);
        }
        self.close_all_windows();
        let opened_offline = if cache_was_sound { self.open_offline(finished) } else { 0 };
        // One visit mends the cache, and lets the user retry what was refused.
        let visitor = self.open_window(Storage::Cached, Conditions::default());
        self.wishes.keys().cloned().collect::<Vec<_>>().iter().for_each(|id| self.watch(visitor, id));
        self.bring_all_up_to_date();
        for (id, wish) in self.wishes.iter().filter(|(_, wish)| cache_was_sound && wish.is_cached) {
            assert!(self.server.logs[id].runs > 0 || wish.was_cancelled || wish.was_disowned, "{id} cannot be retried");
        }
        let finished = self.finished_in_cached_tabs();
        self.close_all_windows();
        opened_offline + self.open_offline(finished)
    }

    fn close_all_windows(&mut self) {
        self.windows.keys().copied().collect::<Vec<_>>().into_iter().for_each(|number| drop(self.close_window(number)));
    }

    fn watched(&self) -> impl Iterator<Item = (usize, &String, &Shown)> {
        let windows = self.windows.iter();
        windows.flat_map(|(&number, window)| window.watched.iter().map(move |id| (number, id, &window.tab.shown[id])))
    }

    fn is_at_rest(&self, id: &str, shown: &Shown) -> bool {
        if id == LIST {
            return !shown.code().is_empty() || self.server.lists_now(shown);
        }
        if id == SESSION {
            return !shown.code().is_empty() || self.server.current(id).is_some_and(|now| shows_all_of(shown, now));
        }
        matches!(shown.status(), "completed" | "error" | "cancelled") && shown.get("pending") == false
    }

    fn is_quiet(&self) -> bool {
        let is_busy = |event: &Event| !matches!(event, Event::Heartbeat(_) | Event::Read(..));
        // A tab that waits for news keeps its connection. Any other lets go of every request, lock and timer.
        let mut windows = self.windows.values().filter(|window| !waits_for_news(window));
        windows.all(|window| window.open.is_empty() && window.tab.wake_at.is_none())
            && !self.agenda.values().any(is_busy)
            && self.wishes.keys().all(|id| self.server.current(id).and_then(History::open_question).is_none())
            && self.windows.values().all(|window| window.interrupted.is_empty())
            && self.watched().all(|(_, id, shown)| self.is_at_rest(id, shown))
    }

    fn wait_for_quiet(&mut self) {
        let (end, mut quiet_checks) = (self.now + LONGEST_RECOVERY_MS, 0);
        while quiet_checks < 2 {
            if self.now > end {
                self.watched().for_each(|(number, id, shown)| println!("{number} is left with {id}: {shown}"));
                panic!("the tabs never come to rest");
            }
            // Outside a page, only a wake shows that the owner is back.
            let is_asleep = |window: &Window| !window.is_page && window.tab.engine.cache_status() == CacheStatus::Off;
            for number in self.windows.keys().copied().collect::<Vec<_>>() {
                if self.weather.has_brought(&[Trouble::OtherUser]) && is_asleep(&self.windows[&number]) {
                    self.look_at(number);
                }
            }
            self.answer_open_questions();
            let pause = self.rng.u64(300..600);
            self.wait(pause);
            quiet_checks = if self.is_quiet() { quiet_checks + 1 } else { 0 };
        }
    }

    /// Each is answered in a tab or on another device. One whose answer a tab still owes is left to that tab, so that
    /// a lost answer shows as a job that never ends.
    fn answer_open_questions(&mut self) {
        for id in self.wishes.keys().cloned().collect::<Vec<_>>() {
            let Some(question) = self.server.current(&id).and_then(History::open_question).map(String::from) else {
                continue;
            };
            if self.is_answer_owed(&id, &question) {
                continue;
            }
            let viewer = self.watched().find(|(_, watched, _)| **watched == id).map(|(number, ..)| number);
            match viewer.filter(|_| self.rng.bool()) {
                Some(number) => self.answer_question(number, &id),
                None => _ = self.server.log(&id).answer(&question, &"from elsewhere".into()),
            }
            self.note_change(&id);
        }
    }

    fn is_answer_owed(&self, id: &str, question: &str) -> bool {
        let wish = &self.wishes[id];
        let is_cache_read = self.windows.values().any(|window| window.storage == Storage::Cached);
        let could_keep = |number: &usize| {
            self.windows.contains_key(number)
                || is_cache_read && !self.weather.has_harmed_the_cache() && !self.forgetful.contains(number)
        };
        let is_owed = |(answered, tabs): &(String, Vec<usize>)| answered == question && tabs.iter().any(could_keep);
        !wish.was_cancelled && wish.answered.as_ref().is_some_and(is_owed)
    }

    fn look_at(&mut self, number: usize) {
        self.set_conditions(number, Conditions { hidden: true, ..Conditions::default() });
        self.set_conditions(number, Conditions::default());
    }

    /// The user looks at each tab again, and retries or reloads where a tab says that it has given up.
    fn bring_all_up_to_date(&mut self) {
        let end = self.now + LONGEST_RECOVERY_MS;
        loop {
            for number in self.windows.keys().copied().collect::<Vec<_>>() {
                self.look_at(number);
            }
            self.wait_for_quiet();
            let behind = self.watched().filter(|(_, id, shown)| !self.is_up_to_date(id, shown));
            let behind: Vec<_> = behind
                .map(|(number, id, shown)| (number, id.clone(), shows_end_of_log(shown), shown.code().to_owned()))
                .collect();
            if behind.is_empty() {
                return;
            }
            assert!(self.now < end, "these never catch up: {behind:?}");
            for (number, id, ..) in behind.iter().filter(|(.., shows_old_failure, _)| !shows_old_failure) {
                if self.windows.contains_key(number) && !self.retry(*number, id) {
                    self.reload(*number);
                }
            }
        }
    }

    /// A completed clip is never read again, and a cancel leaves a partial result.
    fn is_up_to_date(&self, id: &str, shown: &Shown) -> bool {
        if id == LIST {
            return self.server.lists_now(shown);
        }
        let Some(history) = self.server.current(id) else {
            return matches!(shown.code(), "" | "CLIP_NOT_FOUND" | "CLIP_FAILED");
        };
        matches!(shown.status(), "completed" | "cancelled") || shows_all_of(shown, history)
    }

    /// A start or a cancel that the server has not heard, though the tab which owed it `could_keep` it.
    fn unheard_request(&self, could_keep: impl Fn(usize) -> bool) -> Option<String> {
        self.wishes.iter().find_map(|(id, wish)| {
            let log = &self.server.logs[id];
            let was_ended = wish.was_cancelled || wish.was_disowned || wish.was_refused;
            if log.runs == 0 && !was_ended && could_keep(wish.starter) {
                return Some(format!("the start of {id}"));
            }
            let is_cancel_owed = wish.canceller.is_some_and(&could_keep) && (log.runs > 0 || !wish.was_disowned);
            (is_cancel_owed && !log.has_had_cancel).then(|| format!("the cancel of {id}"))
        })
    }

    fn finished_in_cached_tabs(&self) -> BTreeSet<String> {
        let is_cached = |number| self.windows[&number].storage == Storage::Cached;
        // Where the server has lost a finished log since, a tab that saw the later history may have stored that.
        let finished = self.watched().filter(|&(number, id, shown)| {
            is_cached(number) && shown.status() == "completed" && shows_all_of(shown, self.server.current(id).unwrap())
        });
        finished.map(|(_, id, _)| id.clone()).collect()
    }

    /// The clips that any open tab had to fetch to their end, on screen or not.
    fn finished_unwatched(&self) -> BTreeSet<String> {
        let has_cached_tab = self.windows.values().any(|window| window.storage == Storage::Cached);
        let is_due = has_cached_tab && !self.weather.has_brought(&[Trouble::LostLog]);
        let ran_once = |id: &str| matches!(&self.server.logs[id].histories[..], [only] if only.ending == "completed");
        let kept = self
            .wishes
            .iter()
            .filter(|(_, wish)| wish.is_cached && !wish.was_cancelled && !wish.was_refused && !wish.was_disowned);
        kept.filter(|(id, _)| is_due && ran_once(id)).map(|(id, _)| id.clone()).collect()
    }

    fn open_offline(&mut self, finished: BTreeSet<String>) -> u64 {
        let number = self.open_window(Storage::Cached, Conditions { offline: true, ..Conditions::default() });
        finished.iter().for_each(|id| self.watch(number, id));
        self.wait(200);
        for (_, id, shown) in self.watched() {
            assert_eq!(shown.status(), "completed", "{id} does not open offline: {shown}");
        }
        self.close_window(number);
        finished.len() as u64
    }
}

fn waits_for_news(window: &Window) -> bool {
    let has_stopped = |id: &String| matches!(window.tab.shown[id].status(), "error" | "cancelled");
    window.watched.contains(SESSION)
        || window.watched.contains(LIST)
        || window.is_page && window.watched.iter().any(has_stopped)
}
