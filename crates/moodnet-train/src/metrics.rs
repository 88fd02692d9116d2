//! Scores of predictions, with intervals from resampling artists.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

pub(crate) const RESAMPLES: usize = 1000;
const CALIBRATION_BINS: usize = 5;

/// One prediction for one song.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outcome {
    /// The song's position in the corpus, and the repeat.
    pub song: (usize, usize),
    pub group: usize,
    pub truth: usize,
    /// The best class and its score. `None`, which counts as a mistake, if the model gave none.
    pub answer: Option<(usize, f32)>,
}

/// A figure, with its 95% bootstrap interval.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Estimate {
    /// As measured.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

/// One bootstrap sample: as many of the groups as there are, drawn with replacement.
pub(crate) fn redrawn(groups: usize, random: &mut ChaCha8Rng) -> impl Iterator<Item = usize> {
    (0..groups).map(move |_| random.random_range(0..groups))
}

impl Estimate {
    /// `resampled` has the figure for each of [`RESAMPLES`].
    pub(crate) fn new(value: f64, mut resampled: Vec<f64>) -> Self {
        resampled.sort_by(f64::total_cmp);
        Self {
            value,
            low: resampled[RESAMPLES / 40],
            high: resampled[RESAMPLES - 1 - RESAMPLES / 40],
        }
    }

    /// As a decimal, such as "0.73 (0.68 to 0.77)".
    pub fn decimal(self) -> String {
        format!("{:.2} ({:.2} to {:.2})", self.value, self.low, self.high)
    }
}

impl std::fmt::Display for Estimate {
    /// In percent, such as "44.9 (41-49)".
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [value, low, high] = [self.value, self.low, self.high].map(|share| 100.0 * share);
        write!(formatter, "{value:.1} ({low:.0}-{high:.0})")
    }
}

/// How well one label is told.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ClassScore {
    /// The label.
    pub label: String,
    /// How many songs have it.
    pub songs: usize,
    /// The share of its predictions that are right.
    pub precision: Estimate,
    /// The share of its songs that are found.
    pub recall: Estimate,
    /// Their harmonic mean.
    pub f1: Estimate,
}

/// How well some songs are told. Repeats are pooled.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Score {
    /// How many songs.
    pub songs: usize,
    /// How many of them got no answer, and count as mistakes.
    pub unanswered: usize,
    /// The mean F1 of the labels that occur or are predicted.
    pub macro_f1: Estimate,
    /// The share of songs that are right.
    pub accuracy: Estimate,
    /// The mean gap between the best score and the accuracy, over five equally full bins.
    pub calibration_error: f64,
    /// Each label's figures.
    pub classes: Vec<ClassScore>,
    /// Songs by true label (rows) and predicted label, summed over the repeats.
    pub confusion: Vec<Vec<usize>>,
}

impl Score {
    /// `outcomes` holds every song once for each of `repeats`, and is not empty.
    pub(crate) fn of(outcomes: &[Outcome], classes: &[String], repeats: usize, seed: u64) -> Self {
        let mut groups: BTreeMap<usize, Vec<Outcome>> = BTreeMap::new();
        let mut confusion = vec![vec![0; classes.len()]; classes.len()];
        for outcome in outcomes {
            groups.entry(outcome.group).or_default().push(*outcome);
            if let Some((predicted, _)) = outcome.answer {
                confusion[outcome.truth][predicted] += 1;
            }
        }
        let groups: Vec<Vec<Outcome>> = groups.into_values().collect();
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut resample = || {
            Tally::of(
                redrawn(groups.len(), &mut random).flat_map(|group| &groups[group]),
                classes.len(),
            )
        };
        let resamples: Vec<Tally> = (0..RESAMPLES).map(|_| resample()).collect();
        let tally = Tally::of(outcomes, classes.len());
        let estimate = |figure: &dyn Fn(&Tally) -> f64| {
            Estimate::new(figure(&tally), resamples.iter().map(figure).collect())
        };
        let class_score = |(class, label): (usize, &String)| ClassScore {
            label: label.clone(),
            songs: tally.actual[class] / repeats,
            precision: estimate(&|tally| ratio(tally.right[class], tally.predicted[class])),
            recall: estimate(&|tally| ratio(tally.right[class], tally.actual[class])),
            f1: estimate(&|tally| tally.f1(class)),
        };
        let answer = |outcome: &Outcome| {
            outcome.answer.map(|(best, score)| (f64::from(score), f64::from(best == outcome.truth)))
        };
        Self {
            songs: outcomes.len() / repeats,
            unanswered: outcomes
                .iter()
                .filter(|outcome| outcome.answer.is_none())
                .count()
                .div_ceil(repeats),
            macro_f1: estimate(&Tally::macro_f1),
            accuracy: estimate(&|tally| ratio(tally.right.iter().sum(), tally.actual.iter().sum())),
            calibration_error: calibration_error(outcomes.iter().filter_map(answer).collect()),
            classes: classes.iter().enumerate().map(class_score).collect(),
            confusion,
        }
    }
}

