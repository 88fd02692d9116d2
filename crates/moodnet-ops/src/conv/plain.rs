//! The operation as plain loops, and tests of the kernels against it.

use candle_core::{Device, Tensor, Var};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{ConvPool, Geometry, winograd};
use crate::testing::{instruction_sets, on_any_threads, values};

/// Windows whose best two sums, or whose best sum and zero, are closer than this get no gradient.
const NEAR_TIE: f64 = 1e-3;

#[derive(Clone, Debug)]
struct Case {
    block: ConvPool,
    input: [usize; 4],
    weights: [usize; 4],
    seed: u64,
}

/// The output, and the gradients of the input, the weights and the bias.
fn plain(
    case: &Case,
    [input, weights, bias]: &[Vec<f32>; 3],
    gradient: &mut [f32],
) -> [Vec<f64>; 4] {
    let ([_, rows, columns, inputs], [height, width, per_group, outputs]) =
        (case.input, case.weights);
    let ConvPool { padding, groups, pool } = case.block;
    let pooled = case.block.output_size([rows, columns], [height, width]);
    let mut results =
        [gradient.len(), input.len(), weights.len(), outputs].map(|length| vec![0.0; length]);
    for (index, gradient) in gradient.iter_mut().enumerate() {
        let (window, output) = (index / outputs, index % outputs);
        let image = window / (pooled[0] * pooled[1]);
        let terms = |position: usize| {
            let top = window / pooled[1] % pooled[0] * pool[0] + position / pool[1];
            let left = window % pooled[1] * pool[1] + position % pool[1];
            (0..height * width * per_group).filter_map(move |weight| {
                let (tap, channel) = (weight / per_group, weight % per_group);
                let row =
                    (top + tap / width).checked_sub(padding[0][0]).filter(|row| *row < rows)?;
                let column = (left + tap % width)
                    .checked_sub(padding[1][0])
                    .filter(|column| *column < columns)?;
                let channel = output / (outputs / groups) * per_group + channel;
                Some((
                    ((image * rows + row) * columns + column) * inputs + channel,
                    weight * outputs + output,
                ))
            })
        };
        let sum = |position| {
            let products = terms(position)
                .map(|(pixel, weight)| f64::from(input[pixel]) * f64::from(weights[weight]));
            (products.sum::<f64>() + f64::from(bias[output]), Some(position))
        };
        let mut sums: Vec<_> = (0..pool[0] * pool[1]).map(sum).chain([(0.0, None)]).collect();
        sums.sort_by(|a, b| b.0.total_cmp(&a.0));
        results[0][index] = sums[0].0;
        if sums[0].0 - sums[1].0 < NEAR_TIE {
            *gradient = 0.0;
        }
        let Some(winner) = sums[0].1 else { continue };
        results[3][output] += f64::from(*gradient);
        for (pixel, weight) in terms(winner) {
            results[1][pixel] += f64::from(*gradient * weights[weight]);
            results[2][weight] += f64::from(*gradient * input[pixel]);
        }
    }
    results
}

