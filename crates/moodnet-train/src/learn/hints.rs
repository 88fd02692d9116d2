//! What the regressions of other label sets say of a song, as further features for a classifier.
//!
//! They are linear in the song's features, so they fold into the classifier's own weights.

use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::matrix::{Matrix, centre, resizing, side_by_side};
use super::ridge::Regression;

pub(super) struct Hints {
    /// `[songs, hints]`.
    outputs: Array2<f64>,
    /// `[the matrix's columns + 1, hints]`, with the bias last.
    parameters: Array2<f64>,
    dense_width: usize,
}

impl Hints {
    /// Each regression gets the same size, and all together `weight` times the matrix's.
    pub fn new(matrix: &Matrix, regressions: &[&Regression], weight: f64) -> Self {
        let mut outputs = Array2::zeros((matrix.songs(), 0));
        let mut parameters = Array2::zeros((matrix.width() + 1, 0));
        let size = weight * matrix.size() / (regressions.len() as f64).sqrt();
        for regression in regressions {
            let (mut own, mut weights) =
                (regression.outputs.clone(), regression.parameters.clone());
            weights.row_mut(matrix.width()).scaled_add(-1.0, &centre(&mut own));
            let own = Matrix::of(own);
            let factor = resizing(own.size(), size);
            outputs = side_by_side(&outputs, &(own.dense * factor));
            parameters = side_by_side(&parameters, &(weights * factor));
        }
        Self { outputs, parameters, dense_width: matrix.dense.ncols() }
    }

    /// These rows of the matrix, with their hints after the dense columns.
    pub fn extend(&self, matrix: &Matrix, rows: &[usize]) -> Matrix {
        let own = matrix.select(rows);
        Matrix { dense: side_by_side(&own.dense, &self.outputs.select(Axis(0), rows)), ..own }
    }

    /// Parameters for such rows as those for the matrix alone.
    pub fn fold(&self, parameters: &Array1<f64>) -> Array2<f64> {
        let (rows, hints) = self.parameters.dim();
        let table = parameters.to_shape((rows + hints, parameters.len() / (rows + hints)));
        let (table, after) =
            (table.expect("the parameters fit the rows"), self.dense_width + hints);
        concatenate![Axis(0), table.slice(s![..self.dense_width, ..]), table.slice(s![after.., ..])]
            + self.parameters.dot(&table.slice(s![self.dense_width..after, ..]))
    }
}
