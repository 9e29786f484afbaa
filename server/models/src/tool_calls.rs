//! Gathers the fragments of tool calls.

use paperclip_core::upstream::{Failure, Fragment, JsonRef, ObjectWriter};
use paperclip_core::wire::RawJson;

const MAX_CALLS: usize = 1000;

/// A tool call, or a fragment of one.
#[derive(Debug, Default)]
pub struct ToolCall {
    pub index: Option<u64>,
    pub id: Option<String>,
    pub name: Option<String>,
    pub arguments: Fragment,
    /// OpenAI's custom tools take any text in place of JSON.
    pub is_custom: bool,
    /// Arguments that are streamed take the place of these.
    pub is_provisional: bool,
}

impl ToolCall {
    /// `arguments` is a piece of JSON text in a string, or from some servers the object itself.
    pub fn new(index: Option<u64>, id: JsonRef<'_>, name: JsonRef<'_>, arguments: JsonRef<'_>) -> Self {
        // Mistral writes "null" for no id.
        let id = id.text().map(String::from).or(id.read::<u64>().map(|number| number.to_string()));
        let id = id.filter(|id| !id.is_empty() && id != "null");
        let name = name.text().filter(|name| !name.is_empty()).map(String::from);
        let arguments = match arguments {
            _ if arguments.is_null() || arguments.is_string() => arguments.read().unwrap_or_default(),
            value => Fragment(value.as_json().into()),
        };
        Self { index, id, name, arguments, ..Self::default() }
    }

    pub fn bytes(&self) -> usize {
        [&self.id, &self.name].into_iter().flatten().map(String::len).sum::<usize>() + self.arguments.0.len()
    }

    pub fn append(&mut self, arguments: Fragment) {
        if !arguments.0.is_empty() && std::mem::take(&mut self.is_provisional) {
            self.arguments.0.clear();
        }
        self.arguments.0.extend(arguments.0);
    }

    /// The item's `data`. No arguments mean `{}` only if the call is known to be whole.
    pub fn finish(self, is_whole: bool) -> RawJson {
        let text = self.arguments.into_string();
        let data = ObjectWriter::default().with("id", &self.id).with("name", &self.name);
        let json = if is_whole && text.trim().is_empty() { "{}" } else { &text };
        match JsonRef::parse(json.as_bytes()) {
            _ if self.is_custom && is_whole => data.with("arguments", &()).with("input", &text),
            Ok(arguments) if !self.is_custom => data.with("arguments", &arguments),
            _ => data.with("arguments", &()).with("raw_arguments", &text),
        }
        .finish()
    }

    /// Whether `next`, which has this call's id or index, is nevertheless a call of its own. Some servers give all
    /// their calls the same id or index, and others repeat the name in each fragment.
    fn is_followed_by(&self, next: &Self) -> bool {
        let (Some(name), Some(next_name)) = (&self.name, &next.name) else { return false };
        let is_complete = || {
            let arguments = self.arguments.0.trim_ascii();
            arguments.ends_with(b"}") && JsonRef::parse(arguments).is_ok()
        };
        name != next_name || (next.arguments.0.starts_with(b"{") && is_complete())
    }
}

#[derive(Debug, Default)]
pub struct ToolCalls {
    calls: Vec<ToolCall>,
    bytes: usize,
}

impl ToolCalls {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds to the call that `fragment` continues, or begins a new one.
    pub fn add_fragment(&mut self, fragment: ToolCall) -> Result<(), Failure> {
        if fragment.bytes() == 0 {
            return Ok(());
        }
        // Some servers send no index, or always 0, so the id decides where there is one.
        let has_id = |call: &ToolCall| call.id == fragment.id;
        let has_index = |call: &ToolCall| fragment.index.is_none() || call.index == fragment.index;
        let position = match &fragment.id {
            None => self.calls.iter().rposition(has_index),
            Some(_) => self.calls.iter().rposition(|call| has_id(call) && has_index(call)).or_else(|| {
                // Others make up a new id for each fragment, and name only the first.
                let is_continuation = fragment.name.is_none() && !fragment.arguments.0.is_empty();
                self.calls.iter().rposition(|call| is_continuation && (has_id(call) || has_index(call)))
            }),
        };
        match position.map(|position| &mut self.calls[position]) {
            Some(call) if !call.is_followed_by(&fragment) => {
                self.bytes += fragment.bytes();
                call.name = call.name.take().or(fragment.name);
                call.is_custom |= fragment.is_custom;
                call.append(fragment.arguments);
                Ok(())
            }
            _ => self.push(fragment).map(drop),
        }
    }

    /// Begins a call, and returns its position.
    pub fn push(&mut self, call: ToolCall) -> Result<usize, Failure> {
        if self.calls.len() == MAX_CALLS {
            return Err(Failure::Malformed(format!("It has over {MAX_CALLS} tool calls.")));
        }
        self.bytes += call.bytes();
        self.calls.push(call);
        Ok(self.calls.len() - 1)
    }

    pub fn append(&mut self, position: usize, arguments: Fragment) {
        self.bytes += arguments.0.len();
        self.calls[position].append(arguments);
    }

    /// Each call's `data`. If the answer is not whole, its last call may not be.
    pub fn finish(self, is_whole: bool) -> impl Iterator<Item = RawJson> {
        let count = self.calls.len();
        self.calls.into_iter().enumerate().map(move |(index, call)| call.finish(is_whole || index + 1 < count))
    }
}
