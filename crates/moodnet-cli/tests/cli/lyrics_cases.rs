//! Lyrics as people really have them.

use std::fs;

use lofty::TextEncoding;
use lofty::config::WriteOptions;
use lofty::id3::v2::{
    BinaryFrame, Frame, FrameId, Id3v2Tag, SyncTextContentType, SynchronizedTextFrame,
    TimestampFormat,
};
use lofty::tag::{ItemKey, Tag, TagExt, TagType};
use serde_json::Value;

use crate::support::{Scratch, assert_says, distance, example, fixture};

const LINES: [&str; 4] = [
    "I don't know why the rain keeps falling",
    "You're gone and I am crying all alone",
    "Cold shadows on the empty road",
    "There's nothing left but sorrow",
];

fn clean() -> String {
    LINES.join("\n")
}

fn stamped(line: impl Fn(usize, &str) -> String) -> String {
    LINES
        .iter()
        .enumerate()
        .map(|(index, text)| line(index + 1, text))
        .collect::<Vec<_>>()
        .join("\n")
}

fn assert_read_as_clean(scratch: &Scratch, result: &Value) {
    let expected = scratch.analyze_bytes("clean/lyrics.txt", clean());
    assert_eq!(
        result["labels"]["mood"]["lyrics"], expected["labels"]["mood"]["scores"],
        "{result}"
    );
    assert_eq!(result["lyrics"]["words"], expected["lyrics"]["words"]);
}

fn with_song() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("Song.mp3", fixture("mono-22k.mp3"));
    scratch
}

#[test]
fn lyrics_beside_the_song_are_found_in_any_letter_case() {
    let lrc = stamped(|second, text| format!("[00:0{second}.00]{text}"));
    let srt =
        stamped(|second, text| format!("{second}\n00:00:0{second},000 --> 00:00:09,000\n{text}\n"));
    for (name, text) in [
        ("Song.lrc", &lrc),
        ("SONG.LRC", &lrc),
        ("song.Srt", &srt),
        ("Song.TXT", &clean()),
        ("Song.mp3.txt", &clean()),
        ("Song.en.srt", &srt),
    ] {
        let scratch = with_song();
        scratch.write(name, text);
        let result = scratch.analyze(&["Song.mp3"]);
        assert!(result["lyrics"]["source"].as_str().unwrap().eq_ignore_ascii_case(name));
        assert_read_as_clean(&scratch, &result);
    }
}

/// The fixtures are too short for a mood, and a model without audio reads their tags all the same.
#[test]
fn lyrics_in_tags_are_found() {
    let scratch = Scratch::new();
    let mut model = moodnet::Model::builtin().clone();
    if let moodnet::model::Classifier::Stacked(stacked) = &mut model.classifier {
        stacked.audio = None;
    }
    model.save(&scratch.path("reader")).unwrap();
    for (name, kind, key) in [
        ("mono-22k.mp3", TagType::Id3v2, ItemKey::UnsyncLyrics),
        ("tune.aiff", TagType::Id3v2, ItemKey::UnsyncLyrics),
        ("mono-22k.mp3", TagType::Ape, ItemKey::Lyrics),
        ("tune.flac", TagType::VorbisComments, ItemKey::Lyrics),
        ("tune.opus", TagType::VorbisComments, ItemKey::UnsyncLyrics),
        ("aac.m4a", TagType::Mp4Ilst, ItemKey::Lyrics),
    ] {
        scratch.write(name, fixture(name));
        let mut tag = Tag::new(kind);
        assert!(tag.insert_text(key, clean()));
        tag.save_to_path(scratch.path(name), WriteOptions::default()).unwrap();
        let result = scratch.analyze(&["--model", "reader", name]);
        assert_read_as_clean(&scratch, &result);
        assert!(!result["notes"].to_string().contains("junk"), "{result}");
    }
}

