//! Which tracks a query takes.

use std::path::Path;
use std::sync::Arc;

use super::condition::{Condition, Test};
use super::text::{folded, wheel_place};
use crate::column::Column;
use crate::paths::{file_key, folder_key};
use crate::shapes::{MAX_SHAPE_POINTS, Region};
use crate::{Index, Label, LibraryError, Result, TrackStatus};

/// Each value of a filter, and each word of a search, is a pass over the library.
const MAX_TESTS: usize = 500;

/// Something that tracks are chosen by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    /// A label of any set.
    Mood,
    /// A range of the wanted labels' highest score, or else of the mood's. One number is the lowest.
    Score,
    /// A range, such as `-1..0` or `0.5..`.
    Valence,
    /// Likewise.
    Energy,
    /// A polygon, as its corners' valence and energy in turn.
    Region,
    /// Words that are each in the title, artist or album, or in the name of a file that lacks those tags.
    Search,
    /// Text that it holds, in any letter case and with or without accents.
    Artist,
    /// Likewise.
    Album,
    /// Likewise.
    Title,
    /// Likewise.
    Genre,
    /// A year or a range.
    Year,
    /// The tempo in the tags, or a range.
    Bpm,
    /// The key in the tags, as `Am`, `8A` or `1m`.
    Key,
    /// The lyrics' ISO 639-3 code, or its English name.
    Language,
    /// Having lyrics. It takes no value.
    Lyrics,
    /// Having a correction. It takes no value.
    Corrected,
    /// A [`TrackStatus::name`], or `all`. Without this, a query takes the tracks that are there and have scores.
    Status,
}

impl Criterion {
    /// Every one.
    pub const ALL: [Self; 17] = [
        Self::Mood,
        Self::Score,
        Self::Valence,
        Self::Energy,
        Self::Region,
        Self::Search,
        Self::Artist,
        Self::Album,
        Self::Title,
        Self::Genre,
        Self::Year,
        Self::Bpm,
        Self::Key,
        Self::Language,
        Self::Lyrics,
        Self::Corrected,
        Self::Status,
    ];

    /// The name of its option.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// An option's name and its opposite's, each with whether it is negated.
    pub fn twins(name: &str) -> [(String, bool); 2] {
        [(name.to_owned(), false), (format!("not-{name}"), true)]
    }

    /// Whether it takes no value.
    pub fn is_flag(self) -> bool {
        matches!(self, Self::Lyrics | Self::Corrected)
    }

    /// The error says what is wanted.
    fn test(self, value: &str) -> std::result::Result<Test, String> {
        let within = |column| Ok(Test::Within(column, range(self, value)?));
        let contains = |column| Ok(Test::Contains(vec![column], vec![folded(value).into()]));
        match self {
            Self::Score => Ok(Test::Score(range(self, value)?)),
            Self::Valence => within(Column::Valence),
            Self::Energy => within(Column::Energy),
            Self::Year => within(Column::Year),
            Self::Bpm => within(Column::Bpm),
            Self::Artist => contains(Column::Artist),
            Self::Album => contains(Column::Album),
            Self::Title => contains(Column::Title),
            Self::Genre => contains(Column::Genre),
            Self::Region => {
                Region::parse(value).map(|region| Test::Inside(region.into())).ok_or(format!(
                    "the valence and energy of 3 to {MAX_SHAPE_POINTS} corners, such as 0,0,1,0,1,1"
                ))
            }
            Self::Search => {
                // "Artist - Title" finds the song.
                let words = folded(value);
                let words = words.split_whitespace().filter(|word| *word != "-").map(String::from);
                Ok(Test::Contains(Column::SEARCHED.into(), words.collect()))
            }
            Self::Key => {
                let wanted = wheel_place(value).ok_or("a key such as Am, 8A or 1m")?;
                let test = move |key: &[u8]| {
                    str::from_utf8(key).ok().and_then(wheel_place) == Some(wanted)
                };
                Ok(Test::Text(Column::Key, Arc::new(test)))
            }
            Self::Language => {
                let code = moodnet_lyrics::Language::code_of(value)
                    .ok_or("a language such as eng or English")?;
                Ok(Test::Text(Column::Language, Arc::new(move |own| own == code.as_bytes())))
            }
            Self::Status if value.eq_ignore_ascii_case("all") => {
                Ok(Test::Within(Column::Status, [0.0, f64::MAX]))
            }
            Self::Status => {
                let status = TrackStatus::ALL
                    .iter()
                    .position(|status| status.name().eq_ignore_ascii_case(value));
                let status =
                    status.ok_or("ok, silent, too-short, error, pending, missing or all")?;
                Ok(Test::equals(Column::Status, status))
            }
            Self::Mood | Self::Lyrics | Self::Corrected => Err("no value".into()),
        }
    }
}

/// Conditions that must all hold.
#[derive(Clone, Default)]
pub struct Filter {
    pub(crate) conditions: Vec<Condition>,
    /// The labels that are asked for.
    pub(crate) labels: Vec<Label>,
    /// Without one, it takes only the tracks that are there and have a mood.
    pub(crate) has_status: bool,
    /// What was asked, for a smart playlist. A path has no criterion.
    pub(crate) wishes: Vec<(Option<Criterion>, Vec<String>, bool)>,
}

