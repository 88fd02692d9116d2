//! The shape of each frame's spectrum and waveform.

use ndarray::ArrayRef2;

use crate::statistics::{dot, rows, sum, sum_pairs};

const ROLL_OFF_SHARE: f32 = 0.85;

/// Four descriptors of the magnitude spectrum, with one value a frame.
#[derive(Debug, Default)]
pub struct SpectralShape {
    /// The mean frequency, as `librosa.feature.spectral_centroid`.
    pub centroid_hz: Vec<f32>,
    /// The deviation around the centroid, as `librosa.feature.spectral_bandwidth`.
    pub spread_hz: Vec<f32>,
    /// The frequency under which 85% of the magnitude lies, as `librosa.feature.spectral_rolloff`.
    pub roll_off_hz: Vec<f32>,
    /// The Euclidean distance from the previous frame, both scaled to sum to 1; 0 for the first.
    pub flux: Vec<f32>,
}

impl SpectralShape {
    /// Describes the first `bins` bins of `[frames, bins]` of power, which lie `bin_hz` apart.
    pub fn of(power: &ArrayRef2<f32>, bins: usize, bin_hz: f32) -> Self {
        let frequencies: Vec<f32> = (0..bins).map(|bin| bin as f32 * bin_hz).collect();
        let (mut shares, mut previous) = (vec![0.0; bins], vec![0.0; bins]);
        let mut shape = Self::default();
        for frame in rows(power) {
            shares.iter_mut().zip(frame).for_each(|(share, power)| *share = power.sqrt());
            let scale = 1.0 / sum(&shares).max(1e-30);
            for share in &mut shares {
                *share *= scale;
            }
            let centroid = dot(&shares, &frequencies);
            let variance =
                sum_pairs(&shares, &frequencies, |share, hz| share * (hz - centroid).powi(2));
            let change = sum_pairs(&shares, &previous, |now, before| (now - before).powi(2));
            shape.flux.push(if shape.flux.is_empty() { 0.0 } else { change.sqrt() });
            shape.centroid_hz.push(centroid);
            shape.spread_hz.push(variance.sqrt());
            shape.roll_off_hz.push(roll_off_bin(&shares) as f32 * bin_hz);
            std::mem::swap(&mut shares, &mut previous);
        }
        shape
    }
}

/// Counts down from the top in blocks, because a running sum of single bins is slow.
fn roll_off_bin(shares: &[f32]) -> usize {
    let mut allowance = 1.0 - ROLL_OFF_SHARE;
    let mut end = shares.len();
    for step in [8, 1] {
        while end >= step {
            let block: f32 = shares[end - step..end].iter().sum();
            if block > allowance {
                break;
            }
            allowance -= block;
            end -= step;
        }
    }
    end.saturating_sub(1)
}

/// The share of each frame's samples that change sign, as
/// `librosa.feature.zero_crossing_rate(center=False)`.
pub fn zero_crossing_rate(samples: &[f32], frame_size: usize, hop: usize) -> Vec<f32> {
    let is_negative = |sample: &f32| *sample < -1e-10;
    let rate = |frame: &[f32]| {
        let pairs = frame.iter().zip(&frame[1..]);
        let crossings: u32 = pairs.map(|(a, b)| u32::from(is_negative(a) != is_negative(b))).sum();
        crossings as f32 / frame_size as f32
    };
    samples.windows(frame_size).step_by(hop).map(rate).collect()
}
