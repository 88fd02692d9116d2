//! The Million Song, MERGE and DEAM routes, from their label files to a score or a model.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::networks::SMALL;
use crate::real_data::data;
use crate::support::{Scratch, song};

/// Runs an evaluation, and gives each song's row of the exported folds from its `fold` on.
fn exported(scratch: &Scratch, line: &str, phrases: &[&str]) -> BTreeMap<String, String> {
    scratch.run_line(&format!("evaluate {line} --export-folds folds.csv")).assert(0, phrases);
    let folds = scratch.read("folds.csv");
    fs::remove_file(scratch.path("folds.csv")).unwrap();
    let rows = csv::Reader::from_reader(folds.as_bytes()).into_records().flatten();
    rows.map(|row| {
        (
            row[1].to_owned(),
            [3, 4]
                .into_iter()
                .chain(6..row.len())
                .map(|cell| &row[cell])
                .collect::<Vec<_>>()
                .join("|"),
        )
    })
    .collect()
}

fn write_database(scratch: &Scratch, name: &str, tracks: &[Value]) {
    let database = rusqlite::Connection::open(scratch.path(name)).unwrap();
    database.execute_batch("CREATE TABLE tags (tag TEXT UNIQUE); CREATE TABLE tids (tid TEXT); CREATE TABLE tid_tag (tid INT, tag INT, val FLOAT); BEGIN").unwrap();
    for track in tracks {
        database.execute("INSERT INTO tids VALUES (?)", [track["track_id"].as_str()]).unwrap();
        let number = database.last_insert_rowid();
        for tag in track["tags"].as_array().unwrap() {
            database.execute("INSERT OR IGNORE INTO tags VALUES (?)", [tag[0].as_str()]).unwrap();
            database
                .execute(
                    "INSERT INTO tid_tag SELECT ?, rowid, ? FROM tags WHERE tag = ?",
                    (number, tag[1].as_str(), tag[0].as_str()),
                )
                .unwrap();
        }
    }
    database.execute_batch("COMMIT").unwrap();
}

#[test]
fn last_fm_tags_give_the_same_labels_from_json_and_from_the_database() {
    let scratch = Scratch::with_songs();
    let id = |number: usize| format!("TRAAAAA128F00000{number:02}");
    let tags = |number: usize| match number {
        18 => json!([["rock", "100"], ["sweet", "40"], ["intense", "40"]]),
        19 => json!([["rock", "100"]]),
        _ if number.is_multiple_of(2) => json!([
            ["rock", "100"],
            ["Wistful", "30"],
            ["poignant", "30"],
            ["silly", "50"],
            ["mellow", "3"]
        ]),
        _ => json!([["rock", "100"], ["aggressive", "60"], ["fun", "10"]]),
    };
    let tracks: Vec<Value> = (0..20).map(|number| json!({"artist": format!("Band{number}"), "similars": [], "tags": tags(number), "track_id": id(number)})).collect();
    fs::create_dir(scratch.path("media")).unwrap();
    for (number, track) in tracks.iter().enumerate() {
        scratch.write(
            &format!(
                "msd/lastfm_{}/A/A/A/{}.json",
                if number < 14 { "train" } else { "test" },
                id(number)
            ),
            track.to_string(),
        );
        for kind in ["wav", "txt"] {
            fs::rename(
                scratch.path(&format!("songs/{number:03}.{kind}")),
                scratch.path(&format!("media/{}.clip.{kind}", id(number))),
            )
            .unwrap();
        }
    }
    write_database(&scratch, "lastfm_tags.db", &tracks);
    scratch.write(
        "unique_tracks.txt",
        (0..20)
            .map(|number| format!("{}<SEP>SO1<SEP>Band{number}<SEP>Title", id(number)))
            .collect::<Vec<_>>()
            .join("\n"),
    );

    let from_json = exported(
        &scratch,
        "msd --media media",
        &["18 songs (2 more have no clear label)", "--split own"],
    );
    assert_eq!(exported(&scratch, "lastfm_tags.db", &[]), from_json);
    assert!(
        from_json[&id(0)].ends_with("|Band0|wistful|relaxed")
            && from_json[&id(1)].ends_with("|aggressive|angry"),
        "{from_json:?}"
    );
    for tags in ["msd --media media", "lastfm_tags.db"] {
        // Ties in the count go by the alphabet, which leaves rock, Wistful and aggressive.
        let commonest =
            exported(&scratch, &format!("{tags} --top-tags 3"), &["`mood` is not learned"]);
        assert!(commonest[&id(0)].ends_with("|Band0|wistful"), "{commonest:?}");
    }
    let train = format!(
        "train msd --media media --label cluster --split own --recipe moodnet-4 --word-vectors vectors.txt {SMALL} --epochs 2 --out net"
    );
    scratch.run_line(&train).assert(0, &["the data set's own split"]);
    assert!(scratch.analyze(&[&format!("media/{}.clip.wav", id(0)), "--model", "net"])["labels"]["cluster"].is_object());
    scratch.run_line("evaluate msd --media media --top-tags 1").assert(1, &["raise --top-tags"]);
    scratch.run_line("evaluate msd").assert(1, &["name their folder with --media"]);
}

