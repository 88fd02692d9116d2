//! A network's first two blocks as one operation.
//!
//! The tensor between them is the largest of all, and here its gradient is never copied.

use std::ops::Range;
use std::sync::OnceLock;

use candle_core::{CpuStorage, CustomOp3, Layout, Result, Shape, Tensor, bail};
use pulp::Arch;
use rayon::prelude::*;

use super::{ConvPool, Operation};
use crate::matmul::sum_of;
use crate::storage::{Shared, end_to_end, floats, like, with_floats};

/// A block's settings, weights and bias.
pub type Block<'a> = (ConvPool, &'a Tensor, &'a Tensor);

/// The same as applying one block and then the other, to an input that needs no gradient.
pub fn conv_pool_pair(input: &Tensor, first: Block<'_>, second: Block<'_>) -> Result<Tensor> {
    let piece = Piece::new(input, first, second)?;
    Pair { shape: piece.second.shape(), pieces: vec![piece] }.apply(first, second)
}

/// The same for inputs that differ in their number of rows. Gives every output's rows end to end,
/// as `[rows, pooled columns × outputs]`.
pub fn conv_pool_rows(inputs: &[Tensor], first: Block<'_>, second: Block<'_>) -> Result<Tensor> {
    let pieces = inputs.iter().map(|input| Piece::new(input, first, second));
    let pieces: Vec<Piece> = pieces.collect::<Result<_>>()?;
    let width = |piece: &Piece| piece.second.geometry.pooled[1] * piece.second.geometry.outputs;
    let Some(width) =
        pieces.first().map(width).filter(|first| pieces.iter().all(|piece| width(piece) == *first))
    else {
        bail!("there must be inputs, and all of one width")
    };
    let values: usize = pieces.iter().map(Piece::length).sum();
    Pair { shape: (values / width, width).into(), pieces }.apply(first, second)
}

/// One input on its way through both blocks.
struct Piece {
    input: Tensor,
    first: Operation,
    second: Operation,
    between: OnceLock<Vec<f32>>,
}

impl Piece {
    fn new(input: &Tensor, first: Block<'_>, second: Block<'_>) -> Result<Self> {
        if input.track_op() {
            bail!("a pair of blocks gives its input no gradient")
        }
        let is_tracked =
            [first.1, first.2, second.1, second.2].iter().any(|tensor| tensor.track_op());
        let prepare = |(block, weights, bias): Block<'_>, input: &[usize]| {
            Operation::new(block, Arch::new(), [input, weights.dims(), bias.dims()], is_tracked)
        };
        let first = prepare(first, input.dims())?;
        let second = prepare(second, first.shape().dims())?;
        Ok(Self { input: input.clone(), first, second, between: OnceLock::new() })
    }

    fn length(&self) -> usize {
        self.second.shape().elem_count()
    }

    /// The first block's weights and bias.
    fn split<'a>(&self, joined: &'a [f32]) -> (&'a [f32], &'a [f32]) {
        joined.split_at(joined.len() - self.first.geometry.outputs)
    }

    fn forward(&self, [joined, weights, bias]: [&[f32]; 3]) -> Result<Vec<f32>> {
        let (first_weights, first_bias) = self.split(joined);
        let between = with_floats([&self.input], |[input]| {
            self.first.forward(input, first_weights, first_bias)
        })?;
        let output = self.second.forward(&between, weights, bias);
        if self.first.winners.is_some() {
            self.between.get_or_init(|| between);
        }
        Ok(output)
    }

    /// The gradients of the operation's three inputs.
    fn backward(&self, joined: &[f32], weights: &[f32], gradient: &[f32]) -> Result<[Vec<f32>; 3]> {
        let between = self.between.get().map_or(&[][..], Vec::as_slice);
        let second = self.second.backward(between, weights, gradient, true)?;
        let gradient = second.input.unwrap_or_default();
        let first = with_floats([&self.input], |[input]| {
            self.first.backward(input, self.split(joined).0, &gradient, false)
        })??;
        Ok([[first.weights, first.bias].concat(), second.weights, second.bias])
    }
}

struct Pair {
    pieces: Vec<Piece>,
    shape: Shape,
}

impl Pair {
    /// Each piece's part of the output.
    fn parts(&self) -> Vec<Range<usize>> {
        end_to_end(self.pieces.iter().map(Piece::length))
    }

    fn apply(self, first: Block<'_>, second: Block<'_>) -> Result<Tensor> {
        // An operation has at most three inputs.
        let joined = Tensor::cat(&[&first.1.flatten_all()?, first.2], 0)?;
        joined.apply_op3(&second.1.contiguous()?, &second.2.contiguous()?, self)
    }
}

impl CustomOp3 for Pair {
    fn name(&self) -> &'static str {
        "conv-pool-pair"
    }

    fn cpu_fwd(
        &self,
        joined: &CpuStorage,
        joined_layout: &Layout,
        weights: &CpuStorage,
        weights_layout: &Layout,
        bias: &CpuStorage,
        bias_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let tensors = [
            floats(joined, joined_layout)?,
            floats(weights, weights_layout)?,
            floats(bias, bias_layout)?,
        ];
        let output = if let [only] = &self.pieces[..] {
            only.forward(tensors)?
        } else {
            let output = Shared::new(self.shape.elem_count());
            self.pieces.par_iter().zip(self.parts()).try_for_each(|(piece, part)| {
                // SAFETY: the parts do not overlap.
                piece.forward(tensors).map(|values| {
                    _ = unsafe { output.part(part.start, part.len()) }.write_copy_of_slice(&values);
                })
            })?;
            // SAFETY: the parts cover the output.
            unsafe { output.finish() }
        };
        Ok((CpuStorage::F32(output), self.shape.clone()))
    }

    fn bwd(
        &self,
        joined: &Tensor,
        weights: &Tensor,
        bias: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let run = |[joined, weights, gradient]: [&[f32]; 3]| {
            let pieces = self.pieces.par_iter().zip(self.parts());
            pieces
                .map(|(piece, part)| piece.backward(joined, weights, &gradient[part]))
                .collect::<Result<Vec<_>>>()
        };
        let found = with_floats([joined, weights, gradient], run)??;
        let total = |tensor, index: usize| {
            like(tensor, sum_of(found.iter().map(|piece| &piece[index][..]))).map(Some)
        };
        Ok((total(joined, 0)?, total(weights, 1)?, total(bias, 2)?))
    }
}
