//! Reads the chunks of a chat completion.

use paperclip_core::upstream::{Failure, JsonRef, ObjectWriter, Report, State};

use super::content::Delta;
use super::identity::Identity;
use crate::answer::{Answer, item, mixed_answers};
use crate::events::Dialect;

/// No real id is longer.
const MAX_ID_BYTES: usize = 256;

#[derive(Default)]
pub struct Reply {
    ids: Identity,
    indexes: Identity,
    /// Once a `delta` has had output, a `message` only repeats it. Perplexity sends both.
    streams_deltas: bool,
}

impl Dialect for Reply {
    const END_MARKER: Option<&[u8]> = Some(b"[DONE]");

    fn read_event(&mut self, chunk: JsonRef<'_>, answer: &mut Answer) -> Result<(), Failure> {
        let [id, created, choices, usage, error, object] =
            chunk.fields(["id", "created", "choices", "usage", "error", "object"]);
        let [fingerprint, groq, relayed, citations, results, images, videos] =
            chunk.fields(["system_fingerprint", "x_groq", "delta", "citations", "search_results", "images", "videos"]);
        let [groq_usage, groq_error] = groq.fields(["usage", "error"]);
        answer.usage.update(usage.or(groq_usage));
        answer.is_from_ollama |= fingerprint.text().is_some_and(|text| text == "fp_ollama");
        // This is all that some relays send.
        answer.text(relayed.read().unwrap_or_default())?;

        if !choices.is_blank() && !choices.is_array() {
            return Err(Failure::Malformed("Its `choices` are not a list.".into()));
        }
        let id = id.text().filter(|id| (1..=MAX_ID_BYTES).contains(&id.len()) && !is_made_from_the_clock(id, created));
        let chosen = choices.try_for_each(|choice| self.read_choice(choice, id.as_deref(), answer));
        // The chunk's own error says more than a choice's. Older vLLM sends the error object as the chunk.
        if !error.is_blank() || object.text().is_some_and(|object| object == "error") {
            return Err(Report::new(chunk).into());
        }
        chosen?;
        if !groq_error.is_blank() {
            let code = ObjectWriter::default().with("code", &groq_error).with("message", &groq_error).finish();
            return Err(Report::new((&code).into()).into());
        }
        read_list(item::CITATION, citations, answer)?;
        read_list(item::SEARCH_RESULT, results, answer)?;
        read_list(item::IMAGE, images, answer)?;
        read_list(item::VIDEO, videos, answer)
    }
}

impl Reply {
    fn read_choice(&mut self, choice: JsonRef<'_>, id: Option<&str>, answer: &mut Answer) -> Result<(), Failure> {
        let [index, delta, message, finish_reason, error] =
            choice.fields(["index", "delta", "message", "finish_reason", "error"]);
        let (delta, message) = (Delta::new(delta), Delta::new(message));
        self.streams_deltas |= delta.has_output();
        let (output, other) = if self.streams_deltas { (delta, message) } else { (message, delta) };

        let has_finished = answer.finish_reason.is_some();
        let index = index.read::<u64>().map(|index| index.to_string());
        let labels = [(&mut self.ids, id), (&mut self.indexes, index.as_deref())];
        let mut labels = labels.into_iter().filter_map(|(identity, label)| Some((identity, label?)));
        // Some servers give every chunk a finish reason, so text after one is wrong only if it has none itself.
        let goes_on_after_the_end = has_finished && output.has_text() && finish_reason.is_blank();
        if goes_on_after_the_end
            || labels.any(|(identity, label)| identity.is_mixed(label, output.has_output(), has_finished))
        {
            return Err(mixed_answers());
        }

        output.read_output(answer)?;
        output.read_sources(answer)?;
        other.read_sources(answer)?;
        if !error.is_blank() || finish_reason.text().is_some_and(|reason| reason == "error") {
            return Err(Report::new(error).into());
        }
        answer.set_finish_reason(finish_reason);
        if answer.finish_reason.is_some() {
            answer.state = State::AwaitingUsage;
        }
        Ok(())
    }
}

/// Simple proxies put the time in each chunk's id, which then says nothing about the answer.
fn is_made_from_the_clock(id: &str, created: JsonRef<'_>) -> bool {
    const UNIX_TIME_DIGITS: usize = 10;
    created.as_json().len() >= UNIX_TIME_DIGITS && id.contains(created.as_json())
}

/// Makes items of a list that comes beside the choices. Perplexity and xAI repeat it in each chunk.
fn read_list(kind: &str, list: JsonRef<'_>, answer: &mut Answer) -> Result<(), Failure> {
    let mut position = 0;
    list.try_for_each(|entry| {
        // The text cites a source by its position, so the same one may be listed twice.
        position += 1;
        match entry {
            _ if !answer.is_new((kind, position), entry) => Ok(()),
            url if url.is_string() => answer.item(kind, &ObjectWriter::default().with("url", &url).finish()),
            _ => answer.item(kind, &entry),
        }
    })
}
