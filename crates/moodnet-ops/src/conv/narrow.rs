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
        let geometry = self.operands.geometry;
        match (geometry.kernel[0], geometry.kernel[1] * geometry.inputs) {
            (3, piece) if piece % 3 == 0 => self.run_holding::<S, 3, 3>(simd),
            (2, piece) if piece % 6 == 0 => self.run_holding::<S, 2, 6>(simd),
            (2, piece) if piece % 2 == 0 => self.run_holding::<S, 2, 2>(simd),
            _ => self.run_holding::<S, 1, 1>(simd),
        }
    }
}

impl Task<'_> {
    /// Holds the sums of `ROWS` runs of `RUN` of a channel's weights in registers at once. They
    /// must part the patch evenly.
    #[inline(always)]
    fn run_holding<S: Simd, const ROWS: usize, const RUN: usize>(self, simd: S) -> Vec<f32> {
        let geometry = self.operands.geometry;
        let (outputs, zero) = (geometry.outputs, simd.splat_f32s(0.0));
        let line = geometry.reach(geometry.pooled)[1] * geometry.inputs;
        let (piece, patch) =
            (geometry.kernel[1] * geometry.inputs, geometry.taps() * geometry.inputs);
        let offsets = geometry.window_offsets(line, geometry.inputs);
        let reach = offsets[offsets.len() - 1] + (geometry.kernel[0] - 1) * line + piece;
        let mut totals = vec![0.0; (patch + 1) * outputs];

        for output in (0..outputs).step_by(S::F32_LANES) {
            for (top, left) in (0..geometry.kernel[0])
                .step_by(ROWS)
                .flat_map(|top| (0..piece).step_by(RUN).map(move |left| (top, left)))
            {
                let (mut sums, mut bias) = ([[zero; RUN]; ROWS], zero);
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
                        for row in 0..ROWS {
                            let first = offset + (top + row) * line + left;
                            for held in 0..RUN {
                                // SAFETY: `reach` is one past the last position's last weight.
                                let value = simd
                                    .splat_f32s(unsafe { *under.as_ptr().add(first).add(held) });
                                sums[row][held] =
                                    simd.mul_add_e_f32s(share, value, sums[row][held]);
                            }
                        }
                    }
                }
                let rows =
                    (top..).zip(sums).flat_map(|(row, sums)| (row * piece + left..).zip(sums));
                for (weight, sum) in rows.chain((top + left == 0).then_some((patch, bias))) {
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
