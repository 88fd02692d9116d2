//! A catalog gives what the SQL gives.

use std::sync::Arc;

use moodnet::Model;
use moodnet_lyrics::Details;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Catalog;
use crate::index::{FileState, Finding};
use crate::scores::pack;
use crate::{
    Criterion, Filter, Index, Labels, Length, Page, Sort, SoundId, Theme, Track, TrackStatus,
};

const TRACKS: u64 = 1500;
const NAMES: [&str; 8] = ["Björk", "bjork", "The Band", "the band", "", "Ab", "ba", "東京"];

/// Tracks of every status, with ties, copies and absent fields.
fn library() -> Index {
    let mut index = Index::empty().unwrap();
    index.labels = Labels::of(Model::builtin());
    index.set("labels", &serde_json::to_string(&index.labels).unwrap()).unwrap();
    for number in 0..TRACKS {
        let draw = |field: u64, count| xxh3_64_with_seed(&number.to_le_bytes(), field) % count;
        let pick = |field, texts: &[&str]| {
            texts.get(draw(field, texts.len() as u64 + 1) as usize).map(|text| (*text).to_owned())
        };
        let details = Details {
            title: pick(0, &NAMES).map(|name| format!("{name} {}", draw(1, 900))),
            artist: pick(2, &NAMES),
            album: pick(3, &NAMES),
            genre: pick(4, &NAMES),
            year: Some(1990 + draw(5, 9) as u16).filter(|year| *year > 1990),
            bpm: Some(120.0 + draw(6, 9) as f32 / 2.0).filter(|bpm| *bpm > 120.0),
            key: pick(7, &["Am", "8A", "C", "odd"]),
        };
        let status = TrackStatus::ALL[(draw(8, 40) as usize).saturating_sub(35)];
        let scores = (0..index.labels.score_count() as u64)
            .map(|place| draw(100 + place, 12) as f32 / 24.0)
            .filter(|_| status == TrackStatus::Ok);
        let track = Track {
            id: Some(SoundId(draw(9, 3 * TRACKS))).filter(|_| status != TrackStatus::Error),
            duration: Some(100.0 + draw(10, 50) as f64),
            has_lyrics: draw(11, 2) == 0,
            language: pick(12, &["eng", "spa"]),
            status,
            details,
            ..Track::default()
        };
        let key = [format!("/{}/", draw(13, 30)), format!("song {number}.mp3")].map(Vec::from);
        let finding = Finding { track, opinion: pack(scores), ..Finding::default() };
        finding.store(&index.database, &index.labels, &key, FileState::default()).unwrap();
    }
    index.database.execute("UPDATE tracks SET is_present = sound % 20 IS NOT 0", []).unwrap();
    for track in index.tracks(&Filter::default(), &Page::default()).unwrap().iter().step_by(25) {
        index.correct(track, &[index.labels.find("sad").unwrap()]).unwrap();
    }
    index
}

fn wishes() -> impl Strategy<Value = Vec<((Criterion, &'static str), bool)>> {
    let values = |criterion| match criterion {
        Criterion::Mood => &["happy", "sad,relaxed", "wistful", "carefree"][..],
        Criterion::Score => &["0.25", "..0.375"],
        Criterion::Valence | Criterion::Energy => &["0..", "-0.5..0.5"],
        Criterion::Region => &["-1,-1,1,0,0,1"],
        Criterion::Year => &["1993", "1992..1996"],
        Criterion::Bpm => &["122", "121.."],
        Criterion::Key => &["Am", "C,1m"],
        Criterion::Language => &["eng"],
        Criterion::Status => &["all", "ok,missing", "silent"],
        Criterion::Lyrics | Criterion::Corrected => &["-"],
        _ => &["BJÖRK", "band the", "b", "ab", "bb", "", "京 1", "song 1"],
    };
    let all =
        Criterion::ALL.into_iter().flat_map(|own| values(own).iter().map(move |text| (own, *text)));
    prop::collection::vec((select(all.collect::<Vec<_>>()), any::<bool>()), 0..4)
}

#[test]
fn any_query_gives_the_same_from_memory_as_from_the_file() {
    let (stored, mut held) = (library(), library());
    held.catalog = Some(Arc::new(Catalog::load(&held).unwrap()));
    let example = stored.tracks(&Filter::default(), &Page::default()).unwrap().remove(7);
    let themes = [
        Theme::Best,
        Theme::Like(vec![stored.example(example).unwrap()]),
        Theme::Along("-1,0,0,1,1,0".parse().unwrap()),
    ];
    let limits = prop::option::weighted(0.8, 0..60_usize);
    let pages = (select(Sort::names().collect::<Vec<_>>()), any::<bool>(), 0..40_usize, limits);
    let config = Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let check =
        |(wishes, (sort, is_reversed, offset, limit), theme): (Vec<_>, (&str, _, _, _), usize)| {
            let mut filter = Filter::default();
            for ((criterion, value), is_negated) in wishes {
                let values = Vec::from_iter(Some(String::from(value)).filter(|_| value != "-"));
                filter.require(&stored, criterion, &values, is_negated).unwrap();
            }
            let page =
                Page { sort: sort.parse().unwrap(), is_reversed, offset, limit, is_brief: false };
            let [expected, found] = [&stored, &held].map(|index| {
                let playlist = index.playlist(&themes[theme], &filter, Length::Count(5)).unwrap();
                let tracks = [index.tracks(&filter, &page).unwrap(), playlist].concat();
                let count = index.matches(&filter).count().unwrap();
                (count, tracks.iter().map(|track| format!("{track:?}")).collect::<Vec<_>>())
            });
            prop_assert!(expected == found);
            Ok(())
        };
    TestRunner::new(config).run(&(wishes(), pages, 0..themes.len()), check).unwrap();
}
