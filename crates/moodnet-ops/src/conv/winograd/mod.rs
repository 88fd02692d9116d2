//! The forward pass for 3×3 kernels with a quarter of the multiplications: F(4×4, 3×3), after
//! Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".
//!
//! A tile of 6×6 inputs and a kernel are each transformed to 36 points. Their products, summed
//! over the input channels, transform back to 4×4 outputs.

mod lines;

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::pool::{Pooled, tasks};
use super::{Geometry, NARROW_CHANNELS, Operands};
use crate::multiply::{Rows, multiply};
use crate::simd::{Kernel, Panel, load, prefetch};
use lines::{image_line, kernel_line, output_line};

const TILE: usize = 4;
const SPAN: usize = 6;
const POINTS: usize = SPAN * SPAN;
/// Each task transforms the weights anew, which this many tiles make cheap.
const TILES_PER_TASK: usize = 80;
/// Where the outputs are one panel, the transformed weights serve many more tiles. These go through
/// a few at a time, so that they fit in a core's own cache beside the weights.
const ONE_PANEL_TILES_PER_TASK: usize = 256;
const ONE_PANEL_TILES_AT_ONCE: usize = 12;
/// What transforming the weights costs, in tiles' worth of products.
const WEIGHT_TRANSFORM_TILES: usize = 8;
const PREFETCHED_INPUTS: usize = 2;

pub fn is_faster(geometry: &Geometry) -> bool {
    let [rows, columns] = geometry.used();
    let tiles = geometry.batch * rows.div_ceil(TILE) * columns.div_ceil(TILE);
    geometry.kernel == [3, 3]
        && geometry.inputs >= NARROW_CHANNELS
        && (tiles + WEIGHT_TRANSFORM_TILES) * POINTS
            < geometry.batch * rows * columns * geometry.taps()
}

/// Rows of an image that are whole tiles and whole windows, but for the image's last.
struct Band {
    image: usize,
    rows: Range<usize>,
}

pub fn forward(operands: Operands<'_>, pooled: &Pooled<'_>) {
    let geometry = operands.geometry;
    let [rows, columns] = geometry.used();
    let tile_rows =
        (1..=geometry.pool[0]).find(|count| (count * TILE).is_multiple_of(geometry.pool[0]));
    let height = tile_rows.unwrap_or(1) * TILE;
    let of_image = |image| {
        (0..rows).step_by(height).map(move |row| Band { image, rows: row..rows.min(row + height) })
    };
    let bands: Vec<Band> = (0..geometry.batch).flat_map(of_image).collect();
    let tile_columns = columns.div_ceil(TILE);
    let tiles = if geometry.outputs <= operands.isa.panel() {
        [ONE_PANEL_TILES_PER_TASK, ONE_PANEL_TILES_AT_ONCE]
    } else {
        [TILES_PER_TASK; 2]
    };
    let [run, at_once] =
        tiles.map(|tiles| tiles.div_ceil(height.min(rows).div_ceil(TILE) * tile_columns));
    tasks(operands, bands.len(), run).into_par_iter().for_each(|(range, outputs)| {
        operands.isa.run(Task {
            operands,
            bands: &bands[range],
            at_once,
            tile_columns,
            outputs,
            pooled,
        });
    });
}

struct Task<'a> {
    operands: Operands<'a>,
    bands: &'a [Band],
    /// How many of them are transformed at once.
    at_once: usize,
    tile_columns: usize,
    outputs: Range<usize>,
    pooled: &'a Pooled<'a>,
}

/// A matrix for each point, with a gap between them so that they do not share cache sets.
struct Planes<T> {
    values: Vec<T>,
    length: usize,
}

impl<T: Copy> Planes<T> {
    #[inline(always)]
    fn new(zero: T, length: usize) -> Self {
        Self { values: vec![zero; POINTS * (length | 1)], length }
    }

    #[inline(always)]
    fn plane(&mut self, point: usize) -> &mut [T] {
        &mut self.values[point * (self.length | 1)..][..self.length]
    }

    #[inline(always)]
    fn at(&mut self, row: usize, column: usize, index: usize) -> &mut T {
        &mut self.values[(row * SPAN + column) * (self.length | 1) + index]
    }
}

impl Kernel for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const V: usize>(self, simd: S) {
        let (inputs, zeros) = (self.operands.geometry.inputs, [simd.splat_f32s(0.0); V]);
        let count = |bands: &[Band]| {
            bands.iter().map(|band| band.rows.len().div_ceil(TILE) * self.tile_columns).sum()
        };
        let (tiles, vectors) = (
            self.bands.chunks(self.at_once).map(count).max().unwrap_or(0),
            inputs.div_ceil(S::F32_LANES),
        );
        let starts: Vec<usize> = (0..tiles).map(|tile| tile * vectors * S::F32_LANES).collect();
        let mut image = Planes::new(zeros[0], tiles * vectors);
        let (mut weights, mut products) = (Planes::new(zeros, inputs), Planes::new(zeros, tiles));
        let (mut sums, mut transformed) = (Vec::new(), None);
        for bands in self.bands.chunks(self.at_once) {
            self.transform_image(simd, bands, &mut image);
            for first in self.outputs.clone().step_by(V * S::F32_LANES) {
                if transformed.replace(first) != Some(first) {
                    self.transform_weights(simd, first, &mut weights);
                }
                let starts = &starts[..count(bands)];
                for point in 0..POINTS {
                    let values = bytemuck::cast_slice(image.plane(point));
                    let left = Rows { values, starts, piece: inputs, step: 0 };
                    multiply(simd, left, weights.plane(point), products.plane(point));
                }
                self.transform_back_and_pool(simd, bands, &mut products, first, &mut sums);
            }
        }
    }
}

