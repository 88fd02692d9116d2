//! The shipped models, the model file and recipes.

use std::fs;
use std::path::Path;

use moodnet::model::Classifier;
use moodnet::recipe::Method;
use moodnet::{LabelKind, LyricsChoice, Model, Recipe, Song, Status};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const BUILTIN: &[u8] = include_bytes!("../models/builtin.safetensors");
const LARGE: &[u8] = include_bytes!("../models/large.safetensors");

fn load(bytes: &[u8]) -> Result<Model, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Model::load(file.path()).map_err(|error| error.to_string())
}

fn edited(from: &str, to: &str) -> Vec<u8> {
    let at = BUILTIN.windows(from.len()).position(|bytes| bytes == from.as_bytes()).unwrap();
    [&BUILTIN[..at], to.as_bytes(), &BUILTIN[at + from.len()..]].concat()
}

#[test]
fn the_shipped_models_are_small_and_come_from_the_current_features_and_recipes() {
    for (name, bytes) in [("builtin", BUILTIN), ("large", LARGE)] {
        let model = load(bytes).unwrap();
        assert!(bytes.len() <= 5_000_000 && model.provenance["evaluation"].is_object());
        assert_eq!(model.provenance["recipe"], serde_json::json!(Recipe::load(name, &[]).unwrap()));
        let Classifier::Stacked(stacked) = &model.classifier else { panic!() };
        let sides = stacked.stacks.iter().map(|stack| stack.sides.iter().count());
        let heads: Vec<_> = model.heads.iter().map(|head| head.name.as_str()).zip(sides).collect();
        assert_eq!(heads, [("mood", 2), ("cluster", 2), ("adjectives", 2), ("emotion", 1)]);
        assert_eq!(model.heads[3].classes.len(), 9);
    }
}

/// If this fails, stored models would silently score differently: the features need a new version.
#[test]
fn the_example_song_keeps_its_scores() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/open-road.mp3");
    let analysis =
        Model::builtin().analyze(&Song::read(&path, &LyricsChoice::Find).unwrap(), false);
    let cluster = &analysis.labels["cluster"];
    let found =
        [&cluster.audio, &cluster.lyrics].map(|scores| scores.as_ref().unwrap()["cheerful"]);
    assert!((found[0] - 0.741).abs() < 0.003 && (found[1] - 0.729).abs() < 0.001, "{found:?}");
}

#[test]
fn saving_a_loaded_model_gives_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("copy.safetensors");
    Model::builtin().save(&path).unwrap();
    assert!(fs::read(path).unwrap() == BUILTIN);
}

#[test]
fn a_bad_model_file_gives_its_cause() {
    let not_a_number = [&BUILTIN[..BUILTIN.len() - 4], &f32::NAN.to_le_bytes()].concat();
    for (bytes, cause) in [
        (Vec::new(), "not a moodnet model"),
        (b"mood,audio\nhappy,a.mp3\n".to_vec(), "not a moodnet model"),
        (BUILTIN[..BUILTIN.len() / 2].to_vec(), "damaged"),
        (edited("moodnet", "pytorch"), "a safetensors file, but not"),
        (edited(r#"format\":4"#, r#"format\":9"#), "upgrade moodnet"),
        (edited(r#"audio\":1"#, r#"audio\":9"#), "upgrade moodnet"),
        (edited(r#"members\":1"#, r#"members\":2"#), "damaged"),
        (not_a_number, "damaged"),
    ] {
        let message = load(&bytes).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_recipe_file_builds_on_a_named_one_and_settings_win() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.toml");
    fs::write(&path, "\u{feff}base = 'audio-only'\r\n[fusion]\r\nfolds = 3\r\ninput = 'labels'")
        .unwrap();
    let settings = ["fusion.input=probabilities".into(), "audio.penalties=30".into()];
    let recipe = Recipe::load(path.to_str().unwrap(), &settings).unwrap();
    let Method::Stacking(method) = recipe.method else { panic!() };
    assert_eq!(
        (recipe.name.as_str(), recipe.modalities.len(), method.fusion.folds),
        ("mine", 1, 3)
    );
    assert_eq!(
        (method.fusion.input, method.audio.penalties),
        (moodnet::model::StackInput::Probabilities, vec![30.0])
    );
}

#[test]
fn a_wrong_setting_is_named() {
    for (setting, cause) in [
        ("fusion.fold=3", "`fold`"),
        ("fusion.folds=1", "2 to 20"),
        ("fusion.input=votes", "`votes`"),
        ("folds", "KEY=VALUE"),
    ] {
        let message = Recipe::load("builtin", &[setting.into()]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_setting_goes_to_the_recipes_that_have_it_and_each_can_be_written_out() {
    let settings =
        ["network.width=0.25", "fusion.folds=3", "lyrics.words=longest"].map(String::from);
    let recipes = Recipe::load_all(&["builtin", "moodnet-5-lyrics"], &settings).unwrap();
    let [stacked, network] = [0, 1].map(|index| recipes[index].to_toml());
    assert!(
        stacked.contains("folds = 3")
            && network.contains("width = 0.25")
            && network.contains("blocks = 5")
    );
    for text in [stacked, network] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &text).unwrap();
        assert_eq!(Recipe::load(file.path().to_str().unwrap(), &[]).unwrap().to_toml(), text);
    }
    for (recipe, setting, cause) in [
        ("builtin", "network.width=0.25", "unknown field `network`"),
        ("moodnet-4", "fusion.folds=3", "unknown field `fusion`"),
        ("moodnet-4", "network.blocks=6", "1 to 5"),
        ("moodnet-4", "lyrics.words=many", "longest"),
        ("moodnet-6-audio", "network.blocks=3", "no recipe"),
    ] {
        let message = Recipe::load(recipe, &[setting.into()]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_model_with_a_changed_header_is_refused_or_works(at in 0..1200_usize, byte in "[0-9a-z,\\[\\]]") {
        let mut bytes = BUILTIN.to_vec();
        bytes[at] = byte.as_bytes()[0];
        if let Ok(model) = load(&bytes) {
            let analysis = model.analyze(&Song::from_lyrics("[00:01]You and I dance in the sun").unwrap(), true);
            prop_assert_eq!(analysis.status == Status::Ok, !analysis.labels.is_empty());
        }
    }

    #[test]
    fn scores_sum_to_one_and_the_plane_agrees_with_them(words in prop::collection::vec("love|hate|rain|dance|blood|sleep|the|you", 0..60)) {
        let song = Song::from_lyrics(&format!("You and I know that {}", words.join(" "))).unwrap();
        let analysis = Model::builtin().analyze(&song, false);
        for label in analysis.labels.values() {
            prop_assert!(label.scores.values().all(|score| (0.0..=1.0).contains(score)));
            prop_assert!(label.kind == LabelKind::Many || (label.scores.values().sum::<f32>() - 1.0).abs() < 1e-5);
            prop_assert!(label.scores.values().all(|score| *score <= label.scores[&label.best]));
        }
        let (mood, valence) = (&analysis.labels["mood"].scores, analysis.position.valence.unwrap());
        prop_assert!(valence.abs() <= 1.0 && (valence > 0.0) == (mood["happy"] + mood["relaxed"] > 0.5));
    }
}
