//! Spectral peaks: how long they last, how well they are in tune, and which notes they are.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use ndarray::ArrayRef2;
use realfft::num_complex::Complex;

use super::{LONG_FFT, SAMPLE_RATE_HZ};
use crate::statistics::{dot, rows};

const BIN_HZ: f32 = SAMPLE_RATE_HZ as f32 / LONG_FFT as f32;
/// A bin is compared with the mean of this many bins on each side and itself.
const REACH: usize = 7;
/// Octaves from 200 Hz to 6.4 kHz, and the bass under them.
const OCTAVE_EDGES: [usize; 7] = [REACH, 26, 52, 103, 205, 410, 820];
const BINS: usize = OCTAVE_EDGES[6];
/// 55 Hz to 3.5 kHz.
const PEAK_BINS: std::ops::Range<usize> = REACH..450;
const MIN_PROMINENCE: f32 = 0.3;
/// About 130, 260 and 510 ms.
const STABILITY_LAGS: [usize; 3] = [2, 4, 8];
const TUNING_EDGES_HZ: [f32; 3] = [250.0, 600.0, 1400.0];
const DETUNING_STEPS: usize = 256;
const BASS_TOP_HZ: f32 = 220.0;
const NOTE_TOP_HZ: f32 = 2000.0;

/// Points around the unit circle: a sine and a cosine for each peak would cost too much.
static DETUNINGS: LazyLock<[Complex<f32>; DETUNING_STEPS]> = LazyLock::new(|| {
    std::array::from_fn(|step| Complex::cis(TAU * (step as f32 + 0.5) / DETUNING_STEPS as f32))
});

/// The strength of each pitch class in each frame.
pub(super) struct PitchClasses {
    pub all: Vec<[f32; 12]>,
    pub bass: Vec<[f32; 12]>,
}

struct Peak {
    frame: usize,
    hz: f32,
    /// Semitones above the A ten octaves under 440 Hz, so always positive.
    pitch: f32,
    /// The offset from equal temperament as an angle, a full turn to the semitone.
    detuning: Complex<f32>,
    weight: f32,
}

/// Describes `[frames, bins]` of power, and overwrites it. `level` is the samples' mean square.
pub(super) fn describe(
    spectra: &mut ArrayRef2<f32>,
    level: f32,
    row: &mut Vec<f32>,
) -> PitchClasses {
    // The power of a Hann-windowed frame sums to 3/16 of the squared FFT size times the level.
    let gain = 1.0 / (level * 3.0 / 16.0).sqrt() / LONG_FFT as f32;
    let mut peaks = Vec::new();
    let mut magnitudes = [0.0; BINS + REACH];
    for (frame, mut spectrum) in spectra.rows_mut().into_iter().enumerate() {
        let spectrum = spectrum.as_slice_mut().expect("the spectra are in standard layout");
        magnitudes
            .iter_mut()
            .zip(&*spectrum)
            .for_each(|(magnitude, power)| *magnitude = gain * power.sqrt());
        write_prominence(&magnitudes, spectrum);
        find_peaks(frame, &magnitudes, spectrum, &mut peaks);
    }
    stability(spectra, row);
    let tuning = intonation(&peaks, row);
    pitch_classes(&peaks, tuning, spectra.nrows())
}

/// How far each bin stands out from its surroundings, 0 being level with them.
fn write_prominence(magnitudes: &[f32; BINS + REACH], prominence: &mut [f32]) {
    const WIDTH: usize = 2 * REACH + 1;
    let mut threes = [0.0; BINS + REACH - 2];
    for (bin, sum) in threes.iter_mut().enumerate() {
        *sum = magnitudes[bin] + magnitudes[bin + 1] + magnitudes[bin + 2];
    }
    for (first, prominence) in prominence[REACH..BINS].iter_mut().enumerate() {
        let around: f32 = (0..WIDTH / 3).map(|step| threes[first + 3 * step]).sum();
        *prominence = magnitudes[first + REACH] / (around / WIDTH as f32 + 1e-4) - 1.0;
    }
}

