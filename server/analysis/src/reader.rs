//! Splits prose into sentences and words, a step at a time, so that its caller can show progress or stop.

use std::ops::Range;

use icu_segmenter::{SentenceSegmenter, WordSegmenter, WordSegmenterBorrowed};

use crate::prose::Prose;
use crate::vocabulary::Vocabulary;

const STEP_BYTES: usize = 256 << 10;

/// The segmenters look ahead without limit, which is quadratic on a long enough run. These bound what they see.
const BLOCK_BYTES: usize = 8 << 10;
const PASSAGE_BYTES: usize = 600;

/// A full stop after one of these ends no sentence, which Unicode's rules alone cannot know.
const TITLES: [&str; 6] = ["Mr.", "Mrs.", "Ms.", "Dr.", "Prof.", "St."];

/// What the analysis adds for each distinct word: a weight, a passage's number and a flag. It also covers the old hash
/// table while a larger one is filled, which comes earlier.
const ANALYSIS_BYTES_PER_WORD: usize = 13;

/// The text has too many distinct words or sentences for the memory that it was given.
#[derive(Debug, PartialEq, Eq)]
pub struct OutOfMemory;

/// A sentence, or a part of a very long one. It is small, since a text may have one for every three bytes.
#[derive(Debug)]
pub(crate) struct Passage {
    start: u32,
    bytes: u16,
    /// Its words follow those of the passage before it.
    words: u16,
}

impl Passage {
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.bytes)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Index {
    pub vocabulary: Vocabulary,
    /// The whole text as word ids, in four bytes each.
    pub words: Vec<u32>,
    pub passages: Vec<Passage>,
    pub sentences: usize,
    in_sentence: bool,
}

#[derive(Debug)]
pub struct Reader {
    text: String,
    position: usize,
    index: Index,
    memory_limit: usize,
}

impl Reader {
    /// `memory_limit` is for the text, its index and its analysis together.
    pub fn new(prose: Prose, memory_limit: usize) -> Self {
        // Places in the text are kept in 32 bits.
        let memory_limit = memory_limit.min(u32::MAX as usize);
        Self { text: prose.0, position: 0, index: Index::default(), memory_limit }
    }

    pub fn is_done(&self) -> bool {
        self.position == self.text.len()
    }

    /// From 0 to 1.
    pub fn fraction_read(&self) -> f64 {
        if self.is_done() { 1.0 } else { self.position as f64 / self.text.len() as f64 }
    }

    pub fn words(&self) -> usize {
        self.index.words.len()
    }

    /// Reads on for a few milliseconds.
    pub fn step(&mut self) -> Result<(), OutOfMemory> {
        let goal = self.text.len().min(self.position + STEP_BYTES);
        while self.position < goal {
            self.read_block();
            if self.text.len() + self.index.memory_bytes() > self.memory_limit {
                return Err(OutOfMemory);
            }
        }
        Ok(())
    }

    /// Reads whatever is left.
    pub(crate) fn finish(mut self) -> Result<(String, Index), OutOfMemory> {
        while !self.is_done() {
            self.step()?;
        }
        Ok((self.text, self.index))
    }

    fn read_block(&mut self) {
        let start = self.position;
        let block = head(&self.text[start..], BLOCK_BYTES);
        let mut ends: Vec<usize> = SentenceSegmenter::new(Default::default()).segment_str(block).skip(1).collect();
        // The block's edge may cut a sentence, which the next block then reads whole.
        let last_is_cut = !block.ends_with('\n');
        if last_is_cut && ends.len() > 1 {
            ends.pop();
        }
        for end in ends {
            let goes_on = (last_is_cut && end == block.len()) || ends_in_title(&block[..end]);
            self.index.add_sentence(&self.text, self.position..start + end, goes_on);
            self.position = start + end;
        }
    }
}

impl Index {
    fn add_sentence(&mut self, text: &str, mut bytes: Range<usize>, goes_on: bool) {
        while !bytes.is_empty() {
            let passage = head(&text[bytes.clone()], PASSAGE_BYTES);
            self.add_passage(passage, bytes.start);
            bytes.start += passage.len();
        }
        self.in_sentence &= goes_on;
    }

    fn add_passage(&mut self, passage: &str, offset: usize) {
        let (first_word, continues) = (self.words.len(), self.in_sentence);
        let mut folded = String::new();
        for word in segments(passage).filter(|segment| segment.contains(char::is_alphanumeric)) {
            if !std::mem::replace(&mut self.in_sentence, true) {
                self.sentences += 1;
            }
            fold(word, &mut folded);
            self.words.push(self.vocabulary.add(&folded, self.sentences) as u32);
        }
        let (end, words) = (offset + passage.len(), (self.words.len() - first_word) as u16);
        match self.passages.last_mut() {
            Some(last) if continues && end - last.range().start <= PASSAGE_BYTES => {
                (last.bytes, last.words) = ((end - last.range().start) as u16, last.words + words);
            }
            _ if words == 0 => {}
            _ => self.passages.push(Passage { start: offset as u32, bytes: passage.len() as u16, words }),
        }
    }

    /// Each passage, with the ids of its words.
    pub fn passages_with_words(&self) -> impl Iterator<Item = (&Passage, &[u32])> {
        self.passages
            .iter()
            .scan(&self.words[..], |rest, passage| Some((passage, rest.split_off(..usize::from(passage.words))?)))
    }

    /// What the index takes, with what the analysis will add to it.
    pub fn memory_bytes(&self) -> usize {
        let for_vocabulary = self.vocabulary.memory_bytes() + ANALYSIS_BYTES_PER_WORD * self.vocabulary.len();
        for_vocabulary + size_of_val(&self.words[..]) + size_of_val(&self.passages[..])
    }
}

/// Words and all that lies between them. Dictionaries find the words of Chinese, Japanese, Thai and their like.
pub(crate) fn segments(text: &str) -> impl Iterator<Item = &str> {
    thread_local! {
        static WORDS: WordSegmenterBorrowed<'static> = WordSegmenter::new_dictionary(Default::default());
    }
    let ends = WORDS.with(|words| words.segment_str(text)).skip(1);
    ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]))
}

/// One spelling for each word, whatever its case or the style of its apostrophe.
fn fold(word: &str, folded: &mut String) {
    if word.is_ascii() {
        word.clone_into(folded);
        folded.make_ascii_lowercase();
    } else {
        *folded = word.to_lowercase().replace('’', "'");
    }
}

/// At most `limit` bytes from the start of `text`, ending between words.
fn head(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    let head = &text[..text.floor_char_boundary(limit)];
    if let Some(gap) = head.rfind([' ', '\n']).filter(|&gap| gap > limit / 2) {
        return &head[..=gap];
    }
    // The limit may have cut a word into what looks like several, so those are left for next time.
    let near_end: Vec<&str> = segments(&head[head.floor_char_boundary(limit - PASSAGE_BYTES / 4)..]).collect();
    &head[..head.len() - near_end.iter().rev().take(3).map(|word| word.len()).sum::<usize>()]
}

fn ends_in_title(text: &str) -> bool {
    let last_word = text.strip_suffix(' ').and_then(|text| text.rsplit([' ', '\n', '"', '“', '(']).next());
    last_word.is_some_and(|word| TITLES.iter().any(|title| title.eq_ignore_ascii_case(word)))
}
