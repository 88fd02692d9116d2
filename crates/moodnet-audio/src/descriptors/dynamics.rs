//! Dynamics: how the power is spread over time and over the bands.

use ndarray::{Array2, Axis};

use super::{MEL_BANDS, merge_bands, soft_log};
use crate::statistics::{deviation, maximum, mean, quantiles, rows};

/// `mel` has a mean power of 1 a frame, and `log_mel` is the same in decibels.
pub(super) fn describe(mel: &Array2<f32>, log_mel: &Array2<f32>, row: &mut Vec<f32>) {
    row.extend(rows(&merge_bands(mel, 8)).map(|band| soft_log(mean(band), 1e-7)));

    let power = mel.sum_axis(Axis(0));
    let level_db: Vec<f32> = power.iter().map(|power| 10.0 * (power + 1e-5).log10()).collect();
    row.extend(quantiles(&level_db, [0.05, 0.25, 0.5, 0.75, 0.95, 0.99]));
    let quiet_frames = level_db.iter().filter(|level| **level < 0.0).count();
    row.extend([soft_log(deviation(&level_db), 0.01), quiet_frames as f32 / level_db.len() as f32]);

    // Flatness: the bands' geometric mean against their sum.
    let summed_db = log_mel.sum_axis(Axis(0));
    let flatness_db: Vec<f32> = summed_db
        .iter()
        .zip(&level_db)
        .map(|(sum, level)| sum / MEL_BANDS as f32 - level)
        .collect();
    row.extend([
        maximum(&flatness_db),
        mean(&flatness_db),
        soft_log(deviation(&flatness_db), 0.01),
    ]);
}
