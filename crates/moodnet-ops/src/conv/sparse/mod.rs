//! The backward pass, which visits only the position that won each window.
//!
//! A vector holds input channels. The image goes through the fastest cache a region at a time,
//! beside its own gradient, while one output channel's weights and their sums stay in registers.

mod region;
mod windows;

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::{Gradients, Operands};
use crate::matmul::{add_to, sum_of};
use crate::simd::{Kernel, load, prefetch};
use crate::storage::Shared;
use region::{Hit, REGION_PIXELS, Region, regions};

/// The batch is parted until there are this many tasks. It is fixed so that sums keep their order.
const MIN_TASKS: usize = 16;

pub fn backward(
    operands: Operands<'_>,
    winners: &[u8],
    gradient: &[f32],
    needs_input: bool,
) -> Gradients {
    let Operands { isa, geometry, .. } = operands;
    let wins =
        (needs_input && windows::suits(geometry)).then(|| windows::wins(winners, geometry.outputs));
    // A region may take the room of the gradient that it does not get.
    let pixels = REGION_PIXELS * (1 + usize::from(wins.is_some()));
    let per_image = gradient.len() / geometry.batch;
    let images = winners.par_chunks(per_image).zip(gradient.par_chunks(per_image));
    let (regions, biases): (Vec<Vec<Region>>, Vec<Vec<f32>>) =
        images.map(|(winners, gradient)| regions(geometry, winners, gradient, pixels)).unzip();
    let bias = sum_of(biases.iter().map(Vec::as_slice));

    let blocks = geometry.inputs.div_ceil(isa.lanes);
    let shares = MIN_TASKS.div_ceil(blocks).min(geometry.batch);
    let input = needs_input.then(|| Shared::new(operands.input.len()));
    let weights = Shared::new(operands.weights.len());
    (0..blocks).into_par_iter().for_each(|block| {
        let channels = block * isa.lanes..geometry.inputs.min((block + 1) * isa.lanes);
        let rows = || {
            (0..geometry.taps()).flat_map(|tap| channels.clone().map(move |channel| (tap, channel)))
        };
        // From a row of the weights to where its first value lies in `[outputs, taps, lanes]`.
        let place = |tap: usize, channel: usize| tap * isa.lanes + channel - channels.start;
        let (outputs, step) = (geometry.outputs, geometry.taps() * isa.lanes);
        let mut packed = vec![0.0; outputs * step];
        for (tap, channel) in rows() {
            let row = &operands.weights[(tap * geometry.inputs + channel) * outputs..][..outputs];
            for (slots, weight) in packed.chunks_exact_mut(step).zip(row) {
                slots[place(tap, channel)] = *weight;
            }
        }
        let run_share = |share: usize| {
            let images = share * geometry.batch / shares..(share + 1) * geometry.batch / shares;
            let (channels, mut input_gradient) = (channels.clone(), input.as_ref());
            if let Some(wins) = &wins
                && let Some(input_gradient) = input_gradient.take()
            {
                let (images, channels) = (images.clone(), channels.clone());
                isa.run(windows::Task {
                    geometry,
                    wins,
                    gradient,
                    images,
                    channels,
                    weights: &packed,
                    input_gradient,
                });
            }
            isa.run(Task {
                operands,
                regions: &regions,
                images,
                channels,
                weights: &packed,
                input_gradient,
            })
        };
        let mut parts: Vec<Vec<f32>> = (0..shares).into_par_iter().map(run_share).collect();
        let mut sums = parts.swap_remove(0);
        for part in &parts {
            add_to(&mut sums, part);
        }
        for (tap, channel) in rows() {
            // SAFETY: the rows of these channels belong to this block.
            let row = unsafe { weights.part((tap * geometry.inputs + channel) * outputs, outputs) };
            for (weight, sums) in row.iter_mut().zip(sums.chunks_exact(step)) {
                weight.write(sums[place(tap, channel)]);
            }
        }
    });
    // SAFETY: the blocks cover every channel, and each writes all of its rows and pixels.
    unsafe {
        Gradients { input: input.map(|input| input.finish()), weights: weights.finish(), bias }
    }
}

struct Task<'a> {
    operands: Operands<'a>,
    regions: &'a [Vec<Region>],
    images: Range<usize>,
    /// At most a vector of input channels.
    channels: Range<usize>,
    /// `[outputs, taps, lanes]`.
    weights: &'a [f32],
    input_gradient: Option<&'a Shared<f32>>,
}

impl Kernel for Task<'_> {
    /// The gradient of `weights`.
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<S: Simd, const V: usize>(self, simd: S) -> Vec<f32> {
        if self.input_gradient.is_some() {
            self.run_with::<S, true>(simd)
        } else {
            self.run_with::<S, false>(simd)
        }
    }
}

