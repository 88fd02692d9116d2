//! A bidirectional LSTM as one operation, over sequences that lie end to end and need no padding.

#[cfg(test)]
mod plain;
mod recurrence;

use std::ops::Range;
use std::sync::OnceLock;

use candle_core::{CpuStorage, CustomOp3, Layout, Result, Shape, Tensor, bail};
use pulp::Arch;
use rayon::prelude::*;

use crate::backward::hand_over;
use crate::matmul::{Bf16, Engine, Matrix, Packed, sum_of};
use crate::simd::Isa;
use crate::storage::{floats, like, spans, with_floats};
use recurrence::{Backward, Forward, Group};

/// The input, forget, cell and output gates, in `PyTorch`'s order.
const GATES: usize = 4;
/// More sequences in a task would leave threads idle, and save no reading of the weights.
const MAX_SEQUENCES_PER_TASK: usize = 12;

/// The tensors of a bidirectional LSTM. In each, the forward direction comes first.
#[derive(Clone, Debug)]
pub struct BiLstm {
    /// `[inputs, 2 × 4 × units]`.
    pub weights: Tensor,
    /// `[2, units, 4 × units]`.
    pub recurrent: Tensor,
    /// `[2 × 4 × units]`.
    pub bias: Tensor,
    /// Whether the products over all steps may round their factors to bfloat16, on a processor that
    /// is faster so. Sums, and the steps through time, stay in `f32`.
    pub may_round: bool,
}

impl BiLstm {
    /// `[sum of lengths, inputs]` to `[sum of lengths, 2 × units]`. Each sequence starts from zeros.
    pub fn apply(&self, steps: &Tensor, lengths: &[usize]) -> Result<Tensor> {
        self.apply_with(Arch::new(), steps, lengths)
    }

    fn apply_with(&self, arch: Arch, steps: &Tensor, lengths: &[usize]) -> Result<Tensor> {
        let Self { weights, recurrent, bias, may_round } = self;
        let ((count, inputs), units) = (steps.dims2()?, recurrent.dim(1)?);
        if inputs * units == 0
            || weights.dims() != [inputs, 2 * GATES * units]
            || recurrent.dims() != [2, units, GATES * units]
            || bias.dims() != [2 * GATES * units]
        {
            bail!("an LSTM of {weights:?}, {recurrent:?} and {bias:?} does not fit {steps:?}")
        }
        let is_tracked = [steps, weights, recurrent, bias].iter().any(|tensor| tensor.track_op());
        let isa = Isa::new(arch, units);
        let operation = Operation {
            isa,
            engine: Bf16::detect()
                .filter(|_| *may_round)
                .map_or(Engine::Exact(isa), Engine::Rounded),
            inputs,
            units,
            sequences: spans(lengths, count)?,
            memory: is_tracked.then(OnceLock::new),
        };
        // An operation has at most three inputs.
        let joined = Tensor::cat(&[&recurrent.flatten_all()?, bias], 0)?;
        steps.contiguous()?.apply_op3(&weights.contiguous()?, &joined, operation)
    }
}

/// What the backward pass needs of the forward one.
struct Memory {
    /// `[steps, 2, 4, units]`, squashed.
    gates: Vec<f32>,
    /// `[steps, 2, units]`.
    cells: Vec<f32>,
}

struct Operation {
    isa: Isa,
    engine: Engine,
    inputs: usize,
    units: usize,
    sequences: Vec<Range<usize>>,
    memory: Option<OnceLock<Memory>>,
}

