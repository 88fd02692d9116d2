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
const SWING_EDGES_HZ: [f32; 10] = [0.1, 0.5, 1.0, 2.0, 3.0, 4.5, 6.5, 10.0, 16.0, 31.25];
const RIPPLE_EDGES_HZ: [f32; 5] = [0.1, 1.0, 2.5, 5.0, 10.0];
const RIPPLE_ORDERS: [usize; 8] = [1, 3, 6, 10, 16, 24, 36, 48];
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
    taper: Vec<f32>,
}

impl Modulation {
    pub fn new() -> Self {
        let fft = RealFftPlanner::new().plan_fft_forward(FFT_SIZE);
        Self { input: fft.make_input_vec(), output: fft.make_output_vec(), taper: Vec::new(), fft }
    }

    /// How much each band's level swings at each rate.
    pub fn swings(&mut self, broad_bands: &Array2<f32>, row: &mut Vec<f32>) {
        for band in rows(broad_bands) {
            row.extend(
                self.variances(band, &SWING_EDGES_HZ).iter().map(|&part| soft_log(part, 1e-3)),
            );
        }
    }

    /// The same for ripples across the spectrum, from coarse to fine: spectro-temporal modulation.
    pub fn ripples(&mut self, cepstrum: &Array2<f32>, row: &mut Vec<f32>) {
        for orders in RIPPLE_ORDERS.windows(2) {
            let mut means = [0.0; RIPPLE_EDGES_HZ.len() - 1];
            for series in rows(cepstrum).take(orders[1]).skip(orders[0]) {
                for (mean, part) in means.iter_mut().zip(self.variances(series, &RIPPLE_EDGES_HZ)) {
                    *mean += part / (orders[1] - orders[0]) as f32;
                }
            }
            row.extend(means.map(|mean| soft_log(mean, 1e-3)));
        }
    }

    /// How strong the onsets are, how well they repeat, and at which tempos.
    pub fn onsets(&mut self, log_mel: &Array2<f32>, row: &mut Vec<f32>) {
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

    /// The parts of the series' variance between neighbouring frequencies.
    fn variances(&mut self, series: &[f32], edges_hz: &[f32]) -> Vec<f32> {
        if self.taper.len() != series.len() {
            self.taper = taper(series.len());
        }
        let mut tapered = centered(series);
        tapered.iter_mut().zip(&self.taper).for_each(|(value, gain)| *value *= gain);
        let (power, scale) = (self.spectrum(&tapered), 2.0 / (series.len() * FFT_SIZE) as f32);
        edges_hz.windows(2).map(|edges| scale * sum(&power[bin(edges[0])..bin(edges[1])])).collect()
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
fn taper(length: usize) -> Vec<f32> {
    let faded = |step: usize| (step.min(length - 1 - step) as f32 / (length / 10) as f32).min(1.0);
    (0..length).map(|step| 0.5 - 0.5 * (PI * faded(step)).cos()).collect()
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
