//! Picks the passages that cover the most frequent terms. A term loses weight once it is covered, so they differ.

use crate::reader::{Index, Passage};
use crate::vocabulary::WordId;

const MAX_PASSAGES: usize = 8;
const WEIGHT_LEFT_ONCE_COVERED: f64 = 0.2;

/// Added to each passage's length, so that a two-word title does not beat a sentence.
const LENGTH_PENALTY: f64 = 12.0;

/// Tables and code are dense with terms, but make no summary.
const MARKUP: &[u8] = b"|{}<>=";
const WEIGHT_OF_MARKUP: f64 = 0.1;

/// About a third of a short text, in the text's order.
pub(crate) fn choose<'a>(text: &'a str, index: &Index, is_term: &[bool]) -> Vec<&'a str> {
    let weight =
        |(id, &is_term): (WordId, &bool)| if is_term { (index.vocabulary.count(id) as f64).sqrt() } else { 0.0 };
    let mut weights: Vec<f64> = is_term.iter().enumerate().map(weight).collect();
    let has_markup = |passage: &Passage| text[passage.range()].bytes().any(|byte| MARKUP.contains(&byte));
    let mut chosen: Vec<(&Passage, &[u32])> = Vec::new();
    // For each word, the last passage that scored it: saying a term twice earns nothing.
    let mut scored_in = vec![0; weights.len()];
    for _ in 0..index.passages.len().div_ceil(3).min(MAX_PASSAGES) {
        scored_in.fill(u32::MAX);
        let (mut best, mut top_score) = (None, f64::NEG_INFINITY);
        for (number, (passage, words)) in (0..).zip(index.passages_with_words()) {
            let ids = words.iter().map(|&id| id as WordId);
            let distinct = ids.filter(|&id| std::mem::replace(&mut scored_in[id], number) != number);
            let coverage: f64 = distinct.map(|id| weights[id]).sum();
            let mut score = coverage / (words.len() as f64 + LENGTH_PENALTY);
            // Markup only lowers a score, so the text is searched for it only where that matters.
            if score > top_score && has_markup(passage) {
                score *= WEIGHT_OF_MARKUP;
            }
            if score > top_score && chosen.iter().all(|(_, other)| *other != words) {
                (best, top_score) = (Some((passage, words)), score);
            }
        }
        let Some((passage, words)) = best else { break };
        words.iter().for_each(|&id| weights[id as WordId] *= WEIGHT_LEFT_ONCE_COVERED);
        chosen.push((passage, words));
    }
    chosen.sort_by_key(|(passage, _)| passage.range().start);
    chosen.iter().map(|(passage, _)| text[passage.range()].trim_end()).collect()
}
