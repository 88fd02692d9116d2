//! `moodnet train` and `moodnet evaluate`, on songs that the tests make.

use std::fs;

use crate::support::{Scratch, assert_says, song};

fn with_folders() -> Scratch {
    let scratch = Scratch::new();
    for seed in 0..10 {
        scratch.write(&format!("mine/calm/Artist{seed} - Song.wav"), song(true, seed));
        scratch.write(&format!("mine/wild/Artist{seed} - Song.wav"), song(false, seed));
    }
    scratch
}

#[test]
fn a_model_trained_on_folders_labels_new_songs_and_is_reproducible() {
    let scratch = with_folders();
    let run = scratch.run(&["train", "mine", "--out", "first"]);
    assert!(run.code == 0 && run.stdout.contains("100.0"), "{}{}", run.stdout, run.stderr);
    assert_eq!(fs::read_dir(scratch.path("cache/descriptors-v1")).unwrap().count(), 20);

    for (is_calm, label) in [(true, "calm"), (false, "wild")] {
        scratch.write("new.wav", song(is_calm, 11));
        let result = scratch.analyze(&["new.wav", "--model", "first"]);
        assert!(
            result["labels"]["label"]["best"] == label && result["valence"].is_null(),
            "{result}"
        );
    }
    scratch.write("words.txt", "You and I dance in the sun");
    assert_says(&scratch.analyze(&["words.txt", "--model", "first"]), "does not read lyrics");

    // The second run uses the cache, one entry of which is damaged.
    let entry =
        fs::read_dir(scratch.path("cache/descriptors-v1")).unwrap().next().unwrap().unwrap().path();
    fs::write(&entry, vec![0; fs::read(&entry).unwrap().len()]).unwrap();
    scratch.run(&["train", "mine", "--jobs", "1", "--out", "second"]);
    assert!(fs::read(scratch.path("first")).unwrap() == fs::read(scratch.path("second")).unwrap());
}

#[test]
fn scoring_a_model_on_its_own_songs_is_said() {
    let scratch = with_folders();
    scratch.run(&["train", "mine", "--out", "model"]);
    assert!(
        scratch
            .run(&["evaluate", "mine", "--model", "model"])
            .stdout
            .contains("trained on 20 of these 20 songs")
    );
    let run = scratch.run(&["evaluate", "mine", "--model", "builtin"]);
    assert!(run.code == 1 && run.stderr.contains("the labels calm, wild"), "{}", run.stderr);
}

#[test]
fn bad_files_and_data_sets_are_reported_and_the_rest_is_scored() {
    let scratch = with_folders();
    scratch.write("mine/calm/broken.mp3", "not audio");
    scratch.write("bad.csv", "no,header\n");
    let run = scratch.run(&[
        "evaluate",
        "mine",
        "bad.csv",
        "--recipe",
        "builtin",
        "--recipe",
        "audio-only",
        "--format",
        "json",
    ]);
    assert!(
        run.code == 1
            && run.stderr.contains("broken.mp3: not an audio file")
            && run.stderr.contains("bad.csv: no header"),
        "{}",
        run.stderr
    );
    let evaluations = run.json();
    assert_eq!([&evaluations[0]["name"], &evaluations[1]["name"]], ["builtin", "audio-only"]);
    assert_eq!(evaluations[0]["results"][0]["confusion"], serde_json::json!([[10, 0], [0, 10]]));
}

#[test]
fn a_csv_file_with_two_label_columns_and_missing_sides_trains() {
    let scratch = with_folders();
    let mut rows = vec!["audio,lyrics,feel,pace,artist".to_owned()];
    for seed in 0..10 {
        for (feel, pace, words) in [
            ("calm", "slow", "you and I sleep in the breeze"),
            ("wild", "fast", "you and I fight in the fire"),
        ] {
            let audio = if seed == 0 {
                String::new()
            } else {
                format!("mine/{feel}/Artist{seed} - Song.wav")
            };
            let lyrics =
                if seed == 1 { String::new() } else { format!("{words} {}", "now ".repeat(seed)) };
            rows.push(format!("{audio},{lyrics},{feel},{pace},Artist{seed}"));
        }
    }
    scratch.write("songs.csv", rows.join("\n"));
    let run =
        scratch.run(&["train", "songs.csv", "--set", "fusion.input=labels", "--out", "model"]);
    assert!(run.code == 0 && run.stdout.contains("both"), "{}{}", run.stdout, run.stderr);
    scratch.write("words.txt", "The fire and the fight");
    let labels = &scratch.analyze(&["words.txt", "--model", "model"])["labels"];
    assert_eq!([&labels["feel"]["best"], &labels["pace"]["best"]], ["wild", "fast"]);
    assert!(!scratch.run(&["evaluate", "songs.csv", "--label", "Pace"]).stdout.contains("feel"));
}

#[test]
fn training_never_replaces_a_file_that_is_not_a_model() {
    let scratch = with_folders();
    let run = scratch.run(&["train", "mine", "--out", "mine/calm/Artist0 - Song.wav"]);
    assert!(run.code == 1 && run.stderr.contains("is not a model"), "{}", run.stderr);
    assert!(fs::read(scratch.path("mine/calm/Artist0 - Song.wav")).unwrap() == song(true, 0));
    scratch.write("other.safetensors", b"\x20\0\0\0\0\0\0\0{\"__metadata__\":{\"format\":\"pt\"}}");
    scratch.run_line("train mine --out other.safetensors").assert(1, &["is not a model"]);
    assert_eq!([0, 1].map(|_| scratch.run(&["train", "mine", "--out", "model"]).code), [0, 0]);
}
