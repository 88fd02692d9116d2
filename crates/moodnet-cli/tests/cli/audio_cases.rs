//! Audio as people really have it.

use std::fs;

use crate::support::{
    RATE, Scratch, TUNE, assert_says, distance, example, fixture, junk, noise, wav,
};
use crate::wav::wav_file;

const SECOND: usize = RATE as usize;

#[test]
#[cfg(target_os = "linux")]
fn a_two_hour_mix_fits_in_100_mb() {
    let scratch = Scratch::new();
    scratch.write("mix.mp3", fixture("mono-22k.mp3").repeat(900));
    let output = std::process::Command::new("sh")
        .args([
            "-c",
            r#"ulimit -d 97000 && exec "$0" analyze --jobs 1 --timeline --format json "$1""#,
        ])
        .arg(env!("CARGO_BIN_EXE_moodnet"))
        .arg(scratch.path("mix.mp3"))
        .output();
    let result: serde_json::Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    assert!(result["duration"].as_f64().unwrap() > 7200.0);
    assert!(result["timeline"].as_array().unwrap().len() > 715);
}

#[test]
fn silence_has_no_mood() {
    let scratch = Scratch::new();
    let dither: Vec<f32> = noise(1).take(10 * SECOND).map(|value| value / 32_767.0).collect();
    for samples in [vec![0.0; 10 * SECOND], vec![0.25; 10 * SECOND], dither] {
        let result = scratch.analyze_bytes("quiet.wav", wav(&samples, RATE, &[1.0, 1.0]));
        assert_eq!(result["status"], "silent");
        assert!(result["labels"].is_null() && result["valence"].is_null());
    }
    assert_eq!(scratch.run(&["analyze", "quiet.wav"]).code, 0);
}

#[test]
fn silence_before_after_or_inside_a_song_does_not_change_its_mood() {
    let scratch = Scratch::new();
    let original = scratch.original();
    let (first, second) = TUNE.split_at(15 * SECOND);
    let zeros = vec![0.0; 41 * SECOND + 123];
    let hiss: Vec<f32> = noise(1).take(41 * SECOND).map(|value| value * 3e-4).collect();
    for parts in [
        [&zeros, first, second],
        [first, second, &zeros],
        [first, &zeros, second],
        [first, &hiss, second],
        [&hiss, first, second],
    ] {
        let moved = distance(
            &original,
            &scratch.analyze_bytes("gap.wav", wav(&parts.concat(), RATE, &[1.0])),
        );
        assert!(moved < 0.04, "{moved}");
    }
}

#[test]
fn a_clip_under_three_seconds_is_too_short() {
    let scratch = Scratch::new();
    let status = |samples: &[f32]| {
        scratch.analyze_bytes("clip.wav", wav(samples, RATE, &[1.0]))["status"].clone()
    };
    for length in [10, SECOND / 10, 29 * SECOND / 10] {
        assert_eq!(status(&TUNE[SECOND..][..length]), "too-short", "{length}");
    }
    assert_eq!(status(&[&TUNE[..2 * SECOND], &vec![0.0; 9 * SECOND]].concat()), "too-short");
    assert_eq!(status(&TUNE[..3 * SECOND]), "ok");
}

#[test]
fn sample_rate_and_volume_hardly_move_the_scores() {
    let scratch = Scratch::new();
    let original = scratch.original();
    for (rate, gain, limit) in [
        (48_000, 1.0, 0.01),
        (96_000, 1.0, 0.01),
        (22_050, 1.0, 0.01),
        (16_000, 1.0, 0.01),
        (RATE, 0.03, 0.01),
        (11_025, 1.0, 0.06),
        (8_000, 1.0, 0.1),
    ] {
        let samples = moodnet_audio::decode(&example(), rate, Vec::new).unwrap().sink;
        let moved =
            distance(&original, &scratch.analyze_bytes("copy.wav", wav(&samples, rate, &[gain])));
        assert!(moved < limit, "{rate} Hz at {gain}: {moved}");
    }
}

#[test]
fn surround_and_out_of_phase_stereo_give_the_stereo_songs_mood() {
    let scratch = Scratch::new();
    let original = scratch.original();
    for gains in [
        &[1.0, -1.0][..],
        &[0.0, 1.0],
        &[0.5, 0.5, 0.3, 0.9, 0.2, 0.2],
        &[0.0, 0.0, 1.0, 0.0, 0.0, 0.0],
    ] {
        let moved =
            distance(&original, &scratch.analyze_bytes("wide.wav", wav(&TUNE, RATE, gains)));
        assert!(moved < 0.01, "{gains:?}: {moved}");
    }
}

