//! Chen and Li's view of a clip: statistics of seven descriptors, and a log-mel spectrogram.

use serde::{Deserialize, Serialize};

use crate::statistics::{deviation, maximum, mean, rows};
use crate::{
    ChromaFilters, MelFilters, MfccFilters, SAMPLE_RATE_HZ, SpectralShape, Stft, power_to_db,
    zero_crossing_rate,
};

/// The maximum, mean and variance of 20 MFCCs, the zero-crossing rate, the spectral centroid,
/// spread and roll-off in kHz, the flux, and 12 pitch classes.
pub const CLIP_DESCRIPTORS: usize = 3 * (MFCC_COUNT + 5 + 12);
/// The bands of a clip's spectrogram, and the frames of one tile of it: 5 s.
pub const TILE_SIDE: usize = 128;
/// The quietest level of that spectrogram, for a clip with a deviation of 1.
pub const CLIP_FLOOR_DB: f32 = -45.0;
/// Levels are 0 to 255 of these steps over the floor, so that a byte holds them exactly.
pub const CLIP_STEP_DB: f32 = 0.375;
/// Raised whenever the values change, the built-in separator included, so that caches and models can tell.
pub const CLIP_VERSION: u32 = 1;

const MFCC_COUNT: usize = 20;
const FFT_SIZE: usize = 1024;
const HOP: usize = 625;
/// Lossy codecs alter most what lies higher.
const TOP_HZ: f32 = 7400.0;

/// How a song is cut into clips.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Clips {
    /// The length of each. The last takes what is left, from half to one and a half times this.
    pub seconds: u32,
    /// What is kept of them.
    pub source: Source,
}

/// A part of a song's sound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// All of it.
    Mix,
    /// The singing.
    Voice,
    /// All but the singing.
    Backing,
}

/// [`CLIP_DESCRIPTORS`] values, and then `[frames, TILE_SIDE]` decibels, for samples at
/// [`SAMPLE_RATE_HZ`] that fill at least one frame.
pub fn describe_clip(samples: &[f32]) -> Vec<f32> {
    let (mut stft, bin_hz) = (Stft::new(FFT_SIZE, HOP), SAMPLE_RATE_HZ as f32 / FFT_SIZE as f32);
    let power = stft.power(samples);
    let mut mel =
        MelFilters::new(SAMPLE_RATE_HZ, FFT_SIZE, TILE_SIDE, 0.0..TOP_HZ.into()).apply(&power);
    power_to_db(&mut mel, 10.0_f32.powf(CLIP_FLOOR_DB / 10.0));
    let cepstrum = MfccFilters::new(TILE_SIDE, MFCC_COUNT).apply(&mel);
    let shape = SpectralShape::of(&power, (TOP_HZ / bin_hz) as usize + 1, bin_hz);
    let crossings = zero_crossing_rate(samples, FFT_SIZE, HOP);
    let chroma = ChromaFilters::new(SAMPLE_RATE_HZ, FFT_SIZE).apply(&power);

    let SpectralShape { centroid_hz, spread_hz, roll_off_hz, flux } = shape;
    let [centroid, spread, roll_off] = [centroid_hz, spread_hz, roll_off_hz]
        .map(|series| series.iter().map(|hz| hz / 1000.0).collect::<Vec<f32>>());
    let singles = [&crossings, &centroid, &spread, &roll_off, &flux];
    let series = rows(&cepstrum).chain(singles.map(Vec::as_slice)).chain(rows(&chroma));
    let statistics =
        series.flat_map(|series| [maximum(series), mean(series), deviation(series).powi(2)]);
    let stepped = |level: &f32| clip_level(clip_steps(*level));
    statistics.chain(mel.t().iter().map(stepped)).collect()
}

/// The nearest number of steps over the floor to these decibels.
pub fn clip_steps(level: f32) -> u8 {
    ((level - CLIP_FLOOR_DB) / CLIP_STEP_DB + 0.5) as u8
}

/// The decibels of this many steps over the floor.
pub fn clip_level(steps: u8) -> f32 {
    CLIP_FLOOR_DB + f32::from(steps) * CLIP_STEP_DB
}
