//! Several methods on the same songs, each with a paired test against the first.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::Serialize;

use crate::metrics::{Outcome, RESAMPLES, Tally, redrawn};
use crate::{Corpus, Estimate, Evaluation, Score};

const PERMUTATIONS: usize = 9_999;

/// One method's score on the songs that every method of a comparison was scored on.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The data set's name.
    pub dataset: String,
    /// The label set's name.
    pub labels: String,
    /// How many songs.
    pub songs: usize,
    /// The mean F1 of the labels.
    pub macro_f1: Estimate,
    /// The share of songs that are right.
    pub accuracy: Estimate,
    /// That share for each label, which is its recall.
    pub label_accuracy: Vec<(String, f64)>,
    /// `None` for the first method.
    pub difference: Option<Difference>,
}

/// A method against the first one.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// The first method's name.
    pub against: String,
    /// This method's macro-F1 less that one's.
    pub macro_f1: Estimate,
    /// How often swapping the two methods' answers for a random half of the artists gives a
    /// difference as large, in either direction.
    pub p_value: f64,
}

impl Difference {
    /// The difference in points with its interval, and the p-value.
    pub fn cells(&self) -> [String; 2] {
        let [value, low, high] =
            [self.macro_f1.value, self.macro_f1.low, self.macro_f1.high].map(|share| 100.0 * share);
        let p_value =
            if self.p_value < 0.001 { "<0.001".into() } else { format!("{:.3}", self.p_value) };
        [format!("{value:+.1} ({low:+.1} to {high:+.1})"), p_value]
    }
}

/// Fills in each [`Evaluation::comparison`]. They must come from the same corpus and splits.
pub fn compare(evaluations: &mut [Evaluation], corpus: &Corpus, seed: u64) {
    let mut tasks = BTreeMap::<_, Vec<(usize, &[Outcome])>>::new();
    for (method, evaluation) in evaluations.iter().enumerate() {
        evaluation
            .outcomes
            .whole()
            .for_each(|(task, outcomes)| tasks.entry(task).or_default().push((method, outcomes)));
    }
    let mut rows = Vec::new();
    for ((dataset, set), methods) in tasks {
        let mut counts: HashMap<(usize, usize), usize> = HashMap::new();
        methods
            .iter()
            .flat_map(|(_, outcomes)| *outcomes)
            .for_each(|outcome| *counts.entry(outcome.song).or_default() += 1);
        let shared = |outcomes: &[Outcome]| {
            let mut shared: Vec<Outcome> = outcomes
                .iter()
                .filter(|outcome| counts[&outcome.song] == methods.len())
                .copied()
                .collect();
            shared.sort_by_key(|outcome| (outcome.group, outcome.song));
            shared
        };
        let (first_method, first, labels) =
            (methods[0].0, shared(methods[0].1), &corpus.label_sets[set]);
        let repeats = first.iter().map(|outcome| outcome.song.1).collect::<BTreeSet<_>>().len();
        let row = |&(method, outcomes): &(usize, &[Outcome])| {
            let outcomes = shared(outcomes);
            let Score { songs, macro_f1, accuracy, classes, .. } =
                Score::of(&outcomes, &labels.classes, repeats, seed);
            let difference = (method != first_method).then(|| {
                let (macro_f1, p_value) =
                    paired_test(&first, &outcomes, labels.classes.len(), seed);
                Difference { against: evaluations[first_method].name.clone(), macro_f1, p_value }
            });
            let (dataset, labels) = (corpus.datasets[dataset].clone(), labels.name.clone());
            let label_accuracy =
                classes.into_iter().map(|class| (class.label, class.recall.value)).collect();
            (
                method,
                Comparison {
                    dataset,
                    labels,
                    songs,
                    macro_f1,
                    accuracy,
                    label_accuracy,
                    difference,
                },
            )
        };
        if !first.is_empty() {
            rows.par_extend(methods.par_iter().map(row));
        }
    }
    for (method, row) in rows {
        evaluations[method].comparison.push(row);
    }
}

/// Every method's name and comparison, by data set and label set.
pub fn table(evaluations: &[Evaluation]) -> Vec<(&str, &Comparison)> {
    let mut rows = Vec::new();
    for evaluation in evaluations {
        rows.extend(evaluation.comparison.iter().map(|row| (evaluation.name.as_str(), row)));
    }
    rows.sort_by_key(|(_, row)| (&row.dataset, &row.labels));
    rows
}

/// The second's lead in macro-F1 and its p-value. Both hold the same songs, sorted by group.
fn paired_test(
    first: &[Outcome],
    second: &[Outcome],
    classes: usize,
    seed: u64,
) -> (Estimate, f64) {
    let by_group = |outcomes| <[Outcome]>::chunk_by(outcomes, |a, b| a.group == b.group);
    let groups: Vec<[&[Outcome]; 2]> =
        by_group(first).zip(by_group(second)).map(Into::into).collect();
    let lead = |groups: &[[&[Outcome]; 2]]| {
        let macro_f1 = |method: usize| {
            Tally::of(groups.iter().flat_map(|group| group[method]), classes).macro_f1()
        };
        macro_f1(1) - macro_f1(0)
    };
    let (measured, mut random) = (lead(&groups), ChaCha8Rng::seed_from_u64(seed));
    let mut resample =
        || redrawn(groups.len(), &mut random).map(|group| groups[group]).collect::<Vec<_>>();
    let estimate = Estimate::new(measured, (0..RESAMPLES).map(|_| lead(&resample())).collect());
    let mut permute = || {
        groups
            .iter()
            .map(|&[first, second]| if random.random() { [second, first] } else { [first, second] })
            .collect::<Vec<_>>()
    };
    let as_large =
        (0..PERMUTATIONS).filter(|_| lead(&permute()).abs() >= measured.abs() - 1e-12).count();
    (estimate, (as_large + 1) as f64 / (PERMUTATIONS + 1) as f64)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    use super::*;

    #[test]
    fn the_p_value_agrees_with_scipys_exact_permutation_test() {
        let reference: Value =
            serde_json::from_str(include_str!("../tests/reference/sklearn.json")).unwrap();
        let case = &reference["paired"];
        let songs: Vec<[usize; 4]> = from_value(case["songs"].clone()).unwrap();
        let of_method = |method: usize| -> Vec<Outcome> {
            songs
                .iter()
                .map(|song| Outcome {
                    song: (0, 0),
                    group: song[0],
                    truth: song[1],
                    answer: Some((song[2 + method], 1.0)),
                })
                .collect()
        };
        let (lead, p_value) = paired_test(&of_method(0), &of_method(1), 3, 0);
        assert!((lead.value - case["difference"].as_f64().unwrap()).abs() < 1e-9);
        assert!((p_value - case["p_value"].as_f64().unwrap()).abs() < 0.015, "{p_value}");
        assert!(paired_test(&of_method(0), &of_method(0), 3, 0).1 > 0.999);
    }
}
