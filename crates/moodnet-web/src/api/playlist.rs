//! Playlists, as JSON and as M3U8 files.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::http::header;
use axum::response::IntoResponse;
use moodnet::Error;
use moodnet_library::{
    Index, Length, MAX_PLAYLIST_TRACKS, PathStyle, Snapshot, Theme, Track, m3u_entry, m3u_header,
};
use serde::Deserialize;

use super::State;
use super::parameters::Parameters;
use super::tracks::TrackList;
use super::wanted::Wanted;
use crate::refusal::{Answer, Refusal};

const USUAL_COUNT: usize = 25;
const MAX_EXAMPLES: usize = 100;

pub async fn make(shared: State, mut parameters: Parameters) -> Answer {
    let count = parameters.count("count", 1..=MAX_PLAYLIST_TRACKS)?;
    let length = match (count, parameters.one::<f64>("minutes")?) {
        (Some(_), Some(_)) => return Err(Refusal::mistake("give either count or minutes")),
        (_, Some(minutes)) => Length::Seconds(60.0 * minutes),
        (count, None) => Length::Count(count.unwrap_or(USUAL_COUNT)),
    };
    let is_file = match parameters.one::<String>("format")?.as_deref() {
        None | Some("json") => false,
        Some("m3u8") => true,
        Some(other) => {
            return Err(Refusal::mistake(format!("format takes json or m3u8, and not `{other}`")));
        }
    };
    let name: Option<String> = parameters.one("name")?;
    let like = parameters.all("like");
    shared
        .query_songs(!like.is_empty(), move |snapshot, index| {
            let theme = theme(like, &mut parameters, snapshot, index)?;
            let tracks = index.playlist(&theme, &parameters.filter(index)?, length)?;
            if is_file {
                file(&tracks, name.as_deref())
            } else {
                Ok(Json(TrackList::new(index, &tracks)).into_response())
            }
        })
        .await
}

fn theme(
    like: Vec<String>,
    parameters: &mut Parameters,
    snapshot: &Snapshot,
    index: &Index,
) -> Answer<Theme> {
    if like.len() > MAX_EXAMPLES {
        return Err(Refusal::mistake(format!("like may be given {MAX_EXAMPLES} times")));
    }
    let examples =
        like.into_iter().map(|id| Ok(index.example(Wanted { id, copy: None }.track(snapshot)?)?));
    let examples = examples.collect::<Answer<Vec<_>>>()?;
    let journey = match (parameters.one::<String>("from")?, parameters.one::<String>("to")?) {
        (Some(from), Some(to)) => {
            Some(Theme::Journey(index.labels().find(&from)?, index.labels().find(&to)?))
        }
        (None, None) => None,
        _ => return Err(Refusal::mistake("a journey needs both from and to")),
    };
    let themes = [
        journey,
        parameters.one("path")?.map(Theme::Along),
        parameters.one("shuffle")?.map(Theme::Shuffled),
        (!examples.is_empty()).then_some(Theme::Like(examples)),
    ];
    let mut themes = themes.into_iter().flatten();
    match (themes.next(), themes.next()) {
        (theme, None) => Ok(theme.unwrap_or(Theme::Best)),
        _ => Err(Refusal::mistake("give only one of path, like, shuffle, and from with to")),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chosen {
    ids: Vec<String>,
    #[serde(default)]
    copies: Vec<String>,
    name: Option<String>,
}

pub async fn of_ids(shared: State, body: Result<Json<Chosen>, JsonRejection>) -> Answer {
    let Json(Chosen { ids, copies, name }) = body?;
    if ids.len() > MAX_PLAYLIST_TRACKS {
        return Err(Refusal::mistake(format!("a playlist has up to {MAX_PLAYLIST_TRACKS} tracks")));
    }
    shared
        .query(move |snapshot, _| {
            let mut copies = copies.into_iter();
            let tracks =
                ids.into_iter().map(|id| Wanted { id, copy: copies.next() }.track(snapshot));
            let tracks = tracks.collect::<Answer<Vec<_>>>()?;
            file(&tracks, name.as_deref())
        })
        .await
}

fn file(tracks: &[Track], name: Option<&str>) -> Answer {
    let mut bytes = m3u_header(name).into_bytes();
    for track in tracks {
        bytes.extend(
            m3u_entry(track, &PathStyle::Absolute)
                .map_err(|cause| Error::file(&track.path(), cause))?,
        );
    }
    let headers = [
        (header::CONTENT_TYPE, "audio/x-mpegurl"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"playlist.m3u8\""),
    ];
    Ok((headers, bytes).into_response())
}
