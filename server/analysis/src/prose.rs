//! Bytes to paragraphs, so that line ends, wrapping, spacing and Unicode form cannot change a result.

use icu_normalizer::ComposingNormalizerBorrowed;

use crate::format::{NotText, plain_text};

/// Text in NFC with single spaces and one paragraph a line.
#[derive(Debug, Default)]
pub struct Prose(pub(crate) String);

impl Prose {
    /// Adds a document after those already here.
    pub fn add(&mut self, bytes: &[u8]) -> Result<(), NotText> {
        let text = plain_text(bytes)?;
        self.0.reserve(text.len() + 1);
        for line in text.lines().flat_map(|line| line.split('\r')) {
            self.add_line(line);
        }
        self.end_paragraph();
        Ok(())
    }

    fn add_line(&mut self, line: &str) {
        let mut runs = line.split(is_blank).filter(|run| !run.is_empty()).peekable();
        let heading = runs.next_if(|run| run.bytes().all(|byte| byte == b'#')).is_some();
        let list_item = runs.next_if(|run| matches!(*run, "-" | "*" | "•")).is_some();
        let Some(first) = runs.next() else { return self.end_paragraph() };
        if heading || list_item {
            self.end_paragraph();
        }
        let wrapped_inside_a_run = self.0.ends_with(is_unspaced) && first.starts_with(is_unspaced);
        if self.in_paragraph() && !wrapped_inside_a_run {
            self.0.push(' ');
        }
        self.add_run(first);
        for run in runs {
            self.0.push(' ');
            self.add_run(run);
        }
        if heading {
            self.end_paragraph();
        }
    }

    /// Normalizing run by run needs no second copy of the whole text.
    fn add_run(&mut self, run: &str) {
        if run.is_ascii() {
            self.0.push_str(run);
        } else {
            let _infallible = ComposingNormalizerBorrowed::new_nfc().normalize_to(run, &mut self.0);
        }
    }

    fn in_paragraph(&self) -> bool {
        self.0.ends_with(|last| last != '\n')
    }

    fn end_paragraph(&mut self) {
        if self.in_paragraph() {
            self.0.push('\n');
        }
    }
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || character.is_control() || matches!(character, '\u{200B}' | '\u{FEFF}')
}

/// Chinese and Japanese, which wrap in the middle of a word.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3000}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{FF00}'..='\u{FF9F}')
}