impl Task<'_> {
    #[inline(always)]
    fn run_with<S: Simd, const SPREADS: bool>(self, simd: S) -> Vec<f32> {
        let Operands { geometry, input, .. } = self.operands;
        let (zero, taps) = (simd.splat_f32s(0.0), geometry.taps());
        let mut weights = vec![zero; geometry.outputs * taps];
        bytemuck::cast_slice_mut(&mut weights).copy_from_slice(self.weights);
        let mut sums = vec![zero; weights.len()];
        let image_pixels = geometry.size[0] * geometry.size[1];
        let mut image_gradient = vec![zero; if SPREADS { image_pixels } else { 0 }];
        let mut buffer = Vec::new();
        for image in self.images.clone() {
            for region in &self.regions[image] {
                let [height, width] = region.reach;
                // What the copy below fills needs no zeros.
                if SPREADS
                    || region.overlap(geometry).map(|(inside, _)| inside.len()).sum::<usize>()
                        < height * width
                {
                    buffer.clear();
                }
                buffer.resize((1 + usize::from(SPREADS)) * height * width, zero);
                let (values, gradients) = buffer.split_at_mut(height * width);
                for (inside, outside) in region.overlap(geometry) {
                    let first = (image * image_pixels + outside.start) * geometry.inputs;
                    let pixels = input[first..].chunks_exact(geometry.inputs);
                    for (value, pixel) in values[inside].iter_mut().zip(pixels) {
                        prefetch(pixel, self.channels.start + width * geometry.inputs);
                        *value = load(simd, pixel, self.channels.start);
                    }
                }
                let mut pixels = Pixels::<_, SPREADS> { values, gradients, width };
                let lists = region
                    .hits
                    .chunks_exact(region.hits.len() / geometry.outputs)
                    .zip(&region.counts);
                let channels = weights.chunks_exact(taps).zip(sums.chunks_exact_mut(taps));
                for ((hits, &count), (weights, sums)) in lists.zip(channels) {
                    // SAFETY: `regions` puts each hit's patch inside the region's reach.
                    unsafe {
                        pixels.spread_any(
                            simd,
                            geometry.kernel,
                            &hits[..count as usize],
                            weights,
                            sums,
                        );
                    };
                }
                for (inside, outside) in region.overlap(geometry).filter(|_| SPREADS) {
                    for (sum, gradient) in
                        image_gradient[outside].iter_mut().zip(&gradients[inside])
                    {
                        *sum = simd.add_f32s(*sum, *gradient);
                    }
                }
            }
            if let Some(shared) = self.input_gradient {
                for (pixel, vector) in (image * image_pixels..).zip(&image_gradient) {
                    // SAFETY: these channels of this image belong to this task.
                    unsafe {
                        store_channels::<S>(
                            shared,
                            pixel * geometry.inputs,
                            &self.channels,
                            *vector,
                        );
                    };
                }
            }
            if image + 1 < self.images.end {
                image_gradient.fill(zero);
            }
        }
        bytemuck::cast_slice(&sums).to_vec()
    }
}

/// Writes some channels of the pixel that starts at `first`.
///
/// # Safety
/// No other thread may write them.
#[inline(always)]
unsafe fn store_channels<S: Simd>(
    shared: &Shared<f32>,
    first: usize,
    channels: &Range<usize>,
    vector: S::f32s,
) {
    let lanes: &[f32] = bytemuck::cast_slice(std::slice::from_ref(&vector));
    // SAFETY: the caller has them to itself.
    let part = unsafe { shared.part(first + channels.start, channels.len()) };
    // The branch gives whole vectors a constant length.
    if part.len() == lanes.len() {
        part.write_copy_of_slice(lanes);
    } else {
        part.write_copy_of_slice(&lanes[..channels.len()]);
    }
}

/// A region's pixels and, if `SPREADS`, their gradients.
struct Pixels<'a, T, const SPREADS: bool> {
    values: &'a [T],
    gradients: &'a mut [T],
    width: usize,
}

impl<T: Copy, const SPREADS: bool> Pixels<'_, T, SPREADS> {
    /// # Safety
    /// Each hit's patch of `kernel` must lie inside the region.
    #[inline(always)]
    unsafe fn spread_any<S: Simd<f32s = T>>(
        &mut self,
        simd: S,
        kernel: [usize; 2],
        hits: &[Hit],
        weights: &[T],
        sums: &mut [T],
    ) {
        // SAFETY: each call covers the patch, or one tap of it.
        unsafe {
            match kernel {
                _ if hits.is_empty() => {}
                [3, 3] => self.spread::<S, 3>(simd, hits, 0, weights, sums),
                [2, 2] => self.spread::<S, 2>(simd, hits, 0, weights, sums),
                [_, columns] => {
                    for tap in 0..weights.len() {
                        let offset = tap / columns * self.width + tap % columns;
                        self.spread::<S, 1>(simd, hits, offset, &weights[tap..], &mut sums[tap..]);
                    }
                }
            }
        }
    }

    /// Adds each hit's share of its patch to `sums`, and of `weights` to the patch's gradient.
    ///
    /// # Safety
    /// The square of `SIDE` at `offset` from each hit must lie inside the region.
    #[inline(always)]
    unsafe fn spread<S: Simd<f32s = T>, const SIDE: usize>(
        &mut self,
        simd: S,
        hits: &[Hit],
        offset: usize,
        weights: &[T],
        sums: &mut [T],
    ) {
        let weights: [[T; SIDE]; SIDE] = weights.as_chunks().0.as_chunks().0[0];
        let sums: &mut [[T; SIDE]; SIDE] = &mut sums.as_chunks_mut().0.as_chunks_mut().0[0];
        let mut held = *sums;
        for hit in hits {
            let gradient = simd.splat_f32s(hit.gradient);
            for row in 0..SIDE {
                for column in 0..SIDE {
                    let pixel = hit.pixel as usize + offset + row * self.width + column;
                    // SAFETY: the caller vouches for the square.
                    let value = unsafe { self.values.get_unchecked(pixel) };
                    held[row][column] = simd.mul_add_e_f32s(gradient, *value, held[row][column]);
                    if SPREADS {
                        // SAFETY: likewise.
                        let sum = unsafe { self.gradients.get_unchecked_mut(pixel) };
                        *sum = simd.mul_add_e_f32s(gradient, weights[row][column], *sum);
                    }
                }
            }
        }
        *sums = held;
    }
}
