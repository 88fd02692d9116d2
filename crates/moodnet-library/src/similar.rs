//! Songs that feel alike: near in their labels' scores first, and then in their sound.

use std::collections::BTreeSet;
use std::path::Path;

use moodnet::model::Scaler;
use moodnet::{Error, LabelKind, Model};

use crate::index::load_feature;
use crate::labels::{score_at, unpack};
use crate::paths::file_key;
use crate::query::folded;
use crate::scan::descriptors_kind;
use crate::stamp::Stamp;
use crate::{Filter, Index, Result, SoundId, Track};

/// At least this many of the nearest by their labels are compared by their sound too.
const SHORTLIST: usize = 400;
/// The sound's share of a distance. The labels have the rest.
const SOUND_SHARE: f32 = 0.25;

/// A song that others are compared with.
#[derive(Clone, Debug)]
pub struct Example {
    track: Track,
    descriptors: Option<Vec<f32>>,
}

/// The sounds with the lowest costs so far, each once.
#[derive(Clone)]
pub(crate) struct Shortlist {
    room: usize,
    entries: BTreeSet<(u32, SoundId)>,
    worst: u32,
}

impl Shortlist {
    pub fn new(room: usize) -> Self {
        Self { room, entries: BTreeSet::new(), worst: u32::MAX }
    }

    /// The bits of costs that are not negative are in their order.
    pub fn offer(&mut self, cost: f32, sound: SoundId) {
        let cost = if cost > 0.0 {
            cost.to_bits()
        } else if cost.is_nan() {
            return;
        } else {
            0
        };
        if cost < self.worst && self.entries.insert((cost, sound)) && self.entries.len() > self.room
        {
            self.worst = self.entries.pop_last().map_or(u32::MAX, |(cost, _)| cost);
        }
    }

    pub fn sounds(self) -> impl Iterator<Item = SoundId> {
        self.entries.into_iter().map(|(_, sound)| sound)
    }
}

/// What copies of a song share, in whichever format: the artist and title, or else the audio.
pub(crate) fn song_key(track: &Track) -> String {
    match track.details.artist.as_deref().zip(track.details.title.as_deref()) {
        Some((artist, title)) => format!("{}\n{}", folded(artist), folded(title)),
        None => format!("{:?}", track.id),
    }
}

impl Index {
    /// The track of a file that has not changed since its scan. `part` picks one of a cue sheet's tracks.
    pub fn track(&self, file: &Path, part: Option<u32>) -> Result<Option<Track>> {
        let ([folder, name], mut tracks) = (file_key(&self.locate_file(file)?), Vec::new());
        self.select(
            &Filter::default().with_any_status(),
            "AND folder = ? AND name = ?",
            [&folder, &name],
            false,
            |track| {
                tracks.push(track);
                Ok::<_, crate::LibraryError>(())
            },
        )?;
        let is_current = |metadata| {
            Ok::<_, crate::LibraryError>(
                self.file_state(&[folder, name])?
                    .is_some_and(|state| state.stamp.seems_to_hold(Stamp::of(&metadata))),
            )
        };
        if tracks.is_empty() || !file.metadata().map_or(Ok(true), is_current)? {
            return Ok(None);
        }
        Ok(Some(one_of(tracks, |track| track.part, file, part)?))
    }

    /// A track of the index as an example.
    pub fn example(&self, track: Track) -> Result<Example> {
        if track.scores.is_empty() {
            let cause =
                track.error.clone().unwrap_or(format!("its status is {}", track.status.name()));
            return Err(
                Error::file(&track.path(), format!("it has no mood to go by: {cause}")).into()
            );
        }
        Ok(Example { descriptors: self.descriptors(&track)?, track })
    }

    /// Any file as an example, scored by the index's model. It is not added to the index.
    pub fn analyse_example(
        &self,
        model: &Model,
        file: &Path,
        part: Option<u32>,
    ) -> Result<Example> {
        self.check_model(model)?;
        let finding =
            one_of(self.examine_alone(model, file)?, |finding| finding.track.part, file, part)?;
        let scores =
            unpack(&finding.settled(&self.database, &self.labels)?.scores.unwrap_or_default());
        let mut example =
            self.example(Track { scores, path: crate::paths::bytes_of(file), ..finding.track })?;
        let summary = finding.features.into_iter().find(|(kind, _)| *kind == descriptors_kind());
        example.descriptors =
            example.descriptors.or(summary.map(|(_, summary)| summary[1..].to_vec()));
        Ok(example)
    }

    fn descriptors(&self, track: &Track) -> Result<Option<Vec<f32>>> {
        let summary = track
            .id
            .map_or(Ok(None), |sound| load_feature(&self.database, sound, &descriptors_kind()))?;
        Ok(summary
            .filter(|summary| summary.len() == 1 + moodnet_audio::DESCRIPTOR_COUNT)
            .map(|mut summary| summary.split_off(1)))
    }

