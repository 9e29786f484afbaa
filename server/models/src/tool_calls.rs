//! Gathers the fragments of tool calls into `tool_call` items.

use paperclip_core::Error;
use paperclip_core::upstream::answer::Part;
use paperclip_core::upstream::fragment::{Fragment, Joiner};
use paperclip_protocol::sse::MAX_EVENT_BYTES;
use serde_json::{Value, json};

use crate::malformed::malformed;

const MAX_CALLS: usize = 1000;

#[derive(Debug, Default)]
pub struct CallFragment {
    pub index: Option<u64>,
    pub id: Option<String>,
    pub name: Option<String>,
    pub arguments: Fragment,
}

#[derive(Debug, Default)]
pub struct ToolCalls {
    calls: Vec<CallFragment>,
    bytes: usize,
}

impl ToolCalls {
    pub fn add(&mut self, mut fragment: CallFragment) -> Result<(), Error> {
        fragment.id.take_if(|id| id.is_empty());
        fragment.name.take_if(|name| name.is_empty());
        let labels: usize = [&fragment.id, &fragment.name].into_iter().flatten().map(String::len).sum();
        self.bytes += labels + fragment.arguments.0.len();
        if self.bytes > MAX_EVENT_BYTES || self.calls.len() > MAX_CALLS {
            return Err(malformed(format_args!(
                "it has over {MAX_CALLS} tool calls, or {} MiB",
                MAX_EVENT_BYTES >> 20
            )));
        }
        // Some servers send no index, or always 0, so the id decides where there is one.
        let continued = self.calls.iter_mut().rfind(|call| match (&fragment.id, fragment.index) {
            (Some(_), _) => call.id == fragment.id,
            (None, Some(_)) => call.index == fragment.index,
            (None, None) => true,
        });
        match continued {
            Some(call) => {
                call.name = call.name.take().or(fragment.name);
                call.arguments.0.extend(fragment.arguments.0);
            }
            None => self.calls.push(fragment),
        }
        Ok(())
    }

    pub fn flush(&mut self, parts: &mut Vec<Part>) {
        for call in self.calls.drain(..) {
            let text = Joiner::default().join(call.arguments);
            let mut data = json!({ "id": call.id, "name": call.name, "arguments": null });
            match serde_json::from_str::<Value>(if text.trim().is_empty() { "{}" } else { &text }) {
                Ok(arguments) => data["arguments"] = arguments,
                // The token limit can cut them short.
                Err(_) => data["raw_arguments"] = text.into(),
            }
            parts.push(Part::Item(json!({ "type": "tool_call", "data": data })));
        }
    }
}
