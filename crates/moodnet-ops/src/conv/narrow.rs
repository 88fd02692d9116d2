//! The backward pass of a first layer, which has few input channels and no gradient for its input.
//!
//! A vector holds output channels. Each position of a window adds its patch to the channels that it won.

use pulp::Simd;
use rayon::prelude::*;

use super::{Gradients, Operands};
use crate::matmul::{add_to, sum_of};
use crate::simd::{Kernel, load};

const MAX_LANES: usize = 16;

pub fn backward(operands: Operands<'_>, winners: &[u8], gradient: &[f32]) -> Gradients {
    let geometry = operands.geometry;
    let padded = geometry.padded(operands.input);
    let ([rows, columns], image_length) = (geometry.pooled, padded.len() / geometry.batch);
    let row_step = geometry.pool[0] * geometry.reach(geometry.pooled)[1] * geometry.inputs;
    let tasks = winners
        .par_chunks(columns * geometry.outputs)
        .zip(gradient.par_chunks(columns * geometry.outputs));
    let run_row = |(row, (winners, gradient))| {
        let image = &padded[row / rows * image_length + row % rows * row_step..];
        operands.isa.run(Task { operands, image, winners, gradient })
    };
    let parts: Vec<Vec<f32>> = tasks.enumerate().map(run_row).collect();
    let mut weights = sum_of(parts.iter().map(Vec::as_slice));
    Gradients { input: None, bias: weights.split_off(operands.weights.len()), weights }
}

/// One row of windows.
struct Task<'a> {
    operands: Operands<'a>,
    /// The padded input from that row on.
    image: &'a [f32],
    winners: &'a [u8],
    gradient: &'a [f32],
}

impl Kernel for Task<'_> {
    /// The row's gradient of the weights, and then of the bias.
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<S: Simd, const V: usize>(self, simd: S) -> Vec<f32> {
        match self.operands.geometry.taps() * self.operands.geometry.inputs {
            ..=4 => self.run_holding::<S, 4>(simd),
            10..=12 => self.run_holding::<S, 12>(simd),
            _ => self.run_holding::<S, 9>(simd),
        }
    }
}

impl Task<'_> {
    /// Holds the sums of `HELD` of a channel's weights in registers at once.
    #[inline(always)]
    fn run_holding<S: Simd, const HELD: usize>(self, simd: S) -> Vec<f32> {
        let geometry = self.operands.geometry;
        let (outputs, zero) = (geometry.outputs, simd.splat_f32s(0.0));
        let line = geometry.reach(geometry.pooled)[1] * geometry.inputs;
        let (piece, patch) =
            (geometry.kernel[1] * geometry.inputs, geometry.taps() * geometry.inputs);
        let offsets = geometry.window_offsets(line, geometry.inputs);
        let reach = offsets[offsets.len() - 1] + (geometry.kernel[0] - 1) * line + piece;
        let mut totals = vec![0.0; (patch + 1) * outputs];

        for output in (0..outputs).step_by(S::F32_LANES) {
            for first in (0..patch).step_by(HELD) {
                let places: [usize; HELD] = std::array::from_fn(|held| {
                    let weight = (first + held).min(patch - 1);
                    weight / piece * line + weight % piece
                });
                let (mut sums, mut bias) = ([zero; HELD], zero);
                for column in 0..geometry.pooled[1] {
                    let window = column * outputs;
                    let gradient = load(simd, &self.gradient[window..][..outputs], output);
                    let winners = widen::<S>(&self.winners[window + output..]);
                    let corner = column * geometry.pool[1] * geometry.inputs;
                    let under = &self.image[corner..][..reach];
                    for (position, offset) in (0..).zip(&offsets) {
                        let has_won = simd.equal_u32s(winners, simd.splat_u32s(position));
                        let share = simd.select_f32s(has_won, gradient, zero);
                        bias = simd.add_f32s(bias, share);
                        for held in 0..HELD {
                            // SAFETY: `reach` is one past the last position's last weight.
                            let value = unsafe { *under.as_ptr().add(*offset).add(places[held]) };
                            sums[held] =
                                simd.mul_add_e_f32s(share, simd.splat_f32s(value), sums[held]);
                        }
                    }
                }
                let rows = (first..patch).zip(sums).chain((first == 0).then_some((patch, bias)));
                for (weight, sum) in rows {
                    add_to(
                        &mut totals[weight * outputs..][output..outputs],
                        bytemuck::cast_slice(&[sum]),
                    );
                }
            }
        }
        totals
    }
}

/// The first bytes as a vector, with zeros past their end.
#[inline(always)]
fn widen<S: Simd>(bytes: &[u8]) -> S::u32s {
    let whole = bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut whole = [0; MAX_LANES];
        whole[..bytes.len()].copy_from_slice(bytes);
        whole
    });
    let mut lanes = [0_u32; MAX_LANES];
    for lane in 0..S::U32_LANES {
        lanes[lane] = whole[lane].into();
    }
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&lanes[..S::U32_LANES]))
}