#[expect(clippy::needless_bitwise_bool, reason = "a branch on each bin is mispredicted too often")]
fn find_peaks(
    frame: usize,
    magnitudes: &[f32; BINS + REACH],
    prominence: &[f32],
    peaks: &mut Vec<Peak>,
) {
    let (mut found, mut count) = ([0_u16; PEAK_BINS.end], 0);
    for bin in PEAK_BINS {
        let is_highest =
            (magnitudes[bin] > magnitudes[bin - 1]) & (magnitudes[bin] >= magnitudes[bin + 1]);
        found[count] = bin as u16;
        count += usize::from(is_highest & (prominence[bin] > MIN_PROMINENCE));
    }
    let detunings = &*DETUNINGS;
    peaks.extend(found[..count].iter().map(|&bin| {
        let bin = usize::from(bin);
        let (below, top, above) = (magnitudes[bin - 1], magnitudes[bin], magnitudes[bin + 1]);
        // Exact for a steady sinusoid under a Hann window.
        let hz = (bin as f32 + 2.0 * (above - below) / (below + 2.0 * top + above)) * BIN_HZ;
        let pitch = 120.0 + 12.0 * (hz / 440.0).log2();
        let share_above_floor = prominence[bin] / (prominence[bin] + 1.0);
        let weight = (top * share_above_floor).sqrt() * share_above_floor;
        Peak {
            frame,
            hz,
            pitch,
            detuning: detunings[(pitch * DETUNING_STEPS as f32) as usize % DETUNING_STEPS],
            weight,
        }
    }));
}

/// For each octave, the correlation of its peaks with those some frames earlier.
fn stability(prominence: &ArrayRef2<f32>, row: &mut Vec<f32>) {
    for edges in OCTAVE_EDGES.windows(2) {
        let octave: Vec<&[f32]> =
            rows(prominence).map(|frame| &frame[edges[0]..edges[1]]).collect();
        let octave = octave.concat();
        let energy = dot(&octave, &octave).max(1e-9) / octave.len() as f32;
        row.extend(STABILITY_LAGS.map(|lag| {
            let later = &octave[lag * (edges[1] - edges[0])..];
            dot(later, &octave) / later.len() as f32 / energy
        }));
    }
}

/// Describes how close each register keeps to the recording's own tuning, and returns that.
fn intonation(peaks: &[Peak], row: &mut Vec<f32>) -> Complex<f32> {
    let mut registers = [(Complex::ZERO, 1e-6); TUNING_EDGES_HZ.len() + 1];
    for peak in peaks {
        let register =
            &mut registers[TUNING_EDGES_HZ.iter().filter(|edge| peak.hz >= **edge).count()];
        register.0 += peak.detuning * peak.weight;
        register.1 += peak.weight;
    }
    let tuning =
        Complex::cis(registers.iter().map(|register| register.0).sum::<Complex<f32>>().arg());
    row.extend(registers.map(|(detuning, weight)| (detuning * tuning.conj()).re / weight));
    tuning
}

fn pitch_classes(peaks: &[Peak], tuning: Complex<f32>, frames: usize) -> PitchClasses {
    let mut classes = PitchClasses { all: vec![[0.0; 12]; frames], bass: vec![[0.0; 12]; frames] };
    // The half makes the cast round to the nearest note.
    let offset = 0.5 - tuning.arg() / TAU;
    for peak in peaks.iter().filter(|peak| peak.hz < NOTE_TOP_HZ) {
        let class = (peak.pitch + offset) as usize % 12;
        let weight = peak.weight * f32::midpoint(1.0, (peak.detuning * tuning.conj()).re).max(0.0);
        classes.all[peak.frame][class] += weight;
        if peak.hz < BASS_TOP_HZ {
            classes.bass[peak.frame][class] += weight;
        }
    }
    classes
}
