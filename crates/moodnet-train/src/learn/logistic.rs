//! Multinomial logistic regression on dense and sparse columns.

use ndarray::{Array1, Array2, Axis, s};

use super::matrix::Matrix;
use super::softmax::{self, Design, Prior};

/// Keeps the bias of a class without songs finite, and is otherwise too weak to matter.
const BIAS_PENALTY: f64 = 1e-2;

impl Matrix {
    /// One fit for each penalty, each starting from the one before. Parameters are
    /// `[width + 1, classes]`, flattened, with the bias last.
    pub fn fit(
        &self,
        targets: &[usize],
        classes: usize,
        penalties: &[f64],
        epochs: usize,
    ) -> Vec<Array1<f64>> {
        let size = (self.width() + 1) * classes;
        let mut parameters = Array1::zeros(size);
        let mut fit = |penalty: f64| {
            let mut prior =
                Prior { centre: Array1::zeros(size), strength: Array1::from_elem(size, penalty) };
            prior.strength.slice_mut(s![size - classes..]).fill(BIAS_PENALTY);
            (parameters, _) = softmax::fit(self, targets, &prior, parameters.clone(), epochs);
            parameters.clone()
        };
        penalties.iter().map(|&penalty| fit(penalty)).collect()
    }
}

impl Design for Matrix {
    fn logits(&self, parameters: &Array1<f64>) -> Array2<f64> {
        let rows = parameters.to_shape((self.width() + 1, parameters.len() / (self.width() + 1)));
        let rows = rows.expect("the parameters fit the matrix");
        self.times(&rows.slice(s![..-1, ..])) + rows.slice(s![-1, ..])
    }

    fn gradient(&self, residuals: &Array2<f64>) -> Array1<f64> {
        let (mut gradient, _) = self.transposed_times(residuals).into_raw_vec_and_offset();
        gradient.extend(residuals.sum_axis(Axis(0)));
        gradient.into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    use super::*;

    #[test]
    fn probabilities_agree_with_scikit_learn() {
        let reference: Value =
            serde_json::from_str(include_str!("../../tests/reference/sklearn.json")).unwrap();
        let case = &reference["logistic"];
        let rows: Vec<Vec<f64>> = from_value(case["rows"].clone()).unwrap();
        let targets: Vec<usize> = from_value(case["targets"].clone()).unwrap();
        let expected: Vec<Vec<f32>> = from_value(case["probabilities"].clone()).unwrap();
        // Half of the columns go in as dense and half as sparse.
        let matrix = Matrix {
            dense: Array2::from_shape_fn((rows.len(), 3), |(row, column)| rows[row][column]),
            sparse: rows
                .iter()
                .map(|row| (0..).zip(row[3..].iter().map(|&value| value as f32)).collect())
                .collect(),
            sparse_width: 3,
        };
        let fits = matrix.fit(&targets, 3, &[50.0, case["penalty"].as_f64().unwrap()], 200);
        for (logits, expected) in matrix.logits(&fits[1]).rows().into_iter().zip(expected) {
            let found = moodnet::model::softmax(&logits.mapv(|logit| logit as f32).to_vec());
            assert!(
                found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 2e-3),
                "{found:?} {expected:?}"
            );
        }
    }
}
