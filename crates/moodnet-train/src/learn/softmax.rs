//! Class-balanced cross-entropy with an L2 pull, for any model whose logits are linear.

use ndarray::{Array1, Array2};

use super::lbfgs::minimize;

/// The gradient's length, for each song, at which a fit has converged.
const TOLERANCE_PER_SONG: f64 = 1e-4;

/// A linear map from parameters to `[songs, classes]` logits.
pub(super) trait Design {
    fn logits(&self, parameters: &Array1<f64>) -> Array2<f64>;
    /// The transposed map, from the logits' gradient to the parameters'.
    fn gradient(&self, residuals: &Array2<f64>) -> Array1<f64>;
}

/// Where each parameter is pulled, and how hard.
pub(super) struct Prior {
    pub centre: Array1<f64>,
    pub strength: Array1<f64>,
}

/// The parameters that minimise the loss, found from `start`, and their cross-entropy.
pub(super) fn fit(
    design: &impl Design,
    targets: &[usize],
    prior: &Prior,
    start: Array1<f64>,
    epochs: usize,
) -> (Array1<f64>, f64) {
    let objective = |parameters: &Array1<f64>| {
        let (loss, residuals) = cross_entropy(design.logits(parameters), targets);
        let offset = parameters - &prior.centre;
        let pull = &offset * &prior.strength;
        (loss + 0.5 * pull.dot(&offset), design.gradient(&residuals) + pull)
    };
    let parameters = minimize(objective, start, TOLERANCE_PER_SONG * targets.len() as f64, epochs);
    let (loss, _) = cross_entropy(design.logits(&parameters), targets);
    (parameters, loss)
}

/// The summed loss and its gradient, weighted as by scikit-learn's `class_weight="balanced"`.
fn cross_entropy(mut logits: Array2<f64>, targets: &[usize]) -> (f64, Array2<f64>) {
    let mut counts = vec![0.0; logits.ncols()];
    for &target in targets {
        counts[target] += 1.0;
    }
    let songs_per_class =
        targets.len() as f64 / counts.iter().filter(|count| **count > 0.0).count() as f64;
    let mut loss = 0.0;
    for (mut row, &target) in logits.rows_mut().into_iter().zip(targets) {
        let weight = songs_per_class / counts[target];
        let top = row.fold(f64::MIN, |top, &logit| top.max(logit));
        let margin = top - row[target];
        row.mapv_inplace(|logit| (logit - top).exp());
        let total = row.sum();
        loss += weight * (total.ln() + margin);
        row *= weight / total;
        row[target] -= weight;
    }
    (loss, logits)
}