impl Filter {
    /// Takes only tracks that match one of the values or, if it `is_negated`, none of them. A track
    /// that lacks the field matches nothing.
    pub fn require(
        &mut self,
        index: &Index,
        criterion: Criterion,
        values: &[String],
        is_negated: bool,
    ) -> Result<()> {
        use Criterion::{Corrected, Key, Language, Lyrics, Mood, Status, Year};
        let is_list = matches!(criterion, Mood | Year | Key | Language | Status);
        let values =
            values.iter().flat_map(|value| value.split(move |letter| is_list && letter == ','));
        let values: Vec<String> = values.map(|value| value.trim().to_owned()).collect();
        let mut choices = match criterion {
            Lyrics => vec![Test::equals(Column::HasLyrics, 1)],
            Corrected => vec![Test::equals(Column::IsCorrected, 1)],
            _ => Vec::new(),
        };
        for value in &values {
            choices.push(if criterion == Mood {
                let label = index.labels.find(value)?;
                self.labels.extend((!is_negated).then(|| label.clone()));
                if label.set == 0 && index.labels.0[0].kind == moodnet::LabelKind::One {
                    Test::equals(Column::Mood, label.class)
                } else {
                    Test::Label(label)
                }
            } else {
                criterion.test(value).map_err(|wanted| {
                    let name = criterion.name();
                    LibraryError::Request(format!("--{name} takes {wanted}, and not `{value}`"))
                })?
            });
        }
        self.has_status |= criterion == Status;
        self.conditions.push(Condition { choices, is_negated });
        let cost =
            |test: &Test| if let Test::Contains(_, words) = test { words.len().max(1) } else { 1 };
        if self.conditions.iter().flat_map(|own| &own.choices).map(cost).sum::<usize>() > MAX_TESTS
        {
            let cause = format!("the filters have over {MAX_TESTS} values and words");
            return Err(LibraryError::Request(cause));
        }
        self.wishes.push((Some(criterion), values, is_negated));
        Ok(())
    }

    /// The same for tracks in any of these folders, or of these files.
    pub fn require_paths(
        &mut self,
        index: &Index,
        paths: &[impl AsRef<Path>],
        is_negated: bool,
    ) -> Result<()> {
        let (mut folders, mut files) = (Vec::new(), std::collections::BTreeSet::new());
        for path in paths.iter().map(AsRef::as_ref) {
            let [folder, name] = file_key(&index.locate_file(path)?);
            let as_folder = folder_key(&index.locate_folder(path)?);
            let sql = "SELECT EXISTS (SELECT * FROM tracks WHERE folder = ? AND name = ?),
                EXISTS (SELECT * FROM tracks WHERE folder >= ?3 AND folder < CAST(?3 || x'ff' AS BLOB))";
            match index
                .database
                .query_row(sql, [&folder, &name, &as_folder], |row| row.try_into())?
            {
                (true, _) => _ = files.insert([folder, name].concat()),
                (false, true) => folders.push(as_folder),
                (false, false) => {
                    return Err(moodnet::Error::file(
                        path,
                        "the index has no such file or folder; scan it first",
                    )
                    .into());
                }
            }
        }
        let choice = Test::Path(Arc::new(move |folder, name| {
            folders.iter().any(|above| folder.starts_with(above))
                || (!files.is_empty() && files.contains(&[folder, name].concat()))
        }));
        self.conditions.push(Condition { choices: vec![choice], is_negated });
        self.wishes.push((None, Vec::new(), is_negated));
        Ok(())
    }

    /// Also for tracks without a mood, and missing ones.
    pub(crate) fn with_any_status(&self) -> Self {
        Self { has_status: true, ..self.clone() }
    }
}

/// Both ends count. The error says what is wanted.
pub fn range(criterion: Criterion, text: &str) -> std::result::Result<[f64; 2], &'static str> {
    const FAR: f64 = 1e9;
    let (limits, wanted) = match criterion {
        Criterion::Score => {
            (0.0..=1.0, "a lowest score such as 0.6, or a range from 0 to 1 such as ..0.4")
        }
        Criterion::Valence | Criterion::Energy => {
            (-1.0..=1.0, "a range from -1 to 1 such as 0.5.. or -1..0")
        }
        Criterion::Year => (0.0..=9999.0, "a year, or a range such as 1990..1999"),
        _ => (0.0..=9999.0, "a number, or a range such as 120..128"),
    };
    let number = |text: &str| {
        text.trim().parse().ok().filter(|number| limits.contains(number)).ok_or(wanted)
    };
    let end = |text: &str, open: f64| if text.trim().is_empty() { Ok(open) } else { number(text) };
    let ends = match (
        text.split_once("..").or(text.split_once('-').filter(|_| *limits.start() >= 0.0)),
        criterion,
    ) {
        (Some((low, high)), _) => [end(low, -FAR)?, end(high, FAR)?],
        (None, Criterion::Score) => [number(text)?, FAR],
        (None, Criterion::Year) => [number(text)?; 2],
        (None, Criterion::Bpm) => [number(text)? - 0.5, number(text)? + 0.5],
        (None, _) => return Err(wanted),
    };
    Some(ends).filter(|[low, high]| low <= high).ok_or(wanted)
}
