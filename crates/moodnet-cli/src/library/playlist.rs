//! `moodnet playlist`.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::Path;

use moodnet::{DeviceChoice, Error, write_whole};
use moodnet_library::{
    Filter, Index, Length, PathStyle, Theme, m3u_entry, m3u_header, smart_playlist,
};

use super::arguments::{Playlist, PlaylistFormat};
use crate::destination::Destination;
use crate::print::song_text::clock;
use crate::print::{self, counted};
use crate::{Completion, UsageError};

pub fn run(arguments: &Playlist, path: &Path, device: DeviceChoice) -> anyhow::Result<Completion> {
    let (index, out) = (Index::open(path)?, arguments.out.as_deref());
    let filter = arguments.filter.build(&index)?;
    let ends_in_nsp = out
        .and_then(Path::extension)
        .is_some_and(|extension| extension.eq_ignore_ascii_case("nsp"));
    let is_smart = arguments.format.map_or(ends_in_nsp, |format| format == PlaylistFormat::Nsp);
    out.map_or(Ok(()), |out| {
        if is_smart && ends_in_nsp { Destination::SmartPlaylist } else { Destination::Playlist }
            .check(out)
    })?;
    let name = arguments.name.clone().or_else(|| Some(out?.file_stem()?.to_string_lossy().into()));

    let (bytes, news, completion) = if is_smart {
        let Playlist { like, from, duration, relative, reroot, .. } = arguments;
        if !like.is_empty()
            || from.is_some()
            || duration.is_some()
            || *relative
            || !reroot.is_empty()
        {
            return Err(UsageError(
                "a smart playlist has only filters and a --count; write an M3U8 playlist".into(),
            )
            .into());
        }
        let text = smart_playlist(
            name.as_deref().unwrap_or("moodnet"),
            &filter,
            index.labels(),
            arguments.count.into(),
        )?;
        (
            text.into_bytes(),
            "It goes by the moods that `moodnet tag --write` has written.".into(),
            Completion::Whole,
        )
    } else {
        m3u(arguments, &index, &filter, name.as_deref(), device)?
    };
    match out {
        Some(out) => {
            write_whole(out, |file| file.write_all(&bytes))
                .map_err(|error| Error::file(out, format!("cannot write the playlist: {error}")))?;
            print::message(&format!("Wrote {}. {news}", out.display()));
        }
        None => io::stdout().write_all(&bytes)?,
    }
    Ok(completion)
}

/// The file, a sentence on it, and whether it has every track.
fn m3u(
    arguments: &Playlist,
    index: &Index,
    filter: &Filter,
    name: Option<&str>,
    device: DeviceChoice,
) -> anyhow::Result<(Vec<u8>, String, Completion)> {
    let theme = match (arguments.from.as_ref().zip(arguments.to.as_ref()), arguments.shuffle) {
        (Some((from, to)), _) => {
            Theme::Journey(index.labels().find(from)?, index.labels().find(to)?)
        }
        (_, Some(seed)) => Theme::Shuffled(seed.unwrap_or_else(|| RandomState::new().hash_one(()))),
        _ if arguments.like.is_empty() => Theme::Best,
        _ => Theme::Like(super::list::examples(index, &arguments.like, arguments.track, device)?),
    };
    let style = if arguments.relative {
        let file = index.locate_file(arguments.out.as_deref().unwrap_or(Path::new("playlist")))?;
        PathStyle::RelativeTo(file.with_file_name(""))
    } else if arguments.reroot.is_empty() {
        PathStyle::Absolute
    } else {
        let moves =
            arguments.reroot.iter().map(|(old, new)| Ok((index.locate_folder(old)?, new.clone())));
        PathStyle::Rerooted(moves.collect::<anyhow::Result<_>>()?)
    };
    let length = arguments.duration.map_or(Length::Count(arguments.count.into()), Length::Seconds);
    let tracks = index.playlist(&theme, filter, length)?;

    let (mut bytes, mut count, mut seconds) = (m3u_header(name).into_bytes(), 0, 0.0);
    for track in &tracks {
        match m3u_entry(track, &style) {
            Ok(entry) => {
                bytes.extend(entry);
                (count, seconds) = (count + 1, seconds + track.duration.unwrap_or(0.0));
            }
            Err(cause) => print::error(&Error::file(&track.path(), cause).to_string()),
        }
    }
    anyhow::ensure!(
        count > 0,
        "no track fits these filters and this length, so there is no playlist; `moodnet list --summary` shows what the library has"
    );
    let is_short = arguments
        .duration
        .map_or(tracks.len() < arguments.count.into(), |wanted| seconds < 0.8 * wanted);
    if is_short {
        print::warning(&format!(
            "the library has only {} for this",
            counted(tracks.len(), "different song")
        ));
    }
    let completion = if count == tracks.len() { Completion::Whole } else { Completion::SomeFailed };
    Ok((
        bytes,
        format!("It has {} and lasts {}.", counted(count, "track"), clock(seconds)),
        completion,
    ))
}
