//! Agreement with `PyTorch`, on weights and inputs that both sides draw from the same hash.

mod chen_li;
mod moodnet;

use candle_core::{Device, Tensor};

fn noise(seed: usize, count: usize) -> impl Iterator<Item = f32> {
    (0..count as u32).map(move |position| {
        let start = position.wrapping_add((seed as u32).wrapping_mul(0x9E37_79B9));
        let mix = |bits: u32, factor| (bits ^ (bits >> 15)).wrapping_mul(factor);
        ([0x85EB_CA6B, 0xC2B2_AE35, 0x27D4_EB2F].into_iter().fold(start, mix) >> 8) as f32
            / 8_388_608.0
            - 1.0
    })
}

fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

/// An estimate of the length of the difference, as a share of the expected tensor's length.
fn error(found: &Tensor, expected: &[f64]) -> f64 {
    let found = values(found);
    let project = |seed| {
        found
            .iter()
            .zip(noise(seed, found.len()))
            .map(|(a, b)| f64::from(*a) * f64::from(b))
            .sum::<f64>()
    };
    let squares: f64 = expected[1..]
        .iter()
        .enumerate()
        .map(|(seed, expected)| (project(seed) - expected).powi(2))
        .sum();
    (3.0 * squares / (expected.len() - 1) as f64).sqrt() / expected[0]
}

/// Draws each matrix, moves each vector a little, and gives the new values.
fn fill(tensors: &::moodnet::network::Tensors) -> Vec<Tensor> {
    let mut start = Vec::new();
    for (seed, tensor) in (10..).zip(tensors.values()) {
        let drawn = Tensor::from_iter(noise(seed, tensor.elem_count()), &Device::Cpu)
            .unwrap()
            .reshape(tensor.shape())
            .unwrap();
        let fan_in = (tensor.elem_count() / tensor.dims()[tensor.rank() - 1]) as f64;
        start.push(
            if tensor.rank() > 1 {
                drawn * (6.0 / fan_in).sqrt()
            } else {
                tensor + (drawn * 0.1).unwrap()
            }
            .unwrap(),
        );
        tensor.slice_set(&start[seed - 10], 0, 0).unwrap();
    }
    start
}

fn largest_gap(found: &[f32], expected: &[f32]) -> f64 {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).map(|(a, b)| f64::from((a - b).abs())).fold(0.0, f64::max)
}
