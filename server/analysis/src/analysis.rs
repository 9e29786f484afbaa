//! What can be asked of a text once it has been read.

use std::cmp::Reverse;
use std::fmt::Write;

use crate::reader::{Index, OutOfMemory, Reader, segments};
use crate::summary;
use crate::terms::{self, Term};
use crate::vocabulary::WordId;

const WORDS_PER_PIECE: usize = 3;
const ROWS_PER_PIECE: usize = 2000;
const QUOTED_TERMS: usize = 5;
const QUOTES_PER_TERM: usize = 3;

#[derive(Debug)]
pub struct Analysis {
    index: Index,
    summary: String,
    quotes: Vec<Quotes>,
    /// Every word, most frequent first, then in order of first use.
    ranked: Vec<WordId>,
    is_term: Vec<bool>,
}

/// How often each of the top terms occurs in one stretch of the text.
#[derive(Debug, PartialEq, Eq)]
pub struct TrendPoint<'a> {
    /// Where the stretch ends, as a percentage of the words.
    pub position: usize,
    pub counts: Vec<Term<'a>>,
}

/// The first sentences that use a term.
#[derive(Debug, PartialEq, Eq)]
pub struct Quotes {
    pub term: String,
    pub sentences: Vec<String>,
}

impl Analysis {
    /// Reads whatever the reader has left.
    pub fn new(reader: Reader) -> Result<Self, OutOfMemory> {
        let (text, index) = reader.finish()?;
        let is_term = terms::find(&index);
        let summary = summary::choose(&text, &index, &is_term).join(" ");
        let mut ranked: Vec<WordId> = (0..index.vocabulary.len()).collect();
        ranked.sort_unstable_by_key(|&id| (Reverse(index.vocabulary.count(id)), id));
        // The text is not kept, so whatever quotes it is chosen now.
        let top_terms = ranked.iter().filter(|&&id| is_term[id]).take(QUOTED_TERMS);
        let quotes = top_terms.map(|&id| quote(&text, &index, id)).collect();
        Ok(Self { summary, quotes, index, ranked, is_term })
    }

    pub fn memory_bytes(&self) -> usize {
        self.index.memory_bytes()
    }

    pub fn words(&self) -> usize {
        self.index.words.len()
    }

    pub fn unique_words(&self) -> usize {
        self.index.vocabulary.len()
    }

    pub fn sentences(&self) -> usize {
        self.index.sentences
    }

    /// The text's most telling sentences, a few words a piece.
    pub fn summary(&self) -> Vec<String> {
        let segments: Vec<&str> = segments(&self.summary).collect();
        segments.chunks(2 * WORDS_PER_PIECE).map(<[&str]>::concat).collect()
    }

    /// For each of the most frequent terms.
    pub fn quotes(&self) -> &[Quotes] {
        &self.quotes
    }

    pub fn top_terms(&self, limit: usize) -> Vec<Term<'_>> {
        self.term_ids().take(limit).map(|id| self.term(id, self.index.vocabulary.count(id))).collect()
    }

    /// The top `terms` in up to `points` stretches of equal length.
    pub fn trend(&self, terms: usize, points: usize) -> Vec<TrendPoint<'_>> {
        let ids: Vec<WordId> = self.term_ids().take(terms).collect();
        let points = points.min(self.words());
        let point = |number: usize| {
            let stretch = &self.index.words[self.words() * number / points..self.words() * (number + 1) / points];
            let count = |&id: &WordId| self.term(id, stretch.iter().filter(|&&word| word as WordId == id).count());
            TrendPoint { position: 100 * (number + 1) / points, counts: ids.iter().map(count).collect() }
        };
        (0..points).map(point).collect()
    }

    /// Every word with its count and the number of the sentence that first has it. It comes in pieces, since the whole
    /// can be several times as large as the text.
    pub fn word_index_csv(&self) -> impl Iterator<Item = String> {
        let vocabulary = &self.index.vocabulary;
        let rows = self.ranked.chunks(ROWS_PER_PIECE).map(|ids| {
            let mut csv = String::new();
            for &id in ids {
                push_text_cell(&mut csv, vocabulary.word(id));
                let _infallible = write!(csv, ",{},{}\r\n", vocabulary.count(id), vocabulary.first_sentence(id));
            }
            csv
        });
        // Without a byte order mark, Excel reads UTF-8 as the local code page.
        std::iter::once("\u{FEFF}word,count,first_sentence\r\n".into()).chain(rows)
    }

    fn term_ids(&self) -> impl Iterator<Item = WordId> {
        self.ranked.iter().copied().filter(|&id| self.is_term[id])
    }

    fn term(&self, id: WordId, count: usize) -> Term<'_> {
        Term { term: self.index.vocabulary.word(id), count }
    }
}

fn quote(text: &str, index: &Index, id: WordId) -> Quotes {
    let passages = index.passages_with_words().filter(|(_, words)| words.contains(&(id as u32)));
    let sentences = passages.take(QUOTES_PER_TERM).map(|(passage, _)| text[passage.range()].trim_end().into());
    Quotes { term: index.vocabulary.word(id).into(), sentences: sentences.collect() }
}

/// A spreadsheet runs a cell that starts with a sign as a formula, unless an apostrophe comes first.
pub(crate) fn push_text_cell(csv: &mut String, text: &str) {
    let guard = if text.starts_with(char::is_alphanumeric) { "" } else { "'" };
    if text.contains([',', ';', '"']) {
        csv.extend(["\"", guard, &text.replace('"', "\"\""), "\""]);
    } else {
        csv.extend([guard, text]);
    }
}
