//! Large matrix products, and small ones that reuse their right side.

mod bf16;
mod fixed;
mod matrix;

use pulp::Simd;
use rayon::prelude::*;

use crate::multiply::{AddProduct, Rows, multiply_with};
use crate::simd::{Isa, Kernel, Panel, load};
use crate::storage::Shared;
pub use bf16::Bf16;
pub use fixed::Fixed;
pub use matrix::Matrix;

/// A block of the left matrix of this size stays in a core's own cache, beside one panel.
const ROWS_PER_TASK: usize = 192;
/// The most rows of a product that one thread takes at once.
pub const MAX_ROWS_ON_A_THREAD: usize = 256;
const DEPTH_AT_ONCE: usize = 512;
const ROWS_AT_ONCE: usize = 6;
const CACHE_LINE_FLOATS: usize = 16;

/// The right side of a product, as aligned panels of columns.
pub struct Packed {
    panels: Vec<PackedPanel>,
    columns: usize,
}

struct PackedPanel {
    values: Vec<f32>,
    /// Where the first aligned value is.
    start: usize,
    /// With integers, what 1 is worth in each column.
    units: Vec<f32>,
}

/// How the factors of a product are stored.
#[derive(Clone, Copy, PartialEq)]
enum Factors {
    Exact,
    Bf16,
    Fixed,
}

impl Factors {
    /// The matrix in this form and, with integers, what 1 is worth in each row.
    #[inline(always)]
    fn convert<'a>(self, matrix: Matrix<'a>, buffer: &'a mut Vec<f32>) -> (Matrix<'a>, Vec<f32>) {
        match self {
            Self::Exact => (matrix, Vec::new()),
            Self::Bf16 => (bf16::paired(matrix, buffer), Vec::new()),
            Self::Fixed => fixed::paired(matrix, buffer),
        }
    }
}

