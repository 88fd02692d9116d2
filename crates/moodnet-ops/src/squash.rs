//! The logistic function and its relatives to within 3e-7, in a form that becomes vector instructions.

use std::f32::consts::{LN_2, LOG2_E};

/// Adding this rounds a float to a whole number, which its lowest bits then hold.
pub const ROUNDER: f32 = 12_582_912.0;
/// Past this the logistic function is flat, and products of its values are never subnormal.
const LIMIT: f32 = 20.0;

/// `exp(value)`, for a value from -80 to 80.
#[inline(always)]
pub fn exp(value: f32) -> f32 {
    let doublings = value * LOG2_E;
    let rounded = doublings + ROUNDER;
    let rest = (doublings - (rounded - ROUNDER)) * LN_2;
    let mut series = 1.0 / 720.0;
    for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * rest + term;
    }
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// `1 / (1 + exp(-value))`.
#[inline(always)]
pub fn sigmoid(value: f32) -> f32 {
    1.0 / (1.0 + exp(-value.clamp(-LIMIT, LIMIT)))
}

/// The value times the share of a normal distribution that lies under it (Abramowitz and Stegun, 26.2.17).
#[inline(always)]
pub fn gelu(value: f32) -> f32 {
    let size = value.abs().clamp(0.0, 8.0);
    let near = 1.0 / (1.0 + 0.231_641_9 * size);
    let mut series = 0.530_702_7;
    for term in [-0.726_576, 0.710_706_9, -0.142_248_37, 0.127_414_8] {
        series = series * near + term;
    }
    let tail = series * near * exp(-0.5 * size * size);
    value * if value > 0.0 { 1.0 - tail } else { tail }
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
