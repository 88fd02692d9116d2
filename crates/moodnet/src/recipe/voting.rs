//! The settings of Chen and Li's classifiers. `svm.toml` and `combined.toml` in `recipes/chen-li` explain each.

use moodnet_audio::{Clips, Source};
use serde::{Deserialize, Serialize};

use super::{EncodersRecipe, LoopRecipe, MAX_FOLDS, first_broken};
use crate::voting::{CombinedArchitecture, CombinedLayers, TextSize, Vote};

/// A support vector machine or a random forest on 1D features.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ShallowRecipe {
    /// What it hears.
    pub clips: ClipRecipe,
    /// What it reads.
    pub words: WordRecipe,
    /// Its pretrained encoders.
    pub encoders: EncodersRecipe,
    /// What it is.
    pub classifier: ShallowSettings,
}

/// The combined network, or a part of it.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CombinedRecipe {
    /// What it hears.
    pub clips: ClipRecipe,
    /// The lyrics' 1D features.
    pub words: WordRecipe,
    /// Their 2D features.
    pub vectors: VectorRecipe,
    /// Its layers.
    pub network: CombinedLayers,
    /// How it learns.
    pub training: LoopRecipe,
}

/// The `[clips]` table.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ClipRecipe {
    /// The length of a clip.
    pub seconds: u32,
    /// What is kept of it.
    pub source: Source,
    /// How clips, or lines, vote.
    pub vote: Vote,
}

/// The `[words]` table.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct WordRecipe {
    /// How words are chosen and weighed.
    pub features: WordFeatures,
    /// The most words.
    pub count: usize,
    /// A word must be in this many songs.
    pub min_songs: usize,
}

/// The lyrics' 1D features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum WordFeatures {
    /// Counts of the words with the highest χ² against the labels.
    ChiSquared,
    /// TF-IDF of the commonest words.
    TfIdf,
}

/// The `[vectors]` table.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct VectorRecipe {
    /// How many of a song's first words are read.
    pub words: usize,
    /// How many words have a vector, at most.
    pub vocabulary: usize,
    /// The length of word2vec's vectors.
    pub dimensions: usize,
    /// How far it looks on each side of a word.
    pub window: usize,
    /// Its passes over the lyrics.
    pub epochs: usize,
    /// How often a word must come to get a vector from it.
    pub min_count: usize,
}

/// The `[classifier]` table.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ShallowSettings {
    /// Which of the two.
    pub kind: ShallowKind,
    /// The machine's `C`.
    pub cost: f64,
    /// Its kernel's steepness, for rows of length 1.
    pub gamma: f64,
    /// The forest's size.
    pub trees: usize,
    /// Whether each line of the lyrics is learned and judged alone.
    pub by_line: bool,
    /// How many folds calibrate the scores.
    pub folds: usize,
}

/// The classifiers of 1D features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ShallowKind {
    /// A support vector machine.
    Svm,
    /// A random forest.
    Forest,
}

impl ClipRecipe {
    /// How a song is cut.
    pub fn clips(self) -> Clips {
        Clips { seconds: self.seconds, source: self.source }
    }
}

pub(crate) fn check_clips(clips: Clips) -> Result<(), &'static str> {
    first_broken(&[((6..=60).contains(&clips.seconds), "`clips.seconds` must be from 6 to 60")])
}

impl WordRecipe {
    fn check(self) -> Result<(), &'static str> {
        first_broken(&[(
            (1..=100_000).contains(&self.count),
            "`words.count` must be from 1 to 100,000",
        )])
    }
}

impl ShallowRecipe {
    pub(super) fn check(&self, listens: bool) -> Result<(), &'static str> {
        let ShallowSettings { cost, gamma, trees, by_line, folds, .. } = self.classifier;
        check_clips(self.clips.clips()).and(self.words.check()).and(self.encoders.check())?;
        first_broken(&[
            (
                !by_line || self.encoders.choices().lyrics.is_none(),
                "`classifier.by_line` takes no encoder, which reads the whole lyrics",
            ),
            ((1e-3..=1e3).contains(&cost), "`classifier.cost` must be from 0.001 to 1,000"),
            ((1e-4..=1e3).contains(&gamma), "`classifier.gamma` must be from 0.0001 to 1,000"),
            ((1..=5000).contains(&trees), "`classifier.trees` must be from 1 to 5,000"),
            (
                !(by_line && listens),
                "`classifier.by_line` is for lyrics alone, as in svm-lyrics or in `members.lyrics`",
            ),
            ((2..=MAX_FOLDS).contains(&folds), "`classifier.folds` must be from 2 to 20"),
        ])
    }
}

impl CombinedRecipe {
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let VectorRecipe { words, vocabulary, dimensions, window, epochs, .. } = self.vectors;
        let text = Some(TextSize { terms: self.words.count, dimensions, words });
        CombinedArchitecture { layers: self.network.clone(), listens: true, text }.check()?;
        check_clips(self.clips.clips()).and(self.words.check()).and(self.training.check())?;
        first_broken(&[
            (vocabulary > 0, "`vectors.vocabulary` must be at least 1"),
            ((1..=100).contains(&window), "`vectors.window` must be from 1 to 100"),
            ((1..=1000).contains(&epochs), "`vectors.epochs` must be from 1 to 1,000"),
        ])
    }
}
