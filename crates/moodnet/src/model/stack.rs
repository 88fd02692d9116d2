//! Linear classifiers for each modality, and the stacking that joins them.

use moodnet_audio::{Segment, mean_descriptors};
use serde::{Deserialize, Serialize};

use super::{
    Classify, Features, Linear, LyricsEncoder, Prediction, Scaler, Sides, argmax, softmax,
};
use crate::Error;

const REPORTED_WORDS: usize = 6;
/// Words that over half of all songs have, such as "the", explain nothing.
const MIN_REPORTED_IDF: f32 = 1.7;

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
    fn pull(&self, input: u32, class: usize) -> f32 {
        let pull = |row: &[f32]| row[class] - row.iter().sum::<f32>() / row.len() as f32;
        self.members.iter().map(|member| pull(member.row(input))).sum()
    }
}

/// Scores one label set.
#[derive(Clone, Debug)]
pub struct Stack {
    /// A classifier for each modality that it was trained on.
    pub sides: Sides<Side>,
    /// From the audio and then the lyrics logits to fused logits.
    pub fusion: Linear,
}

impl Stack {
    /// `None` if the song has no modality that this stack knows.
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

/// Feature encoders, and a [`Stack`] for each of a model's heads.
#[derive(Clone, Debug)]
pub struct Stacked {
    /// Standardises audio descriptors. `None` if no stack listens to audio.
    pub audio: Option<Scaler>,
    /// Encodes lyrics. `None` if no stack reads them.
    pub lyrics: Option<LyricsEncoder>,
    /// In the order of the heads.
    pub stacks: Vec<Stack>,
}

impl Classify for Stacked {
    type Lyrics = Features;

    fn encode_lyrics(
        &self,
        lines: &[Vec<String>],
        song_shape: &[f32],
    ) -> Result<Option<Features>, Error> {
        Ok(self.lyrics.as_ref().map(|encoder| encoder.encode_passage(&lines.concat(), song_shape)))
    }

    fn predict(
        &self,
        segments: &[Segment],
        lyrics: Option<&Features>,
    ) -> Result<Vec<Option<Prediction>>, Error> {
        let scaler = self.audio.as_ref().filter(|_| !segments.is_empty());
        let audio = scaler.map(|scaler| scaler.encode_with_sizes(&mean_descriptors(segments)));
        let features = Sides { audio, lyrics: lyrics.cloned() };
        Ok(self.stacks.iter().map(|stack| stack.predict(&features)).collect())
    }

    /// The words that pull hardest towards the lyrics' best label in the first set that reads them.
    fn strongest_words(&self, lyrics: &Features) -> Option<Vec<String>> {
        let vocabulary = &self.lyrics.as_ref()?.vocabulary;
        let side = self.stacks.iter().find_map(|stack| stack.sides.lyrics.as_ref())?;
        let best = argmax(&side.logits(lyrics));
        let is_telling = |word: u32| {
            vocabulary.idf().get(word as usize).is_some_and(|idf| *idf >= MIN_REPORTED_IDF)
        };
        let telling = lyrics.iter().filter(|(word, _)| is_telling(*word));
        let mut pulls: Vec<(f32, u32)> =
            telling.map(|&(word, weight)| (weight * side.pull(word, best), word)).collect();
        pulls.sort_by(|a, b| b.0.total_cmp(&a.0));
        let strongest = pulls.iter().take(REPORTED_WORDS).filter(|(pull, _)| *pull > 0.0);
        Some(strongest.map(|(_, word)| vocabulary.words()[*word as usize].clone()).collect())
    }
}
