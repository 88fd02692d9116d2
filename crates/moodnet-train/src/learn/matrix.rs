//! A row for each song, with dense columns and then sparse ones.

use moodnet::model::Features;
use moodnet_ops::{thin_times, times_thin};
use ndarray::{Array2, ArrayRef2, Axis, concatenate};

const FEW_OUTPUTS: usize = 8;

pub(super) struct Matrix {
    pub dense: Array2<f64>,
    pub sparse: Vec<Features>,
    pub sparse_width: usize,
}

impl Matrix {
    /// One without sparse columns.
    pub fn of(dense: Array2<f64>) -> Self {
        Self { sparse: vec![Vec::new(); dense.nrows()], sparse_width: 0, dense }
    }

    pub fn songs(&self) -> usize {
        self.sparse.len()
    }

    pub fn width(&self) -> usize {
        self.dense.ncols() + self.sparse_width
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let sparse = rows.iter().map(|&row| self.sparse[row].clone()).collect();
        Self { dense: self.dense.select(Axis(0), rows), sparse, ..*self }
    }

    /// The root of the rows' mean squared length.
    pub fn size(&self) -> f64 {
        let sparse = self.sparse.iter().flatten().map(|(_, value)| f64::from(*value));
        let squares: f64 =
            self.dense.iter().copied().chain(sparse).map(|value| value * value).sum();
        (squares / self.songs() as f64).sqrt()
    }

    /// The dense columns, if the outputs are so few that ndarray would spend most of its time copying them.
    fn table_for(&self, outputs: usize) -> Option<&[f64]> {
        self.dense.as_slice().filter(|_| outputs <= FEW_OUTPUTS)
    }

    /// `[width, outputs]` weights to `[songs, outputs]`.
    pub fn times(&self, weights: &ArrayRef2<f64>) -> Array2<f64> {
        let (outputs, weights) = (weights.ncols(), weights.as_standard_layout());
        let (dense, sparse) = weights.view().split_at(Axis(0), self.dense.ncols());
        let mut products = Array2::zeros((self.songs(), outputs));
        if let Some((table, thin)) = self.table_for(outputs).zip(dense.to_slice()) {
            let sums = times_thin(table, self.dense.dim().into(), thin, outputs);
            products.iter_mut().zip(sums).for_each(|(product, sum)| *product = sum);
        } else {
            ndarray::linalg::general_mat_mul(1.0, &self.dense, &dense, 0.0, &mut products);
        }
        let weights = sparse.to_slice().expect("the rows are contiguous");
        let rows =
            products.as_slice_mut().expect("a new array is contiguous").chunks_exact_mut(outputs);
        for (sums, features) in rows.zip(&self.sparse) {
            for &(column, value) in features {
                add_scaled(sums, &weights[column as usize * outputs..], value);
            }
        }
        products
    }

    /// `[songs, outputs]` to `[width, outputs]`.
    pub fn transposed_times(&self, values: &ArrayRef2<f64>) -> Array2<f64> {
        let (outputs, values) = (values.ncols(), values.as_standard_layout());
        let mut products = Array2::zeros((self.width(), outputs));
        let (mut dense, sparse) = products.view_mut().split_at(Axis(0), self.dense.ncols());
        if let Some((table, thin)) = self.table_for(outputs).zip(values.as_slice()) {
            let sums = thin_times(thin, outputs, table, self.dense.dim().into());
            dense.reversed_axes().iter_mut().zip(sums).for_each(|(product, sum)| *product = sum);
        } else {
            ndarray::linalg::general_mat_mul(1.0, &self.dense.t(), &values, 0.0, &mut dense);
        }
        let sums = sparse.into_slice().expect("the rows are contiguous");
        let rows = values.as_slice().expect("the layout is standard").chunks_exact(outputs);
        for (values, features) in rows.zip(&self.sparse) {
            for &(column, value) in features {
                add_scaled(&mut sums[column as usize * outputs..], values, value);
            }
        }
        products
    }
}

/// Arrays with as many rows, side by side, with each row's values together in memory.
pub(super) fn side_by_side(left: &ArrayRef2<f64>, right: &ArrayRef2<f64>) -> Array2<f64> {
    let joined = concatenate(Axis(1), &[left.view(), right.view()]).expect("both have every row");
    joined.as_standard_layout().into_owned()
}

/// Subtracts each column's mean, and gives the means.
pub(super) fn centre(values: &mut Array2<f64>) -> ndarray::Array1<f64> {
    let means = values.sum_axis(Axis(0)) / values.nrows().max(1) as f64;
    *values -= &means;
    means
}

/// The factor that gives rows of size `found` the size `wanted`, or zero if they never vary.
pub(super) fn resizing(found: f64, wanted: f64) -> f64 {
    if found > 1e-9 { wanted / found } else { 0.0 }
}

fn add_scaled(sums: &mut [f64], terms: &[f64], scale: f32) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += f64::from(scale) * term);
}
