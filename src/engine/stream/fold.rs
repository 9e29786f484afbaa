//! From a log's messages to state: the one thing in which the kinds of stream differ.

use serde::{Serialize, Serializer};

use crate::boundary::StreamKind;
use crate::engine::channel::{Channel, States};
use crate::engine::clip::{Clip, ClipLog};
use crate::engine::io::Io;
use crate::engine::json::{Json, from_json};
use crate::engine::list::List;
use crate::engine::records::Records;
use crate::engine::session::Session;
use crate::protocol::frame::Frame;

#[derive(Debug)]
pub enum Fold {
    Clip(Box<Clip>),
    Session(Session),
    Channel(Channel),
    List(List),
}

impl Fold {
    pub fn new(kind: StreamKind) -> Self {
        match kind {
            StreamKind::Clip => Self::Clip(Box::default()),
            StreamKind::Session => Self::Session(Session::default()),
            StreamKind::Channel => Self::Channel(Channel::default()),
            StreamKind::List => Self::List(List::default()),
        }
    }

    pub fn kind(&self) -> StreamKind {
        match self {
            Self::Clip(_) => StreamKind::Clip,
            Self::Session(_) => StreamKind::Session,
            Self::Channel(_) => StreamKind::Channel,
            Self::List(_) => StreamKind::List,
        }
    }

    /// Whether the stored head holds all of the stream, with no segments beside it.
    pub fn is_whole_in_head(&self) -> bool {
        matches!(self, Self::Channel(_) | Self::List(_))
    }

    /// Takes the next message. `None` if it is malformed, and then nothing has changed.
    pub fn apply(&mut self, frame: &Frame, out: &mut Records, io: &Io) -> Option<()> {
        match self {
            Self::Clip(clip) => return clip.log.apply(frame, out),
            Self::Session(_) => Session::apply(frame, out),
            Self::Channel(channel) => channel.apply(frame, out, io),
            Self::List(_) => return None,
        }
        Some(())
    }

    /// Forgets the history. A clip's job and a channel's agents stay.
    pub fn rewind(&mut self) {
        match self {
            Self::Clip(clip) => clip.log = ClipLog::default(),
            Self::Session(session) => *session = Session::default(),
            Self::Channel(channel) => channel.states = States::default(),
            Self::List(list) => *list = List::default(),
        }
    }

    /// Takes the state from a stored head. A channel's states and a list's rows are content too, and go to `out`.
    pub fn load(&mut self, head: &str, out: &mut Records) -> Option<()> {
        match self {
            Self::Clip(clip) => clip.log = ClipLog::from_head(head)?,
            Self::Session(session) => *session = from_json(head)?,
            Self::Channel(channel) => {
                let [reports] = Json::object(head.as_bytes(), ["reports"])?;
                channel.states.take_snapshot(reports, false, out);
            }
            Self::List(list) => list.load(head, out)?,
        }
        Some(())
    }
}

/// What a stored head holds of the fold.
impl Serialize for Fold {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Clip(clip) => clip.log.serialize(serializer),
            Self::Session(session) => session.serialize(serializer),
            Self::Channel(channel) => channel.states.serialize(serializer),
            Self::List(list) => list.serialize(serializer),
        }
    }
}
