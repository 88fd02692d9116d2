//! How well a separator parts mixtures whose voice and backing are known.

use moodnet::separator::Separator;
use moodnet_audio::SAMPLE_RATE_HZ;
use rayon::prelude::*;
use serde::Serialize;

use crate::TrainError;

/// The mean gain in SI-SDR (Le Roux et al. 2019) of each stem over the mixture.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SeparationScore {
    /// How many mixtures.
    pub clips: usize,
    /// For the voice, in decibels.
    pub voice_gain_db: f64,
    /// For the backing.
    pub backing_gain_db: f64,
}

impl SeparationScore {
    /// Scores the sum of each voice and backing: mono, of one length, and at 16 kHz.
    pub fn of(separator: &Separator, pairs: &[[Vec<f32>; 2]]) -> Result<Self, TrainError> {
        let gains = |[voice, backing]: &[Vec<f32>; 2]| {
            let mix: Vec<f32> =
                voice.iter().zip(backing).map(|(voice, backing)| voice + backing).collect();
            let found = separator.voice(&[&mix], SAMPLE_RATE_HZ)?.concat();
            let rest: Vec<f32> = mix.iter().zip(&found).map(|(mix, voice)| mix - voice).collect();
            Ok([(&found, voice), (&rest, backing)]
                .map(|(found, truth)| si_sdr(found, truth) - si_sdr(&mix, truth)))
        };
        let gains: Vec<[f64; 2]> =
            pairs.par_iter().map(gains).collect::<Result<_, TrainError>>()?;
        let mean =
            |stem: usize| gains.iter().map(|gains| gains[stem]).sum::<f64>() / gains.len() as f64;
        Ok(Self { clips: pairs.len(), voice_gain_db: mean(0), backing_gain_db: mean(1) })
    }
}

fn dot(left: &[f32], right: &[f32]) -> f64 {
    left.iter().zip(right).map(|(left, right)| f64::from(*left) * f64::from(*right)).sum()
}

pub(super) fn energy(samples: &[f32]) -> f64 {
    dot(samples, samples).max(1e-20)
}

fn si_sdr(found: &[f32], truth: &[f32]) -> f64 {
    let wanted = (dot(found, truth).powi(2) / energy(truth)).max(1e-20);
    10.0 * (wanted / (energy(found) - wanted).max(1e-20)).log10()
}

#[cfg(test)]
mod tests {
    #[test]
    fn si_sdr_is_the_ratio_of_the_true_part_to_the_rest_at_any_scale() {
        for scale in [0.01, 1.0, -30.0] {
            assert!((super::si_sdr(&[scale, 0.1 * scale], &[2.0, 0.0]) - 20.0).abs() < 1e-4);
        }
    }
}
