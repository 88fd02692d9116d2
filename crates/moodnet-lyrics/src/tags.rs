//! Lyrics and the artist's name from a song's tags.

use std::fmt::Write;
use std::path::Path;

use lofty::config::ParseOptions;
use lofty::file::{TaggedFile, TaggedFileExt};
use lofty::id3::v2::{
    Frame, Id3v2Tag, SyncTextContentType, SynchronizedTextFrame, TimestampFormat,
};
use lofty::probe::Probe;
use lofty::tag::{Accessor, ItemKey, TagType};

/// Unreadable tags count as none: the decoder reports on a file that is really broken.
fn read(path: &Path) -> Option<TaggedFile> {
    let options = ParseOptions::new().read_properties(false).read_cover_art(false);
    let probe = path.is_file().then(|| Probe::open(path))?.ok()?;
    probe.options(options).guess_file_type().ok()?.read().ok()
}

/// The artist that the file's tags name.
pub fn artist_tag(path: &Path) -> Option<String> {
    read(path)?.tags().iter().find_map(|tag| tag.artist().map(String::from))
}

/// The name and text of each tag that holds lyrics, with timed frames first and written as LRC.
pub(crate) fn lyrics(path: &Path) -> Vec<(&'static str, String)> {
    let mut found = Vec::new();
    for tag in read(path).iter().flat_map(TaggedFileExt::tags) {
        if tag.tag_type() == TagType::Id3v2 {
            found.extend(Id3v2Tag::from(tag.clone()).into_iter().filter_map(other_id3_lyrics));
        }
        for key in [ItemKey::Lyrics, ItemKey::UnsyncLyrics] {
            found.extend(tag.get_strings(key).map(|text| ("lyrics tag", text.to_owned())));
        }
    }
    found.dedup();
    found
}

/// SYLT frames, and the TXXX frames that foobar2000 and ffmpeg write in place of USLT.
fn other_id3_lyrics(frame: Frame<'_>) -> Option<(&'static str, String)> {
    match frame {
        Frame::Binary(binary) if binary.id().as_str() == "SYLT" => {
            let frame = SynchronizedTextFrame::parse(&binary.data, binary.flags()).ok()?;
            Some(("synced lyrics tag", synchronized_text(&frame)?))
        }
        Frame::UserText(text) => {
            let name = text.description.to_ascii_lowercase().replace([' ', '_'], "");
            let name = name.split('-').next()?;
            let holds_lyrics = ["lyrics", "unsyncedlyrics", "syncedlyrics", "uslt"].contains(&name);
            holds_lyrics.then(|| ("lyrics tag", text.content.to_string()))
        }
        _ => None,
    }
}

fn synchronized_text(frame: &SynchronizedTextFrame<'_>) -> Option<String> {
    use SyncTextContentType::{Lyrics, Other, TextTranscription};
    if !matches!(frame.content_type, Lyrics | Other | TextTranscription) {
        return None;
    }
    // Entries are syllables if newlines mark where lines start, and otherwise whole lines.
    let marks_lines = frame.content.iter().any(|(_, text)| text.contains(['\n', '\r']));
    let mut lrc = String::new();
    let mut starts_line = true;
    for (time, text) in &frame.content {
        if starts_line || text.starts_with(['\n', '\r']) {
            lrc.push('\n');
            if frame.timestamp_format == TimestampFormat::MS {
                write!(lrc, "[{}:{:02}.{:03}]", time / 60_000, time / 1000 % 60, time % 1000)
                    .ok()?;
            }
        }
        lrc.push_str(text.trim_matches(['\n', '\r']));
        starts_line = !marks_lines || text.ends_with(['\n', '\r']);
    }
    Some(lrc)
}