#[test]
fn an_mp3_is_decoded_past_junk_a_cut_or_a_format_change() {
    let scratch = Scratch::new();
    let (original, song) = (scratch.original(), fs::read(example()).unwrap());
    let seconds = original["duration"].as_f64().unwrap();
    let (first, second) = song.split_at(song.len() / 2);
    for bytes in [
        [first, &junk(40_000, 1), second].concat(),
        [&junk(20_000, 2), &song[..]].concat(),
        song[..song.len() - 100].to_vec(),
    ] {
        let result = scratch.analyze_bytes("flawed.mp3", bytes);
        assert_says(&result, "junk or cut off");
        assert!(
            (result["duration"].as_f64().unwrap() - seconds).abs() < 0.5
                && distance(&original, &result) < 0.06,
            "{result}"
        );
    }
    let joined =
        scratch.analyze_bytes("joined.mp3", [&song[..], &fixture("mono-22k.mp3"), &song].concat());
    assert_says(&joined, "format changes");
    assert!((joined["duration"].as_f64().unwrap() - 2.0 * seconds - 8.0).abs() < 0.5, "{joined}");
}

#[test]
fn a_mostly_unreadable_file_is_an_error() {
    let scratch = Scratch::new();
    let (song, flac) = (fs::read(example()).unwrap(), fixture("tune.flac"));
    let unfinished = [&flac[..flac.len() / 2], &vec![0; flac.len() / 2]].concat();
    for (name, bytes) in
        [("a.mp3", [&song[..80_000], &junk(300_000, 3)].concat()), ("b.flac", unfinished)]
    {
        let result = scratch.analyze_bytes(name, bytes);
        assert_eq!(result["status"], "error", "{result}");
        assert_says(&result, &format!("{name}: the audio is damaged"));
    }
}

#[test]
fn damaged_files_of_every_format_cost_only_themselves() {
    let scratch = Scratch::new();
    let names = [
        "tune.wav",
        "tune.aiff",
        "tune.flac",
        "alac.m4a",
        "aac.m4a",
        "tune.aac",
        "tune.ogg",
        "surround.opus",
        "opus.mp4",
        "opus.webm",
        "flac.mkv",
        "mono-22k.mp3",
    ];
    for (seed, name) in (0..240).zip(names.iter().cycle()) {
        let mut bytes = fixture(name);
        let reach = if seed % 24 < 12 { 700 } else { bytes.len() };
        for (place, value) in noise(seed).zip(junk(6, seed + 1000)) {
            bytes[(place.abs() * (reach - 1) as f32) as usize] = value;
        }
        scratch.write(&format!("songs/{seed}-{name}"), bytes);
    }
    assert_eq!(scratch.run(&["analyze", "--format", "json", "songs"]).json().len(), 240);
}

#[test]
fn the_extension_does_not_matter() {
    let scratch = Scratch::new();
    for name in ["song.flac", "song"] {
        assert!(
            distance(
                &scratch.original(),
                &scratch.analyze_bytes(name, fs::read(example()).unwrap())
            ) < 1e-9
        );
    }
}

#[test]
fn without_ffmpeg_the_message_names_the_format() {
    let scratch = Scratch::new();
    let headed = |signature: &[u8]| [signature, &junk(50_000, 4)].concat();
    for (format, bytes) in [
        ("WavPack", fixture("tune.wv")),
        ("Monkey's Audio", headed(b"MAC ")),
        ("WMA", headed(b"\x30\x26\xb2\x75\x8e\x66\xcf\x11")),
        ("DSD", headed(b"DSD ")),
        ("HE-AAC", signal_he_aac(fixture("aac.m4a"))),
    ] {
        let result = scratch.analyze_bytes("song.mp3", bytes);
        assert_says(&result, format);
        assert_says(&result, "install ffmpeg");
    }
}

/// Rewrites an MP4 file's AAC configuration as stereo HE-AAC with a core of 22.05 kHz.
fn signal_he_aac(mut mp4: Vec<u8>) -> Vec<u8> {
    let at = mp4.windows(3).rposition(|bytes| bytes == [0x56, 0xe5, 0x00]).unwrap();
    mp4[at - 2..at + 3].copy_from_slice(&[0x2b, 0x92, 0x08, 0x00, 0x00]);
    mp4
}

/// A mono DSF file at 2.8224 MHz, from a second-order sigma-delta modulator.
fn dsf(samples: &[f32]) -> Vec<u8> {
    let (mut first, mut second, mut output) = (0.0, 0.0, 1.0);
    let mut bit = |sample: f32| {
        first += 0.4 * sample - output;
        second += first - output;
        output = 1_f32.copysign(second);
        u8::from(output > 0.0)
    };
    let mut data: Vec<u8> = samples
        .iter()
        .flat_map(|&sample| [sample; 8])
        .map(|sample| (0..8).fold(0, |byte, place| byte | bit(sample) << place))
        .collect();
    data.truncate(data.len() / 4096 * 4096);
    let size = data.len() as u64;
    let long =
        |values: &[u64]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
    let format = [1, 0, 1, 1, 64 * RATE, 1].map(u32::to_le_bytes).concat();
    [
        b"DSD ",
        &long(&[28, size + 92, 0])[..],
        b"fmt ",
        &long(&[52]),
        &format,
        &long(&[8 * size, 4096]),
        b"data",
        &long(&[size + 12]),
        &data,
    ]
    .concat()
}

