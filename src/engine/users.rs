//! What becomes of the streams when the user signs out, or when someone else signs in.

use super::Engine;
use super::action::Action;
use super::cache::keys;
use super::dialect::Dialect;
use super::error::ClientError;
use super::identity::UserChange;
use super::operation::OperationId;
use super::stream::{Interest, Stream};
use crate::boundary::Event;
use crate::protocol::code::ErrorCode;

impl Engine {
    pub(super) fn poll_identity(&mut self) {
        let cx = &mut self.cx;
        if cx.cache.is_reopening() && (cx.identity.is_confirmed() || cx.server.dialect == Dialect::Bare) {
            cx.cache.reopen();
        }
        if let Some(change) = cx.identity.poll(&mut cx.cache, &mut cx.io) {
            self.change_user(change);
        }
        // A page in sight keeps asking, so that it fills again by itself when its user is back.
        let cx = &mut self.cx;
        if cx.identity.is_stranger() && cx.config.is_page && !cx.io.page.hidden {
            cx.server.repeat_hello(&mut cx.io);
        }
    }

    pub(super) fn note_user_elsewhere(&mut self, user: &str) {
        let cx = &mut self.cx;
        match cx.identity.owner() {
            // That tab may be of this scope, and have recorded its owner.
            None if cx.cache.is_open() => drop(cx.read_cache(keys::query(keys::USER.into()))),
            // Tabs with their own tokens may well belong to different users, so only the server can tell.
            Some(owner) if owner != user || cx.identity.is_stranger() => cx.check_user(),
            _ => {}
        }
    }

    /// Nothing of one user's may be shown to another. Only what waits in the outbox stays, for its own user's return.
    fn change_user(&mut self, UserChange { user, is_owner }: UserChange) {
        let (error, is_fixed) = (ClientError::wrong_user(), self.cx.identity.is_fixed);
        if !is_owner {
            self.end_calls(&error);
        }
        let io = &mut self.cx.io;
        self.streams.all_mut().retain_mut(|stream| {
            let is_starting = stream.clip().is_some_and(|clip| clip.job.start().is_some());
            let waits = is_fixed && stream.is_pending();
            if is_starting || waits && !is_owner {
                // The page goes on showing that the request waits, with none of the clip's content.
                stream.hide_content();
            } else if std::mem::replace(&mut stream.interest, Interest::None) != Interest::None {
                io.emit(Event::Dropped { id: stream.id.clone(), is_removed: false });
            }
            if !waits {
                stream.halt(&error, io);
                stream.clip_mut().into_iter().for_each(|clip| clip.job.disown());
                io.act(Action::Release(stream.id.clone()));
            }
            waits || is_starting
        });
        if !is_fixed {
            self.cx.identity.adopt_caller();
            self.cx.server.hello.reset_backoff();
        }
        io.emit(Event::UserChanged { user, is_owner: is_owner || !is_fixed });
    }

    fn end_calls(&mut self, error: &ClientError) {
        self.requests.reject_all(error, &mut self.cx.io);
        self.calls.end_all(error, &mut self.cx.io);
        (self.index, self.background) = Default::default();
    }

    /// Forgets every stream and ends every request. No job is cancelled.
    pub(super) fn clear(&mut self) {
        let error = ClientError::with_suggestion(
            ErrorCode::Cancelled,
            "The client was cleared or disposed.",
            "Use the current client.",
        );
        self.end_calls(&error);
        self.connections.close();
        let io = &mut self.cx.io;
        for mut stream in self.streams.all_mut().drain(..) {
            // A job that shows as cancelled must not run on.
            cancel_under_way(&stream).into_iter().for_each(|operation| io.detach(operation));
            stream.halt(&error, io);
            io.act(Action::Release(stream.id));
        }
        self.cx.cache.deactivate(io);
        self.cx.identity.note_logout();
    }

    /// Writes what the cache is still owed, and then lets go of everything.
    pub fn close(&mut self) {
        self.cx.is_leaving = true;
        self.streams.all_mut().iter_mut().for_each(|stream| stream.flush(&mut self.cx));
        self.clear();
        self.cx.server.hello.abort();
    }
}

fn cancel_under_way(stream: &Stream) -> Option<OperationId> {
    stream.clip()?.job.unconfirmed_cancel()?.request.operation()
}
