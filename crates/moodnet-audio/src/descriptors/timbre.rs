//! Timbre: six of Chen and Li's seven descriptors, and the texture inside each band.
//!
//! They take each descriptor's maximum, mean and variance. The variance is kept as the
//! logarithm of the deviation, which suits a linear model.

use ndarray::Array2;

use super::soft_log;
use crate::SpectralShape;
use crate::statistics::{deviation, maximum, mean, rows, sum_pairs};

const MFCC_COUNT: usize = 20;
const SKEW_COUNT: usize = 10;
/// About 100 ms, the length of a short note.
const CHANGE_FRAMES: usize = 6;
/// About 130 and 380 ms.
const TEXTURE_LAGS: [usize; 2] = [8, 24];

/// Each MFCC's three statistics and how fast it moves, and the skew of the first ones.
pub(super) fn cepstrum(cepstrum: &Array2<f32>, row: &mut Vec<f32>) {
    for series in rows(cepstrum).take(SKEW_COUNT) {
        let (mean, scale) = (mean(series), 1.0 / (deviation(series) + 0.01));
        let cubes = sum_pairs(series, series, |value, _| ((value - mean) * scale).powi(3));
        row.push((cubes / series.len() as f32).asinh());
    }
    for series in rows(cepstrum).take(MFCC_COUNT) {
        let change =
            sum_pairs(&series[CHANGE_FRAMES..], series, |now, before| (now - before).powi(2));
        let speed = (change / (series.len() - CHANGE_FRAMES) as f32).sqrt();
        row.extend([
            maximum(series),
            mean(series),
            soft_log(deviation(series), 0.01),
            soft_log(speed, 0.01),
        ]);
    }
}

pub(super) fn shape(shape: &SpectralShape, zero_crossings: &[f32], row: &mut Vec<f32>) {
    let SpectralShape { centroid_hz, spread_hz, roll_off_hz, flux } = shape;
    for series in [zero_crossings, centroid_hz, spread_hz, roll_off_hz, flux] {
        row.extend([
            maximum(series),
            soft_log(mean(series), 1e-4),
            soft_log(deviation(series), 1e-4),
        ]);
    }
}

/// How much the fine structure within each broad band changes: held notes keep it, noise does not.
pub(super) fn texture(log_mel: &Array2<f32>, broad_bands: &Array2<f32>, row: &mut Vec<f32>) {
    let width = log_mel.nrows() / broad_bands.nrows();
    let mut fine_bands = rows(log_mel);
    let mut detail = Vec::new();
    for broad in rows(broad_bands) {
        let mut changes = [0.0; TEXTURE_LAGS.len()];
        for fine in fine_bands.by_ref().take(width) {
            detail.clear();
            detail.extend(fine.iter().zip(broad).map(|(fine, broad)| fine - broad));
            for (change, lag) in changes.iter_mut().zip(TEXTURE_LAGS) {
                let total = sum_pairs(&detail[lag..], &detail, |now, before| (now - before).abs());
                *change += total / ((detail.len() - lag) * width) as f32;
            }
        }
        row.extend(changes.map(|change| soft_log(change, 0.01)));
    }
}
