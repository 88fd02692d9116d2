//! Sequential minimal optimisation, with the second-order choice of Fan, Chen and Lin (2005).
//!
//! It holds only some rows of the kernel matrix at a time, so that lines of lyrics fit in memory.

use std::collections::VecDeque;
use std::rc::Rc;

use moodnet::model::Features;
use moodnet::voting::{Probe, SupportVector, Svm};
use rayon::prelude::*;

use super::Rows;

/// scikit-learn's.
const TOLERANCE: f64 = 1e-3;
const MAX_STEPS_PER_ROW: usize = 200;
/// 128 MB for each pair of classes in training.
const MAX_KEPT_VALUES: usize = 1 << 25;

/// `gamma` is for rows whose mean squared length is 1.
pub(super) fn fit(rows: &Rows<'_>, cost: f64, gamma: f64) -> Svm {
    let (classes, values) = (rows.weights.len(), rows.features.iter().copied().flatten());
    let squares: f64 = values.map(|(_, value)| f64::from(value * value)).sum();
    let gamma = (gamma / (squares / rows.features.len() as f64).max(1e-2)) as f32;
    let pairs: Vec<[usize; 2]> =
        (0..classes).flat_map(|second| (0..second).map(move |first| [first, second])).collect();
    let solve_pair = |pair: &[usize; 2]| {
        let members: Vec<usize> =
            (0..rows.classes.len()).filter(|&row| pair.contains(&rows.classes[row])).collect();
        let range = |&row: &usize| {
            let most = cost * f64::from(rows.weights[rows.classes[row]]);
            if rows.classes[row] == pair[0] { [0.0, most] } else { [-most, 0.0] }
        };
        let features = members.iter().map(|&row| rows.features[row]).collect();
        let mut kernel = Kernel {
            features,
            width: rows.width,
            gamma,
            rows: vec![None; members.len()],
            order: VecDeque::new(),
        };
        (solve(&mut kernel, &members.iter().map(range).collect::<Vec<_>>()), members)
    };
    let solutions: Vec<_> = pairs.par_iter().map(solve_pair).collect();

    let (mut weights, mut bias) =
        (vec![vec![0.0; classes]; rows.classes.len()], vec![0.0; classes * classes]);
    for ([first, second], ((solution, offset), members)) in pairs.into_iter().zip(solutions) {
        bias[first * classes + second] = offset as f32;
        for (row, weight) in members.into_iter().zip(solution) {
            weights[row][first + second - rows.classes[row]] = weight.abs() as f32;
        }
    }
    let used = weights
        .into_iter()
        .enumerate()
        .filter(|(_, weights)| weights.iter().any(|weight| *weight > 0.0));
    let support = used.map(|(row, weights)| SupportVector {
        row: rows.features[row].clone(),
        class: rows.classes[row],
        weights,
    });
    Svm { gamma, support: support.collect(), bias }
}

struct Kernel<'a> {
    features: Vec<&'a Features>,
    width: usize,
    gamma: f32,
    rows: Vec<Option<Rc<[f32]>>>,
    /// The rows that are kept, oldest first.
    order: VecDeque<usize>,
}

impl Kernel<'_> {
    fn row(&mut self, index: usize) -> Rc<[f32]> {
        if let Some(row) = &self.rows[index] {
            return row.clone();
        }
        if self.order.len() * self.rows.len() >= MAX_KEPT_VALUES
            && let Some(oldest) = self.order.pop_front()
        {
            self.rows[oldest] = None;
        }
        self.order.push_back(index);
        let probe = Probe::new(self.features[index], self.width, self.gamma);
        self.rows[index]
            .insert(self.features.iter().map(|other| probe.kernel(other)).collect())
            .clone()
    }
}

/// Each row's signed weight within its range, and the bias. The first class has the positive ranges.
fn solve(kernel: &mut Kernel<'_>, ranges: &[[f64; 2]]) -> (Vec<f64>, f64) {
    let mut weights = vec![0.0; ranges.len()];
    // Each row's sign, less the kernel's sum there: the bias that would put it on the margin.
    let mut wishes: Vec<f64> =
        ranges.iter().map(|[low, _]| if *low < 0.0 { -1.0 } else { 1.0 }).collect();
    let mut bias = wishes.first().copied().unwrap_or(0.0);
    for _ in 0..MAX_STEPS_PER_ROW * ranges.len() {
        let rising = (0..ranges.len()).filter(|&row| weights[row] < ranges[row][1]);
        let falling = || (0..ranges.len()).filter(|&row| weights[row] > ranges[row][0]);
        let up = rising.max_by(|&a, &b| wishes[a].total_cmp(&wishes[b]));
        let Some((up, lowest)) = up.zip(falling().map(|row| wishes[row]).reduce(f64::min)) else {
            break;
        };
        bias = f64::midpoint(wishes[up], lowest);
        if wishes[up] - lowest < TOLERANCE {
            break;
        }
        let near_up = kernel.row(up);
        let best_step = |down: usize| {
            (wishes[up] - wishes[down]) / f64::from(2.0 - 2.0 * near_up[down]).max(1e-12)
        };
        let gains = falling()
            .filter(|&row| wishes[row] < wishes[up])
            .map(|row| (row, best_step(row) * (wishes[up] - wishes[row])));
        let Some((down, _)) = gains.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };

        let (room_up, room_down) = (ranges[up][1] - weights[up], weights[down] - ranges[down][0]);
        let step = best_step(down).min(room_up).min(room_down);
        // A weight that reaches its limit must equal it exactly, or it would be chosen again.
        weights[up] = if step < room_up { weights[up] + step } else { ranges[up][1] };
        weights[down] = if step < room_down { weights[down] - step } else { ranges[down][0] };
        for ((wish, near_up), near_down) in wishes.iter_mut().zip(&*near_up).zip(&*kernel.row(down))
        {
            *wish -= step * f64::from(near_up - near_down);
        }
    }
    (weights, bias)
}
