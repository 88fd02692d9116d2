//! `moodnet tag`. `scripts/check_tags.py` holds it to mutagen, `TagLib` and ffmpeg.

use std::fs;

use lofty::file::TaggedFileExt;
use lofty::tag::{ItemKey, TagType};

use super::SAD_WORDS;
use crate::support::{Scratch, fixture};

pub const FORMATS: [&str; 9] = [
    "aac.m4a",
    "alac.m4a",
    "mono-22k.mp3",
    "tune.aac",
    "tune.aiff",
    "tune.flac",
    "tune.ogg",
    "tune.opus",
    "tune.wav",
];

impl Scratch {
    /// Scans these files, and makes them all sad, however short they are.
    pub(super) fn with_sad(files: &[(&str, Vec<u8>)]) -> Self {
        let scratch = Self::new();
        let rows = files.iter().map(|(name, bytes)| {
            scratch.write(&format!("music/{name}"), bytes);
            format!("music/{name},sad")
        });
        scratch.write("sad.csv", format!("audio,mood\n{}", rows.collect::<Vec<_>>().join("\n")));
        scratch.scan("music", "analysed");
        scratch.run_line("correct --import sad.csv").assert(0, &[]);
        scratch
    }

    fn field(&self, name: &str, key: ItemKey) -> Vec<String> {
        let file = lofty::read_from_path(self.path(&format!("music/{name}"))).unwrap();
        file.primary_tag()
            .into_iter()
            .flat_map(|tag| tag.get_strings(key))
            .map(String::from)
            .collect()
    }

    fn has(&self, name: &str, bytes: &[u8]) -> bool {
        self.bytes(&format!("music/{name}")).windows(bytes.len()).any(|part| part == bytes)
    }
}

/// An MP3 file with these frames, each under 128 bytes, and some padding.
fn mp3(version: u8, frames: &[(&str, &[u8])]) -> Vec<u8> {
    let frame = |(name, body): &(&str, &[u8])| {
        let size = if version == 2 {
            vec![0, 0, body.len() as u8]
        } else {
            vec![0, 0, 0, body.len() as u8, 0, 0]
        };
        [name.as_bytes(), &size, body].concat()
    };
    let body: Vec<u8> = frames.iter().flat_map(frame).chain([0; 9]).collect();
    let audio = fixture("mono-22k.mp3");
    let start = audio.windows(2).position(|bytes| bytes[0] == 0xff && bytes[1] >= 0xe0).unwrap();
    [
        &b"ID3"[..],
        &[version, 0, 0, 0, 0, (body.len() >> 7) as u8, body.len() as u8 & 0x7f],
        &body,
        &audio[start..],
    ]
    .concat()
}

#[test]
fn each_format_gets_the_field_that_servers_read_and_undo_gives_every_byte_back() {
    let files = FORMATS.map(|name| (name, fixture(name)));
    let scratch = Scratch::with_sad(&files);
    let are_original =
        || files.iter().all(|(name, bytes)| scratch.bytes(&format!("music/{name}")) == *bytes);
    scratch
        .run_line("tag")
        .assert(0, &["mood (none) -> \"sad\"", "9 files would change", "kB would be rewritten"]);
    assert!(are_original());
    scratch.run_line("tag --write").assert(0, &["Tagged 9 files"]);
    for name in FORMATS {
        assert!(
            scratch.field(name, ItemKey::Mood) == ["sad"]
                || scratch.has(name, b"TXXX\0\0\0\x09\0\0\0MOOD\0sad"),
            "{name}"
        );
    }
    scratch.run_line("tag --write").assert(0, &["Tagged 0 files", "9 needed no change"]);
    scratch.scan("", "9 unchanged");

    scratch
        .run_line("tag --write --numbers valence,energy")
        .assert(0, &["Tagged 9 files", "energy (none) -> \"-0.50\""]);
    scratch
        .run_line("tag --write --numbers energy --out-of-ten")
        .assert(0, &["energy \"-0.50\" -> \"3\""]);
    for field in ["comment", "grouping", "genre", "custom:feel"] {
        scratch.run_line(&format!("tag --write --field {field}")).assert(0, &["Tagged 9 files"]);
    }
    for name in FORMATS {
        let found = [ItemKey::Comment, ItemKey::ContentGroup, ItemKey::Genre]
            .map(|key| scratch.field(name, key).concat());
        assert_eq!(found, ["[moodnet: sad]", "[moodnet: sad]", "mood:sad"], "{name}");
    }
    scratch.run_line("tag --undo").assert(0, &["Restored 9 files"]);
    assert!(are_original());
    assert_eq!(fs::read_dir(scratch.path("music")).unwrap().count(), 9);
}

