//! The innermost loop of every matrix product and convolution.

use pulp::Simd;

use crate::simd::Panel;

/// Rows of the left matrix that lie in pieces, so that a patch of an image needs no copy.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub values: &'a [f32],
    /// Where each row starts.
    pub starts: &'a [usize],
    /// The length of a piece.
    pub piece: usize,
    /// From one piece's start to the next.
    pub step: usize,
}

/// Multiplies each row by the panel of `right`, which has a row for each of the left's columns.
#[inline(always)]
pub fn multiply<S: Simd, const V: usize>(
    simd: S,
    left: Rows<'_>,
    right: &[Panel<S, V>],
    products: &mut [Panel<S, V>],
) {
    multiply_with(
        simd,
        left,
        right,
        products,
        #[inline(always)]
        |left, right, sums| simd.mul_add_e_f32s(left, right, sums),
    );
}

/// Adds the product of two vectors to a third.
pub trait AddProduct<S: Simd>: Fn(S::f32s, S::f32s, S::f32s) -> S::f32s + Copy {}
impl<S: Simd, F: Fn(S::f32s, S::f32s, S::f32s) -> S::f32s + Copy> AddProduct<S> for F {}

/// The same with another kind of product.
#[inline(always)]
pub fn multiply_with<S: Simd, const V: usize>(
    simd: S,
    left: Rows<'_>,
    right: &[Panel<S, V>],
    products: &mut [Panel<S, V>],
    add: impl AddProduct<S>,
) {
    let (pieces, mut row) = (right.len() / left.piece, 0);
    while row < left.starts.len() {
        let (starts, products) = (&left.starts[row..], &mut products[row..]);
        let left = Rows { starts, ..left };
        row += match starts.len() {
            6.. => multiply_first::<S, V, 6>(simd, left, pieces, right, products, add),
            4.. => multiply_first::<S, V, 4>(simd, left, pieces, right, products, add),
            3 => multiply_first::<S, V, 3>(simd, left, pieces, right, products, add),
            _ => multiply_first::<S, V, 1>(simd, left, pieces, right, products, add),
        };
    }
}

/// Multiplies the first `ROWS` rows, with their sums in registers, and returns their number.
#[inline(always)]
fn multiply_first<S: Simd, const V: usize, const ROWS: usize>(
    simd: S,
    left: Rows<'_>,
    pieces: usize,
    right: &[Panel<S, V>],
    products: &mut [Panel<S, V>],
    add: impl AddProduct<S>,
) -> usize {
    let mut rows = [left.values.as_ptr(); ROWS];
    for row in 0..ROWS {
        rows[row] =
            left.values[left.starts[row]..][..(pieces - 1) * left.step + left.piece].as_ptr();
    }
    let mut sums = [[simd.splat_f32s(0.0); V]; ROWS];
    for piece in 0..pieces {
        for (column, weights) in right[piece * left.piece..][..left.piece].iter().enumerate() {
            for row in 0..ROWS {
                // SAFETY: the row's slice above ends with its last piece.
                let value = simd.splat_f32s(unsafe { *rows[row].add(piece * left.step + column) });
                for vector in 0..V {
                    sums[row][vector] = add(value, weights[vector], sums[row][vector]);
                }
            }
        }
    }
    products[..ROWS].copy_from_slice(&sums);
    ROWS
}