#[test]
fn merge_has_its_artists_and_its_own_split() {
    let scratch = Scratch::with_songs();
    let (mut ratings, mut metadata) = (
        vec!["Audio_Song,Lyric_Song,Arousal,Valence".to_owned()],
        vec!["Audio_Song,Lyric_Song,Quadrant,Artist,Moods".to_owned()],
    );
    let mut parts = [(); 3].map(|()| vec!["Song,Quadrant".to_owned()]);
    for number in 0..21_usize {
        let (quadrant, values) = [("Q4", "0.2,0.9"), ("Q2", "0.9,0.2")][number % 2];
        ratings.push(format!("A{number},L{number},{values}"));
        metadata.extend(
            (number > 1)
                .then(|| format!("A{number},L{number},{quadrant},Band{number},\"Calm,Warm\"")),
        );
        parts[number.saturating_sub(8) / 4 % 3].push(format!("A{number},{quadrant}"));
        // The first song is in no quadrant's folder, so only its ratings label it.
        let folder = if number == 0 { "" } else { quadrant };
        for (side, name, kind) in
            [("audio", "A", "wav"), ("lyrics", "L", "txt")].into_iter().filter(|_| number < 20)
        {
            scratch.write(
                &format!("merge/{side}/{folder}/{name}{number}.{kind}"),
                fs::read(scratch.path(&format!("songs/{number:03}.{kind}"))).unwrap(),
            );
        }
    }
    scratch.write("merge/merge_bimodal_complete_av_values.csv", ratings.join("\n"));
    scratch.write("merge/merge_bimodal_complete_metadata.csv", metadata.join("\n"));
    for (part, rows) in ["train", "validate", "test"].iter().zip(parts) {
        scratch.write(
            &format!("merge/tvt_dataframes/tvt_70_15_15/tvt_70_15_15_{part}_bimodal_complete.csv"),
            rows.join("\n"),
        );
    }
    scratch.write(
        "merge/tvt_dataframes/tvt_40_30_30/tvt_40_30_30_test_bimodal_complete.csv",
        "Song,Quadrant\nA0,Q4",
    );
    let line = format!(
        "merge --split own --recipe builtin --recipe moodnet-3 --word-vectors vectors.txt {SMALL} --set training.patience=1"
    );
    let rows = exported(&scratch, &line, &["20 songs (1 more are listed but not there)", "100.0"]);
    assert_eq!(
        ["A0", "A1", "A13", "A16"].map(|id| &rows[id]),
        ["train||relaxed", "train||angry", "validation|Band13|angry", "test|Band16|relaxed"]
    );
}

#[test]
fn deam_ratings_become_quadrants() {
    let scratch = Scratch::new();
    let folder = "deam/annotations/annotations averaged per song/song_level/static_annotations_averaged_songs";
    let mut early = vec![
        "song_id, valence_mean, valence_std, arousal_mean, arousal_std".to_owned(),
        "99,5,1,2,1".to_owned(),
    ];
    let mut late =
        vec!["song_id, valence_mean, valence_std, valence_ max_mean, arousal_mean".to_owned()];
    for id in (1..=12).chain([99]).chain(2001..=2004) {
        scratch.write(&format!("deam/MEMD_audio/{id}.wav"), song(id % 2 == 0, id % 50));
        let (valence, arousal) = [(6.4, 3.0), (3.1, 7.5)][id as usize % 2];
        early.extend((id < 99).then(|| format!("{id},{valence},1,{arousal},1")));
        late.extend((id > 99).then(|| format!("{id},{valence},1,9,{arousal}")));
    }
    scratch.write(&format!("{folder}_1_2000.csv"), early.join("\n"));
    scratch.write(&format!("{folder}_2000_2058.csv"), late.join("\n"));
    scratch.write(
        "deam/metadata/metadata_2014.csv",
        "Id,Artist,Track,last.fm labels\n2,\tAnn Other\t,Title,rock,pop,folk",
    );
    let rows = exported(&scratch, "deam --split own", &["16 songs (1 more have no clear label)"]);
    assert_eq!(["2", "2001"].map(|id| &rows[id]), ["train|Ann Other|relaxed", "test||angry"]);
}

