//! A head for independent labels or quantities: each modality's regression, calibrated label by
//! label on its out-of-fold predictions, and then the two joined.

use moodnet::LabelKind;
use moodnet::model::{Head, Side, Sides, Stack, StackInput};
use moodnet::recipe::FusionRecipe;
use ndarray::{Array1, Array2, Axis};

use super::inputs::Inputs;
use super::lbfgs::minimize;
use super::targets::{Attempt, Targets};
use super::to_linear;
use crate::GradedSet;

const SLOPE_PENALTY: f64 = 0.5;
const TRUST_PENALTY: f64 = 5.0;
const BIAS_PENALTY: f64 = 1e-3;
const STEPS: usize = 50;

/// One label's output from one modality: `base + slope × its regression`.
#[derive(Clone, Copy)]
struct Line {
    base: f64,
    slope: f64,
}

/// One label's targets.
struct Column<'a> {
    kind: LabelKind,
    targets: &'a Targets,
    label: usize,
}

/// With `prunes`, it keeps only the labels and modalities that beat the base rate. `None` if there are none.
pub(super) fn fit_head(
    set: &GradedSet,
    targets: &Targets,
    sides: Sides<(&Inputs, &Attempt)>,
    recipe: &FusionRecipe,
    prunes: bool,
) -> Option<(Head, Stack)> {
    let is_kept =
        |(_, attempt): &(&Inputs, &Attempt)| !prunes || attempt.is_evident.contains(&true);
    let sides = Sides { audio: sides.audio.filter(is_kept), lyrics: sides.lyrics.filter(is_kept) };
    let is_wanted =
        |label: &usize| sides.iter().any(|(_, attempt)| !prunes || attempt.is_evident[*label]);
    let labels: Vec<usize> = (0..set.labels.len()).filter(is_wanted).collect();
    let columns: Vec<Column<'_>> =
        labels.iter().map(|&label| Column { kind: set.kind, targets, label }).collect();
    let lines = sides.map(|(_, attempt)| {
        columns.iter().map(|column| column.calibrate(attempt)).collect::<Vec<_>>()
    });

    let count = labels.len();
    let (mut weights, mut bias) = (Array2::zeros((2 * count, count)), Array1::zeros(count));
    if let [Some(((_, audio), heard)), Some(((_, lyrics), read))] = sides.zip(lines.as_ref()).both()
    {
        for (index, column) in columns.iter().enumerate() {
            [weights[[index, index]], weights[[count + index, index]], bias[index]] =
                column.join([audio, lyrics], [heard[index], read[index]], recipe);
        }
    }
    let side = |((inputs, attempt), lines): ((&Inputs, &Attempt), Vec<Line>)| {
        let slopes: Array1<f64> = lines.iter().map(|line| line.slope).collect();
        let loadings = attempt.regression.loadings.select(Axis(1), &labels) * slopes;
        Side {
            members: vec![inputs.fold(&attempt.regression.parameters)],
            output: StackInput::Logits,
            calibration: to_linear(&loadings, &lines.iter().map(|line| line.base).collect()),
        }
    };
    let classes = labels.iter().map(|&label| set.labels[label].clone()).collect();
    (count > 0).then(|| {
        let stack = Stack {
            kind: set.kind,
            sides: sides.zip(lines).map(side),
            fusion: to_linear(&weights, &bias),
        };
        (Head { name: set.name.clone(), kind: set.kind, classes, plane: None }, stack)
    })
}

