//! Training and using a small `MoodNet`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Scratch, assert_says, song, wav};

pub const SMALL: &str = "--set network.width=0.06 --set audio.window_seconds=2 --set training.learning_rate=0.003 --set training.batch_size=4";
const AIDS: &str = "--set network.batch_norm=true --set audio.random_crops=true --set audio.spec_augment=true --set training.mixup=0.3";

fn train(options: &str) -> String {
    format!("train songs.csv --recipe moodnet-3 --word-vectors vectors.txt {SMALL} {options}")
}

#[test]
fn a_network_learns_and_its_file_needs_no_other() {
    let scratch = Scratch::with_songs();
    scratch
        .run_line(&train("--epochs 15 --out net"))
        .assert(0, &["one of 5 folds", "100.0", "epoch 15 of 15", "left"]);
    scratch
        .run_line("evaluate songs.csv --model net")
        .assert(0, &["trained on 16 of these 20 songs"]);
    fs::remove_file(scratch.path("vectors.txt")).unwrap();
    for (is_calm, feel, words) in
        [(true, "calm", "sleep in the breeze"), (false, "wild", "fight in the fire")]
    {
        scratch.write("new.wav", song(is_calm, 21));
        scratch.write("new.txt", format!("You and I {words}"));
        let result = scratch.analyze(&["new.wav", "--model", "net", "--timeline"]);
        let label = &result["labels"]["feel"];
        assert!(
            label["best"] == feel && label["audio"].is_object() && label["lyrics"].is_object(),
            "{result}"
        );
        assert_eq!(result["timeline"][0]["labels"]["feel"], *label);
    }
    scratch.write(
        "new.txt",
        "Las estrellas brillan sobre la ciudad dormida, y nosotros cantamos hasta que amanezca",
    );
    assert_says(&scratch.analyze(&["new.wav", "--model", "net"]), "reads only English");
    scratch.write("silent.wav", wav(&vec![0.0; 80_000], 16_000, &[1.0]));
    assert_eq!(scratch.analyze(&["silent.wav", "--model", "net"])["status"], "silent");
}

#[test]
fn a_killed_run_resumes_to_the_same_file_on_any_number_of_threads() {
    let scratch = Scratch::with_songs();
    let line = train(&format!("{AIDS} --epochs 12 --set training.checkpoint_seconds=0"));
    scratch.run_line(&format!("{line} --jobs 1 --out whole")).assert(0, &[]);

    let line = format!("{line} --jobs 3 --out resumed");
    let kill_after = |phrase: &str| {
        let mut child = scratch
            .command(&line.split(' ').collect::<Vec<_>>())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains(phrase)), "no `{phrase}`");
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
    };
    let checkpoints = || fs::read_dir(scratch.path("cache/checkpoints-v2")).unwrap().flatten();
    kill_after("epoch 2 of");
    let checkpoint = checkpoints().next().unwrap().path().join("checkpoint");
    let mut bytes = fs::read(&checkpoint).unwrap();
    *bytes.iter_mut().nth_back(99).unwrap() ^= 1;
    fs::write(checkpoint, bytes).unwrap();
    kill_after("the checkpoint is damaged");
    kill_after("epoch 4 of");
    let run = scratch.run_line(&line).assert(0, &["resuming in epoch"]);
    assert!(!run.stderr.contains("epoch 2 of") && checkpoints().count() == 0, "{}", run.stderr);
    assert!(fs::read(scratch.path("whole")).unwrap() == fs::read(scratch.path("resumed")).unwrap());

    scratch.run_line(&format!("{line} --seed 1 --split none")).assert(0, &[]);
    assert!(fs::read(scratch.path("whole")).unwrap() != fs::read(scratch.path("resumed")).unwrap());
}

#[test]
fn early_stopping_ends_a_run_and_finished_runs_are_not_repeated() {
    let scratch = Scratch::with_songs();
    let line = format!(
        "evaluate songs.csv --recipe moodnet-4-audio {SMALL} --folds 2 --format json --set training.patience=2"
    );
    let stalled = format!("{line} --set training.learning_rate=0.3");
    let first = scratch.run_line(&stalled).assert(0, &["run 2 of 2"]);
    let curves = first.json()[0]["curves"].as_array().unwrap().clone();
    assert!(
        curves.len() == 2 && curves.iter().all(|curve| curve.as_array().unwrap().len() < 20),
        "{curves:?}"
    );
    assert_eq!(scratch.run_line(&stalled).assert(0, &["finished earlier"]).stdout, first.stdout);
    assert!(!scratch.run_line(&format!("{line} --epochs 1")).stderr.contains("finished earlier"));
}

#[test]
fn what_stops_a_run_says_what_to_do() {
    let scratch = Scratch::with_songs();
    scratch
        .run_line("train songs.csv --recipe moodnet-4 --out net")
        .assert(2, &["with --word-vectors"]);
    scratch
        .run_line("train songs.csv --recipe moodnet-4 --word-vectors lost.txt --out net")
        .assert(1, &["lost.txt: ", "name a GloVe or word2vec file"]);
    scratch
        .run_line(&train("--set training.learning_rate=1e12 --out net"))
        .assert(1, &["the loss became NaN in epoch 1", "--set training.learning_rate=1e-4"]);
    scratch.write("foreign.txt", "uno 1 2\ndos 3 4");
    scratch
        .run_line("train songs.csv --recipe moodnet-4 --word-vectors foreign.txt --out net")
        .assert(1, &["only 0% of the lyrics' words"]);
    for songs in [2, 4] {
        let listing = scratch
            .read("songs.csv")
            .replace(",rare,", ",calm,")
            .replacen(",calm,", ",rare,", songs);
        scratch.write("songs.csv", listing);
        scratch
            .run_line(&train("--out net"))
            .assert(1, &[&format!("`rare` of `feel` has {songs}; add songs")]);
    }
    assert!(!scratch.path("net").exists());
}

#[test]
fn songs_may_lack_a_side_and_have_several_label_sets() {
    let scratch = Scratch::with_songs();
    let row = |number: usize| {
        let [audio, lyrics] = [(3, "wav"), (5, "txt")].map(|(gap, kind)| {
            if number % 7 == gap { String::new() } else { format!("songs/{number:03}.{kind}") }
        });
        format!(
            "{audio},{lyrics},Q{},{}",
            number % 4 + 1,
            if number < 12 { ["slow", "fast"][number % 2] } else { "" }
        )
    };
    scratch.write(
        "songs.csv",
        format!("audio,lyrics,mood,pace\n{}", (0..20).map(row).collect::<Vec<_>>().join("\n")),
    );
    scratch.run_line(&train("--epochs 2 --split none --set lyrics.words=longest --set training.batch_size=1 --out net")).assert(0, &[]);
    for file in ["songs/000.wav", "songs/000.txt"] {
        let result = scratch.analyze(&[file, "--model", "net"]);
        assert!(
            result["valence"].is_number() && result["labels"]["pace"]["best"].is_string(),
            "{result}"
        );
    }
    scratch.write(
        "songs.csv",
        scratch.read("songs.csv").replacen("lyrics", "notes,lyrics", 1).replace(",Q", ",,Q"),
    );
    scratch
        .run_line(
            &train("--epochs 1 --folds 2 --label pace").replace("train songs", "evaluate songs"),
        )
        .assert(1, &["has no part for that"]);
}
