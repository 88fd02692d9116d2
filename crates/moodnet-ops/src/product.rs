//! A matrix product whose gradients hold on to nothing. candle's own keep their addends alive,
//! which triples the memory of a dense layer's gradient.

use candle_core::backend::BackendStorage;
use candle_core::{CpuStorage, CustomOp2, Layout, Result, Shape, Tensor, bail};

use crate::backward::hand_over;

/// `[rows, inputs]` times `[inputs, outputs]`.
pub fn product(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    left.contiguous()?.apply_op2(&right.contiguous()?, Product)
}

struct Product;

impl CustomOp2 for Product {
    fn name(&self) -> &'static str {
        "product"
    }

    fn cpu_fwd(
        &self,
        left: &CpuStorage,
        left_layout: &Layout,
        right: &CpuStorage,
        right_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let ((rows, inputs), (depth, outputs)) =
            (left_layout.shape().dims2()?, right_layout.shape().dims2()?);
        if inputs != depth {
            bail!("{inputs} columns cannot be multiplied by {depth} rows")
        }
        Ok((
            left.matmul(right, (1, rows, outputs, inputs), left_layout, right_layout)?,
            (rows, outputs).into(),
        ))
    }

    fn bwd(
        &self,
        left: &Tensor,
        right: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        Ok((
            Some(gradient.matmul(&right.detach().t()?)?),
            hand_over(right, left.detach().t()?.matmul(gradient)?)?,
        ))
    }
}
