//! The public data sets and real files, in the folder that `MOODNET_DATA` names.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Scratch, assert_says, repository};

pub fn data(path: &str) -> String {
    format!("{}/{path}", std::env::var("MOODNET_DATA").expect("MOODNET_DATA names the data folder"))
}

fn analyze_folder(scratch: &Scratch, folder: &str) -> Vec<Value> {
    scratch.run(&["analyze", "--format", "json", &data(folder)]).json()
}

#[test]
#[ignore = "needs the data sets"]
fn the_model_cards_command_meets_the_targets_and_gives_the_built_in_model() {
    let scratch = Scratch::new();
    let [q4, mirex, moody, nju, emotify, glove] =
        ["4q", "mirex", "moodylyrics4q", "nju", "emotify", "glove/glove.6B.100d.top30k.txt.gz"]
            .map(data);
    let run = scratch.run(&[
        "train",
        &q4,
        &mirex,
        &moody,
        &nju,
        &emotify,
        "--word-vectors",
        &glove,
        "--repeats",
        "4",
        "--out",
        "model",
    ]);
    assert_eq!(run.code, 0, "{}", run.stderr);

    let model = moodnet::Model::load(&scratch.path("model")).unwrap();
    let rows = model.provenance["evaluation"]["results"].as_array().unwrap();
    let f1 = |dataset: &str, input: &str| {
        let row =
            rows.iter().find(|row| row["dataset"] == dataset && row["input"] == input).unwrap();
        100.0 * row["macro_f1"]["value"].as_f64().unwrap()
    };
    assert!(f1("4q", "audio") >= 71.0 && f1("moodylyrics4q", "lyrics") >= 57.0, "{}", run.stdout);
    let alone = ["audio", "paired-audio", "lyrics"].map(|input| f1("mirex", input));
    assert!(
        alone[0] >= 44.0 && alone.iter().all(|alone| f1("mirex", "both") > alone.max(50.0)),
        "{}",
        run.stdout
    );

    let song = repository("examples/open-road.mp3");
    let [shipped, trained] = ["builtin", "model"]
        .map(|model| scratch.analyze(&[song.to_str().unwrap(), "--model", model]));
    assert!(crate::support::distance(&shipped, &trained) < 0.005);
}

#[test]
#[ignore = "needs the data sets and ffmpeg"]
fn every_file_format_gets_a_result_or_an_accurate_status() {
    let results = analyze_folder(&Scratch::with_ffmpeg(), "formats");
    assert_eq!(results.len(), 74);
    for result in &results {
        let (path, status) = (result["path"].as_str().unwrap(), result["status"].as_str().unwrap());
        // The 3-channel file names its channels aloud, in under 3 s of sound.
        let expected: &[&str] = match result["duration"].as_f64().expect(path) {
            ..3.0 => &["too-short", "silent"],
            _ if path.contains("3 channels") => &["too-short"],
            ..4.0 => &["silent"],
            _ => &["ok"],
        };
        assert!(expected.contains(&status), "{result}");
    }
    for (alone, helped) in analyze_folder(&Scratch::new(), "formats").iter().zip(&results) {
        if alone["status"] != helped["status"] {
            assert_says(alone, "install ffmpeg");
        }
    }
}

#[test]
#[ignore = "needs the data sets"]
fn every_lrc_file_gets_a_result_or_its_reason() {
    let results = analyze_folder(&Scratch::new(), "lrc");
    let (read, set_aside): (Vec<&Value>, Vec<&Value>) =
        results.iter().partition(|result| result["status"] == "ok");
    assert!(
        read.len() == 44 && read.iter().all(|result| result["lyrics"]["language"] == "eng"),
        "{}",
        read.len()
    );
    for result in set_aside {
        // This one is a web server's error page.
        let is_log = result["path"].as_str().unwrap().ends_with("ai_yi_dian.lrc");
        assert_says(result, if is_log { "not lyrics" } else { "this model reads only English" });
    }
}

#[test]
#[ignore = "needs the data sets"]
fn whole_songs_get_moods_and_foreign_lyrics_are_set_aside() {
    let scratch = Scratch::new();
    let results = analyze_folder(&scratch, "songs");
    assert_eq!(results.len(), 2);
    for (result, language) in results.iter().zip(["Spanish", "French"]) {
        assert!(result["labels"]["mood"]["audio"].is_object() && result["lyrics"].is_null());
        assert_says(result, language);
    }
    let clip = scratch.analyze(&[
        &data("mirex/Audio/001.opus"),
        "--lyrics",
        &data("mirex/Lyrics/001.txt"),
    ]);
    assert!(
        clip["labels"]["mood"]["audio"].is_object() && clip["labels"]["mood"]["lyrics"].is_object()
    );
}

#[test]
#[ignore = "needs the data sets"]
fn music_without_mood_labels_spreads_over_the_labels_and_the_plane() {
    let results = analyze_folder(&Scratch::new(), "emotify");
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for result in &results {
        *counts.entry(result["labels"]["mood"]["best"].to_string()).or_default() += 1;
        for axis in ["valence", "energy"] {
            let quarter = ((result[axis].as_f64().unwrap() + 1.0) * 1.999) as usize;
            *counts.entry(format!("{axis} {quarter}")).or_default() += 1;
        }
    }
    assert!(
        counts.len() == 12
            && counts.values().all(|count| (results.len() / 20..results.len() / 2).contains(count)),
        "{counts:?}"
    );
}
