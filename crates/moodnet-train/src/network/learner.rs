//! A network's weights with Adam's state, and one step of learning.

use candle_core::{D, Device, Result, Tensor, Var};
use moodnet::model::{Sides, argmax};
use moodnet::network::{Forward, Pass, Source, Start, Tensors, recorded};
use moodnet_ops::{Moments, backward};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

/// A network in training.
pub struct Learner<N> {
    /// The network as it stands, for predictions.
    pub network: N,
    /// The same tensors, with their gradients tracked.
    pub(crate) tracked: N,
    /// Those tensors.
    pub(super) tensors: Tensors,
    /// Adam's state for each learned tensor, by name.
    pub(super) moments: Vec<(String, Moments)>,
}

/// A batch's figures, before its step.
pub struct Measures {
    /// The weighted cross-entropy, summed over the label sets.
    pub loss: f32,
    /// How many labels were told right.
    pub right: usize,
    /// Out of how many.
    pub labels: usize,
}

impl<N> Learner<N> {
    /// Starts the network that `build` makes.
    pub fn new(
        build: impl Fn(&mut Source<'_>) -> Result<N>,
        random: &mut ChaCha8Rng,
    ) -> Result<Self> {
        let mut moments = Vec::new();
        let draw: &mut Source<'_> = &mut |name, shape, start| {
            let count = shape.iter().product();
            let values = match start {
                Start::Within(bound) => {
                    (0..count).map(|_| bound * (2.0 * random.random::<f32>() - 1.0)).collect()
                }
                Start::At(value) => vec![value; count],
                Start::Statistic(value) => {
                    return Tensor::from_vec(vec![value; count], shape, &Device::Cpu);
                }
            };
            moments.push((name.into(), Moments::new(count)));
            Ok(Var::from_vec(values, shape, &Device::Cpu)?.into_inner())
        };
        let (tracked, tensors) = recorded(draw, &build)?;
        let network = build(&mut |name, _, _| Ok(tensors[name].detach()))?;
        Ok(Self { network, tracked, tensors, moments })
    }

    /// Takes one step down the sum of `loss`, and shows `inspect` each gradient by name.
    pub(crate) fn descend(
        &mut self,
        loss: &Tensor,
        learning_rate: f64,
        mut inspect: impl FnMut(&str, &Tensor),
    ) -> Result<()> {
        let gradients = backward(loss)?;
        for (name, moments) in &mut self.moments {
            let weights = &self.tensors[name.as_str()];
            // A tower that no song of the batch reached has no gradient, and waits.
            if let Some(gradient) = gradients.get(weights) {
                inspect(name, gradient);
                moments.step(weights, gradient, learning_rate)?;
            }
        }
        Ok(())
    }
}

impl<N: Forward> Learner<N> {
    /// Takes one step, and shows `inspect` each gradient by name.
    ///
    /// `targets` has `[songs, classes]` for each label set: how much each song counts for each class.
    pub fn step(
        &mut self,
        songs: &[Sides<&[f32]>],
        targets: &[Vec<f32>],
        learning_rate: f64,
        random: &mut ChaCha8Rng,
        inspect: impl FnMut(&str, &Tensor),
    ) -> Result<Measures> {
        let mut measures = Measures { loss: 0.0, right: 0, labels: 0 };
        let mut loss = Tensor::new(0.0_f32, &Device::Cpu)?;
        for (logits, targets) in
            self.tracked.forward(songs, &mut Pass::Training(random))?.iter().zip(targets)
        {
            let rows = logits.to_vec2::<f32>()?.into_iter().zip(targets.chunks(logits.dim(1)?));
            for (logits, targets) in
                rows.filter(|(_, targets)| targets.iter().any(|target| *target > 0.0))
            {
                measures.right += usize::from(argmax(&logits) == argmax(targets));
                measures.labels += 1;
            }
            if let total @ f32::MIN_POSITIVE.. = targets.iter().sum() {
                let weighted = (log_softmax(logits)?
                    * Tensor::from_slice(targets, logits.shape(), &Device::Cpu)?)?;
                loss = (loss - (weighted.sum_all()? / f64::from(total))?)?;
            }
        }
        measures.loss = loss.to_scalar()?;
        self.descend(&loss, learning_rate, inspect)?;
        Ok(measures)
    }
}

fn log_softmax(logits: &Tensor) -> Result<Tensor> {
    let shifted = logits.broadcast_sub(&logits.detach().max_keepdim(D::Minus1)?)?;
    shifted.broadcast_sub(&shifted.exp()?.sum_keepdim(D::Minus1)?.log()?)
}
