//! Each layout of a data set, on small made-up copies.

use std::fs;
use std::path::Path;

use moodnet_train::{Dataset, DatasetOptions, LyricsSource};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

/// Each entry as "audio lyrics artist set=label".
fn outline(dataset: &Dataset) -> Vec<String> {
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    let entries = dataset.entries.iter().map(|entry| {
        let lyrics = match &entry.lyrics {
            LyricsSource::None => "-".into(),
            LyricsSource::Find => "find".into(),
            LyricsSource::File(path) => name(path),
            LyricsSource::Text(text) => format!("{text:?}"),
        };
        let labels: Vec<String> =
            entry.labels.iter().map(|(set, label)| format!("{set}={label}")).collect();
        let audio = entry.audio.as_deref().map_or("-".into(), name);
        format!("{audio} {lyrics} {} {}", entry.artist.as_deref().unwrap_or("-"), labels.join(","))
    });
    entries.collect()
}

fn open_csv(bytes: &[u8]) -> Result<Dataset, String> {
    let folder =
        folder_with(&[("songs.csv", bytes), ("in/a.mp3", b""), ("b.mp3", b""), ("a.txt", b"")]);
    Dataset::open(&folder.path().join("songs.csv"), &DatasetOptions::default())
        .map_err(|error| error.to_string())
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

const CLEAN: &str = "audio,lyrics,mood,style,artist,title\nin/a.mp3,a.txt,happy,pop,Björk,A\nb.mp3,,sad,,Bo,B\n,\"la\nda\",angry,rock,,C\n";

#[test]
fn a_csv_file_reads_the_same_however_it_is_saved() {
    let expected = [
        "a.mp3 a.txt Björk mood=happy,style=pop",
        "b.mp3 - Bo mood=sad",
        "- \"la\\nda\" - mood=angry,style=rock",
    ];
    for bytes in [
        CLEAN.into(),
        CLEAN.replace(',', ";").replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        utf16(&CLEAN.replace(',', "\t")),
        CLEAN.chars().map(|letter| letter as u8).collect(),
        format!("sep=,\nMy songs,,,\n\n{CLEAN},,,,,\n\n").into(),
        CLEAN
            .replace("audio,lyrics,mood", "Audio_File , LYRICS,Mood")
            .replace("happy", " Happy ")
            .replace("sad,", "Q3,NA")
            .into(),
        CLEAN.replace("in/", "in\\").into(),
    ] {
        let dataset = open_csv(&bytes).unwrap();
        assert_eq!(outline(&dataset), expected, "{}", String::from_utf8_lossy(&bytes));
        assert_eq!(dataset.problems, [""; 0]);
    }
}

#[test]
fn a_bad_row_is_reported_by_line_and_the_others_are_kept() {
    let dataset = open_csv(b"Title\npath,mood\nb.mp3,sad\n\ngone.mp3,sad\nb.mp3,\n").unwrap();
    assert_eq!(outline(&dataset), ["b.mp3 find - mood=sad"]);
    assert!(
        dataset.problems[0].contains("line 5")
            && dataset.problems[0].contains("gone.mp3 does not exist")
    );
    assert!(dataset.problems[1].contains("line 6: the row has no label"));
}

#[test]
fn a_bad_csv_file_gives_its_cause() {
    for (text, cause) in [
        ("", "empty"),
        ("a.mp3,happy\n", "no header row"),
        ("audio,artist\nb.mp3,Bo\n", "no label column"),
        ("audio,mood\n", "no labelled songs"),
        (&format!("audio{}", ",x".repeat(16_384)), "limit of 16384 columns"),
        ("audio,mood,Mood\n", "two columns are named `mood`"),
        ("audio,artist,mood\nb.mp3,Brown, Ruth,sad\n", "line 2: the row has 4 cells"),
        ("audio,mood\n\"b.mp3,sad\nb.mp3,sad\n", "closing quote"),
    ] {
        let message = open_csv(text.as_bytes()).unwrap_err();
        assert!(message.contains("songs.csv") && message.contains(cause), "{message}");
    }
}

fn open_folder(files: &[(&str, &[u8])]) -> (Vec<String>, usize) {
    let dataset = Dataset::open(folder_with(files).path(), &DatasetOptions::default()).unwrap();
    (outline(&dataset), dataset.absent)
}

#[test]
fn a_folder_per_label() {
    let (entries, _) = open_folder(&[
        ("Chill/album/a.FLAC", b""),
        ("Chill/album/A.lrc", b""),
        ("Chill/._a.mp3", b""),
        ("party/b.txt", b""),
        ("README.txt", b""),
    ]);
    assert_eq!(entries, ["a.FLAC find - label=chill", "- b.txt - label=party"]);
    assert_eq!(
        open_folder(&[("Q1/a.mp3", b""), ("sad/b.mp3", b"")]).0[0],
        "a.mp3 find - mood=happy"
    );
}

#[test]
fn the_mirex_layout() {
    let info = utf16(
        "Title;Artist;Album;Track;Year;Length;Size;Last Modified;Filename;\r\nOne; Two;Doe, Jo;Best;1;1990;30;3,0 KB;01-01-2010;001.mp3;\r\nSix;Us;Live;;;30;3,0 KB;01-01-2010;003.mp3;\r\n",
    );
    let clusters = b"Cluster 1\nCluster 2\nCluster 5\n";
    let (entries, absent) = open_folder(&[
        ("dataset info.csv", &info),
        ("clusters.txt", clusters),
        ("Audio/001.mp3", b""),
        ("Audio/003.opus", b""),
        ("Lyrics/001.txt", b""),
    ]);
    assert_eq!(
        entries,
        ["001.mp3 001.txt Doe, Jo cluster=rousing", "003.opus - Us cluster=aggressive"]
    );
    assert_eq!(absent, 1);
}

#[test]
fn the_4q_layout() {
    let found = open_folder(&[
        ("panda_dataset_taffc_annotations.csv", b"Song,Quadrant\nMT1,Q4\nMT2,Q2\n"),
        ("panda_dataset_taffc_metadata.csv", b"\"Song\",\"Artist\"\n\"MT1\",\"Us\"\n"),
        ("Q4/MT1.mp3", b""),
    ]);
    assert_eq!(found, (vec!["MT1.mp3 - Us mood=relaxed".into()], 1));
}

#[test]
fn the_lyrics_layouts() {
    let songs = br#"{"id": "ML1", "artist": "Us", "mood": "sad", "lyrics": "rain"}"#;
    assert_eq!(open_folder(&[("songs.jsonl", songs)]).0, ["- \"rain\" Us mood=sad"]);
    let found = open_folder(&[
        ("Angry/Train/info.txt", b"1:Caf\xe9: Live : Us :164\r2:Gone:Them:9\r3:Nameless:161"),
        ("Angry/Train/angry_1.txt", b""),
        ("Angry/Train/angry_3.txt", b""),
    ]);
    assert_eq!(
        found,
        (vec!["- angry_1.txt Us mood=angry".into(), "- angry_3.txt - mood=angry".into()], 1)
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_table_gives_usable_entries_or_an_error(rows in "(b\\.mp3|a\\.txt|sad|é|[,;\"\n ]){0,30}") {
        match open_csv(format!("audio,lyrics,mood\n{rows}").as_bytes()) {
            Ok(dataset) => for entry in dataset.entries {
                prop_assert!(entry.labels.len() == 1 && (entry.audio.is_some() || entry.lyrics != LyricsSource::None));
            },
            Err(message) => prop_assert!(message.contains("songs.csv")),
        }
    }
}
