//! A view of values as a matrix, and its copies in the layouts that products need.

use std::ops::Range;

/// A view of values as a matrix.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [f32],
    /// Its rows and columns.
    pub size: [usize; 2],
    /// From one row to the next, and from one column to the next. One of them is 1.
    pub steps: [usize; 2],
}

impl<'a> Matrix<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, size: [values.len() / columns, columns], steps: [columns, 1] }
    }

    pub fn transposed(self) -> Self {
        let ([rows, columns], [down, across]) = (self.size, self.steps);
        Self { size: [columns, rows], steps: [across, down], ..self }
    }

    pub fn columns(self, range: Range<usize>) -> Self {
        let values = &self.values[range.start * self.steps[1]..];
        Self { values, size: [self.size[0], range.len()], ..self }
    }

    pub fn rows(self, range: Range<usize>) -> Self {
        self.transposed().columns(range).transposed()
    }

    /// Copies it into rows that start `step` apart.
    #[inline(always)]
    pub(super) fn copy_to(self, target: &mut [f32], step: usize) {
        let ([rows, columns], [down, across]) = (self.size, self.steps);
        if across == 1 {
            for (row, target) in target.chunks_mut(step).take(rows).enumerate() {
                target[..columns].copy_from_slice(&self.values[row * down..][..columns]);
            }
            return;
        }
        // Eight columns at a time, so that both sides are read and written in runs.
        for first in (0..columns).step_by(8) {
            let width = (columns - first).min(8);
            let column =
                |index: usize| &self.values[(first + index.min(width - 1)) * across..][..rows];
            let sources: [&[f32]; 8] = std::array::from_fn(column);
            for (row, target) in target.chunks_mut(step).take(rows).enumerate() {
                let run = sources.map(|source| source[row]);
                match target[first..columns].first_chunk_mut() {
                    Some(whole) => *whole = run,
                    None => target[first..columns].copy_from_slice(&run[..width]),
                }
            }
        }
    }

    /// Each two neighbouring columns in the bits of one, with zeros after an odd last one. `bits`
    /// gives the 16 for a value times its row's scale.
    #[inline(always)]
    pub(super) fn paired<'b>(
        self,
        scales: &[f32],
        bits: impl Fn(f32) -> u32,
        buffer: &'b mut Vec<f32>,
    ) -> Matrix<'b> {
        let Self { values, size: [rows, columns], steps: [down, across] } = self;
        let pairs = columns.div_ceil(2);
        let pair = |first: f32, second: f32, scale: f32| {
            f32::from_bits(bits(first * scale) | bits(second * scale) << 16)
        };
        buffer.resize(rows * pairs, 0.0);
        if across == 1 {
            for (row, (target, &scale)) in buffer.chunks_mut(pairs).zip(scales).enumerate() {
                let (whole, odd) = values[row * down..][..columns].as_chunks();
                for (slot, &[first, second]) in target.iter_mut().zip(whole) {
                    *slot = pair(first, second, scale);
                }
                if let [last] = odd {
                    target[pairs - 1] = pair(*last, 0.0, scale);
                }
            }
            return Matrix::new(buffer, pairs);
        }
        for (column, target) in (0..).step_by(2).zip(buffer.chunks_mut(rows)) {
            let (first, second) = (
                &values[column * across..][..rows],
                &values[(column + 1).min(columns - 1) * across..][..rows],
            );
            let is_odd = column + 1 == columns;
            for ((slot, scale), (first, second)) in
                target.iter_mut().zip(scales).zip(first.iter().zip(second))
            {
                *slot = pair(*first, if is_odd { 0.0 } else { *second }, *scale);
            }
        }
        Matrix::new(buffer, rows).transposed()
    }
}
