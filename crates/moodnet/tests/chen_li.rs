//! Chen and Li's recipes, inputs and model files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use moodnet::model::Scaler;
use moodnet::recipe::{EXPERIMENTS, Method, NAMED};
use moodnet::voting::{Encoder, TextSize};
use moodnet::{LyricsChoice, Model, Recipe, Song, Status};
use moodnet_audio::{CLIP_DESCRIPTORS, CLIP_FLOOR_DB, Clips, Source};
use moodnet_lyrics::{Vocabulary, WordVectors};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Between them they hold a machine, a forest and both networks. Each has its scores for `calm`.
const STORED: [(&str, [f32; 3]); 2] = [
    ("tests/fixtures/format-3-stacking.safetensors", [0.870, 0.918, 0.408]),
    ("tests/fixtures/format-3-decision.safetensors", [0.194, 0.215, 0.173]),
];

fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// If this fails, stored models would score differently: the change needs a new format or feature
/// version. The built-in separator is a part of the clips' features.
#[test]
fn stored_fusions_keep_their_scores_and_their_bytes() {
    assert!(path("models/separator.safetensors").metadata().unwrap().len() <= 2_000_000);
    for (stored, expected) in STORED {
        let model = Model::load(&path(stored)).unwrap();
        let song =
            Song::read_for(&model, &path("../../examples/open-road.mp3"), &LyricsChoice::Find);
        let analysis = model.analyze(&song.unwrap(), true);
        let label = &analysis.labels["feel"];
        let found = [&label.scores, label.audio.as_ref().unwrap(), label.lyrics.as_ref().unwrap()]
            .map(|scores| scores["calm"]);
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.002),
            "{found:?}"
        );
        assert_eq!(analysis.timeline.unwrap().len(), 2);

        let copy = tempfile::NamedTempFile::new().unwrap();
        model.save(copy.path()).unwrap();
        assert!(std::fs::read(copy.path()).unwrap() == std::fs::read(path(stored)).unwrap());
    }
}

#[test]
fn every_named_recipe_loads_and_can_be_written_out() {
    let names: Vec<&str> = NAMED
        .iter()
        .map(|(name, _)| *name)
        .chain(EXPERIMENTS.iter().map(|(name, _)| *name))
        .collect();
    for recipe in Recipe::load_all(&names, &[]).unwrap() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, recipe.to_toml()).unwrap();
        assert_eq!(
            Recipe::load(file.path().to_str().unwrap(), &[]).unwrap().to_toml(),
            recipe.to_toml()
        );
    }
}

#[test]
fn a_setting_reaches_both_members_or_the_one_that_it_names() {
    let epochs = |name: &str, settings: &[&str]| -> Vec<usize> {
        let recipe =
            Recipe::load(name, &settings.iter().map(|&setting| setting.into()).collect::<Vec<_>>())
                .unwrap();
        let of_part = |part: &&Recipe| match &part.method {
            Method::Combined(method) => method.training.epochs,
            Method::Network(method) => 1000 + method.training.epochs,
            _ => 0,
        };
        recipe.parts().iter().map(of_part).collect()
    };
    assert_eq!(epochs("decision", &["training.epochs=3"]), [3, 3]);
    assert_eq!(
        epochs("decision", &["training.epochs=3", "members.lyrics.training.epochs=4"]),
        [3, 4]
    );
    assert_eq!(
        epochs("stacking", &["members.audio=moodnet-4", "members.lyrics=svm", "training.epochs=3"]),
        [1003, 0]
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "base = 'decision'\n[members.audio.training]\nepochs = 7").unwrap();
    assert_eq!(epochs(file.path().to_str().unwrap(), &[])[0], 7);
}

fn encoder() -> Encoder {
    let scaler = Scaler { mean: vec![0.0; CLIP_DESCRIPTORS], scale: vec![1.0; CLIP_DESCRIPTORS] };
    Encoder {
        audio: Some((Clips { seconds: 15, source: Source::Mix }, scaler)),
        terms: Some(Vocabulary::new(vec!["go".into(), "on".into()], vec![1.0; 2])),
        by_line: true,
        vectors: WordVectors::from_table(&["go"], 2, vec![5.0, 6.0]).map(Arc::new),
        embedded: moodnet::model::Sides::default(),
        embedding_sizes: [0.0; 2],
    }
}

#[test]
fn a_clip_becomes_whole_tiles_of_levels_and_their_two_differences() {
    let input = |frames: usize| {
        let levels = (0..frames * 128).map(|index| ((index / 128) as f32).powi(2));
        encoder()
            .clip_input(
                &std::iter::repeat_n(0.0, CLIP_DESCRIPTORS).chain(levels).collect::<Vec<_>>(),
            )
            .split_off(CLIP_DESCRIPTORS)
    };
    assert_eq!(
        [10, 191, 192, 383].map(|frames| input(frames).len() / (128 * 128 * 3)),
        [1, 1, 2, 3]
    );
    let (input, close) = (input(10), |found: f32, expected: f32| (found - expected).abs() < 1e-5);
    assert!(
        input[3 * 128 * 3..]
            .iter()
            .zip([9.0 / 15.0, 5.0 / 5.0, 2.0 / 10.0])
            .all(|(found, expected)| close(*found, expected))
    );
    assert!(close(input[20 * 128 * 3], CLIP_FLOOR_DB / 15.0));
}

#[test]
fn lyrics_become_terms_and_vectors_and_only_lines_with_a_term_vote() {
    let words = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
    let input = encoder()
        .text_input(&words("well go go go"), TextSize { terms: 2, dimensions: 2, words: 2 });
    assert_eq!(input, [&[10.0, 0.0, 5.0, 6.0, 0.0, 0.0, 5.0, 6.0][..], &[0.0; 10]].concat());
    assert_eq!(encoder().texts(&["go", "stop", "on we"].map(words)), ["go", "on we"].map(words));
    assert_eq!(encoder().texts(&["no", "stop"].map(words)), [words("no stop")]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_changed_file_is_refused_or_works(which in 0..2_usize, at: prop::sample::Index, byte in prop::sample::select(b"0129a,\0\x01\x7f\xff".to_vec())) {
        static SONG: std::sync::OnceLock<Song> = std::sync::OnceLock::new();
        let song = SONG.get_or_init(|| {
            let model = Model::load(&path(STORED[0].0)).unwrap();
            Song::read_for(&model, &path("../../examples/open-road.mp3"), &LyricsChoice::Find).unwrap()
        });
        let mut bytes = std::fs::read(path(STORED[which].0)).unwrap();
        *at.get_mut(&mut bytes) = byte;
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        if let Ok(model) = Model::load(file.path()) {
            let analysis = model.analyze(song, false);
            prop_assert_eq!(analysis.status == Status::Ok, !analysis.labels.is_empty());
            prop_assert!(analysis.labels.values().flat_map(|label| label.scores.values()).all(|score| (0.0..=1.0001).contains(score)));
        }
    }
}
