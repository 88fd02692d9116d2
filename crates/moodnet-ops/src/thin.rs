//! Products by the `gemm` crate, which does not copy the large side if the other is thin.

use gemm::Parallelism;

/// More rows side by side than the processor's prefetcher follows make it twice as slow.
const ROWS_AT_ONCE: usize = 16;

/// Values, their rows and columns, and the steps from one row and one column to the next.
pub(crate) type View<'a, T> = (&'a [T], [usize; 2], [usize; 2]);

/// `left` times `right`, row after row. `T` is `f32` or `f64`.
pub(crate) fn product<T: Copy + From<u8> + 'static>(
    left: View<'_, T>,
    right: View<'_, T>,
    parallelism: Parallelism,
) -> Vec<T> {
    let ([rows, depth], [right_rows, columns]) = (left.1, right.1);
    let mut sums = vec![T::from(0); rows * columns];
    if sums.is_empty() || depth == 0 {
        return sums;
    }
    let fits = |(values, [rows, columns], [down, across]): View<'_, T>| {
        (rows - 1) * down + (columns - 1) * across < values.len()
    };
    assert!(depth == right_rows && fits(left) && fits(right), "the matrices do not fit");
    let [[left_down, left_across], [right_down, right_across]] =
        [left.2, right.2].map(|steps| steps.map(usize::cast_signed));
    // SAFETY: each view lies inside its values, and their sizes fit.
    unsafe {
        gemm::gemm(
            rows,
            columns,
            depth,
            sums.as_mut_ptr(),
            1,
            columns.cast_signed(),
            false,
            left.0.as_ptr(),
            left_across,
            left_down,
            right.0.as_ptr(),
            right_across,
            right_down,
            T::from(0),
            T::from(1),
            false,
            false,
            false,
            parallelism,
        );
    }
    sums
}

/// A `[rows, width]` table times `[width, columns]` for a few columns, on this thread. All lie row after row.
///
/// ```
/// let table = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
/// assert_eq!(moodnet_ops::times_thin(&table, [2, 3], &[1.0, 0.0, 1.0], 1), [4.0, 10.0]);
/// assert_eq!(moodnet_ops::thin_times(&[1.0, 1.0], 1, &table, [2, 3]), [5.0, 7.0, 9.0]);
/// ```
pub fn times_thin(
    table: &[f64],
    size @ [_, width]: [usize; 2],
    thin: &[f64],
    columns: usize,
) -> Vec<f64> {
    product((table, size, [width, 1]), (thin, [width, columns], [columns, 1]), Parallelism::None)
}

/// The transpose of `[rows, columns]` times such a table, as `[columns, width]`.
pub fn thin_times(
    thin: &[f64],
    columns: usize,
    table: &[f64],
    [rows, width]: [usize; 2],
) -> Vec<f64> {
    let mut sums = vec![0.0; columns * width];
    for first in (0..rows).step_by(ROWS_AT_ONCE) {
        let count = ROWS_AT_ONCE.min(rows - first);
        let left = (&thin[first * columns..], [columns, count], [1, columns]);
        let right = (&table[first * width..], [count, width], [width, 1]);
        let part = product(left, right, Parallelism::None);
        sums.iter_mut().zip(part).for_each(|(sum, term)| *sum += term);
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_products_equal_their_sums_at_any_size() {
        let values = |count: usize| (0..count).map(|at| (at * at % 11) as f64).collect::<Vec<_>>();
        for (rows, width, columns) in [(0, 3, 2), (3, 0, 2), (1, 1, 1), (16, 9, 4), (37, 70, 5)] {
            let (table, weights, residuals) =
                (values(rows * width), values(width * columns), values(rows * columns));
            let (mut forward, mut backward) =
                (vec![0.0; rows * columns], vec![0.0; columns * width]);
            for (at, value) in table.iter().enumerate() {
                let (row, place) = (at / width, at % width);
                for column in 0..columns {
                    forward[row * columns + column] += value * weights[place * columns + column];
                    backward[column * width + place] += value * residuals[row * columns + column];
                }
            }
            assert_eq!(times_thin(&table, [rows, width], &weights, columns), forward);
            assert_eq!(thin_times(&residuals, columns, &table, [rows, width]), backward);
        }
    }
}