#[test]
#[ignore = "needs ffmpeg"]
fn other_codecs_and_videos_give_nearly_the_same_scores() {
    let scratch = Scratch::with_ffmpeg();
    let video = "-f lavfi -i color=s=16x16:r=1 -map 1:v -map 0:a -t 31";
    let conversions = [
        ("a.flac", "", 0.005),
        ("alac.m4a", "-c:a alac", 0.005),
        ("a.wv", "", 0.005),
        ("-a:b.tta", "", 0.005),
        ("rf64.wav", "-rf64 always", 0.005),
        ("a.mp3", "-b:a 128k", 0.02),
        ("a.ogg", "-q:a 4", 0.02),
        ("a.opus", "-b:a 96k", 0.05),
        ("aac.m4a", "-b:a 160k", 0.05),
        ("low.m4a", "-b:a 96k -ar 22050", 0.05),
        ("surround.m4a", "-ac 6 -b:a 384k", 0.05),
        ("a.wma", "-b:a 160k", 0.05),
        ("video.mp4", &format!("{video} -c:v mpeg4 -b:a 160k"), 0.05),
        ("video.webm", &format!("{video} -c:v libvpx -b:a 96k"), 0.05),
        ("video.mkv", &format!("{video} -c:v mpeg4 -c:a ac3"), 0.05),
        ("video.avi", &format!("{video} -c:v mpeg4 -b:a 160k"), 0.05),
    ];
    for (name, options, _) in conversions {
        scratch.convert(name, options);
    }
    scratch.write("he.m4a", signal_he_aac(fs::read(scratch.path("low.m4a")).unwrap()));
    scratch.write("a.dsf", dsf(&TUNE));
    let original = scratch.original();
    for (name, _, limit) in
        conversions.into_iter().chain([("he.m4a", "", 0.05), ("a.dsf", "", 0.01)])
    {
        let moved = distance(&original, &scratch.analyze(&["--", name]));
        assert!(moved < limit, "{name}: {moved}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn cut_or_holed_containers_give_what_is_intact_with_a_note() {
    for scratch in [Scratch::new(), Scratch::with_ffmpeg()] {
        for (name, options) in
            [("a.m4a", "-movflags +faststart"), ("a.ogg", ""), ("a.flac", ""), ("a.mka", "")]
        {
            scratch.convert(name, options);
            let mut bytes = fs::read(scratch.path(name)).unwrap();
            let cut = bytes.len() * 7 / 10;
            if name == "a.mka" {
                bytes[cut..cut + 16_000].fill(0);
            } else {
                bytes.truncate(cut);
            }
            let result = scratch.analyze_bytes(name, bytes);
            assert_says(&result, "what is intact was used");
            assert!(result["duration"].as_f64().unwrap() > 19.0, "{result}");
        }
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn the_default_track_and_a_dts_stream_inside_wav_are_heard_as_a_player_would() {
    let scratch = Scratch::with_ffmpeg();
    let tracks = "-f lavfi -i anoisesrc=d=30 -map 1:a -map 0:a -c:a flac -disposition:a:0 0 -disposition:a:1 default";
    scratch.convert("two.mkv", tracks);
    scratch.convert("raw.dts", "-strict -2");
    let raw = fs::read(scratch.path("raw.dts")).unwrap();
    let swapped: Vec<u8> = raw.chunks(2).flat_map(|pair| [pair[1], pair[0]]).collect();
    scratch.write("cd.wav", wav_file(1, 16, 2, RATE, &swapped));
    for name in ["two.mkv", "cd.wav"] {
        let moved = distance(&scratch.original(), &scratch.analyze(&[name]));
        assert!(moved < 0.05, "{name}: {moved}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_playlist_does_not_make_ffmpeg_open_other_files() {
    let scratch = Scratch::with_ffmpeg();
    scratch.write("other.mp3", fs::read(example()).unwrap());
    assert_says(
        &scratch.analyze_bytes("list.mp3", "ffconcat version 1.0\nfile other.mp3\n"),
        "not an audio file",
    );
}

#[test]
#[cfg(unix)]
fn a_decoder_that_hangs_costs_one_file() {
    use std::os::unix::fs::PermissionsExt;

    let mut scratch = Scratch::new();
    scratch.write("bin/ffmpeg", "#!/bin/sh\nexec /bin/sleep 100000\n");
    fs::set_permissions(scratch.path("bin/ffmpeg"), fs::Permissions::from_mode(0o755)).unwrap();
    scratch.set_variable("PATH", scratch.path("bin").to_str().unwrap());
    scratch.set_variable("MOODNET_TIMEOUT", "2");
    scratch.write("songs/a.wv", fixture("tune.wv"));
    scratch.write("songs/b.mp3", fs::read(example()).unwrap());
    let run = scratch.run_line("analyze songs --jobs 1 --format json");
    let results = run.assert(1, &["a.wv", "nothing came of it for 2 s"]).json();
    assert_eq!([&results[0]["status"], &results[1]["status"]], ["error", "ok"]);
}
