//! Limited-memory BFGS (Nocedal and Wright, algorithm 7.4) for smooth convex functions.

use std::collections::VecDeque;

use ndarray::Array1;

const HISTORY: usize = 8;
const SUFFICIENT_DECREASE: f64 = 1e-4;
const MAX_HALVINGS: usize = 40;

/// Minimises `function`, which returns its value and gradient, until the gradient's length is
/// under `tolerance`.
pub(super) fn minimize(
    function: impl Fn(&Array1<f64>) -> (f64, Array1<f64>),
    mut point: Array1<f64>,
    tolerance: f64,
    max_steps: usize,
) -> Array1<f64> {
    let (mut value, mut gradient) = function(&point);
    // Each step, its change of the gradient, and their product.
    let mut history: VecDeque<(Array1<f64>, Array1<f64>, f64)> = VecDeque::new();
    for _ in 0..max_steps {
        let slope = gradient.dot(&gradient).sqrt();
        if slope <= tolerance {
            break;
        }
        let mut step = -&gradient;
        let mut shares = Vec::with_capacity(HISTORY);
        for (moved, change, curvature) in history.iter().rev() {
            let share = moved.dot(&step) / curvature;
            step.scaled_add(-share, change);
            shares.push(share);
        }
        step *= history
            .back()
            .map_or(1.0 / slope, |(_, change, curvature)| curvature / change.dot(change));
        for ((moved, change, curvature), share) in history.iter().zip(shares.iter().rev()) {
            let correction = share - change.dot(&step) / curvature;
            step.scaled_add(correction, moved);
        }

        let accepted = (0..MAX_HALVINGS).find_map(|_| {
            let (next_value, next_gradient) = function(&(&point + &step));
            if next_value <= value + SUFFICIENT_DECREASE * gradient.dot(&step) {
                return Some((next_value, next_gradient));
            }
            step *= 0.5;
            None
        });
        let Some((next_value, next_gradient)) = accepted else { break };
        point += &step;
        let change = &next_gradient - &gradient;
        let curvature = step.dot(&change);
        if curvature > 0.0 {
            if history.len() == HISTORY {
                history.pop_front();
            }
            history.push_back((step, change, curvature));
        }
        (value, gradient) = (next_value, next_gradient);
    }
    point
}
