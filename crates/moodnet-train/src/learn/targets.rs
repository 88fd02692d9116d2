//! Any label set as a table of values, its regression on one modality, and what that has to show.

use std::collections::BTreeSet;

use ndarray::{Array1, Array2, Axis};

use super::ridge::{Regression, Ridge};
use crate::graded_metrics::{correlation, ranks};
use crate::{Example, folds};

/// With fewer songs, a regression cannot be told from luck.
pub(crate) const MIN_SONGS: usize = 10;

/// A label set's values for the training songs that are in it.
pub(super) struct Targets {
    /// Each row's position among the training songs.
    pub songs: Vec<usize>,
    /// `[songs, labels]`, with NaN for the unknown.
    pub values: Array2<f64>,
    /// Each label's mean.
    pub means: Array1<f64>,
    groups: Vec<usize>,
    folds: Vec<usize>,
}

/// A regression of some [`Targets`] on one modality.
pub(super) struct Attempt {
    pub regression: Regression,
    /// For each row of the targets, its row in the regression's out-of-fold predictions.
    pub rows: Vec<Option<usize>>,
    /// For each label, whether those predictions beat its base rate by more than luck would.
    pub is_evident: Vec<bool>,
}

impl Targets {
    /// `values_of` gives no values for a song outside the set.
    pub fn new(
        examples: &[&Example],
        labels: usize,
        folds: usize,
        seed: u64,
        values_of: impl Fn(&Example) -> Vec<f32>,
    ) -> Self {
        let rows = examples.iter().enumerate().map(|(song, example)| (song, values_of(example)));
        let (songs, rows): (Vec<usize>, Vec<Vec<f32>>) =
            rows.filter(|(_, values)| !values.is_empty()).unzip();
        let values =
            Array2::from_shape_fn((rows.len(), labels), |(row, label)| f64::from(rows[row][label]));
        let members: Vec<&Example> = songs.iter().map(|&song| examples[song]).collect();
        Self {
            means: known_means(&values),
            groups: members.iter().map(|example| example.group).collect(),
            folds: folds::assign_inner(&members, folds, seed),
            songs,
            values,
        }
    }

    /// `matrix_rows` has each training song's row in the ridge, if it has that modality.
    pub fn attempt(&self, ridge: &Ridge<'_>, matrix_rows: &[Option<usize>]) -> Option<Attempt> {
        let having = self
            .songs
            .iter()
            .enumerate()
            .filter_map(|(own, &song)| Some((own, matrix_rows[song]?)));
        let (own, songs): (Vec<usize>, Vec<usize>) = having.unzip();
        if own.len() < MIN_SONGS {
            return None;
        }
        let values = self.values.select(Axis(0), &own);
        let centred = (&values - &known_means(&values))
            .mapv(|value| if value.is_nan() { 0.0 } else { value });
        let regression = ridge.fit(
            &songs,
            &centred,
            &own.iter().map(|&row| self.folds[row]).collect::<Vec<_>>(),
        );

        // Luck gets past this for one label or none in about 1 of 30 sets, however many labels they have.
        let bar = (2.0 * (5.0 * values.ncols() as f64).ln()).sqrt();
        let is_evident = |label: usize| {
            let known: Vec<usize> =
                (0..own.len()).filter(|&row| !values[[row, label]].is_nan()).collect();
            let column = |table: &Array2<f64>| {
                known.iter().map(|&row| table[[row, label]]).collect::<Vec<_>>()
            };
            let artists =
                known.iter().map(|&row| self.groups[own[row]]).collect::<BTreeSet<_>>().len();
            // One artist's songs are alike, so they count for less than as many unrelated ones.
            let count = (artists + known.len()) as f64 / 2.0;
            let pairs =
                ranks(&column(&regression.out_of_fold)).into_iter().zip(ranks(&column(&values)));
            correlation([pairs.map(|(found, truth)| (found, truth, 1.0))])
                * (count - 1.0).max(0.0).sqrt()
                > bar
        };
        let is_evident = (0..values.ncols()).map(is_evident).collect();
        let rows = (0..self.songs.len()).map(|row| own.binary_search(&row).ok()).collect();
        Some(Attempt { regression, rows, is_evident })
    }
}

fn known_means(values: &Array2<f64>) -> Array1<f64> {
    values.map_axis(Axis(0), |column| {
        let known = column.iter().filter(|value| !value.is_nan());
        known.clone().sum::<f64>() / known.count().max(1) as f64
    })
}
