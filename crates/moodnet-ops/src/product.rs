//! A matrix product whose gradients hold on to nothing. candle's own keep their addends alive,
//! which triples the memory of a dense layer's gradient.

use candle_core::backend::BackendStorage;
use candle_core::{CpuStorage, CustomOp2, Layout, Result, Shape, Tensor, bail};
use pulp::Arch;

use crate::backward::hand_over;
use crate::matmul::{Engine, Matrix};
use crate::simd::Isa;
use crate::storage::{floats, like, with_floats};

/// From this many rows on, packing the right side for the widest vectors pays.
const MANY_ROWS: usize = 64;

/// `[rows, inputs]` times `[inputs, outputs]`.
pub fn product(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    left.contiguous()?.apply_op2(&right.contiguous()?, Product)
}

struct Product;

fn packed_product(left: Matrix<'_>, right: Matrix<'_>) -> Vec<f32> {
    Engine::Exact(Isa::new(Arch::new(), right.size[1])).multiply(left, right)
}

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
        if inputs != depth || inputs * outputs == 0 {
            bail!("{inputs} columns cannot be multiplied by {depth} rows of {outputs}")
        }
        let values = if rows < MANY_ROWS {
            left.matmul(right, (1, rows, outputs, inputs), left_layout, right_layout)?
        } else {
            let (left, right) = (floats(left, left_layout)?, floats(right, right_layout)?);
            CpuStorage::F32(packed_product(Matrix::new(left, inputs), Matrix::new(right, outputs)))
        };
        Ok((values, (rows, outputs).into()))
    }

    fn bwd(
        &self,
        left: &Tensor,
        right: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let ((rows, inputs), outputs, needs_left) = (left.dims2()?, right.dim(1)?, left.track_op());
        let (of_left, of_right) = if rows < MANY_ROWS {
            (
                needs_left.then(|| gradient.matmul(&right.detach().t()?)),
                left.detach().t()?.matmul(gradient)?,
            )
        } else {
            let (of_left, of_right) =
                with_floats([left, right, gradient], |[left, right, gradient]| {
                    let gradient = Matrix::new(gradient, outputs);
                    (
                        needs_left.then(|| {
                            packed_product(gradient, Matrix::new(right, outputs).transposed())
                        }),
                        packed_product(Matrix::new(left, inputs).transposed(), gradient),
                    )
                })?;
            (of_left.map(|values| like(left, values)), like(right, of_right)?)
        };
        Ok((of_left.transpose()?, hand_over(right, of_right)?))
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::testing::{assert_equivalent, drawn};

    #[test]
    fn it_equals_candles_own_for_few_rows_and_for_many() {
        let random = &mut ChaCha8Rng::seed_from_u64(0);
        for [rows, inputs, outputs] in [[3, 5, 7], [64, 1, 1], [601, 531, 70], [70, 13, 530]] {
            let (left, right) =
                (drawn(&[rows, inputs], 1.0, random), drawn(&[inputs, outputs], 1.0, random));
            assert_equivalent(
                &[&left, &right],
                || product(&left, &right).unwrap(),
                &left.matmul(&right).unwrap(),
            );
        }
    }
}
