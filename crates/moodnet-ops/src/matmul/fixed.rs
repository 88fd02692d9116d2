//! Products of factors rounded to 16-bit integers. AVX2 does two of them in about the time of one
//! ordinary product.
//!
//! Each row of the left side and each column of the right is scaled to one length, so by the
//! Cauchy-Schwarz inequality no sum can overflow.

use pulp::Simd;

use super::{Matrix, Task};
use crate::simd::{Panel, load, sum};
use crate::squash::ROUNDER;

/// A little under the largest integer, which leaves room for rounding.
const LENGTH: f32 = 32_700.0;
/// The squares of much smaller values are zero.
const MIN_LENGTH: f32 = 1e-15;

/// The proof that this processor has AVX2.
#[derive(Clone, Copy)]
pub struct Fixed(Proof);

#[cfg(target_arch = "x86_64")]
type Proof = pulp::x86::V3;
#[cfg(not(target_arch = "x86_64"))]
type Proof = std::convert::Infallible;

#[cfg(target_arch = "x86_64")]
impl Fixed {
    pub fn detect() -> Option<Self> {
        pulp::x86::V3::try_new().map(Self)
    }

    /// Runs a task whose values each hold two factors, with panels of two vectors.
    pub(super) fn run(self, task: Task<'_>) {
        #[target_feature(enable = "avx2,fma")]
        fn run(simd: Proof, task: Task<'_>) {
            use bytemuck::cast;
            use std::arch::x86_64::{_mm256_add_epi32, _mm256_madd_epi16};
            task.run_with::<_, 2>(simd, super::Factors::Fixed, |left, right, sums| {
                cast(_mm256_add_epi32(cast(sums), _mm256_madd_epi16(cast(left), cast(right))))
            });
        }
        // SAFETY: the proof covers these features.
        unsafe { run(self.0, task) }
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Fixed {
    pub fn detect() -> Option<Self> {
        None
    }

    pub(super) fn run(self, _: Task<'_>) {
        match self.0 {}
    }
}

/// The matrix with each two neighbouring columns in the bits of one, and what 1 is worth in each row.
#[inline(always)]
pub(super) fn paired<'a>(matrix: Matrix<'_>, buffer: &'a mut Vec<f32>) -> (Matrix<'a>, Vec<f32>) {
    let Matrix { values, size: [rows, columns], steps: [down, across] } = matrix;
    let mut units = vec![0.0; rows];
    if across == 1 {
        for (row, squares) in units.iter_mut().enumerate() {
            *squares = sum(&values[row * down..][..columns], |value| value * value);
        }
    } else {
        for column in 0..columns {
            for (squares, value) in units.iter_mut().zip(&values[column * across..]) {
                *squares += value * value;
            }
        }
    }
    for unit in &mut units {
        *unit = (unit.sqrt() + MIN_LENGTH) / LENGTH;
    }
    let scales: Vec<f32> = units.iter().map(|unit| unit.recip()).collect();
    (matrix.paired(&scales, |value| (value + ROUNDER).to_bits() & 0xFFFF, buffer), units)
}

/// One row's integer sums as ordinary values.
#[inline(always)]
pub(super) fn restored<S: Simd, const V: usize>(
    simd: S,
    mut sums: Panel<S, V>,
    row_unit: f32,
    column_units: &[f32],
) -> Panel<S, V> {
    for sum in bytemuck::cast_slice_mut::<_, f32>(&mut sums) {
        *sum = sum.to_bits().cast_signed() as f32 * row_unit;
    }
    let column_units = &column_units[..V * S::F32_LANES];
    for vector in 0..V {
        sums[vector] = simd.mul_f32s(sums[vector], load(simd, column_units, vector * S::F32_LANES));
    }
    sums
}
