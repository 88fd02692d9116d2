//! Made-up songs: any voice over any music, at another pitch, tone and level, and in another room.

use std::f32::consts::{PI, TAU};

use moodnet::separator::{MASK_BINS, MaskNetwork, Separator};
use moodnet_audio::{Complex, SAMPLE_RATE_HZ, Spectra};
use moodnet_ops::sigmoid;
use ndarray::s;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::recordings::Recordings;

/// About 4 s.
pub(super) const FRAMES: usize = 128;
const SAMPLES: usize = (FRAMES - 1) * 512;
/// An error this far under the mixture's energy, 25 dB, is good enough.
const ERROR_FLOOR: f32 = 3e-3;

/// A mixture as the network hears it, and what its mask should be. All are `[FRAMES, MASK_BINS]`.
pub(super) struct Remix {
    pub levels: Vec<f32>,
    /// The mask that leaves the least error in each bin (Erdogan et al. 2015), times `weights`.
    weighted_masks: Vec<f32>,
    /// What missing that mask costs.
    weights: Vec<f32>,
    /// The error of a mask of zeros.
    voice_energy: f32,
}

impl Remix {
    pub fn draw(recordings: &Recordings, random: &mut ChaCha8Rng) -> Self {
        let stem = |side: usize, random: &mut ChaCha8Rng| {
            &recordings.pairs[random.random_range(0..recordings.pairs.len())][side]
        };
        let backing = |random: &mut ChaCha8Rng| {
            let music = recordings.music.choose(random).filter(|_| random.random_bool(0.55));
            altered(music.unwrap_or_else(|| stem(1, random)), random)
        };
        let mut mix = backing(random);
        // Real songs are denser than a karaoke track.
        if random.random_bool(0.3) {
            mix.scaled_add(gain(random.random_range(-10.0..0.0)).into(), &backing(random));
        }
        let mut voice = altered(stem(0, random), random);
        if random.random_bool(0.4) {
            reverberate(&mut voice, random);
        }
        let level =
            if random.random_bool(0.1) { 0.0 } else { gain(random.random_range(-9.0..7.0)) };
        voice.mapv_inplace(|value| value * level);
        mix += &voice;

        let power = MaskNetwork::relative_power(std::slice::from_ref(&mix));
        let scale = 1.0 / energy(&mix);
        let (mut weighted_masks, mut weights, mut voice_energy) = (Vec::new(), Vec::new(), 0.0);
        for ((mix, voice), power) in mix.iter().zip(&voice).zip(&power) {
            // Quiet bins count for more than their energy, as they do for the ear.
            let emphasis = scale / (power + 0.01).sqrt().sqrt();
            weighted_masks.push(emphasis * (voice * mix.conj()).re);
            weights.push(emphasis * mix.norm_sqr());
            voice_energy += emphasis * voice.norm_sqr();
        }
        Self { levels: MaskNetwork::levels(&power), weighted_masks, weights, voice_energy }
    }

    /// The logarithm of the error that these logits leave. They become its gradient.
    pub fn loss(&self, logits: &mut [f32]) -> f32 {
        let mut error = self.voice_energy + ERROR_FLOOR * self.weights.iter().sum::<f32>();
        for ((logit, wanted), weight) in
            logits.iter_mut().zip(&self.weighted_masks).zip(&self.weights)
        {
            let mask = sigmoid(*logit);
            error += mask * (mask * weight - 2.0 * wanted);
            *logit = 2.0 * (mask * weight - wanted) * mask * (1.0 - mask);
        }
        let error = error.max(f32::EPSILON);
        for gradient in logits {
            *gradient /= error;
        }
        error.ln()
    }
}

fn gain(decibels: f32) -> f32 {
    10.0_f32.powf(decibels / 20.0)
}

fn energy(spectra: &Spectra) -> f32 {
    spectra.iter().map(Complex::norm_sqr).sum::<f32>().max(1e-12)
}

/// A stretch of the samples, played up to five semitones off through a random equaliser, with an energy of 1.
fn altered(samples: &[f32], random: &mut ChaCha8Rng) -> Spectra {
    let speed = (random.random_range(-5.0..5.0_f64) / 12.0).exp2();
    let start = random.random_range(0.0..=(samples.len() as f64 - speed * SAMPLES as f64).max(0.0));
    let sample = |index: usize| {
        let place = start + speed * index as f64;
        let (whole, pair) = (place as usize, samples.get(place as usize..place as usize + 2));
        pair.map_or(0.0, |pair| pair[0] + (pair[1] - pair[0]) * (place - whole as f64) as f32)
    };
    let played: Vec<f32> = (0..SAMPLES).map(sample).collect();
    let mut spectra =
        Separator::stft(SAMPLE_RATE_HZ).spectra(&played).slice(s![.., ..MASK_BINS]).to_owned();

    let waves = [5.0, 4.0, 3.0].map(|most: f32| random.random_range(-most..most));
    let tone = |bin: usize| {
        let height = (1.0 + bin as f32 / 4.0).ln() / (1.0 + MASK_BINS as f32 / 4.0).ln();
        gain(
            waves
                .iter()
                .zip([1.0, 2.0, 3.0])
                .map(|(size, order)| size * (PI * order * height).cos())
                .sum(),
        )
    };
    let tones: Vec<f32> = (0..MASK_BINS).map(tone).collect();
    for mut spectrum in spectra.rows_mut() {
        spectrum.iter_mut().zip(&tones).for_each(|(value, tone)| *value *= tone);
    }
    let scale = energy(&spectra).sqrt().recip();
    spectra.mapv_into(|value| value * scale)
}

/// Adds a fading echo of each bin, with scattered phases.
fn reverberate(spectra: &mut Spectra, random: &mut ChaCha8Rng) {
    let decay: f32 = random.random_range(0.6..0.9);
    let wetness = gain(random.random_range(-18.0..-5.0)) * (1.0 - decay * decay).sqrt();
    let turns: Vec<Complex<f32>> = (0..2 * MASK_BINS)
        .map(|_| Complex::from_polar(decay, random.random_range(0.0..TAU)))
        .collect();
    let mut tails = vec![Complex::default(); MASK_BINS];
    for mut spectrum in spectra.rows_mut() {
        let turns = &turns[random.random_range(0..MASK_BINS)..];
        for ((value, tail), turn) in spectrum.iter_mut().zip(&mut tails).zip(turns) {
            (*value, *tail) = (*value + *tail * wetness, (*tail + *value) * turn);
        }
    }
}
