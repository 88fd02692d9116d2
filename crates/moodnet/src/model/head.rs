//! One label set's classifiers and the stacking that joins them.

use serde::{Deserialize, Serialize};

use super::{Features, Linear, Plane, Sides, argmax, softmax};

/// What a classifier passes on to the stacking layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StackInput {
    /// Its best class, one-hot, as in Chen and Li.
    Labels,
    /// Its probabilities.
    Probabilities,
    /// Its logits, which lets linear fold models be averaged into one.
    Logits,
}

impl StackInput {
    /// Converts a classifier's logits.
    pub fn of(self, logits: Vec<f32>) -> Vec<f32> {
        match self {
            Self::Labels => {
                let best = argmax(&logits);
                (0..logits.len()).map(|class| f32::from(class == best)).collect()
            }
            Self::Probabilities => softmax(&logits),
            Self::Logits => logits,
        }
    }
}

/// One modality's classifier for one label set.
#[derive(Clone, Debug)]
pub struct Side {
    /// The stacking folds' models, whose outputs are averaged.
    pub members: Vec<Linear>,
    /// What they pass on.
    pub output: StackInput,
    /// From that to calibrated logits.
    pub calibration: Linear,
}

impl Side {
    fn logits(&self, features: &Features) -> Vec<f32> {
        let mut mean = vec![0.0; self.calibration.bias.len()];
        for member in &self.members {
            let output = self.output.of(member.logits(features.iter().copied()));
            mean.iter_mut()
                .zip(output)
                .for_each(|(mean, value)| *mean += value / self.members.len() as f32);
        }
        self.calibration.logits((0..).zip(mean))
    }

    /// How much a unit of `input` favours `class` over the others.
    pub(crate) fn pull(&self, input: u32, class: usize) -> f32 {
        let pull = |row: &[f32]| row[class] - row.iter().sum::<f32>() / row.len() as f32;
        self.members.iter().map(|member| pull(member.row(input))).sum()
    }
}

/// Scores one label set.
#[derive(Clone, Debug)]
pub struct Head {
    /// The label set's name, such as `mood`.
    pub name: String,
    /// Its labels.
    pub classes: Vec<String>,
    /// A classifier for each modality that it was trained on.
    pub sides: Sides<Side>,
    /// From the audio and then the lyrics logits to fused logits.
    pub fusion: Linear,
    /// Gives valence and energy, if the classes are the four quadrants.
    pub plane: Option<Plane>,
}

/// A probability for each class.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// From everything that the song has.
    pub fused: Vec<f32>,
    /// From each modality alone.
    pub sides: Sides<Vec<f32>>,
}

impl Head {
    /// `None` if the song has no modality that this head knows.
    pub fn predict(&self, features: &Sides<Features>) -> Option<Prediction> {
        let logits = |side: &Option<Side>, features: &Option<Features>| {
            Some(side.as_ref()?.logits(features.as_ref()?))
        };
        let audio = logits(&self.sides.audio, &features.audio);
        let lyrics = logits(&self.sides.lyrics, &features.lyrics);
        let fused = match (&audio, &lyrics) {
            (Some(audio), Some(lyrics)) => {
                softmax(&self.fusion.logits((0..).zip(audio.iter().chain(lyrics).copied())))
            }
            (Some(only), None) | (None, Some(only)) => softmax(only),
            (None, None) => return None,
        };
        let sides =
            Sides { audio: audio.as_deref().map(softmax), lyrics: lyrics.as_deref().map(softmax) };
        Some(Prediction { fused, sides })
    }
}
