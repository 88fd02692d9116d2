//! Songs that feel alike: near in their labels' scores first, and then in their sound.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use moodnet::LabelKind;
use moodnet::model::Scaler;
use ndarray::Array1;

use crate::query::folded;
use crate::shortlist::Shortlist;
use crate::{Example, Filter, Index, Labels, Result, SoundId, Track};

/// At least this many of the nearest by their labels are compared by their sound too.
const SHORTLIST: usize = 400;
/// The sound's share of a distance. The labels have the rest.
const SOUND_SHARE: f32 = 0.25;

/// What copies of a song share, in whichever format: the artist and title, or else the audio.
pub(crate) fn song_key(track: &Track) -> String {
    match track.details.artist.as_deref().zip(track.details.title.as_deref()) {
        Some((artist, title)) => [folded(artist), folded(title)].join("\n"),
        None => format!("{:?}", track.id),
    }
}

/// Measures how far other tracks' scores are from an example's.
struct Ruler {
    /// Each set's kind, its places, and the example's scores there.
    sets: Vec<(LabelKind, Range<usize>, Vec<f32>)>,
}

impl Ruler {
    fn new(labels: &Labels, example: &Track) -> Self {
        // Sets of one label a track say most in the fewest numbers.
        let has_one = labels.0.iter().any(|set| set.kind == LabelKind::One);
        let sets = labels.shown_spans(!has_one).map(|(set, span)| {
            (set.kind, span.clone(), span.map(|place| example.score_at(place)).collect())
        });
        Self { sets: sets.collect() }
    }

    /// The mean gap over the sets that both have. It stops once that must be over `far`.
    #[inline]
    fn apart(&self, score_at: impl Fn(usize) -> f32, far: f32) -> f32 {
        let (mut total, mut shared) = (0.0, 0.0);
        for (kind, span, own) in &self.sets {
            let pairs = own.iter().zip(span.clone().map(&score_at));
            let gap = if *kind == LabelKind::One {
                1.0 - pairs.map(|(own, other)| (own * other).sqrt()).sum::<f32>()
            } else {
                let share = |(own, other): (&f32, f32)| {
                    (own - other).abs() / (own.abs() + other.abs() + f32::EPSILON)
                };
                pairs.map(share).sum::<f32>() / span.len() as f32
            };
            if !gap.is_nan() {
                (total, shared) = (total + gap, shared + 1.0);
            }
            if total > far * self.sets.len() as f32 {
                break;
            }
        }
        total / shared
    }
}

impl Index {
    /// Up to `count` matching songs, each once and none of them an example, with their distance from
    /// the nearest example, which is from 0 to 1. The nearest come first.
    pub fn similar(
        &self,
        examples: &[Example],
        filter: &Filter,
        count: usize,
    ) -> Result<Vec<(Track, f32)>> {
        let rulers: Vec<Ruler> =
            examples.iter().map(|example| Ruler::new(&self.labels, &example.track)).collect();
        let room = SHORTLIST.max(count.saturating_mul(2)).div_ceil(examples.len().max(1));
        let mut shortlists = vec![Shortlist::new(room + examples.len()); examples.len()];
        let matches = self.matches(filter);
        matches.for_each_candidate(
            #[inline(always)]
            |candidate| {
                for (ruler, shortlist) in rulers.iter().zip(&mut shortlists) {
                    let apart = ruler.apart(|place| candidate.scores.at(place), shortlist.worst);
                    shortlist.offer(apart, candidate.sound);
                }
            },
        )?;
        let mut sounds: BTreeSet<SoundId> =
            shortlists.into_iter().flat_map(Shortlist::sounds).collect();
        sounds.retain(|sound| examples.iter().all(|example| example.track.id != Some(*sound)));
        let tracks = matches.tracks_of(sounds)?;

        // Or else each track's descriptors would take the file's lock anew.
        let _reading = self.database.unchecked_transaction()?;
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
            descriptors.as_ref().map(|row| scaler.deviations(row).collect::<Array1<f32>>())
        };
        let directions: Vec<_> =
            examples.iter().map(|example| direction(&example.descriptors)).collect();
        let distance = |(track, descriptors): (Track, Option<Vec<f32>>)| {
            let own = direction(&descriptors);
            let from = |(ruler, other): (&Ruler, &Option<Array1<f32>>)| {
                let cosine =
                    own.as_ref().zip(other.as_ref()).map_or(0.0, |(own, other)| cosine(own, other));
                let apart = ruler.apart(|place| track.score_at(place), f32::INFINITY);
                (1.0 - SOUND_SHARE) * apart.abs().sqrt() + SOUND_SHARE * (1.0 - cosine) / 2.0
            };
            let nearest = rulers.iter().zip(&directions).map(from).fold(1.0, f32::min);
            (track, nearest)
        };
        let mut found: Vec<(Track, f32)> = tracks.into_iter().zip(heard).map(distance).collect();
        found.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut seen: HashSet<String> =
            examples.iter().map(|example| song_key(&example.track)).collect();
        Ok(found
            .into_iter()
            .filter(|(track, _)| seen.insert(song_key(track)))
            .take(count)
            .collect())
    }
}

fn cosine(left: &Array1<f32>, right: &Array1<f32>) -> f32 {
    left.dot(right) / (left.dot(left) * right.dot(right)).sqrt().max(f32::EPSILON)
}
