//! Linear classifiers for each modality, and the stacking that joins them.

use moodnet_audio::mean_descriptors;
use serde::{Deserialize, Serialize};

use super::{
    Classify, Embedded, Features, Heard, Linear, LyricsEncoder, Passage, Prediction, Scaler, Sides,
    argmax, softmax,
};
use crate::{Error, LabelKind};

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
    /// The stacking folds' models, whose outputs are averaged. Independent labels and quantities
    /// may share fewer outputs than there are of them.
    pub members: Vec<Linear>,
    /// What they pass on.
    pub output: StackInput,
    /// From that to calibrated logits.
    pub calibration: Linear,
}

impl Side {
    /// Calibrated logits or, for quantities, their values.
    fn outputs(&self, kind: LabelKind, features: &Features) -> Vec<f32> {
        let mut mean = vec![0.0; self.calibration.weights.len() / self.calibration.bias.len()];
        for member in &self.members {
            let output = self.output.of(apply(member, kind, features.iter().copied()));
            mean.iter_mut()
                .zip(output)
                .for_each(|(mean, value)| *mean += value / self.members.len() as f32);
        }
        apply(&self.calibration, kind, (0..).zip(mean))
    }

    /// How much a unit of `input` favours `class` over the others.
    fn pull(&self, input: u32, class: usize) -> f32 {
        let pull = |row: &[f32]| row[class] - row.iter().sum::<f32>() / row.len() as f32;
        self.members.iter().map(|member| pull(member.row(input))).sum()
    }
}

fn apply(layer: &Linear, kind: LabelKind, inputs: impl Iterator<Item = (u32, f32)>) -> Vec<f32> {
    if kind == LabelKind::One { layer.logits(inputs) } else { layer.outputs(inputs) }
}

/// Scores one label set.
#[derive(Clone, Debug)]
pub struct Stack {
    /// How its outputs become scores.
    pub kind: LabelKind,
    /// A classifier for each modality that it was trained on.
    pub sides: Sides<Side>,
    /// From the audio and then the lyrics logits to fused logits.
    pub fusion: Linear,
}

impl Stack {
    /// `None` if the song has no modality that this stack knows.
    pub fn predict(&self, features: &Sides<Features>) -> Option<Prediction> {
        let logits = |side: &Option<Side>, features: &Option<Features>| {
            Some(side.as_ref()?.outputs(self.kind, features.as_ref()?))
        };
        let audio = logits(&self.sides.audio, &features.audio);
        let lyrics = logits(&self.sides.lyrics, &features.lyrics);
        let scores = |outputs: &[f32]| self.kind.scores(outputs);
        let fused = match (&audio, &lyrics) {
            (Some(audio), Some(lyrics)) => scores(&apply(
                &self.fusion,
                self.kind,
                (0..).zip(audio.iter().chain(lyrics).copied()),
            )),
            (Some(only), None) | (None, Some(only)) => scores(only),
            (None, None) => return None,
        };
        let sides =
            Sides { audio: audio.as_deref().map(scores), lyrics: lyrics.as_deref().map(scores) };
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
    /// Pretrained encoders, whose inputs come after the others.
    pub embedded: Sides<Embedded>,
    /// In the order of the heads.
    pub stacks: Vec<Stack>,
}

impl Stacked {
    /// The classifiers' input for a song's mean descriptors and its embedding, if they listen.
    pub fn audio_inputs(&self, descriptors: &[f32], embedding: &[f32]) -> Option<Features> {
        let mut inputs = self.audio.as_ref()?.encode_with_sizes(descriptors);
        if let Some(embedded) = &self.embedded.audio {
            inputs.extend(embedded.encode(embedding, inputs.len()));
        }
        Some(inputs)
    }

    /// The same for some words, their song's shape and their embedding, if they read.
    pub fn lyrics_inputs(
        &self,
        words: &[String],
        song_shape: &[f32],
        embedding: &[f32],
    ) -> Option<Features> {
        let encoder = self.lyrics.as_ref()?;
        let mut inputs = encoder.encode(words, song_shape);
        if let Some(embedded) = &self.embedded.lyrics {
            inputs.extend(embedded.encode(embedding, encoder.width()));
        }
        Some(inputs)
    }
}

impl Classify for Stacked {
    type Lyrics = Features;

    fn encode_lyrics(&self, passage: Passage<'_>) -> Result<Option<Features>, Error> {
        Ok(self.lyrics_inputs(&passage.lines.concat(), passage.song_shape, passage.embedding))
    }

    fn predict(
        &self,
        Heard { segments, embedding }: Heard<'_>,
        lyrics: Option<&Features>,
    ) -> Result<Vec<Option<Prediction>>, Error> {
        let descriptors = (!segments.is_empty()).then(|| mean_descriptors(segments));
        let audio = descriptors.and_then(|descriptors| self.audio_inputs(&descriptors, embedding));
        let features = Sides { audio, lyrics: lyrics.cloned() };
        Ok(self.stacks.iter().map(|stack| stack.predict(&features)).collect())
    }

    /// The words that pull hardest towards the lyrics' best label in the first set that reads them.
    fn strongest_words(&self, lyrics: &Features) -> Option<Vec<String>> {
        let vocabulary = &self.lyrics.as_ref()?.vocabulary;
        let side = self
            .stacks
            .iter()
            .filter(|stack| stack.kind == LabelKind::One)
            .find_map(|stack| stack.sides.lyrics.as_ref())?;
        let best = argmax(&side.outputs(LabelKind::One, lyrics));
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
