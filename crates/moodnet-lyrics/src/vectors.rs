//! Word vectors from `GloVe` and word2vec files.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::LyricsError;

const MAX_DIMENSIONS: usize = 4096;
const MAX_LINE_BYTES: u64 = 1 << 20;

/// A vector for each of some lowercase words.
#[derive(Clone, Debug, Default)]
pub struct WordVectors {
    dimensions: usize,
    rows: HashMap<String, usize>,
    values: Vec<f32>,
}

impl WordVectors {
    /// Reads `GloVe` text or word2vec text or binary, gzipped or not.
    ///
    /// `keep` gets each word's position in the file and the word in lowercase. Of words that
    /// differ only in case, the first is kept, since these files list frequent words first.
    pub fn read(path: &Path, keep: impl Fn(usize, &str) -> bool) -> Result<Self, LyricsError> {
        let mut file = BufReader::new(File::open(path)?);
        if file.fill_buf()?.starts_with(b"\x1f\x8b") {
            Self::parse(BufReader::new(MultiGzDecoder::new(file)), keep)
        } else {
            Self::parse(file, keep)
        }
    }

    fn parse(
        mut input: impl BufRead,
        keep: impl Fn(usize, &str) -> bool,
    ) -> Result<Self, LyricsError> {
        let mut record = Vec::new();
        if !read_until(&mut input, b'\n', &mut record)? {
            return Err(LyricsError::Empty);
        }
        let first = String::from_utf8_lossy(&record).trim_start_matches('\u{feff}').to_owned();
        let fields: Vec<&str> = first.split_ascii_whitespace().collect();
        let declared = match fields[..] {
            [count, dimensions] => count.parse::<usize>().and(dimensions.parse::<usize>()).ok(),
            _ => None,
        };
        let dimensions = declared.unwrap_or(fields.len().saturating_sub(1));
        if !(2..=MAX_DIMENSIONS).contains(&dimensions) {
            return Err(bad(0, &format!("a word and 2 to {MAX_DIMENSIONS} numbers were expected")));
        }
        let mut vectors = Self { dimensions, ..Self::default() };
        let is_binary =
            |bytes: &[u8]| bytes.iter().any(|byte| *byte < b'\t' || (0x0e..0x1a).contains(byte));
        if declared.is_none() {
            vectors.parse_text(first.as_bytes().chain(input), keep)?;
        } else if is_binary(input.fill_buf()?) {
            vectors.parse_binary(input, keep)?;
        } else {
            vectors.parse_text(input, keep)?;
        }
        Ok(vectors)
    }

    fn parse_text(
        &mut self,
        mut input: impl BufRead,
        keep: impl Fn(usize, &str) -> bool,
    ) -> Result<(), LyricsError> {
        let (mut record, mut position) = (Vec::new(), 0);
        while read_until(&mut input, b'\n', &mut record)? {
            let line = String::from_utf8_lossy(&record);
            let mut fields = line.split_ascii_whitespace();
            let Some(word) = fields.next().map(str::to_lowercase) else { continue };
            if keep(position, &word) {
                let fields: Vec<&str> = fields.collect();
                // Some GloVe files have phrases such as "at name@domain.com", which no token matches.
                let is_phrase = position > 0
                    && fields.len() > self.dimensions
                    && fields[0].parse::<f32>().is_err();
                if !is_phrase {
                    let values = fields.iter().map(|field| field.parse().unwrap_or(f32::NAN));
                    self.insert(position, word, &values.collect::<Vec<_>>())?;
                }
            }
            position += 1;
        }
        Ok(())
    }

    fn parse_binary(
        &mut self,
        mut input: impl BufRead,
        keep: impl Fn(usize, &str) -> bool,
    ) -> Result<(), LyricsError> {
        let (mut record, mut position) = (Vec::new(), 0);
        let mut bytes = vec![0; 4 * self.dimensions];
        while read_until(&mut input, b' ', &mut record)? && !record.trim_ascii().is_empty() {
            input.read_exact(&mut bytes).map_err(|_| bad(position, "the file is cut off"))?;
            let word = String::from_utf8_lossy(record.trim_ascii()).to_lowercase();
            if keep(position, &word) {
                let values = bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
                self.insert(position, word, &values.collect::<Vec<_>>())?;
            }
            position += 1;
        }
        Ok(())
    }

    fn insert(&mut self, position: usize, word: String, values: &[f32]) -> Result<(), LyricsError> {
        if values.len() != self.dimensions || !values.iter().all(|value| value.is_finite()) {
            return Err(bad(
                position,
                &format!("a word and {} numbers were expected", self.dimensions),
            ));
        }
        let row = self.rows.len();
        if *self.rows.entry(word).or_insert(row) == row {
            self.values.extend_from_slice(values);
        }
        Ok(())
    }

    /// Vectors from their words in order and `[words, dimensions]` values. `None` if these do not
    /// match, or a word comes twice.
    pub fn from_table(words: &[&str], dimensions: usize, values: Vec<f32>) -> Option<Self> {
        let rows: HashMap<String, usize> =
            words.iter().map(|&word| word.to_owned()).zip(0..).collect();
        (rows.len() == words.len() && values.len() == words.len() * dimensions).then_some(Self {
            dimensions,
            rows,
            values,
        })
    }

    /// The words in order, and their `[words, dimensions]` values.
    pub fn table(&self) -> (Vec<&str>, &[f32]) {
        let mut words = vec![""; self.rows.len()];
        for (word, row) in &self.rows {
            words[*row] = word;
        }
        (words, &self.values)
    }

    /// The length of each vector.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The words that have a vector, in no fixed order.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.rows.keys().map(String::as_str)
    }

    /// The word's vector.
    pub fn get(&self, word: &str) -> Option<&[f32]> {
        self.rows.get(word).map(|row| &self.values[row * self.dimensions..][..self.dimensions])
    }
}

/// Says whether there was anything left to read.
fn read_until(
    input: &mut impl BufRead,
    end: u8,
    record: &mut Vec<u8>,
) -> Result<bool, LyricsError> {
    record.clear();
    match input.take(MAX_LINE_BYTES).read_until(end, record)? as u64 {
        MAX_LINE_BYTES => Err(LyricsError::BadVectors("a line is longer than 1 MiB".into())),
        length => Ok(length > 0),
    }
}

fn bad(position: usize, cause: &str) -> LyricsError {
    LyricsError::BadVectors(format!("at word {}, {cause}", position + 1))
}
