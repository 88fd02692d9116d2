//! Adam (Kingma and Ba 2015) as one pass over the weights, with `PyTorch`'s defaults.

use std::cell::RefCell;

use candle_core::{CpuStorage, InplaceOp2, Layout, Result, Tensor, bail};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::storage::floats;

const MEAN_DECAY: f64 = 0.9;
const SQUARE_DECAY: f64 = 0.999;
const EPSILON: f32 = 1e-8;
/// An unused weight's moments would decay into subnormal numbers, which some processors crawl on.
const SMALLEST_MOMENT: f32 = 1e-30;
const WEIGHTS_PER_TASK: usize = 1 << 15;

/// Adam's whole state for one tensor.
#[derive(Clone, Debug, PartialEq)]
pub struct Moments {
    /// How many steps it has taken.
    pub steps: u32,
    /// The running mean of each gradient.
    pub mean: Vec<f32>,
    /// The running mean of its square.
    pub square: Vec<f32>,
}

impl Moments {
    /// The state before the first step.
    pub fn new(weights: usize) -> Self {
        Self { steps: 0, mean: vec![0.0; weights], square: vec![0.0; weights] }
    }

    /// Moves `weights`, in place, one step against `gradient`.
    pub fn step(&mut self, weights: &Tensor, gradient: &Tensor, learning_rate: f64) -> Result<()> {
        self.steps += 1;
        let correction = |decay: f64| 1.0 - decay.powf(self.steps.into());
        let rates = Rates {
            size: (learning_rate / correction(MEAN_DECAY)) as f32,
            deviation: correction(SQUARE_DECAY).sqrt().recip() as f32,
        };
        weights.inplace_op2(&gradient.contiguous()?, &Step { moments: RefCell::new(self), rates })
    }
}

#[derive(Clone, Copy)]
struct Rates {
    size: f32,
    deviation: f32,
}

struct Step<'a> {
    moments: RefCell<&'a mut Moments>,
    rates: Rates,
}

impl InplaceOp2 for Step<'_> {
    fn name(&self) -> &'static str {
        "adam"
    }

    fn cpu_fwd(
        &self,
        weights: &mut CpuStorage,
        layout: &Layout,
        gradient: &CpuStorage,
        gradient_layout: &Layout,
    ) -> Result<()> {
        let (CpuStorage::F32(weights), Some((start, end))) = (weights, layout.contiguous_offsets())
        else {
            bail!("Adam needs contiguous f32 weights")
        };
        let (gradient, rates) = (floats(gradient, gradient_layout)?, self.rates);
        let Moments { mean, square, .. } = &mut **self.moments.borrow_mut();
        if [gradient.len(), mean.len(), square.len()] != [end - start; 3] {
            bail!("Adam needs a gradient and moments for each weight")
        }
        let [weights, mean, square] = [&mut weights[start..end], mean, square]
            .map(|values| values.par_chunks_mut(WEIGHTS_PER_TASK));
        (weights, mean, square, gradient.par_chunks(WEIGHTS_PER_TASK)).into_par_iter().for_each(
            |(weights, mean, square, gradient)| {
                Arch::new().dispatch(Task { weights, mean, square, gradient, rates });
            },
        );
        Ok(())
    }
}

struct Task<'a> {
    weights: &'a mut [f32],
    mean: &'a mut [f32],
    square: &'a mut [f32],
    gradient: &'a [f32],
    rates: Rates,
}

impl WithSimd for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let flushed = |value: f32| if value.abs() < SMALLEST_MOMENT { 0.0 } else { value };
        let moments = self.mean.iter_mut().zip(self.square);
        for ((weight, gradient), (mean, square)) in
            self.weights.iter_mut().zip(self.gradient).zip(moments)
        {
            *mean = flushed(*mean + (1.0 - MEAN_DECAY) as f32 * (gradient - *mean));
            *square =
                flushed(*square + (1.0 - SQUARE_DECAY) as f32 * (gradient * gradient - *square));
            *weight -= self.rates.size * *mean / (square.sqrt() * self.rates.deviation + EPSILON);
        }
    }
}
