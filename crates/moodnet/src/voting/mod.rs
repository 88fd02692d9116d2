//! Chen and Li's classifiers, which judge each clip of a song and let the clips vote. See `docs/chen-li.md`.

mod combined;
mod encoder;
mod forest;
mod svm;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::model::{
    Classify, Features, Heard, Passage, Prediction, Sides, Views, argmax, mean_row, softmax,
};
use crate::network::finite_rows;
pub use combined::{Combined, CombinedArchitecture, CombinedLayers, Part, Pooling, TextSize};
pub use encoder::Encoder;
pub use forest::{Forest, Node};
pub use svm::{Probe, SupportVector, Svm};

/// What each clip or line gives to the song's scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Vote {
    /// A vote for its best label. The scores are still the mean probabilities, which do not depend on
    /// the number of voters and which settle ties, but the winner gets the highest of them.
    Labels,
    /// Its probabilities.
    Probabilities,
}

impl Vote {
    /// The song's scores, from one or more voters' probabilities.
    pub fn count(self, voters: &[&[f32]]) -> Vec<f32> {
        let mut scores = mean_row(voters);
        if self == Self::Labels {
            let mut tally = scores.clone();
            for voter in voters {
                tally[argmax(voter)] += 1.0;
            }
            let highest = argmax(&scores);
            scores.swap(highest, argmax(&tally));
        }
        scores
    }
}

/// What judges a clip or a line.
#[derive(Clone, Debug)]
pub enum Voter {
    /// A support vector machine for each head.
    Svms(Vec<Svm>),
    /// A random forest for each head.
    Forests(Vec<Forest>),
    /// The combined network, or one of its parts.
    Network(Box<Combined>),
}

/// A voter with its inputs' encoder.
#[derive(Clone, Debug)]
pub struct Voting {
    /// Makes its inputs.
    pub encoder: Encoder,
    /// Judges them.
    pub voter: Voter,
    /// How its answers become one.
    pub vote: Vote,
    /// For each head, the power that calibrates the scores.
    pub sharpness: Vec<f32>,
}

impl Voting {
    /// Each head's prediction, from the values of a song's clips, its words by line and its two
    /// embeddings. Empty if it uses neither side.
    pub fn predict_song(
        &self,
        clips: &[&[f32]],
        lines: Option<&[Vec<String>]>,
        embeddings: [&[f32]; 2],
    ) -> Result<Vec<Prediction>, Error> {
        let clips = if self.encoder.audio.is_some() { clips } else { &[] };
        let texts = lines.map_or(Vec::new(), |lines| self.encoder.texts(lines));
        let Some(views) = Views::new(clips.len(), texts.len()) else { return Ok(Vec::new()) };
        let rows = || -> Vec<Features> {
            let row = |pick: &Sides<usize>| {
                self.encoder.full_row(
                    pick.audio.map(|clip| clips[clip]),
                    pick.lyrics.map(|text| &texts[text][..]),
                    embeddings,
                )
            };
            views.picks.iter().map(row).collect()
        };
        let heads: Vec<Vec<Vec<f32>>> = match &self.voter {
            Voter::Svms(svms) => {
                let rows = rows();
                svms.iter()
                    .map(|svm| {
                        rows.iter().map(|row| svm.scores(row, self.encoder.width())).collect()
                    })
                    .collect()
            }
            Voter::Forests(forests) => {
                let rows = rows();
                forests
                    .iter()
                    .map(|forest| rows.iter().map(|row| forest.scores(row)).collect())
                    .collect()
            }
            Voter::Network(network) => {
                let logits = network.predict(
                    &self.encoder,
                    clips,
                    texts.first().map(Vec::as_slice),
                    &views.picks,
                )?;
                let scores =
                    |logits| Ok(finite_rows(logits)?.iter().map(|row| softmax(row)).collect());
                logits.iter().map(scores).collect::<Result<_, Error>>()?
            }
        };
        let predict = |(scores, sharpness): (&Vec<Vec<f32>>, &f32)| {
            views.prediction(|picks| {
                let counted = self
                    .vote
                    .count(&picks.iter().map(|&pick| &scores[pick][..]).collect::<Vec<_>>());
                softmax(
                    &counted
                        .iter()
                        .map(|score| sharpness * score.max(f32::MIN_POSITIVE).ln())
                        .collect::<Vec<_>>(),
                )
            })
        };
        Ok(heads.iter().zip(&self.sharpness).map(predict).collect())
    }
}

impl Classify for Voting {
    /// The words by line, and the embedding.
    type Lyrics = (Vec<Vec<String>>, Vec<f32>);

    fn encode_lyrics(&self, passage: Passage<'_>) -> Result<Option<Self::Lyrics>, Error> {
        Ok(self
            .encoder
            .terms
            .as_ref()
            .map(|_| (passage.lines.to_vec(), passage.embedding.to_vec())))
    }

    fn predict(
        &self,
        sound: Heard<'_>,
        lyrics: Option<&Self::Lyrics>,
    ) -> Result<Vec<Option<Prediction>>, Error> {
        let clips: Vec<&[f32]> = sound.segments.iter().map(|segment| &segment.values[..]).collect();
        let (lines, embedding) =
            lyrics.map(|(lines, embedding)| (&lines[..], &embedding[..])).unzip();
        let embeddings = [sound.embedding, embedding.unwrap_or_default()];
        Ok(self.predict_song(&clips, lines, embeddings)?.into_iter().map(Some).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn most_votes_win_however_sure_the_rest_are_and_probabilities_settle_a_tie() {
        let (weak, sure): (&[f32], &[f32]) = (&[0.51, 0.49], &[0.0, 1.0]);
        assert_eq!(argmax(&Vote::Labels.count(&[weak, weak, sure])), 0);
        assert_eq!(argmax(&Vote::Probabilities.count(&[weak, weak, sure])), 1);
        assert_eq!(argmax(&Vote::Labels.count(&[weak, sure])), 1);
        assert_eq!(Vote::Labels.count(&[weak]), weak);
        assert!((Vote::Labels.count(&[weak, weak, sure]).iter().sum::<f32>() - 1.0).abs() < 1e-6);
    }
}
