//! The large model with its real encoders, which the first run downloads.

use serde_json::Value;

use crate::real_data::data;
use crate::support::{RATE, Scratch, TUNE, distance, example, wav};

fn with_real_hub() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.set_variable("HF_HUB_CACHE", moodnet::Hub::from_env().cache.to_str().unwrap());
    scratch.set_variable("HF_HUB_OFFLINE", "0");
    scratch
}

fn analyze(scratch: &Scratch, input: &str) -> Vec<Value> {
    scratch.run(&["analyze", "--model", "large", "--format", "json", input]).assert(0, &[]).json()
}

#[test]
#[ignore = "downloads 2.1 GB of encoders"]
fn real_data_verses_get_their_mood_in_each_language() {
    let (scratch, verses) = (with_real_hub(), include_str!("verses.json"));
    for (mood, texts) in serde_json::from_str::<Value>(verses).unwrap().as_object().unwrap() {
        for (language, text) in texts.as_object().unwrap() {
            scratch.write(&format!("verses/{mood}-{language}.txt"), text.as_str().unwrap());
        }
    }
    scratch.write(
        "verses/mixed sad-jpn.txt",
        scratch.read("verses/sad-jpn.txt")
            + "\nEverything reminds me of yesterday\nNobody answers when I am calling",
    );
    scratch.write(
        "unclear.txt",
        "niga tteonan hu maeil bam honja ureo\nseulpeumgwa apeumman namasseo",
    );
    scratch.run_line("analyze unclear.txt --model large").assert(1, &["whose language is clear"]);
    let results = analyze(&scratch, "verses");
    assert_eq!(results.len(), 17);
    for result in results {
        let [mood, language] = [&result["labels"]["mood"]["best"], &result["lyrics"]["language"]]
            .map(|text| text.as_str().unwrap());
        assert!(
            result["path"].as_str().unwrap().ends_with(&format!("{mood}-{language}.txt")),
            "{result}"
        );
    }
}

#[test]
#[ignore = "needs the data sets, and downloads 2.1 GB of encoders"]
fn real_data_whole_songs_and_foreign_lyrics_are_read() {
    let scratch = with_real_hub();
    for (result, language) in analyze(&scratch, &data("songs")).iter().zip(["spa", "fra"]) {
        assert!(
            result["lyrics"]["language"] == language
                && result["labels"]["mood"]["audio"].is_object()
        );
        assert_eq!(result["labels"]["emotion"]["scores"].as_object().unwrap().len(), 9);
    }
}

/// If this fails, stored models would silently score differently: the embeddings need a new version.
#[test]
#[ignore = "downloads 2.1 GB of encoders"]
fn real_data_the_example_song_keeps_its_scores_at_any_volume() {
    let scratch = with_real_hub();
    let original = analyze(&scratch, example().to_str().unwrap()).remove(0);
    let found = ["audio", "lyrics"]
        .map(|side| original["labels"]["cluster"][side]["cheerful"].as_f64().unwrap());
    assert!((found[0] - 0.488).abs() < 0.03 && (found[1] - 0.853).abs() < 0.03, "{found:?}");

    scratch.write("quiet.wav", wav(&TUNE, RATE, &[0.1]));
    scratch.write("quiet.lrc", std::fs::read(example().with_extension("lrc")).unwrap());
    assert!(distance(&original, &analyze(&scratch, "quiet.wav")[0]) < 0.03);
}
