//! Chooses and orders a playlist's tracks.

use std::collections::{HashMap, HashSet};

use moodnet::Position;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::query::{folded, wanted_score};
use crate::shortlist::Shortlist;
use crate::similar::song_key;
use crate::{Example, Filter, Index, Label, LibraryError, Result, Route, SoundId, Track};

/// The most that a playlist has.
pub const MAX_PLAYLIST_TRACKS: usize = 5000;
/// Each place is chosen from about this many tracks, so that artists can be spread.
const CHOICES: usize = 8;
const SMALLEST_POOL: usize = 400;
/// A journey keeps the tracks that are nearest to each of this many stretches of its way.
const STRETCHES: usize = 32;
/// How far out on the plane a journey starts and ends.
const REACH: f32 = 0.8;
/// To guess how many tracks a duration takes.
const SHORT_TRACK_SECONDS: f64 = 120.0;
/// What an artist costs for having played so many places ago, where a track that does not fit at all costs 1.
const RECENT_ARTIST_COSTS: [f32; 4] = [2.0, 0.5, 0.3, 0.2];
/// And for each time that they have played.
const REPEATED_ARTIST_COST: f32 = 0.05;
/// A drawn route gets this share of both, or else another artist would be fetched from far off it.
const VARIETY_ON_ROUTE: f32 = 0.04;

/// What a playlist is about, within the tracks that its filter takes.
pub enum Theme {
    /// The highest scores for the filter's labels. Without labels, as [`Self::Shuffled`] with the seed 0.
    Best,
    /// Any, drawn by this seed.
    Shuffled(u64),
    /// Songs that feel like these.
    Like(Vec<Example>),
    /// From one label to another, by even steps.
    Journey(Label, Label),
    /// Along a line on the plane of valence and energy, by even steps.
    Along(Route),
}

/// How long a playlist is, if there are enough tracks.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    /// So many tracks.
    Count(usize),
    /// As near to so many seconds as whole tracks come.
    Seconds(f64),
}

/// What tracks are chosen for.
enum Aim<'a> {
    Surest(&'a [Label]),
    Drawn(u64),
    /// On the plane of these two labels' scores, or else of valence and energy.
    Along(&'a Route, Option<[&'a Label; 2]>),
}

impl Aim<'_> {
    /// A track's [`Choice::cost`] and [`Choice::place`].
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "it runs for every track of the library")]
    fn judge(
        &self,
        sound: SoundId,
        position: Position,
        score_at: impl Fn(usize) -> f32,
    ) -> (f32, Option<f32>) {
        match self {
            Self::Surest(labels) => ((1.0 - wanted_score(labels, score_at)).clamp(0.0, 1.0), None),
            Self::Drawn(seed) => {
                let hash = xxh3_64_with_seed(&sound.0.to_le_bytes(), *seed);
                ((hash >> 32) as u32 as f32 / u32::MAX as f32, None)
            }
            Self::Along(route, axes) => {
                let (place, offset) = route.locate(match axes {
                    Some([from, to]) => [from.score(&score_at), to.score(&score_at)],
                    None => {
                        [position.valence.unwrap_or(f32::NAN), position.energy.unwrap_or(f32::NAN)]
                    }
                });
                (offset, Some(place))
            }
        }
    }
}

/// A track that may be chosen.
struct Choice {
    track: Track,
    /// How badly it fits, wherever it stands.
    cost: f32,
    /// Where it belongs on a journey, from 0 to 1.
    place: Option<f32>,
}

impl Index {
    /// No song comes twice, and an artist's tracks are kept apart where there are others.
    pub fn playlist(&self, theme: &Theme, filter: &Filter, length: Length) -> Result<Vec<Track>> {
        let count = match length {
            Length::Count(count @ 1..=MAX_PLAYLIST_TRACKS) => count,
            Length::Seconds(seconds @ 1.0..=MAX_SECONDS) => {
                (seconds / SHORT_TRACK_SECONDS).ceil() as usize
            }
            _ => {
                return Err(LibraryError::Request(format!(
                    "a playlist has 1 to {MAX_PLAYLIST_TRACKS} tracks, or lasts up to a week"
                )));
            }
        };
        let room = (CHOICES * count).clamp(SMALLEST_POOL, 2 * MAX_PLAYLIST_TRACKS);
        let choices = match theme {
            Theme::Best if !filter.labels.is_empty() => {
                self.choices(filter, room, &Aim::Surest(&filter.labels))?
            }
            Theme::Best => self.choices(filter, room, &Aim::Drawn(0))?,
            Theme::Shuffled(seed) => self.choices(filter, room, &Aim::Drawn(*seed))?,
            Theme::Like(examples) => {
                let similar = self.similar(examples, filter, room / 2)?.into_iter();
                similar.map(|(track, cost)| Choice { track, cost, place: None }).collect()
            }
            Theme::Journey(from, to) => {
                // Two quadrants lie on the plane. Any other labels span one of their own.
                let corners = self.labels.quadrant(from).zip(self.labels.quadrant(to));
                let ends = corners.map_or([[1.0, 0.0], [0.0, 1.0]], |(start, end)| {
                    [start, end].map(|corner| corner.map(|sign| REACH * sign))
                });
                let route = Route::through(&ends).filter(|_| from != to).ok_or_else(|| {
                    LibraryError::Request("a journey needs two different labels".into())
                })?;
                self.choices(
                    filter,
                    2 * room,
                    &Aim::Along(&route, corners.is_none().then_some([from, to])),
                )?
            }
            Theme::Along(route) => self.choices(filter, room, &Aim::Along(route, None))?,
        };
        let variety = if matches!(theme, Theme::Along(_)) { VARIETY_ON_ROUTE } else { 1.0 };
        Ok(arrange(choices, length, variety))
    }

