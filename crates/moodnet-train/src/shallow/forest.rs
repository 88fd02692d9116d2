//! Grows a random forest with scikit-learn's defaults: bootstrap samples, the Gini index, the
//! square root of the columns for each split, and trees that grow until their leaves are pure.

use moodnet::model::{argmax, value_at};
use moodnet::voting::{Forest, Node};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::Rows;

pub(super) fn fit(rows: &Rows<'_>, trees: usize, seed: u64) -> Forest {
    let grow = |tree: usize| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(tree as u64);
        Grower { rows, columns: (0..rows.width as u32).collect(), random }.grow()
    };
    let mut forest = Forest { classes: rows.weights.len(), roots: Vec::new(), nodes: Vec::new() };
    for tree in (0..trees).into_par_iter().map(grow).collect::<Vec<_>>() {
        let root = forest.nodes.len() as u32;
        let moved = |node: Node| Node {
            children: if node.children > 0 { root + node.children } else { 0 },
            ..node
        };
        forest.roots.push(root);
        forest.nodes.extend(tree.into_iter().map(moved));
    }
    forest
}

struct Grower<'a> {
    rows: &'a Rows<'a>,
    columns: Vec<u32>,
    random: ChaCha8Rng,
}

impl Grower<'_> {
    fn grow(mut self) -> Vec<Node> {
        let Rows { features, classes, weights, .. } = self.rows;
        let sample: Vec<usize> =
            classes.iter().map(|_| self.random.random_range(0..classes.len())).collect();
        let (mut nodes, mut open) = (vec![Node::default()], vec![(0, sample)]);
        while let Some((node, sample)) = open.pop() {
            let mut totals = vec![0.0; weights.len()];
            for &row in &sample {
                totals[classes[row]] += weights[classes[row]];
            }
            let is_mixed = totals.iter().filter(|total| **total > 0.0).count() > 1;
            let Some((subject, threshold)) =
                is_mixed.then(|| self.split(&sample, &totals)).flatten()
            else {
                nodes[node].subject = argmax(&totals) as u32;
                continue;
            };
            let (over, under) =
                sample.iter().partition(|&&row| value_at(features[row], subject) > threshold);
            nodes[node] = Node { subject, threshold, children: nodes.len() as u32 };
            open.extend([(nodes.len(), under), (nodes.len() + 1, over)]);
            nodes.extend([Node::default(); 2]);
        }
        nodes
    }

    /// The best column and threshold among some drawn columns. It draws on until one of them varies.
    fn split(&mut self, sample: &[usize], totals: &[f32]) -> Option<(u32, f32)> {
        let Rows { features, classes, weights, width } = self.rows;
        let (mut best, mut values) = (None, Vec::new());
        for drawn in 0..*width {
            if drawn >= width.isqrt() && best.is_some() {
                break;
            }
            self.columns.swap(drawn, self.random.random_range(drawn..*width));
            let column = self.columns[drawn];
            values.clear();
            values
                .extend(sample.iter().map(|&row| (value_at(features[row], column), classes[row])));
            values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let (mut under, mut over) = (vec![0.0; totals.len()], totals.to_vec());
            for (&(value, class), &(next, _)) in values.iter().zip(&values[1..]) {
                under[class] += weights[class];
                over[class] -= weights[class];
                if value < next {
                    let purity = purity(&under) + purity(&over);
                    // Between neighbouring floats the middle may round up to the second.
                    let threshold = value.midpoint(next).min(next.next_down());
                    best = best
                        .filter(|(most, _)| *most >= purity)
                        .or(Some((purity, (column, threshold))));
                }
            }
        }
        best.map(|(_, split)| split)
    }
}

/// The classes' weight, times one less their Gini index.
fn purity(weights: &[f32]) -> f32 {
    weights.iter().map(|weight| weight * weight).sum::<f32>()
        / weights.iter().sum::<f32>().max(1e-6)
}
