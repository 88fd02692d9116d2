//! The songs and label sets that one run of a network, a machine or a forest learns from.

use moodnet::model::{Languages, Modality};
use moodnet::network::input;
use moodnet::recipe::{Method, Recipe};
use rayon::prelude::*;

use crate::folds::{assign_inner, without_part};
use crate::song::{Coverage, Song};
use crate::splits::Run;
use crate::{Corpus, Example, TrainError, Trainer};

/// With fewer songs of a label, training, validation and test cannot each have some.
const MIN_SONGS_PER_LABEL: usize = 5;
/// Word vectors for another language, or another tokenisation, know fewer of the words than this.
const MIN_COVERAGE: f32 = 0.25;

/// A label set that is learned.
pub(crate) struct Target {
    /// Its position in the corpus.
    pub set: usize,
    /// How much a song of each class counts.
    pub weights: Vec<f32>,
}

impl Target {
    /// `None` if the songs have under two of the set's classes.
    fn new(corpus: &Corpus, set: usize, songs: &[Song<'_>], is_balanced: bool) -> Option<Self> {
        let counts = corpus.class_counts(set, songs.iter().map(|song| song.example));
        let weights = if is_balanced { balanced_weights(&counts) } else { vec![1.0; counts.len()] };
        (counts.iter().filter(|count| **count > 0).count() >= 2).then_some(Self { set, weights })
    }

    /// The song's weight at its class, and zero elsewhere.
    pub fn row(&self, example: &Example) -> impl Iterator<Item = f32> {
        let own = example.labels[self.set];
        self.weights
            .iter()
            .enumerate()
            .map(move |(class, weight)| if own == Some(class) { *weight } else { 0.0 })
    }
}

/// The weight that gives each class, with this many members, the same total.
pub(crate) fn balanced_weights(counts: &[usize]) -> Vec<f32> {
    let even_share = counts.iter().sum::<usize>() as f32 / counts.len() as f32;
    counts.iter().map(|&count| if count > 0 { even_share / count as f32 } else { 1.0 }).collect()
}

pub(crate) struct Lesson<'a> {
    pub trainer: &'a Trainer,
    pub corpus: &'a Corpus,
    pub languages: Languages,
    pub targets: Vec<Target>,
    pub training: Vec<Song<'a>>,
    pub validation: Vec<Song<'a>>,
}

impl<'a> Lesson<'a> {
    /// Holds back `validation_share` of the artists, unless the run has validation songs of its own.
    pub fn new(
        trainer: &'a Trainer,
        corpus: &'a Corpus,
        run: &Run,
        validation_share: f64,
        is_balanced: bool,
    ) -> Result<Self, TrainError> {
        check_labels(trainer, corpus)?;
        let (reads, vectors) = (trainer.recipe.uses(Modality::Lyrics), trainer.vectors.as_deref());
        let seen = corpus.songs(&run.seen());
        let languages =
            Languages::fit(seen.iter().filter_map(|example| example.language.filter(|_| reads)));
        let coverage: Coverage<'_> =
            &|words| vectors.map_or(0.0, |vectors| input::coverage(words, vectors));
        let usable = |songs: &[usize]| -> Result<Vec<Song<'a>>, TrainError> {
            let song = |example| {
                Song::new(
                    example,
                    trainer.recipe.audio_features(),
                    reads.then_some(coverage),
                    &languages,
                    &corpus.cache,
                )
            };
            let songs = corpus.songs(songs).into_par_iter().map(song);
            Ok(songs.collect::<Result<Vec<_>, _>>()?.into_iter().filter(Song::is_usable).collect())
        };
        let (mut training, mut validation) = (usable(&run.train)?, usable(&run.validation)?);
        if validation_share == 0.0 {
            training.append(&mut validation);
        } else if validation.is_empty() {
            let parts = (validation_share.recip().round() as usize).clamp(2, training.len().max(2));
            // The largest groups go to the first parts, so the last is the most even.
            (training, validation) =
                without_part(&training, &inner_folds(&training, parts, trainer.seed), parts - 1);
        }

        let targets = (0..corpus.label_sets.len())
            .filter_map(|set| Target::new(corpus, set, &training, is_balanced));
        let targets: Vec<Target> = targets.collect();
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
        if vectors.is_some() {
            check_coverage(&training, &trainer.recipe)?;
        }
        let mut lesson = Self { trainer, corpus, languages, targets, training, validation };
        let [listens, reads] = [Modality::Audio, Modality::Lyrics].map(|side| lesson.teaches(side));
        lesson
            .validation
            .retain(|song| (listens && song.audio.is_some()) || (reads && song.lines.is_some()));
        Ok(lesson)
    }

    /// Whether any training song has this side. A part for it would otherwise answer at random.
    pub fn teaches(&self, modality: Modality) -> bool {
        self.training.iter().any(|song| match modality {
            Modality::Audio => song.audio.is_some(),
            Modality::Lyrics => song.lines.is_some(),
        })
    }

    /// The number of classes of each target.
    pub fn classes(&self) -> Vec<usize> {
        self.targets.iter().map(|target| target.weights.len()).collect()
    }

    /// A sentence on each label set and modality that the recipe could use and the model lacks.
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
            self.trainer.recipe.uses(*modality) && !self.teaches(*modality)
        };
        let sides =
            [(Modality::Audio, "audio"), (Modality::Lyrics, "lyrics")].into_iter().filter(is_lost);
        sets.chain(sides.map(|(_, name)| {
            format!("no training song has usable {name}, so the model has no part for that")
        }))
        .collect()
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

fn check_coverage(songs: &[Song<'_>], recipe: &Recipe) -> Result<(), TrainError> {
    let setting = if matches!(recipe.method, Method::Combined(_)) {
        "vectors.vocabulary"
    } else {
        "lyrics.vector_words"
    };
    let shares: Vec<f32> =
        songs.iter().filter(|song| song.lines.is_some()).map(|song| song.coverage).collect();
    match shares.iter().sum::<f32>() / shares.len() as f32 {
        share @ ..MIN_COVERAGE => Err(TrainError::Data(format!(
            "the word vectors have only {:.0}% of the lyrics' words; name vectors in the lyrics' language with --word-vectors, or raise {setting}",
            100.0 * share
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn inner_folds(songs: &[Song<'_>], parts: usize, seed: u64) -> Vec<usize> {
    assign_inner(&songs.iter().map(|song| song.example).collect::<Vec<_>>(), parts, seed)
}