#[test]
fn synchronised_and_user_defined_id3_frames_are_found() {
    let synchronized = |content: Vec<(u32, String)>| {
        let (unit, kind) = (TimestampFormat::MS, SyncTextContentType::Lyrics);
        let frame =
            SynchronizedTextFrame::new(TextEncoding::UTF16, *b"eng", unit, kind, None, content);
        let mut tag = Id3v2Tag::new();
        tag.insert(Frame::Binary(BinaryFrame::new(
            FrameId::new("SYLT").unwrap(),
            frame.as_bytes(WriteOptions::default()).unwrap(),
        )));
        tag
    };
    let by_line = (1000..).step_by(1000).zip(LINES.map(String::from)).collect();
    let by_word =
        (1000..).step_by(100).zip(clean().split_inclusive([' ', '\n']).map(String::from)).collect();
    let mut user_defined = Id3v2Tag::new();
    user_defined.insert_user_text("UNSYNCED LYRICS".into(), clean());
    for tag in [synchronized(by_line), synchronized(by_word), user_defined] {
        let scratch = with_song();
        tag.save_to_path(scratch.path("Song.mp3"), WriteOptions::default()).unwrap();
        assert_read_as_clean(&scratch, &scratch.analyze(&["Song.mp3"]));
    }
}

#[test]
fn a_flawed_frame_does_not_hide_the_lyrics() {
    let scratch = Scratch::new();
    let frame =
        |id: &[u8], body: &[u8]| [id, &(body.len() as u32).to_be_bytes(), &[0, 0], body].concat();
    let frames =
        [frame(b"TYER", b"\0Unknown"), frame(b"USLT", format!("\0eng\0{}", clean()).as_bytes())]
            .concat();
    let size = [0, 0, (frames.len() >> 7) as u8, (frames.len() & 0x7f) as u8];
    let song = [b"ID3\x03\0\0", &size[..], &frames, &fixture("mono-22k.mp3")].concat();
    assert_read_as_clean(&scratch, &scratch.analyze_bytes("song.mp3", song));
}

#[test]
#[ignore = "needs ffmpeg"]
fn lyrics_that_ffmpeg_carried_over_are_found() {
    let scratch = Scratch::new();
    for name in ["a.flac", "a.opus", "a.ogg", "a.mp3"] {
        let mut ffmpeg = assert_cmd::Command::new("ffmpeg");
        ffmpeg.arg("-i").arg(example()).args([
            "-t",
            "4",
            "-metadata",
            &format!("lyrics-eng={}", clean()),
        ]);
        ffmpeg.arg(scratch.path(name)).assert().success();
        assert_read_as_clean(&scratch, &scratch.analyze(&[name]));
    }
}

#[test]
fn encodings_line_ends_apostrophes_and_capitals_do_not_matter() {
    let scratch = Scratch::new();
    let curly = clean().replace('\'', "’");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{curly}").encode_utf16().flat_map(bytes).collect()
    };
    let encoded = |encoding: &'static encoding_rs::Encoding, credit: &str| {
        encoding.encode(&format!("{credit}\n{curly}")).0.into_owned()
    };
    for bytes in [
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        format!("\u{feff}{curly}").into(),
        encoded(encoding_rs::GBK, "作词：王小明"),
        encoded(encoding_rs::SHIFT_JIS, "作詞：やまだはなこ"),
        encoded(encoding_rs::WINDOWS_1252, ""),
        clean().replace('\n', "\r").into(),
        curly.to_uppercase().replace('\n', "\r\n").into(),
    ] {
        assert_read_as_clean(&scratch, &scratch.analyze_bytes("saved.txt", bytes));
    }
}

#[test]
fn lrc_markup_credits_and_translations_do_not_matter() {
    let scratch = Scratch::new();
    let head = "[ti:Kill]\n[ar:Hate]\n[offset:250]\n[00:00.00]Kill - Hate\n[00:00.30]Lyrics by: Happy Joy\n[00:00.60]作曲 : Sunny\n";
    for text in [
        stamped(|second, text| format!("[00:0{second}.00]{}", text.replace(' ', " <00:05.00>"))),
        stamped(|second, text| format!("[00:0{second}.00]{text}\n[00:0{second}.00]雨一直下")),
        stamped(|second, text| format!("[00:0{second}.00]{text}\nla fiesta, party")),
    ] {
        assert_read_as_clean(&scratch, &scratch.analyze_bytes("song.lrc", format!("{head}{text}")));
    }
    let repeated = scratch.analyze_bytes(
        "a.lrc",
        stamped(|second, text| format!("[01:0{second}][00:0{second}]{text}")),
    );
    assert!(
        distance(&repeated, &scratch.analyze_bytes("b.txt", format!("{0}\n{0}", clean()))) < 1e-9
    );
}

