//! Large matrix products, and small ones that reuse their right side.

mod bf16;

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use crate::multiply::{AddProduct, Rows, multiply_with};
use crate::simd::{Isa, Kernel, Panel};
use crate::storage::Shared;
pub use bf16::Bf16;
use bf16::paired;

/// A block of the left matrix of this size stays in a core's own cache, beside one panel.
const ROWS_PER_TASK: usize = 192;
const DEPTH_AT_ONCE: usize = 512;
const ROWS_AT_ONCE: usize = 6;
const CACHE_LINE_FLOATS: usize = 16;

/// A view of values as a matrix.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [f32],
    /// Its rows and columns.
    pub size: [usize; 2],
    /// From one row to the next, and from one column to the next. One of them is 1.
    pub steps: [usize; 2],
}

impl<'a> Matrix<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, size: [values.len() / columns, columns], steps: [columns, 1] }
    }

    pub fn transposed(self) -> Self {
        let ([rows, columns], [down, across]) = (self.size, self.steps);
        Self { size: [columns, rows], steps: [across, down], ..self }
    }

    pub fn columns(self, range: Range<usize>) -> Self {
        let values = &self.values[range.start * self.steps[1]..];
        Self { values, size: [self.size[0], range.len()], ..self }
    }

    pub fn rows(self, range: Range<usize>) -> Self {
        self.transposed().columns(range).transposed()
    }

    /// Copies it into rows that start `step` apart.
    #[inline(always)]
    fn copy_to(self, target: &mut [f32], step: usize) {
        let ([rows, columns], [down, across]) = (self.size, self.steps);
        if across == 1 {
            for (row, target) in target.chunks_mut(step).take(rows).enumerate() {
                target[..columns].copy_from_slice(&self.values[row * down..][..columns]);
            }
            return;
        }
        // Eight columns at a time, so that both sides are read and written in runs.
        for first in (0..columns).step_by(8) {
            let width = (columns - first).min(8);
            let column =
                |index: usize| &self.values[(first + index.min(width - 1)) * across..][..rows];
            let sources: [&[f32]; 8] = std::array::from_fn(column);
            for (row, target) in target.chunks_mut(step).take(rows).enumerate() {
                let run = sources.map(|source| source[row]);
                match target[first..columns].first_chunk_mut() {
                    Some(whole) => *whole = run,
                    None => target[first..columns].copy_from_slice(&run[..width]),
                }
            }
        }
    }
}

/// The right side of a product, as aligned panels of columns.
pub struct Packed {
    /// Each panel's values, and where its first aligned one is.
    panels: Vec<(Vec<f32>, usize)>,
    columns: usize,
}

impl Packed {
    pub fn new(isa: Isa, matrix: Matrix<'_>) -> Self {
        Self::of_panels(isa.panel(), matrix, false)
    }

    fn of_panels(width: usize, matrix: Matrix<'_>, is_paired: bool) -> Self {
        let columns = matrix.size[1];
        let pack = |first: usize| {
            let (panel, mut buffer) =
                (matrix.columns(first..columns.min(first + width)), Vec::new());
            let panel = if is_paired {
                paired(panel.transposed(), &mut buffer).transposed()
            } else {
                panel
            };
            let mut values = vec![0.0; panel.size[0] * width + CACHE_LINE_FLOATS];
            let start = values.as_ptr().align_offset(size_of::<[f32; CACHE_LINE_FLOATS]>());
            panel.copy_to(&mut values[start..], width);
            (values, start)
        };
        Self { panels: (0..columns).into_par_iter().step_by(width).map(pack).collect(), columns }
    }

    /// Adds each of `left`'s rows, times this matrix, to `sums` at its place.
    #[inline(always)]
    pub fn add_product<S: Simd, const V: usize>(
        &self,
        simd: S,
        left: Rows<'_>,
        sums: &mut [f32],
        places: &[usize],
    ) {
        self.add_part::<S, V>(
            simd,
            left,
            0,
            sums,
            places,
            #[inline(always)]
            |left, right, sums| simd.mul_add_e_f32s(left, right, sums),
        );
    }

    /// The same with this matrix's rows from `first` on.
    #[inline(always)]
    fn add_part<S: Simd, const V: usize>(
        &self,
        simd: S,
        left: Rows<'_>,
        first: usize,
        sums: &mut [f32],
        places: &[usize],
        add: impl AddProduct<S>,
    ) {
        let width = V * S::F32_LANES;
        let mut products = [[simd.splat_f32s(0.0); V]; ROWS_AT_ONCE];
        for (column, (values, start)) in (0..).step_by(width).zip(&self.panels) {
            let vectors: &[S::f32s] =
                bytemuck::cast_slice(&values[start + first * width..][..left.piece * width]);
            let right: &[Panel<S, V>] = vectors.as_chunks().0;
            for (starts, places) in
                left.starts.chunks(ROWS_AT_ONCE).zip(places.chunks(ROWS_AT_ONCE))
            {
                multiply_with(simd, Rows { starts, ..left }, right, &mut products, add);
                for (product, place) in products.iter().zip(places) {
                    let (sums, product): (_, &[f32]) =
                        (&mut sums[place + column..], bytemuck::cast_slice(product));
                    // The branch gives whole panels a constant length.
                    if column + width <= self.columns {
                        add_to(&mut sums[..width], product);
                    } else {
                        add_to(&mut sums[..self.columns - column], product);
                    }
                }
            }
        }
    }
}

