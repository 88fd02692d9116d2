//! Multinomial logistic regression on dense and sparse columns.

use moodnet::model::Features;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use super::softmax::{self, Design, Prior};

/// Keeps the bias of a class without songs finite, and is otherwise too weak to matter.
const BIAS_PENALTY: f64 = 1e-2;

/// A row for each song. Parameters are `[dense columns + sparse columns + 1, classes]`, flattened,
/// with the bias last.
pub(super) struct Matrix {
    pub dense: Array2<f64>,
    pub sparse: Vec<Features>,
    pub sparse_width: usize,
    pub classes: usize,
}

impl Matrix {
    pub fn select(&self, rows: &[usize]) -> Self {
        let sparse = rows.iter().map(|&row| self.sparse[row].clone()).collect();
        Self { dense: self.dense.select(Axis(0), rows), sparse, ..*self }
    }

    /// One fit for each penalty, each starting from the one before.
    pub fn fit(&self, targets: &[usize], penalties: &[f64], epochs: usize) -> Vec<Array1<f64>> {
        let size = self.parameter_rows() * self.classes;
        let mut parameters = Array1::zeros(size);
        let mut fit = |penalty: f64| {
            let mut prior =
                Prior { centre: Array1::zeros(size), strength: Array1::from_elem(size, penalty) };
            prior.strength.slice_mut(s![size - self.classes..]).fill(BIAS_PENALTY);
            (parameters, _) = softmax::fit(self, targets, &prior, parameters.clone(), epochs);
            parameters.clone()
        };
        penalties.iter().map(|&penalty| fit(penalty)).collect()
    }

    /// The dense columns' weights, the sparse columns', and the bias.
    pub fn split<'a>(
        &self,
        parameters: &'a Array1<f64>,
    ) -> (ArrayView2<'a, f64>, ArrayView2<'a, f64>, ArrayView1<'a, f64>) {
        let rows = parameters.view().into_shape_with_order((self.parameter_rows(), self.classes));
        let (dense, rest) =
            rows.expect("the parameters fit the matrix").split_at(Axis(0), self.dense.ncols());
        let (sparse, bias) = rest.split_at(Axis(0), self.sparse_width);
        (dense, sparse, bias.index_axis_move(Axis(0), 0))
    }

    fn parameter_rows(&self) -> usize {
        self.dense.ncols() + self.sparse_width + 1
    }
}

impl Design for Matrix {
    fn logits(&self, parameters: &Array1<f64>) -> Array2<f64> {
        let (dense, sparse, bias) = self.split(parameters);
        let weights = sparse.to_slice().expect("the rows are contiguous");
        let mut logits = Array2::zeros((self.sparse.len(), self.classes)) + bias;
        ndarray::linalg::general_mat_mul(1.0, &self.dense, &dense, 1.0, &mut logits);
        let rows = logits
            .as_slice_mut()
            .expect("the logits are contiguous")
            .chunks_exact_mut(self.classes);
        for (logits, features) in rows.zip(&self.sparse) {
            for &(column, value) in features {
                add_scaled(logits, &weights[column as usize * self.classes..], value);
            }
        }
        logits
    }

    fn gradient(&self, residuals: &Array2<f64>) -> Array1<f64> {
        let mut sparse = vec![0.0; self.sparse_width * self.classes];
        let rows =
            residuals.as_slice().expect("the residuals are contiguous").chunks_exact(self.classes);
        for (residuals, features) in rows.zip(&self.sparse) {
            for &(column, value) in features {
                add_scaled(&mut sparse[column as usize * self.classes..], residuals, value);
            }
        }
        self.dense
            .t()
            .dot(residuals)
            .into_iter()
            .chain(sparse)
            .chain(residuals.sum_axis(Axis(0)))
            .collect()
    }
}

fn add_scaled(sums: &mut [f64], terms: &[f64], scale: f32) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += f64::from(scale) * term);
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
            classes: 3,
        };
        let fits = matrix.fit(&targets, &[50.0, case["penalty"].as_f64().unwrap()], 200);
        for (logits, expected) in matrix.logits(&fits[1]).rows().into_iter().zip(expected) {
            let found = moodnet::model::softmax(&logits.mapv(|logit| logit as f32).to_vec());
            assert!(
                found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 2e-3),
                "{found:?} {expected:?}"
            );
        }
    }
}
