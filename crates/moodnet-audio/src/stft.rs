use std::f64::consts::TAU;
use std::sync::Arc;

use ndarray::ArrayViewMut2;
use realfft::num_complex::Complex;
use realfft::{RealFftPlanner, RealToComplex};

/// A short-time Fourier transform with a periodic Hann window, as `librosa.stft(center=False)`.
///
/// ```
/// let mut stft = moodnet_audio::Stft::new(512, 256);
/// assert_eq!(stft.power(&[0.0; 1024]).dim(), (3, 257));
/// ```
pub struct Stft {
    fft: Arc<dyn RealToComplex<f32>>,
    window: Vec<f32>,
    hop: usize,
    frame: Vec<f32>,
    spectrum: Vec<Complex<f32>>,
    scratch: Vec<Complex<f32>>,
    power: Vec<f32>,
}

impl Stft {
    /// Plans frames of `fft_size` samples that start `hop` samples apart.
    pub fn new(fft_size: usize, hop: usize) -> Self {
        let fft = RealFftPlanner::new().plan_fft_forward(fft_size);
        let hann = |index: usize| 0.5 - 0.5 * (TAU * index as f64 / fft_size as f64).cos();
        Self {
            window: (0..fft_size).map(|index| hann(index) as f32).collect(),
            hop,
            frame: fft.make_input_vec(),
            spectrum: fft.make_output_vec(),
            scratch: fft.make_scratch_vec(),
            power: Vec::new(),
            fft,
        }
    }

    /// The squared magnitudes, `[frames, fft_size / 2 + 1]`, in a buffer that the next call reuses.
    #[expect(clippy::missing_panics_doc, reason = "the buffers come from the plan")]
    pub fn power(&mut self, samples: &[f32]) -> ArrayViewMut2<'_, f32> {
        self.power.clear();
        for frame in samples.windows(self.window.len()).step_by(self.hop) {
            for ((windowed, sample), weight) in self.frame.iter_mut().zip(frame).zip(&self.window) {
                *windowed = sample * weight;
            }
            self.fft
                .process_with_scratch(&mut self.frame, &mut self.spectrum, &mut self.scratch)
                .expect("the buffers come from the plan");
            self.power.extend(self.spectrum.iter().map(Complex::norm_sqr));
        }
        let bins = self.spectrum.len();
        ArrayViewMut2::from_shape((self.power.len() / bins, bins), &mut self.power)
            .expect("every frame is whole")
    }
}
