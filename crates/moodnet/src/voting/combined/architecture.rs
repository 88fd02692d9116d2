//! The sizes of the combined network.

use serde::{Deserialize, Serialize};

use crate::recipe::first_broken;
use crate::voting::encoder::SHRINKAGE;

/// How a sequence of steps becomes one vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Pooling {
    /// Their mean, with learned weights.
    Attention,
    /// The last output of each of the LSTM's directions.
    Last,
    /// Their mean.
    Mean,
}

/// A part that the network may do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    /// The two convolutions on the 2D features.
    Cnn,
    /// The bidirectional LSTM after them.
    Lstm,
    /// The dense layers on the 1D features.
    Dense,
}

/// A recipe's `[network]` table. `recipes/chen-li/combined.toml` explains each setting.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CombinedLayers {
    /// The parts that it has.
    pub parts: Vec<Part>,
    /// The kernels of both convolutions.
    pub kernels: usize,
    /// The LSTM's units in each direction.
    pub units: usize,
    /// What follows them.
    pub pooling: Pooling,
    /// The dense layers on the 1D features.
    pub dense: Vec<usize>,
    /// The dense layer that joins the parts.
    pub joint: usize,
    /// The share of each dense layer's outputs that training drops.
    pub dropout: f64,
    /// Whether training may multiply in bfloat16.
    pub mixed_precision: bool,
}

/// The size of the lyrics' input.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct TextSize {
    /// The 1D features.
    pub terms: usize,
    /// The length of a word vector.
    pub dimensions: usize,
    /// The most words that are read.
    pub words: usize,
}

impl TextSize {
    /// A word's row, which must outlast both pools.
    pub(crate) fn columns(self) -> usize {
        self.dimensions.max(SHRINKAGE)
    }
}

/// Everything that decides its shapes, but for its labels.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct CombinedArchitecture {
    /// Its layers.
    pub layers: CombinedLayers,
    /// Whether it has a branch for audio.
    pub listens: bool,
    /// Its lyrics, if it has a branch for them.
    pub text: Option<TextSize>,
}

impl CombinedArchitecture {
    /// The first of its limits that it is past.
    pub fn check(&self) -> Result<(), &'static str> {
        let CombinedLayers {
            ref parts, kernels, units, pooling, ref dense, joint, dropout, ..
        } = self.layers;
        let is_size = |units: &usize| (1..=4096).contains(units);
        first_broken(&[
            (
                parts.contains(&Part::Cnn) || parts.contains(&Part::Lstm),
                "`network.parts` must have \"cnn\", \"lstm\" or both",
            ),
            ((1..=256).contains(&kernels), "`network.kernels` must be from 1 to 256"),
            ((1..=1024).contains(&units), "`network.units` must be from 1 to 1,024"),
            (
                parts.contains(&Part::Lstm) || pooling != Pooling::Last,
                "`network.pooling` can be \"last\" only with an LSTM",
            ),
            (
                (1..=8).contains(&dense.len()) && dense.iter().all(is_size),
                "`network.dense` must list 1 to 8 numbers from 1 to 4,096",
            ),
            (is_size(&joint), "`network.joint` must be from 1 to 4,096"),
            ((0.0..1.0).contains(&dropout), "`network.dropout` must be at least 0 and under 1"),
            (self.listens || self.text.is_some(), "a network needs a branch"),
            (
                self.text.is_none_or(|text| is_size(&text.words)),
                "`vectors.words` must be from 1 to 4,096",
            ),
            (
                self.text.is_none_or(|text| (2..=4096).contains(&text.dimensions)),
                "a word vector has 2 to 4,096 numbers",
            ),
        ])
    }
}
