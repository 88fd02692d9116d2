//! A network's first two blocks as one operation.
//!
//! The tensor between them is the largest of all, and here its gradient is never copied.

use std::sync::OnceLock;

use candle_core::{CpuStorage, CustomOp3, Layout, Result, Shape, Tensor, bail};
use pulp::Arch;

use super::{ConvPool, Operation};
use crate::storage::{floats, like, with_floats};

/// A block's settings, weights and bias.
pub type Block<'a> = (ConvPool, &'a Tensor, &'a Tensor);

/// The same as applying one block and then the other, to an input that needs no gradient.
pub fn conv_pool_pair(input: &Tensor, first: Block<'_>, second: Block<'_>) -> Result<Tensor> {
    if input.track_op() {
        bail!("a pair of blocks gives its input no gradient")
    }
    let is_tracked = [first.1, first.2, second.1, second.2].iter().any(|tensor| tensor.track_op());
    let prepare = |(block, weights, bias): Block<'_>, input: &[usize]| {
        Operation::new(block, Arch::new(), [input, weights.dims(), bias.dims()], is_tracked)
    };
    let inner = prepare(first, input.dims())?;
    let outer = prepare(second, inner.shape().dims())?;
    // An operation has at most three inputs.
    let joined = Tensor::cat(&[&first.1.flatten_all()?, first.2], 0)?;
    let pair = Pair { input: input.clone(), first: inner, second: outer, between: OnceLock::new() };
    joined.apply_op3(&second.1.contiguous()?, &second.2.contiguous()?, pair)
}

struct Pair {
    input: Tensor,
    first: Operation,
    second: Operation,
    between: OnceLock<Vec<f32>>,
}

impl Pair {
    /// The first block's weights and bias.
    fn split<'a>(&self, joined: &'a [f32]) -> (&'a [f32], &'a [f32]) {
        joined.split_at(joined.len() - self.first.geometry.outputs)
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
        let (first_weights, first_bias) = self.split(floats(joined, joined_layout)?);
        let between = with_floats([&self.input], |[input]| {
            self.first.forward(input, first_weights, first_bias)
        })?;
        let output = self.second.forward(
            &between,
            floats(weights, weights_layout)?,
            floats(bias, bias_layout)?,
        );
        self.between.get_or_init(|| between);
        Ok((CpuStorage::F32(output), self.second.shape()))
    }

    fn bwd(
        &self,
        joined: &Tensor,
        weights: &Tensor,
        bias: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let between = self.between.get().map_or(&[][..], Vec::as_slice);
        let run = |[input, joined, weights, gradient]: [&[f32]; 4]| {
            let mut second = self.second.backward(between, weights, gradient, true)?;
            let gradient = second.input.take().unwrap_or_default();
            Result::Ok((
                self.first.backward(input, self.split(joined).0, &gradient, false)?,
                second,
            ))
        };
        let (first, second) = with_floats([&self.input, joined, weights, gradient], run)??;
        Ok((
            Some(like(joined, [first.weights, first.bias].concat())?),
            Some(like(weights, second.weights)?),
            Some(like(bias, second.bias)?),
        ))
    }
}