#[test]
fn a_scraped_pages_leftovers_do_not_matter() {
    let scratch = Scratch::new();
    let [a, b, c, d] = LINES;
    let scraped = format!(
        "Happy Party Lyrics[Verse 1]\n{a}\n{b}\nYou might also like[Chorus]\n{c}\n{d}5Embed"
    );
    assert_read_as_clean(&scratch, &scratch.analyze_bytes("page.txt", scraped));
}

#[test]
fn text_that_is_not_readable_lyrics_is_set_aside_with_a_note() {
    let scratch = with_song();
    let audio_alone = scratch.analyze(&["Song.mp3"]);
    let log = "Exact Audio Copy V1.6\nEAC extraction logfile\nThere were no errors in the whole of this disc";
    for (text, reason) in [
        ("Instrumental", "placeholder"),
        (
            "[00:01]Guitar: Jo\n[00:02]Bass: Al\n[00:03]Drums: Bo\n[00:04]Piano: Li\n[00:05]Instrumental",
            "placeholder",
        ),
        ("Cette chanson est instrumentale", "placeholder"),
        ("[00:00.00]此歌曲为没有填词的纯音乐，请您欣赏", "placeholder"),
        ("Инструментальная композиция", "placeholder"),
        ("La la la\nLa la la la, oh yeah", "too few real words"),
        (log, "log"),
        (
            "Ich gehe allein durch die dunkle Nacht und denke immer noch an dich, mein Herz",
            "German",
        ),
        ("", "empty"),
    ] {
        scratch.write("Song.txt", text);
        let result = scratch.analyze(&["Song.mp3"]);
        assert_says(&result, reason);
        assert!(
            result["lyrics"].is_null() && result["labels"] == audio_alone["labels"],
            "{result}"
        );
    }
}

#[test]
fn a_placeholder_does_not_hide_real_lyrics() {
    let scratch = with_song();
    scratch.write("Song.lrc", "[00:00.00]Instrumental");
    scratch.write("Song.txt", clean());
    assert_read_as_clean(&scratch, &scratch.analyze(&["Song.mp3"]));
}

#[test]
fn the_flags_choose_the_lyrics() {
    let scratch = Scratch::new();
    scratch.write("Song.mp3", fs::read(example()).unwrap());
    scratch.write("Song.txt", "We dance and laugh in the sunshine");
    scratch.write("other", clean());
    assert_read_as_clean(&scratch, &scratch.analyze(&["Song.mp3", "--lyrics", "other"]));
    assert!(scratch.analyze(&["Song.mp3", "--no-lyrics"])["lyrics"].is_null());
    assert_says(&scratch.analyze(&["Song.mp3", "--lyrics", "gone.txt"]), "gone.txt: cannot read");
    assert_eq!(scratch.run(&["analyze", "Song.mp3", "Song.mp3", "--lyrics", "other"]).code, 2);
}

#[test]
fn the_timeline_follows_timed_lyrics() {
    let scratch = Scratch::new();
    scratch.write("song.mp3", fs::read(example()).unwrap());
    scratch.write("song.lrc", "[00:01]We dance at the party, baby, it's fun\n[00:28]I hate you, kill the liar, blood and war");
    let moods = |name: &str| -> Vec<Value> {
        let result = scratch.analyze(&[name, "--timeline"]);
        result["timeline"]
            .as_array()
            .unwrap()
            .iter()
            .map(|moment| moment["labels"]["mood"]["lyrics"]["angry"].clone())
            .collect()
    };
    let (fused, alone) = (moods("song.mp3"), moods("song.lrc"));
    assert!(
        fused[0].as_f64().unwrap() < 0.2 && fused[1].is_null() && fused[2].as_f64().unwrap() > 0.6,
        "{fused:?}"
    );
    assert_eq!(alone, [fused[0].clone(), fused[2].clone()]);
}
