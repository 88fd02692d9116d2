//! Lyrics and the artist's name from a song's tags.

use std::error::Error;
use std::fmt::Write;
use std::fs::File;
use std::path::Path;

use lofty::config::{ParseOptions, ParsingMode};
use lofty::file::{AudioFile, FileType, TaggedFile, TaggedFileExt};
use lofty::flac::FlacFile;
use lofty::id3::v2::{
    Frame, Id3v2Tag, SyncTextContentType, SynchronizedTextFrame, TimestampFormat,
};
use lofty::mp4::{AtomData, AtomIdent, Ilst};
use lofty::ogg::{OpusFile, VorbisFile};
use lofty::probe::Probe;
use lofty::tag::{Accessor, ItemKey, Tag, TagType};

const PLAIN: &str = "lyrics tag";
const SYNCED: &str = "synced lyrics tag";

/// A flawed date or title must not cost the other frames.
fn options() -> ParseOptions {
    let mut options =
        ParseOptions::new().parsing_mode(ParsingMode::Relaxed).implicit_conversions(false);
    options.read_properties(false).read_cover_art(false)
}

/// `None` for a format whose tags lofty does not know.
fn read(path: &Path) -> Result<Option<TaggedFile>, Box<dyn Error>> {
    if !path.is_file() {
        return Ok(None);
    }
    let probe = Probe::open(path)?.options(options()).guess_file_type()?;
    match probe.read() {
        Ok(file) => Ok(Some(file)),
        // lofty takes some other formats for MP3, and then fails on them.
        Err(_) if FileType::from_path(path).is_none() => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// The artist that the file's tags name.
pub fn artist_tag(path: &Path) -> Option<String> {
    read(path).ok()??.tags().iter().find_map(|tag| tag.artist().map(String::from))
}

/// The name and text of each tag that holds lyrics, with timed frames first and written as LRC.
pub(crate) fn lyrics(path: &Path) -> Result<Vec<(&'static str, String)>, Box<dyn Error>> {
    let Some(file) = read(path)? else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for tag in file.tags() {
        found.extend(synchronized_frames(tag).map(|text| (SYNCED, text)));
        for key in [ItemKey::Lyrics, ItemKey::UnsyncLyrics] {
            let values: Vec<&str> = tag.get_strings(key).collect();
            // Some taggers write a value for each line.
            if values.len() > 1 && values.iter().all(|value| !value.contains(['\n', '\r'])) {
                found.push((PLAIN, values.join("\n")));
            } else {
                found.extend(values.into_iter().map(|text| (PLAIN, text.to_owned())));
            }
        }
        let custom = custom_fields(tag, file.file_type(), path)?.into_iter();
        found.extend(custom.filter(|(name, _)| names_lyrics(name)).map(|(_, text)| (PLAIN, text)));
    }
    found.dedup();
    Ok(found)
}

/// As foobar2000, ffmpeg and others name the field: "UNSYNCED LYRICS", "lyrics-eng" and so on.
fn names_lyrics(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace([' ', '_'], "");
    let name = name.split(['-', ':']).next().unwrap_or_default();
    ["lyrics", "unsyncedlyrics", "syncedlyrics", "uslt"].contains(&name)
}

/// The names and values of text fields that lofty has no key for.
fn custom_fields(
    tag: &Tag,
    format: FileType,
    path: &Path,
) -> Result<Vec<(String, String)>, Box<dyn Error>> {
    Ok(match tag.tag_type() {
        TagType::Id3v2 => {
            let field = |frame| match frame {
                Frame::UserText(text) => {
                    Some((text.description.to_string(), text.content.to_string()))
                }
                _ => None,
            };
            Id3v2Tag::from(tag.clone()).into_iter().filter_map(field).collect()
        }
        TagType::Mp4Ilst => {
            let field = |atom: lofty::mp4::Atom<'_>| match (atom.ident(), atom.data().next()?) {
                (AtomIdent::Freeform { name, .. }, AtomData::UTF8(text)) => {
                    Some((name.to_string(), text.clone()))
                }
                _ => None,
            };
            Ilst::from(tag.clone()).into_iter().filter_map(field).collect()
        }
        // The generic tag forgets these, so the file is read again.
        TagType::VorbisComments => {
            let file = &mut std::io::BufReader::new(File::open(path)?);
            let comments = match format {
                FileType::Flac => FlacFile::read_from(file, options())?.vorbis_comments().cloned(),
                FileType::Opus => {
                    Some(OpusFile::read_from(file, options())?.vorbis_comments().clone())
                }
                FileType::Vorbis => {
                    Some(VorbisFile::read_from(file, options())?.vorbis_comments().clone())
                }
                _ => None,
            };
            let items = comments.unwrap_or_default().take_items();
            items
                .filter(|(name, _)| ItemKey::from_key(TagType::VorbisComments, name).is_none())
                .collect()
        }
        _ => Vec::new(),
    })
}

fn synchronized_frames(tag: &Tag) -> impl Iterator<Item = String> {
    let frames = (tag.tag_type() == TagType::Id3v2).then(|| Id3v2Tag::from(tag.clone()));
    frames.into_iter().flatten().filter_map(|frame| match frame {
        Frame::Binary(binary) if binary.id().as_str() == "SYLT" => {
            // lofty refuses a frame whose language was left blank.
            let mut data = binary.data.to_vec();
            data.get_mut(1..4)?.copy_from_slice(b"und");
            synchronized_text(&SynchronizedTextFrame::parse(&data, binary.flags()).ok()?)
        }
        _ => None,
    })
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
