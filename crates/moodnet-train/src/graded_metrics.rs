//! Scores of independent labels and of quantities, with intervals from resampling artists.
//!
//! Songs are compared only with those of the same run. A fold with many songs of a label leaves its
//! model a low base rate, so across folds even a model that knows nothing would score under chance.

use std::collections::BTreeMap;

use moodnet::LabelKind;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Estimate;
use crate::metrics::{RESAMPLES, calibration_error, redrawn};

/// One prediction for one song.
#[derive(Clone, Debug)]
pub(crate) struct GradedOutcome {
    pub group: usize,
    /// Which model made it.
    pub run: usize,
    /// Each label's true value and its score. Either is NaN if it is not known.
    pub labels: Vec<(f32, f32)>,
}

/// What a label is measured by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// For a label that holds or not: how often a song with it outscores one without. Chance is 0.5.
    Auc,
    /// For a share or a quantity: Pearson's r. Chance is 0.
    Correlation,
}

impl Measure {
    /// Its name for people.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auc => "AUC",
            Self::Correlation => "correlation",
        }
    }
}

/// How well one independent label or quantity is told.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct LabelScore {
    /// The label.
    pub label: String,
    /// For AUC, how many songs have it; else how many have a value.
    pub songs: usize,
    /// The measure's value.
    #[serde(flatten)]
    pub score: Estimate,
    /// The mean distance between the score and the true value.
    pub mean_error: f64,
}

/// How well a set of them is told. Repeats are pooled.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct GradedScore {
    /// How many songs.
    pub songs: usize,
    /// What each label is measured by.
    pub measure: Measure,
    /// The labels' mean.
    pub mean: Estimate,
    /// For independent labels, the mean gap between scores and truth over five equally full bins.
    pub calibration_error: Option<f64>,
    /// The figures of each label that varies among the songs.
    pub classes: Vec<LabelScore>,
}

struct Point {
    score: f64,
    truth: f64,
    /// Its position among the groups.
    group: usize,
    run: usize,
}

impl GradedScore {
    /// `None` if no label varies among the songs.
    pub(crate) fn of(
        outcomes: &[GradedOutcome],
        kind: LabelKind,
        labels: &[String],
        repeats: usize,
        seed: u64,
    ) -> Option<Self> {
        let mut groups: BTreeMap<usize, usize> =
            outcomes.iter().map(|outcome| (outcome.group, 0)).collect();
        groups.values_mut().zip(0..).for_each(|(position, next)| *position = next);
        let points = |label: usize| {
            let point = |outcome: &GradedOutcome| Point {
                score: outcome.labels[label].1.into(),
                truth: outcome.labels[label].0.into(),
                group: groups[&outcome.group],
                run: outcome.run,
            };
            let mut points: Vec<Point> = outcomes
                .iter()
                .map(point)
                .filter(|point| !(point.score + point.truth).is_nan())
                .collect();
            points.sort_by(|a, b| a.run.cmp(&b.run).then(a.score.total_cmp(&b.score)));
            points
                .iter()
                .any(|point| point.truth.total_cmp(&points[0].truth).is_ne())
                .then_some((&labels[label], points))
        };
        let varied: Vec<(&String, Vec<Point>)> = (0..labels.len()).filter_map(points).collect();
        let all = || varied.iter().flat_map(|(_, points)| points);
        let is_binary = kind == LabelKind::Many && all().all(|point| point.truth.fract() == 0.0);
        let measure = |points: &[Point], counts: &[f32]| {
            let runs = points.chunk_by(|a, b| a.run == b.run).map(|run| {
                run.iter().map(|point| (point.score, point.truth, f64::from(counts[point.group])))
            });
            if is_binary { area_under_curve(runs) } else { correlation(runs) }
        };
        let resample = |index: usize| -> Vec<f64> {
            let (mut random, mut counts) =
                (ChaCha8Rng::seed_from_u64(seed), vec![0.0; groups.len()]);
            random.set_stream(index as u64);
            redrawn(groups.len(), &mut random).for_each(|group| counts[group] += 1.0);
            varied.iter().map(|(_, points)| measure(points, &counts)).collect()
        };
        let resamples: Vec<Vec<f64>> = (0..RESAMPLES).into_par_iter().map(resample).collect();
        let label_score = |(index, (label, points)): (usize, &(&String, Vec<Point>))| LabelScore {
            label: (*label).clone(),
            songs: points.iter().filter(|point| !is_binary || point.truth > 0.0).count() / repeats,
            score: Estimate::new(
                measure(points, &vec![1.0; groups.len()]),
                resamples.iter().map(|values| values[index]).collect(),
            ),
            mean_error: points.iter().map(|point| (point.score - point.truth).abs()).sum::<f64>()
                / points.len() as f64,
        };
        let classes: Vec<LabelScore> = varied.iter().enumerate().map(label_score).collect();
        let mean = |values: &Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
        (!classes.is_empty()).then(|| Self {
            songs: outcomes.len() / repeats,
            measure: if is_binary { Measure::Auc } else { Measure::Correlation },
            mean: Estimate::new(
                mean(&classes.iter().map(|class| class.score.value).collect()),
                resamples.iter().map(mean).collect(),
            ),
            calibration_error: (kind == LabelKind::Many).then(|| {
                calibration_error(all().map(|point| (point.score, point.truth)).collect())
            }),
            classes,
        })
    }
}

