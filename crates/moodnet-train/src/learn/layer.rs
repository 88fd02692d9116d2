//! The softmax layer that stacking trains on classifiers' out-of-fold outputs.
//!
//! A free layer overfits a few hundred songs. So each classifier gets one weight for passing its
//! output on class by class, and the weights between different classes are pulled hard to zero.

use moodnet::model::Linear;
use ndarray::{Array1, Array2, Axis, s};

use super::softmax::{self, Design, Prior};

const TRUST_PENALTY: f64 = 5.0;
const CROSS_PENALTY: f64 = 300.0;
const BIAS_PENALTY: f64 = 50.0;
const MIN_TRUST_SHARE: f64 = 0.05;
const EPOCHS: usize = 200;

/// Parameters: one trust a classifier, `[inputs, classes]` cross weights, and the bias.
struct Stack {
    /// `[songs, classifiers × classes]`.
    inputs: Array2<f64>,
    classifiers: usize,
    classes: usize,
}

/// Fits the layer and returns it with its cross-entropy. `trusts` holds each classifier's
/// expected weight, which it keeps if there are no songs.
pub(crate) fn fit(
    inputs: &[Vec<f32>],
    targets: &[usize],
    classes: usize,
    trusts: &[f64],
) -> (Linear, f64) {
    let width = trusts.len() * classes;
    let inputs = Array2::from_shape_fn((inputs.len(), width), |(song, input)| {
        f64::from(inputs[song][input])
    });
    let stack = Stack { inputs, classifiers: trusts.len(), classes };
    let parts =
        [(TRUST_PENALTY, trusts.len()), (CROSS_PENALTY, width * classes), (BIAS_PENALTY, classes)];
    let strength: Array1<f64> = parts
        .into_iter()
        .flat_map(|(penalty, count)| std::iter::repeat_n(penalty, count))
        .collect();
    let centre =
        Array1::from_shape_fn(strength.len(), |index| trusts.get(index).copied().unwrap_or(0.0));
    let (mut parameters, loss) =
        softmax::fit(&stack, targets, &Prior { centre: centre.clone(), strength }, centre, EPOCHS);
    // Out-of-fold outputs of a classifier that knows nothing are slightly wrong, never to be turned round.
    for (trust, expected) in parameters.iter_mut().zip(trusts) {
        *trust = trust.max(MIN_TRUST_SHARE * expected);
    }
    let (weights, bias) = stack.layer(&parameters);
    (super::to_linear(&weights, &bias), loss)
}

impl Stack {
    fn layer(&self, parameters: &Array1<f64>) -> (Array2<f64>, Array1<f64>) {
        let weights =
            Array2::from_shape_fn((self.inputs.ncols(), self.classes), |(input, class)| {
                let trust = if input % self.classes == class {
                    parameters[input / self.classes]
                } else {
                    0.0
                };
                trust + parameters[self.classifiers + input * self.classes + class]
            });
        (weights, parameters.slice(s![parameters.len() - self.classes..]).to_owned())
    }
}

impl Design for Stack {
    fn logits(&self, parameters: &Array1<f64>) -> Array2<f64> {
        let (weights, bias) = self.layer(parameters);
        self.inputs.dot(&weights) + bias
    }

    fn gradient(&self, residuals: &Array2<f64>) -> Array1<f64> {
        let weights = self.inputs.t().dot(residuals);
        let trusts =
            weights.axis_chunks_iter(Axis(0), self.classes).map(|block| block.diag().sum());
        trusts.chain(weights.iter().copied()).chain(residuals.sum_axis(Axis(0))).collect()
    }
}
