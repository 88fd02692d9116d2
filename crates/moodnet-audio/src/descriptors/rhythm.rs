//! Rhythm: how each band's level swings, how strong the onsets are, and how they repeat.

use std::f32::consts::PI;
use std::sync::Arc;

use ndarray::Array2;
use realfft::num_complex::Complex;
use realfft::{RealFftPlanner, RealToComplex};

use super::{FRAMES_PER_SECOND, merge_bands, soft_log};
use crate::statistics::{centered, deviation, dot, maximum, quantiles, rows, sum};

/// Holds the frames of the longest segment.
const FFT_SIZE: usize = 1024;
const MODULATION_EDGES_HZ: [f32; 10] = [0.1, 0.5, 1.0, 2.0, 3.0, 4.5, 6.5, 10.0, 16.0, 31.25];
/// From 80 ms to 4 s, in frames.
const LAG_EDGES: [usize; 11] = [5, 9, 13, 18, 25, 35, 50, 70, 100, 140, 250];
/// Beats of 300 to 30 a minute.
const BEAT_LAGS: std::ops::Range<usize> = 12..125;
/// Thirds of an octave, from 42 beats a minute up.
const TEMPO_BANDS: usize = 13;
const ONSET_FRAMES: usize = 2;

pub(super) struct Modulation {
    fft: Arc<dyn RealToComplex<f32>>,
    input: Vec<f32>,
    output: Vec<Complex<f32>>,
}

impl Modulation {
    pub fn new() -> Self {
        let fft = RealFftPlanner::new().plan_fft_forward(FFT_SIZE);
        Self { input: fft.make_input_vec(), output: fft.make_output_vec(), fft }
    }

    pub fn describe(
        &mut self,
        log_mel: &Array2<f32>,
        broad_bands: &Array2<f32>,
        row: &mut Vec<f32>,
    ) {
        for band in rows(broad_bands) {
            let power = self.spectrum(&tapered(centered(band)));
            let scale = 2.0 / (band.len() * FFT_SIZE) as f32;
            let energy = |edges: &[f32]| scale * sum(&power[bin(edges[0])..bin(edges[1])]);
            row.extend(MODULATION_EDGES_HZ.windows(2).map(|edges| soft_log(energy(edges), 1e-3)));
        }

        let onsets = merge_bands(&rises(log_mel), 4);
        let all_onsets = merge_bands(&onsets, 1);
        let mut repetition = Vec::new();
        for strength in rows(&onsets).chain(rows(&all_onsets)) {
            row.extend(quantiles(strength, [0.75, 0.9, 0.98]).map(|level| soft_log(level, 0.05)));
            repetition = autocorrelation(&centered(strength));
            row.extend([
                maximum(&repetition[BEAT_LAGS]),
                deviation(&repetition[BEAT_LAGS.start..]),
            ]);
        }
        row.extend(LAG_EDGES.windows(2).map(|lags| maximum(&repetition[lags[0]..lags[1]])));

        for strength in rows(&all_onsets) {
            let power = self.spectrum(&centered(strength));
            let total = sum(&power).max(1e-9);
            let edge = |band: usize| bin((band as f32 / 3.0 - 0.5).exp2());
            row.extend(
                (0..TEMPO_BANDS)
                    .map(|band| (sum(&power[edge(band)..edge(band + 1)]) / total).sqrt()),
            );
        }
    }

    fn spectrum(&mut self, series: &[f32]) -> Vec<f32> {
        self.input.fill(0.0);
        self.input.iter_mut().zip(series).for_each(|(input, value)| *input = *value);
        self.fft
            .process(&mut self.input, &mut self.output)
            .expect("the buffers come from the plan");
        self.output.iter().map(Complex::norm_sqr).collect()
    }
}

fn bin(hz: f32) -> usize {
    (hz * FFT_SIZE as f32 / FRAMES_PER_SECOND).round() as usize
}

/// Fades the first and last tenth (a Tukey window), so that the cut ends do not count as swings.
fn tapered(mut series: Vec<f32>) -> Vec<f32> {
    let (fade, last) = (series.len() / 10, series.len() - 1);
    for step in 0..fade {
        let gain = 0.5 - 0.5 * (PI * step as f32 / fade as f32).cos();
        series[step] *= gain;
        series[last - step] *= gain;
    }
    series
}

/// How many decibels each band gains at each frame.
fn rises(log_mel: &Array2<f32>) -> Array2<f32> {
    let (now, before) =
        (ndarray::s![.., ONSET_FRAMES..], ndarray::s![.., ..log_mel.ncols() - ONSET_FRAMES]);
    ndarray::Zip::from(log_mel.slice(now))
        .and(log_mel.slice(before))
        .map_collect(|now, before| (now - before).max(0.0))
}

fn autocorrelation(series: &[f32]) -> Vec<f32> {
    let energy = dot(series, series).max(1e-9);
    let lags = 0..LAG_EDGES[LAG_EDGES.len() - 1];
    lags.map(|lag| dot(&series[lag.min(series.len())..], series) / energy).collect()
}
