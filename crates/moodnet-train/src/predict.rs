//! A model's answers for the songs of a corpus.

use moodnet::model::{
    Classifier, Features, Languages, Modality, Prediction, Reading, Scaler, Sides, Stacked,
};
use moodnet::{LabelKind, Model};
use moodnet_lyrics::shape;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::network::Checkpoint;
use crate::song::Song;
use crate::{Corpus, Epoch, Example, LabelSet, OwnFeatures, TrainError};

/// A model fresh from training.
pub(crate) struct Fitted {
    pub model: Model,
    /// Takes the place of the model's encoder on each side that has the user's own features.
    pub own: Sides<OwnScaler>,
    pub curve: Vec<Epoch>,
    /// What it could not learn.
    pub notes: Vec<String>,
    /// To delete once it is saved.
    pub checkpoints: Vec<Checkpoint>,
}

/// What is kept of a model that was only made to be scored.
#[derive(Deserialize, Serialize)]
pub(crate) struct Scored {
    pub answers: Answers,
    pub curve: Vec<Epoch>,
    pub notes: Vec<String>,
}

/// Standardises the user's own features.
pub(crate) struct OwnScaler {
    source: usize,
    scaler: Scaler,
}

impl OwnScaler {
    pub fn fit(corpus: &Corpus, source: &OwnFeatures, examples: &[&Example]) -> Self {
        let source =
            corpus.own_features.iter().position(|known| known == source).unwrap_or(usize::MAX);
        let rows: Vec<&[f32]> =
            examples.iter().filter_map(|example| example.own.get(source)?.as_deref()).collect();
        Self { source, scaler: Scaler::fit(&rows, rows.first().map_or(0, |row| row.len())) }
    }

    fn encode(&self, example: &Example) -> Option<Features> {
        Some(self.scaler.encode_with_sizes(example.own.get(self.source)?.as_ref()?))
    }
}

/// For each of the corpus's label sets and then its graded sets, the answers of the head that scores it.
pub(crate) type Answers = Vec<Option<SetAnswers>>;

#[derive(Deserialize, Serialize)]
pub(crate) struct SetAnswers {
    pub classes: Vec<String>,
    pub reads_lyrics: bool,
    pub songs: Vec<Option<Prediction>>,
}

impl Fitted {
    pub fn new(model: Model) -> Self {
        Self {
            model,
            own: Sides::default(),
            curve: Vec::new(),
            notes: Vec::new(),
            checkpoints: Vec::new(),
        }
    }

    pub fn score(&self, corpus: &Corpus, songs: &[usize]) -> Result<Scored, TrainError> {
        Ok(Scored {
            answers: self.answer(corpus, songs)?,
            curve: self.curve.clone(),
            notes: self.notes.clone(),
        })
    }

    pub fn answer(&self, corpus: &Corpus, songs: &[usize]) -> Result<Answers, TrainError> {
        let head = |set: &LabelSet| self.model.heads.iter().position(|head| head.name == set.name);
        let heads: Vec<Option<usize>> =
            corpus.label_sets.iter().map(head).chain(corpus.graded_heads(&self.model)).collect();
        answer(&self.model, &self.own, &heads, corpus, songs, &|| Ok(()))
    }
}

impl Corpus {
    /// The model's head for each graded set.
    pub(crate) fn graded_heads(&self, model: &Model) -> impl Iterator<Item = Option<usize>> {
        self.graded_sets.iter().map(|set| {
            model.heads.iter().position(|head| head.name == set.name && head.kind == set.kind)
        })
    }
}

/// The head that has most of the set's labels.
pub(crate) fn head_for(model: &Model, set: &LabelSet) -> Option<usize> {
    let shared = |head: usize| {
        set.classes.iter().filter(|class| model.heads[head].classes.contains(class)).count()
    };
    let able = (0..model.heads.len())
        .filter(|&head| model.heads[head].kind == LabelKind::One && shared(head) > 0);
    able.max_by_key(|&head| (shared(head), model.heads[head].name == set.name))
}

/// `heads` has the model's head for each label set.
pub(crate) fn answer(
    model: &Model,
    own: &Sides<OwnScaler>,
    heads: &[Option<usize>],
    corpus: &Corpus,
    songs: &[usize],
    step: &(dyn Fn() -> Result<(), TrainError> + Sync),
) -> Result<Answers, TrainError> {
    let predict = |example| step().and_then(|()| predict(model, own, corpus, example));
    let predictions: Vec<_> =
        corpus.songs(songs).into_par_iter().map(predict).collect::<Result<_, _>>()?;
    let of_head = |head: usize| SetAnswers {
        classes: model.heads[head].classes.clone(),
        reads_lyrics: reads_lyrics(model, &model.heads[head].name),
        songs: predictions.iter().map(|song| song.get(head).cloned().flatten()).collect(),
    };
    Ok(heads.iter().map(|head| head.map(of_head)).collect())
}

fn predict(
    model: &Model,
    own: &Sides<OwnScaler>,
    corpus: &Corpus,
    example: &Example,
) -> Result<Vec<Option<Prediction>>, TrainError> {
    match &model.classifier {
        Classifier::Stacked(stacked) => {
            let features = example.features(stacked, &model.languages, own);
            Ok(stacked.stacks.iter().map(|stack| stack.predict(&features)).collect())
        }
        Classifier::Fused(fused) => {
            let of =
                |members| fused.opinions(members, |member| predict(member, own, corpus, example));
            Ok(fused.join(&of(&fused.audio)?, &of(&fused.lyrics)?))
        }
        classifier => {
            let song = Song::for_classifier(example, classifier, &model.languages, &corpus.cache)?;
            Ok(song.predict(classifier, &corpus.cache)?.into_iter().map(Some).collect())
        }
    }
}

/// Whether the model has a head of this name that reads lyrics.
fn reads_lyrics(model: &Model, name: &str) -> bool {
    model.heads.iter().position(|head| head.name == name).is_some_and(|head| {
        match &model.classifier {
            Classifier::Stacked(stacked) => stacked.stacks[head].sides.lyrics.is_some(),
            Classifier::Fused(fused) => {
                fused.lyrics.iter().any(|member| reads_lyrics(member, name))
            }
            classifier => classifier.uses(Modality::Lyrics),
        }
    })
}

impl Example {
    /// The song as linear classifiers see it, without any side that they set aside.
    pub(crate) fn features(
        &self,
        stacked: &Stacked,
        languages: &Languages,
        own: &Sides<OwnScaler>,
    ) -> Sides<Features> {
        let embedded = stacked.embedded.as_ref();
        let [heard, embedding] = self.embeddings_for(embedded);
        let descriptors = || stacked.audio_inputs(self.descriptors.as_ref()?, heard);
        let words = || {
            let (encoder, words) = (stacked.lyrics.as_ref()?, self.words.as_ref()?);

            match languages.reading(
                words,
                self.language,
                || encoder.vocabulary.coverage(words),
                embedded.lyrics,
            )? {
                Reading::Words => stacked.lyrics_inputs(words, &shape(words), embedding),
                Reading::Meaning => stacked.lyrics_inputs(&[], &[], embedding),
            }
        };
        Sides {
            audio: own.audio.as_ref().map_or_else(descriptors, |own| own.encode(self)),
            lyrics: own.lyrics.as_ref().map_or_else(words, |own| own.encode(self)),
        }
    }
}
