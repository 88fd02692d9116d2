//! A scratch folder to make songs in and to run the command from.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use assert_cmd::Command;
use serde_json::Value;

use crate::wav::wav_file;

pub const RATE: u32 = 44_100;

/// The example song, in mono.
pub static TUNE: LazyLock<Vec<f32>> =
    LazyLock::new(|| moodnet_audio::decode(&example(), RATE, Vec::new).unwrap().sink);

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn example() -> PathBuf {
    repository("examples/open-road.mp3")
}

pub fn fixture(name: &str) -> Vec<u8> {
    fs::read(repository("crates/moodnet-audio/tests/fixtures").join(name)).unwrap()
}

/// A 16-bit WAV file. Each sample is multiplied by each channel's gain.
pub fn wav(samples: &[f32], rate: u32, gains: &[f32]) -> Vec<u8> {
    let frames = samples
        .iter()
        .flat_map(|sample| gains.iter().map(move |gain| (sample * gain * 32_767.0).round() as i16));
    let data: Vec<u8> = frames.flat_map(i16::to_le_bytes).collect();
    wav_file(1, 16, gains.len() as u32, rate, &data)
}

/// The same numbers from -1 to 1 for the same seed.
pub fn noise(mut seed: u64) -> impl Iterator<Item = f32> {
    std::iter::repeat_with(move || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 40) as f32 / 8_388_608.0 - 1.0
    })
}

pub fn junk(length: usize, seed: u64) -> Vec<u8> {
    noise(seed).take(length).map(|value| (value * 128.0 + 128.0) as u8).collect()
}

/// The largest difference between two results' scores.
pub fn distance(a: &Value, b: &Value) -> f64 {
    assert_eq!((&a["status"], &b["status"]), (&"ok".into(), &"ok".into()), "{a}\n{b}");
    let scores = |result: &Value| -> Vec<f64> {
        let labels = result["labels"].as_object().unwrap().values();
        labels
            .flat_map(|label| label["scores"].as_object().unwrap().values())
            .map(|score| score.as_f64().unwrap())
            .collect()
    };
    scores(a).iter().zip(scores(b)).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

/// Asserts that the notes or the error hold the phrase.
pub fn assert_says(result: &Value, phrase: &str) {
    assert!(
        format!("{} {}", result["notes"], result["error"]).contains(phrase),
        "no `{phrase}` in {result}"
    );
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub struct Scratch {
    folder: tempfile::TempDir,
    has_ffmpeg: bool,
}

impl Scratch {
    /// The command finds no other program.
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), has_ffmpeg: false }
    }

    pub fn with_ffmpeg() -> Self {
        Self { has_ffmpeg: true, ..Self::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Converts the example song. `options` are separated by spaces.
    pub fn convert(&self, name: &str, options: &str) {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg
            .args(["-v", "error", "-i"])
            .arg(example())
            .args(options.split_whitespace())
            .arg(self.path(name));
        ffmpeg.assert().success();
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_moodnet"));
        if !self.has_ffmpeg {
            command.env("PATH", self.path("no programs"));
        }
        command
            .current_dir(&self.folder)
            .env("MOODNET_CACHE", self.path("cache"))
            .env("NO_COLOR", "1");
        let output = command.args(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Run { code: output.status.code().unwrap(), stdout, stderr }
    }

    pub fn analyze(&self, arguments: &[&str]) -> Value {
        self.run(&[&["analyze", "--format", "json"], arguments].concat()).json().remove(0)
    }

    /// Saves and analyses one file.
    pub fn analyze_bytes(&self, name: &str, bytes: impl AsRef<[u8]>) -> Value {
        self.write(name, bytes);
        self.analyze(&[name])
    }

    /// The result for the example song's audio.
    pub fn original(&self) -> Value {
        self.analyze(&["--no-lyrics", example().to_str().unwrap()])
    }
}