    /// Up to `count` matching songs, each once and none of them an example, with their distance from
    /// the nearest example, which is from 0 to 1. The nearest come first.
    pub fn similar(
        &self,
        examples: &[Example],
        filter: &Filter,
        count: usize,
    ) -> Result<Vec<(Track, f32)>> {
        // Sets of one label a track say most in the fewest numbers.
        let has_one = self.labels.0.iter().any(|set| set.kind == LabelKind::One);
        let sets: Vec<_> = self.labels.shown_spans(!has_one).collect();
        let apart = |example: &Example, score: &dyn Fn(usize) -> f32| {
            let (mut total, mut shared) = (0.0, 0_u8);
            for (set, span) in &sets {
                let pairs = span.clone().map(|place| (example.track.scores[place], score(place)));
                let gap = match set.kind {
                    LabelKind::One => {
                        1.0 - pairs.map(|(own, other)| (own * other).sqrt()).sum::<f32>()
                    }
                    _ => {
                        pairs
                            .map(|(own, other)| {
                                (own - other).abs() / (own.abs() + other.abs() + f32::EPSILON)
                            })
                            .sum::<f32>()
                            / span.len() as f32
                    }
                };
                if !gap.is_nan() {
                    (total, shared) = (total + gap, shared.saturating_add(1));
                }
            }
            total / f32::from(shared)
        };
        let mut shortlists = vec![
            Shortlist::new(
                SHORTLIST.max(count.saturating_mul(2)).div_ceil(examples.len().max(1))
                    + examples.len()
            );
            examples.len()
        ];
        self.for_each_candidate(filter, |candidate| {
            for (example, shortlist) in examples.iter().zip(&mut shortlists) {
                shortlist.offer(
                    apart(example, &|place| score_at(candidate.scores, place)),
                    candidate.sound,
                );
            }
        })?;
        let mut sounds: BTreeSet<SoundId> =
            shortlists.into_iter().flat_map(Shortlist::sounds).collect();
        sounds.retain(|sound| examples.iter().all(|example| example.track.id != Some(*sound)));
        let tracks = self.tracks_of(filter, sounds)?;

        let heard =
            tracks.iter().map(|track| self.descriptors(track)).collect::<Result<Vec<_>>>()?;
        let rows: Vec<&[f32]> = heard
            .iter()
            .chain(examples.iter().map(|example| &example.descriptors))
            .flatten()
            .map(Vec::as_slice)
            .collect();
        let scaler = Scaler::fit(&rows, moodnet_audio::DESCRIPTOR_COUNT);
        let direction = |descriptors: &Option<Vec<f32>>| {
            descriptors.as_ref().map(|row| scaler.deviations(row).collect::<Vec<f32>>())
        };
        let directions: Vec<_> =
            examples.iter().map(|example| direction(&example.descriptors)).collect();
        let distance = |(track, descriptors): (Track, Option<Vec<f32>>)| {
            let own = direction(&descriptors);
            let from = |(example, other): (&Example, &Option<Vec<f32>>)| {
                let cosine =
                    own.as_ref().zip(other.as_ref()).map_or(0.0, |(own, other)| cosine(own, other));
                (1.0 - SOUND_SHARE) * apart(example, &|place| track.scores[place]).abs().sqrt()
                    + SOUND_SHARE * (1.0 - cosine) / 2.0
            };
            let nearest = examples.iter().zip(&directions).map(from).fold(1.0, f32::min);
            (track, nearest)
        };
        let mut found: Vec<(Track, f32)> = tracks.into_iter().zip(heard).map(distance).collect();
        found.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut seen: BTreeSet<String> =
            examples.iter().map(|example| song_key(&example.track)).collect();
        Ok(found
            .into_iter()
            .filter(|(track, _)| seen.insert(song_key(track)))
            .take(count)
            .collect())
    }
}

fn cosine(left: &[f32], right: &[f32]) -> f32 {
    let dot = |left: &[f32], right: &[f32]| {
        left.iter().zip(right).map(|(left, right)| left * right).sum::<f32>()
    };
    dot(left, right) / (dot(left, left) * dot(right, right)).sqrt().max(f32::EPSILON)
}

fn one_of<T>(
    all: Vec<T>,
    part_of: impl Fn(&T) -> u32,
    file: &Path,
    part: Option<u32>,
) -> Result<T> {
    let cause = match (all.len(), part) {
        (1, _) => "it has no cue sheet, and so takes no --track".into(),
        (count, _) => format!("its cue sheet has {count} tracks; choose one with --track N"),
    };
    Ok(all
        .into_iter()
        .find(|one| part_of(one) == part.unwrap_or(0))
        .ok_or_else(|| Error::file(file, cause))?)
}
