use std::collections::BTreeMap;

use moodnet_lyrics::Language;

use super::Embedded;

/// A model reads the languages that make up this share of its lyrics.
const MIN_SHARE: f64 = 0.1;
/// When detection is unsure, lyrics are read if the model knows this share of their words.
const MIN_COVERAGE: f32 = 0.85;

/// ISO 639-3 codes of the languages that a model reads, the commonest first.
#[derive(Clone, Debug, Default)]
pub struct Languages(pub Vec<String>);

/// How lyrics are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// By their words, and by the encoder if there is one.
    Words,
    /// By a multilingual encoder alone: the model knows no words of their language.
    Meaning,
}

impl Languages {
    /// The common ones among the training songs' languages.
    pub fn fit(songs: impl IntoIterator<Item = Language>) -> Self {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for language in songs {
            *counts.entry(language.code).or_default() += 1;
        }
        let least = MIN_SHARE * counts.values().sum::<usize>() as f64;
        let mut codes: Vec<&str> =
            counts.keys().copied().filter(|code| counts[code] as f64 >= least).collect();
        codes.sort_by_key(|code| std::cmp::Reverse(counts[code]));
        Self(codes.into_iter().map(String::from).collect())
    }

    /// Whether it has this language.
    pub fn contains(&self, language: Language) -> bool {
        self.0.iter().any(|known| known == language.code)
    }

    /// Whether these words can be scored. `coverage` gives the share of them that the model knows.
    pub fn admit(
        &self,
        words: &[String],
        language: Option<Language>,
        coverage: impl FnOnce() -> f32,
    ) -> bool {
        match language {
            _ if words.is_empty() => false,
            Some(language) if self.contains(language) => true,
            Some(language) if language.is_certain => false,
            _ => coverage() >= MIN_COVERAGE,
        }
    }

    /// How a model with this encoder reads them, if at all.
    pub fn reading(
        &self,
        words: &[String],
        language: Option<Language>,
        coverage: impl FnOnce() -> f32,
        embedded: Option<&Embedded>,
    ) -> Option<Reading> {
        if self.admit(words, language, coverage) {
            return Some(Reading::Words);
        }
        embedded?.translates(words, language?).then_some(Reading::Meaning)
    }
}
