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

    /// The outputs for `(input, value)` pairs. Missing inputs are zero.
    pub fn outputs(&self, inputs: impl IntoIterator<Item = (u32, f32)>) -> Vec<f32> {
        let mut outputs = self.bias.clone();
        for (input, value) in inputs {
            outputs
                .iter_mut()
                .zip(self.row(input))
                .for_each(|(output, weight)| *output += value * weight);
        }
        outputs
    }

    /// The same, shifted to sum to zero.
    pub fn logits(&self, inputs: impl IntoIterator<Item = (u32, f32)>) -> Vec<f32> {
        let logits = self.outputs(inputs);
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

/// The mean of rows of one length. Empty if there are none.
pub(crate) fn mean_row(rows: &[&[f32]]) -> Vec<f32> {
    let mean = |column: usize| rows.iter().map(|row| row[column]).sum::<f32>() / rows.len() as f32;
    (0..rows.first().map_or(0, |row| row.len())).map(mean).collect()
}

/// The index of the first largest value.
pub fn argmax(values: &[f32]) -> usize {
    (0..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}
