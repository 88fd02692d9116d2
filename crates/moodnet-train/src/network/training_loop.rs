//! The one training loop.

use std::time::{Duration, Instant};

use candle_core::Tensor;
use moodnet::model::{Classifier, Head, MAX_WEIGHT, Plane, QUADRANTS, Sides};
use moodnet::network::NetworkClassifier;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::batch::Batch;
use super::checkpoint::{State, restore, snapshot};
use super::validation::Validation;
use super::{Epoch, Learner, NetworkTrainer, Song};
use crate::predict::Fitted;
use crate::progress::Stage;
use crate::{OnProgress, TrainError};

/// What a stream of random numbers is for.
#[derive(Clone, Copy)]
enum Draw {
    Start,
    Order { epoch: usize },
    Step { number: usize },
}

impl NetworkTrainer<'_> {
    /// Trains, going on from the run's checkpoint if there is one.
    pub fn fit(&self, title: &str, progress: &OnProgress<'_>) -> Result<Fitted, TrainError> {
        let settings = &self.recipe.training;
        let batches = self.training.len().div_ceil(settings.batch_size);
        let meter = Stage::start(title, settings.epochs * batches, progress)?;
        let steps_done = |state: &State| state.curve.len() * batches + state.epoch.batches;
        let (checkpoint, mut learner) = (self.checkpoint(), self.learner()?);
        let mut state = match checkpoint.load(&mut learner) {
            Ok(None) => State::default(),
            Ok(Some(state)) => {
                meter.send(
                    steps_done(&state),
                    Some(&format!("resuming in epoch {}", state.curve.len() + 1)),
                )?;
                state
            }
            Err(error) => {
                meter.send(
                    0,
                    Some(&format!("starting over, because the checkpoint is damaged ({error})")),
                )?;
                learner = self.learner()?;
                State::default()
            }
        };
        let vectors = self.architecture.grid.and(self.trainer.vectors.clone());
        let classifier = NetworkClassifier { network: learner.network.clone(), vectors };

        let (started, first_step, mut saved) = (Instant::now(), steps_done(&state), Instant::now());
        while state.curve.len()
            < settings.epochs.min(Epoch::best(&state.curve) + settings.patience + 1)
        {
            let mut order = self.training.clone();
            order.shuffle(&mut self.random(Draw::Order { epoch: state.curve.len() }));
            for songs in order.chunks(settings.batch_size).skip(state.epoch.batches) {
                self.step(&mut learner, &classifier, songs, steps_done(&state), &mut state)?;
                if saved.elapsed().as_secs_f64() >= settings.checkpoint_seconds {
                    if let Err(error) = checkpoint.save(&learner, &state) {
                        meter.send(
                            steps_done(&state),
                            Some(&format!(
                                "the checkpoint cannot be written ({error}); make room in the cache"
                            )),
                        )?;
                    }
                    saved = Instant::now();
                }
                meter.send(steps_done(&state), None)?;
            }
            self.end_epoch(&classifier, &mut state)?;
            let done = steps_done(&state);
            let left = started.elapsed().mul_f64(
                (settings.epochs * batches - done) as f64 / (done - first_step).max(1) as f64,
            );
            meter.send(done, Some(&epoch_news(&state.curve, settings.epochs, left)))?;
        }
        restore(&learner.network, state.best)?;
        let heads = self.calibrate(&classifier)?;
        let model =
            self.trainer.model(heads, Classifier::Network(classifier), self.languages.clone());
        Ok(Fitted { model, own: Sides::default(), curve: state.curve })
    }

    fn random(&self, draw: Draw) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.trainer.seed);
        random.set_stream(match draw {
            Draw::Start => 0,
            Draw::Order { epoch } => 2 * epoch as u64 + 1,
            Draw::Step { number } => 2 * number as u64 + 2,
        });
        random
    }

    fn learner(&self) -> candle_core::Result<Learner> {
        let classes: Vec<usize> = self.targets.iter().map(|target| target.weights.len()).collect();
        Learner::new(&self.architecture, &classes, &mut self.random(Draw::Start))
    }

    fn step(
        &self,
        learner: &mut Learner,
        classifier: &NetworkClassifier,
        songs: &[Song<'_>],
        number: usize,
        state: &mut State,
    ) -> Result<(), TrainError> {
        let mut random = self.random(Draw::Step { number });
        let batch = Batch::read(
            songs,
            &self.targets,
            classifier,
            self.recipe,
            &self.corpus.cache,
            &mut random,
        )?;
        let inputs: Vec<Sides<&[f32]>> =
            batch.inputs.iter().map(|song| song.as_ref().map(Vec::as_slice)).collect();
        let measures = learner.step(
            &inputs,
            &batch.targets,
            self.recipe.training.learning_rate,
            &mut random,
            |_, _| (),
        )?;
        if !measures.loss.is_finite() {
            return Err(self.diverged(state, &format!("the loss became {}", measures.loss)));
        }
        state.epoch.batches += 1;
        state.epoch.loss += f64::from(measures.loss);
        state.epoch.right += measures.right;
        state.epoch.labels += measures.labels;
        Ok(())
    }

    /// Validates, and keeps the weights if they are the best so far.
    fn end_epoch(
        &self,
        classifier: &NetworkClassifier,
        state: &mut State,
    ) -> Result<(), TrainError> {
        // Calibration may double a weight, and the model file must still take it.
        let is_ordinary = |tensor: &Tensor| {
            let values = tensor.flatten_all().and_then(|tensor| tensor.to_vec1::<f32>());
            values.is_ok_and(|values| values.iter().all(|value| value.abs() <= MAX_WEIGHT / 2.0))
        };
        if !classifier.network.tensors().values().all(is_ordinary) {
            return Err(self.diverged(state, "the weights became huge or NaN"));
        }
        let sets = Validation::run(&self.validation, &self.targets, classifier, &self.corpus.cache)
            .map_err(|error| match error {
                TrainError::Input(moodnet::Error::Network(_)) => {
                    self.diverged(state, "the validation loss became NaN")
                }
                error => error,
            })?;
        let (validation_loss, validation_macro_f1) = Validation::figures(&sets).unzip();
        let sums = std::mem::take(&mut state.epoch);
        state.curve.push(Epoch {
            training_loss: sums.loss / sums.batches as f64,
            training_accuracy: sums.right as f64 / sums.labels as f64,
            validation_loss,
            validation_macro_f1,
        });
        if Epoch::best(&state.curve) == state.curve.len() - 1 {
            state.best.clear();
            state.best = snapshot(&classifier.network)?;
        }
        Ok(())
    }

    /// Scales each output layer to the validation songs, and gives the heads.
    fn calibrate(&self, classifier: &NetworkClassifier) -> Result<Vec<Head>, TrainError> {
        let sets =
            Validation::run(&self.validation, &self.targets, classifier, &self.corpus.cache)?;
        let head = |(head, validation): (usize, &Validation<'_>)| {
            let (set, (factor, scores)) =
                (&self.corpus.label_sets[self.targets[head].set], validation.calibrate());
            classifier.network.rescale(head, factor)?;
            let plane = (set.classes == QUADRANTS).then(|| Plane::fit(&scores));
            Ok(Head { name: set.name.clone(), classes: set.classes.clone(), plane })
        };
        sets.iter().enumerate().map(head).collect()
    }

    fn diverged(&self, state: &State, symptom: &str) -> TrainError {
        self.checkpoint().delete();
        let rate = self.recipe.training.learning_rate;
        TrainError::Diverged(format!(
            "recipe {}: {symptom} in epoch {}; lower the learning rate from {rate:e}, for example with --set training.learning_rate={:.0e}",
            self.trainer.recipe.name,
            state.curve.len() + 1,
            (rate / 10.0).min(1e-4)
        ))
    }
}

fn epoch_news(curve: &[Epoch], epochs: usize, left: Duration) -> String {
    let Epoch { training_loss, training_accuracy, validation_loss, validation_macro_f1 } =
        curve[curve.len() - 1];
    let validation = validation_loss.zip(validation_macro_f1).map(|(loss, macro_f1)| {
        format!(
            "; validation loss {loss:.3}, macro-F1 {:.1}, best in epoch {}",
            100.0 * macro_f1,
            Epoch::best(curve) + 1
        )
    });
    let left = match left.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{:.1} h", seconds as f64 / 3600.0),
    };
    format!(
        "epoch {} of {epochs}: loss {training_loss:.3}, accuracy {:.1}{}; at most {left} left",
        curve.len(),
        100.0 * training_accuracy,
        validation.unwrap_or_default()
    )
}
