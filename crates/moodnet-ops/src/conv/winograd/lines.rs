//! The three transforms along one line. Doing a tile's rows and then its columns transforms the tile.

use pulp::Simd;

use super::{SPAN, TILE};

/// A line's points are 0, plus and minus each of these, and infinity. The paper's 1 and 2 give
/// twice the rounding error.
const NEAR: f32 = 0.625;
const FAR: f32 = 1.5;
const NEAR_SQUARED: f32 = NEAR * NEAR;
const FAR_SQUARED: f32 = FAR * FAR;

/// `base + factor * term`.
#[inline(always)]
fn plus<S: Simd>(simd: S, base: S::f32s, factor: f32, term: S::f32s) -> S::f32s {
    simd.mul_add_e_f32s(simd.splat_f32s(factor), term, base)
}

#[inline(always)]
fn times<S: Simd>(simd: S, factor: f32, value: S::f32s) -> S::f32s {
    simd.mul_f32s(simd.splat_f32s(factor), value)
}

/// The paper's Bᵀ.
#[inline(always)]
pub fn image_line<S: Simd>(simd: S, line: [S::f32s; SPAN]) -> [S::f32s; SPAN] {
    let (near_even, near_odd) =
        (plus(simd, line[4], -FAR_SQUARED, line[2]), plus(simd, line[3], -FAR_SQUARED, line[1]));
    let (far_even, far_odd) =
        (plus(simd, line[4], -NEAR_SQUARED, line[2]), plus(simd, line[3], -NEAR_SQUARED, line[1]));
    [
        plus(simd, near_even, -NEAR_SQUARED, plus(simd, line[2], -FAR_SQUARED, line[0])),
        plus(simd, near_even, NEAR, near_odd),
        plus(simd, near_even, -NEAR, near_odd),
        plus(simd, far_even, FAR, far_odd),
        plus(simd, far_even, -FAR, far_odd),
        plus(simd, plus(simd, line[5], -FAR_SQUARED, line[3]), -NEAR_SQUARED, near_odd),
    ]
}

/// The paper's G.
#[inline(always)]
pub fn kernel_line<S: Simd>(simd: S, [left, middle, right]: [S::f32s; 3]) -> [S::f32s; SPAN] {
    const NEAR_SCALE: f32 = 0.5 / (NEAR_SQUARED * (NEAR_SQUARED - FAR_SQUARED));
    const FAR_SCALE: f32 = 0.5 / (FAR_SQUARED * (FAR_SQUARED - NEAR_SQUARED));
    let near = times(simd, NEAR_SCALE, plus(simd, left, NEAR_SQUARED, right));
    let far = times(simd, FAR_SCALE, plus(simd, left, FAR_SQUARED, right));
    [
        times(simd, 1.0 / (NEAR_SQUARED * FAR_SQUARED), left),
        plus(simd, near, NEAR * NEAR_SCALE, middle),
        plus(simd, near, -NEAR * NEAR_SCALE, middle),
        plus(simd, far, FAR * FAR_SCALE, middle),
        plus(simd, far, -FAR * FAR_SCALE, middle),
        right,
    ]
}

/// The paper's Aᵀ.
#[inline(always)]
pub fn output_line<S: Simd>(simd: S, line: [S::f32s; SPAN]) -> [S::f32s; TILE] {
    let (near_sum, near_step) = (simd.add_f32s(line[1], line[2]), simd.sub_f32s(line[1], line[2]));
    let (far_sum, far_step) = (simd.add_f32s(line[3], line[4]), simd.sub_f32s(line[3], line[4]));
    [
        simd.add_f32s(simd.add_f32s(line[0], near_sum), far_sum),
        plus(simd, times(simd, NEAR, near_step), FAR, far_step),
        plus(simd, times(simd, NEAR_SQUARED, near_sum), FAR_SQUARED, far_sum),
        plus(
            simd,
            plus(simd, line[5], NEAR * NEAR_SQUARED, near_step),
            FAR * FAR_SQUARED,
            far_step,
        ),
    ]
}
