//! Some seconds of sound as one row of numbers, the same at any volume.
//!
//! Nothing above 7.4 kHz is used, nor the changes from one frame to the next within a band,
//! nor the depth of spectral valleys: lossy codecs alter those most.

mod dynamics;
mod harmony;
mod pitch;
mod rhythm;
mod timbre;
mod treble;

use ndarray::{Array2, Axis};

use crate::statistics::dot;
use crate::{
    ChromaFilters, MelFilters, MfccFilters, SpectralShape, Stft, power_to_db, zero_crossing_rate,
};

/// The sample rate at which descriptors are computed.
pub const SAMPLE_RATE_HZ: u32 = 16_000;
/// How many descriptors a segment has.
pub const DESCRIPTOR_COUNT: usize = 415;
/// Raised whenever the descriptors' values change, so that caches and models can tell.
pub const DESCRIPTOR_VERSION: u32 = 1;

const SHORT_FFT: usize = 512;
const SHORT_HOP: usize = 256;
const FRAMES_PER_SECOND: f32 = SAMPLE_RATE_HZ as f32 / SHORT_HOP as f32;
const LONG_FFT: usize = 2048;
const LONG_HOP: usize = 1024;
const MEL_BANDS: usize = 48;
const TOP_HZ: f64 = 7400.0;
/// 60 dB under the segment's mean power.
const MEL_FLOOR: f32 = 1e-6;

/// A name for each descriptor: its group, and its number there.
pub fn descriptor_names() -> impl Iterator<Item = String> {
    let groups = [
        ("mfcc", 90),
        ("shape", 15),
        ("texture", 16),
        ("dynamics", 19),
        ("modulation", 100),
        ("rhythm", 48),
        ("chroma", 36),
        ("pitch", 22),
        ("tonality", 69),
    ];
    groups
        .into_iter()
        .flat_map(|(group, count)| (1..=count).map(move |number| format!("{group}_{number}")))
}

/// Holds the plans and buffers that successive segments share.
pub(crate) struct Describer {
    short: Stft,
    long: Stft,
    mel: MelFilters,
    mfcc: MfccFilters,
    chroma: ChromaFilters,
    modulation: rhythm::Modulation,
}

impl Describer {
    pub fn new() -> Self {
        Self {
            short: Stft::new(SHORT_FFT, SHORT_HOP),
            long: Stft::new(LONG_FFT, LONG_HOP),
            mel: MelFilters::new(SAMPLE_RATE_HZ, SHORT_FFT, MEL_BANDS, 30.0..TOP_HZ),
            mfcc: MfccFilters::new(MEL_BANDS, MEL_BANDS),
            chroma: ChromaFilters::new(SAMPLE_RATE_HZ, LONG_FFT),
            modulation: rhythm::Modulation::new(),
        }
    }

    /// Describes 3 to 15 s of samples, which had the rate `source_hz` in their file.
    pub fn describe(&mut self, samples: &[f32], source_hz: u32) -> Vec<f32> {
        let mut row = Vec::with_capacity(DESCRIPTOR_COUNT);
        let mut power = self.short.power(samples);
        treble::restore(&mut power, source_hz);
        let bin_hz = SAMPLE_RATE_HZ as f32 / SHORT_FFT as f32;
        let shape = SpectralShape::of(&power, (TOP_HZ as f32 / bin_hz) as usize + 1, bin_hz);
        let mut mel = self.mel.apply(&power);
        mel *= mel.ncols() as f32 / mel.sum().max(1e-20);
        let mut log_mel = &mel + MEL_FLOOR;
        power_to_db(&mut log_mel, MEL_FLOOR);
        let broad_bands = merge_bands(&log_mel, 8);

        let cepstrum = self.mfcc.apply(&log_mel);

        timbre::cepstrum(&cepstrum, &mut row);
        timbre::shape(&shape, &zero_crossing_rate(samples, SHORT_FFT, SHORT_HOP), &mut row);
        timbre::texture(&log_mel, &broad_bands, &mut row);
        dynamics::describe(&mel, &log_mel, &mut row);
        self.modulation.swings(&broad_bands, &mut row);
        self.modulation.ripples(&cepstrum, &mut row);
        self.modulation.onsets(&log_mel, &mut row);

        let mut spectra = self.long.power(samples);
        treble::restore(&mut spectra, source_hz);
        harmony::chroma(&self.chroma.apply(&spectra), &mut row);
        let level = (dot(samples, samples) / samples.len() as f32).max(1e-20);
        let pitches = pitch::describe(&mut spectra, level, &mut row);
        harmony::tonality(&pitches, &mut row);
        debug_assert_eq!(row.len(), DESCRIPTOR_COUNT);
        row
    }
}

/// Averages neighbouring rows, down to `count` rows.
fn merge_bands(bands: &Array2<f32>, count: usize) -> Array2<f32> {
    let width = bands.nrows() / count;
    let mut merged = Array2::zeros((count, bands.ncols()));
    for (band, values) in bands.axis_iter(Axis(0)).enumerate() {
        merged.row_mut(band / width).scaled_add(1.0 / width as f32, &values);
    }
    merged
}

/// The logarithm of a value that is never negative, kept finite at zero.
fn soft_log(value: f32, floor: f32) -> f32 {
    (value + floor).ln()
}
