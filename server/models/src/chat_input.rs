//! Lets a model answer a `useChat` conversation with no route of the app's in between.

use paperclip_core::Error;
use paperclip_core::upstream::JsonRef;
use paperclip_core::wire::{Message, RawJson, Role, StartRequest};

/// A request's `messages` and `options`.
type Prompt = (Vec<Message>, Option<RawJson>);

/// The prompt that a request's `input` stands for, if it has one.
pub fn read(request: &StartRequest) -> Result<Option<Prompt>, Error> {
    let Some(input) = &request.input else { return Ok(None) };
    let [ui_messages, options] = JsonRef::from(input).fields(["messages", "options"]);
    if !request.messages.is_empty() || !ui_messages.first().get("parts").is_array() {
        return Err(Error::invalid("/input", "This model takes `messages`, and would not see `input`."));
    }
    if !options.is_null() && !options.is_object() {
        return Err(Error::invalid("/input/options", "The chat's `options` must be an object."));
    }
    let mut messages = Vec::new();
    ui_messages.try_for_each(|message| read_message(message).map(|message| messages.extend(message)))?;
    Ok(Some((messages, options.is_object().then(|| options.to_raw()))))
}

/// `None` for one without text, such as an answer that was stopped at once. Models refuse an empty message.
fn read_message(message: JsonRef<'_>) -> Result<Option<Message>, Error> {
    let refuse = |problem| Error::invalid("/input/messages", problem);
    let [role, parts] = message.fields(["role", "parts"]);
    let role: Role = role.read().ok_or_else(|| refuse("A message's `role` must be system, user or assistant."))?;
    let mut texts = Vec::new();
    parts.try_for_each(|part| {
        let [kind, text] = part.fields(["type", "text"]);
        match kind.text().as_deref() {
            Some("text") => texts.extend(text.text()),
            Some("file") if role == Role::User => return Err(refuse("This chat takes text, and no files.")),
            _ => {}
        }
        Ok(())
    })?;
    let content = texts.join(if role == Role::Assistant { "" } else { "\n\n" });
    Ok((!content.trim().is_empty()).then_some(Message { role, content }))
}
