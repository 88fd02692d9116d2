//! The options that choose tracks. Each has a twin that starts with `--not-`.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use moodnet_library::{Criterion, Filter, Index, Result};

const HEADING: &str = "Filters (each also as --not-NAME; one given twice takes either value)";
const FOLDER: &str = "folder";
/// Each with its value's name, if it takes one, and its help.
const CRITERIA: [(Criterion, &str, &str); Criterion::ALL.len()] = [
    (
        Criterion::Mood,
        "LABEL",
        "A label of any set, or several: happy,relaxed or wistful or carefree",
    ),
    (
        Criterion::Score,
        "RANGE",
        "That label's score, or else the mood's: 0.6 or more, or a range such as ..0.4",
    ),
    (Criterion::Valence, "RANGE", "From -1, negative, to 1, positive: 0.5.. or -1..0"),
    (Criterion::Energy, "RANGE", "From -1, calm, to 1, energetic"),
    (Criterion::Region, "POINTS", "Inside a polygon of valence and energy: 0,0,1,0,1,1"),
    (Criterion::Search, "WORDS", "Words from the title, artist or album, in any order"),
    (
        Criterion::Artist,
        "TEXT",
        "Part of the artist's name, in any letter case and with or without accents",
    ),
    (Criterion::Album, "TEXT", "Part of the album's name"),
    (Criterion::Title, "TEXT", "Part of the title"),
    (Criterion::Genre, "TEXT", "Part of the genre"),
    (Criterion::Year, "RANGE", "1999, or 1990..1999"),
    (Criterion::Bpm, "RANGE", "The tempo in the tags: 124, or 120..128"),
    (Criterion::Key, "KEY", "The key in the tags, however they write it: Am or 8A or 1m"),
    (Criterion::Language, "NAME", "The lyrics' language: eng or English"),
    (Criterion::Lyrics, "", "Tracks with lyrics"),
    (Criterion::Corrected, "", "Tracks that were corrected by hand"),
    (
        Criterion::Status,
        "STATUS",
        "ok, silent, too-short, error, pending, missing or all [default: those with a mood]",
    ),
];

pub struct FilterArguments(ArgMatches);

impl FilterArguments {
    pub fn build(&self, index: &Index) -> Result<Filter> {
        let mut filter = Filter::default();
        for criterion in Criterion::ALL {
            for (name, is_negated) in Criterion::twins(&criterion.name()) {
                let values = if criterion.is_flag() {
                    self.0.get_flag(&name).then(Vec::new)
                } else {
                    self.0.get_many::<String>(&name).map(|values| values.cloned().collect())
                };
                values.map_or(Ok(()), |values| {
                    filter.require(index, criterion, &values, is_negated)
                })?;
            }
        }
        for (name, is_negated) in Criterion::twins(FOLDER) {
            if let Some(folders) = self.0.get_many::<PathBuf>(&name) {
                filter.require_paths(index, &folders.collect::<Vec<_>>(), is_negated)?;
            }
        }
        Ok(filter)
    }
}

impl Args for FilterArguments {
    fn augment_args(command: Command) -> Command {
        let pair = |name: &str, help: &'static str| {
            Criterion::twins(name).map(|(name, is_negated)| {
                Arg::new(name.clone())
                    .long(name)
                    .help(help)
                    .hide(is_negated)
                    .help_heading(HEADING)
                    .action(ArgAction::Append)
            })
        };
        let criteria = CRITERIA.into_iter().flat_map(|(criterion, value_name, help)| {
            pair(&criterion.name(), help).map(|option| {
                if criterion.is_flag() {
                    option.action(ArgAction::SetTrue)
                } else {
                    option
                        .value_name(value_name)
                        .allow_hyphen_values(matches!(value_name, "RANGE" | "POINTS"))
                }
            })
        });
        let folders = pair(FOLDER, "Tracks in this folder, or under it")
            .map(|option| option.value_name("FOLDER").value_parser(value_parser!(PathBuf)));
        command
            .args(criteria)
            .args(folders)
            .mut_arg("not-lyrics", |option| option.alias("no-lyrics"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for FilterArguments {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        self.0 = matches.clone();
        Ok(())
    }
}
