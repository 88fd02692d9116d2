//! The operation in candle's own operations, and tests against that.

use candle_core::{Result, Tensor};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::BiLstm;
use crate::storage::spans;
use crate::testing::{assert_equivalent, drawn, instruction_sets, on_any_threads, values};

fn plain(lstm: &BiLstm, steps: &Tensor, lengths: &[usize]) -> Result<Tensor> {
    let units = lstm.recurrent.dim(1)?;
    let sums = steps.matmul(&lstm.weights)?.broadcast_add(&lstm.bias)?;
    let sigmoid = |sums: &Tensor| (sums.neg()?.exp()? + 1.0)?.recip();
    let mut outputs = vec![Vec::new(); steps.dim(0)?];
    for rows in spans(lengths, steps.dim(0)?)? {
        for (direction, order) in
            [rows.clone().collect::<Vec<_>>(), rows.rev().collect()].into_iter().enumerate()
        {
            let mut cell = Tensor::zeros((1, units), steps.dtype(), steps.device())?;
            let mut output = cell.clone();
            for row in order {
                let own = sums.narrow(0, row, 1)?.narrow(1, 4 * units * direction, 4 * units)?;
                let gates = (own + output.matmul(&lstm.recurrent.get(direction)?)?)?.chunk(4, 1)?;
                cell =
                    ((sigmoid(&gates[1])? * cell)? + (sigmoid(&gates[0])? * gates[2].tanh()?)?)?;
                output = (sigmoid(&gates[3])? * cell.tanh()?)?;
                outputs[row].push(output.clone());
            }
        }
    }
    Tensor::cat(&outputs.iter().map(|pair| Tensor::cat(pair, 1)).collect::<Result<Vec<_>>>()?, 0)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn sequences_of_any_lengths_equal_the_plain_version(
        lengths in prop::collection::vec(1..7_usize, 1..16), inputs in 1..20_usize, units in 1..40_usize, seed: u64,
    ) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let steps = drawn(&[lengths.iter().sum(), inputs], 2.0, random);
        let lstm = BiLstm {
            weights: drawn(&[inputs, 8 * units], 0.5, random),
            recurrent: drawn(&[2, units, 4 * units], 0.5, random),
            bias: drawn(&[8 * units], 0.5, random), may_round: false,
        };
        let (variables, expected) = ([&steps, &lstm.weights, &lstm.recurrent, &lstm.bias], plain(&lstm, &steps, &lengths).unwrap());
        for arch in instruction_sets() {
            assert_equivalent(&variables, || lstm.apply_with(arch, &steps, &lengths).unwrap(), &expected);
        }
        prop_assert!(lstm.apply(&steps, &[&lengths[..], &[1]].concat()).is_err());
        prop_assert!(lstm.apply(&steps, &[&lengths[..], &[0]].concat()).is_err());
    }
}

#[test]
fn rounding_to_bfloat16_moves_the_output_and_each_gradient_by_under_one_percent() {
    let random = &mut ChaCha8Rng::seed_from_u64(0);
    let shapes: [(&[usize], f32); 4] =
        [(&[151, 601], 1.0), (&[601, 512], 0.05), (&[2, 64, 256], 0.1), (&[512], 0.1)];
    let tensors = shapes.map(|(shape, bound)| drawn(shape, bound, random));
    let [exact, rounded] = [false, true].map(|may_round| {
        on_any_threads(|| {
            let [steps, weights, recurrent, bias] = tensors.clone();
            let output =
                BiLstm { weights, recurrent, bias, may_round }.apply(&steps, &[96, 55]).unwrap();
            let gradients = crate::backward(&output.sqr().unwrap()).unwrap();
            tensors
                .iter()
                .map(|tensor| values(gradients.get(tensor).unwrap()))
                .chain([values(&output)])
                .collect::<Vec<_>>()
        })
    });
    for (exact, rounded) in exact.iter().zip(&rounded) {
        let gap: f32 = exact.iter().zip(rounded).map(|(a, b)| (a - b).powi(2)).sum();
        assert!(gap < 1e-4 * exact.iter().map(|value| value * value).sum::<f32>());
    }
    assert_eq!(exact == rounded, crate::matmul::Bf16::detect().is_none());
}
