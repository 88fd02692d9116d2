//! The library's tracks: lists, the map, similar songs and corrections.

use axum::Json;

use axum::extract::rejection::JsonRejection;
use axum::response::{IntoResponse, Response};
use moodnet_library::{Criterion, Filter, Index, LabelSet, LibraryError, Page, Track, TrackJson};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::State;
use super::parameters::Parameters;
use super::wanted::{Named, Wanted};
use crate::refusal::{Answer, Refusal};

const USUAL_LIMIT: usize = 50;
pub const USUAL_SIMILAR: usize = 10;
const MAX_LIMIT: usize = 5000;
/// On the map, a valence or energy of 1.
const MAP_UNIT: f32 = 32_767.0;
const MAP_RECORD_BYTES: usize = 14;

#[derive(Serialize)]
pub struct TrackList<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<usize>,
    tracks: Vec<TrackJson<'a>>,
}

impl<'a> TrackList<'a> {
    pub fn new(index: &'a Index, tracks: &'a [Track]) -> Self {
        Self { total: None, tracks: tracks.iter().map(|track| shown(index, track)).collect() }
    }
}

fn shown<'a>(index: &'a Index, track: &'a Track) -> TrackJson<'a> {
    TrackJson { track, labels: index.labels(), has_all_sets: false, distance: None }
}

pub fn with_distances<'a>(index: &'a Index, similar: &'a [(Track, f32)]) -> Vec<TrackJson<'a>> {
    let json = |(track, distance): &'a (Track, f32)| TrackJson {
        distance: Some(*distance),
        ..shown(index, track)
    };
    similar.iter().map(json).collect()
}

pub async fn library(shared: State) -> Answer {
    let (path, upload_bytes) =
        (std::path::absolute(shared.library.path()).map_err(Refusal::fault)?, shared.upload_bytes);
    shared.query(move |snapshot, index| {
        let mut any = Filter::default();
        any.require(index, Criterion::Status, &["all".into()], false)?;
        let tracks = index.matches(&Filter::default()).count()?;
        let set = |set: &LabelSet| json!({ "name": set.name, "kind": set.kind, "labels": set.classes, "quadrants": set.has_quadrants() });
        Ok(Json(json!({
            "index": path.to_string_lossy(),
"is_default_index": Index::default_path().as_ref() == Some(&path),
            "revision": snapshot.revision,
            "model": snapshot.model_name,
            "label_sets": index.labels().0.iter().map(set).collect::<Vec<_>>(),
            "tracks": tracks,
            "other_tracks": index.matches(&any).count()? - tracks,
            "max_upload_bytes": upload_bytes,
        })).into_response())
    }).await
}

pub async fn list(shared: State, mut parameters: Parameters) -> Answer {
    let page = Page {
        sort: parameters.one("sort")?.unwrap_or_default(),
        is_reversed: parameters.flag("reverse")?.unwrap_or(false),
        offset: parameters.count("offset", 0..=u32::MAX as usize)?.unwrap_or(0),
        limit: parameters.count("limit", 0..=MAX_LIMIT)?.or(Some(USUAL_LIMIT)),
        is_brief: false,
    };
    shared
        .query(move |_, index| {
            let filter = parameters.filter(index)?;
            let matches = index.matches(&filter);
            let (total, tracks) = (Some(matches.count()?), matches.tracks(&page)?);
            Ok(Json(TrackList { total, ..TrackList::new(index, &tracks) }).into_response())
        })
        .await
}

/// As records of bytes, because JSON would take ten times as long to write and to read.
pub async fn map(shared: State, parameters: Parameters) -> Answer<Vec<u8>> {
    shared
        .query(|_, index| {
            let filter = parameters.filter(index)?;
            let matches = index.matches(&filter);
            let mut records = Vec::with_capacity(MAP_RECORD_BYTES * matches.count()?);
            matches.for_each_candidate(
                #[inline(always)]
                |candidate| {
                    let Some(axes) = candidate.position.valence.zip(candidate.position.energy)
                    else {
                        return;
                    };
                    let [valence, energy] =
                        [axes.0, axes.1].map(|axis| ((axis * MAP_UNIT) as i16).cast_unsigned());
                    let mood = candidate.mood.map_or(u16::MAX, |mood| mood as u16);
                    let [sound, valence, energy, mood] =
                        [candidate.sound.0.into(), valence.into(), energy.into(), u128::from(mood)];
                    let record = (sound | valence << 64 | energy << 80 | mood << 96).to_le_bytes();
                    records.extend_from_slice(&record[..MAP_RECORD_BYTES]);
                },
            )?;
            Ok(records)
        })
        .await
}

/// Filters pick among its copies, if any matches.
pub async fn one(shared: State, Named(wanted, parameters): Named) -> Answer {
    shared
        .query(move |snapshot, index| {
            let (first, filter) = (wanted.track(snapshot)?, parameters.filter(index)?);
            let matching = match wanted.copy {
                Some(_) => None,
                None => index.matches(&filter).tracks_of(first.id)?.pop(),
            };
            Ok(whole(index, &matching.unwrap_or(first)))
        })
        .await
}

fn whole(index: &Index, track: &Track) -> Response {
    Json(TrackJson { has_all_sets: true, ..shown(index, track) }).into_response()
}

pub async fn similar(shared: State, Named(wanted, mut parameters): Named) -> Answer {
    let count = parameters.count("limit", 1..=MAX_LIMIT)?.unwrap_or(USUAL_SIMILAR);
    shared
        .query_songs(true, move |snapshot, index| {
            let example = index.example(wanted.track(snapshot)?)?;
            let similar = index.similar(&[example], &parameters.filter(index)?, count)?;
            Ok(Json(TrackList { total: None, tracks: with_distances(index, &similar) })
                .into_response())
        })
        .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Correction {
    labels: Vec<String>,
}

pub async fn correct(
    shared: State,
    Named(wanted, parameters): Named,
    body: Result<Json<Correction>, JsonRejection>,
) -> Answer {
    let Json(Correction { labels }) = body?;
    parameters.finish()?;
    if labels.is_empty() {
        return Err(Refusal::mistake("`labels` is empty; DELETE takes a correction back"));
    }
    change(shared, wanted, move |index, track| {
        let labels = labels.iter().map(|name| index.labels().find(name));
        index.correct(track, &labels.collect::<Result<Vec<_>, _>>()?)
    })
    .await
}

pub async fn clear(shared: State, Named(wanted, mut parameters): Named) -> Answer {
    let set: Option<String> = parameters.one("set")?;
    parameters.finish()?;
    change(shared, wanted, move |index, track| match set {
        Some(set) => index.clear_correction(track, index.labels().set(&set)?),
        None => index.correct(track, &[]),
    })
    .await
}

/// Answers with the track as it is afterwards.
async fn change(
    shared: State,
    wanted: Wanted,
    job: impl FnOnce(&Index, &Track) -> Result<(), LibraryError> + Send + 'static,
) -> Answer {
    let own = shared.0.clone();
    shared
        .files
        .run(move || {
            let (library, before) = (&own.library, own.library.snapshot());
            let track = wanted.track(&before)?;
            before.with_file(|index| job(index, &track))?;
            library.reload()?;
            let after = library.snapshot();
            after.read(|index| Ok(whole(index, &wanted.track(&after)?)))
        })
        .await
}
