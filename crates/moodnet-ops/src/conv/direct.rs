//! The forward pass for any kernel: each patch of the image times the weights.

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::Operands;
use super::pool::{Pooled, tasks};
use crate::multiply::{Rows, multiply};
use crate::simd::{Kernel, load_panel, prefetch};

/// Enough that packing the weights is a small part of a task.
const WINDOWS_PER_TASK: usize = 256;
/// A multiple of the rows that are multiplied at once, whose sums stay in the fastest cache.
const WINDOWS_PER_PRODUCT: usize = 6;
const PREFETCHED_ROWS: usize = 16;

pub fn forward(operands: Operands<'_>, pooled: &Pooled<'_>) {
    let geometry = operands.geometry;
    let padded = &geometry.padded(operands.input);
    let windows = geometry.batch * geometry.windows_per_image();
    tasks(operands, windows, WINDOWS_PER_TASK).into_par_iter().for_each(|(windows, outputs)| {
        operands.isa.run(Task { operands, padded, windows, outputs, pooled });
    });
}

struct Task<'a> {
    operands: Operands<'a>,
    padded: &'a [f32],
    windows: Range<usize>,
    outputs: Range<usize>,
    pooled: &'a Pooled<'a>,
}

impl Task<'_> {
    /// Where the patch of each position of each window starts, in rows of `line` values.
    fn patch_starts(&self, line: usize) -> Vec<usize> {
        let geometry = self.operands.geometry;
        let ([rows, columns], image_rows) = (geometry.pooled, geometry.reach(geometry.pooled)[0]);
        let offsets = geometry.window_offsets(line, geometry.inputs);
        let mut starts = Vec::with_capacity(self.windows.len() * offsets.len());
        for window in self.windows.clone() {
            let (row, column) = (window / columns, window % columns);
            let row = row / rows * image_rows + row % rows * geometry.pool[0];
            let first = row * line + column * geometry.pool[1] * geometry.inputs;
            starts.extend(offsets.iter().map(|offset| first + offset));
        }
        starts
    }
}

impl Kernel for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const V: usize>(self, simd: S) {
        let Operands { geometry, weights, .. } = self.operands;
        let line = geometry.reach(geometry.pooled)[1] * geometry.inputs;
        let (starts, offsets) =
            (self.patch_starts(line), geometry.window_offsets(geometry.pool[1], 1));
        let mut packed = Vec::with_capacity(geometry.taps() * geometry.inputs);
        let mut sums = vec![[simd.splat_f32s(0.0); V]; WINDOWS_PER_PRODUCT * offsets.len()];
        for first in self.outputs.clone().step_by(V * S::F32_LANES) {
            packed.clear();
            for row in weights.chunks(geometry.outputs) {
                for vector in 0..V {
                    prefetch(row, PREFETCHED_ROWS * row.len() + first + vector * S::F32_LANES);
                }
                packed.push(load_panel::<S, V>(simd, row, first));
            }
            let mut window = self.windows.start;
            for starts in starts.chunks(sums.len()) {
                let piece = geometry.kernel[1] * geometry.inputs;
                multiply(
                    simd,
                    Rows { values: self.padded, starts, piece, step: line },
                    &packed,
                    &mut sums,
                );
                for sums in sums[..starts.len()].chunks(offsets.len()) {
                    // SAFETY: `tasks` gives each window's panel to one task.
                    unsafe { self.pooled.store(simd, sums, &offsets, window, first) };
                    window += 1;
                }
            }
        }
    }
}