/// Checks every instruction set, with and without the input's gradient, on one and three threads.
fn check(case: &Case) {
    let mut random = ChaCha8Rng::seed_from_u64(case.seed);
    let mut draw = |shape: &[usize]| -> Vec<f32> {
        (0..shape.iter().product()).map(|_| random.random_range(-1.0..1.0)).collect()
    };
    let shapes = [&case.input[..], &case.weights, &case.weights[3..]];
    let operands = shapes.map(&mut draw);
    let geometry = Geometry::new(case.block, shapes[0], shapes[1], shapes[2]).unwrap();
    let output_shape = [geometry.batch, geometry.pooled[0], geometry.pooled[1], geometry.outputs];
    let mut gradient = draw(&output_shape);
    let expected = plain(case, &operands, &mut gradient);
    let gradient = Tensor::from_vec(gradient, &output_shape, &Device::Cpu).unwrap();
    let [input, weights, bias] = [0, 1, 2]
        .map(|index| Var::from_slice(&operands[index], shapes[index], &Device::Cpu).unwrap());

    for arch in instruction_sets() {
        for input in [input.as_tensor().clone(), input.as_detached_tensor()] {
            let run = || {
                let output = case.block.apply_with(arch, &input, &weights, &bias).unwrap();
                let gradients =
                    crate::backward(&(&output * &gradient).unwrap().sum_all().unwrap()).unwrap();
                [
                    Some(&output),
                    gradients.get(&input),
                    gradients.get(&weights),
                    gradients.get(&bias),
                ]
                .map(|found| found.map(values))
            };
            let results = on_any_threads(run);
            assert_eq!(
                results.each_ref().map(Option::is_some),
                [true, input.track_op(), true, true]
            );
            for (part, (found, expected)) in results.iter().zip(&expected).enumerate() {
                for (found, expected) in found.iter().flatten().zip(expected) {
                    assert!(
                        (f64::from(*found) - expected).abs() < NEAR_TIE / 2.0,
                        "{arch:?}, part {part}: {found} for {expected}"
                    );
                }
            }
        }
    }
}

fn cases(
    kernel: impl Strategy<Value = [usize; 2]>,
    channels: std::ops::Range<usize>,
) -> impl Strategy<Value = Case> {
    let block = ([[0..4_usize, 0..4], [0..4, 0..4]], 1..4_usize, [1..5_usize, 1..6]);
    let sizes = (1..4_usize, 1..19_usize, 1..30_usize, channels, 1..30_usize);
    (block, kernel, sizes, any::<u64>())
        .prop_map(
            |(
                (padding, groups, pool),
                [height, width],
                (batch, rows, columns, inputs, outputs),
                seed,
            )| Case {
                block: ConvPool { padding, groups, pool },
                input: [batch, rows, columns, inputs * groups],
                weights: [height, width, inputs, outputs * groups],
                seed,
            },
        )
        .prop_filter("a window must fit", |case| geometry(case).is_ok())
}

fn geometry(case: &Case) -> candle_core::Result<Geometry> {
    Geometry::new(case.block, &case.input, &case.weights, &case.weights[3..])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_kernel_equals_the_plain_version(case in cases([1..5_usize, 1..5], 1..8)) {
        check(&case);
    }

    #[test]
    fn winograd_equals_the_plain_version(
        case in cases(Just([3, 3]), 6..20).prop_filter("direct", |case| winograd::is_faster(&geometry(case).unwrap())),
    ) {
        check(&case);
    }
}

#[test]
fn the_blocks_of_both_papers_equal_the_plain_version() {
    let same = [[1, 1], [1, 1]];
    for (input, weights, padding, groups, pool) in [
        ([1, 6, 1366, 1], [3, 3, 1, 128], same, 1, [2, 4]),
        ([2, 8, 341, 17], [3, 3, 17, 70], same, 1, [2, 4]),
        ([3, 12, 21, 32], [3, 3, 32, 130], same, 1, [3, 5]),
        ([2, 4, 4, 48], [3, 3, 48, 64], same, 1, [4, 4]),
        ([2, 100, 10, 20], [3, 3, 1, 120], [[0, 0], [1, 1]], 20, [2, 2]),
        ([2, 49, 5, 30], [3, 3, 30, 64], [[1, 1], [3, 3]], 1, [2, 2]),
        ([9, 12, 2, 32], [3, 3, 32, 64], same, 1, [3, 2]),
        ([2, 4, 1, 32], [3, 3, 32, 64], [[1, 1], [2, 2]], 1, [4, 2]),
        ([1, 128, 128, 3], [2, 2, 3, 64], [[0, 1], [0, 1]], 1, [2, 2]),
        ([1, 16, 64, 64], [3, 3, 64, 64], same, 1, [2, 2]),
        ([1, 12, 100, 1], [2, 2, 1, 64], [[0, 1], [0, 1]], 1, [2, 2]),
        ([3, 47, 51, 19], [3, 3, 19, 37], [[0, 0], [0, 0]], 1, [2, 2]),
        ([2, 2, 17, 5], [3, 3, 5, 3], [[3, 1], [2, 3]], 1, [2, 2]),
    ] {
        check(&Case { block: ConvPool { padding, groups, pool }, input, weights, seed: 0 });
    }
}

