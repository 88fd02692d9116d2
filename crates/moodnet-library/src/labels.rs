//! The label sets of an index's model, and a track's scores for them.

use std::ops::Range;

use moodnet::model::{Plane, argmax};
use moodnet::{Analysis, LabelKind, Model, Position};
use serde::{Deserialize, Serialize};

use crate::scores::{Packed, pack};
use crate::{LibraryError, Result};

/// Independent labels are rare, so a track has one from this score on.
const LIKELY: f32 = 0.3;
/// Where a correction puts a track on an axis that the model had the wrong way round.
const CORRECTED_DISTANCE: f32 = 0.5;
const MAX_NAMED_LABELS: usize = 12;

/// One label set.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct LabelSet {
    /// Such as `mood`.
    pub name: String,
    /// How its scores relate.
    pub kind: LabelKind,
    /// Its labels.
    pub classes: Vec<String>,
    plane: Option<Plane>,
}

impl LabelSet {
    /// Whether its labels are the four quadrants, which give valence and energy.
    pub fn has_quadrants(&self) -> bool {
        self.plane.is_some()
    }
}

/// A model's label sets, the main one first.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Labels(pub Vec<LabelSet>);

/// One label of one set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// Its set's place among the sets.
    pub set: usize,
    /// Its own place in that set.
    pub class: usize,
    kind: LabelKind,
    /// Its set's places among a track's scores.
    span: Range<usize>,
}

impl Label {
    /// Its score among a track's, or NaN.
    #[inline]
    pub(crate) fn score(&self, score_at: impl Fn(usize) -> f32) -> f32 {
        score_at(self.span.start + self.class)
    }

    /// Whether it is its set's best label or, in a set of independent ones, a likely one.
    pub(crate) fn fits(&self, score_at: impl Fn(usize) -> f32) -> bool {
        let own = self.score(&score_at);
        (self.kind == LabelKind::Many && own >= LIKELY)
            || self.span.clone().all(|place| score_at(place) <= own)
    }
}

/// What a track's row says of its mood.
pub(crate) struct Settled {
    pub mood: Option<(usize, f32)>,
    pub position: Position,
    pub scores: Option<Vec<u8>>,
    /// The model's own scores, if corrections have changed them. They are empty if it had none.
    pub opinion: Option<Vec<u8>>,
}

impl Labels {
    pub(crate) fn of(model: &Model) -> Self {
        let set = |head: &moodnet::model::Head| LabelSet {
            name: head.name.clone(),
            kind: head.kind,
            classes: head.classes.clone(),
            plane: head.plane.clone(),
        };
        Self(model.heads.iter().map(set).collect())
    }

    /// Each set with its places among a track's scores.
    pub fn spans(&self) -> impl Iterator<Item = (&LabelSet, Range<usize>)> {
        self.0
            .iter()
            .scan(0, |end, set| Some((set, std::mem::replace(end, *end + set.classes.len())..*end)))
    }

    /// The same for the sets of one label a track, or with `has_all` for every set.
    pub fn shown_spans(&self, has_all: bool) -> impl Iterator<Item = (&LabelSet, Range<usize>)> {
        self.spans().filter(move |(set, _)| has_all || set.kind == LabelKind::One)
    }

    pub(crate) fn score_count(&self) -> usize {
        self.0.iter().map(|set| set.classes.len()).sum()
    }

    /// The set of this name, in any letter case.
    pub fn set(&self, name: &str) -> Result<usize> {
        self.0.iter().position(|set| is_same(&set.name, name)).ok_or_else(|| {
            let names: Vec<&str> = self.0.iter().map(|set| set.name.as_str()).collect();
            LibraryError::Request(format!(
                "there is no label set `{name}`; the index has {}",
                names.join(", ")
            ))
        })
    }

