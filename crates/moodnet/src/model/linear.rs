/// A linear layer from any number of inputs to one logit a class.
#[derive(Clone, Debug, PartialEq)]
pub struct Linear {
    /// `[inputs, classes]`, a row an input.
    pub weights: Vec<f32>,
    /// `[classes]`.
    pub bias: Vec<f32>,
}

impl Linear {
    /// One input's weight for each class.
    pub fn row(&self, input: u32) -> &[f32] {
        &self.weights[input as usize * self.bias.len()..][..self.bias.len()]
    }

    /// The logits for `(input, value)` pairs, shifted to sum to zero. Missing inputs are zero.
    pub fn logits(&self, inputs: impl IntoIterator<Item = (u32, f32)>) -> Vec<f32> {
        let mut logits = self.bias.clone();
        for (input, value) in inputs {
            logits
                .iter_mut()
                .zip(self.row(input))
                .for_each(|(logit, weight)| *logit += value * weight);
        }
        let mean = logits.iter().sum::<f32>() / logits.len() as f32;
        logits.iter().map(|logit| logit - mean).collect()
    }
}

/// Logits to probabilities.
pub fn softmax(logits: &[f32]) -> Vec<f32> {
    let top = logits[argmax(logits)];
    let odds: Vec<f32> = logits.iter().map(|logit| (logit - top).exp()).collect();
    let total: f32 = odds.iter().sum();
    odds.iter().map(|odds| odds / total).collect()
}

/// The index of the first largest value.
pub fn argmax(values: &[f32]) -> usize {
    (0..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}
