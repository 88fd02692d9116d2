//! Any number of channels to one or two.

use std::f32::consts::FRAC_1_SQRT_2;

use crate::statistics::dot;

/// How long the evidence for the channels' polarity is remembered.
const POLARITY_MEMORY_SECONDS: f32 = 20.0;
/// Float files may be far over full scale, but larger values would overflow the spectra.
const MAX_SAMPLE: f32 = 1e6;

#[derive(Default)]
pub(super) struct Downmixer {
    /// A fading sum of left times right, negative when one channel is inverted.
    correlation: f32,
    stereo: [Vec<f32>; 2],
    mono: Vec<f32>,
}

impl Downmixer {
    /// Mixes one plane a channel. `positions` is their WAVE speaker mask, or 0 if unknown.
    pub fn mix(&mut self, planes: &[Vec<f32>], positions: u64, rate_hz: u32) -> &[f32] {
        let [left, right] = sides(planes, positions, &mut self.stereo);
        let seconds = left.len() as f32 / rate_hz as f32;
        let correlation = self.correlation * (-seconds / POLARITY_MEMORY_SECONDS).exp();
        self.correlation = finite(correlation + dot(left, right));
        let right_gain = if self.correlation < 0.0 { -0.5 } else { 0.5 };
        self.mono.clear();
        self.mono.extend(
            left.iter().zip(right).map(|(left, right)| ordinary(0.5 * left + right_gain * right)),
        );
        &self.mono
    }

    /// The same to left and right.
    pub fn stereo(&mut self, planes: &[Vec<f32>], positions: u64) -> [Vec<f32>; 2] {
        sides(planes, positions, &mut self.stereo)
            .map(|side| side.iter().copied().map(ordinary).collect())
    }
}

fn sides<'a>(
    planes: &'a [Vec<f32>],
    positions: u64,
    folded: &'a mut [Vec<f32>; 2],
) -> [&'a [f32]; 2] {
    match planes {
        [] => [&[], &[]],
        [only] => [only, only],
        [left, right] => [left, right],
        _ => {
            fold_to_stereo(planes, positions, folded);
            [&folded[0], &folded[1]]
        }
    }
}

fn ordinary(sample: f32) -> f32 {
    if sample.abs() <= MAX_SAMPLE { sample } else { 0.0 }
}

fn finite(value: f32) -> f32 {
    if value.is_finite() { value } else { 0.0 }
}

/// The ITU-R BS.775 downmix: centre and surrounds at -3 dB, and no LFE.
fn fold_to_stereo(planes: &[Vec<f32>], positions: u64, stereo: &mut [Vec<f32>; 2]) {
    for side in stereo.iter_mut() {
        side.clear();
        side.resize(planes[0].len(), 0.0);
    }
    let mut speakers = (0..u64::BITS).filter(|bit| positions >> bit & 1 == 1);
    for plane in planes {
        let gains = match speakers.next() {
            Some(0) => [1.0, 0.0],
            Some(1) => [0.0, 1.0],
            Some(3) => continue,
            Some(4 | 6 | 9) => [FRAC_1_SQRT_2, 0.0],
            Some(5 | 7 | 10) => [0.0, FRAC_1_SQRT_2],
            _ => [FRAC_1_SQRT_2; 2],
        };
        for (side, gain) in stereo.iter_mut().zip(gains) {
            side.iter_mut().zip(plane).for_each(|(sum, sample)| *sum += gain * sample);
        }
    }
}
