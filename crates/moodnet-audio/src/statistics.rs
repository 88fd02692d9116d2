//! Sums and statistics of slices, in a form that the compiler turns into vector instructions.

const LANES: usize = 16;

/// The sum of `term` over the pairs of two slices, as far as the shorter one goes.
#[inline]
pub(crate) fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let length = a.len().min(b.len());
    let (a_blocks, a_rest) = a[..length].as_chunks::<LANES>();
    let (b_blocks, b_rest) = b[..length].as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    sums.iter().sum::<f32>() + rest
}

pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(a, b, |a, b| a * b)
}

pub(crate) fn sum(values: &[f32]) -> f32 {
    sum_pairs(values, values, |value, _| value)
}

pub(crate) fn mean(values: &[f32]) -> f32 {
    sum(values) / values.len().max(1) as f32
}

pub(crate) fn deviation(values: &[f32]) -> f32 {
    let mean = mean(values);
    let squares = sum_pairs(values, values, |value, _| (value - mean) * (value - mean));
    (squares / values.len().max(1) as f32).sqrt()
}

pub(crate) fn maximum(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::MIN, f32::max)
}

pub(crate) fn centered(values: &[f32]) -> Vec<f32> {
    let mean = mean(values);
    values.iter().map(|value| value - mean).collect()
}

/// The values that the given shares of `values` lie below. The shares must ascend.
pub(crate) fn quantiles<const N: usize>(values: &[f32], shares: [f32; N]) -> [f32; N] {
    let mut values = values.to_vec();
    let last = (values.len() - 1) as f32;
    let mut sorted_up_to = 0;
    shares.map(|share| {
        let rank = (share * last).round() as usize;
        let value =
            *values[sorted_up_to..].select_nth_unstable_by(rank - sorted_up_to, f32::total_cmp).1;
        sorted_up_to = rank;
        value
    })
}

/// The rows of a matrix in standard layout.
pub(crate) fn rows(matrix: &ndarray::ArrayRef2<f32>) -> std::slice::ChunksExact<'_, f32> {
    matrix.as_slice().expect("the matrix is in standard layout").chunks_exact(matrix.ncols().max(1))
}
