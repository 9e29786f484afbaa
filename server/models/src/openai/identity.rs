//! Notices when the chunks of a stream belong to more than one answer.

/// Follows a label that should be the same in all chunks: the answer's `id`, or the choice's `index`. Some servers give
/// each chunk a new one, so a change counts only in a stream that also repeats a label.
#[derive(Default)]
pub struct Identity {
    /// Of the first and the latest chunk that had output.
    first: Option<String>,
    latest: Option<String>,
    /// Of the chunk before this one.
    previous: String,
    has_repeated: bool,
    has_changed: bool,
}

impl Identity {
    /// Takes the next chunk's label, and says whether the output so far is of more than one answer.
    pub fn is_mixed(&mut self, label: &str, has_output: bool, has_finished: bool) -> bool {
        let changes = has_output && self.latest.as_deref().is_some_and(|latest| latest != label);
        self.has_changed |= changes;
        self.has_repeated |= self.previous == label || self.first.as_deref() == Some(label);
        label.clone_into(&mut self.previous);
        if changes || (has_output && self.first.is_none()) {
            self.first.get_or_insert_with(|| label.into());
            self.latest = Some(label.into());
        }
        (self.has_changed && self.has_repeated) || (changes && has_finished)
    }
}
