//! Tracks and playlists as other programs read them.

use std::path::{Path, PathBuf};

use moodnet::LabelKind;
use moodnet::model::argmax;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use crate::paths::{bytes_of, relative};
use crate::query::range;
use crate::{Criterion, Filter, Labels, LibraryError, Result, Track};

/// How a playlist names its files.
#[derive(Clone, Debug, Default)]
pub enum PathStyle {
    /// As the index has them.
    #[default]
    Absolute,
    /// From this folder, which is a whole path.
    RelativeTo(PathBuf),
    /// With each of these folders replaced by the text beside it, for a server that mounts them elsewhere.
    Rerooted(Vec<(PathBuf, String)>),
}

impl PathStyle {
    fn apply(&self, path: &Path) -> std::result::Result<Vec<u8>, &'static str> {
        match self {
            Self::Absolute => Ok(path.as_os_str().as_encoded_bytes().into()),
            Self::RelativeTo(folder) => Ok(bytes_of(&relative(folder, path))),
            Self::Rerooted(moves) => {
                let inside = moves
                    .iter()
                    .filter_map(|(old, new)| Some((bytes_of(path.strip_prefix(old).ok()?), new)));
                let (rest, new) = inside
                    .min_by_key(|(rest, _)| rest.len())
                    .ok_or("it is in none of the folders of --reroot")?;
                let separator = if new.contains('\\') { b'\\' } else { b'/' };
                let joint =
                    Some(separator).filter(|_| !new.is_empty() && !new.ends_with(['/', '\\']));
                Ok(new
                    .bytes()
                    .chain(joint)
                    .chain(rest.into_iter().map(|byte| if byte == b'/' { separator } else { byte }))
                    .collect())
            }
        }
    }
}

fn on_one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The first lines of an M3U8 file.
pub fn m3u_header(name: Option<&str>) -> String {
    format!(
        "#EXTM3U\n{}",
        name.map(|name| format!("#PLAYLIST:{}\n", on_one_line(name))).unwrap_or_default()
    )
}

/// A track's lines, or why it can have none. A cue track has its start and end in the lines that VLC reads.
pub fn m3u_entry(track: &Track, style: &PathStyle) -> std::result::Result<Vec<u8>, &'static str> {
    let (file, duration) = (track.path(), track.duration.unwrap_or(-1.0));
    let path = style.apply(&file)?;
    if path.contains(&b'\n') || path.contains(&b'\r') {
        return Err("a playlist cannot hold a name with a line break");
    }
    let title = track
        .details
        .title
        .clone()
        .unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into());
    let artist =
        track.details.artist.as_ref().map(|artist| format!("{artist} - ")).unwrap_or_default();
    let times = track.start.map(|start| {
        format!("#EXTVLCOPT:start-time={start:.3}\n#EXTVLCOPT:stop-time={:.3}\n", start + duration)
    });
    let lines = format!(
        "#EXTINF:{duration:.0},{}\n{}",
        on_one_line(&(artist + &title)),
        times.unwrap_or_default()
    );
    let guard: &[u8] = if path.starts_with(b"#") || path.starts_with(b" ") { b"./" } else { b"" };
    Ok([lines.as_bytes(), guard, &path, b"\n"].concat())
}

