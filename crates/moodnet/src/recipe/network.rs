//! The settings of a neural network and its training. `recipes/moodnet-4.toml` explains each.

use moodnet_audio::{MEL_HOP, MEL_RATE_HZ, MEL_WINDOW_FRAMES};
use serde::{Deserialize, Serialize};

use super::first_broken;
use crate::network::{Architecture, Grid, Layers};

/// One network over a song's modalities.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkRecipe {
    /// Its depth and width.
    pub network: Layers,
    /// What it hears.
    pub audio: WindowRecipe,
    /// What it reads.
    pub lyrics: GridRecipe,
    /// How it learns.
    pub training: LoopRecipe,
}

/// The `[audio]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct WindowRecipe {
    /// The length of a window.
    pub window_seconds: f64,
    /// Whether training takes a window from anywhere in the song, and not one of those that analysis takes.
    pub random_crops: bool,
    /// Whether training blanks some bands and frames, after Park et al. (2019).
    pub spec_augment: bool,
}

/// The `[lyrics]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct GridRecipe {
    /// How many lines are read.
    pub lines: usize,
    /// How many words of each.
    pub words: LineLength,
    /// How many of the word-vector file's first words the model holds.
    pub vector_words: usize,
}

/// How many words of a line are read.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase", expecting = "a number of words or \"longest\"")]
pub enum LineLength {
    /// As many as the longest line of the training songs has.
    Longest,
    /// This many.
    #[serde(untagged)]
    Words(usize),
}

/// The `[training]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct LoopRecipe {
    /// The most passes over the songs.
    pub epochs: usize,
    /// Songs in a step.
    pub batch_size: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// The share of the training artists that chooses the best epoch.
    pub validation_share: f64,
    /// How many epochs without a better one end the training.
    pub patience: usize,
    /// Whether every label counts equally in the loss.
    pub class_weights: bool,
    /// The α of mixup (Zhang et al. 2018), or 0 for none.
    pub mixup: f64,
    /// The time between checkpoints.
    pub checkpoint_seconds: f64,
}

impl WindowRecipe {
    /// The frames of a window.
    pub fn frames(&self) -> usize {
        let hops = self.window_seconds * f64::from(MEL_RATE_HZ) / MEL_HOP as f64;
        (hops.round() as usize + 1).min(MEL_WINDOW_FRAMES)
    }
}

impl NetworkRecipe {
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let Self { network, audio, lyrics, training } = self;
        let words = if let LineLength::Words(words) = lyrics.words { words } else { 1 };
        let grid = Grid { dimensions: 2, words, lines: lyrics.lines };
        Architecture { layers: network.clone(), frames: None, grid: Some(grid) }.check()?;
        first_broken(&[
            (
                (1.0..=29.12).contains(&audio.window_seconds),
                "`audio.window_seconds` must be from 1 to 29.12",
            ),
            (lyrics.vector_words > 0, "`lyrics.vector_words` must be at least 1"),
        ])
        .and(training.check())
    }
}

impl LoopRecipe {
    pub(super) fn check(&self) -> Result<(), &'static str> {
        first_broken(&[
            ((1..=100_000).contains(&self.epochs), "`training.epochs` must be from 1 to 100,000"),
            (
                (1..=1024).contains(&self.batch_size),
                "`training.batch_size` must be from 1 to 1,024",
            ),
            (
                self.learning_rate > 0.0 && self.learning_rate.is_finite(),
                "`training.learning_rate` must be over 0",
            ),
            (
                (0.0..=0.5).contains(&self.validation_share),
                "`training.validation_share` must be from 0 to 0.5",
            ),
            (self.patience > 0, "`training.patience` must be at least 1"),
            ((0.0..=100.0).contains(&self.mixup), "`training.mixup` must be from 0 to 100"),
            (self.checkpoint_seconds >= 0.0, "`training.checkpoint_seconds` must be at least 0"),
        ])
    }
}