/// Each run has scores in rising order, each with a truth of 0 or 1 and a weight. A tie counts half.
fn area_under_curve(runs: impl Iterator<Item = impl Iterator<Item = (f64, f64, f64)>>) -> f64 {
    let (mut wins, mut pairs) = (0.0, 0.0);
    for points in runs {
        let (mut positives, mut negatives) = (0.0, 0.0);
        let (mut last, mut tied_positives, mut tied_negatives) = (f64::MIN, 0.0, 0.0);
        for (score, truth, weight) in points.chain([(f64::INFINITY, 0.0, 0.0)]) {
            if score > last {
                wins += tied_positives * (negatives + tied_negatives / 2.0);
                (positives, negatives) = (positives + tied_positives, negatives + tied_negatives);
                (last, tied_positives, tied_negatives) = (score, 0.0, 0.0);
            }
            tied_positives += truth * weight;
            tied_negatives += (1.0 - truth) * weight;
        }
        pairs += positives * negatives;
    }
    if pairs > 0.0 { wins / pairs } else { 0.5 }
}

/// Pearson's r of pairs, each with a weight, around each run's own means. Zero if either side never varies.
pub(crate) fn correlation(
    runs: impl IntoIterator<Item = impl Iterator<Item = (f64, f64, f64)> + Clone>,
) -> f64 {
    let mut moments = [0.0; 3];
    for points in runs {
        let sums = |start: [f64; 3], term: &dyn Fn(f64, f64) -> [f64; 3]| {
            points.clone().fold(start, |sums, (a, b, weight)| {
                let terms = term(a, b);
                std::array::from_fn(|index| sums[index] + weight * terms[index])
            })
        };
        let [count, first, second] = sums([f64::MIN_POSITIVE, 0.0, 0.0], &|a, b| [1.0, a, b]);
        moments = sums(moments, &|a, b| {
            let (a, b) = (a - first / count, b - second / count);
            [a * b, a * a, b * b]
        });
    }
    let [product, first, second] = moments;
    if first * second > 0.0 { product / (first * second).sqrt() } else { 0.0 }
}

/// Each value's place in rising order. Equal values share their mean place.
pub(crate) fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        (sorted.partition_point(|other| other < value)
            + sorted.partition_point(|other| other <= value)) as f64
            / 2.0
    };
    values.iter().map(rank).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    use super::*;

    #[test]
    fn a_run_s_base_rate_does_not_count() {
        let runs = || {
            [[(0.2, 1.0), (0.2, 1.0), (0.2, 0.0)], [(0.6, 0.0), (0.6, 0.0), (0.6, 1.0)]]
                .map(|run| run.map(|(score, truth)| (score, truth, 1.0)).into_iter())
                .into_iter()
        };
        assert!((area_under_curve(runs()) - 0.5).abs() < 1e-9 && correlation(runs()).abs() < 1e-6);
    }

    #[test]
    fn figures_agree_with_scikit_learn_and_scipy() {
        let reference: Value =
            serde_json::from_str(include_str!("../tests/reference/sklearn.json")).unwrap();
        for (name, kind, measure) in [
            ("auc", LabelKind::Many, Measure::Auc),
            ("correlation", LabelKind::Number, Measure::Correlation),
        ] {
            let (pairs, expected): (Vec<(f32, f32)>, f64) =
                from_value(reference["graded"][name].clone()).unwrap();
            let outcome = |(group, pair)| GradedOutcome {
                group,
                run: 0,
                labels: vec![pair, (f32::NAN, 0.5), (1.0, 0.5)],
            };
            let outcomes: Vec<_> = pairs.into_iter().enumerate().map(outcome).collect();
            let score =
                GradedScore::of(&outcomes, kind, &["a", "b", "c"].map(String::from), 1, 0).unwrap();
            assert_eq!((score.measure, score.classes.len()), (measure, 1));
            assert!(
                (score.mean.value - expected).abs() < 1e-6
                    && (score.mean.low..score.mean.high).contains(&expected)
            );
        }
    }
}
