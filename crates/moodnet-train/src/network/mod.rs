//! Prepares a network's run: its songs, label sets and shapes.

mod batch;
mod checkpoint;
mod learner;
mod song;
mod training_loop;
mod validation;

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use moodnet::model::{Languages, Modality};
use moodnet::network::{Architecture, Grid};
use moodnet::recipe::{LineLength, NetworkRecipe};
use moodnet_audio::MEL_VERSION;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use crate::cache::EntryKind;
use crate::predict::Answers;
use crate::progress::Stage;
use crate::splits::Run;
use crate::{Corpus, Example, OnProgress, TrainError, Trainer, folds};
pub(crate) use checkpoint::Checkpoint;
pub use learner::Learner;
pub(crate) use song::Song;
pub use validation::Epoch;

/// With fewer songs of a label, training, validation and test cannot each have some.
const MIN_SONGS_PER_LABEL: usize = 5;
/// Word vectors for another language, or another tokenisation, know fewer of the words than this.
const MIN_COVERAGE: f32 = 0.25;
/// Raised whenever the same recipe, seed and features would train differently.
const LOOP_CHANGES: u32 = 0;
const CHECKPOINTS: EntryKind = ("checkpoints", LOOP_CHANGES + MEL_VERSION);
const FINISHED_RUNS: EntryKind = ("runs", LOOP_CHANGES + MEL_VERSION);

/// A label set that the network learns.
struct Target {
    /// Its position in the corpus.
    set: usize,
    /// How much a song of each class counts.
    weights: Vec<f32>,
}

impl Target {
    /// The song's weight at its class, and zero elsewhere.
    fn row(&self, example: &Example) -> impl Iterator<Item = f32> {
        let own = example.labels[self.set];
        self.weights
            .iter()
            .enumerate()
            .map(move |(class, weight)| if own == Some(class) { *weight } else { 0.0 })
    }
}

/// One network's run.
pub(crate) struct NetworkTrainer<'a> {
    trainer: &'a Trainer,
    recipe: &'a NetworkRecipe,
    corpus: &'a Corpus,
    test: &'a [usize],
    architecture: Architecture,
    languages: Languages,
    targets: Vec<Target>,
    training: Vec<Song<'a>>,
    validation: Vec<Song<'a>>,
}

impl<'a> NetworkTrainer<'a> {
    pub fn new(
        trainer: &'a Trainer,
        recipe: &'a NetworkRecipe,
        corpus: &'a Corpus,
        run: &'a Run,
    ) -> Result<Self, TrainError> {
        let (listens, vectors) = (trainer.recipe.uses(Modality::Audio), trainer.vectors.as_deref());
        check_labels(trainer, corpus)?;
        let seen = corpus.songs(&run.seen());
        let languages = Languages::fit(
            seen.iter().filter_map(|example| example.language.filter(|_| vectors.is_some())),
        );
        let usable = |songs: &[usize]| -> Result<Vec<Song<'a>>, TrainError> {
            let songs = corpus
                .songs(songs)
                .into_par_iter()
                .map(|example| Song::new(example, listens, vectors, &languages, &corpus.cache));
            Ok(songs.collect::<Result<Vec<_>, _>>()?.into_iter().filter(Song::is_usable).collect())
        };
        let (mut training, mut validation) = (usable(&run.train)?, usable(&run.validation)?);
        if recipe.training.validation_share == 0.0 {
            training.append(&mut validation);
        } else if validation.is_empty() {
            (training, validation) =
                hold_back(&training, recipe.training.validation_share, trainer.seed);
        }

