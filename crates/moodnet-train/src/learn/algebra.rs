//! Principal directions, and systems of equations.

use ndarray::{Array2, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::matrix::Matrix;

/// What is left of a vector that the earlier ones explain, as a share of its length.
const ROUNDING_SHARE: f64 = 1e-9;
const VECTORS_AT_ONCE: usize = 32;

/// `[columns, count]` orthonormal directions that hold most of the rows' length, by subspace
/// iteration (Halko, Martinsson and Tropp 2011). With `count` rows or fewer, they hold all of it.
pub(super) fn principal_directions(matrix: &Matrix, count: usize, rounds: usize) -> Array2<f64> {
    if matrix.width() <= count {
        return Array2::eye(matrix.width());
    }
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mixes = Array2::from_shape_simple_fn((matrix.songs(), count.min(matrix.songs())), || {
        random.random_range(-1.0..1.0)
    });
    let mut directions = matrix.transposed_times(&mixes);
    for _ in 0..rounds {
        directions = orthonormal(&matrix.transposed_times(&matrix.times(&directions)));
    }
    directions
}

/// Gram and Schmidt's process on the columns. One that adds nothing becomes zero.
fn orthonormal(columns: &Array2<f64>) -> Array2<f64> {
    let mut vectors = columns.t().as_standard_layout().into_owned();
    for first in (0..vectors.nrows()).step_by(VECTORS_AT_ONCE) {
        let (done, mut rest) = vectors.view_mut().split_at(Axis(0), first);
        let count = VECTORS_AT_ONCE.min(rest.nrows());
        let mut block = rest.slice_mut(s![..count, ..]);
        let lengths = block.map_axis(Axis(1), |vector| vector.dot(&vector).sqrt());
        // The second pass removes what rounding left of the earlier blocks.
        for _ in 0..2 {
            let explained = block.dot(&done.t()).dot(&done);
            block -= &explained;
        }
        for (index, before) in lengths.iter().enumerate() {
            let (earlier, mut later) = block.view_mut().split_at(Axis(0), index);
            let mut vector = later.row_mut(0);
            for other in earlier.rows() {
                let share = vector.dot(&other);
                vector.scaled_add(-share, &other);
            }
            let length = vector.dot(&vector).sqrt();
            vector *= if length > ROUNDING_SHARE * before { length.recip() } else { 0.0 };
        }
    }
    vectors.reversed_axes()
}

/// Solves `(gram + penalty × I) x = right` by Cholesky's method, for a positive penalty.
pub(super) fn solve(gram: &Array2<f64>, penalty: f64, right: &Array2<f64>) -> Array2<f64> {
    let size = gram.nrows();
    let mut lower = Array2::<f64>::zeros((size, size));
    for row in 0..size {
        for column in 0..=row {
            let known = lower.slice(s![row, ..column]).dot(&lower.slice(s![column, ..column]));
            let rest = gram[[row, column]] - known;
            lower[[row, column]] = if row == column {
                (rest.max(0.0) + penalty).sqrt()
            } else {
                rest / lower[[column, column]]
            };
        }
    }
    let upper = lower.t().as_standard_layout().into_owned();
    let mut solution = right.t().as_standard_layout().into_owned();
    for mut values in solution.rows_mut() {
        for row in 0..size {
            let known = lower.slice(s![row, ..row]).dot(&values.slice(s![..row]));
            values[row] = (values[row] - known) / lower[[row, row]];
        }
        for row in (0..size).rev() {
            let known = upper.slice(s![row, row + 1..]).dot(&values.slice(s![row + 1..]));
            values[row] = (values[row] - known) / upper[[row, row]];
        }
    }
    solution.reversed_axes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(shape: [usize; 2], random: &mut ChaCha8Rng) -> Array2<f64> {
        Array2::from_shape_simple_fn(shape, || random.random_range(-1.0..1.0))
    }

    #[test]
    fn directions_hold_rows_of_low_rank_whole_and_solutions_solve() {
        let random = &mut ChaCha8Rng::seed_from_u64(1);
        for _ in 0..20 {
            let [songs, rank, width] = [90, 50, 120].map(|most| random.random_range(1..most));
            let rows = drawn([songs, rank], random).dot(&drawn([rank, width], random));
            let directions = principal_directions(&Matrix::of(rows.clone()), 50, 1);
            let lost = rows.dot(&directions).dot(&directions.t()) - &rows;
            assert!(directions.ncols() <= 50 && lost.iter().all(|value| value.abs() < 1e-4));

            let (gram, right) = (rows.t().dot(&rows), drawn([width, 3], random));
            let solution = solve(&gram, 0.5, &right);
            assert!(
                (gram.dot(&solution) + 0.5 * solution - right)
                    .iter()
                    .all(|value| value.abs() < 1e-8)
            );
        }
    }
}