    /// The label of this name in the first set that has one, or the one named `SET:LABEL`.
    pub fn find(&self, name: &str) -> Result<Label> {
        let in_set =
            name.split_once(':').and_then(|(set, class)| self.in_set(self.set(set).ok()?, class));
        in_set.or_else(|| (0..self.0.len()).find_map(|set| self.in_set(set, name))).ok_or_else(
            || {
                let describe = |set: &LabelSet| {
                    let more = if set.classes.len() > MAX_NAMED_LABELS { ", ..." } else { "" };
                    format!(
                        "\n  {}: {}{more}",
                        set.name,
                        set.classes[..set.classes.len().min(MAX_NAMED_LABELS)].join(", ")
                    )
                };
                let sets: String = self.0.iter().map(describe).collect();
                LibraryError::Request(format!(
                    "there is no label `{name}`; the index has these:{sets}"
                ))
            },
        )
    }

    pub(crate) fn in_set(&self, set: usize, name: &str) -> Option<Label> {
        let (own, span) = self.spans().nth(set)?;
        let class = own.classes.iter().position(|class| is_same(class, name))?;
        Some(Label { set, class, kind: own.kind, span })
    }

    /// The name of a [`Track::mood`](crate::Track::mood).
    pub fn mood_name(&self, (class, _): (usize, f32)) -> &str {
        self.0.first().and_then(|set| set.classes.get(class)).map_or("", String::as_str)
    }

    /// The middle of a label's quadrant, if it is one.
    pub(crate) fn quadrant(&self, label: &Label) -> Option<[f32; 2]> {
        let signs = [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]];
        self.0[label.set].plane.as_ref().and(signs.get(label.class).copied())
    }

    pub(crate) fn pack_analysis(&self, analysis: &Analysis) -> Vec<u8> {
        let scores = self.0.iter().flat_map(|set| {
            let found = analysis.labels.get(&set.name);
            set.classes.iter().map(move |class| found.map_or(f32::NAN, |label| label.scores[class]))
        });
        pack(scores)
    }

    /// Lets the corrections, each a set's name and a label's, overrule the model's packed scores.
    pub(crate) fn settle(&self, opinion: &[u8], corrections: &[(String, String)]) -> Settled {
        let (mut scores, mut position) = (Packed::new(opinion).to_vec(), Position::default());
        scores.resize(self.score_count(), f32::NAN);
        let mut is_corrected = false;
        for (index, (set, span)) in self.spans().enumerate() {
            let own = &mut scores[span];
            let mut place =
                set.plane.as_ref().filter(|_| !own[0].is_nan()).map(|plane| plane.locate(own));
            let correction = corrections
                .iter()
                .find(|(name, _)| set.kind == LabelKind::One && is_same(name, &set.name));
            if let Some(label) = correction.and_then(|(_, class)| self.in_set(index, class)) {
                own.iter_mut()
                    .enumerate()
                    .for_each(|(class, score)| *score = f32::from(class == label.class));
                let axis = |found: Option<f32>, sign: f32| {
                    found.filter(|found| found * sign > 0.0).or(Some(CORRECTED_DISTANCE * sign))
                };
                let Position { valence, energy } = place.unwrap_or_default();
                place = self.quadrant(&label).map(|[across, up]| Position {
                    valence: axis(valence, across),
                    energy: axis(energy, up),
                });
                is_corrected = true;
            }
            position = place.filter(|_| position.valence.is_none()).unwrap_or(position);
        }
        let main = &scores[..self.0.first().map_or(0, |set| set.classes.len())];
        Settled {
            mood: main
                .first()
                .filter(|score| !score.is_nan())
                .map(|_| (argmax(main), main[argmax(main)])),
            position,
            scores: (is_corrected || !opinion.is_empty()).then(|| pack(scores.iter().copied())),
            opinion: is_corrected.then(|| opinion.to_vec()),
        }
    }
}

fn is_same(left: &str, right: &str) -> bool {
    left.trim().to_lowercase() == right.trim().to_lowercase()
}
