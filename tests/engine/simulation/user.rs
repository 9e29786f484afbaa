//! What the user does and what befalls the tabs, at random moments.

use paperclip::boundary::{CacheStatus, Call, Command, PreparedStart};
use paperclip::engine::Conditions;
use serde_json::json;

use super::list::LIST;
use super::server::{History, OWNER, SESSION, STRANGER};
use super::weather::Trouble::{self, *};
use super::world::{Event, World};
use crate::support::pick;
use crate::support::tab::Storage;

#[derive(Debug)]
pub enum Deed {
    Start(String),
    /// Some tab watches some stream.
    Look,
    /// Some tab watches the list.
    List,
    Publish,
    Suffer(Trouble),
    /// Ends a spell offline, hidden or frozen.
    Recover(usize),
    /// Some tab publishes or deletes, and waits for the server.
    Request,
    OwnerReturns,
}

/// What the user has asked of one clip.
#[derive(Default)]
pub struct Wish {
    pub parts: u64,
    pub retries: usize,
    pub was_cancelled: bool,
    /// The tabs that owe the server a start and a cancel.
    pub starter: usize,
    pub canceller: Option<usize>,
    /// The question that was last answered, and the tabs that owe the server an answer to it.
    pub answered: Option<(String, Vec<usize>)>,
    pub is_cached: bool,
    /// The server has refused the start itself, which leaves the next step to the user.
    pub was_refused: bool,
    /// The start was the other user's, or the tab took it for that, so it may be dropped.
    pub was_disowned: bool,
}

const MISHAPS: [Trouble; 16] = [
    Question,
    Question,
    KilledWorker,
    KilledWorker,
    Reload,
    Reload,
    Offline,
    Hidden,
    Frozen,
    Unwatched,
    Cancel,
    Retry,
    Retry,
    LostLog,
    DamagedEntry,
    OtherUser,
];

impl World {
    pub fn live_through_the_storm(&mut self) {
        for _ in 0..self.rng.u8(1..=3) {
            let storage = if self.rng.u8(..5) == 0 && !self.weather.may_bring(OtherUser) {
                Storage::Memory
            } else {
                Storage::Cached
            };
            self.open_window(storage, Conditions::default());
        }
        let (length, clips) = (pick(&mut self.rng, &[400, 3_000, 3_000, 12_000]), pick(&mut self.rng, &[1, 1, 2, 3]));
        let mut deeds: Vec<_> = (0..clips).map(|number| (length / 4, Deed::Start(format!("clp_{number}")))).collect();
        if self.rng.u8(..4) == 0 {
            self.server.log(SESSION);
            deeds.push((length / 2, Deed::Publish));
        }
        deeds.extend((0..pick(&mut self.rng, &[0, 0, 0, 2])).map(|_| (length / 2, Deed::List)));
        deeds.extend((0..self.rng.u8(..6)).map(|_| (length, Deed::Look)));
        deeds.extend((0..self.rng.u8(..3)).map(|_| (length, Deed::Request)));
        deeds.extend((0..self.rng.u8(..30)).map(|_| (length, Deed::Suffer(pick(&mut self.rng, &MISHAPS)))));
        for (latest, deed) in deeds {
            let time = self.now + self.rng.u64(..latest);
            self.plan(time, Event::Deed(deed));
        }
        self.wait(length);
    }

    pub fn perform(&mut self, deed: Deed) {
        let number = *self.rng.choice(self.windows.keys()).unwrap();
        let stream = self.rng.choice(self.server.logs.keys()).cloned();
        match deed {
            Deed::Start(id) => self.start(number, id),
            Deed::Look => stream.into_iter().for_each(|id| self.watch(number, &id)),
            Deed::List => self.watch(number, LIST),
            Deed::Publish => {
                self.server.log(SESSION).open_session(&mut self.rng);
                self.watch(number, SESSION);
                self.note_change(SESSION);
            }
            Deed::Suffer(trouble) if self.weather.brings(trouble) => self.suffer(number, trouble, stream),
            Deed::Suffer(_) => {}
            Deed::Request => self.request(number),
            Deed::OwnerReturns => self.user = Some(OWNER),
            Deed::Recover(number) => self.set_conditions(number, Conditions::default()),
        }
    }