impl Task<'_> {
    /// Fills each point's `[tiles, inputs]`.
    #[inline(always)]
    fn transform_image<S: Simd>(&self, simd: S, bands: &[Band], planes: &mut Planes<S::f32s>) {
        let Operands { geometry, input, .. } = self.operands;
        let (zero, mut index) = (simd.splat_f32s(0.0), 0);
        for band in bands {
            for top in band.rows.clone().step_by(TILE) {
                for left in (0..self.tile_columns * TILE).step_by(TILE) {
                    let mut pixels: [[&[f32]; SPAN]; SPAN] = Default::default();
                    for point in 0..POINTS {
                        let (row, column) = (point / SPAN, point % SPAN);
                        if let Some(first) = geometry.pixel(band.image, top + row, left + column) {
                            pixels[row][column] = &input[first..][..geometry.inputs];
                        }
                    }
                    for channel in (0..geometry.inputs).step_by(S::F32_LANES) {
                        let mut across = [[zero; SPAN]; SPAN];
                        for row in 0..SPAN {
                            for column in 0..SPAN {
                                // The next tile's last four columns.
                                if column >= SPAN - TILE {
                                    prefetch(pixels[row][column], channel + TILE * geometry.inputs);
                                }
                                across[row][column] = load(simd, pixels[row][column], channel);
                            }
                            across[row] = image_line(simd, across[row]);
                        }
                        for column in 0..SPAN {
                            let points = image_line(simd, column_of(&across, column));
                            for row in 0..SPAN {
                                *planes.at(row, column, index) = points[row];
                            }
                        }
                        index += 1;
                    }
                }
            }
        }
    }

    /// Fills each point's `[inputs, panel]`.
    #[inline(always)]
    fn transform_weights<S: Simd, const V: usize>(
        &self,
        simd: S,
        first: usize,
        planes: &mut Planes<Panel<S, V>>,
    ) {
        let Operands { geometry: &Geometry { inputs, outputs, .. }, weights, .. } = self.operands;
        let zero = simd.splat_f32s(0.0);
        for input in 0..inputs {
            for vector in 0..V {
                let (output, mut across) = (first + vector * S::F32_LANES, [[zero; SPAN]; 3]);
                for row in 0..3 {
                    let mut line = [zero; 3];
                    for column in 0..3 {
                        let tap =
                            &weights[((row * 3 + column) * inputs + input) * outputs..][..outputs];
                        prefetch(tap, PREFETCHED_INPUTS * outputs + output);
                        line[column] = load(simd, tap, output);
                    }
                    across[row] = kernel_line(simd, line);
                }
                for column in 0..SPAN {
                    let points = kernel_line(simd, column_of(&across, column));
                    for row in 0..SPAN {
                        planes.at(row, column, input)[vector] = points[row];
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn transform_back_and_pool<S: Simd, const V: usize>(
        &self,
        simd: S,
        bands: &[Band],
        products: &mut Planes<Panel<S, V>>,
        first: usize,
        sums: &mut Vec<Panel<S, V>>,
    ) {
        let geometry = self.operands.geometry;
        let (zero, width, mut tile) = (simd.splat_f32s(0.0), self.tile_columns * TILE, 0);
        let offsets = geometry.window_offsets(width, 1);
        for band in bands {
            sums.resize(band.rows.len().next_multiple_of(TILE) * width, [zero; V]);
            for sums in sums.chunks_mut(TILE * width) {
                for left in (0..width).step_by(TILE) {
                    for vector in 0..V {
                        let mut across = [[zero; TILE]; SPAN];
                        for row in 0..SPAN {
                            let mut line = [zero; SPAN];
                            for column in 0..SPAN {
                                line[column] = products.at(row, column, tile)[vector];
                            }
                            across[row] = output_line(simd, line);
                        }
                        for column in 0..TILE {
                            let outputs = output_line(simd, column_of(&across, column));
                            for row in 0..TILE {
                                sums[row * width + left + column][vector] = outputs[row];
                            }
                        }
                    }
                    tile += 1;
                }
            }
            for top in band.rows.clone().step_by(geometry.pool[0]) {
                let window =
                    (band.image * geometry.pooled[0] + top / geometry.pool[0]) * geometry.pooled[1];
                for column in 0..geometry.pooled[1] {
                    let sums = &sums[(top - band.rows.start) * width + column * geometry.pool[1]..];
                    // SAFETY: `tasks` gives each band's panel to one task, and bands share no window.
                    unsafe { self.pooled.store(simd, sums, &offsets, window + column, first) };
                }
            }
        }
    }
}

#[inline(always)]
fn column_of<T: Copy, const ROWS: usize, const COLUMNS: usize>(
    matrix: &[[T; COLUMNS]; ROWS],
    column: usize,
) -> [T; ROWS] {
    let mut line = [matrix[0][column]; ROWS];
    for row in 0..ROWS {
        line[row] = matrix[row][column];
    }
    line
}
