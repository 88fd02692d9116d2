//! A column of text in memory. Rows with the same text mostly share it, so that it is tested once.

use std::collections::HashMap;

use memchr::memmem::Finder;

use crate::query::folded;

/// So many texts are recognised wherever they come again, and any other only in the next row.
const MAX_REMEMBERED: usize = 1024;

/// Texts end to end.
#[derive(Default)]
struct Strings {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Strings {
    fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
    }

    fn get(&self, place: usize) -> &[u8] {
        &self.bytes[place.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[place]]
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.ends.len()).map(|place| self.get(place))
    }
}

#[derive(Default)]
pub struct Texts {
    values: Strings,
    /// Each row's value, counted from 1, or 0 if it has none.
    rows: Vec<u32>,
    remembered: HashMap<Vec<u8>, u32>,
    /// Of the values, once [`Self::prepare_queries`] has run.
    folded: Strings,
    ranks: Vec<u32>,
}

impl Texts {
    pub fn push(&mut self, text: Option<&[u8]>) {
        let number = text.map_or(0, |text| self.number_of(text));
        self.rows.push(number);
    }

    fn number_of(&mut self, text: &[u8]) -> u32 {
        let count = self.values.ends.len();
        if count > 0 && self.values.get(count - 1) == text {
            return count as u32;
        } else if count < MAX_REMEMBERED {
            if let Some(number) = self.remembered.get(text) {
                return *number;
            }
            self.remembered.insert(text.into(), count as u32 + 1);
        }
        self.values.push(text);
        count as u32 + 1
    }

    /// For [`Self::containing`] and [`Self::rank`].
    pub fn prepare_queries(&mut self) {
        for text in self.values.iter() {
            self.folded.push(folded(&String::from_utf8_lossy(text)).as_bytes());
        }
        let small = Strings {
            bytes: self.values.bytes.to_ascii_lowercase(),
            ends: self.values.ends.clone(),
        };
        let mut sorted: Vec<(&[u8], usize)> = small.iter().zip(0..).collect();
        sorted.sort_unstable();
        self.ranks = vec![0; sorted.len()];
        for (equal, rank) in sorted.chunk_by(|a, b| a.0 == b.0).zip(0..) {
            for (_, place) in equal {
                self.ranks[*place] = rank;
            }
        }
    }

    fn place(&self, row: usize) -> Option<usize> {
        (self.rows[row] as usize).checked_sub(1)
    }

    pub fn get(&self, row: usize) -> Option<&[u8]> {
        self.place(row).map(|place| self.values.get(place))
    }

    /// Its place in the order of `SQLite`'s `NOCASE`.
    pub fn rank(&self, row: usize) -> Option<u32> {
        self.place(row).map(|place| self.ranks[place])
    }

    /// For each row, what `convert` makes of its text, or else the default.
    pub fn map<T: Copy + Default>(&self, convert: impl Fn(&[u8]) -> T) -> Vec<T> {
        self.by_row(
            &[T::default()].into_iter().chain(self.values.iter().map(convert)).collect::<Vec<_>>(),
        )
    }

    /// For each row, whether its folded text has this one in it.
    pub fn containing(&self, wanted: &str) -> Vec<bool> {
        let (Strings { bytes, ends }, finder) = (&self.folded, Finder::new(wanted));
        if wanted.is_empty() {
            return self.map(|_| true);
        }
        let (mut found, mut place, mut from) = (vec![false; ends.len() + 1], 0, 0);
        while let Some(start) = finder.find(&bytes[from..]).map(|offset| from + offset) {
            while ends[place] <= start {
                place += 1;
            }
            // Otherwise it runs on into the next text, as every later one in this text would.
            found[place + 1] = start + wanted.len() <= ends[place];
            from = ends[place];
        }
        self.by_row(&found)
    }

    fn by_row<T: Copy>(&self, by_number: &[T]) -> Vec<T> {
        self.rows.iter().map(|number| by_number[*number as usize]).collect()
    }
}