impl Column<'_> {
    fn calibrate(&self, attempt: &Attempt) -> Line {
        let (predictions, truth) = self.known([attempt]);
        let spread =
            (predictions.pow2().sum() / truth.len().max(1) as f64).sqrt().max(1e-12) / self.unit();
        let fit = |predictions: Array2<f64>| {
            self.fit(&predictions, &truth, [0.0], SLOPE_PENALTY, self.base_rate())
        };
        match fit(&predictions / spread) {
            ([slope], base) if slope > 0.0 => Line { base, slope: slope / spread },
            // A regression that knows nothing is slightly wrong out of fold, never to be turned round.
            _ => Line { base: fit(predictions * 0.0).1, slope: 0.0 },
        }
    }

    /// The weights on the audio's and the lyrics' outputs, and the bias.
    fn join(&self, attempts: [&Attempt; 2], lines: [Line; 2], recipe: &FusionRecipe) -> [f64; 3] {
        let (trusts, base) =
            match (attempts.map(|attempt| attempt.is_evident[self.label]), self.kind) {
                ([true, false], _) => ([1.0, 0.0], lines[0].base),
                ([false, true], _) => ([0.0, 1.0], lines[1].base),
                (_, LabelKind::Number) => ([0.5; 2], lines[0].base.midpoint(lines[1].base)),
                _ => (
                    [recipe.audio_weight, recipe.lyrics_weight],
                    lines[0].base.midpoint(lines[1].base),
                ),
            };
        let (predictions, truth) = self.known(attempts);
        let moves = predictions * Array1::from_iter(lines.map(|line| line.slope));
        let (trusts, base) = self.fit(&moves, &truth, trusts, TRUST_PENALTY, base);
        let [audio, lyrics] = trusts.map(|trust| trust.max(0.0));
        [audio, lyrics, base - audio * lines[0].base - lyrics * lines[1].base]
    }

    /// `[songs, attempts]` out-of-fold predictions, and the true values, of the songs that have all of them.
    fn known<const N: usize>(&self, attempts: [&Attempt; N]) -> (Array2<f64>, Array1<f64>) {
        let song = |(song, &truth): (usize, &f64)| {
            let rows = attempts.iter().map(|attempt| {
                Some(attempt.regression.out_of_fold[[attempt.rows[song]?, self.label]])
            });
            rows.collect::<Option<Vec<f64>>>().zip((!truth.is_nan()).then_some(truth))
        };
        let (rows, truth): (Vec<Vec<f64>>, Vec<f64>) =
            self.targets.values.column(self.label).iter().enumerate().filter_map(song).unzip();
        (Array2::from_shape_fn((rows.len(), N), |(song, side)| rows[song][side]), truth.into())
    }

    /// The output for a song of which nothing is known.
    fn base_rate(&self) -> f64 {
        let mean = self.targets.means[self.label];
        let share = mean.clamp(1e-4, 1.0 - 1e-4);
        if self.kind == LabelKind::Many { (share / (1.0 - share)).ln() } else { mean }
    }

    /// A typical change of the output: a quantity's deviation, or one logit.
    fn unit(&self) -> f64 {
        if self.kind == LabelKind::Many {
            return 1.0;
        }
        let known =
            self.targets.values.column(self.label).into_iter().filter(|value| !value.is_nan());
        let squares = known.clone().map(|value| (value - self.targets.means[self.label]).powi(2));
        (squares.sum::<f64>() / known.count().max(1) as f64).sqrt().max(1e-9)
    }

    /// Logistic or linear regression, with its weights pulled to `expected` and its bias to `base`.
    fn fit<const N: usize>(
        &self,
        inputs: &Array2<f64>,
        truth: &Array1<f64>,
        expected: [f64; N],
        penalty: f64,
        base: f64,
    ) -> ([f64; N], f64) {
        let unit = self.unit();
        let objective = |point: &Array1<f64>| {
            let (weights, shift) = (point.slice(ndarray::s![..N]), point[N]);
            let (mut loss, mut residuals) = (0.0, inputs.dot(&weights) + base + shift * unit);
            residuals.zip_mut_with(truth, |output, truth| {
                let (own, residual) = match self.kind {
                    LabelKind::Many => (
                        output.max(0.0) + (-output.abs()).exp().ln_1p() - truth * *output,
                        1.0 / (1.0 + (-*output).exp()) - truth,
                    ),
                    _ => (0.5 * ((*output - truth) / unit).powi(2), (*output - truth) / unit),
                };
                (loss, *output) = (loss + own, residual);
            });
            let offset = &weights - &Array1::from_iter(expected);
            let slopes = inputs.t().dot(&residuals) / unit + penalty * &offset;
            let value = loss + 0.5 * (penalty * offset.dot(&offset) + BIAS_PENALTY * shift * shift);
            (value, slopes.into_iter().chain([residuals.sum() + BIAS_PENALTY * shift]).collect())
        };
        let point = minimize(objective, expected.into_iter().chain([0.0]).collect(), 1e-3, STEPS);
        (std::array::from_fn(|index| point[index]), base + point[N] * unit)
    }
}
