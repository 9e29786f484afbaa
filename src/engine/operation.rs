//! A request, a lock or a transaction that is under way. Each has its own queue of replies, which only its owner reads.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use super::stream::StreamNumber;

pub type OperationId = u32;

/// The owner's end. Dropping it closes the request or frees the lock.
#[derive(Debug)]
pub struct Operation<Reply> {
    pub id: OperationId,
    replies: Rc<RefCell<VecDeque<Reply>>>,
}

/// The end that the replies are given to.
#[derive(Debug)]
pub struct ReplySender<Reply> {
    pub id: OperationId,
    /// The stream that has to be polled after a reply.
    pub stream: Option<StreamNumber>,
    replies: Weak<RefCell<VecDeque<Reply>>>,
}

impl<Reply> Operation<Reply> {
    pub fn new(id: OperationId, stream: Option<StreamNumber>) -> (Self, ReplySender<Reply>) {
        let replies = Rc::default();
        let sender = ReplySender { id, stream, replies: Rc::downgrade(&replies) };
        (Self { id, replies }, sender)
    }

    pub fn take_reply(&self) -> Option<Reply> {
        self.replies.borrow_mut().pop_front()
    }
}

impl<Reply> ReplySender<Reply> {
    pub fn send(&self, reply: Reply) {
        if let Some(replies) = self.replies.upgrade() {
            replies.borrow_mut().push_back(reply);
        }
    }

    pub fn is_dropped(&self) -> bool {
        self.replies.strong_count() == 0
    }
}

/// The reply to an operation that has only one. The operation ends with it.
pub fn take_reply<Reply>(operation: &mut Option<Operation<Reply>>) -> Option<Reply> {
    let reply = operation.as_ref()?.take_reply()?;
    *operation = None;
    Some(reply)
}
