//! Which songs a study scores.

use moodnet::Notice;

use super::{Methods, Observer, Study};
use crate::{Corpus, Part, Protocol, SplitKind, Splits, TrainError};

/// Which songs are scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Split {
    /// Each of the artist-grouped folds in turn
    Folds,
    /// Only the first of those folds
    Holdout,
    /// Folds that ignore the artists, as in most published work. They flatter
    Ungrouped,
    /// The data set's own test songs
    Own,
    /// None: `train` uses every song and gives no score
    None,
}

const NOTHING_TO_SCORE: &str = "--split none leaves nothing to score; it is for `moodnet train`";

impl Study {
    pub(super) fn check_split(&self) -> Result<(), TrainError> {
        let counts = [("folds", self.folds, Self::FOLDS), ("repeats", self.repeats, Self::REPEATS)];
        if let Some((name, _, limits)) =
            counts.iter().find(|(_, count, limits)| !limits.contains(count))
        {
            let (least, most) = (limits.start(), limits.end());
            return Err(TrainError::Usage(format!("--{name} must be from {least} to {most}")));
        }
        if self.import_folds.is_some()
            && (self.split.is_some() || self.folds != Self::USUAL_FOLDS || self.repeats != 1)
        {
            return Err(TrainError::Usage(
                "--import-folds goes with none of --split, --folds and --repeats".into(),
            ));
        }
        Ok(())
    }

    pub(super) fn check_for(&self, methods: &Methods) -> Result<(), TrainError> {
        let mistake = match methods.songs_per_label {
            _ if self.split == Some(Split::None) => NOTHING_TO_SCORE.into(),
            Some(..Self::MIN_SONGS_PER_LABEL) => {
                format!("--songs-per-label must be {} or more", Self::MIN_SONGS_PER_LABEL)
            }
            Some(_) if methods.export_folds.is_some() || !methods.predictions.is_empty() => {
                "--songs-per-label goes with neither --export-folds nor --predictions".into()
            }
            _ => return Ok(()),
        };
        Err(TrainError::Usage(mistake))
    }

    pub(super) fn splits_for(
        &self,
        methods: &Methods,
        corpus: &Corpus,
        observer: &dyn Observer,
    ) -> Result<Splits, TrainError> {
        let splits = self.splits(corpus, Split::Folds, observer)?;
        let mut splits = splits.ok_or_else(|| TrainError::Usage(NOTHING_TO_SCORE.into()))?;
        if let Some(songs) = methods.songs_per_label {
            if corpus.label_sets.is_empty() {
                let cause = "--songs-per-label needs a set of one label a song";
                return Err(TrainError::Data(cause.into()));
            }
            splits.limit(corpus, songs, self.seed);
        }
        if let Some(path) = &methods.export_folds {
            splits.export(corpus, path)?;
            observer.notice(Notice::Info(&format!("Wrote {}.", path.display())));
        }
        Ok(splits)
    }

    /// `None` for [`Split::None`].
    pub(super) fn splits(
        &self,
        corpus: &Corpus,
        usual: Split,
        observer: &dyn Observer,
    ) -> Result<Option<Splits>, TrainError> {
        if let Some(path) = &self.import_folds {
            let (splits, problems) = Splits::import(corpus, path)?;
            for problem in &problems {
                observer.notice(Notice::Skipped(problem));
            }
            return Ok(Some(splits));
        }
        if self.split.is_none() && corpus.examples.iter().any(|song| song.part == Some(Part::Test))
        {
            observer.notice(Notice::Info(
                "The split is grouped by artist; --split own would use the data set's own.",
            ));
        }
        let split = match self.split.unwrap_or(usual) {
            Split::Folds => SplitKind::Folds,
            Split::Holdout => SplitKind::Holdout,
            Split::Ungrouped => SplitKind::Ungrouped,
            Split::Own => SplitKind::Own,
            Split::None => return Ok(None),
        };
        Splits::new(corpus, Protocol::new(split, self.folds, self.repeats), self.seed).map(Some)
    }
}
