//! Reduced-rank ridge regression (Mukherjee and Zhu 2011) on a matrix's principal directions.

use moodnet::recipe::RidgeRecipe;
use ndarray::{Array2, Axis, concatenate, s};

use super::algebra::{principal_directions, solve};
use super::inputs::{MAX_DIRECTIONS, directions_of};
use super::matrix::{Matrix, side_by_side};

/// The constant column, beside rows of size 1. The larger it is, the less its weight is penalised.
const CONSTANT: f64 = 10.0;
const RANK_ROUNDS: usize = 6;

/// One modality's songs, ready for any targets.
pub(super) struct Ridge<'a> {
    recipe: &'a RidgeRecipe,
    /// From the matrix's columns to those of `rows`.
    directions: Array2<f64>,
    /// `[songs, directions + 1]`, with the constant last.
    rows: Array2<f64>,
}

/// A regression whose `rank` outputs give every target.
pub(super) struct Regression {
    /// `[the matrix's columns + 1, rank]`, with the bias last.
    pub parameters: Array2<f64>,
    /// `[rank, targets]`.
    pub loadings: Array2<f64>,
    /// `[its songs, targets]`, each from a fit without the song's fold.
    pub out_of_fold: Array2<f64>,
    /// `[all songs, rank]`: out of fold for its own songs.
    pub outputs: Array2<f64>,
}

impl<'a> Ridge<'a> {
    pub fn new(matrix: &Matrix, recipe: &'a RidgeRecipe) -> Self {
        let directions = directions_of(matrix, MAX_DIRECTIONS) / matrix.size().max(1e-9);
        let rows = side_by_side(
            &matrix.times(&directions),
            &Array2::from_elem((matrix.songs(), 1), CONSTANT),
        );
        Self { recipe, directions, rows }
    }

    /// `targets` is `[songs, targets]`, centred, and `folds` has each song's fold.
    pub fn fit(&self, songs: &[usize], targets: &Array2<f64>, folds: &[usize]) -> Regression {
        let rows = self.rows.select(Axis(0), songs);
        let (gram, moments) = (rows.t().dot(&rows), rows.t().dot(targets));
        let fold = |fold: usize| {
            let (held, kept): (Vec<usize>, Vec<usize>) =
                (0..songs.len()).partition(|&song| folds[song] == fold);
            let (inputs, truth) = (rows.select(Axis(0), &held), targets.select(Axis(0), &held));
            let (gram, moments) =
                (&gram - inputs.t().dot(&inputs), &moments - inputs.t().dot(&truth));
            let weights: Vec<_> = self
                .recipe
                .penalties
                .iter()
                .map(|&penalty| solve(&gram, penalty, &moments))
                .collect();
            let errors: Vec<f64> =
                weights.iter().map(|weights| (inputs.dot(weights) - &truth).pow2().sum()).collect();
            (held, kept, weights, errors)
        };
        let fits: Vec<_> = (0..=folds.iter().copied().max().unwrap_or(0)).map(fold).collect();
        let error = |choice: &usize| fits.iter().map(|(.., errors)| errors[*choice]).sum::<f64>();
        let choice = (0..self.recipe.penalties.len())
            .min_by(|a, b| error(a).total_cmp(&error(b)))
            .unwrap_or(0);

        let shared = |fitted: Array2<f64>| {
            principal_directions(&Matrix::of(fitted), self.recipe.rank, RANK_ROUNDS)
        };
        let mut out_of_fold = Array2::zeros(targets.dim());
        for (held, kept, weights, _) in
            fits.iter().filter(|(held, kept, ..)| !held.is_empty() && !kept.is_empty())
        {
            let fitted = rows.dot(&weights[choice]);
            let shared = shared(fitted.select(Axis(0), kept));
            for &song in held {
                out_of_fold.row_mut(song).assign(&shared.dot(&fitted.row(song).dot(&shared)));
            }
        }
        let weights = solve(&gram, self.recipe.penalties[choice], &moments);
        let shared = shared(rows.dot(&weights));
        let weights = weights.dot(&shared);
        let mut outputs = self.rows.dot(&weights);
        for (&song, unseen) in songs.iter().zip(out_of_fold.dot(&shared).rows()) {
            outputs.row_mut(song).assign(&unseen);
        }
        let parameters = concatenate![
            Axis(0),
            self.directions.dot(&weights.slice(s![..-1, ..])),
            &weights.slice(s![-1.., ..]) * CONSTANT
        ];
        Regression { parameters, loadings: shared.reversed_axes(), out_of_fold, outputs }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    use super::*;

    #[test]
    fn predictions_agree_with_scikit_learn() {
        let reference: Value =
            serde_json::from_str(include_str!("../../tests/reference/sklearn.json")).unwrap();
        let [rows, targets, fitted, unseen] =
            ["rows", "targets", "fitted", "out_of_fold"].map(|name| {
                let rows: Vec<Vec<f64>> = from_value(reference["ridge"][name].clone()).unwrap();
                Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
            });
        let (matrix, recipe) =
            (Matrix::of(rows), RidgeRecipe { penalties: vec![0.5], rank: 3, hint_weight: 0.0 });
        let songs: Vec<usize> = (0..matrix.songs()).collect();
        let folds: Vec<usize> = songs.iter().map(|song| song % 4).collect();
        let fit = Ridge::new(&matrix, &recipe).fit(&songs, &targets, &folds);
        let outputs: Array2<f64> =
            matrix.times(&fit.parameters.slice(s![..-1, ..])) + fit.parameters.slice(s![-1, ..]);
        let found = outputs.dot(&fit.loadings);
        assert!(
            (found - fitted).iter().chain(&(fit.out_of_fold - unseen)).all(|gap| gap.abs() < 1e-4)
        );
    }
}