#[test]
fn cue_points_art_unknown_frames_and_the_id3_version_are_kept() {
    let serato: &[u8] = b"\0application/octet-stream\0\0Serato Markers2\0\x01\x01\xff\x00\xff\xe0";
    let frames = [
        ("GEOB", serato),
        ("APIC", b"\0image/png\0\x03\0\x89PNG"),
        ("RVA2", b"x\0\x01\x02\x03\0"),
        ("TSOP", b"\0Ann"),
        ("XYZ1", b"\xfe"),
    ];
    let files = [
        ("2.mp3", mp3(2, &[("GEO", serato)])),
        ("3.mp3", mp3(3, &frames)),
        ("4.mp3", mp3(4, &frames)),
    ];
    let scratch = Scratch::with_sad(&files);
    scratch.run_line("tag --write").assert(0, &["Tagged 3 files"]);
    for ((name, before), frame) in files.iter().zip([
        &b"TXX\0\0\x09\0MOOD\0sad"[..],
        b"TXXX\0\0\0\x09\0\0\0MOOD\0sad",
        b"TMOO\0\0\0\x04\0\0\0sad",
    ]) {
        let mut after = scratch.bytes(&format!("music/{name}"));
        let start = after.windows(frame.len()).position(|bytes| bytes == frame).unwrap();
        after.drain(start..start + frame.len());
        assert!(after[..6] == before[..6] && after[10..] == before[10..], "{name}");
    }
}

#[test]
fn a_users_mood_is_replaced_only_on_request_and_their_comment_only_added_to() {
    let files = [(
        "a.mp3",
        mp3(
            3,
            &[
                ("TXXX", b"\x01\xff\xfem\0o\0o\0d\0\0\0\xff\xfeO\0k\0"),
                ("COMM", b"\0deu\08A \xe9t\xe9"),
                ("TCON", b"\0Rock"),
            ],
        ),
    )];
    let scratch = Scratch::with_sad(&files);
    scratch.run_line("tag --write").assert(0, &["left alone: its mood is \"Ok\"", "--overwrite"]);
    scratch.run_line("tag --write --overwrite").assert(0, &["mood \"Ok\" -> \"sad\""]);
    scratch
        .run_line("tag --write --field comment")
        .assert(0, &["\"8A été\" -> \"8A été [moodnet: sad]\""]);
    scratch.run_line("tag --write --field genre").assert(0, &["\"Rock; mood:sad\""]);
    scratch.run_line("correct music/a.mp3 happy").assert(0, &[]);
    scratch.run_line("tag --write").assert(0, &["mood \"sad\" -> \"happy\""]);
    scratch.run_line("tag --write --field comment --numbers energy --out-of-ten").assert(0, &[]);
    assert!(scratch.has("a.mp3", b"\0deu\08A \xe9t\xe9 [moodnet: happy; energy "));
    scratch.rename("music/a.mp3", "music/b.mp3");
    scratch.scan("", "1 recognised");
    assert_eq!(scratch.list("")[0]["genre"], "Rock");
    scratch.run_line("tag --undo").assert(0, &["Restored 1 file"]);
    assert!(scratch.bytes("music/b.mp3") == files[0].1);

    // What the user changes afterwards is theirs again.
    scratch.run_line("tag --write --overwrite").assert(0, &[]);
    scratch.retag(
        "music/b.mp3",
        TagType::Id3v2,
        &[(ItemKey::Mood, "sad"), (ItemKey::Comment, "mine [moodnet: happy] too")],
    );
    scratch.scan("", "1 recognised");
    scratch.run_line("tag --write").assert(0, &["left alone: its mood is \"sad\""]);
    scratch.run_line("tag --undo").assert(0, &[]);
    assert_eq!(
        [ItemKey::Mood, ItemKey::Comment].map(|key| scratch.field("b.mp3", key).concat()),
        ["sad", "mine too"]
    );
}