#[test]
fn a_pair_equals_its_two_blocks_with_either_backward_pass() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let shapes: [&[usize]; 5] = [&[2, 19, 37, 2], &[3, 3, 1, 10], &[10], &[3, 3, 10, 21], &[21]];
    let [input, tensors @ ..] = shapes.map(|shape| {
        let values = (0..shape.iter().product()).map(|_| random.random_range(-1.0..1.0_f32));
        Var::from_vec(values.collect(), shape, &Device::Cpu).unwrap()
    });
    let [first, second] =
        [2, 1].map(|groups| ConvPool { padding: [[1, 1], [0, 2]], groups, pool: [2, groups] });
    let input = input.as_detached_tensor();
    let results = |output: Tensor, backward: fn(&Tensor) -> candle_core::Result<_>| {
        let gradients: candle_core::backprop::GradStore = backward(&output.sqr().unwrap()).unwrap();
        (values(&output), tensors.each_ref().map(|tensor| values(gradients.get(tensor).unwrap())))
    };
    let apart = second
        .apply(&first.apply(&input, &tensors[0], &tensors[1]).unwrap(), &tensors[2], &tensors[3])
        .unwrap();
    let paired = super::conv_pool_pair(
        &input,
        (first, &tensors[0], &tensors[1]),
        (second, &tensors[2], &tensors[3]),
    )
    .unwrap();
    assert!(results(apart, crate::backward) == results(paired, Tensor::backward));
}

#[test]
fn the_first_of_equal_sums_takes_the_whole_gradient() {
    let input = Var::ones((1, 2, 2, 1), candle_core::DType::F32, &Device::Cpu).unwrap();
    let weights = Tensor::new(&[[[[2.0_f32]]]], &Device::Cpu).unwrap();
    let block = ConvPool { padding: [[0; 2]; 2], groups: 1, pool: [2, 2] };
    let output = block.apply(&input, &weights, &weights.flatten_all().unwrap()).unwrap();
    assert_eq!(values(output.backward().unwrap().get(&input).unwrap()), [2.0, 0.0, 0.0, 0.0]);
}

#[test]
fn shapes_that_do_not_fit_are_an_error() {
    let block = ConvPool { padding: [[0; 2]; 2], groups: 1, pool: [2, 2] };
    for (input, weights) in
        [([1, 3, 9, 2], [3, 3, 2, 4]), ([1, 9, 9, 3], [3, 3, 2, 4]), ([0, 9, 9, 2], [3, 3, 2, 4])]
    {
        assert!(geometry(&Case { block, input, weights, seed: 0 }).is_err());
    }
}

#[test]
fn inputs_of_different_heights_equal_their_own_pairs() {
    let random = &mut ChaCha8Rng::seed_from_u64(0);
    let shapes: [&[usize]; 4] = [&[2, 2, 3, 10], &[10], &[3, 3, 10, 21], &[21]];
    let tensors = shapes.map(|shape| crate::testing::drawn(shape, 1.0, random));
    let block = |padding| ConvPool { padding: [padding; 2], groups: 1, pool: [2, 2] };
    let (first, second) =
        ((block([0, 1]), &tensors[0], &tensors[1]), (block([1, 1]), &tensors[2], &tensors[3]));
    let inputs =
        [4, 24, 9].map(|rows| crate::testing::drawn(&[1, rows, 13, 3], 1.0, random).detach());
    let apart = inputs.each_ref().map(|input| {
        super::conv_pool_pair(input, first, second).unwrap().reshape(((), 63)).unwrap()
    });
    let together = || super::conv_pool_rows(&inputs, first, second).unwrap();
    crate::testing::assert_equivalent(
        &tensors.each_ref(),
        together,
        &Tensor::cat(&apart, 0).unwrap(),
    );
}