        let targets: Vec<Target> = (0..corpus.label_sets.len())
            .filter_map(|set| target(corpus, set, &training, recipe))
            .collect();
        for songs in [&mut training, &mut validation] {
            songs.retain(|song| {
                targets.iter().any(|target| song.example.labels[target.set].is_some())
            });
        }
        if training.is_empty() {
            let (name, modalities) = (&trainer.recipe.name, trainer.modality_names());
            return Err(TrainError::Data(format!(
                "recipe {name} has too little to learn from: it needs songs of two or more labels, with {modalities}"
            )));
        }
        check_coverage(&training)?;
        // A tower that no training song reaches would answer at random.
        let longest_line =
            training.iter().map(|song| song.longest_line).max().filter(|longest| *longest > 0);
        let grid = vectors.zip(longest_line).map(|(vectors, longest)| Grid {
            dimensions: vectors.dimensions(),
            words: if let LineLength::Words(words) = recipe.lyrics.words {
                words
            } else {
                longest.min(Grid::MAX_SIDE)
            },
            lines: recipe.lyrics.lines,
        });
        let frames =
            training.iter().any(|song| song.spectrograms.is_some()).then(|| recipe.audio.frames());
        validation.retain(|song| {
            song.spectrograms.and(frames).is_some() || song.lines.and(grid).is_some()
        });
        let architecture = Architecture { layers: recipe.network.clone(), frames, grid };
        Ok(Self {
            trainer,
            recipe,
            corpus,
            test: &run.test,
            architecture,
            languages,
            targets,
            training,
            validation,
        })
    }

    /// The answers for the run's test songs, and its epochs. The cache remembers them.
    pub fn score(
        &self,
        title: &str,
        progress: &OnProgress<'_>,
    ) -> Result<(Answers, Vec<Epoch>), TrainError> {
        let mut hasher = self.hasher();
        for example in self.corpus.songs(self.test) {
            let Architecture { frames, grid, .. } = self.architecture;
            (frames.and(example.spectrograms), grid.and(example.lines)).hash(&mut hasher);
        }
        let (cache, key) = (&self.corpus.cache, hasher.finish());
        if let Some(result) =
            cache.load(FINISHED_RUNS, key).and_then(|bytes| serde_json::from_slice(&bytes).ok())
        {
            Stage::start(title, 0, progress)?
                .send(0, Some("it was finished earlier, and its answers are in the cache"))?;
            return Ok(result);
        }
        let fitted = self.fit(title, progress)?;
        let result = (fitted.answer(self.corpus, self.test)?, fitted.curve);
        if serde_json::to_vec(&result)
            .is_ok_and(|bytes| cache.store(FINISHED_RUNS, key, bytes).is_ok())
        {
            self.checkpoint().delete();
        }
        Ok(result)
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.corpus.cache.path(CHECKPOINTS, self.hasher().finish()))
    }

    /// A sentence on each label set and modality that the recipe could use and the network lacks.
    pub fn unlearned(&self) -> Vec<String> {
        let sets = self
            .corpus
            .label_sets
            .iter()
            .enumerate()
            .filter(|(set, _)| self.targets.iter().all(|target| target.set != *set));
        let sets = sets.map(|(_, set)| {
            format!(
                "`{}` is not learned: too few of its songs have {}",
                set.name,
                self.trainer.modality_names()
            )
        });
        let is_lost = |(modality, _): &(Modality, &str)| {
            self.trainer.recipe.uses(*modality) && !self.architecture.uses(*modality)
        };
        let towers =
            [(Modality::Audio, "audio"), (Modality::Lyrics, "lyrics")].into_iter().filter(is_lost);
        sets.chain(towers.map(|(_, name)| {
            format!("no training song has usable {name}, so the network has no tower for that")
        }))
        .collect()
    }

    /// Has taken in all that decides the trained network.
    fn hasher(&self) -> Xxh3 {
        let (mut hasher, mut recipe) = (Xxh3::new(), self.recipe.clone());
        recipe.training.checkpoint_seconds = 0.0;
        format!(
            "{} {recipe:?} {:?} {:?}",
            env!("CARGO_PKG_VERSION"),
            self.architecture,
            self.languages
        )
        .hash(&mut hasher);
        (self.trainer.seed, &self.corpus.label_sets, self.training.len()).hash(&mut hasher);
        for song in self.training.iter().chain(&self.validation) {
            (song.spectrograms, song.lines, &song.example.labels).hash(&mut hasher);
        }
        if let Some((words, values)) = self.trainer.vectors.as_ref().map(|vectors| vectors.table())
        {
            (words, bytemuck::cast_slice::<f32, u8>(values)).hash(&mut hasher);
        }
        hasher
    }
}

