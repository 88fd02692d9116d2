//! Fuses any two recipes. Each is trained once for each fold of the training songs, without that
//! fold, and the joint is fitted to the answers for the songs that were left out.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use moodnet::model::{
    Classifier, Fused, Head, Joint, JointKind, Linear, Opinions, Plane, QUADRANTS, Sides,
    StackInput,
};
use moodnet::recipe::{JointRecipe, Method};
use moodnet::{LabelKind, Model};

use crate::folds::{assign_inner, without_part};
use crate::learn::layer;
use crate::lesson::Lesson;
use crate::predict::{Answers, Fitted, Scored, SetAnswers};
use crate::splits::Run;
use crate::{Corpus, OnProgress, TrainError, Trainer};

/// With fewer songs that have both sides, a stacking layer would only keep its starting weights.
const MIN_PAIRS_PER_LABEL: usize = 3;

pub(crate) struct FusionTrainer<'a> {
    pub trainer: &'a Trainer,
    pub recipe: JointRecipe,
    pub corpus: &'a Corpus,
    pub title: &'a str,
    pub progress: &'a OnProgress<'a>,
}

/// What one side's members say: `[label sets, the corpus's songs]`. A training song has the opinion
/// of the one member that did not see it, and a test song those of all.
type Said = Vec<Vec<Opinions>>;

