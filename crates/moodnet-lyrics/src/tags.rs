//! Lyrics from a song's tags.

use std::error::Error;
use std::fmt::Write;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use lofty::config::{ParseOptions, ParsingMode};
use lofty::file::{AudioFile, FileType, TaggedFile, TaggedFileExt};
use lofty::flac::FlacFile;
use lofty::id3::v2::{
    Frame, Id3v2Tag, SyncTextContentType, SynchronizedTextFrame, TimestampFormat,
};
use lofty::mp4::{AtomData, AtomIdent, Ilst};
use lofty::ogg::tag::VorbisComments;
use lofty::ogg::{OpusFile, VorbisFile};
use lofty::probe::Probe;
use lofty::tag::{ItemKey, Tag, TagType};

const PLAIN: &str = "lyrics tag";
const SYNCED: &str = "synced lyrics tag";

/// A flawed date or title must not cost the other frames.
pub(crate) fn options() -> ParseOptions {
    let mut options =
        ParseOptions::new().parsing_mode(ParsingMode::Relaxed).implicit_conversions(false);
    options.read_properties(false).read_cover_art(false)
}

/// A file's tags, and its Vorbis comments, of which the generic tag forgets the custom ones.
pub(crate) type Tags = (TaggedFile, Option<VorbisComments>);

/// `None` for a format whose tags lofty does not know.
pub(crate) fn read(path: &Path) -> Result<Option<Tags>, Box<dyn Error>> {
    read_with(path, options())
}

pub(crate) fn read_with(
    path: &Path,
    options: ParseOptions,
) -> Result<Option<Tags>, Box<dyn Error>> {
    if !path.is_file() {
        return Ok(None);
    }
    let probe = Probe::open(path)?.options(options).guess_file_type()?;
    let tags = match probe.file_type() {
        Some(FileType::Flac) => read_as(probe, options, FlacFile::vorbis_comments),
        Some(FileType::Opus) => {
            read_as(probe, options, |file: &OpusFile| Some(file.vorbis_comments()))
        }
        Some(FileType::Vorbis) => {
            read_as(probe, options, |file: &VorbisFile| Some(file.vorbis_comments()))
        }
        _ => probe.read().map(|file| (file, None)).map_err(Into::into),
    };
    match tags {
        // lofty takes some other formats for MP3, and then fails on them.
        Err(_) if FileType::from_path(path).is_none() => Ok(None),
        tags => tags.map(Some),
    }
}

fn read_as<F: AudioFile + Into<TaggedFile>>(
    probe: Probe<BufReader<File>>,
    options: ParseOptions,
    comments: fn(&F) -> Option<&VorbisComments>,
) -> Result<Tags, Box<dyn Error>> {
    let file = F::read_from(&mut probe.into_inner(), options)?;
    let comments = comments(&file).cloned();
    Ok((file.into(), comments))
}

/// The name and text of each tag that holds lyrics, with timed frames first and written as LRC.
pub(crate) fn lyrics(path: &Path) -> Result<Vec<(&'static str, String)>, Box<dyn Error>> {
    let Some((file, comments)) = read(path)? else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for tag in file.tags() {
        let id3 = (tag.tag_type() == TagType::Id3v2).then(|| Id3v2Tag::from(tag.clone()));
        let frames: Vec<Frame<'_>> = id3.into_iter().flatten().collect();
        found.extend(frames.iter().filter_map(synchronized_frame).map(|text| (SYNCED, text)));
        for key in [ItemKey::Lyrics, ItemKey::UnsyncLyrics] {
            let values: Vec<&str> = tag.get_strings(key).collect();
            // Some taggers write a value for each line.
            if values.len() > 1 && values.iter().all(|value| !value.contains(['\n', '\r'])) {
                found.push((PLAIN, values.join("\n")));
            } else {
                found.extend(values.into_iter().map(|text| (PLAIN, text.to_owned())));
            }
        }
        let custom = custom_fields(tag, &frames, comments.as_ref()).into_iter();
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

/// The names and values of text fields that lofty has no key for. `frames` are the tag's own.
fn custom_fields(
    tag: &Tag,
    frames: &[Frame<'_>],
    comments: Option<&VorbisComments>,
) -> Vec<(String, String)> {
    match tag.tag_type() {
        TagType::Id3v2 => {
            let field = |frame: &Frame<'_>| match frame {
                Frame::UserText(text) => {
                    Some((text.description.to_string(), text.content.to_string()))
                }
                _ => None,
            };
            frames.iter().filter_map(field).collect()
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
        TagType::VorbisComments => {
            let items = comments.into_iter().flat_map(VorbisComments::items);
            let custom = items
                .filter(|(name, _)| ItemKey::from_key(TagType::VorbisComments, name).is_none());
            custom.map(|(name, text)| (name.into(), text.into())).collect()
        }
        _ => Vec::new(),
    }
}

fn synchronized_frame(frame: &Frame<'_>) -> Option<String> {
    match frame {
        Frame::Binary(binary) if binary.id().as_str() == "SYLT" => {
            // lofty refuses a frame whose language was left blank.
            let mut data = binary.data.to_vec();
            data.get_mut(1..4)?.copy_from_slice(b"und");
            synchronized_text(&SynchronizedTextFrame::parse(&data, binary.flags()).ok()?)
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
