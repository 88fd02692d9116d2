//! The input's gradient for a 3×3 kernel under a 2×2 pool, a window at a time.
//!
//! Each position of such a window wins many channels. Their shares are added up in registers, which
//! saves most of the stores of adding each to the image.

use std::ops::Range;

use pulp::Simd;

use super::store_channels;
use crate::conv::Geometry;
use crate::simd::Kernel;
use crate::storage::Shared;

/// For each position of a window, a bit for each output channel that it won.
pub type Wins = [u64; 4];

/// Narrower images spend too much of their time on the edges.
pub fn suits(geometry: &Geometry) -> bool {
    geometry.kernel == [3, 3]
        && geometry.pool == [2, 2]
        && geometry.outputs <= 64
        && geometry.pooled[1] >= 8
}

pub fn wins(winners: &[u8], outputs: usize) -> Vec<Wins> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // This product gathers the lowest bit of each byte in the highest byte.
    let gather = |bits: u64| (bits & ONES).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let of_window = |winners: &[u8]| {
        let mut bytes = [u8::MAX; 64];
        bytes[..outputs].copy_from_slice(winners);
        let [mut right, mut lower, mut unwon] = [0; 3];
        for (shift, word) in (0..).step_by(8).zip(bytes.as_chunks().0) {
            let word = u64::from_le_bytes(*word);
            right |= gather(word) << shift;
            lower |= gather(word >> 1) << shift;
            unwon |= gather(word >> 7) << shift;
        }
        [!right & !lower, right & !lower, !right & lower, right & lower & !unwon]
    };
    winners.chunks(outputs).map(of_window).collect()
}

pub struct Task<'a> {
    pub geometry: &'a Geometry,
    pub wins: &'a [Wins],
    pub gradient: &'a [f32],
    pub images: Range<usize>,
    /// At most a vector of input channels.
    pub channels: Range<usize>,
    /// `[outputs, taps, lanes]`.
    pub weights: &'a [f32],
    pub input_gradient: &'a Shared<f32>,
}

impl Kernel for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const V: usize>(self, simd: S) {
        let (geometry, zero) = (self.geometry, simd.splat_f32s(0.0));
        let [rows, columns] = geometry.pooled;
        let mut weights = vec![[[zero; 3]; 3]; 64];
        bytemuck::cast_slice_mut(&mut weights)[..self.weights.len()].copy_from_slice(self.weights);
        let weights = &weights.as_chunks().0[0];
        for image in self.images.clone() {
            // The two rows of pixels that the windows above have begun.
            let mut begun = vec![[[zero; 2]; 2]; columns + 2];
            // Two more empty windows finish every pixel, also those that the pool has dropped.
            for row in 0..rows + 2 {
                let mut patch = [[zero; 4]; 4];
                for (column, begun) in begun.iter_mut().enumerate() {
                    if row < rows && column < columns {
                        let window = (image * rows + row) * columns + column;
                        let (wins, gradient) =
                            (self.wins[window], &self.gradient[window * geometry.outputs..]);
                        add_shares::<S, 0, 0>(simd, &mut patch, wins[0], gradient, weights);
                        add_shares::<S, 0, 1>(simd, &mut patch, wins[1], gradient, weights);
                        add_shares::<S, 1, 0>(simd, &mut patch, wins[2], gradient, weights);
                        add_shares::<S, 1, 1>(simd, &mut patch, wins[3], gradient, weights);
                    }
                    for down in 0..2 {
                        for across in 0..2 {
                            if let Some(first) =
                                geometry.pixel(image, 2 * row + down, 2 * column + across)
                            {
                                let sum = simd.add_f32s(begun[down][across], patch[down][across]);
                                // SAFETY: these channels of this image belong to this task.
                                unsafe {
                                    store_channels::<S>(
                                        self.input_gradient,
                                        first,
                                        &self.channels,
                                        sum,
                                    );
                                };
                            }
                            begun[down][across] = patch[down + 2][across];
                        }
                    }
                    for down in 0..4 {
                        patch[down] = [patch[down][2], patch[down][3], zero, zero];
                    }
                }
            }
        }
    }
}

/// Adds each won channel's weights, times its gradient, to the pixels under one position.
#[inline(always)]
fn add_shares<S: Simd, const DOWN: usize, const ACROSS: usize>(
    simd: S,
    patch: &mut [[S::f32s; 4]; 4],
    mut won: u64,
    gradient: &[f32],
    weights: &[[[S::f32s; 3]; 3]; 64],
) {
    while won != 0 {
        let output = won.trailing_zeros() as usize;
        won &= won - 1;
        let share = simd.splat_f32s(gradient[output]);
        for row in 0..3 {
            for column in 0..3 {
                let sum = &mut patch[DOWN + row][ACROSS + column];
                *sum = simd.mul_add_e_f32s(share, weights[output][row][column], *sum);
            }
        }
    }
}
