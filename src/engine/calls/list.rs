//! Lists the cached clips, with every change that was made before the call.

use crate::boundary::{ClipQuery, ClipRow, Outcome, PromiseId};
use crate::engine::context::Context;
use crate::engine::index::Index;
use crate::engine::io::Io;
use crate::engine::operation::OperationId;

/// A cache that takes longer than this has hung, and what is known of it is listed.
const LIST_TIMEOUT_MS: u64 = 5_000;

#[derive(Debug)]
pub struct Listing {
    promise: PromiseId,
    query: ClipQuery,
    /// The reads that the list waits for have lower numbers.
    after: OperationId,
    deadline: u64,
}

impl Listing {
    pub fn begin(promise: PromiseId, query: ClipQuery, index: &mut Index, cx: &mut Context) -> Self {
        if cx.config.has_cache {
            cx.cache.activate();
        }
        index.reload_if_failed(cx);
        index.refresh(cx);
        Self { promise, query, after: cx.io.next_operation(), deadline: cx.io.now + LIST_TIMEOUT_MS }
    }

    /// Whether the listing has ended.
    pub fn poll(&self, index: &Index, io: &mut Io) -> bool {
        let is_due = index.has_answered(self.after) || io.reached(self.deadline);
        if is_due {
            self.answer(index.list(&self.query), io);
        }
        is_due
    }

    pub fn answer(&self, rows: Vec<ClipRow>, io: &mut Io) {
        io.resolve(self.promise, Outcome::Clips { rows });
    }
}