/// What computes a large product.
#[derive(Clone, Copy)]
pub enum Engine {
    Exact(Isa),
    Rounded(Bf16),
}

impl Engine {
    /// `left` times `right`, row after row.
    pub fn multiply(self, left: Matrix<'_>, right: Matrix<'_>) -> Vec<f32> {
        let right = &match self {
            Self::Exact(isa) => Packed::new(isa, right),
            Self::Rounded(_) => Packed::of_panels(4 * CACHE_LINE_FLOATS, right, true),
        };
        let rows = left.size[0];
        let tasks = rows.div_ceil(ROWS_PER_TASK).next_multiple_of(rayon::current_num_threads());
        let share = rows.div_ceil(tasks).next_multiple_of(ROWS_AT_ONCE);
        let product = Shared::new(rows * right.columns);
        (0..rows).into_par_iter().step_by(share).for_each(|first| {
            let left = left.rows(first..rows.min(first + share));
            // SAFETY: these rows are this task's alone.
            let sums =
                unsafe { product.zeroed_part(first * right.columns, left.size[0] * right.columns) };
            match self {
                Self::Exact(isa) => isa.run(Task { left, right, sums }),
                Self::Rounded(unit) => unit.run(Task { left, right, sums }),
            }
        });
        // SAFETY: the tasks cover every row.
        unsafe { product.finish() }
    }
}

struct Task<'a> {
    left: Matrix<'a>,
    right: &'a Packed,
    sums: &'a mut [f32],
}

impl Kernel for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const V: usize>(self, simd: S) {
        self.run_with::<S, V>(
            simd,
            false,
            #[inline(always)]
            |left, right, sums| simd.mul_add_e_f32s(left, right, sums),
        );
    }
}

impl Task<'_> {
    #[inline(always)]
    fn run_with<S: Simd, const V: usize>(self, simd: S, is_paired: bool, add: impl AddProduct<S>) {
        let ([rows, depth], per_value) = (self.left.size, 1 + usize::from(is_paired));
        // Rows that lie a power of two apart would crowd each other out of the cache.
        let step = depth.min(DEPTH_AT_ONCE) + CACHE_LINE_FLOATS;
        let spaced = |step: usize| (0..rows).map(|row| row * step).collect::<Vec<_>>();
        let (starts, places) = (&spaced(step), &spaced(self.right.columns));
        let (mut block, mut buffer) = (vec![0.0; rows * step], Vec::new());
        for first in (0..depth).step_by(per_value * DEPTH_AT_ONCE) {
            let part = self.left.columns(first..depth.min(first + per_value * DEPTH_AT_ONCE));
            let part = if is_paired { paired(part, &mut buffer) } else { part };
            part.copy_to(&mut block, step);
            let left = Rows { values: &block, starts, piece: part.size[1], step: 0 };
            self.right.add_part::<S, V>(simd, left, first / per_value, self.sums, places, add);
        }
    }
}

#[inline(always)]
pub fn add_to(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// Adds up parts of one length, in their order.
pub fn sum_of<'a>(parts: impl IntoIterator<Item = &'a [f32]>) -> Vec<f32> {
    let mut sums = Vec::new();
    for part in parts {
        sums.resize(part.len(), 0.0);
        add_to(&mut sums, part);
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounded_products_are_exact_for_factors_that_need_no_rounding() {
        let Some(unit) = Bf16::detect() else { return };
        let exact = Engine::Exact(Isa::new(pulp::Arch::new(), 64));
        let values: Vec<f32> = (0..1_u32 << 18)
            .map(|index| (index.wrapping_mul(2_654_435_761) >> 28) as f32 - 8.0)
            .collect();
        for [rows, depth, columns] in [[1, 1, 1], [7, 33, 65], [200, 1027, 70], [5, 2048, 3]] {
            let views = |rows: usize, columns: usize| {
                [
                    Matrix::new(&values[..rows * columns], columns),
                    Matrix::new(&values[5..][..rows * columns], rows).transposed(),
                ]
            };
            for (left, right) in views(rows, depth)
                .into_iter()
                .flat_map(|left| views(depth, columns).map(|right| (left, right)))
            {
                assert!(Engine::Rounded(unit).multiply(left, right) == exact.multiply(left, right));
            }
        }
    }
}
