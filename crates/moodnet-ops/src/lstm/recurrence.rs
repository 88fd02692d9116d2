//! The LSTM's steps through time, for a few sequences side by side.

use std::ops::Range;

use pulp::Simd;

use super::GATES;
use crate::matmul::Packed;
use crate::multiply::Rows;
use crate::simd::Kernel;
use crate::squash::{sigmoid, tanh};

/// Neighbouring sequences. A slot is one direction of one of their steps, numbered from their first.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub sequences: &'a [Range<usize>],
    pub units: usize,
}

impl Group<'_> {
    /// Their part of a buffer that has `per_unit` values for each unit of each slot.
    pub fn part(self, buffer: &[f32], per_unit: usize) -> &[f32] {
        &buffer[2 * self.sequences[0].start * self.units * per_unit..][..self.size() * per_unit]
    }

    /// The same, cut from the start of what the groups before have left.
    #[expect(clippy::mut_mut, reason = "it shortens the caller's slice")]
    pub fn take<'a>(self, rest: &mut &'a mut [f32], per_unit: usize) -> &'a mut [f32] {
        rest.split_off_mut(..self.size() * per_unit).unwrap_or_default()
    }

    fn size(self) -> usize {
        2 * self.units * self.sequences.iter().map(Range::len).sum::<usize>()
    }

    fn longest(self) -> usize {
        self.sequences.iter().map(Range::len).max().unwrap_or(0)
    }

    /// For each sequence that lasts past `time`: where the units of its slot at that time start,
    /// and those of the slot before. At time 0 the second has no meaning.
    fn slots(self, direction: usize, time: usize) -> (Vec<usize>, Vec<usize>) {
        let slot = |rows: &Range<usize>, time: usize| {
            let row = if direction == 0 { rows.start + time } else { rows.end - 1 - time };
            (2 * (row - self.sequences[0].start) + direction) * self.units
        };
        let lasting = self.sequences.iter().filter(|rows| rows.len() > time);
        lasting.map(|rows| (slot(rows, time), slot(rows, time.saturating_sub(1)))).unzip()
    }
}

fn gate_places(slots: &[usize]) -> Vec<usize> {
    slots.iter().map(|slot| GATES * slot).collect()
}

#[inline(always)]
fn gates_of(values: &[f32], units: usize) -> [&[f32]; GATES] {
    [
        &values[..units],
        &values[units..][..units],
        &values[2 * units..][..units],
        &values[3 * units..][..units],
    ]
}

pub struct Forward<'a> {
    pub group: Group<'a>,
    pub recurrent: &'a [Packed; 2],
    pub bias: &'a [f32],
    /// The inputs' share of the gates' sums at first, and the squashed gates afterwards.
    pub gates: &'a mut [f32],
    pub cells: &'a mut [f32],
    pub outputs: &'a mut [f32],
}

impl Kernel for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const V: usize>(self, simd: S) {
        let Self { group, recurrent, bias, gates, cells, outputs } = self;
        let (mut earlier, units) = (vec![0.0; group.units], group.units);
        for (direction, bias) in bias.chunks(GATES * units).enumerate() {
            for time in 0..group.longest() {
                let (slots, before) = group.slots(direction, time);
                if time > 0 {
                    let left = Rows { values: outputs, starts: &before, piece: units, step: 0 };
                    recurrent[direction].add_product::<S, V>(
                        simd,
                        left,
                        gates,
                        &gate_places(&slots),
                    );
                }
                for (slot, before) in slots.into_iter().zip(before) {
                    let gates = &mut gates[GATES * slot..][..GATES * units];
                    for (gate, (values, bias)) in
                        gates.chunks_mut(units).zip(bias.chunks(units)).enumerate()
                    {
                        let pairs = values.iter_mut().zip(bias);
                        if gate == 2 {
                            pairs.for_each(|(value, bias)| *value = tanh(*value + bias));
                        } else {
                            pairs.for_each(|(value, bias)| *value = sigmoid(*value + bias));
                        }
                    }
                    // At time 0 this is the slot's own cell, which is still zero.
                    earlier.copy_from_slice(&cells[before..][..units]);
                    let [input, forget, fresh, output] = gates_of(gates, units);
                    let (cells, outputs) =
                        (&mut cells[slot..][..units], &mut outputs[slot..][..units]);
                    for unit in 0..units {
                        cells[unit] = forget[unit] * earlier[unit] + input[unit] * fresh[unit];
                    }
                    for unit in 0..units {
                        outputs[unit] = output[unit] * tanh(cells[unit]);
                    }
                }
            }
        }
    }
}

pub struct Backward<'a> {
    pub group: Group<'a>,
    /// Transposed.
    pub recurrent: &'a [Packed; 2],
    pub gates: &'a [f32],
    pub cells: &'a [f32],
    pub of_outputs: &'a [f32],
    pub of_gates: &'a mut [f32],
}

/// A gradient that has faded through many steps would go on into subnormal numbers, which are slow.
#[inline(always)]
fn flushed(value: f32) -> f32 {
    if value.abs() < 1e-24 { 0.0 } else { value }
}

impl Kernel for Backward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const V: usize>(self, simd: S) {
        let Self { group, recurrent, gates, cells, of_outputs, of_gates } = self;
        let (mut of_outputs, units) = (of_outputs.to_vec(), group.units);
        let (mut of_cells, mut of_cell) = (vec![0.0; cells.len()], vec![0.0; units]);
        let zeros = vec![0.0; units];
        for direction in 0..2 {
            for time in (0..group.longest()).rev() {
                let (slots, before) = group.slots(direction, time);
                for (&slot, &before) in slots.iter().zip(&before) {
                    let [input, forget, fresh, output] = gates_of(&gates[GATES * slot..], units);
                    let (cell, of_output) = (&cells[slot..][..units], &of_outputs[slot..][..units]);
                    let earlier = if time == 0 { &zeros[..] } else { &cells[before..][..units] };
                    let (of_input, rest) = of_gates[GATES * slot..].split_at_mut(units);
                    let (of_forget, rest) = rest.split_at_mut(units);
                    let (of_fresh, rest) = rest.split_at_mut(units);
                    let (of_opening, carried) = (&mut rest[..units], &of_cells[slot..][..units]);
                    for unit in 0..units {
                        let (squashed, passed) = (tanh(cell[unit]), of_output[unit] * output[unit]);
                        of_opening[unit] = flushed(passed * squashed * (1.0 - output[unit]));
                        of_cell[unit] =
                            flushed(carried[unit] + passed * (1.0 - squashed * squashed));
                    }
                    for unit in 0..units {
                        let entered = of_cell[unit] * input[unit];
                        of_input[unit] = flushed(entered * fresh[unit] * (1.0 - input[unit]));
                        of_fresh[unit] = flushed(entered * (1.0 - fresh[unit] * fresh[unit]));
                    }
                    let of_earlier = &mut of_cells[before..][..units];
                    for unit in 0..units {
                        of_earlier[unit] = of_cell[unit] * forget[unit];
                        of_forget[unit] =
                            flushed(of_earlier[unit] * earlier[unit] * (1.0 - forget[unit]));
                    }
                }
                if time > 0 {
                    let left = Rows {
                        values: of_gates,
                        starts: &gate_places(&slots),
                        piece: GATES * units,
                        step: 0,
                    };
                    recurrent[direction].add_product::<S, V>(simd, left, &mut of_outputs, &before);
                }
            }
        }
    }
}
