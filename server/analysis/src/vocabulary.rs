//! A text's distinct words. They share one string, since a text may have millions and an allocation costs more than a
//! word.

use std::hash::BuildHasher;

use hashbrown::HashTable;

/// A word's place in the vocabulary, which is in order of first use.
pub(crate) type WordId = usize;

#[derive(Debug)]
struct Entry {
    /// Where the word ends in `letters`.
    end: u32,
    count: u32,
    first_sentence: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Vocabulary {
    letters: String,
    entries: Vec<Entry>,
    ids: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

impl Vocabulary {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn word(&self, id: WordId) -> &str {
        word_in(&self.letters, &self.entries, id)
    }

    pub fn count(&self, id: WordId) -> usize {
        self.entries[id].count as usize
    }

    pub fn first_sentence(&self, id: WordId) -> usize {
        self.entries[id].first_sentence as usize
    }

    pub fn find(&self, word: &str) -> Option<WordId> {
        self.ids.find(self.hasher.hash_one(word), |&id| self.word(id as WordId) == word).map(|&id| id as WordId)
    }

    /// Counts one use of the word.
    pub fn add(&mut self, word: &str, sentence: usize) -> WordId {
        let id = self.find(word).unwrap_or_else(|| self.insert(word, sentence));
        self.entries[id].count += 1;
        id
    }

    pub fn memory_bytes(&self) -> usize {
        self.letters.len() + size_of_val(&self.entries[..]) + self.ids.allocation_size()
    }

    fn insert(&mut self, word: &str, sentence: usize) -> WordId {
        let Self { letters, entries, ids, hasher } = self;
        let id = entries.len();
        letters.push_str(word);
        entries.push(Entry { end: letters.len() as u32, count: 0, first_sentence: sentence as u32 });
        let rehash = |&id: &u32| hasher.hash_one(word_in(letters, entries, id as WordId));
        ids.insert_unique(hasher.hash_one(word), id as u32, rehash);
        id
    }
}

fn word_in<'a>(letters: &'a str, entries: &[Entry], id: WordId) -> &'a str {
    let start = id.checked_sub(1).map_or(0, |previous| entries[previous].end);
    &letters[start as usize..entries[id].end as usize]
}
