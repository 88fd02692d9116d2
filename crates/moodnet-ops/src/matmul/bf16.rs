//! Products of factors rounded to bfloat16, summed in `f32`. Some processors do two of them in the
//! time of one ordinary product.

use super::{Matrix, Task};

/// The proof that this processor does.
#[derive(Clone, Copy)]
pub struct Bf16(Proof);

#[cfg(target_arch = "x86_64")]
type Proof = pulp::x86::V4;
#[cfg(not(target_arch = "x86_64"))]
type Proof = std::convert::Infallible;

#[cfg(target_arch = "x86_64")]
impl Bf16 {
    pub fn detect() -> Option<Self> {
        pulp::x86::V4::try_new().filter(|_| is_x86_feature_detected!("avx512bf16")).map(Self)
    }

    /// Runs a task whose values each hold two factors, with panels of four vectors.
    pub(super) fn run(self, task: Task<'_>) {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512bf16")]
        fn run(simd: Proof, task: Task<'_>) {
            use std::arch::x86_64::{__m512bh, _mm512_dpbf16_ps};
            // SAFETY: both are 64 bytes, of which any pattern is valid.
            let pairs = |vector| unsafe { std::mem::transmute::<pulp::f32x16, __m512bh>(vector) };
            task.run_with::<_, 4>(simd, super::Factors::Bf16, |left, right, sums| {
                bytemuck::cast(_mm512_dpbf16_ps(bytemuck::cast(sums), pairs(left), pairs(right)))
            });
        }
        // SAFETY: `detect` has found these features.
        unsafe { run(self.0, task) }
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Bf16 {
    pub fn detect() -> Option<Self> {
        None
    }

    pub(super) fn run(self, _: Task<'_>) {
        match self.0 {}
    }
}

/// The matrix with each two neighbouring columns in the bits of one.
#[inline(always)]
pub(super) fn paired<'a>(matrix: Matrix<'_>, buffer: &'a mut Vec<f32>) -> Matrix<'a> {
    let bits = |value: f32| value.to_bits().wrapping_add(0x8000) >> 16;
    matrix.paired(&vec![1.0; matrix.size[0]], bits, buffer)
}