impl Packed {
    pub fn new(isa: Isa, matrix: Matrix<'_>) -> Self {
        Engine::Exact(isa).pack(matrix)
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
            (left, &[]),
            0,
            sums,
            places,
            #[inline(always)]
            |left, right, sums| simd.mul_add_e_f32s(left, right, sums),
        );
    }

    /// The same with this matrix's rows from `first` on. Rows of integers come with their units.
    #[inline(always)]
    fn add_part<S: Simd, const V: usize>(
        &self,
        simd: S,
        (left, row_units): (Rows<'_>, &[f32]),
        first: usize,
        sums: &mut [f32],
        places: &[usize],
        add: impl AddProduct<S>,
    ) {
        let width = V * S::F32_LANES;
        let mut products = [[simd.splat_f32s(0.0); V]; ROWS_AT_ONCE];
        for (column, PackedPanel { values, start, units }) in (0..).step_by(width).zip(&self.panels)
        {
            let vectors: &[S::f32s] =
                bytemuck::cast_slice(&values[start + first * width..][..left.piece * width]);
            let right: &[Panel<S, V>] = vectors.as_chunks().0;
            let mut row_units = row_units.iter();
            for (starts, places) in
                left.starts.chunks(ROWS_AT_ONCE).zip(places.chunks(ROWS_AT_ONCE))
            {
                multiply_with(simd, Rows { starts, ..left }, right, &mut products, add);
                for (&(mut product), place) in products.iter().zip(places) {
                    if let Some(&row_unit) = row_units.next() {
                        product = fixed::restored::<S, V>(simd, product, row_unit, units);
                    }
                    let sums = &mut sums[place + column..];
                    if column + width > self.columns {
                        add_to(&mut sums[..self.columns - column], bytemuck::cast_slice(&product));
                        continue;
                    }
                    for vector in 0..V {
                        product[vector] = simd.add_f32s(
                            product[vector],
                            load(simd, &sums[..width], vector * S::F32_LANES),
                        );
                    }
                    sums[..width].copy_from_slice(bytemuck::cast_slice(&product));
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
    Fixed(Fixed),
}

impl Engine {
    /// Lays out the right side of this engine's products.
    pub fn pack(self, matrix: Matrix<'_>) -> Packed {
        let firsts = (0..matrix.size[1]).into_par_iter().step_by(self.panel_width());
        Packed {
            panels: firsts.map(|first| self.panel(matrix, first)).collect(),
            columns: matrix.size[1],
        }
    }

    /// The same on this thread alone.
    pub fn pack_here(self, matrix: Matrix<'_>) -> Packed {
        let firsts = (0..matrix.size[1]).step_by(self.panel_width());
        Packed {
            panels: firsts.map(|first| self.panel(matrix, first)).collect(),
            columns: matrix.size[1],
        }
    }

    fn panel_width(self) -> usize {
        match self {
            Self::Exact(isa) => isa.panel(),
            Self::Rounded(_) => 4 * CACHE_LINE_FLOATS,
            Self::Fixed(_) => CACHE_LINE_FLOATS,
        }
    }

    fn panel(self, matrix: Matrix<'_>, first: usize) -> PackedPanel {
        let (width, mut buffer) = (self.panel_width(), Vec::new());
        let panel = matrix.columns(first..matrix.size[1].min(first + width));
        let factors = match self {
            Self::Exact(_) => Factors::Exact,
            Self::Rounded(_) => Factors::Bf16,
            Self::Fixed(_) => Factors::Fixed,
        };
        let (columns, mut units) = factors.convert(panel.transposed(), &mut buffer);
        units.resize(units.len().next_multiple_of(width), 0.0);
        let panel = columns.transposed();
        let mut values = vec![0.0; panel.size[0] * width + CACHE_LINE_FLOATS];
        let start = values.as_ptr().align_offset(size_of::<[f32; CACHE_LINE_FLOATS]>());
        panel.copy_to(&mut values[start..], width);
        PackedPanel { values, start, units }
    }

    /// Adds `left` times `right` to `sums`, on this thread.
    pub fn add_product(self, left: Matrix<'_>, right: &Packed, sums: &mut [f32]) {
        let rows = left.size[0];
        let share = rows.div_ceil(rows.div_ceil(MAX_ROWS_ON_A_THREAD).max(1)).max(1);
        for (first, sums) in (0..rows).step_by(share).zip(sums.chunks_mut(share * right.columns)) {
            let task = Task { left: left.rows(first..rows.min(first + share)), right, sums };
            match self {
                Self::Exact(isa) => isa.run(task),
                Self::Rounded(unit) => unit.run(task),
                Self::Fixed(unit) => unit.run(task),
            }
        }
    }

    /// `left` times `right`, row after row.
    pub fn multiply(self, left: Matrix<'_>, right: Matrix<'_>) -> Vec<f32> {
        let right = &self.pack(right);
        let rows = left.size[0];
        let tasks = rows.div_ceil(ROWS_PER_TASK).next_multiple_of(rayon::current_num_threads());
        let share = rows.div_ceil(tasks).next_multiple_of(ROWS_AT_ONCE);
        let product = Shared::new(rows * right.columns);
        (0..rows).into_par_iter().step_by(share).for_each(|first| {
            let left = left.rows(first..rows.min(first + share));
            // SAFETY: these rows are this task's alone.
            let sums =
                unsafe { product.zeroed_part(first * right.columns, left.size[0] * right.columns) };
            self.add_product(left, right, sums);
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
            Factors::Exact,
            #[inline(always)]
            |left, right, sums| simd.mul_add_e_f32s(left, right, sums),
        );
    }
}

impl Task<'_> {
    #[inline(always)]
    fn run_with<S: Simd, const V: usize>(self, simd: S, factors: Factors, add: impl AddProduct<S>) {
        let ([rows, depth], per_value) =
            (self.left.size, 1 + usize::from(factors != Factors::Exact));
        // Rows that lie a power of two apart would crowd each other out of the cache.
        let step = depth.min(DEPTH_AT_ONCE) + CACHE_LINE_FLOATS;
        let spaced = |step: usize| (0..rows).map(|row| row * step).collect::<Vec<_>>();
        let (starts, places) = (&spaced(step), &spaced(self.right.columns));
        let (mut block, mut buffer) = (vec![0.0; rows * step], Vec::new());
        for first in (0..depth).step_by(per_value * DEPTH_AT_ONCE) {
            let part = self.left.columns(first..depth.min(first + per_value * DEPTH_AT_ONCE));
            let (part, units) = factors.convert(part, &mut buffer);
            part.copy_to(&mut block, step);
            let left = Rows { values: &block, starts, piece: part.size[1], step: 0 };
            self.right.add_part::<S, V>(
                simd,
                (left, &units),
                first / per_value,
                self.sums,
                places,
                add,
            );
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
    fn integer_products_do_not_overflow_and_keep_each_row_s_precision() {
        let Some(unit) = Fixed::detect() else { return };
        let exact = Engine::Exact(Isa::new(pulp::Arch::new(), 64));
        for depth in [1, 33, 5000] {
            let level = |size: f32| vec![size; depth];
            let spike = |size: f32| [vec![0.0; depth - 1], vec![size]].concat();
            let rows = [level(1e9), level(-1e-6), level(0.0), spike(3.0), spike(-1e-3)].concat();
            let rows = Matrix::new(&rows, depth);
            let [found, expected] =
                [Engine::Fixed(unit), exact].map(|engine| engine.multiply(rows, rows.transposed()));
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 2e-3 * b.abs()));
        }
        let (broken, sound) = (Matrix::new(&[1.0, f32::NAN], 2), Matrix::new(&[1.0, 2.0], 1));
        assert!(Engine::Fixed(unit).multiply(broken, sound)[0].is_nan());
    }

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
