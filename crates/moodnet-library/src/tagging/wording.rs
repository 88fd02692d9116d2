//! What is written into which field, and how moodnet's part of a shared field is marked.

use moodnet::LabelKind;

use crate::tags::Field;
use crate::{Labels, LibraryError, Result, Track};

const OPENING: &str = "[moodnet: ";
const GENRE_MARK: &str = "mood:";
const SEPARATORS: [char; 3] = [';', '/', ','];
const JOINT: &str = "; ";
/// Of a set of independent labels.
const MAX_LABELS: usize = 3;

/// A number that may be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// From negative to positive.
    Valence,
    /// From calm to energetic.
    Energy,
}

/// What tags say.
#[derive(Clone, Debug)]
pub struct TagOptions {
    /// Where the labels go. In a comment or grouping, the numbers go with them.
    pub field: Field,
    /// The label sets. With none, the main one.
    pub sets: Vec<String>,
    /// The numbers, which otherwise go into `VALENCE` and `ENERGY`.
    pub axes: Vec<Axis>,
    /// Whether they are whole numbers from 1 to 10, and not from -1 to 1.
    pub is_out_of_ten: bool,
    /// No label with a lower score is written.
    pub min_score: f32,
    /// Whether a value that moodnet did not write is replaced.
    pub overwrites: bool,
}

impl Default for TagOptions {
    fn default() -> Self {
        Self {
            field: Field::Mood,
            sets: Vec::new(),
            axes: Vec::new(),
            is_out_of_ten: false,
            min_score: 0.5,
            overwrites: false,
        }
    }
}

/// Without the characters at which servers part values, or that would end the mark.
pub fn tag_safe(label: &str) -> String {
    label
        .split(|letter: char| "/,;[]".contains(letter) || letter.is_control())
        .map(str::trim)
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

impl Axis {
    fn name(self) -> &'static str {
        match self {
            Self::Valence => "valence",
            Self::Energy => "energy",
        }
    }

    fn field(self) -> Field {
        Field::Custom(self.name().to_uppercase())
    }
}

impl TagOptions {
    /// Fails if a number's own field is to hold the labels.
    pub(super) fn check(&self) -> Result<()> {
        match self.axes.iter().find(|axis| axis.field() == self.field) {
            Some(axis) => Err(LibraryError::Request(format!(
                "the labels and the {} cannot share a field; choose another for the labels",
                axis.name()
            ))),
            None => Ok(()),
        }
    }

    /// The track's labels that are sure enough.
    pub(super) fn labels(&self, track: &Track, labels: &Labels) -> Result<Vec<String>> {
        let sets = if self.sets.is_empty() {
            Ok(vec![0])
        } else {
            self.sets.iter().map(|name| labels.set(name)).collect()
        };
        let mut found = Vec::new();
        for (set, span) in sets?.into_iter().filter_map(|set| labels.spans().nth(set)) {
            let scores = set.classes.iter().zip(track.scores.get(span).unwrap_or_default());
            let mut sure: Vec<_> = scores.filter(|(_, score)| **score >= self.min_score).collect();
            sure.sort_by(|a, b| b.1.total_cmp(a.1));
            sure.truncate(match set.kind {
                LabelKind::One => 1,
                LabelKind::Many => MAX_LABELS,
                LabelKind::Number => 0,
            });
            for name in sure.into_iter().map(|(name, _)| tag_safe(name)) {
                found.extend((!found.contains(&name)).then_some(name));
            }
        }
        Ok(found)
    }

