//! A channel: each agent's latest state, and the agents that are bound here.

mod agent;
mod breaker;
mod inbox;
mod message;
mod states;

pub use self::agent::Agent;
use self::message::Message;
pub use self::states::States;
use super::io::Io;
use super::records::Records;
use crate::protocol::frame::Frame;

#[derive(Debug, Default)]
pub struct Channel {
    pub states: States,
    pub agents: Vec<Agent>,
}

impl Channel {
    pub fn apply(&mut self, frame: &Frame, out: &mut Records, io: &Io) {
        let Some(message) = Message::read(frame.json()) else { return };
        let is_current = self.states.note_report(&message);
        out.operation(if is_current { "report" } else { "message" }, &[message.json]);
        if is_current || message.report.is_none() {
            for agent in &mut self.agents {
                agent.receive(&message, out, io);
            }
        }
    }
}
