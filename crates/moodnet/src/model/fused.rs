//! Any models of audio and of lyrics, joined by their answers.

use serde::{Deserialize, Serialize};

use super::{
    Classify, Heard, Linear, Model, Passage, Prediction, Sides, StackInput, mean_row, softmax,
};
use crate::Error;

/// The ways to join the two sides' answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum JointKind {
    /// A linear mix of the probabilities.
    Decision,
    /// A softmax layer that was trained on out-of-fold outputs.
    Stacking,
    /// For quadrants: energy from the audio and valence from the lyrics (Yang et al. 2008).
    Lfsm,
}

/// Joins the answers for one label set.
#[derive(Clone, Debug)]
pub enum Joint {
    /// The audio's share of a mix of the probabilities.
    Decision(f32),
    /// What the members pass on, and the layer on the audio's and then the lyrics' mean of that.
    Stacking(StackInput, Linear),
    /// Late fusion by subtask merging. The classes are [`QUADRANTS`](super::QUADRANTS).
    Lfsm,
}

/// One label set's probabilities from each member of one side.
pub type Opinions = Vec<Vec<f32>>;

impl Joint {
    /// What one or more members pass on to a stacking layer.
    pub fn passed_on(input: StackInput, opinions: &[Vec<f32>]) -> Vec<f32> {
        let output = |scores: &Vec<f32>| {
            // The floor keeps one member that is far too sure from deciding alone.
            let logits: Vec<f32> = scores.iter().map(|score| score.max(1e-6).ln()).collect();
            let mean = logits.iter().sum::<f32>() / logits.len() as f32;
            input.of(logits.iter().map(|logit| logit - mean).collect())
        };
        mean(&opinions.iter().map(output).collect::<Vec<_>>())
    }

    /// A song with one side gets that side's mean answer, and one with neither `None`.
    pub fn predict(&self, opinions: Sides<&Opinions>) -> Option<Prediction> {
        let [audio, lyrics] =
            opinions.both().map(|side| side.filter(|members| !members.is_empty()));
        let sides = Sides { audio, lyrics }.map(|members| mean(members));
        let fused = match (self, audio.zip(lyrics), sides.audio.as_ref().zip(sides.lyrics.as_ref()))
        {
            (Self::Stacking(input, layer), Some((audio, lyrics)), _) => {
                softmax(&layer.logits((0..).zip(
                    [audio, lyrics].into_iter().flat_map(|side| Self::passed_on(*input, side)),
                )))
            }
            (Self::Decision(share), _, Some((audio, lyrics))) => audio
                .iter()
                .zip(lyrics)
                .map(|(audio, lyrics)| share * audio + (1.0 - share) * lyrics)
                .collect(),
            (Self::Lfsm, _, Some((audio, lyrics))) => {
                let [high, low] = [audio[0] + audio[1], audio[2] + audio[3]];
                let [positive, negative] = [lyrics[0] + lyrics[3], lyrics[1] + lyrics[2]];
                vec![high * positive, high * negative, low * negative, low * positive]
            }
            _ => sides.iter().next()?.clone(),
        };
        Some(Prediction { fused, sides })
    }
}

fn mean(rows: &[Vec<f32>]) -> Vec<f32> {
    mean_row(&rows.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

/// The fold models of each side, and their joints.
#[derive(Clone, Debug)]
pub struct Fused {
    /// Models of the audio alone, which all take the same features.
    pub audio: Vec<Model>,
    /// Models of the lyrics alone.
    pub lyrics: Vec<Model>,
    /// The name and joint of each head.
    pub joints: Vec<(String, Joint)>,
}

impl Fused {
    /// For each head, what `predict` gives for each of the members that answer it.
    pub fn opinions<E>(
        &self,
        members: &[Model],
        predict: impl Fn(&Model) -> Result<Vec<Option<Prediction>>, E>,
    ) -> Result<Vec<Opinions>, E> {
        let mut opinions = vec![Vec::new(); self.joints.len()];
        for member in members {
            for (head, prediction) in member.heads.iter().zip(predict(member)?) {
                if let Some(index) = self.joints.iter().position(|(name, _)| *name == head.name) {
                    opinions[index].extend(prediction.map(|prediction| prediction.fused));
                }
            }
        }
        Ok(opinions)
    }

    /// Each head's prediction from those of both sides.
    pub fn join(&self, audio: &[Opinions], lyrics: &[Opinions]) -> Vec<Option<Prediction>> {
        let predict = |(head, (_, joint)): (usize, &(String, Joint))| {
            joint.predict(Sides { audio: audio.get(head), lyrics: lyrics.get(head) })
        };
        self.joints.iter().enumerate().map(predict).collect()
    }
}

impl Classify for Fused {
    type Lyrics = Vec<Opinions>;

    fn encode_lyrics(&self, passage: Passage<'_>) -> Result<Option<Self::Lyrics>, Error> {
        self.opinions(&self.lyrics, |member| {
            member.classifier.predict(Heard::default(), Some(passage))
        })
        .map(Some)
    }

    fn predict(
        &self,
        sound: Heard<'_>,
        lyrics: Option<&Self::Lyrics>,
    ) -> Result<Vec<Option<Prediction>>, Error> {
        let audio = self.opinions(&self.audio, |member| member.classifier.predict(sound, None))?;
        Ok(self.join(&audio, lyrics.map_or(&[], Vec::as_slice)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::argmax;

    #[test]
    fn each_joint_does_what_its_name_says() {
        let (angry, relaxed) = (
            vec![vec![0.1, 0.7, 0.1, 0.1]],
            vec![vec![0.0, 0.0, 0.1, 0.9], vec![0.0, 0.2, 0.1, 0.7]],
        );
        let both = Sides { audio: Some(&angry), lyrics: Some(&relaxed) };
        let close = |found: Vec<f32>, expected: [f32; 4]| {
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{found:?}");
        };
        close(Joint::Decision(0.25).predict(both).unwrap().fused, [0.025, 0.25, 0.1, 0.625]);
        close(Joint::Lfsm.predict(both).unwrap().fused, [0.64, 0.16, 0.04, 0.16]);
        close(
            Joint::passed_on(StackInput::Labels, &[angry.clone(), relaxed.clone()].concat()),
            [0.0, 1.0 / 3.0, 0.0, 2.0 / 3.0],
        );

        let mut layer = Linear { weights: vec![0.0; 32], bias: vec![0.0; 4] };
        layer.weights[(4 + 3) * 4 + 2] = 1.0;
        let stacking = Joint::Stacking(StackInput::Labels, layer);
        assert_eq!(argmax(&stacking.predict(both).unwrap().fused), 2);
        assert_eq!(
            stacking.predict(Sides { lyrics: Some(&Vec::new()), ..both }).unwrap().fused,
            angry[0]
        );
        assert!(stacking.predict(Sides::default()).is_none());
    }
}