    fn suffer(&mut self, number: usize, trouble: Trouble, stream: Option<String>) {
        let window = &self.windows[&number];
        let (was, watched) = (window.conditions, self.rng.choice(&window.watched).cloned());
        self.trace(format_args!("{number} suffers {trouble:?}, perhaps of {watched:?}"));
        match (trouble, watched, stream) {
            (Reload, ..) => self.reload(number),
            (Offline | Hidden | Frozen, ..) => {
                let [offline, hidden, frozen] = [Offline, Hidden, Frozen].map(|spell| spell == trouble);
                self.set_conditions(number, Conditions { offline: offline || was.offline, hidden, frozen, ..was });
                let end = self.now + pick(&mut self.rng, &[20, 500, 5_000]);
                self.plan(end, Event::Deed(Deed::Recover(number)));
            }
            (Unwatched, Some(id), _) => {
                self.unwatch(number, &id);
                if self.rng.bool() {
                    self.run(number, |tab| tab.command(Command::Forget(id.clone())));
                    self.window(number).tab.shown.remove(&id);
                }
            }
            (Cancel, Some(id), _) if id != SESSION && id != LIST => {
                let shown = &window.tab.shown[&id];
                let was_running = !matches!(shown.status(), "cancelled" | "error");
                // A cancel cannot be stored before the cache has answered, nor for a clip that a stranger has opened.
                let is_strangers = window.storage == Storage::Cached
                    && window.tab.engine.cache_status() == CacheStatus::Off
                    && shown.get("pending") == false;
                let can_be_stored = shown.get("restoring") != true && !is_strangers;
                self.wishes.get_mut(&id).unwrap().was_cancelled = true;
                self.run(number, |tab| tab.command(Command::Cancel(id.clone())));
                if was_running && self.windows[&number].tab.shown[&id].status() != "completed" {
                    assert_eq!(self.windows[&number].tab.shown[&id].status(), "cancelled");
                    self.wishes.get_mut(&id).unwrap().canceller = can_be_stored.then_some(number);
                }
            }
            (Retry, Some(id), _) => _ = self.retry(number, &id),
            (LostLog, _, Some(id)) => {
                self.server.log(&id).lose_tail(&mut self.rng);
                self.note_change(&id);
            }
            (Question, Some(id), _) if id != LIST => self.answer_question(number, &id),
            (KilledWorker, _, Some(id)) => {
                self.server.log(&id).take_back(&mut self.rng);
                self.note_change(&id);
            }
            (OtherUser, ..) => {
                self.user = Some(STRANGER);
                let end = self.now + pick(&mut self.rng, &[20, 500, 5_000]);
                self.plan(end, Event::Deed(Deed::OwnerReturns));
            }
            (DamagedEntry, ..) => self.damage_entry(),
            _ => {}
        }
    }

    fn start(&mut self, number: usize, id: String) {
        let parts = pick(&mut self.rng, &[0, 0, 0, 3]);
        let files = Vec::from_iter((parts > 0).then(|| (format!("fil_{id}"), parts * 1_000 - 1)));
        self.server.log(&id).is_durable = self.rng.u8(..4) > 0;
        let is_cached = self.window(number).storage == Storage::Cached;
        let believes_stranger = is_cached && self.window(number).tab.engine.cache_status() == CacheStatus::Off;
        let was_disowned = self.user == Some(STRANGER) || believes_stranger;
        // An upload needs `hello`, whose refusal may be on its way already.
        let was_refused = parts > 0 && self.weather.has_brought(&[Refusal]);
        self.wishes.insert(
            id.clone(),
            Wish { parts, starter: number, is_cached, was_disowned, was_refused, ..Wish::default() },
        );
        self.window(number).watched.insert(id.clone());
        let start = PreparedStart { id, is_cached, auto_retry: true, files, ..PreparedStart::default() };
        self.run(number, |tab| tab.start(start));
    }

    /// Answers the question that the tab shows, if it shows one.
    pub fn answer_question(&mut self, number: usize, id: &str) {
        let Some(question) = self.windows[&number].tab.shown[id].get("question")["id"].as_str() else { return };
        let (question_id, value) = (question.to_owned(), json!([question, number]).to_string());
        if self.server.current(id).and_then(History::open_question) == Some(question) {
            let answered = &mut self.wishes.get_mut(id).unwrap().answered;
            answered.take_if(|(earlier, _)| *earlier != question_id);
            answered.get_or_insert((question_id.clone(), Vec::new())).1.push(number);
        }
        self.run(number, |tab| tab.command(Command::Answer { id: id.into(), question_id, value }));
    }

    fn request(&mut self, number: usize) {
        let promise = self.promises.len() as u32;
        let (id, payload) = (format!("clp_old-{promise}"), promise.to_string());
        let (call, work) = match self.rng.bool() {
            true => (Call::Delete(id.clone()), id),
            false => (Call::Publish { id: "pc-b".into(), payload: payload.clone(), trace: None }, payload),
        };
        self.promises.insert(promise, work);
        self.run(number, |tab| tab.call(promise, call));
    }

    pub fn watch(&mut self, number: usize, id: &str) {
        self.trace(format_args!("{number} watches {id}"));
        let window = self.window(number);
        window.watched.insert(id.into());
        if let storage = window.storage
            && !window.tab.shown.contains_key(id)
        {
            self.run(number, |tab| tab.open(id, storage));
        }
        self.run(number, |tab| tab.command(Command::Watch(id.into())));
    }

    pub fn unwatch(&mut self, number: usize, id: &str) {
        self.window(number).watched.remove(id);
        self.run(number, |tab| tab.command(Command::Unwatch(id.into())));
    }

    /// False if the tab offers no retry.
    pub fn retry(&mut self, number: usize, id: &str) -> bool {
        let can_retry = self.windows[&number].tab.shown[id].get("canRetry") == true;
        if can_retry {
            self.trace(format_args!("{number} retries {id}"));
            self.wishes.get_mut(id).unwrap().retries += 1;
            self.run(number, |tab| tab.command(Command::Retry(id.into())));
        }
        can_retry
    }

    pub fn set_conditions(&mut self, number: usize, conditions: Conditions) {
        if let Some(window) = self.windows.get_mut(&number) {
            window.conditions = conditions;
            self.run(number, |tab| tab.engine.handle_conditions(conditions));
        }
    }

    pub fn reload(&mut self, number: usize) {
        // This is `pagehide`.
        let conditions = Conditions { hidden: true, ..self.windows[&number].conditions };
        self.run(number, |tab| tab.engine.handle_conditions(conditions));
        let old = self.close_window(number);
        self.abandon_transactions(number);
        if old.storage == Storage::Memory {
            self.forgetful.insert(number);
        }
        let new = self.open_window(old.storage, Conditions { frozen: false, ..old.conditions });
        old.watched.union(&old.interrupted).for_each(|id| self.watch(new, id));
    }
}
