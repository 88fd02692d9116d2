//! Mel spectrograms and MFCCs, with librosa's defaults (Slaney's scale and area normalisation).

use std::f64::consts::PI;
use std::ops::Range;

use ndarray::{Array2, ArrayRef2, s};

const LINEAR_HZ_PER_MEL: f64 = 200.0 / 3.0;
const KNEE_HZ: f64 = 1000.0;
const KNEE_MEL: f64 = KNEE_HZ / LINEAR_HZ_PER_MEL;
/// Above the knee, 27 mels span a factor of 6.4.
const LOG_STEP: f64 = 0.068_751_777_420_949_12;
/// The filters are multiplied in groups, each over only the bins that it covers.
const BANDS_PER_GROUP: usize = 8;

/// Triangular filters on the mel scale, as `librosa.filters.mel`.
///
/// ```
/// use moodnet_audio::{MelFilters, Stft, power_to_db};
/// let filters = MelFilters::new(12_000, 512, 96, 0.0..6_000.0);
/// let mut mel = filters.apply(&Stft::new(512, 256).power(&[0.1; 12_000]));
/// power_to_db(&mut mel, 1e-10);
/// assert_eq!(mel.dim(), (96, 45));
/// ```
pub struct MelFilters {
    weights: Array2<f32>,
    /// The bands and the bins of each group.
    groups: Vec<(Range<usize>, Range<usize>)>,
}

impl MelFilters {
    /// Spreads `bands` filters over `range_hz`.
    pub fn new(rate_hz: u32, fft_size: usize, bands: usize, range_hz: Range<f64>) -> Self {
        let (low, high) = (hz_to_mel(range_hz.start), hz_to_mel(range_hz.end));
        let edges: Vec<f64> = (0..bands + 2)
            .map(|edge| mel_to_hz(low + (high - low) * edge as f64 / (bands + 1) as f64))
            .collect();
        let (bins, bin_hz) = (fft_size / 2 + 1, f64::from(rate_hz) / fft_size as f64);
        let weights = Array2::from_shape_fn((bands, bins), |(band, bin)| {
            let (left, peak, right) = (edges[band], edges[band + 1], edges[band + 2]);
            let hz = bin as f64 * bin_hz;
            let height = ((hz - left) / (peak - left)).min((right - hz) / (right - peak));
            (height.max(0.0) * 2.0 / (right - left)) as f32
        });
        let bin_above = |edge: usize| ((edges[edge] / bin_hz).ceil() as usize).min(bins);
        let groups = (0..bands).step_by(BANDS_PER_GROUP).map(|first| {
            let end = (first + BANDS_PER_GROUP).min(bands);
            (first..end, bin_above(first)..bin_above(end + 1))
        });
        Self { weights, groups: groups.collect() }
    }

    /// `[frames, bins]` of power to `[bands, frames]`.
    pub fn apply(&self, power: &ArrayRef2<f32>) -> Array2<f32> {
        let mut mel = Array2::zeros((self.weights.nrows(), power.nrows()));
        for (bands, bins) in self.groups.iter().cloned() {
            let weights = self.weights.slice(s![bands.clone(), bins.clone()]);
            let power = power.slice(s![.., bins]);
            let mut output = mel.slice_mut(s![bands, ..]);
            ndarray::linalg::general_mat_mul(1.0, &weights, &power.t(), 0.0, &mut output);
        }
        mel
    }
}

pub(crate) fn hz_to_mel(hz: f64) -> f64 {
    if hz < KNEE_HZ { hz / LINEAR_HZ_PER_MEL } else { KNEE_MEL + (hz / KNEE_HZ).ln() / LOG_STEP }
}

fn mel_to_hz(mel: f64) -> f64 {
    if mel < KNEE_MEL {
        mel * LINEAR_HZ_PER_MEL
    } else {
        KNEE_HZ * (LOG_STEP * (mel - KNEE_MEL)).exp()
    }
}

/// Turns power into decibels, as `librosa.power_to_db(amin=floor, top_db=None)`.
pub fn power_to_db(power: &mut ArrayRef2<f32>, floor: f32) {
    power.mapv_inplace(|power| 10.0 * std::f32::consts::LOG10_E * power.max(floor).ln());
}

/// The orthonormal DCT-II that turns log-mel bands into MFCCs, as `librosa.feature.mfcc`.
pub struct MfccFilters {
    basis: Array2<f32>,
}

impl MfccFilters {
    /// Keeps the first `count` coefficients of `bands` bands.
    pub fn new(bands: usize, count: usize) -> Self {
        let basis = Array2::from_shape_fn((count, bands), |(order, band)| {
            let scale = (if order == 0 { 1.0 } else { 2.0 } / bands as f64).sqrt();
            (scale * (PI * order as f64 * (band as f64 + 0.5) / bands as f64).cos()) as f32
        });
        Self { basis }
    }

    /// `[bands, frames]` of decibels to `[count, frames]`.
    pub fn apply(&self, log_mel: &ArrayRef2<f32>) -> Array2<f32> {
        self.basis.dot(log_mel)
    }
}