impl FusionTrainer<'_> {
    /// The answers for the run's test songs. Fusions of the same networks share them through the cache.
    pub fn score(&self, run: &Run) -> Result<Scored, TrainError> {
        let mut notes = BTreeSet::new();
        let said = self.listen(run, &self.folds(run)?, |member, run, title| {
            let scored = member.score(self.corpus, run, title, self.progress)?;
            notes.extend(scored.notes);
            Ok(scored.answers)
        })?;
        let answers = |set: usize| {
            let (head, joint) = self.join(&said, set, &run.seen(), &mut notes)?;
            let songs =
                run.test.iter().map(|&song| joint.predict(opinions(&said, set, song))).collect();
            Some(SetAnswers {
                classes: head.classes,
                reads_lyrics: said[1][set].iter().any(|song| !song.is_empty()),
                songs,
            })
        };
        Ok(Scored {
            answers: (0..self.corpus.label_sets.len()).map(answers).collect(),
            curve: Vec::new(),
            notes: notes.into_iter().collect(),
        })
    }

    pub fn fit(&self, run: &Run) -> Result<Fitted, TrainError> {
        let run = Run { train: run.seen(), ..Run::default() };
        let (mut members, mut notes, mut checkpoints) = (Vec::new(), BTreeSet::new(), Vec::new());
        let said = self.listen(&run, &self.folds(&run)?, |member, run, title| {
            let fitted = member.fit(self.corpus, run, title, self.progress)?;
            let answers = fitted.answer(self.corpus, &run.test);
            members.push(fitted.model);
            notes.extend(fitted.notes);
            checkpoints.extend(fitted.checkpoints);
            answers
        })?;
        let joined = (0..self.corpus.label_sets.len())
            .filter_map(|set| self.join(&said, set, &run.train, &mut notes));
        let (heads, joints): (Vec<Head>, _) =
            joined.map(|(head, joint)| (head.clone(), (head.name, joint))).unzip();
        let lyrics: Vec<Model> = members.split_off(members.len() / 2);
        let languages = lyrics[0].languages.clone();
        let model = self.trainer.model(
            heads,
            Classifier::Fused(Fused { audio: members, lyrics, joints }),
            languages,
        );
        Ok(Fitted { notes: notes.into_iter().collect(), checkpoints, ..Fitted::new(model) })
    }

    /// The fold of each of the songs that the run may learn from, unless they do not suit the recipe.
    fn folds(&self, run: &Run) -> Result<Vec<usize>, TrainError> {
        let (name, songs) = (&self.trainer.recipe.name, self.corpus.songs(&run.seen()));
        if self.recipe.method == JointKind::Lfsm
            && self.corpus.label_sets.iter().all(|set| set.classes != QUADRANTS)
        {
            let labels = QUADRANTS.join(", ");
            return Err(TrainError::Unsuited(format!("recipe {name} needs the labels {labels}")));
        }
        // These are said now, and not after the audio's members have been trained.
        if !songs.iter().any(|song| song.has_lyrics() || song.own.iter().any(Option::is_some)) {
            return Err(TrainError::Data(format!(
                "recipe {name} joins audio and lyrics, and no song has lyrics"
            )));
        }
        for member in self
            .trainer
            .members
            .iter()
            .filter(|member| !matches!(member.recipe.method, Method::Stacking(_)))
        {
            Lesson::new(member, self.corpus, run, 0.0, true)?;
        }
        Ok(assign_inner(&songs, self.recipe.folds, self.trainer.seed))
    }

    /// Has `answer` train each member of the audio and then of the lyrics, and answer for its run's test songs.
    fn listen(
        &self,
        run: &Run,
        folds: &[usize],
        mut answer: impl FnMut(&Trainer, &Run, &str) -> Result<Answers, TrainError>,
    ) -> Result<[Said; 2], TrainError> {
        let Corpus { label_sets, examples, .. } = self.corpus;
        let mut said = [(); 2].map(|()| vec![vec![Vec::new(); examples.len()]; label_sets.len()]);
        for (member, said) in self.trainer.members.iter().zip(&mut said) {
            for fold in 0..self.recipe.folds {
                let (train, held) = without_part(&run.seen(), folds, fold);
                let inner = Run { train, test: [&held[..], &run.test].concat(), ..Run::default() };
                let title = format!(
                    "{}, {} {} of {}",
                    self.title,
                    member.recipe.name,
                    fold + 1,
                    self.recipe.folds
                );
                for (said, answers) in said.iter_mut().zip(answer(member, &inner, &title)?) {
                    for (&song, prediction) in
                        inner.test.iter().zip(answers.into_iter().flat_map(|answers| answers.songs))
                    {
                        said[song].extend(prediction.map(|prediction| prediction.fused));
                    }
                }
            }
        }
        Ok(said)
    }

    /// A label set's head and joint, unless no member learned it.
    fn join(
        &self,
        said: &[Said; 2],
        set: usize,
        seen: &[usize],
        notes: &mut BTreeSet<String>,
    ) -> Option<(Head, Joint)> {
        let labels = &self.corpus.label_sets[set];
        let has_quadrants = labels.classes == QUADRANTS;
        let decision = Joint::Decision(self.recipe.audio_share as f32);
        let wanted = match self.recipe.method {
            JointKind::Stacking => self
                .layer(said, set, seen)
                .map(|layer| Joint::Stacking(self.recipe.input, layer))
                .ok_or("too few of its songs have both audio and lyrics"),
            JointKind::Lfsm => {
                has_quadrants.then_some(Joint::Lfsm).ok_or("its labels are not the four moods")
            }
            JointKind::Decision => Ok(decision.clone()),
        };
        let joint = wanted.unwrap_or_else(|reason| {
            notes.insert(format!("`{}` gets decision fusion: {reason}", labels.name));
            decision
        });
        let unseen: Vec<Vec<f32>> = seen
            .iter()
            .filter_map(|&song| Some(joint.predict(opinions(said, set, song))?.fused))
            .collect();
        let plane = has_quadrants.then(|| Plane::fit(&unseen));
        (!unseen.is_empty()).then(|| {
            (
                Head {
                    name: labels.name.clone(),
                    kind: LabelKind::One,
                    classes: labels.classes.clone(),
                    plane,
                },
                joint,
            )
        })
    }

    fn layer(&self, said: &[Said; 2], set: usize, seen: &[usize]) -> Option<Linear> {
        let row = |&song: &usize| {
            let sides = said.each_ref().map(|side| &side[set][song]);
            let class = self.corpus.examples[song].labels[set]
                .filter(|_| sides.iter().all(|side| !side.is_empty()))?;
            Some((sides.map(|side| Joint::passed_on(self.recipe.input, side)).concat(), class))
        };
        let (inputs, classes): (Vec<_>, Vec<_>) = seen.iter().filter_map(row).unzip();
        // Probabilities differ less between classes than labels or logits do.
        let trust = if self.recipe.input == StackInput::Probabilities { 2.5 } else { 0.8 };
        let count = self.corpus.label_sets[set].classes.len();
        (inputs.len() >= MIN_PAIRS_PER_LABEL * count)
            .then(|| layer::fit(&inputs, &classes, count, &[trust; 2]).0)
    }
}

fn opinions([audio, lyrics]: &[Said; 2], set: usize, song: usize) -> Sides<&Opinions> {
    Sides { audio: Some(&audio[set][song]), lyrics: Some(&lyrics[set][song]) }
}
