use std::f64::consts::TAU;
use std::sync::Arc;

use ndarray::{Array2, ArrayRef2, ArrayViewMut2};
use realfft::num_complex::Complex;
use realfft::{RealFftPlanner, RealToComplex};

/// `[frames, fft_size / 2 + 1]` complex values.
pub type Spectra = Array2<Complex<f32>>;

/// A short-time Fourier transform with a periodic Hann window, as `librosa.stft(center=False)`.
///
/// ```
/// let mut stft = moodnet_audio::Stft::new(512, 256);
/// assert_eq!(stft.power(&[0.0; 1024]).dim(), (3, 257));
///
/// let spectra = stft.spectra(&[0.5; 1000]);
/// assert!(stft.inverse(&spectra, 1000).iter().all(|sample| (sample - 0.5).abs() < 1e-5));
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

#[expect(clippy::missing_panics_doc, reason = "the buffers come from the plan")]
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
    pub fn power(&mut self, samples: &[f32]) -> ArrayViewMut2<'_, f32> {
        self.power.clear();
        for frame in samples.windows(self.window.len()).step_by(self.hop) {
            self.transform(frame);
            self.power.extend(self.spectrum.iter().map(Complex::norm_sqr));
        }
        let bins = self.spectrum.len();
        ArrayViewMut2::from_shape((self.power.len() / bins, bins), &mut self.power)
            .expect("every frame is whole")
    }

    /// Frames centred on every hop, up to the first that is not before the samples' end.
    pub fn spectra(&mut self, samples: &[f32]) -> Spectra {
        let (size, frames) = (self.window.len(), samples.len().div_ceil(self.hop) + 1);
        let mut padded = vec![0.0; (frames - 1) * self.hop + size];
        padded[size / 2..][..samples.len()].copy_from_slice(samples);
        let mut values = Vec::with_capacity(frames * self.spectrum.len());
        for frame in padded.windows(size).step_by(self.hop) {
            self.transform(frame);
            values.extend_from_slice(&self.spectrum);
        }
        Array2::from_shape_vec((frames, self.spectrum.len()), values).expect("every frame is whole")
    }

    /// The `length` samples whose [`Self::spectra`] are closest to these (Griffin and Lim 1984).
    /// Frames must overlap by half or more.
    pub fn inverse(&mut self, spectra: &ArrayRef2<Complex<f32>>, length: usize) -> Vec<f32> {
        let size = self.window.len();
        let fft = RealFftPlanner::new().plan_fft_inverse(size);
        let mut scratch = fft.make_scratch_vec();
        let [mut sums, mut weights] =
            [(); 2].map(|()| vec![0.0; spectra.nrows() * self.hop + size]);
        for (first, spectrum) in (0..).step_by(self.hop).zip(spectra.rows()) {
            self.spectrum.iter_mut().zip(spectrum).for_each(|(slot, value)| *slot = *value);
            // It reports an imaginary part at either end, and carries on without it.
            fft.process_with_scratch(&mut self.spectrum, &mut self.frame, &mut scratch).ok();
            let slots = sums[first..].iter_mut().zip(&mut weights[first..]);
            for ((sum, total), (sample, weight)) in slots.zip(self.frame.iter().zip(&self.window)) {
                *sum += sample * weight;
                *total += weight * weight * size as f32;
            }
        }
        sums.iter()
            .zip(weights)
            .skip(size / 2)
            .take(length)
            .map(|(sum, weight)| sum / weight)
            .collect()
    }

    fn transform(&mut self, frame: &[f32]) {
        for ((windowed, sample), weight) in self.frame.iter_mut().zip(frame).zip(&self.window) {
            *windowed = sample * weight;
        }
        self.fft
            .process_with_scratch(&mut self.frame, &mut self.spectrum, &mut self.scratch)
            .expect("the buffers come from the plan");
    }
}
