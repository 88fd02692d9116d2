//! Label sets of several labels a song, and of numbers.

use serde_json::Value;

use crate::support::{Scratch, noise, song};

/// Sixty songs whose `tags` and `tempo` follow their sound. `lucky` and `dice` follow nothing.
fn with_grades() -> Scratch {
    let (scratch, mut random) = (Scratch::new(), noise(5).skip(3));
    let mut rows = vec!["audio;tags;tempo;dice;artist".to_owned()];
    for number in 0..60 {
        let is_calm = number % 2 == 0;
        scratch.write(&format!("{number}.wav"), song(is_calm, number));
        let [luck, jitter, dice] = [(); 3].map(|()| random.next().unwrap());
        let tags =
            [if is_calm { "Soft, warm" } else { "harsh" }, if luck > 0.0 { ", lucky" } else { "" }]
                .concat();
        let tempo =
            format!("{:.1}", if is_calm { 70.0 } else { 150.0 } + 5.0 * jitter).replace('.', ",");
        rows.push(format!("{number}.wav;{tags};{tempo};{dice};Artist{number}"));
    }
    scratch.write("songs.csv", rows.join("\n"));
    scratch
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_model_keeps_the_labels_and_numbers_that_beat_their_base_rate() {
    let scratch = with_grades();
    scratch
        .run_line("train songs.csv --out model")
        .assert(0, &["AUC", "correlation", "lucky", "`dice`"]);
    scratch.write("new.wav", song(true, 21));
    let labels = &scratch.analyze(&["new.wav", "--model", "model"])["labels"];
    let (tags, tempo) = (&labels["tags"]["scores"], &labels["tempo"]["scores"]["value"]);
    assert_eq!([&labels["tags"]["kind"], &labels["tempo"]["kind"]], ["many", "number"]);
    assert!(
        number(&tags["soft"]) > 0.8 && number(&tags["warm"]) > 0.8 && number(&tags["harsh"]) < 0.2
    );
    assert!(
        (number(tempo) - 70.0).abs() < 8.0 && tags["lucky"].is_null() && labels["dice"].is_null(),
        "{labels}"
    );
    scratch
        .run_line("analyze new.wav --model model --format csv")
        .assert(0, &["tags,tags_harsh,tags_soft,tags_warm,tempo_value,"]);
    scratch.run_line("analyze new.wav --model model --timeline").assert(0, &["tempo", "soft"]);
}

#[test]
fn scores_out_of_fold_are_high_only_for_what_the_songs_show() {
    let scratch = with_grades();
    let run = scratch
        .run_line("evaluate songs.csv --repeats 3 --format json --report report.html")
        .assert(0, &[]);
    let evaluation = run.json().remove(0);
    let score = |set: &str, label: &str| {
        let row = evaluation["graded"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["labels"] == set)
            .unwrap();
        number(
            &row["classes"]
                .as_array()
                .unwrap()
                .iter()
                .find(|class| class["label"] == label)
                .unwrap()["value"],
        )
    };
    assert!(score("tags", "soft") > 0.99 && score("tempo", "value") > 0.95);
    assert!(score("tags", "lucky") < 0.65 && score("dice", "value") < 0.3);
    assert!(scratch.read("report.html").contains("harsh"));
}

#[test]
fn a_column_s_kind_can_be_chosen_and_what_cannot_be_learned_is_said() {
    let scratch = with_grades();
    scratch
        .run_line("evaluate songs.csv --label tags=one")
        .assert(0, &["soft, warm, lucky", "macro-F1"]);
    scratch
        .run_line("evaluate songs.csv --label tags=number")
        .assert(1, &["in `tags` is not a number"]);
    scratch.run_line("evaluate songs.csv --label tags=few").assert(2, &["one, many or number"]);
    scratch
        .run_line("evaluate songs.csv --recipe moodnet-3-audio")
        .assert(1, &["`tags` is of the kind many"]);
    scratch
        .run_line("train songs.csv --label dice --out model")
        .assert(1, &["better than by its base rate"]);
}

#[test]
fn a_bad_number_costs_its_cell_and_a_doubtful_column_costs_itself() {
    let scratch = with_grades();
    let row = |number: usize| {
        let (feel, tags) = [("calm", "['soft']"), ("wild", "[]")][number % 2];
        let tempo = if number == 7 {
            "#DIV/0!".into()
        } else {
            format!("{}.5", 70 + 80 * (number % 2) + number / 9)
        };
        format!("{number}.wav;{feel};{tags};{tempo};1,{};{}", 100 + number, 1_700_000_000 + number)
    };
    scratch.write(
        "odd.csv",
        format!(
            "audio;feel;tags;tempo;plays;added\n{}",
            (0..60).map(row).collect::<Vec<_>>().join("\n")
        ),
    );
    let causes = [
        "`tempo` is read as numbers",
        "`#DIV/0!` in `tempo`",
        "`plays` is left out: `1,100` may",
        "`added` is left out",
    ];
    let evaluation =
        scratch.run_line("evaluate odd.csv --format json").assert(1, &causes).json().remove(0);
    let rows = [&evaluation["results"][0], &evaluation["graded"][0], &evaluation["graded"][1]];
    assert_eq!(rows.map(|row| number(&row["songs"]) as usize), [60, 60, 59]);
}

#[test]
fn emotify_s_votes_become_each_clip_s_shares() {
    let scratch = Scratch::new();
    let mut rows = vec!["track id, genre, amazement, solemnity, tenderness, nostalgia, calmness, power, joyful_activation, tension, sadness, mood".to_owned()];
    for track in 1..=30 {
        let is_calm = track % 2 == 0;
        scratch.write(&format!("emotify/rock/{track}.wav"), song(is_calm, track));
        for listener in 0..4 {
            let calmness = u8::from(listener < if is_calm { 3 } else { 1 });
            rows.push(format!("{},rock,0,0,0,0,{calmness},0,0,0,0,3", 100 + track));
        }
    }
    scratch.write("emotify/data.csv", rows.join("\n") + "\n131,rock,0,0,0,0,1,0,0,0,0,3");
    scratch.run_line("train emotify --out model").assert(0, &["30 songs (1 more are listed"]);
    let scores = &scratch.analyze(&["emotify/rock/2.wav", "--model", "model"])["labels"]["emotion"]
        ["scores"];
    assert!(
        (number(&scores["calmness"]) - 0.75).abs() < 0.05 && scores.as_object().unwrap().len() == 1,
        "{scores}"
    );
}
