//! Batch normalisation (Ioffe and Szegedy 2015) over the last axis, without temporary tensors.

use candle_core::{CpuStorage, CustomOp3, Layout, Result, Shape, Tensor, bail};
use rayon::prelude::*;

use crate::storage::{floats, like, with_floats};

const EPSILON: f32 = 1e-5;
const ROWS_PER_TASK: usize = 1024;

/// Each channel's mean and variance.
#[derive(Clone, Debug)]
pub struct ChannelStatistics {
    /// The means.
    pub mean: Vec<f32>,
    /// The mean squared distances from them.
    pub variance: Vec<f32>,
}

/// Standardises each channel, multiplies it by `scale` and adds `shift`.
///
/// It uses the `fixed` statistics, or else measures the batch's, and returns those that it used.
pub fn batch_norm(
    input: &Tensor,
    scale: &Tensor,
    shift: &Tensor,
    fixed: Option<ChannelStatistics>,
) -> Result<(Tensor, ChannelStatistics)> {
    let (channels, is_measured) = (scale.dims1()?, fixed.is_none());
    let fits =
        |fixed: &ChannelStatistics| [fixed.mean.len(), fixed.variance.len()] == [channels; 2];
    if input.dims().last() != Some(&channels)
        || shift.dims() != [channels]
        || !fixed.as_ref().is_none_or(fits)
    {
        bail!("batch norm of {:?} needs values for each channel", input.dims())
    }
    let measure = |[values]: [&[f32]; 1]| {
        let mean = means([values; 2], &vec![0.0; channels], |value, _| value);
        ChannelStatistics {
            variance: means([values; 2], &mean, |distance, _| distance * distance),
            mean,
        }
    };
    let statistics = fixed.map_or_else(|| with_floats([input], measure), Ok)?;
    let operation = Operation {
        mean: statistics.mean.clone(),
        inverse_deviation: statistics
            .variance
            .iter()
            .map(|variance| (variance + EPSILON).sqrt().recip())
            .collect(),
        is_measured,
    };
    Ok((input.contiguous()?.apply_op3(scale, shift, operation)?, statistics))
}

/// Each channel's mean of `term(value - centre, other)`.
fn means(
    [values, others]: [&[f32]; 2],
    centres: &[f32],
    term: impl Fn(f32, f32) -> f32 + Sync,
) -> Vec<f32> {
    let (channels, length) = (centres.len(), ROWS_PER_TASK * centres.len());
    let sum_part = |(values, others): (&[f32], &[f32])| {
        let mut sums = vec![0.0; channels];
        for (values, others) in values.chunks(channels).zip(others.chunks(channels)) {
            for ((sum, centre), (value, other)) in
                sums.iter_mut().zip(centres).zip(values.iter().zip(others))
            {
                *sum += term(value - centre, *other);
            }
        }
        sums
    };
    let parts: Vec<Vec<f32>> =
        values.par_chunks(length).zip(others.par_chunks(length)).map(sum_part).collect();
    let total = |channel: usize| parts.iter().map(|sums| f64::from(sums[channel])).sum::<f64>();
    (0..channels)
        .map(|channel| (total(channel) / (values.len() / channels) as f64) as f32)
        .collect()
}

struct Operation {
    mean: Vec<f32>,
    inverse_deviation: Vec<f32>,
    is_measured: bool,
}

impl Operation {
    /// `(value - mean) * first + other * second + third`, with three factors for each channel.
    fn mix(&self, [values, others]: [&[f32]; 2], factors: impl Fn(usize) -> [f32; 3]) -> Vec<f32> {
        let channels = self.mean.len();
        let [first, second, third]: [Vec<f32>; 3] =
            [0, 1, 2].map(|part| (0..channels).map(|channel| factors(channel)[part]).collect());
        let mut mixed = vec![0.0; values.len()];
        let rows = (
            mixed.par_chunks_mut(channels),
            values.par_chunks(channels),
            others.par_chunks(channels),
        );
        rows.into_par_iter().with_min_len(ROWS_PER_TASK).for_each(|(mixed, values, others)| {
            for channel in 0..channels {
                mixed[channel] = (values[channel] - self.mean[channel]) * first[channel]
                    + others[channel] * second[channel]
                    + third[channel];
            }
        });
        mixed
    }
}

impl CustomOp3 for Operation {
    fn name(&self) -> &'static str {
        "batch-norm"
    }

    fn cpu_fwd(
        &self,
        input: &CpuStorage,
        layout: &Layout,
        scale: &CpuStorage,
        scale_layout: &Layout,
        shift: &CpuStorage,
        shift_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (scale, shift) = (floats(scale, scale_layout)?, floats(shift, shift_layout)?);
        let factors = |channel: usize| {
            [scale[channel] * self.inverse_deviation[channel], 0.0, shift[channel]]
        };
        Ok((
            CpuStorage::F32(self.mix([floats(input, layout)?; 2], factors)),
            layout.shape().clone(),
        ))
    }

    fn bwd(
        &self,
        input: &Tensor,
        scale: &Tensor,
        shift: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let [of_input, of_scale, of_shift] =
            with_floats([input, gradient, scale], |[input, gradient, scale]| {
                let level = means([input, gradient], &self.mean, |_, gradient| gradient);
                let mut slope =
                    means([input, gradient], &self.mean, |distance, gradient| distance * gradient);
                slope
                    .iter_mut()
                    .zip(&self.inverse_deviation)
                    .for_each(|(slope, inverse)| *slope *= inverse);
                // Measured statistics move with the input, which takes the gradient's level and slope out.
                let feedback = -f32::from(self.is_measured);
                let of_input = self.mix([input, gradient], |channel| {
                    let inverse = self.inverse_deviation[channel];
                    [feedback * slope[channel] * inverse, 1.0, feedback * level[channel]]
                        .map(|factor| factor * scale[channel] * inverse)
                });
                let total = |means: Vec<f32>| {
                    means.iter().map(|mean| mean * (input.len() / scale.len()) as f32).collect()
                };
                [of_input, total(slope), total(level)]
            })?;
        Ok((
            Some(like(input, of_input)?),
            Some(like(scale, of_scale)?),
            Some(like(shift, of_shift)?),
        ))
    }
}