/// Published label files, with made-up songs for their ids.
mod real_data {
    use super::*;

    fn copy(scratch: &Scratch, from: &str, to: &str) -> String {
        let text = fs::read_to_string(data(&format!("layouts/{from}"))).unwrap();
        scratch.write(&format!("{to}/{}", from.rsplit('/').next().unwrap()), &text);
        text
    }

    #[test]
    #[ignore = "needs the data sets"]
    fn the_million_song_datasets_tag_files() {
        let scratch = Scratch::new();
        let files = moodnet::walk_matching(data("lastfm").as_ref(), |_| true).flatten();
        let tracks: Vec<Value> = files
            .filter_map(|path| serde_json::from_slice(&fs::read(path).unwrap()).ok())
            .collect();
        for (number, track) in (0..).zip(&tracks) {
            scratch.write(
                &format!("media/{}.wav", track["track_id"].as_str().unwrap()),
                song(number % 2 == 0, number),
            );
        }
        write_database(&scratch, "lastfm_tags.db", &tracks);
        let labels = |tags: &str| {
            let rows = exported(&scratch, &format!("{tags} --media media"), &["macro-F1"]);
            rows.into_iter()
                .map(|(id, row)| (id, row.splitn(3, '|').last().unwrap().to_owned()))
                .collect::<Vec<_>>()
        };
        let from_json = labels(&data("lastfm"));
        assert!(
            tracks.len() == 303 && from_json.len() > 25 && from_json == labels("lastfm_tags.db"),
            "{from_json:?}"
        );
        let train = format!("train {} --media media --label mood --out model", data("lastfm"));
        scratch.run_line(&train).assert(0, &["macro-F1"]);
        // The sample is too small for a network.
        scratch
            .run_line(&format!("{train} --recipe moodnet-4-audio"))
            .assert(1, &["`angry` of `mood` has 3"]);
    }

    #[test]
    #[ignore = "needs the data sets"]
    fn merges_label_files() {
        let scratch = Scratch::new();
        copy(&scratch, "merge/merge_bimodal_complete_metadata.csv", "merge");
        copy(
            &scratch,
            "merge/tvt_70_15_15_test_bimodal_complete.csv",
            "merge/tvt_dataframes/tvt_70_15_15",
        );
        let bimodal = copy(&scratch, "merge/merge_bimodal_complete_av_values.csv", "merge");
        let lyrics = copy(&scratch, "merge/merge_lyrics_balanced_av_values.csv", "merge");
        for (number, row) in (0..).zip(bimodal.lines().skip(1).chain(lyrics.lines().skip(1))) {
            let cells: Vec<&str> = row.split(',').collect();
            scratch.write(
                &format!("merge/lyrics/{}.txt", cells[cells.len() - 3]),
                format!("You and I dance in the sun{}", " and the rain".repeat(number as usize)),
            );
            if cells.len() == 4 {
                scratch
                    .write(&format!("merge/audio/{}.wav", cells[0]), song(number % 2 == 0, number));
            }
        }
        let rows = exported(&scratch, "merge", &["merge: 18 songs", "macro-F1"]);
        assert!(
            rows["A001"].ends_with("Armstrong|relaxed") && rows["L002-157"].ends_with("|sad"),
            "{rows:?}"
        );
    }

    #[test]
    #[ignore = "needs the data sets"]
    fn deams_label_files() {
        let scratch = Scratch::new();
        for (songs, every) in [("1_2000", 20), ("2000_2058", 2)] {
            let ratings = copy(
                &scratch,
                &format!("deam/static_annotations_averaged_songs_{songs}.csv"),
                "deam/annotations",
            );
            for (number, row) in (0..).zip(ratings.lines().skip(1).step_by(every)) {
                scratch.write(
                    &format!("deam/MEMD_audio/{}.wav", row.split(',').next().unwrap()),
                    song(every == 2, number),
                );
            }
        }
        let rows = exported(
            &scratch,
            &format!("deam --split own --recipe moodnet-4-audio {SMALL} --epochs 1"),
            &["1685 more are listed", "macro-F1"],
        );
        assert_eq!([&rows["2"], &rows["2001"]], ["train||sad", "test||angry"]);
    }
}
