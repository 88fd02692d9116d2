//! The inputs that a song's prediction takes: each side alone, and both together.

use super::{Prediction, Sides};

pub(crate) struct Views {
    /// Which of the song's audio inputs goes with which of its texts.
    pub picks: Vec<Sides<usize>>,
    /// The positions of the picks that give each side's scores, and the fused ones.
    sides: Sides<Vec<usize>>,
    fused: Vec<usize>,
}

impl Views {
    /// For this many inputs of each side. `None` if there are none at all.
    pub fn new(sounds: usize, texts: usize) -> Option<Self> {
        let mut picks = Vec::new();
        let mut view = |sounds: usize, texts: usize| -> Vec<usize> {
            let (first, each) = (picks.len(), |count: usize| {
                (0..count.max(1)).map(move |index| (count > 0).then_some(index))
            });
            picks.extend(
                each(sounds)
                    .flat_map(|audio| each(texts).map(move |lyrics| Sides { audio, lyrics })),
            );
            (first..picks.len()).collect()
        };
        let sides = Sides {
            audio: (sounds > 0).then(|| view(sounds, 0)),
            lyrics: (texts > 0).then(|| view(0, texts)),
        };
        let fused = if sounds > 0 && texts > 0 {
            view(sounds, texts)
        } else {
            sides.iter().next()?.clone()
        };
        Some(Self { picks, sides, fused })
    }

    /// `scores` turns some picks' positions into one answer.
    pub fn prediction(&self, scores: impl Fn(&[usize]) -> Vec<f32>) -> Prediction {
        Prediction {
            fused: scores(&self.fused),
            sides: self.sides.as_ref().map(|picks| scores(picks)),
        }
    }
}
