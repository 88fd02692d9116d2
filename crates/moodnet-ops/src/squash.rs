//! The logistic function and tanh to within 3e-7, in a form that becomes vector instructions.

use std::f32::consts::{LN_2, LOG2_E};

/// Adding this rounds a float to a whole number, which its lowest bits then hold.
const ROUNDER: f32 = 12_582_912.0;
/// Past this the logistic function is flat, and products of its values are never subnormal.
const LIMIT: f32 = 20.0;

/// `1 / (1 + exp(-value))`.
#[inline(always)]
pub fn sigmoid(value: f32) -> f32 {
    let doublings = -value.clamp(-LIMIT, LIMIT) * LOG2_E;
    let rounded = doublings + ROUNDER;
    let rest = (doublings - (rounded - ROUNDER)) * LN_2;
    let mut series = 1.0 / 720.0;
    for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * rest + term;
    }
    1.0 / (1.0 + series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23))
}

#[inline(always)]
pub fn tanh(value: f32) -> f32 {
    2.0 * sigmoid(2.0 * value) - 1.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_are_close_everywhere_and_pass_a_nan_on() {
        for value in
            (-4000..4000_i16).map(|step| f32::from(step) / 100.0).chain([f32::MAX, f32::MIN])
        {
            let exact = f64::from(value);
            assert!(
                (f64::from(sigmoid(value)) - 1.0 / (1.0 + (-exact).exp())).abs() < 3e-7,
                "{value}"
            );
            assert!((f64::from(tanh(value)) - exact.tanh()).abs() < 3e-7, "{value}");
        }
        assert!(sigmoid(f32::NAN).is_nan());
    }
}
