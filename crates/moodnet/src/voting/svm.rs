//! A support vector machine with a Gaussian kernel, for every pair of classes.

use crate::model::{Features, softmax};

/// A row, ready to be compared with many others.
pub struct Probe {
    values: Vec<f32>,
    square: f32,
    gamma: f32,
}

impl Probe {
    /// Rows have `width` columns.
    pub fn new(row: &Features, width: usize, gamma: f32) -> Self {
        let mut values = vec![0.0; width];
        for &(column, value) in row {
            values[column as usize] = value;
        }
        Self { values, square: row.iter().map(|(_, value)| value * value).sum(), gamma }
    }

    /// `exp(-gamma × squared distance)`.
    pub fn kernel(&self, other: &Features) -> f32 {
        let terms = other
            .iter()
            .map(|&(column, value)| value * (value - 2.0 * self.values[column as usize]));
        (-self.gamma * (self.square + terms.sum::<f32>()).max(0.0)).exp()
    }
}

/// A training row that the machine keeps.
#[derive(Clone, Debug)]
pub struct SupportVector {
    /// Its values.
    pub row: Features,
    /// Its class.
    pub class: usize,
    /// How much it speaks for that class against each one.
    pub weights: Vec<f32>,
}

/// A trained machine.
#[derive(Clone, Debug)]
pub struct Svm {
    /// The kernel's steepness.
    pub gamma: f32,
    /// The rows that it compares with.
    pub support: Vec<SupportVector>,
    /// `[classes, classes]`: each class's head start on each.
    pub bias: Vec<f32>,
}

impl Svm {
    /// Each class's wins, with a fraction for its margins: scikit-learn's `SVC.decision_function`.
    pub fn decisions(&self, row: &Features, width: usize) -> Vec<f32> {
        let (probe, classes) = (Probe::new(row, width, self.gamma), self.bias.len().isqrt());
        let mut pulls = self.bias.clone();
        for SupportVector { row, class, weights } in &self.support {
            let kernel = probe.kernel(row);
            pulls[class * classes..]
                .iter_mut()
                .zip(weights)
                .for_each(|(pull, weight)| *pull += weight * kernel);
        }
        let decision = |own: usize| {
            let margins = (0..classes)
                .map(|other| pulls[own * classes + other] - pulls[other * classes + own]);
            let total: f32 = margins.clone().sum();
            margins.filter(|margin| *margin > 0.0).count() as f32
                + total / (3.0 * (total.abs() + 1.0))
        };
        (0..classes).map(decision).collect()
    }

    /// Those as probabilities, which are not calibrated yet.
    pub fn scores(&self, row: &Features, width: usize) -> Vec<f32> {
        softmax(&self.decisions(row, width))
    }
}
