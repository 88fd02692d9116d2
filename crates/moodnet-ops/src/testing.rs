//! What the kernels' tests share.

use candle_core::{Device, Tensor, Var};
use pulp::Arch;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

pub fn instruction_sets() -> Vec<Arch> {
    #[cfg(target_arch = "x86_64")]
    let narrower = pulp::x86::V3::try_new().map(Arch::V3);
    #[cfg(not(target_arch = "x86_64"))]
    let narrower = None;
    [Arch::new(), Arch::Scalar].into_iter().chain(narrower).collect()
}

pub fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

/// The result, which must not depend on the number of threads.
pub fn on_any_threads<T: PartialEq + Send>(run: impl Fn() -> T + Sync) -> T {
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(&run)
    };
    let result = on(1);
    assert!(result == on(3), "threads change the result");
    result
}

pub fn drawn(shape: &[usize], bound: f32, random: &mut ChaCha8Rng) -> Tensor {
    let values = (0..shape.iter().product()).map(|_| random.random_range(-bound..bound));
    Var::from_vec(values.collect(), shape, &Device::Cpu).unwrap().into_inner()
}

/// Checks an operation's output and its gradient for each variable against candle's own operations.
pub fn assert_equivalent(variables: &[&Tensor], fused: impl Fn() -> Tensor + Sync, plain: &Tensor) {
    let results = |output: &Tensor| -> Vec<Vec<f32>> {
        let weights = (0..output.elem_count()).map(|index| (index as f32).sin());
        let weights =
            Tensor::from_iter(weights, &Device::Cpu).unwrap().reshape(output.shape()).unwrap();
        let gradients = crate::backward(&(output * weights).unwrap()).unwrap();
        let gradient = |variable: &&Tensor| {
            gradients.get(variable).map_or(vec![0.0; variable.elem_count()], values)
        };
        std::iter::once(values(output)).chain(variables.iter().map(gradient)).collect()
    };
    for (part, (found, expected)) in
        on_any_threads(|| results(&fused())).iter().zip(results(plain)).enumerate()
    {
        let largest = expected.iter().fold(1.0_f32, |largest, value| largest.max(value.abs()));
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(expected) {
            assert!(
                (found - expected).abs() < 2e-5 * largest,
                "part {part}: {found} for {expected}"
            );
        }
    }
}
