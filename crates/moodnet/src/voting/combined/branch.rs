//! One modality's 2D features through the CNN, the LSTM and the pooling.

use candle_core::{DType, Device, Result, Tensor};
use moodnet_ops::{BiLstm, ConvPool, attention_pool, conv_pool_rows};
use rayon::prelude::*;

use super::{CombinedLayers, Part, Pooling};
use crate::network::layers::{bi_lstm, run_lstm, weights_and_bias};
use crate::network::{Source, Start};
use crate::voting::encoder::SHRINKAGE;

/// Each block's kernel side, and the zeros before and after each axis that keep its size.
const BLOCKS: [(usize, [usize; 2]); 2] = [(2, [0, 1]), (3, [1, 1])];

/// An input is some 1D features, and then rows of `[columns, channels]` in order of time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub flat: usize,
    /// The rows that are convolved apart from the rest.
    pub tile_rows: usize,
    pub columns: usize,
    pub channels: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Branch {
    pub layout: Layout,
    /// The length of its output.
    pub width: usize,
    /// The weights and bias of both blocks, or of none.
    blocks: Vec<(Tensor, Tensor)>,
    lstm: Option<BiLstm>,
    /// `None` for the last outputs. Zeros give the mean.
    query: Option<Tensor>,
}

impl Branch {
    pub fn new(
        source: &mut Source<'_>,
        name: &str,
        layout: Layout,
        layers: &CombinedLayers,
    ) -> Result<Self> {
        let CombinedLayers { kernels, units, pooling, .. } = *layers;
        let (mut blocks, mut width) = (Vec::new(), layout.columns * layout.channels);
        if layers.parts.contains(&Part::Cnn) {
            for (index, ((side, _), inputs)) in
                BLOCKS.into_iter().zip([layout.channels, kernels]).enumerate()
            {
                let (shape, fans) =
                    ([side, side, inputs, kernels], side * side * (inputs + kernels));
                blocks.push(weights_and_bias(source, &format!("{name}.{index}"), &shape, fans)?);
            }
            width = layout.columns / SHRINKAGE * kernels;
        }
        let lstm = layers
            .parts
            .contains(&Part::Lstm)
            .then(|| bi_lstm(source, &format!("{name}.lstm"), width, units))
            .transpose()?;
        let width = if lstm.is_some() { 2 * units } else { width };
        let query = match pooling {
            Pooling::Attention => Some(source(
                &format!("{name}.attention"),
                &[width],
                Start::Within((width as f32).sqrt().recip()),
            )?),
            Pooling::Mean => Some(Tensor::zeros(width, DType::F32, &Device::Cpu)?),
            Pooling::Last => None,
        };
        Ok(Self { layout, width, blocks, lstm, query })
    }

    /// One or more inputs, each of its own length, to `[inputs, width]`.
    pub fn forward(&self, inputs: &[&[f32]], may_round: bool) -> Result<Tensor> {
        let Layout { flat, tile_rows, columns, channels } = self.layout;
        let sequences: Vec<&[f32]> = inputs.iter().map(|input| &input[flat..]).collect();
        let rows = sequences.iter().map(|values| values.len() / (columns * channels));
        let (mut steps, lengths): (Tensor, Vec<usize>) = if let [first, second] = &self.blocks[..] {
            let tiles = sequences
                .par_iter()
                .flat_map_iter(|values| values.chunks(tile_rows * columns * channels));
            let tiles: Vec<Tensor> = tiles
                .map(|tile| Tensor::from_slice(tile, (1, (), columns, channels), &Device::Cpu))
                .collect::<Result<_>>()?;
            let blocks = BLOCKS.map(|(_, padding)| ConvPool {
                padding: [padding; 2],
                groups: 1,
                pool: [2, 2],
            });
            let steps = conv_pool_rows(
                &tiles,
                (blocks[0], &first.0, &first.1),
                (blocks[1], &second.0, &second.1),
            )?;
            (steps, rows.map(|rows| rows / SHRINKAGE).collect())
        } else {
            (
                Tensor::from_vec(sequences.concat(), ((), columns * channels), &Device::Cpu)?,
                rows.collect(),
            )
        };
        if let Some(lstm) = &self.lstm {
            steps = run_lstm(lstm, &steps, &lengths, may_round)?;
        }
        if let Some(query) = &self.query {
            return attention_pool(&steps, query, &lengths);
        }
        // With a row for each direction of each step, the forward one ends last and the backward one first.
        let ends = lengths.iter().scan(0, |end, &length| {
            let start = std::mem::replace(end, *end + length as u32);
            Some([2 * (*end - 1), 2 * start + 1])
        });
        let ends = Tensor::from_iter(ends.flatten(), &Device::Cpu)?;
        steps.reshape(((), self.width / 2))?.index_select(&ends, 0)?.reshape(((), self.width))
    }
}