/// Counts for each class.
pub(crate) struct Tally {
    actual: Vec<usize>,
    predicted: Vec<usize>,
    right: Vec<usize>,
}

impl Tally {
    pub fn of<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>, classes: usize) -> Self {
        let mut tally =
            Self { actual: vec![0; classes], predicted: vec![0; classes], right: vec![0; classes] };
        for outcome in outcomes {
            tally.actual[outcome.truth] += 1;
            if let Some((predicted, _)) = outcome.answer {
                tally.predicted[predicted] += 1;
                tally.right[predicted] += usize::from(predicted == outcome.truth);
            }
        }
        tally
    }

    fn f1(&self, class: usize) -> f64 {
        ratio(2 * self.right[class], self.actual[class] + self.predicted[class])
    }

    pub fn macro_f1(&self) -> f64 {
        let present =
            (0..self.actual.len()).filter(|&class| self.actual[class] + self.predicted[class] > 0);
        present.clone().map(|class| self.f1(class)).sum::<f64>() / present.count() as f64
    }
}

fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// For scores, each with how far it came true.
pub(crate) fn calibration_error(mut answers: Vec<(f64, f64)>) -> f64 {
    answers.sort_by(|a, b| a.0.total_cmp(&b.0));
    let edge = |bin: usize| bin * answers.len() / CALIBRATION_BINS;
    let gap = |bin: usize| {
        answers[edge(bin)..edge(bin + 1)]
            .iter()
            .map(|(score, right)| score - right)
            .sum::<f64>()
            .abs()
    };
    (0..CALIBRATION_BINS).map(gap).sum::<f64>() / answers.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    use super::*;

    fn names(count: usize) -> Vec<String> {
        (0..count).map(|class| class.to_string()).collect()
    }

    #[test]
    fn figures_agree_with_scikit_learn() {
        let reference: Value =
            serde_json::from_str(include_str!("../tests/reference/sklearn.json")).unwrap();
        let case = &reference["metrics"];
        let pairs: Vec<(usize, usize)> = from_value(case["pairs"].clone()).unwrap();
        let outcome = |(group, &(truth, best))| Outcome {
            song: (0, 0),
            group,
            truth,
            answer: Some((best, 0.5)),
        };
        let score =
            Score::of(&pairs.iter().enumerate().map(outcome).collect::<Vec<_>>(), &names(4), 1, 0);
        let assert_close = |found: Estimate, expected: &Value| {
            assert!(
                (found.value - expected.as_f64().unwrap()).abs() < 1e-9,
                "{found:?} {expected}"
            );
            assert!(found.low <= found.value && found.value <= found.high, "{found:?}");
        };
        assert_close(score.macro_f1, &case["macro_f1"]);
        assert_close(score.accuracy, &case["accuracy"]);
        for (index, class) in score.classes.iter().enumerate() {
            assert_close(class.precision, &case["precision"][index]);
            assert_close(class.recall, &case["recall"][index]);
            assert_close(class.f1, &case["f1"][index]);
        }
        assert_eq!(serde_json::json!(score.confusion), case["confusion"]);
    }

    #[test]
    fn intervals_resample_artists_and_not_songs() {
        let width = |songs_per_artist: usize| {
            let outcome = |song: usize| Outcome {
                song: (song, 0),
                group: song / songs_per_artist,
                truth: 0,
                answer: Some((song / 200, 0.5)),
            };
            let accuracy =
                Score::of(&(0..400).map(outcome).collect::<Vec<_>>(), &names(2), 1, 0).accuracy;
            accuracy.high - accuracy.low
        };
        // The binomial interval is 0.098 wide for 400 independent songs, and 0.31 for 40.
        assert!((width(1) - 0.098).abs() < 0.012 && (width(10) - 0.31).abs() < 0.04);
    }

    #[test]
    fn a_song_without_an_answer_is_a_mistake() {
        let outcomes = [Some((0, 0.9)), None].map(|answer| Outcome {
            song: (0, 0),
            group: 0,
            truth: 0,
            answer,
        });
        let score = Score::of(&outcomes, &names(2), 1, 0);
        assert_eq!((score.unanswered, score.accuracy.value), (1, 0.5));
        assert!((score.calibration_error - 0.1).abs() < 1e-6);
    }
}
