//! Tells terms, which say what a text is about, from the words that any text has.

use crate::reader::Index;
use crate::vocabulary::WordId;

/// A language counts as present when its stop words make up one in this many of the words.
const WORDS_PER_STOP_WORD: usize = 20;

/// One frequent word is no sign of a second language.
const DISTINCT_FOR_ANOTHER_LANGUAGE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term<'a> {
    pub term: &'a str,
    pub count: usize,
}

/// For each word id, whether the word is a term.
pub(crate) fn find(index: &Index) -> Vec<bool> {
    let mut is_term = vec![true; index.vocabulary.len()];
    let languages: Vec<Vec<WordId>> = stop_words::available_languages()
        .iter()
        // The mixed Hindi and English list would win on any English text, and it holds many ordinary terms.
        .filter(|&&language| language != "hinglish")
        .map(|language| stop_words::get(language).iter().filter_map(|word| index.vocabulary.find(word)))
        .map(Iterator::collect)
        .collect();
    // One language's stop word is another's term ("die", "war"), so only the lists that fit the text apply.
    let mut distinct_needed = 1;
    loop {
        let covered = |ids: &&Vec<WordId>| -> usize {
            let counts = || ids.iter().filter(|&&id| is_term[id]).map(|&id| index.vocabulary.count(id));
            if counts().count() < distinct_needed { 0 } else { counts().sum() }
        };
        let best = languages.iter().max_by_key(covered);
        let Some(ids) = best.filter(|ids| covered(ids) * WORDS_PER_STOP_WORD > index.words.len()) else { break };
        ids.iter().for_each(|&id| is_term[id] = false);
        distinct_needed = DISTINCT_FOR_ANOTHER_LANGUAGE;
    }
    for (id, is_term) in is_term.iter_mut().enumerate() {
        *is_term &= carries_meaning(index.vocabulary.word(id));
    }
    is_term
}

/// Numbers and lone letters do not; a lone ideograph may.
fn carries_meaning(word: &str) -> bool {
    let is_ideograph = |character| matches!(character, '\u{3400}'..='\u{9FFF}');
    word.contains(char::is_alphabetic) && (word.chars().nth(1).is_some() || word.starts_with(is_ideograph))
}
