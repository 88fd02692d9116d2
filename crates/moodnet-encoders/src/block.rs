//! One layer of a transformer's encoder.

use std::borrow::Cow;

use moodnet_ops::frozen::{Arithmetic, Attention, Dense, LayerNorm, ROWS_AT_ONCE};
use rayon::prelude::*;

use crate::EncoderError;
use crate::weights::Weights;

/// What a family of models has in each layer.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// The names of the queries, keys, values, the attention's output and its norm, and then of the
    /// two feed-forward layers and their norm.
    pub names: [&'static str; 8],
    pub width: usize,
    pub inner_width: usize,
    pub heads: usize,
    pub epsilon: f32,
    /// Whether a norm comes before each half, and not after its sum.
    pub norms_first: bool,
}

pub(crate) struct Block {
    arithmetic: Arithmetic,
    layout: Layout,
    projection: Dense,
    attention: Half,
    expansion: Dense,
    feed_forward: Half,
}

/// The last layer of one half of a block, and that half's norm.
struct Half {
    output: Dense,
    norm: LayerNorm,
}

impl Block {
    pub fn load(weights: &Weights, prefix: &str, layout: Layout) -> Result<Self, EncoderError> {
        let Layout { width, inner_width, heads, epsilon, .. } = layout;
        if heads == 0 || !width.is_multiple_of(heads) {
            return Err(EncoderError(format!(
                "an encoder's {width} columns cannot be parted into {heads} heads"
            )));
        }
        let names = layout.names.map(|name| format!("{prefix}.{name}"));
        let half = |first: usize, inputs: usize| {
            Ok(Half {
                output: weights.dense(&names[first..=first], inputs, width)?,
                norm: weights.norm(&names[first + 1], width, epsilon)?,
            })
        };
        Ok(Self {
            arithmetic: weights.arithmetic,
            layout,
            projection: weights.dense(&names[..3], width, width)?,
            attention: half(3, width)?,
            expansion: weights.dense(&names[5..6], width, inner_width)?,
            feed_forward: half(6, inner_width)?,
        })
    }

    /// Updates one sequence's `[steps, width]` states.
    pub fn apply(&self, states: &mut [f32], distance_bias: &[f32]) {
        let Layout { width, heads, .. } = self.layout;
        let steps = states.len() / width;
        let share = width * steps.div_ceil(steps.div_ceil(ROWS_AT_ONCE));
        let project = |rows: &[f32]| self.projection.apply(&self.input(&self.attention, rows));
        let mut parts: Vec<Vec<f32>> = states.par_chunks(share).map(project).collect();
        let projected = if parts.len() == 1 { parts.remove(0) } else { parts.concat() };
        let mixed = Attention { arithmetic: self.arithmetic, width, heads, distance_bias }
            .apply(&projected);
        states.par_chunks_mut(share).zip(mixed.par_chunks(share)).for_each(|(rows, mixed)| {
            self.add(&self.attention, mixed, rows);
            let mut activations = self.expansion.apply(&self.input(&self.feed_forward, rows));
            self.arithmetic.gelu(&mut activations);
            self.add(&self.feed_forward, &activations, rows);
        });
    }

    /// What one half starts from.
    fn input<'a>(&self, half: &Half, states: &'a [f32]) -> Cow<'a, [f32]> {
        let mut input = Cow::Borrowed(states);
        if self.layout.norms_first {
            half.norm.apply(input.to_mut());
        }
        input
    }

    /// Adds that half's output for these values to the states.
    fn add(&self, half: &Half, values: &[f32], states: &mut [f32]) {
        half.output.add_to(values, states);
        if !self.layout.norms_first {
            half.norm.apply(states);
        }
    }
}
