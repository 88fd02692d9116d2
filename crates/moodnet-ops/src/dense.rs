//! A fully connected layer with its `ReLU` and dropout.

use gemm::Parallelism;
use pulp::Arch;

use crate::error::bail;
use crate::matmul::{Engine, Matrix, sum_of};
use crate::simd::Isa;
use crate::storage::with_floats;
use crate::{Result, Tensor};

/// From this many rows on, packing the right side for the widest vectors pays.
const MANY_ROWS: usize = 64;

/// What follows a layer's sums.
#[derive(Clone, Debug)]
pub enum Activation {
    /// Nothing.
    Linear,
    /// A `ReLU`, which has no gradient at zero.
    Relu,
    /// A `ReLU`, and then one of these factors for each output, none of them negative.
    Dropout(Tensor),
}

/// `[rows, inputs]` times `[inputs, outputs]`, plus `[outputs]`.
pub fn dense(
    input: &Tensor,
    weights: &Tensor,
    bias: &Tensor,
    activation: Activation,
) -> Result<Tensor> {
    let ([rows, inputs], [depth, outputs]) = (input.sizes()?, weights.sizes()?);
    if inputs != depth
        || rows * inputs * outputs == 0
        || bias.dims() != [outputs]
        || matches!(&activation, Activation::Dropout(gains) if gains.dims() != [rows, outputs])
    {
        bail!("a layer of {weights:?}, {bias:?} and {activation:?} does not fit {input:?}")
    }
    #[cfg(feature = "cuda")]
    if let Some(gpu) = input.gpu() {
        return gpu.dense([input, weights, bias], activation);
    }
    let mut sums = with_floats([input, weights], |[input, weights]| {
        product(Matrix::new(input, inputs), Matrix::new(weights, outputs), rows)
    })?;
    with_floats([bias], |[bias]| {
        for row in sums.chunks_mut(outputs) {
            row.iter_mut().zip(bias).for_each(|(sum, bias)| *sum += bias);
        }
    })?;
    let is_on = |sum: &f32| f32::from(*sum > 0.0);
    let mask: Vec<f32> = match activation {
        Activation::Linear => Vec::new(),
        Activation::Relu => sums.iter().map(is_on).collect(),
        Activation::Dropout(gains) => {
            sums.iter().zip(&*gains.values()?).map(|(sum, gain)| is_on(sum) * gain).collect()
        }
    };
    // As a product, the mask passes a NaN on.
    let masked = move |mut values: Vec<f32>| {
        values.iter_mut().zip(&mask).for_each(|(value, gain)| *value *= gain);
        values
    };
    let output = Tensor::flat(masked(sums)).reshape(&[rows, outputs])?;
    let (left, right) = (input.clone(), weights.clone());
    Ok(output.made_from(&[input, weights, bias], move |gradient| {
        let of_sums = masked(gradient.to_vec()?);
        with_floats([&left, &right], |[input, weights]| {
            let (gradient, weights) =
                (Matrix::new(&of_sums, outputs), Matrix::new(weights, outputs));
            let found = [
                left.is_tracked().then(|| product(gradient, weights.transposed(), rows)),
                Some(product(Matrix::new(input, inputs).transposed(), gradient, rows)),
                Some(sum_of(of_sums.chunks(outputs))),
            ];
            found.map(|values| values.map(Tensor::flat)).into()
        })
    }))
}

/// One of the products of a layer whose input has this many rows.
fn product(left: Matrix<'_>, right: Matrix<'_>, batch: usize) -> Vec<f32> {
    if batch >= MANY_ROWS {
        return Engine::Exact(Isa::new(Arch::new(), right.size[1])).multiply(left, right);
    }
    let [left, right] = [left, right].map(|matrix| (matrix.values, matrix.size, matrix.steps));
    crate::thin::product(left, right, Parallelism::Rayon(rayon::current_num_threads()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_equivalent, drawn, for_candle, seeded, stepped};

    #[test]
    fn it_equals_candles_for_few_rows_and_for_many() {
        let random = &mut seeded(0);
        for [rows, inputs, outputs] in [[3, 5, 7], [64, 1, 1], [601, 531, 70], [70, 13, 530]] {
            // Sums of such values are exact on every device, so that none changes its sign.
            let tensors = [&[rows, inputs][..], &[inputs, outputs], &[outputs]]
                .map(|shape| stepped(&drawn(shape, 1.0, random), 16.0));
            let gains = (0..rows * outputs).map(|index| [0.0, 1.25, 1.25][index % 3]).collect();
            let gains = Tensor::flat(gains).reshape(&[rows, outputs]).unwrap();
            for kind in 0..3 {
                assert_equivalent(
                    &tensors,
                    |[input, weights, bias]| {
                        let dropout = Activation::Dropout(gains.copy_to(input.device())?);
                        let activations = [Activation::Linear, Activation::Relu, dropout];
                        dense(input, weights, bias, activations[kind].clone())
                    },
                    |[input, weights, bias]| {
                        let sums = input.matmul(weights)?.broadcast_add(bias)?;
                        let on = (&sums * sums.gt(0.0)?.to_dtype(sums.dtype())?)?;
                        Ok([sums, on.clone(), (on * for_candle(&gains))?][kind].clone())
                    },
                );
            }
        }
    }
}