#[test]
fn what_moodnet_wrote_follows_each_file_and_no_other() {
    let own = |text: &str| mp3(4, &[("TMOO", &[b"\0", text.as_bytes()].concat())]);
    let files = [
        ("a.mp3", own("MineA")),
        ("b.mp3", own("MineB")),
        ("typed.mp3", own("sad")),
        ("plain.mp3", mp3(4, &[])),
    ];
    let scratch = Scratch::with_sad(&files);
    scratch.run_line("tag --write --overwrite").assert(0, &["Tagged 3 files"]);
    scratch.write("music/copy.mp3", scratch.bytes("music/plain.mp3"));
    scratch.scan("", "1 recognised");
    scratch.rename("music/a.mp3", "music/new/b.mp3");
    scratch.rename("music/b.mp3", "music/new/a.mp3");
    scratch.scan("", "2 recognised");
    scratch.run_line("correct music/plain.mp3 happy").assert(0, &[]);
    scratch
        .run_line("tag --write")
        .assert(0, &["typed.mp3: left alone: its mood is \"sad\"", "Tagged 4 files"]);

    scratch.rename("music/new", "away");
    scratch.scan("", "2 missing");
    scratch.run_line("tag --undo").assert(1, &["new/a.mp3: ", "Restored 2 files", "2 failed"]);
    scratch.rename("away", "music/new");
    scratch.run_line("tag --undo").assert(0, &["Restored 2 files"]);
    for (name, source) in [("new/b", 0), ("new/a", 1), ("typed", 2), ("plain", 3)] {
        assert!(scratch.bytes(&format!("music/{name}.mp3")) == files[source].1, "{name}");
    }
    assert!(!scratch.has("copy.mp3", b"happy"));
}

#[test]
fn a_users_genres_stay_whatever_they_look_like_and_wherever_they_are() {
    let old = [&mp3(3, &[("TIT2", b"\0Title")])[..], b"TAG", &[0; 124], &[17]].concat();
    let files = [("marked.mp3", mp3(3, &[("TCON", b"\0Pop/Rock\0mood:dark")])), ("old.mp3", old)];
    let scratch = Scratch::with_sad(&files);
    scratch
        .run_line("tag --write --field genre")
        .assert(0, &["\"Pop/Rock; mood:dark; mood:sad\"", "its genre is only in an older"]);
    // As another tagger saves it.
    scratch.write("music/marked.mp3", mp3(3, &[("TCON", b"\0Pop/Rock/mood:dark/mood:sad")]));
    scratch.scan("", "1 recognised");
    scratch.run_line("tag --undo").assert(0, &["-> \"Pop/Rock/mood:dark\""]);
}

