//! Agreement with librosa. `scripts/librosa_reference.py` writes the expected values.

use std::f64::consts::TAU;

use moodnet_audio::{
    CLIP_DESCRIPTORS, CLIP_STEP_DB, ChromaFilters, MelFilters, MfccFilters, SampleSink,
    SpectralShape, Spectrogram, Stft, describe_clip, power_to_db, zero_crossing_rate,
};

const RATE: u32 = 16_000;

fn signal() -> Vec<f32> {
    let mut state = 1_u32;
    let sample = |index: u32| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let (noise, time) =
            (f64::from(state) / 2_f64.powi(31) - 1.0, f64::from(index) / f64::from(RATE));
        let chirp = 0.3 * (TAU * (100.0 + 9000.0 * time) * time).sin();
        let chord: f64 =
            [261.63, 329.63, 392.0].iter().map(|hz| 0.15 * (TAU * hz * time).sin()).sum();
        (chirp + chord + 0.2 * (-12.0 * time).exp() * noise) as f32
    };
    (0..6144).map(sample).collect()
}

fn assert_agrees<'a>(name: &str, found: impl IntoIterator<Item = &'a f32>, tolerance: f32) {
    let reference: serde_json::Value =
        serde_json::from_str(include_str!("reference/librosa.json")).unwrap();
    let expected: Vec<f32> = serde_json::from_value(reference[name].clone()).unwrap();
    let found: Vec<f32> = found.into_iter().copied().collect();
    assert_eq!(found.len(), expected.len(), "{name}");
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "{name}[{index}]: {found} and {expected}");
    }
}

#[test]
fn log_mel_and_mfcc() {
    let mut stft = Stft::new(512, 256);
    let power = stft.power(&signal());
    let mut wide = MelFilters::new(12_000, 512, 96, 0.0..6000.0).apply(&power);
    let mut mel = MelFilters::new(RATE, 512, 48, 30.0..7400.0).apply(&power);
    power_to_db(&mut wide, 1e-10);
    power_to_db(&mut mel, 1e-10);
    assert_agrees("log_mel_96", &wide, 0.005);
    assert_agrees("log_mel", &mel, 0.005);
    assert_agrees("mfcc", &MfccFilters::new(48, 20).apply(&mel), 0.001);
}

#[test]
fn chroma() {
    let chroma = ChromaFilters::new(RATE, 2048).apply(&Stft::new(2048, 1024).power(&signal()));
    assert_agrees("chroma", &chroma, 1e-5);
}

#[test]
fn spectral_descriptors() {
    let shape = SpectralShape::of(&Stft::new(512, 256).power(&signal()), 257, 31.25);
    assert_agrees("centroid", &shape.centroid_hz, 0.01);
    assert_agrees("spread", &shape.spread_hz, 0.01);
    assert_agrees("roll_off", &shape.roll_off_hz, 0.0);
    assert_agrees("flux", &shape.flux, 1e-6);
    assert_agrees("zero_crossings", &zero_crossing_rate(&signal(), 512, 256), 1e-7);
}

#[test]
fn moodnets_spectrogram_however_the_samples_arrive() {
    let of = |samples: &[f32], at_once: usize| {
        let mut spectrogram = Spectrogram::default();
        samples.chunks(at_once).for_each(|samples| spectrogram.push(samples));
        spectrogram.finish()
    };
    assert_agrees("spectrogram", &of(&signal()[..3000], 3000), 0.01);
    let long = signal().repeat(30);
    assert!((of(&long, 777) - of(&long, long.len())).iter().all(|gap| gap.abs() < 0.01));
    assert_eq!(of(&[], 1).dim(), (96, 1));
}

#[test]
fn a_clips_descriptors_and_levels() {
    let clip = describe_clip(&signal());
    let (descriptors, levels) = clip.split_at(CLIP_DESCRIPTORS);
    // This makes the tolerance absolute for small values and relative for large ones.
    assert_agrees(
        "clip_descriptors",
        &descriptors.iter().map(|value| value.asinh()).collect::<Vec<_>>(),
        2e-4,
    );
    assert_agrees("clip_levels", levels, CLIP_STEP_DB / 2.0 + 0.005);
}

#[test]
fn the_inverse_transform_gives_back_samples_of_any_length() {
    let (signal, mut stft) = (signal(), Stft::new(1024, 512));
    for length in [0, 1, 511, 512, 513, 6144] {
        let spectra = stft.spectra(&signal[..length]);
        let found = stft.inverse(&spectra, length);
        assert!(
            found.len() == length && found.iter().zip(&signal).all(|(a, b)| (a - b).abs() < 1e-5),
            "{length}"
        );
    }
}
