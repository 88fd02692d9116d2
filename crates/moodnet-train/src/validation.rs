//! What held-back songs decide: the best epoch, and how sure the scores are.

use moodnet::LabelKind;
use moodnet::model::{Classifier, Head, Plane, QUADRANTS, argmax};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::lesson::Target;
use crate::metrics::{Outcome, Tally};
use crate::song::Song;
use crate::{Corpus, FeatureCache, TrainError};

/// Logits are scaled by one of the quarter powers of 2 from 1/32 to 8.
const QUARTER_POWERS: std::ops::RangeInclusive<i8> = -20..=12;
/// Up to 2, where there are too few songs to be surer than that.
const CAUTIOUS_POWER: i8 = 4;
const SONGS_FOR_ANY_POWER: usize = 200;

/// The figures of one pass over the training songs.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Epoch {
    /// The batches' mean loss.
    pub training_loss: f64,
    /// The share of labels that they got right, with dropout on.
    pub training_accuracy: f64,
    /// The loss on the validation songs, if there are any.
    pub validation_loss: Option<f64>,
    /// Their macro-F1, averaged over the label sets.
    pub validation_macro_f1: Option<f64>,
}

impl Epoch {
    /// The epoch that is kept: that of the best macro-F1, then of the lowest loss, and else the last.
    pub fn best(curve: &[Self]) -> usize {
        let rank = |index: usize| {
            (curve[index].validation_macro_f1, curve[index].validation_loss.map(|loss| -loss))
        };
        (0..curve.len()).fold(0, |best, index| if rank(index) >= rank(best) { index } else { best })
    }
}

/// The true class and the scores of each validation song, for one label set.
pub(crate) struct Validation<'a> {
    target: &'a Target,
    songs: Vec<(usize, Vec<f32>)>,
}

impl<'a> Validation<'a> {
    /// One for each label set.
    pub fn empty(targets: &'a [Target]) -> Vec<Self> {
        targets.iter().map(|target| Self { target, songs: Vec::new() }).collect()
    }

    /// Adds the answers of a classifier that has not seen these songs.
    pub fn add(
        sets: &mut [Self],
        songs: &[Song<'_>],
        classifier: &Classifier,
        cache: &FeatureCache,
    ) -> Result<(), TrainError> {
        let predictions: Vec<_> = songs
            .par_iter()
            .map(|song| song.predict(classifier, cache))
            .collect::<Result<_, _>>()?;
        for (song, heads) in songs.iter().zip(predictions) {
            for (set, prediction) in sets.iter_mut().zip(heads) {
                set.songs.extend(
                    song.example.labels[set.target.set].map(|class| (class, prediction.fused)),
                );
            }
        }
        Ok(())
    }

    /// Scales the classifier's scores to these songs, and gives its heads.
    pub fn calibrate(
        sets: &[Self],
        classifier: &mut Classifier,
        corpus: &Corpus,
    ) -> Result<Vec<Head>, TrainError> {
        let head = |(head, validation): (usize, &Self)| {
            let (set, (factor, scores)) =
                (&corpus.label_sets[validation.target.set], validation.best_factor());
            classifier.sharpen(head, factor)?;
            let plane = (set.classes == QUADRANTS).then(|| Plane::fit(&scores));
            Ok(Head {
                name: set.name.clone(),
                kind: LabelKind::One,
                classes: set.classes.clone(),
                plane,
            })
        };
        sets.iter().enumerate().map(head).collect()
    }

    /// The summed loss and the mean macro-F1 of the label sets that have songs here.
    pub fn figures(sets: &[Self]) -> Option<(f64, f64)> {
        let sets: Vec<&Self> = sets.iter().filter(|set| !set.songs.is_empty()).collect();
        let macro_f1 = sets.iter().map(|set| set.macro_f1()).sum::<f64>() / sets.len() as f64;
        (!sets.is_empty()).then(|| (sets.iter().map(|set| set.loss(1.0)).sum(), macro_f1))
    }

    /// The factor on the logits that gives the lowest loss (Guo et al. 2017), and the scores with it.
    fn best_factor(&self) -> (f64, Vec<Vec<f32>>) {
        let factors = QUARTER_POWERS
            .filter(|power| *power <= CAUTIOUS_POWER || self.songs.len() >= SONGS_FOR_ANY_POWER)
            .map(|power| (f64::from(power) / 4.0).exp2())
            .filter(|_| !self.songs.is_empty());
        let factor = factors.min_by(|a, b| self.loss(*a).total_cmp(&self.loss(*b))).unwrap_or(1.0);
        let scores = |(_, scores): &(usize, Vec<f32>)| {
            rescaled(scores, factor).iter().map(|score| *score as f32).collect()
        };
        (factor, self.songs.iter().map(scores).collect())
    }

    fn loss(&self, factor: f64) -> f64 {
        let weight = |class: usize| f64::from(self.target.weights[class]);
        let losses = self
            .songs
            .iter()
            .map(|(class, scores)| -weight(*class) * rescaled(scores, factor)[*class].ln());
        losses.sum::<f64>() / self.songs.iter().map(|(class, _)| weight(*class)).sum::<f64>()
    }

    fn macro_f1(&self) -> f64 {
        let outcome = |(truth, scores): &(usize, Vec<f32>)| Outcome {
            song: (0, 0),
            group: 0,
            truth: *truth,
            answer: Some((argmax(scores), 0.0)),
        };
        Tally::of(&self.songs.iter().map(outcome).collect::<Vec<_>>(), self.target.weights.len())
            .macro_f1()
    }
}

/// The probabilities that the logits times `factor` would give.
fn rescaled(scores: &[f32], factor: f64) -> Vec<f64> {
    let odds = scores.iter().map(|score| f64::from(score.max(f32::MIN_POSITIVE)).powf(factor));
    let total: f64 = odds.clone().sum();
    odds.map(|odds| odds / total).collect()
}