#[test]
fn unsure_labels_and_stale_results_are_not_written() {
    let scratch = Scratch::with_library(3);
    scratch.scan("music", "3 analysed");
    scratch
        .run_line("tag --write --field custom:energy --numbers energy")
        .assert(2, &["cannot share"]);
    scratch
        .run_line("tag --write --min-score 1")
        .assert(0, &["no label has a score of 1", "Tagged 0 files"]);
    let time = scratch.path("music/0.wav").metadata().unwrap().modified().unwrap();
    scratch.write("music/0.wav", crate::support::song(false, 7));
    // The same size and time, with other audio.
    fs::File::options()
        .write(true)
        .open(scratch.path("music/0.wav"))
        .unwrap()
        .set_modified(time)
        .unwrap();
    scratch.write("music/1.lrc", SAD_WORDS);
    scratch
        .run_line("tag --write --min-score 0 --sets mood,cluster")
        .assert(1, &["0.wav: it has changed", "1.wav: it has changed", "Tagged 1 file"]);
    let track = scratch.list("").remove(2);
    let labels =
        ["mood", "cluster"].map(|set| track["labels"][set]["best"].as_str().unwrap()).join("; ");
    assert!(scratch.has("2.wav", format!("MOOD\0{labels}").as_bytes()));
    scratch.run_line("tag music/2.wav --write --min-score 1").assert(0, &["-> (none)"]);
    assert!(scratch.bytes("music/2.wav") == crate::support::song(true, 2));
}

#[test]
fn what_cannot_be_written_safely_is_left_alone_with_its_reason() {
    let (plain, mut torn) = (mp3(3, &[]), mp3(3, &[("TIT2", b"\0Title")]));
    torn[17] = 99;
    let old = [&plain[19..], b"TAGTitle", &[0; 120]].concat();
    let files = [("old.mp3", old), ("torn.mp3", torn), ("video.mkv", fixture("flac.mkv"))];
    let scratch = Scratch::with_sad(&files);
    scratch.run_line("tag --write").assert(
        0,
        &[
            "ID3v1, which a new one would hide",
            "ID3v2 tag is damaged",
            "cannot write the tags of its format",
        ],
    );
    assert!(files.iter().all(|(name, bytes)| scratch.bytes(&format!("music/{name}")) == *bytes));
}

#[test]
#[cfg(unix)]
fn links_permissions_owners_and_attributes_are_kept() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    let scratch = Scratch::with_sad(
        &["own.flac", "seeded.flac", "locked.flac", "linked.flac"]
            .map(|name| (name, fixture("tune.flac"))),
    );
    let [own, locked, linked] =
        ["own", "locked", "linked"].map(|name| scratch.path(&format!("music/{name}.flac")));
    fs::hard_link(scratch.path("music/seeded.flac"), scratch.path("torrent.flac")).unwrap();
    scratch.rename("music/linked.flac", "elsewhere/real.flac");
    symlink("../elsewhere/real.flac", &linked).unwrap();
    fs::set_permissions(&locked, PermissionsExt::from_mode(0o444)).unwrap();
    fs::set_permissions(&own, PermissionsExt::from_mode(0o640)).unwrap();
    // Only root can give a file away, and not every file system has attributes.
    chown(&own, Some(1234), Some(567)).ok();
    xattr::set(&own, "user.rating", b"5").ok();
    let describe = || {
        let metadata = own.metadata().unwrap();
        (metadata.mode(), metadata.uid(), metadata.gid(), xattr::get(&own, "user.rating").ok())
    };
    let (before, time) = (describe(), own.metadata().unwrap().modified().unwrap());
    scratch.scan("", "4 recognised");

    scratch.run_line("tag --write").assert(
        1,
        &[
            "seeded.flac: left alone: it has several hard links",
            "locked.flac: it is read-only",
            "Tagged 2 files",
        ],
    );
    assert!(describe() == before && own.metadata().unwrap().modified().unwrap() > time);
    assert!(linked.is_symlink() && scratch.field("linked.flac", ItemKey::Mood) == ["sad"]);
    assert!(
        scratch.bytes("music/seeded.flac") == fixture("tune.flac")
            && scratch.path("torrent.flac").metadata().unwrap().nlink() == 2
    );
    fs::set_permissions(&locked, PermissionsExt::from_mode(0o644)).unwrap();
    scratch.run_line("tag --write").assert(0, &["Tagged 1 file"]);
    scratch.scan("", "1 recognised");
}
