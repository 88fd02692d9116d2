//! Feeds the parser that `PARSER` names. One program serves them all, since each takes a minute to link.
#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use moodnet::{Audio, LyricsChoice, Model, Recipe, Song};
use moodnet_lyrics::WordVectors;
use moodnet_train::{Dataset, DatasetOptions};

static PARSER: LazyLock<String> =
    LazyLock::new(|| std::env::var("PARSER").expect("see fuzz/run.py"));
/// It holds the songs that the seeds name.
static FOLDER: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::var("SCRATCH").expect("see fuzz/run.py").into());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match PARSER.as_str() {
        "lyrics" => lyrics(&text),
        "cue" => moodnet_library::fuzzing::cue_sheet(&text),
        "tags" => moodnet_library::fuzzing::tags(&saved("song.flac", bytes)),
        "vectors" => drop(WordVectors::read(&saved("vectors", bytes), |_, _| true)),
        "recipe" => recipe(&saved("recipe.toml", bytes)),
        "dataset" => dataset(&text),
        "model" => model(&text),
        "audio" => audio(&saved("song", bytes)),
        other => panic!("there is no parser {other}"),
    }
});

fn saved(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = FOLDER.join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

fn lyrics(text: &str) {
    let Ok(song) = Song::from_lyrics(text) else { return };
    let analysis = Model::builtin().analyze(&song, true);
    let mut scores = analysis.labels.values().flat_map(|label| label.scores.values());
    assert!(scores.all(|score| score.is_finite()));
}

fn recipe(path: &Path) {
    if let Ok(recipe) = Recipe::load(path.to_str().unwrap(), &[]) {
        recipe.audio_features();
        recipe.to_toml();
    }
}

/// The first line is the place of one file of a data set, and the rest takes the place of its text.
fn dataset(text: &str) {
    let Some((place, contents)) = text.split_once('\n') else { return };
    let is_plain = !place.starts_with('/') && !place.contains("..");
    let Some(original) = is_plain.then(|| std::fs::read(FOLDER.join(place)).ok()).flatten() else {
        return;
    };
    saved(place, contents);
    let set = FOLDER.join(place.split('/').next().unwrap());
    drop(Dataset::open(&set, &DatasetOptions::default()));
    saved(place, original);
}

/// The first line names a stored model, and the rest takes the place of its header.
fn model(text: &str) {
    let Some((name, header)) = text.split_once('\n').filter(|(name, _)| !name.contains('/')) else {
        return;
    };
    let Ok(stored) = std::fs::read(FOLDER.join("models").join(name)) else { return };
    let (length, rest) = stored.split_first_chunk().unwrap();
    let (table, tensors) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let mut table: serde_json::Value = serde_json::from_slice(table).unwrap();
    table["__metadata__"]["moodnet"] = header.into();
    let table = table.to_string();
    let file = [&(table.len() as u64).to_le_bytes(), table.as_bytes(), tensors].concat();
    let Ok(model) = Model::from_bytes(&file, "fuzzed") else { return };
    model.to_bytes().unwrap();
    if model.embedders().is_empty() {
        let hum = (0..52_000).map(|sample| (0.1 * sample as f32).sin()).collect();
        let lyrics = LyricsChoice::Text("[00:01]You and I sleep in the breeze".into());
        let song =
            Song::read_for(&model, Audio::Samples { channels: &[hum], rate_hz: 16_000 }, &lyrics);
        song.map(|song| model.analyze(&song, true)).ok();
    }
}

/// A panic here costs one file, so this looks only for hangs and for memory without bounds.
fn audio(path: &Path) {
    struct Nowhere;
    impl moodnet_audio::SampleSink for Nowhere {
        fn push(&mut self, _: &[f32]) {}
    }
    // libFuzzer's own hook would abort.
    std::panic::set_hook(Box::new(|_| ()));
    std::panic::catch_unwind(|| moodnet_audio::decode(path, 16_000, || Nowhere).is_ok()).ok();
    std::panic::catch_unwind(|| moodnet_lyrics::Details::read(path)).ok();
}
