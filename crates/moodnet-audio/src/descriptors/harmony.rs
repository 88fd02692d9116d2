//! Harmony: chroma, intervals, chords and mode, all the same in every key.

use std::array::from_fn;
use std::f32::consts::TAU;

use ndarray::Array2;
use realfft::num_complex::Complex;

use super::pitch::PitchClasses;
use super::soft_log;
use crate::statistics::{deviation, maximum, mean, rows};

type Profile = [f32; 12];

/// About a quarter of a second.
const CHORD_FRAMES: usize = 4;
/// About a second.
const PEAK_FRAMES: usize = 16;
const CHANGE_LAGS: [usize; 4] = [1, 8, 16, 32];
/// Three-note sets, as semitones above the lowest note: the triads, sevenths and clusters.
const TRICHORDS: [(usize, usize); 14] = [
    (4, 7),
    (3, 7),
    (3, 6),
    (4, 8),
    (2, 7),
    (1, 2),
    (2, 4),
    (2, 5),
    (3, 5),
    (4, 10),
    (4, 11),
    (1, 5),
    (1, 7),
    (6, 7),
];
/// Krumhansl and Kessler's probe-tone ratings (1982).
const MAJOR_KEY: Profile = [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88];
const MINOR_KEY: Profile = [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17];

/// Each pitch class's maximum, mean and deviation, from the strongest class to the weakest.
pub(super) fn chroma(chroma: &Array2<f32>, row: &mut Vec<f32>) {
    // In single frames nearly every class reaches 1, so the maximum is taken over short runs.
    let peak = |class: &[f32]| class.windows(PEAK_FRAMES).map(mean).fold(0.0, f32::max);
    let mut classes: Vec<[f32; 3]> =
        rows(chroma).map(|class| [peak(class), mean(class), deviation(class)]).collect();
    classes.sort_by(|a, b| b[1].total_cmp(&a[1]));
    row.extend(classes.as_flattened());
}

pub(super) fn tonality(pitches: &PitchClasses, row: &mut Vec<f32>) {
    let (chords, bass) = (smoothed(&pitches.all, 1e-9), smoothed(&pitches.bass, 4e-3));
    let scale = average(chords.iter().copied());

    intervals(&chords, row);
    for strengths in [average(chords.iter().map(trichords)), trichords(&scale)] {
        let typical = soft_log(mean(&strengths), 1e-4);
        row.extend(strengths.map(|strength| soft_log(strength, 1e-4) - typical));
    }
    row.extend(average(bass.iter().zip(&chords).map(|(bass, chord)| correlate(bass, chord))));

    let keys = [standardized(&MAJOR_KEY), standardized(&MINOR_KEY)];
    let fit = |profile: &Profile| {
        let profile = standardized(profile);
        keys.each_ref().map(|key| maximum(&correlate(key, &profile)))
    };
    let chord_fits = chords.iter().map(fit);
    row.extend(average(
        chord_fits.map(|[major, minor]| [major, minor, major - minor, f32::from(major > minor)]),
    ));
    let [major, minor] = fit(&scale);
    row.extend([major, minor, major - minor]);
}

/// The Fourier coefficients of the pitch classes (Bernardes et al. 2016, tonal interval vectors):
/// their size in each chord and overall, and how fast they move.
fn intervals(chords: &[Profile], row: &mut Vec<f32>) {
    let turns: [Complex<f32>; 12] = from_fn(|step| Complex::cis(-TAU * step as f32 / 12.0));
    let transform = |chord: &Profile| -> [Complex<f32>; 6] {
        from_fn(|order| (0..12).map(|class| turns[class * (order + 1) % 12] * chord[class]).sum())
    };
    let size = |coefficient: Complex<f32>| coefficient.norm_sqr().sqrt();
    let vectors: Vec<_> = chords.iter().map(transform).collect();
    let change = |lag: usize| -> [f32; 6] {
        let pairs = vectors[lag..].iter().zip(&vectors);
        average(pairs.map(|(now, before)| from_fn(|order| size(now[order] - before[order]))))
    };
    row.extend(average(vectors.iter().map(|vector| vector.map(size))));
    row.extend(transform(&average(chords.iter().copied())).map(size));
    row.extend(change(CHORD_FRAMES));
    row.extend(CHANGE_LAGS.map(|lag| mean(&change(lag))));
}

/// Sums each run of frames and scales it to 1. `floor` keeps near-empty frames near zero.
fn smoothed(frames: &[Profile], floor: f32) -> Vec<Profile> {
    let chord = |run: &[Profile]| {
        let sums: Profile = from_fn(|class| run.iter().map(|frame| frame[class]).sum());
        let total = sums.iter().sum::<f32>() + floor;
        sums.map(|sum| sum / total)
    };
    frames.windows(CHORD_FRAMES).map(chord).collect()
}

fn two_octaves(profile: &Profile) -> [f32; 24] {
    from_fn(|step| profile[step % 12])
}

fn trichords(profile: &Profile) -> [f32; TRICHORDS.len()] {
    let notes = two_octaves(profile);
    TRICHORDS.map(|(second, third)| {
        (0..12).map(|root| notes[root] * notes[root + second] * notes[root + third]).sum()
    })
}

/// For each interval, how much of `upper` lies that far above `lower`.
fn correlate(lower: &Profile, upper: &Profile) -> Profile {
    let notes = two_octaves(upper);
    let mut sums = [0.0; 12];
    for (root, strength) in lower.iter().enumerate() {
        sums.iter_mut().zip(&notes[root..]).for_each(|(sum, note)| *sum += strength * note);
    }
    sums
}

fn standardized(profile: &Profile) -> Profile {
    let (mean, length) = (mean(profile), deviation(profile) * 12_f32.sqrt() + 1e-9);
    profile.map(|value| (value - mean) / length)
}

fn average<const N: usize>(values: impl ExactSizeIterator<Item = [f32; N]>) -> [f32; N] {
    let count = values.len().max(1) as f32;
    values.fold([0.0; N], |sums, value| from_fn(|index| sums[index] + value[index] / count))
}