/// A Navidrome smart playlist that takes what the filter takes, as far as the files' tags say it.
pub fn smart_playlist(
    name: &str,
    filter: &Filter,
    labels: &Labels,
    limit: usize,
) -> Result<String> {
    let mut rules = Vec::new();
    for (criterion, values, is_negated) in &filter.wishes {
        let field = criterion.map_or("folder".into(), Criterion::name);
        let rule = |operator: &str, value: Value| json!({ operator: { &field: value } });
        let choice = |value: &String| match (criterion, is_negated) {
            (Some(Criterion::Mood), _) => {
                let label = labels.find(value)?;
                let name = crate::tagging::tag_safe(&labels.0[label.set].classes[label.class]);
                Ok(rule(if *is_negated { "isNot" } else { "is" }, name.into()))
            }
            (
                Some(Criterion::Artist | Criterion::Album | Criterion::Title | Criterion::Genre),
                _,
            ) => Ok(rule(
                if *is_negated { "notContains" } else { "contains" },
                value.as_str().into(),
            )),
            (Some(criterion @ (Criterion::Year | Criterion::Bpm)), _) => {
                let [low, high] = range(*criterion, value).unwrap_or_default();
                let [low, high] = [low.max(0.0).ceil() as u32, high.min(9999.0) as u32];
                let outside = json!({ "any": [rule("lt", low.into()), rule("gt", high.into())] });
                Ok(if *is_negated { outside } else { rule("inTheRange", json!([low, high])) })
            }
            _ => Err(unknown(&field)),
        };
        let choices: Vec<Value> = values.iter().map(choice).collect::<Result<_>>()?;
        match choices.len() {
            0 => return Err(unknown(&field)),
            2.. if !is_negated => rules.push(json!({ "any": choices })),
            _ => rules.extend(choices),
        }
    }
    if rules.is_empty() {
        return Err(LibraryError::Request(
            "a smart playlist needs a condition, such as --mood happy".into(),
        ));
    }
    Ok(format!("{:#}\n", json!({ "name": name, "all": rules, "sort": "random", "limit": limit })))
}

fn unknown(field: &str) -> LibraryError {
    LibraryError::Request(format!(
        "a smart playlist cannot go by --{field}, only by mood, artist, album, title, genre, year and bpm; write an M3U8 playlist"
    ))
}

/// Serialises a track to the documented JSON.
pub struct TrackJson<'a> {
    /// The track.
    pub track: &'a Track,
    /// Its index's.
    pub labels: &'a Labels,
    /// Whether it has every label set, and not only those of one label a track.
    pub has_all_sets: bool,
    /// Its distance from an example.
    pub distance: Option<f32>,
}

/// A map that is written as its pairs are made.
struct Pairs<I>(I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Pairs<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

#[derive(serde::Serialize)]
struct SetJson<'a, S> {
    kind: LabelKind,
    best: &'a str,
    scores: S,
}

impl Serialize for TrackJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let (Self { track, labels, .. }, mut map) = (self, serializer.serialize_map(None)?);
        macro_rules! entries {
            ($($key:literal: $value:expr),*) => { $(map.serialize_entry($key, &$value)?;)* };
        }
        let details = &track.details;
        entries!(
            "path": track.path().to_string_lossy(), "id": track.id.map(|id| id.to_string()), "status": track.status.name(),
            "duration": track.duration, "mood": track.mood.map(|mood| labels.mood_name(mood)),
            "score": track.mood.map(|(_, score)| score), "valence": track.position.valence, "energy": track.position.energy,
            "corrected": track.is_corrected, "artist": details.artist, "album": details.album, "title": details.title,
            "genre": details.genre, "year": details.year, "bpm": details.bpm, "key": details.key,
            "has_lyrics": track.has_lyrics, "language": track.language
        );
        if let Some(start) = track.start {
            entries!("track": track.part, "start": start);
        }
        if let Some(error) = &track.error {
            entries!("error": error);
        }
        if let Some(distance) = self.distance {
            entries!("distance": distance);
        }
        let sets: Vec<_> = labels
            .shown_spans(self.has_all_sets)
            .filter_map(|(set, span)| {
                Some((set, track.scores.get(span).filter(|scores| !scores[0].is_nan())?))
            })
            .collect();
        let sets = sets.iter().map(|(set, scores)| {
            (
                &set.name,
                SetJson {
                    kind: set.kind,
                    best: &set.classes[argmax(scores)],
                    scores: Pairs(set.classes.iter().zip(*scores)),
                },
            )
        });
        entries!("labels": Pairs(sets));
        map.end()
    }
}