impl Operation {
    /// Each direction's recurrent weights, and the bias.
    fn split<'a>(&self, joined: &'a [f32]) -> ([Matrix<'a>; 2], &'a [f32]) {
        let (size, width) = (GATES * self.units * self.units, GATES * self.units);
        ([0, size].map(|first| Matrix::new(&joined[first..][..size], width)), &joined[2 * size..])
    }

    fn groups(&self) -> Vec<Group<'_>> {
        let share = self.sequences.len().div_ceil(rayon::current_num_threads());
        let groups = self.sequences.chunks(share.min(MAX_SEQUENCES_PER_TASK));
        groups.map(|sequences| Group { sequences, units: self.units }).collect()
    }

    fn forward(&self, steps: &[f32], weights: &[f32], joined: &[f32]) -> Vec<f32> {
        let (isa, (recurrent, bias)) = (self.isa, self.split(joined));
        let recurrent = &recurrent.map(|weights| Packed::new(isa, weights));
        let mut gates =
            self.engine.multiply(Matrix::new(steps, self.inputs), Matrix::new(weights, bias.len()));
        let [mut cells, mut outputs] = [(); 2].map(|()| vec![0.0; gates.len() / GATES]);
        let mut rest = (&mut gates[..], &mut cells[..], &mut outputs[..]);
        let task = |group| {
            let (gates, cells, outputs) = &mut rest;
            let (gates, cells, outputs) =
                (Group::take(group, gates, GATES), group.take(cells, 1), group.take(outputs, 1));
            Forward { group, recurrent, bias, gates, cells, outputs }
        };
        let tasks: Vec<_> = self.groups().into_iter().map(task).collect();
        tasks.into_par_iter().for_each(|task| isa.run(task));
        if let Some(memory) = &self.memory {
            memory.get_or_init(|| Memory { gates, cells });
        }
        outputs
    }

    /// The gradient of the gates' sums, before they are squashed.
    fn gate_gradient(&self, memory: &Memory, joined: &[f32], gradient: &[f32]) -> Vec<f32> {
        let recurrent =
            &self.split(joined).0.map(|weights| Packed::new(self.isa, weights.transposed()));
        let mut found = vec![0.0; memory.gates.len()];
        let mut rest = &mut found[..];
        let task = |group| Backward {
            group,
            recurrent,
            gates: Group::part(group, &memory.gates, GATES),
            cells: group.part(&memory.cells, 1),
            of_outputs: group.part(gradient, 1),
            of_gates: group.take(&mut rest, GATES),
        };
        let tasks: Vec<_> = self.groups().into_iter().map(task).collect();
        tasks.into_par_iter().for_each(|task| self.isa.run(task));
        found
    }

    /// The gradient of the recurrent weights and then of the bias.
    fn joined_gradient(&self, outputs: &[f32], of_gates: Matrix<'_>) -> Vec<f32> {
        let units = self.units;
        let of_direction = |direction: usize| {
            let mut earlier = vec![0.0; outputs.len() / 2];
            for row in self.sequences.iter().flat_map(|rows| rows.start + 1..rows.end) {
                let (to, from) = (row - direction, row - 1 + direction);
                earlier[to * units..][..units]
                    .copy_from_slice(&outputs[(2 * from + direction) * units..][..units]);
            }
            let own = of_gates.columns(direction * GATES * units..(direction + 1) * GATES * units);
            self.engine.multiply(Matrix::new(&earlier, units).transposed(), own)
        };
        let ((forward, backward), bias) = rayon::join(
            || rayon::join(|| of_direction(0), || of_direction(1)),
            || sum_of(of_gates.values.chunks(2 * GATES * units)),
        );
        [forward, backward, bias].concat()
    }
}

impl CustomOp3 for Operation {
    fn name(&self) -> &'static str {
        "bilstm"
    }

    fn cpu_fwd(
        &self,
        steps: &CpuStorage,
        steps_layout: &Layout,
        weights: &CpuStorage,
        weights_layout: &Layout,
        joined: &CpuStorage,
        joined_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let outputs = self.forward(
            floats(steps, steps_layout)?,
            floats(weights, weights_layout)?,
            floats(joined, joined_layout)?,
        );
        Ok((CpuStorage::F32(outputs), (steps_layout.dims()[0], 2 * self.units).into()))
    }

    fn bwd(
        &self,
        steps: &Tensor,
        weights: &Tensor,
        joined: &Tensor,
        outputs: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let Some(memory) = self.memory.as_ref().and_then(OnceLock::get) else {
            bail!("the LSTM has not run forward")
        };
        let (width, needs_input) = (2 * GATES * self.units, steps.track_op());
        let run = |[steps, weights, joined, outputs, gradient]: [&[f32]; 5]| {
            let of_gates = self.gate_gradient(memory, joined, gradient);
            let of_gates = Matrix::new(&of_gates, width);
            (
                needs_input.then(|| {
                    self.engine.multiply(of_gates, Matrix::new(weights, width).transposed())
                }),
                self.engine.multiply(Matrix::new(steps, self.inputs).transposed(), of_gates),
                self.joined_gradient(outputs, of_gates),
            )
        };
        let (of_steps, of_weights, of_joined) =
            with_floats([steps, weights, joined, outputs, gradient], run)?;
        Ok((
            of_steps.map(|values| like(steps, values)).transpose()?,
            hand_over(weights, like(weights, of_weights)?)?,
            Some(like(joined, of_joined)?),
        ))
    }
}
