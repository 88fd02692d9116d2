//! The layers of a transformer whose weights never change, on plain rows of values.
//!
//! Weights are laid out for the processor once. But for attention, a call keeps to its thread, so
//! that its rows stay in one core's cache: callers run sequences, or runs of rows, in parallel.

mod attention;
#[cfg(test)]
mod tests;

use pulp::Arch;

pub use crate::matmul::MAX_ROWS_ON_A_THREAD as ROWS_AT_ONCE;
use crate::matmul::{Bf16, Engine, Fixed, Matrix, Packed, add_to};
use crate::simd::{Isa, sum, vectorized};
use crate::squash::gelu;
pub use attention::Attention;

/// How a transformer's products are computed.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    arch: Arch,
    engine: Engine,
}

impl Arithmetic {
    /// Everything in `f32`.
    pub fn exact() -> Self {
        Self::exact_on(Arch::new())
    }

    /// With factors rounded to 16 bits, on processors where that about doubles the speed.
    pub fn fastest() -> Self {
        let exact = Self::exact();
        // AVX-512 multiplies floats as fast as AVX2 does integers.
        let fixed =
            Fixed::detect().filter(|_| Isa::new(exact.arch, 1).lanes == 8).map(Engine::Fixed);
        Self {
            engine: Bf16::detect().map(Engine::Rounded).or(fixed).unwrap_or(exact.engine),
            ..exact
        }
    }

    fn exact_on(arch: Arch) -> Self {
        Self { arch, engine: Engine::Exact(Isa::new(arch, usize::MAX)) }
    }

    /// Applies the Gaussian error linear unit, in its exact form.
    pub fn gelu(self, values: &mut [f32]) {
        vectorized(
            self.arch,
            #[inline(always)]
            || {
                for value in values.iter_mut() {
                    *value = gelu(*value);
                }
            },
        );
    }

    /// Each column's mean over the rows.
    pub fn column_means(self, rows: &[f32], width: usize) -> Vec<f32> {
        let (mut sums, count) = (vec![0.0; width], (rows.len() / width) as f32);
        vectorized(
            self.arch,
            #[inline(always)]
            || {
                for row in rows.chunks_exact(width) {
                    add_to(&mut sums, row);
                }
            },
        );
        sums.iter().map(|sum| sum / count).collect()
    }
}

/// A linear layer.
pub struct Dense {
    engine: Engine,
    weights: Packed,
    bias: Vec<f32>,
    inputs: usize,
}

impl Dense {
    /// `weights` is `[outputs, inputs]`, and `bias` is `[outputs]`.
    pub fn new(arithmetic: Arithmetic, weights: &[f32], bias: Vec<f32>) -> Self {
        let (engine, inputs) = (arithmetic.engine, weights.len() / bias.len());
        Self {
            engine,
            weights: engine.pack_here(Matrix::new(weights, inputs).transposed()),
            bias,
            inputs,
        }
    }

    /// `[rows, inputs]` to `[rows, outputs]`.
    pub fn apply(&self, rows: &[f32]) -> Vec<f32> {
        self.slide(rows, self.inputs)
    }

    /// The same for each run of `inputs` values that starts at a multiple of `step`: a convolution.
    pub fn slide(&self, values: &[f32], step: usize) -> Vec<f32> {
        let rows = (values.len() + step).saturating_sub(self.inputs) / step;
        let mut outputs = self.bias.repeat(rows);
        let left = Matrix { values, size: [rows, self.inputs], steps: [step, 1] };
        self.engine.add_product(left, &self.weights, &mut outputs);
        outputs
    }

    /// Adds the outputs for `rows` to `sums`.
    pub fn add_to(&self, rows: &[f32], sums: &mut [f32]) {
        for sums in sums.chunks_exact_mut(self.bias.len()) {
            add_to(sums, &self.bias);
        }
        self.engine.add_product(Matrix::new(rows, self.inputs), &self.weights, sums);
    }
}

/// Layer normalisation (Ba, Kiros and Hinton 2016).
pub struct LayerNorm {
    /// Decides the vector instructions.
    pub arithmetic: Arithmetic,
    /// Multiplies each standardised column.
    pub scale: Vec<f32>,
    /// Is added to it.
    pub shift: Vec<f32>,
    /// Is added to each row's variance.
    pub epsilon: f32,
}

impl LayerNorm {
    /// Normalises each row in place.
    pub fn apply(&self, rows: &mut [f32]) {
        let width = self.scale.len();
        vectorized(
            self.arithmetic.arch,
            #[inline(always)]
            || {
                for row in rows.chunks_exact_mut(width) {
                    let mean = sum(row, |value| value) / width as f32;
                    let variance = sum(row, |value| (value - mean).powi(2)) / width as f32;
                    let factor = (variance + self.epsilon).sqrt().recip();
                    let weights = self.scale.iter().zip(&self.shift);
                    for (value, (scale, shift)) in row.iter_mut().zip(weights) {
                        *value = (*value - mean) * factor * scale + shift;
                    }
                }
            },
        );
    }
}
