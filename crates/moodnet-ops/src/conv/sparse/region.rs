//! Sorts the winners into regions of the image, and by output channel within each.

use std::ops::Range;

use crate::conv::Geometry;
use crate::conv::pool::NO_WINNER;

/// With 64-byte vectors, a region and its gradient take 32 KiB.
pub const REGION_PIXELS: usize = 256;

/// A window's gradient, and the pixel of its region at which the winner's patch starts.
#[derive(Clone, Copy, Default)]
pub struct Hit {
    pub pixel: u32,
    pub gradient: f32,
}

/// Some windows of one image, with their hits sorted by output channel.
pub struct Region {
    /// The padded row and column of the first pixel.
    corner: [usize; 2],
    /// Rows and columns of pixels.
    pub reach: [usize; 2],
    /// `[outputs, windows]`, of which each channel uses the first `counts`.
    pub hits: Vec<Hit>,
    pub counts: Vec<u32>,
}

impl Region {
    /// Each row's pixels that are not padding: their places in the region and in the image.
    #[inline(always)]
    pub fn overlap(
        &self,
        geometry: &Geometry,
    ) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let ([top, left], width, [above, before]) = (self.corner, self.reach[1], geometry.margin);
        let [rows, columns] = [0, 1].map(|axis| {
            let (corner, margin) = (self.corner[axis], geometry.margin[axis]);
            corner.max(margin)..(corner + self.reach[axis]).min(margin + geometry.size[axis])
        });
        let length = columns.len();
        rows.filter(move |_| length > 0).map(move |row| {
            let inside = (row - top) * width + columns.start - left;
            let outside = (row - above) * geometry.size[1] + columns.start - before;
            (inside..inside + length, outside..outside + length)
        })
    }
}

/// One image's regions of up to `pixels`, and its gradient of the bias.
pub fn regions(
    geometry: &Geometry,
    winners: &[u8],
    gradient: &[f32],
    pixels: usize,
) -> (Vec<Region>, Vec<f32>) {
    let ([rows, columns], outputs) = (geometry.pooled, geometry.outputs);
    let [height, width] = region_windows(geometry, pixels);
    let (mut regions, mut bias) = (Vec::new(), vec![0.0; outputs]);
    for top in (0..rows).step_by(height) {
        for left in (0..columns).step_by(width) {
            let size = [height.min(rows - top), width.min(columns - left)];
            let (reach, windows) = (geometry.reach(size), size[0] * size[1]);
            let mut offsets = [0; 256];
            for (slot, offset) in offsets.iter_mut().zip(geometry.window_offsets(reach[1], 1)) {
                *slot = offset as u32;
            }
            let (mut hits, mut counts) =
                (vec![Hit::default(); outputs * windows], vec![0; outputs]);
            for (row, column) in (0..windows).map(|window| (window / size[1], window % size[1])) {
                let first = ((top + row) * columns + left + column) * outputs;
                let corner = (row * geometry.pool[0] * reach[1] + column * geometry.pool[1]) as u32;
                let found = winners[first..][..outputs].iter().zip(&gradient[first..][..outputs]);
                for (sum, (&winner, &gradient)) in bias.iter_mut().zip(found.clone()) {
                    *sum += if winner == NO_WINNER { 0.0 } else { gradient };
                }
                let lists = hits.chunks_exact_mut(windows).zip(&mut counts);
                for ((hits, count), (&winner, &gradient)) in lists.zip(found) {
                    // Always written and only sometimes kept, because a branch could not be predicted.
                    hits[*count as usize] =
                        Hit { pixel: corner + offsets[usize::from(winner)], gradient };
                    *count += u32::from(winner != NO_WINNER) & u32::from(gradient != 0.0);
                }
            }
            regions.push(Region {
                corner: [top * geometry.pool[0], left * geometry.pool[1]],
                reach,
                hits,
                counts,
            });
        }
    }
    (regions, bias)
}

/// The rows and columns of windows that fit a region and part the image into the fewest.
fn region_windows(geometry: &Geometry, most: usize) -> [usize; 2] {
    let [rows, columns] = geometry.pooled;
    let sizes = (1..=rows.min(16))
        .flat_map(|height| (1..=columns.min(16)).map(move |width| [height, width]));
    let pixels = |size: [usize; 2]| geometry.reach(size).iter().product::<usize>();
    let fitting = sizes.filter(|size| pixels(*size) <= most);
    let cost =
        |size: &[usize; 2]| (rows.div_ceil(size[0]) * columns.div_ceil(size[1]), pixels(*size));
    fitting.min_by_key(cost).unwrap_or([1, 1])
}
