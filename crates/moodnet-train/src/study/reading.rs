//! A study's data sets to a corpus.

use moodnet::model::Modality;
use moodnet::recipe::Method;
use moodnet::{Hub, Notice, Recipe};

use super::{Observer, Study};
use crate::{Corpus, Dataset, Example, FeatureCache, Needs, OwnFeatures, TrainError, Trainer};

impl Study {
    pub(super) fn read_for(
        &self,
        trainers: &[Trainer],
        observer: &dyn Observer,
    ) -> Result<Corpus, TrainError> {
        let recipes = || trainers.iter().map(|trainer| &trainer.recipe);
        let mut corpus = self.read(&Needs::of_trainers(trainers), observer)?;
        let notes = corpus.drop_rare_labels();
        // A network does not go on without a rare label, and says so itself.
        if corpus.rare_labels.is_empty() || !recipes().all(Recipe::is_network) {
            for note in &notes {
                observer.notice(Notice::Warning(note));
            }
        }
        if corpus.label_sets.is_empty() {
            let Some(graded) = corpus.graded_sets.first() else {
                return Err(TrainError::Data("there are no labelled songs to learn from".into()));
            };
            if let Some(recipe) =
                recipes().find(|recipe| !matches!(recipe.method, Method::Stacking(_)))
            {
                return Err(TrainError::Data(format!(
                    "recipe {} takes only sets of one label a song, and `{}` is of the kind {}; use the recipe builtin or large",
                    recipe.name,
                    graded.name,
                    graded.kind.name()
                )));
            }
        }
        let reads_words = recipes().flat_map(Recipe::parts).any(|recipe| {
            !matches!(recipe.method, Method::Shallow(_))
                && recipe.uses(Modality::Lyrics)
                && OwnFeatures::of(recipe).lyrics.is_none()
        });
        if !reads_words && self.word_vectors.is_some() {
            observer.notice(Notice::Warning(
                "--word-vectors is not used: no recipe here reads word vectors",
            ));
        }
        if reads_words
            && self.word_vectors.is_none()
            && recipes().flat_map(Recipe::parts).all(|recipe| recipe.encoders().lyrics.is_none())
            && corpus.examples.iter().any(Example::has_lyrics)
        {
            observer.notice(Notice::Info(
                "Lyrics are learned from their own words only; --recipe large or --word-vectors would add general knowledge.",
            ));
        }
        Ok(corpus)
    }

    pub(super) fn read(
        &self,
        needs: &Needs,
        observer: &dyn Observer,
    ) -> Result<Corpus, TrainError> {
        let datasets = self.open(observer)?;
        needs.fetch_encoders(&datasets, &Hub::from_env(), &observer.downloads())?;
        let folder = self.cache.clone().or_else(moodnet_encoders::cache_folder);
        let cache = folder.map_or(FeatureCache::default(), |folder| FeatureCache::new(&folder));
        let corpus = Corpus::read(&datasets, needs, &cache, &observer.progress())?;
        corpus.problems.iter().for_each(|problem| observer.notice(Notice::Skipped(problem)));
        Ok(corpus)
    }

    /// Every data set that opens. The rest are reported.
    fn open(&self, observer: &dyn Observer) -> Result<Vec<Dataset>, TrainError> {
        let options = &self.options;
        if (options.media.is_some() || options.top_tags.is_some())
            && !self.datasets.iter().any(|path| Dataset::is_last_fm(path))
        {
            let mistake = "--media and --top-tags are for Last.fm tags, and no data set has any";
            return Err(TrainError::Usage(mistake.into()));
        }
        let mut datasets = Vec::new();
        for path in &self.datasets {
            match Dataset::open(path, options) {
                Ok(dataset) => datasets.push(dataset),
                Err(error) if self.datasets.len() == 1 => return Err(error.into()),
                Err(error) => observer.notice(Notice::Failed(&error.to_string())),
            }
        }
        for Dataset { name, entries, absent, undecided, notes, .. } in &datasets {
            let more = [(absent, "are listed but not there"), (undecided, "have no clear label")];
            let more: Vec<String> = more
                .iter()
                .filter(|(count, _)| **count > 0)
                .map(|(count, why)| format!(" ({count} more {why})"))
                .collect();
            observer.notice(Notice::Info(&format!(
                "{name}: {} songs{}",
                entries.len(),
                more.concat()
            )));
            for note in notes {
                observer.notice(Notice::Info(&format!("{name}: {note}")));
            }
        }
        let is_known = |name: &&String| datasets.iter().any(|dataset| dataset.has_label_set(name));
        match options.label_sets.iter().find(|name| !is_known(name)) {
            Some(name) => {
                Err(TrainError::Data(format!("no data set has the label column `{name}`")))
            }
            None => Ok(datasets),
        }
    }
}
