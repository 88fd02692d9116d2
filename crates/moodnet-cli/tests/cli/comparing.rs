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

    let row =
        |number: usize| format!("{number:03}.wav,{}", if number < 3 { "Test" } else { "train" });
    scratch.write(
        "split.csv",
        format!("file,split\n{}\n017,soon", (0..17).map(row).collect::<Vec<_>>().join("\n")),
    );
    let notes = [
        "an imported split",
        "1 of 3 test songs share an artist",
        "3 of 20 songs are not in the file",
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
    scratch.run_line(line).assert(
        1,
        &[
            "001.npy: it has 7 features",
            "002.npy: cannot be used as features: it holds NaN",
            "003.npy: ",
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
