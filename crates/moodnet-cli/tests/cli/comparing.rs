//! Comparisons, reports, and the files that are shared with a method that runs elsewhere.

use npyz::WriterBuilder;

use crate::networks::SMALL;
use crate::support::{Scratch, noise};

fn npy(shape: &[u64], values: impl Iterator<Item = f32>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = npyz::WriteOptions::new()
        .default_dtype()
        .shape(shape)
        .writer(&mut bytes)
        .begin_nd()
        .unwrap();
    writer.extend(values.take(shape.iter().product::<u64>() as usize).map(f64::from)).unwrap();
    writer.finish().unwrap();
    bytes
}

fn with_column(table: &str, cells: impl Iterator<Item = impl std::fmt::Display>) -> String {
    table
        .lines()
        .zip(cells)
        .map(|(row, cell)| format!("{row},{cell}"))
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn several_recipes_give_one_table_and_a_page_on_which_text_stays_text() {
    let scratch = Scratch::with_songs();
    scratch.write(
        "songs.csv",
        scratch.read("songs.csv").replace("calm", "<i>calm").replace("Artist", "<script>"),
    );
    let line = format!(
        "evaluate songs.csv --recipe builtin --recipe moodnet-3-audio {SMALL} --set training.batch_size=64 --epochs 2 --folds 2"
    );
    let run = scratch
        .run_line(&format!("{line} --report page.html"))
        .assert(0, &["Comparison", "difference"]);
    assert_eq!(run.stdout.lines().filter(|line| line.starts_with("  songs.csv")).count(), 2);
    let page = scratch.read("page.html");
    for part in [
        "Songs by label",
        "Learning curves",
        "predicted →",
        "The worst mistakes",
        "moodnet evaluate songs.csv --recipe builtin",
        "&lt;script&gt;",
        "&lt;i&gt;calm",
    ] {
        assert!(page.contains(part), "{part}");
    }
    assert!(["<script", "<i>", "http", "src="].iter().all(|part| !page.contains(part)));
    scratch.run_line("evaluate songs.csv --report page.html").assert(0, &[]);
    for option in ["--report", "--export-folds"] {
        scratch
            .run_line(&format!("evaluate songs.csv {option} songs.csv"))
            .assert(1, &["so it is not replaced"]);
    }
}

#[test]
fn exported_folds_come_back_the_same_and_leaks_are_said() {
    let scratch = Scratch::with_songs();
    scratch.write("songs.csv", scratch.read("songs.csv").replace("Artist3", "=Artist1"));
    let line = "evaluate songs.csv --format json";
    let own = scratch
        .run_line(&format!("{line} --repeats 2 --export-folds folds.csv"))
        .assert(0, &[])
        .json();
    let folds = scratch.read("folds.csv");
    assert!(folds.lines().count() == 41 && folds.contains(",'=Artist1,"), "{folds}");
    // As a spreadsheet saves it: without the ids' leading zeros, and with another separator.
    scratch.write("saved.csv", folds.replace(",00", ",").replace(',', ";"));
    let imported =
        scratch.run_line(&format!("{line} --import-folds saved.csv")).assert(0, &[]).json();
    assert_eq!(
        (&imported[0]["results"], &imported[0]["notes"]),
        (&own[0]["results"], &own[0]["notes"])
    );

    let row = |number: usize| {
        if number < 3 { format!("{number}.0,Test") } else { format!("{number:03}.wav,train") }
    };
    scratch.write(
        "split.csv",
        format!("file,split\n{}\n017,soon", (0..17).map(row).collect::<Vec<_>>().join("\n")),
    );
    let notes = [
        "an imported split",
        "1 of 3 test songs share an artist",
        "3 of 20 songs are left out",
        "line 19: `soon` is not a fold",
    ];
    scratch.run_line("evaluate songs.csv --import-folds split.csv").assert(1, &notes);
    scratch.write("other.csv", "id,fold\nx,1\ny,2");
    scratch
        .run_line("evaluate songs.csv --import-folds other.csv")
        .assert(1, &["its ids are like `x`, and the songs' like `000`"]);
    scratch.run_line("evaluate songs.csv --split own").assert(1, &["no split of their own"]);
}

#[test]
fn predictions_are_scored_with_a_paired_test_and_missing_ones_are_mistakes() {
    let scratch = Scratch::with_songs();
    let rows =
        |count: usize, row: fn(usize) -> String| (0..count).map(row).collect::<Vec<_>>().join("\n");
    scratch.write(
        "labels.csv",
        format!("id,prediction\n{}", rows(20, |number| format!("{number},Calm"))),
    );
    scratch.write(
        "scores.csv",
        format!(
            "id,feel,wild,calm\n{}",
            rows(18, |number| format!("{number:03},wild,{},0.5", number % 2))
        ),
    );
    let line = "evaluate songs.csv --predictions labels.csv --predictions scores.csv --format json";
    let results =
        scratch.run_line(line).assert(0, &["scores.csv lacks 2 of 20 predictions"]).json();
    let [ours, constant, nearly] = [0, 1, 2].map(|method| &results[method]["comparison"][0]);
    assert_eq!(
        [ours, constant, nearly].map(|row| row["accuracy"]["value"].clone()),
        [1.0, 0.5, 0.9]
    );
    let p_value = |row: &serde_json::Value| row["difference"]["p_value"].as_f64().unwrap();
    assert!(
        ours["difference"].is_null() && p_value(constant) < 0.01 && p_value(nearly) > 0.4,
        "{results:?}"
    );
    scratch.write("empty.csv", "id,guess\n000,calm");
    scratch
        .run_line("evaluate songs.csv --predictions empty.csv")
        .assert(1, &["empty.csv: it has no prediction", "Recipe builtin"]);
}

#[test]
fn npy_files_stand_in_for_either_modality() {
    let scratch = Scratch::with_songs();
    for number in 0..20_u64 {
        let telling = noise(number).skip(3).map(|value| value + (number % 2 * 4) as f32);
        scratch.write(&format!("telling/{number:03}.npy"), npy(&[3, 6], telling));
        scratch.write(&format!("songs/{number:03}.npy"), npy(&[9], noise(number / 2).skip(3)));
    }
    let line = "evaluate songs.csv --set audio.features=npy --set lyrics.features=npy --set lyrics.folder=telling --format json";
    let results = scratch.run_line(line).assert(0, &[]).json().remove(0);
    let accuracy = |row: usize| results["results"][row]["accuracy"]["value"].as_f64().unwrap();
    assert!(accuracy(0) < 0.7 && accuracy(1) > 0.99, "{results}");

    scratch.write("telling/001.npy", npy(&[7], noise(1)));
    scratch.write("telling/002.npy", npy(&[6], std::iter::repeat(f32::NAN)));
    scratch.write("telling/003.npy", "not an array");
    scratch
        .write("telling/004.npy", [&b"\x93NUMPY\x01\0\x32\0{'descr':"[..], &[b'['; 60]].concat());
    scratch.write("telling/005.npy", b"\x93NUMPY\x02\0\xf0\xff\xff\xff{");
    scratch.run_line(line).assert(
        1,
        &[
            "001.npy: it has 7 features",
            "002.npy: cannot be used as features: it holds NaN",
            "003.npy: ",
            "004.npy: ",
            "005.npy: ",
            "macro_f1",
        ],
    );
    scratch
        .run_line("evaluate songs.csv --set audio.features=npy --set audio.folder=lost")
        .assert(1, &["no song has a usable .npy file in lost"]);
    scratch
        .run_line("train songs.csv --set audio.features=npy --out model")
        .assert(2, &["score it with `moodnet evaluate`"]);
}

#[test]
fn songs_with_the_same_audio_or_the_same_npy_features_stay_in_one_fold() {
    let scratch = Scratch::with_songs();
    let row = |copy: usize| {
        format!(
            "{copy},songs/{:03}.wav,{}",
            if copy == 21 { 19 } else { copy % 20 },
            ["calm", "wild"][copy % 2]
        )
    };
    scratch.write(
        "songs.csv",
        format!("id,audio,feel\n{}", (0..23).map(row).collect::<Vec<_>>().join("\n")),
    );
    for copy in 0..23 {
        scratch.write(&format!("own/{copy}.npy"), npy(&[4], noise(copy.max(7)).skip(3)));
    }
    let own = format!(
        "--recipe audio-only --set audio.features=npy --set audio.folder=own --recipe moodnet-3-audio {SMALL}"
    );
    scratch
        .run_line(&format!("evaluate songs.csv {own} --epochs 1 --folds 2"))
        .assert(0, &["Comparison"]);
    scratch.run_line("evaluate songs.csv --set audio.features=npy --set audio.folder=own --export-folds folds.csv").assert(0, &[]);
    let folds: Vec<String> = scratch
        .read("folds.csv")
        .lines()
        .skip(1)
        .map(|row| row.split(',').nth(3).unwrap().to_owned())
        .collect();
    assert!(
        [1, 2, 7, 20, 22].iter().all(|&copy| folds[copy] == folds[0]) && folds[19] == folds[21],
        "{folds:?}"
    );
}

#[test]
fn a_model_never_learns_from_songs_that_its_split_holds_out_or_leaves_out() {
    let scratch = Scratch::with_songs();
    scratch.write(
        "some.csv",
        format!(
            "id,fold\n{}",
            (0..15).map(|id| format!("{id},{}", id % 4 - 1)).collect::<Vec<_>>().join("\n")
        ),
    );
    let parts =
        std::iter::once("split").chain(["train"; 12]).chain(["test"; 4]).chain(["holdout"; 4]);
    scratch.write("parts.csv", with_column(&scratch.read("songs.csv"), parts));
    for (options, songs) in
        [("--import-folds some.csv", 15), ("--split holdout --repeats 2", 16), ("--split own", 12)]
    {
        scratch.run_line(&format!("train parts.csv {options} --out model")).assert(0, &[]);
        scratch
            .run_line("evaluate songs.csv --model model")
            .assert(0, &[&format!("trained on {songs} of these 20")]);
    }
}

#[test]
fn predictions_added_to_the_exported_folds_are_kept_and_checked() {
    let scratch = Scratch::with_songs();
    // The ids run against the file names, and one is blank.
    let ids =
        ["id".to_owned(), String::new()].into_iter().chain((0..19).rev().map(|id| id.to_string()));
    scratch.write("songs.csv", with_column(&scratch.read("songs.csv"), ids));
    scratch.write("twin.csv", scratch.read("songs.csv"));
    let export = "evaluate twin.csv songs.csv --export-folds mine.csv";
    assert_eq!([0, 1].map(|_| scratch.run_line(export).code), [0, 0]);
    assert!(scratch.read("mine.csv").contains("songs.csv,18,1,"));
    let line = "evaluate songs.csv --import-folds mine.csv --predictions mine.csv";
    scratch.run_line(line).assert(0, &["has no wrong label"]);

    let cells = std::iter::once("y_pred").chain(std::iter::repeat("calm"));
    scratch.write("mine.csv", with_column(&scratch.read("mine.csv"), cells));
    scratch.run_line(export).assert(1, &["so it is not replaced"]);
    scratch.run_line(line).assert(0, &["50.0"]);
    scratch
        .run_line("evaluate songs.csv --seed 5 --predictions mine.csv")
        .assert(1, &["with --import-folds"]);
}
