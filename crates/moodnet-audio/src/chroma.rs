use ndarray::{Array2, ArrayRef2};

/// Weights fall off around this many octaves above 27.5 Hz, with this deviation.
const CENTRE_OCTAVE: f64 = 5.0;
const OCTAVE_WIDTH: f64 = 2.0;
const SEMITONES_FROM_A_TO_C: f64 = 3.0;

/// Folds a spectrum onto the 12 pitch classes from C, as `librosa.feature.chroma_stft(tuning=0)`,
/// which follows Ellis's chroma filter bank.
pub struct ChromaFilters {
    weights: Array2<f32>,
}

impl ChromaFilters {
    /// Builds the filters for one FFT size.
    pub fn new(rate_hz: u32, fft_size: usize) -> Self {
        let bin_hz = f64::from(rate_hz) / fft_size as f64;
        // Zero hertz has no pitch, and is placed an octave and a half under the first bin.
        let pitch = |bin: usize| {
            12.0 * (bin.max(1) as f64 * bin_hz / 27.5).log2() - if bin == 0 { 18.0 } else { 0.0 }
        };
        let mut weights = Array2::zeros((12, fft_size / 2 + 1));
        for (bin, mut column) in weights.columns_mut().into_iter().enumerate() {
            let (semitones, width) = (pitch(bin), (pitch(bin + 1) - pitch(bin)).max(1.0));
            let bumps: [f64; 12] = std::array::from_fn(|class| {
                let above_class = semitones - SEMITONES_FROM_A_TO_C - class as f64;
                gaussian(2.0 * ((above_class + 6.0).rem_euclid(12.0) - 6.0) / width)
            });
            let norm = bumps.iter().map(|bump| bump * bump).sum::<f64>().sqrt();
            let scale = gaussian((semitones / 12.0 - CENTRE_OCTAVE) / OCTAVE_WIDTH) / norm;
            column.iter_mut().zip(bumps).for_each(|(weight, bump)| *weight = (bump * scale) as f32);
        }
        Self { weights }
    }

    /// `[frames, bins]` of power to `[12, frames]`, with each frame's strongest class at 1.
    pub fn apply(&self, power: &ArrayRef2<f32>) -> Array2<f32> {
        let mut chroma = Array2::zeros((12, power.nrows()));
        ndarray::linalg::general_mat_mul(1.0, &self.weights, &power.t(), 0.0, &mut chroma);
        for mut frame in chroma.columns_mut() {
            frame /= frame.fold(f32::MIN_POSITIVE, |peak, &value| peak.max(value));
        }
        chroma
    }
}

fn gaussian(deviations: f64) -> f64 {
    (-0.5 * deviations * deviations).exp()
}
