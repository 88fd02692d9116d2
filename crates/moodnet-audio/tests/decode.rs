//! Decoding, on fixtures that `scripts/codec_fixtures.sh` makes from the example song.

#[path = "support/wav.rs"]
mod wav;

use std::f64::consts::TAU;
use std::fs;
use std::path::{Path, PathBuf};

use moodnet_audio::{
    AudioError, AudioFeatures, AudioProfile, DESCRIPTOR_COUNT, Sound, decode, decode_channels,
    fingerprint, with_decoder_threads,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn samples(path: &Path, rate: u32) -> Vec<f32> {
    let decoded = decode(path, rate, Vec::new).unwrap();
    assert_eq!(decoded.notes, [""; 0], "{}", path.display());
    decoded.sink
}

fn saved(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

fn float_wav(rate: u32, samples: impl Iterator<Item = f32>) -> Vec<u8> {
    let data: Vec<u8> = samples.flat_map(f32::to_le_bytes).collect();
    wav::wav_file(3, 32, 1, rate, &data)
}

/// The ratio of signal to error in decibels, at the best gain.
fn match_db(a: &[f32], b: &[f32]) -> f64 {
    let dot = |x: &[f32], y: &[f32]| {
        x.iter()
            .zip(y)
            .take(a.len().min(b.len()))
            .map(|(x, y)| f64::from(*x) * f64::from(*y))
            .sum::<f64>()
    };
    -10.0 * (1.0 - dot(a, b).powi(2) / (dot(a, a) * dot(b, b))).max(1e-15).log10()
}

#[test]
fn every_built_in_codec_and_container_gives_the_same_sound() {
    let original = samples(&fixture("tune.wav"), 16_000);
    for name in ["tune.aiff", "tune.flac", "alac.m4a", "flac.mkv"] {
        assert_eq!(samples(&fixture(name), 16_000)[..15_000], original[..15_000], "{name}");
    }
    for name in
        ["tune.ogg", "tune.opus", "surround.opus", "opus.mp4", "opus.webm", "aac.m4a", "tune.aac"]
    {
        let decoded = samples(&fixture(name), 16_000);
        assert!((15_800..16_800).contains(&decoded.len()), "{name}: {}", decoded.len());
        // AAC keeps its encoder's delay of 1,024 samples at 44.1 kHz.
        let delay = if name.contains("aac") { 372 } else { 0 };
        let quality = match_db(&decoded[delay..], &original);
        assert!(quality > 9.0, "{name}: {quality} dB");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn opus_agrees_with_libopus() {
    let folder = tempfile::tempdir().unwrap();
    let ffmpeg = |before: &[&str], input: &Path, after: &[&str], output: &Path| {
        let mut command = std::process::Command::new("ffmpeg");
        command
            .args(["-v", "error", "-y"])
            .args(before)
            .arg("-i")
            .arg(input)
            .args(after)
            .arg(output);
        assert!(command.status().unwrap().success());
    };
    let song = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/open-road.mp3");
    let (opus, wav) = (folder.path().join("a.opus"), folder.path().join("a.wav"));
    // These rates use SILK, the hybrid mode and CELT.
    for bit_rate in ["10k", "22k", "128k"] {
        ffmpeg(&[], &song, &["-t", "10", "-b:a", bit_rate], &opus);
        ffmpeg(&["-c:a", "libopus"], &opus, &["-c:a", "pcm_f32le"], &wav);
        let quality = match_db(&samples(&opus, 16_000), &samples(&wav, 16_000));
        println!("{bit_rate}: {quality:.0} dB");
        assert!(quality > 40.0, "{bit_rate}: {quality} dB");
    }
}

#[test]
fn chained_ogg_streams_are_all_decoded() {
    let chain =
        saved(&["tune.ogg", "tune.opus"].map(|name| fs::read(fixture(name)).unwrap()).concat());
    assert!((decode(chain.path(), 16_000, Vec::new).unwrap().duration - 2.0).abs() < 0.05);
}

/// The example song, with a change to the side information of each frame but the first few.
fn with_side_information(change: impl Fn(usize, &mut [u8])) -> tempfile::NamedTempFile {
    const KILOBITS: [usize; 15] =
        [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
    let mut song = fs::read(fixture("../../../../examples/open-road.mp3")).unwrap();
    let mut start = song.windows(2).position(|bytes| bytes == b"\xff\xfb").unwrap();
    for number in 0..1000 {
        let [0xff, 0xfb, rate, ..] = song[start..] else { panic!("frame {number} is not MPEG-1") };
        if number > 4 {
            change(number, &mut song[start + 4..]);
        }
        let rate_hz = [44_100, 48_000, 32_000][usize::from(rate >> 2 & 3)];
        start += 144_000 * KILOBITS[usize::from(rate >> 4)] / rate_hz + usize::from(rate >> 1 & 1);
    }
    saved(&song)
}

#[test]
fn an_mp3s_private_bits_change_nothing() {
    let [plain, marked] = [0, 0x70].map(|bits| with_side_information(|_, side| side[1] |= bits));
    assert!(samples(plain.path(), 16_000) == samples(marked.path(), 16_000));
}

#[test]
fn a_frame_whose_gain_is_damaged_does_not_drown_the_song() {
    // This byte holds most of the first granule's gain.
    let damaged = with_side_information(|number, side| {
        if number == 300 {
            side[5] |= 0x7e;
        }
    });
    let decoded = decode(damaged.path(), 16_000, Vec::new).unwrap();
    assert!(decoded.notes.concat().contains("muted or clipped"), "{:?}", decoded.notes);
    let profile = AudioProfile::read(damaged.path(), AudioFeatures::Descriptors).unwrap();
    assert!(matches!(profile.sound, Sound::Segments(segments) if segments.len() == 3));
}

fn assert_same_on_any_threads(path: &Path) {
    let [one, two, four] = [1, 2, 4].map(|threads| {
        let decoded = with_decoder_threads(threads, || decode_channels(path, Vec::new));
        decoded.map(|found| (found.notes, found.sink)).map_err(|error| error.to_string())
    });
    assert!(one == two && one == four, "{}", path.display());
}

#[test]
fn more_threads_give_the_very_same_samples() {
    let song = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/open-road.mp3");
    for file in fs::read_dir(fixture("")).unwrap() {
        assert_same_on_any_threads(&file.unwrap().path());
    }
    let streams = [fixture("tune.ogg"), fixture("tune.opus"), fixture("tune.ogg")];
    for parts in [streams, [song.clone(), fixture("mono-22k.mp3"), song]] {
        assert_same_on_any_threads(
            saved(&parts.map(|path| fs::read(path).unwrap()).concat()).path(),
        );
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn more_threads_give_the_very_same_samples_at_any_bit_rate() {
    let song = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/open-road.mp3");
    let folder = tempfile::tempdir().unwrap();
    for (name, options) in [
        ("8k.mp3", "-ac 2 -ar 24000 -b:a 8k"),
        ("32k.mp3", "-ac 2 -ar 48000 -b:a 32k"),
        ("320k.mp3", "-ac 2 -b:a 320k"),
        ("variable.mp3", "-ac 2 -q:a 4"),
        ("a.mp2", "-ac 2"),
        ("a.ogg", "-ac 2"),
        ("a.flac", "-ac 6"),
        ("a.m4a", "-c:a alac"),
    ] {
        let (mut ffmpeg, file) = (std::process::Command::new("ffmpeg"), folder.path().join(name));
        ffmpeg.args(["-v", "error", "-i"]).arg(&song).args(options.split(' ')).arg(&file);
        assert!(ffmpeg.status().unwrap().success());
        assert_same_on_any_threads(&file);
    }
}

#[test]
fn a_video_without_sound_says_so() {
    assert!(matches!(
        decode(&fixture("mute.mp4"), 16_000, Vec::new),
        Err(AudioError::NoAudioTrack)
    ));
}

#[test]
fn a_flawed_flac_metadata_block_does_not_cost_the_audio() {
    let flac = fs::read(fixture("tune.flac")).unwrap();
    let flawed = saved(&[&flac[..42], &[5, 0, 0, 4, 1, 2, 3, 4], &flac[42..]].concat());
    assert_eq!(samples(flawed.path(), 16_000), samples(&fixture("tune.flac"), 16_000));
}

#[test]
fn tags_change_neither_the_fingerprint_nor_the_notes() {
    let id3v2 = [b"ID3\x04\0\0\0\0\0\x20", &[0_u8; 32][..]].concat();
    let id3v1 = [b"TAG", &[b' '; 125][..]].concat();
    for name in ["mono-22k.mp3", "tune.flac", "tune.wv"] {
        let tagged = saved(&[&id3v2[..], &fs::read(fixture(name)).unwrap(), &id3v1].concat());
        assert_eq!(
            fingerprint(tagged.path()).unwrap(),
            fingerprint(&fixture(name)).unwrap(),
            "{name}"
        );
        assert_ne!(fingerprint(tagged.path()).unwrap(), fingerprint(&fixture("tune.wav")).unwrap());
        if name != "tune.wv" {
            assert_eq!(samples(tagged.path(), 16_000), samples(&fixture(name), 16_000));
        }
    }
}

#[test]
fn a_sample_rate_past_the_limit_is_refused() {
    let file = saved(&float_wav(800_000, std::iter::repeat_n(0.1, 100)));
    assert!(matches!(decode(file.path(), 16_000, Vec::new), Err(AudioError::OverLimit(_))));
}

fn assert_finite(profile: &AudioProfile) {
    if let Sound::Segments(segments) = &profile.sound {
        for segment in segments {
            assert_eq!(segment.values.len(), DESCRIPTOR_COUNT);
            assert_eq!(segment.values.iter().position(|value| !value.is_finite()), None);
        }
    }
}

#[test]
fn samples_that_are_not_numbers_count_as_silence() {
    let odd = [f32::NAN, f32::INFINITY, 3e38, 9e5];
    let wave = (0..64_000)
        .map(|index: usize| odd.get(index % 999).copied().unwrap_or((index as f32).sin()));
    let profile =
        AudioProfile::read(saved(&float_wav(16_000, wave)).path(), AudioFeatures::Descriptors)
            .unwrap();
    assert!(matches!(profile.sound, Sound::Segments(_)));
    assert_finite(&profile);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn resampling_keeps_a_tone_and_its_length(
        rate in prop::sample::select(vec![8_000, 11_025, 22_050, 32_000, 44_100, 44_101, 48_000, 96_000, 192_000]),
        hz in 50.0..3_500.0_f64,
        seconds in 0.2..1.5,
    ) {
        let tone = |rate: u32| (0..(seconds * f64::from(rate)) as u32).map(move |index| (TAU * hz * f64::from(index) / f64::from(rate)).sin() as f32);
        let found = decode(saved(&float_wav(rate, tone(rate))).path(), 16_000, Vec::new).unwrap().sink;
        let expected: Vec<f32> = tone(16_000).collect();
        prop_assert!(found.len().abs_diff(expected.len()) <= 2);
        // A delay of under a sample is allowed, so the tone is checked by its recurrence and level.
        let middle = &found[800..found.len() - 800];
        let factor = 2.0 * (TAU * hz / 16_000.0).cos() as f32;
        prop_assert!(middle.windows(3).all(|x| (x[0] + x[2] - factor * x[1]).abs() < 1e-3));
        prop_assert!((middle.iter().map(|x| x * x).sum::<f32>() / middle.len() as f32 - 0.5).abs() < 0.02);
        prop_assert!(match_db(middle, &expected[800..]) > -20.0 * (TAU * hz / 16_000.0).log10() - 3.0);
    }

    #[test]
    fn pulses_tones_and_gaps_give_finite_descriptors(
        period in 2..20_000_usize, width in 1..600_usize, level in 1e-3..30.0_f32, offset in -1.0..1.0_f32,
        length in 40_000..260_000_usize,
    ) {
        let wave: Vec<f32> = (0..length).map(|index| offset + if index % period < width { level } else { 0.0 }).collect();
        let samples = moodnet_audio::Audio::Samples { channels: &[wave], rate_hz: 16_000 };
 assert_finite(&AudioProfile::read(samples, moodnet_audio::AudioFeatures::Descriptors).unwrap());
    }
}

#[test]
fn a_long_file_keeps_few_spectrograms_evenly_spread() {
    let period: Vec<u8> =
        (0..20).flat_map(|index: i16| (index * 1500 - 15_000).to_le_bytes()).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, wav::wav_file(1, 16, 1, 2000, &period.repeat(100 * 2100))).unwrap();
    let profile = AudioProfile::read(file.path(), AudioFeatures::Spectrogram).unwrap();
    let Sound::Segments(segments) = profile.sound else { panic!() };
    assert_eq!(segments.len(), 18);
    assert!(
        segments.windows(2).all(|pair| (pair[1].start - pair[0].start - 4.0 * 29.12).abs() < 0.01)
    );
    assert!(segments.iter().all(|segment| segment.values.len() == 96 * 1366));
}
