//! A random forest (Breiman 2001).

use crate::model::{Features, value_at};

/// A node of a tree.
#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    /// The column that it tests or, in a leaf, the class.
    pub subject: u32,
    /// A value over this goes to the second child.
    pub threshold: f32,
    /// Its first child, which lies after it and before the second; or 0 in a leaf.
    pub children: u32,
}

/// A trained forest.
#[derive(Clone, Debug)]
pub struct Forest {
    /// How many classes there are.
    pub classes: usize,
    /// Each tree's first node.
    pub roots: Vec<u32>,
    /// The nodes of all the trees.
    pub nodes: Vec<Node>,
}

impl Forest {
    /// Each class's share of the trees' votes, with half a vote more so that none is ruled out.
    pub fn scores(&self, row: &Features) -> Vec<f32> {
        let mut votes = vec![0.5; self.classes];
        for &root in &self.roots {
            let mut node = self.nodes[root as usize];
            while node.children > 0 {
                node = self.nodes[node.children as usize
                    + usize::from(value_at(row, node.subject) > node.threshold)];
            }
            votes[node.subject as usize] += 1.0;
        }
        let total: f32 = votes.iter().sum();
        votes.iter().map(|votes| votes / total).collect()
    }

    /// Whether every path ends in a leaf that names a class.
    pub(crate) fn is_sound(&self) -> bool {
        let is_sound = |(index, node): (usize, &Node)| match node.children as usize {
            0 => (node.subject as usize) < self.classes,
            first => index < first && first + 1 < self.nodes.len(),
        };
        self.roots.iter().all(|root| (*root as usize) < self.nodes.len())
            && self.nodes.iter().enumerate().all(is_sound)
    }
}