    /// About `room` of the tracks that cost least, spread over their places if they have any.
    fn choices(&self, filter: &Filter, room: usize, aim: &Aim<'_>) -> Result<Vec<Choice>> {
        let (mut anywhere, mut stretches) =
            (Shortlist::new(room), vec![Shortlist::new(room.div_ceil(STRETCHES)); STRETCHES]);
        let matches = self.matches(filter);
        matches.for_each_candidate(
            #[inline(always)]
            |candidate| {
                let (cost, place) = aim
                    .judge(candidate.sound, candidate.position, |place| candidate.scores.at(place));
                anywhere.offer(cost, candidate.sound);
                if let Some(place) = place {
                    stretches[((place * STRETCHES as f32) as u32 as usize).min(STRETCHES - 1)]
                        .offer(cost, candidate.sound);
                }
            },
        )?;
        let sounds = anywhere.sounds().chain(stretches.into_iter().flat_map(Shortlist::sounds));
        let mut seen = HashSet::new();
        let choice = |track: Track| {
            let (cost, place) = aim.judge(track.id?, track.position, |place| track.score_at(place));
            Some(Choice { track, cost, place }).filter(|_| !cost.is_nan())
        };
        Ok(matches
            .tracks_of(sounds.filter(|sound| seen.insert(*sound)))?
            .into_iter()
            .filter_map(choice)
            .collect())
    }
}

const MAX_SECONDS: f64 = 7.0 * 24.0 * 3600.0;

/// Fills each place in turn with the track that costs least there. `variety` weighs the artists' costs.
fn arrange(mut choices: Vec<Choice>, length: Length, variety: f32) -> Vec<Track> {
    choices.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    let (mut songs, mut artists) = (HashSet::new(), HashMap::new());
    choices.retain(|choice| songs.insert(song_key(&choice.track)));
    // Without a tag, a folder is the best guess at an artist.
    let mut artist_of = |track: &Track| {
        let name = track.details.artist.as_deref().map_or_else(
            || format!("{}", track.path().with_file_name("").display()),
            |artist| folded(artist).into(),
        );
        let next = artists.len();
        *artists.entry(name).or_insert(next)
    };
    let mut left: Vec<(usize, Choice)> =
        choices.into_iter().map(|choice| (artist_of(&choice.track), choice)).collect();
    let (mut played, mut playlist) = (vec![(0.0, None::<usize>); artists.len()], Vec::new());
    let (size, total): (fn(&Track) -> f64, _) = match length {
        Length::Count(count) => (|_| 1.0, count as f64),
        Length::Seconds(seconds) => (|track| track.duration.unwrap_or(0.0), seconds),
    };
    // A journey through few tracks must still arrive.
    let (total, mut done) =
        (total.min(left.iter().map(|(_, choice)| size(&choice.track)).sum()), 0.0);
    while playlist.len() < MAX_PLAYLIST_TRACKS {
        let cost = |(artist, choice): &(usize, Choice)| {
            let (repeats, last) = played[*artist];
            let recent = last
                .and_then(|last| RECENT_ARTIST_COSTS.get(playlist.len() - last - 1))
                .unwrap_or(&0.0);
            let due = (done / (total - size(&choice.track)).max(f64::EPSILON)).min(1.0) as f32;
            let fit =
                choice.place.map_or(choice.cost, |place| choice.cost + 2.0 * (place - due).abs());
            fit + variety * (recent + repeats * REPEATED_ARTIST_COST)
        };
        // A track may run past the end only if that comes nearer to it than stopping would.
        let fitting = left
            .iter()
            .enumerate()
            .filter(|(_, (_, choice))| size(&choice.track) < 2.0 * (total - done));
        let Some((_, best)) =
            fitting.map(|(index, choice)| (cost(choice), index)).min_by(|a, b| a.0.total_cmp(&b.0))
        else {
            break;
        };
        let (artist, choice) = left.swap_remove(best);
        played[artist] = (played[artist].0 + 1.0, Some(playlist.len()));
        done += size(&choice.track);
        playlist.push(choice.track);
    }
    playlist
}
