//! The settings of stacked linear classifiers.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{EncodersRecipe, MAX_FOLDS, first_broken};
use crate::model::StackInput;

/// A classifier for each modality, and their fusion.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct StackingRecipe {
    /// The audio classifier.
    pub audio: AudioRecipe,
    /// The lyrics classifier.
    pub lyrics: LyricsRecipe,
    /// Pretrained encoders, whose embeddings join the other features.
    pub encoders: EncodersRecipe,
    /// The learner of independent labels and of quantities.
    pub ridge: RidgeRecipe,
    /// How they are combined.
    pub fusion: FusionRecipe,
    /// Settings for every classifier.
    pub training: TrainingRecipe,
}

/// The `[audio]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct AudioRecipe {
    /// What the classifier sees.
    pub features: AudioFeatures,
    /// Where `npy` features are. Without it, they lie beside each song.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// What is trained on that.
    pub classifier: Classifier,
    /// The L2 strengths to choose from.
    pub penalties: Vec<f64>,
    /// The scale of each descriptor's distance from its mean, where the descriptor has scale 1.
    pub distance_weight: f32,
}

/// The `[lyrics]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct LyricsRecipe {
    /// What the classifier sees.
    pub features: LyricsFeatures,
    /// Where `npy` features are. Without it, they lie beside each song's lyrics.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// What is trained on that.
    pub classifier: Classifier,
    /// The L2 strengths to choose from.
    pub penalties: Vec<f64>,
    /// A word gets a weight of its own if this many songs have it.
    pub min_songs: usize,
    /// How many of the word-vector file's first words the model learns to read.
    pub vector_words: usize,
    /// The size of the summed word vectors, where TF-IDF has size 1.
    pub vector_weight: f32,
    /// The size of the text's shape, likewise.
    pub shape_weight: f32,
}

/// The `[ridge]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct RidgeRecipe {
    /// The L2 strengths to choose from, for rows of length 1.
    pub penalties: Vec<f64>,
    /// The most outputs that a set's independent labels share.
    pub rank: usize,
    /// The size of the other label sets' outputs as features, where the features have size 1.
    pub hint_weight: f64,
}

/// The `[fusion]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct FusionRecipe {
    /// How the classifiers are combined.
    pub method: FusionMethod,
    /// How many folds give the out-of-fold outputs.
    pub folds: usize,
    /// What the classifiers pass on.
    pub input: StackInput,
    /// How much audio counts until songs with both modalities say otherwise.
    pub audio_weight: f64,
    /// The same for lyrics.
    pub lyrics_weight: f64,
}

/// The `[training]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct TrainingRecipe {
    /// The most passes over the songs.
    pub epochs: usize,
}

/// Features of audio.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AudioFeatures {
    /// Statistics of timbre, dynamics, rhythm and harmony.
    Descriptors,
    /// The user's own numbers, from a `.npy` file for each song.
    Npy,
}

/// Features of lyrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LyricsFeatures {
    /// TF-IDF, the word vectors summed by it, and the text's shape.
    TfIdf,
    /// The user's own numbers, from a `.npy` file for each song.
    Npy,
}

/// Kinds of classifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Classifier {
    /// Multinomial logistic regression with balanced classes.
    Logistic,
}

/// Ways to combine classifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FusionMethod {
    /// A softmax layer trained on out-of-fold outputs, after Chen and Li.
    Stacking,
}

impl StackingRecipe {
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let Self { audio, lyrics, encoders, ridge, fusion, .. } = self;
        encoders.check()?;
        let are_penalties = |values: &[f64]| {
            (1..=32).contains(&values.len())
                && values.iter().all(|value| (1e-9..=1e9).contains(value))
        };
        let weights = [
            audio.distance_weight.into(),
            lyrics.vector_weight.into(),
            lyrics.shape_weight.into(),
            ridge.hint_weight,
            fusion.audio_weight,
            fusion.lyrics_weight,
        ];
        first_broken(&[
            (
                [&audio.penalties, &lyrics.penalties, &ridge.penalties]
                    .iter()
                    .all(|values| are_penalties(values)),
                "`penalties` must list 1 to 32 numbers from 1e-9 to 1e9",
            ),
            (
                weights.iter().all(|weight| (0.0..=100.0).contains(weight)),
                "each weight must be from 0 to 100",
            ),
            ((2..=MAX_FOLDS).contains(&fusion.folds), "`fusion.folds` must be from 2 to 20"),
            ((1..=64).contains(&ridge.rank), "`ridge.rank` must be from 1 to 64"),
            (
                (audio.features != AudioFeatures::Npy || encoders.choices().audio.is_none())
                    && (lyrics.features != LyricsFeatures::Npy
                        || encoders.choices().lyrics.is_none()),
                "a side with `npy` features takes no encoder",
            ),
            (self.training.epochs > 0, "`training.epochs` must be at least 1"),
        ])
    }
}
