//! What `moodnet analyze` prints, and its exit status.

use serde_json::{Value, json};

use crate::support::{Scratch, assert_says, example, fixture, junk, repository};

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let scratch = Scratch::new();
    for name in ["examples/open-road.mp3", "examples/open-road.lrc"] {
        scratch.write(name, std::fs::read(repository(name)).unwrap());
    }
    let run = scratch.run(&["analyze", "examples/open-road.mp3"]);
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    // Figures and bars may round differently on another processor.
    let words = |text: &str| text.chars().filter(char::is_ascii_alphabetic).collect::<String>();
    assert!(words(&readme).contains(&words(&run.stdout)), "{}", run.stdout);
}

#[test]
fn json_has_the_documented_shape() {
    let result = Scratch::new().analyze(&[example().to_str().unwrap(), "--timeline"]);
    let keys =
        |value: &Value| value.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    assert_eq!(
        keys(&result),
        "audio duration energy labels lyrics model notes path status timeline valence"
    );
    assert_eq!(keys(&result["lyrics"]), "energy language source valence words");
    assert_eq!(keys(&result["audio"]), "energy valence");
    assert_eq!(keys(&result["timeline"][0]), "end energy labels start valence");
    for (set, classes) in [
        ("mood", "angry happy relaxed sad"),
        ("cluster", "aggressive cheerful rousing wistful witty"),
    ] {
        let label = &result["labels"][set];
        assert_eq!(
            (keys(label).as_str(), &label["kind"]),
            ("audio best kind lyrics scores", &json!("one"))
        );
        assert_eq!(["scores", "audio", "lyrics"].map(|side| keys(&label[side])), [classes; 3]);
    }
    assert_eq!(
        [&result["model"], &result["lyrics"]["language"], &result["notes"]],
        [&json!("builtin"), &json!("eng"), &json!([])]
    );
}

#[test]
fn bad_inputs_are_named_and_the_rest_finish_in_order() {
    let scratch = Scratch::new();
    scratch.write("good.mp3", fixture("mono-22k.mp3"));
    scratch.write("empty.mp3", "");
    scratch.write("page.mp3", "<html>Not found</html>");
    scratch.write("photo.jpg", junk(900_000, 5));
    scratch.write("binary.txt", junk(2_000, 6));
    scratch.write("huge.txt", "la ".repeat(1_500_000));
    scratch.write("folder/cover.png", "");
    let inputs = [
        ("empty.mp3", "is empty"),
        ("gone.mp3", "cannot read"),
        ("page.mp3", "not an audio file"),
        ("photo.jpg", "not an audio file"),
        ("binary.txt", "not a text file"),
        ("huge.txt", "limit of 4 MiB"),
        ("folder", "no audio or lyrics files"),
    ];
    let run = scratch.run(
        &[
            &["analyze", "--format", "json", "good.mp3"],
            &inputs.map(|input| input.0)[..],
            &["good.mp3"],
        ]
        .concat(),
    );
    let results = run.json();
    assert_eq!((run.code, &results[0]["status"], &results[8]), (1, &json!("ok"), &results[0]));
    for ((name, cause), result) in inputs.iter().zip(&results[1..]) {
        assert_eq!([&result["path"], &result["status"]], [name, "error"]);
        assert_says(result, cause);
        assert!(run.stderr.contains(&format!("error: {name}: ")), "{}", run.stderr);
    }
}

#[test]
#[cfg(unix)]
fn folders_are_walked_in_order_past_clutter_and_loops() {
    let scratch = Scratch::new();
    for name in
        ["b/2.MP3", "a/1.mp3", "a/._1.mp3", "@eaDir/3.mp3", "a/1.lrc", "a/notes.txt", "a/cover.jpg"]
    {
        scratch.write(&format!("music/{name}"), fixture("mono-22k.mp3"));
    }
    std::os::unix::fs::symlink(scratch.path("music"), scratch.path("music/a/loop")).unwrap();
    let run = scratch.run(&["analyze", "--format", "json", "--jobs", "3", "music"]);
    let paths: Vec<Value> = run.json().iter().map(|result| result["path"].clone()).collect();
    assert_eq!((run.code, paths), (0, vec![json!("music/a/1.mp3"), json!("music/b/2.MP3")]));
}

#[test]
#[cfg(unix)]
fn file_names_stay_text_in_a_spreadsheet_and_a_terminal() {
    let scratch = Scratch::new();
    let name = "=SUM(1,2)\u{1b}[2J.mp3";
    scratch.write(name, fixture("mono-22k.mp3"));
    let csv = scratch.run(&["analyze", "--format", "csv", "--timeline", name, "gone.mp3"]).stdout;
    let rows: Vec<csv::StringRecord> =
        csv::Reader::from_reader(csv.as_bytes()).records().map(Result::unwrap).collect();
    assert!(csv.starts_with("path,status,duration,start,end,valence,energy,mood,mood_happy,"));
    assert_eq!(
        (&rows[0][0], &rows[0][3], &rows[1][3], &rows[2][1]),
        (format!("'{name}").as_str(), "", "0.000", "error")
    );
    assert!(scratch.run(&["analyze", name]).stdout.starts_with("=SUM(1,2)\\u{1b}[2J.mp3"));
}

#[test]
fn wrong_usage_exits_with_2_and_a_bad_model_with_1() {
    let scratch = Scratch::new();
    for arguments in [
        "analyze",
        "analyze a --format xml",
        "analyze a --jobs 0",
        "evaluate a --recipe nope",
        "train a --out m --set x=1",
    ] {
        assert_eq!(scratch.run(&arguments.split(' ').collect::<Vec<_>>()).code, 2, "{arguments}");
    }
    scratch.write("model", junk(500, 7));
    let run = scratch.run(&["analyze", "a.mp3", "--model", "model"]);
    assert!(
        run.code == 1 && run.stderr.starts_with("error: model: not a moodnet model"),
        "{}",
        run.stderr
    );
}