    /// Each field, with moodnet's words for it. `own` gives a field's value if moodnet wrote it: such a number
    /// is kept up to date, in its scale, so that it never contradicts the mood.
    pub(super) fn fields(
        &self,
        track: &Track,
        mut labels: Vec<String>,
        own: impl Fn(&Field) -> Option<String>,
    ) -> Vec<(Field, Vec<String>)> {
        let mut fields = Vec::new();
        for (axis, value) in
            [(Axis::Valence, track.position.valence), (Axis::Energy, track.position.energy)]
        {
            let text = |is_out_of_ten: bool| {
                value.map(|value| {
                    if is_out_of_ten {
                        (5.0 * value + 6.0).floor().clamp(1.0, 10.0).to_string()
                    } else {
                        format!("{value:.2}")
                    }
                })
            };
            let (field, is_asked) = (axis.field(), self.axes.contains(&axis));
            let name = axis.name();
            let mut scale = is_asked.then_some(self.is_out_of_ten);
            if matches!(self.field, Field::Comment | Field::Grouping) {
                labels.extend(scale.take().and_then(text).map(|text| format!("{name} {text}")));
            }
            if let Some(scale) = scale
                .or_else(|| own(&field).map(|value| !value.contains('.')))
                .filter(|_| field != self.field)
            {
                fields.push((field, Vec::from_iter(text(scale))));
            }
        }
        fields.insert(0, (self.field.clone(), labels));
        fields
    }
}

/// Whether the user's values and moodnet's stand side by side in it.
pub fn is_shared(field: &Field) -> bool {
    matches!(field, Field::Comment | Field::Grouping | Field::Genre)
}

/// A shared field's values without moodnet's part. `added` has the values that moodnet wrote, because a genre's
/// mark is one that people use too.
pub fn users_part(field: &Field, values: &[String], added: &[String]) -> Vec<String> {
    let own = |value: &String| match field {
        Field::Genre => without(value, |genre| added.iter().any(|own| own == genre)),
        _ => Some(
            match value
                .split_once(OPENING)
                .and_then(|(before, rest)| Some((before, rest.split_once(']')?.1)))
            {
                Some(("", after)) => after.strip_prefix(' ').unwrap_or(after).to_owned(),
                Some((before, after)) => {
                    format!("{}{after}", before.strip_suffix(' ').unwrap_or(before))
                }
                None => value.clone(),
            },
        ),
    };
    values.iter().filter_map(own).filter(|value| !value.is_empty()).collect()
}

/// Genres without any that are marked as moods.
pub fn without_marks(genres: &str) -> Option<String> {
    without(genres, |genre| genre.starts_with(GENRE_MARK))
}

/// Another tagger may have joined several genres into one value.
fn without(genres: &str, is_mark: impl Fn(&str) -> bool) -> Option<String> {
    let starts = [0].into_iter().chain(genres.match_indices(SEPARATORS).map(|(start, _)| start));
    let ends = starts.clone().skip(1).chain([genres.len()]);
    let pieces = starts.zip(ends).map(|(start, end)| &genres[start..end]);
    let own: String =
        pieces.filter(|piece| !is_mark(piece.trim_start_matches(SEPARATORS).trim())).collect();
    let own = if genres.starts_with(&own) {
        &own
    } else {
        own.trim_start_matches(SEPARATORS).trim_start()
    };
    Some(own.to_owned()).filter(|own| !own.is_empty())
}

/// A field's values with these words, after the user's own if it is shared.
pub fn with_words(field: &Field, mut users: Vec<String>, words: &[String]) -> Vec<String> {
    match field {
        _ if words.is_empty() => {}
        Field::Genre => {
            let genres = words.iter().map(|word| format!("{GENRE_MARK}{word}"));
            users.extend(genres.filter(|genre| !users.contains(genre)).collect::<Vec<_>>());
        }
        Field::Comment | Field::Grouping => {
            let mark = format!("{OPENING}{}]", words.join(JOINT));
            match users.first_mut() {
                Some(first) => *first = format!("{first} {mark}"),
                None => users.push(mark),
            }
        }
        Field::Mood | Field::Custom(_) => users = vec![words.join(JOINT)],
    }
    users
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_users_part_comes_back_as_it_was(users in prop::collection::vec("[ a-c\\[\\]:\n]{1,9}", 0..3), label in "\\PC{1,9}") {
            for field in [Field::Comment, Field::Genre] {
                let marked = with_words(&field, users.clone(), &[tag_safe(&label), "energy 7".into()]);
                prop_assert_eq!(&users_part(&field, &marked, &marked[users.len()..]), &users);
            }
        }
    }
}