/// Fails on a label with too few songs, in a label set that the recipe has songs for.
fn check_labels(trainer: &Trainer, corpus: &Corpus) -> Result<(), TrainError> {
    let has_side = |example: &&Example| {
        (example.has_audio() && trainer.recipe.uses(Modality::Audio))
            || (example.has_lyrics() && trainer.recipe.uses(Modality::Lyrics))
    };
    let mut scarce = corpus.rare_labels.clone();
    for (index, set) in corpus.label_sets.iter().enumerate() {
        let counts = corpus.class_counts(index, corpus.examples.iter().filter(has_side));
        let few = set.classes.iter().zip(&counts).filter(|(_, count)| {
            **count < MIN_SONGS_PER_LABEL && counts.iter().any(|count| *count > 0)
        });
        scarce.extend(few.map(|(class, count)| (set.name.clone(), class.clone(), *count)));
    }
    let Some((set, label, songs)) = scarce.first() else { return Ok(()) };
    Err(TrainError::Data(format!(
        "recipe {} needs {MIN_SONGS_PER_LABEL} or more songs with {} for each label, and `{label}` of `{set}` has {songs}; add songs, merge that label into another, take its songs out, or choose other label sets with --label",
        trainer.recipe.name,
        trainer.modality_names()
    )))
}

fn check_coverage(songs: &[Song<'_>]) -> Result<(), TrainError> {
    let shares: Vec<f32> =
        songs.iter().filter(|song| song.lines.is_some()).map(|song| song.coverage).collect();
    match shares.iter().sum::<f32>() / shares.len() as f32 {
        share @ ..MIN_COVERAGE => Err(TrainError::Data(format!(
            "the word vectors have only {:.0}% of the lyrics' words; name vectors in the lyrics' language with --word-vectors, or raise lyrics.vector_words",
            100.0 * share
        ))),
        _ => Ok(()),
    }
}

/// `None` if the songs have under two of the set's classes.
fn target(
    corpus: &Corpus,
    set: usize,
    songs: &[Song<'_>],
    recipe: &NetworkRecipe,
) -> Option<Target> {
    let counts = corpus.class_counts(set, songs.iter().map(|song| song.example));
    let even_share = counts.iter().sum::<usize>() as f32 / counts.len() as f32;
    let weight = |count: &usize| {
        if recipe.training.class_weights && *count > 0 { even_share / *count as f32 } else { 1.0 }
    };
    (counts.iter().filter(|count| **count > 0).count() >= 2)
        .then(|| Target { set, weights: counts.iter().map(weight).collect() })
}

/// Parts the songs into those to train on and about `share` of them, by other artists, to validate on.
fn hold_back<'a>(songs: &[Song<'a>], share: f64, seed: u64) -> (Vec<Song<'a>>, Vec<Song<'a>>) {
    let examples: Vec<&Example> = songs.iter().map(|song| song.example).collect();
    let parts = (share.recip().round() as usize).clamp(2, songs.len().max(2));
    let split: BTreeSet<usize> = if folds::group_count(&examples) < parts {
        examples.iter().map(|example| example.group).collect()
    } else {
        let labels: Vec<_> = examples.iter().map(|example| example.classes().next()).collect();
        folds::dominant_groups(&examples, &labels)
    };
    // The largest groups go to the first parts, so the last is the most even.
    let (held, kept): (Vec<_>, Vec<_>) = songs
        .iter()
        .zip(folds::assign_splitting(&examples, &split, parts, seed))
        .partition(|(_, part)| *part == parts - 1);
    [kept, held].map(|songs| songs.into_iter().map(|(song, _)| *song).collect()).into()
}
