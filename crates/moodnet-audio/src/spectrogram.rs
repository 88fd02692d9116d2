//! `MoodNet`'s input: a log-mel spectrogram of 96 bands at 12 kHz.

use ndarray::{Array2, Axis};

use crate::mel::hz_to_mel;
use crate::{Audio, AudioError, MelFilters, SampleSink, Stft, decode, power_to_db};

/// The sample rate of a spectrogram's sound.
pub const MEL_RATE_HZ: u32 = 12_000;
/// Its rows, from 0 to 6 kHz.
pub const MEL_BANDS: usize = 96;
/// The samples from one frame to the next.
pub const MEL_HOP: usize = 256;
/// The frames of `MoodNet`'s window, 29.12 s.
pub const MEL_WINDOW_FRAMES: usize = 1366;
/// Decibels are whole multiples of this, so that 16 bits hold them exactly.
pub const MEL_STEP_DB: f32 = 1.0 / 128.0;
/// Raised whenever the values change, so that caches and models can tell.
pub const MEL_VERSION: u32 = 1;

const FFT_SIZE: usize = 512;
const POWER_FLOOR: f32 = 1e-10;
const MAX_DB: f32 = 255.0;
const SAMPLES_AT_ONCE: usize = 256 * MEL_HOP;

/// Builds the spectrogram of a stream, as `librosa.feature.melspectrogram` with centred frames.
///
/// ```
/// use moodnet_audio::{SampleSink, Spectrogram};
/// let mut spectrogram = Spectrogram::default();
/// spectrogram.push(&vec![0.0; 349_440]);
/// assert_eq!(spectrogram.finish().dim(), (96, 1366));
/// ```
pub struct Spectrogram {
    stft: Stft,
    filters: MelFilters,
    /// The samples from the start of the next frame.
    pending: Vec<f32>,
    /// `[frames, bands]`.
    frames: Array2<f32>,
}

impl Default for Spectrogram {
    fn default() -> Self {
        Self {
            stft: Stft::new(FFT_SIZE, MEL_HOP),
            filters: MelFilters::new(
                MEL_RATE_HZ,
                FFT_SIZE,
                MEL_BANDS,
                0.0..f64::from(MEL_RATE_HZ / 2),
            ),
            pending: vec![0.0; FFT_SIZE / 2],
            frames: Array2::zeros((0, MEL_BANDS)),
        }
    }
}

impl Spectrogram {
    /// A whole file's spectrogram, silence included.
    pub fn read<'a>(audio: impl Into<Audio<'a>>) -> Result<Array2<f32>, AudioError> {
        Ok(decode(audio, MEL_RATE_HZ, Self::default)?.sink.finish())
    }

    /// Which band, from 0, peaks at this frequency. Between two bands it is a fraction.
    pub fn band_of(hz: f64) -> f64 {
        hz_to_mel(hz) / hz_to_mel(f64::from(MEL_RATE_HZ / 2)) * (MEL_BANDS + 1) as f64 - 1.0
    }

    /// `[bands, frames]` of decibels, with each frame's bands together in memory.
    pub fn finish(mut self) -> Array2<f32> {
        self.pending.extend([0.0; FFT_SIZE / 2]);
        self.add_frames();
        self.frames.reversed_axes()
    }

    /// The frames that are ready, which [`Self::finish`] then lacks.
    pub(crate) fn take_frames(&mut self) -> Array2<f32> {
        std::mem::replace(&mut self.frames, Array2::zeros((0, MEL_BANDS))).reversed_axes()
    }

    fn add_frames(&mut self) {
        let mut mel = self.filters.apply(&self.stft.power(&self.pending));
        power_to_db(&mut mel, POWER_FLOOR);
        mel.mapv_inplace(|level| (level.min(MAX_DB) / MEL_STEP_DB).round() * MEL_STEP_DB);
        self.frames.append(Axis(0), mel.t()).expect("both have every band");
        self.pending.drain(..mel.ncols() * MEL_HOP);
    }
}

impl SampleSink for Spectrogram {
    fn push(&mut self, samples: &[f32]) {
        for samples in samples.chunks(SAMPLES_AT_ONCE) {
            self.pending.extend_from_slice(samples);
            if self.pending.len() >= SAMPLES_AT_ONCE {
                self.add_frames();
            }
        }
    }
}
