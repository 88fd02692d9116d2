//! The end of both forward passes: the maximum of each window, the bias and the `ReLU`.

use std::ops::Range;

use pulp::Simd;

use super::{Geometry, Operands};
use crate::simd::{Panel, load_panel};
use crate::storage::Shared;

/// The winner of a window that the `ReLU` turned to zero.
pub const NO_WINNER: u8 = u8::MAX;

/// The output, `[batch, pooled rows, pooled columns, outputs]`, while it is being filled.
pub struct Pooled<'a> {
    bias: &'a [f32],
    values: Shared<f32>,
    winners: Option<Shared<u8>>,
}

impl<'a> Pooled<'a> {
    pub fn new(geometry: &Geometry, bias: &'a [f32], keeps_winners: bool) -> Self {
        let length = geometry.batch * geometry.windows_per_image() * geometry.outputs;
        Self {
            bias,
            values: Shared::new(length),
            winners: keeps_winners.then(|| Shared::new(length)),
        }
    }

    /// Pools the sums at `offsets` into one window's panel. Of equal sums the first wins, as in `PyTorch`.
    ///
    /// # Safety
    /// No other thread may store the same panel of the same window.
    #[inline(always)]
    pub unsafe fn store<S: Simd, const V: usize>(
        &self,
        simd: S,
        sums: &[Panel<S, V>],
        offsets: &[usize],
        window: usize,
        first_output: usize,
    ) {
        let (mut best, mut winners) = (sums[0], [simd.splat_u32s(0); V]);
        for position in 1..offsets.len() {
            let (sums, position) = (&sums[offsets[position]], simd.splat_u32s(position as u32));
            for vector in 0..V {
                let is_better = simd.greater_than_f32s(sums[vector], best[vector]);
                winners[vector] = simd.select_u32s(is_better, position, winners[vector]);
                best[vector] = simd.max_f32s(sums[vector], best[vector]);
            }
        }
        let (bias, zero) =
            (load_panel::<S, V>(simd, self.bias, first_output), simd.splat_f32s(0.0));
        for vector in 0..V {
            let value = simd.add_f32s(best[vector], bias[vector]);
            // Tested this way round, a NaN passes on and shows in the loss.
            let is_off = simd.less_than_or_equal_f32s(value, zero);
            best[vector] = simd.select_f32s(is_off, zero, value);
            winners[vector] =
                simd.select_u32s(is_off, simd.splat_u32s(NO_WINNER.into()), winners[vector]);
        }
        let (values, winners) = (bytemuck::cast_slice(&best), bytemuck::cast_slice(&winners));
        let (first, left) =
            (window * self.bias.len() + first_output, self.bias.len() - first_output);
        // SAFETY: the caller has this panel to itself. The branch gives whole panels a constant length.
        unsafe {
            if left >= V * S::F32_LANES {
                self.write(first, values, winners);
            } else {
                self.write(first, &values[..left], &winners[..left]);
            }
        }
    }

    /// # Safety
    /// No other thread may write the same part.
    #[inline(always)]
    unsafe fn write(&self, first: usize, values: &[f32], winners: &[u32]) {
        // SAFETY: the part is the caller's alone.
        unsafe { self.values.part(first, values.len()) }.write_copy_of_slice(values);
        if let Some(all) = &self.winners {
            // SAFETY: likewise.
            let part = unsafe { all.part(first, winners.len()) };
            for index in 0..winners.len() {
                part[index].write(winners[index] as u8);
            }
        }
    }

    /// # Safety
    /// Every panel of every window must have been stored.
    pub unsafe fn finish(self) -> (Vec<f32>, Option<Vec<u8>>) {
        // SAFETY: `store` fills both buffers alike.
        unsafe { (self.values.finish(), self.winners.map(|winners| winners.finish())) }
    }
}

/// Parts `count` pieces of the image into runs of `run`, and the outputs into whole panels, until
/// every thread has work. Gives each task's pieces and outputs, which cover each pair once.
pub fn tasks(
    operands: Operands<'_>,
    count: usize,
    run: usize,
) -> Vec<(Range<usize>, Range<usize>)> {
    let (outputs, panel) = (operands.geometry.outputs, operands.isa.panel());
    let (runs, threads) = (count.div_ceil(run), rayon::current_num_threads());
    let shares = if runs >= 4 * threads || runs.is_multiple_of(threads) { 1 } else { threads };
    let share = outputs.div_ceil(panel).div_ceil(shares) * panel;
    let of_run = |index: usize| {
        let pieces = index * count / runs..(index + 1) * count / runs;
        (0..outputs)
            .step_by(share)
            .map(move |first| (pieces.clone(), first..outputs.min(first + share)))
    };
    (0..runs).flat_map(of_run).collect()
}
