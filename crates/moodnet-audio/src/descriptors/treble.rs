//! Stands in for the treble that a low sample rate cuts off.
//!
//! Without it, a telephone-rate copy of any song sounds muffled, and so sad.

use ndarray::ArrayRef2;

use super::SAMPLE_RATE_HZ;

/// Resampling filters start to cut under the Nyquist frequency.
const INTACT_SHARE: f32 = 0.88;
/// Power in music falls by about 7.5 dB an octave up here.
const SLOPE: f32 = 2.5;

/// Repeats the top third of what `[frames, bins]` of power has, fading, over the missing bins.
pub(super) fn restore(power: &mut ArrayRef2<f32>, source_hz: u32) {
    if source_hz >= SAMPLE_RATE_HZ {
        return;
    }
    let bins = power.ncols();
    let edge = (bins as f32 * INTACT_SHARE * source_hz as f32 / SAMPLE_RATE_HZ as f32) as usize;
    let width = edge / 3;
    for bin in edge..bins {
        let copy = &power.column(bin - width) * ((bin - width) as f32 / bin as f32).powf(SLOPE);
        power.column_mut(bin).assign(&copy);
    }
}
